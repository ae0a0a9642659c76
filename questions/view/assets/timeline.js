// The trace as columns of numbers, and what can be worked out from them. Nothing here draws.

const [CALL, RESUME, LINE, YIELD, RETURN, RAISE, ARRIVE, UNWIND] = Array(8).keys();
const NONE = -1;

/** Returns the last index of an ascending list whose item is at most target, or NONE. */
function floorIndex(list, target) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (list[middle] <= target) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function runningTotals(sizes) {
  const totals = new Uint32Array(sizes.length + 1);
  for (let i = 0; i < sizes.length; i++) totals[i + 1] = totals[i] + sizes[i];
  return totals;
}

/** Returns a function from a key to the ascending indices at which keys has it. */
function groupIndices(keys, keyCount) {
  const sizes = new Int32Array(keyCount);
  for (let i = 0; i < keys.length; i++) sizes[keys[i]]++;
  const starts = runningTotals(sizes);
  const [next, indices] = [starts.slice(), new Int32Array(keys.length)];
  for (let i = 0; i < keys.length; i++) indices[next[keys[i]]++] = i;
  return (key) => indices.subarray(starts[key], starts[key + 1]);
}

async function readColumns(table, names) {
  const buffers = await Promise.all(names.map((name) => readBlock(`${table}-${name}`)));
  return Object.fromEntries(names.map((name, i) => [name, new (name === "number" ? Float64Array : Int32Array)(buffers[i])]));
}

class Timeline {
  static async read() {
    return new Timeline(...await Promise.all([
      readJSON("outline"),
      readColumns("event", ["kind", "frame", "line", "result", "changes"]),
      readColumns("change", ["name", "value"]),
      readColumns("frame", ["func", "parent", "thread"]),
      readColumns("value", ["size", "type", "flaw", "length", "number"]),
    ]));
  }

  #blocks = new Map();

  constructor(outline, events, changes, frames, values) {
    Object.assign(this, outline, { events, changes, frames, values, length: events.kind.length });
    for (const list of ["tests", "funcs", "files", "blockStarts"]) this[list] ??= [];
    this.changeStarts = runningTotals(events.changes);
    this.textStarts = runningTotals(values.size);
    this.testStarts = this.tests.map((test) => test.first);
    this.eventsOf = groupIndices(events.frame, frames.func.length);
    for (const func of this.funcs) func.short = func.name.slice(func.name.startsWith(`${func.module}.`) ? func.module.length + 1 : 0);
    for (const file of this.files) file.hits = new Int32Array(file.lines.length + 1);
    this.exceptions = [];
    for (let at = 0; at < this.length; at++) {
      const kind = events.kind[at];
      if (kind === LINE) this.files[this.funcAt(at).file].hits[events.line[at]]++;
      else if ((kind === RAISE || kind === ARRIVE) && !this.closes(at)) this.exceptions.push(at);
    }
  }

  funcOf(frame) { return this.funcs[this.frames.func[frame]]; }
  funcAt(at) { return this.funcOf(this.events.frame[at]); }
  sourceLine(func, line) { return this.files[func.file].lines[line - 1] ?? []; }

  /** Says whether an event's exception is only the closing of a generator. */
  closes(at) { return this.names[this.values.type[this.events.result[at]]] === "GeneratorExit"; }

  /** Returns the index of an event's test, or NONE between tests. */
  testAt(at) {
    const test = floorIndex(this.testStarts, at);
    return test !== NONE && at < this.tests[test].end ? test : NONE;
  }

  /** Calls visit with the name and the new value of each local that an event changed. */
  eachChange(at, visit) {
    for (let i = this.changeStarts[at]; i < this.changeStarts[at + 1]; i++) visit(this.changes.name[i], this.changes.value[i]);
  }

  /** Returns the locals of an event's frame, and what those that it changed were before. */
  localsAt(at) {
    const [locals, before] = [new Map(), new Map()];
    const assign = (name, value) => locals.set(name, value);
    for (const earlier of this.eventsOf(this.events.frame[at])) {
      if (earlier === at) break;
      this.eachChange(earlier, assign);
    }
    this.eachChange(at, (name) => before.set(name, locals.get(name) ?? NONE));
    this.eachChange(at, assign);
    return { locals, before };
  }

  /** Returns each change of a variable in a frame, with the line that ran last before it. */
  history(frame, variable) {
    const history = { events: [], values: [], lines: [] };
    let [at, line] = [0, this.events.line[this.eventsOf(frame)[0]]];
    const note = (name, value) => {
      if (name !== variable) return;
      history.events.push(at);
      history.values.push(value);
      history.lines.push(line);
    };
    for (at of this.eventsOf(frame)) {
      this.eachChange(at, note);
      if (this.events.kind[at] === LINE) line = this.events.line[at];
    }
    return history;
  }

  /**
   * Returns a frame's entries into a loop's body: the first event of each, the event that sees the state
   * it left, and whether it is the first of a run of the loop. Where the body shares the header's line,
   * line events cannot tell the two apart, and each run of that line is an entry.
   */
  iterations(frame, loop) {
    const found = { starts: [], ends: [], restarts: new Set(), oneLine: loop.bodyFirst <= loop.last };
    const events = this.eventsOf(frame);
    let [inside, running] = [false, false];
    for (const at of events) {
      if (this.events.kind[at] !== LINE) continue;
      const line = this.events.line[at];
      const inBody = loop.bodyFirst <= line && line <= loop.bodyLast;
      const enters = inBody && (!inside || (found.oneLine && line === loop.bodyFirst));
      if (inside && (enters || !inBody)) found.ends.push(at);
      if (enters && !running) found.restarts.add(found.starts.length);
      if (enters) found.starts.push(at);
      running = inBody || (running && loop.first <= line && line <= loop.bodyLast);
      inside = inBody;
    }
    if (inside) found.ends.push(events.at(-1));
    return found;
  }

  /** Returns the next event, in a direction, of the same frame or else of the nearest frame below it. */
  stepOver(at, direction, frame = this.events.frame[at]) {
    for (; frame !== NONE; frame = this.frames.parent[frame]) {
      const events = this.eventsOf(frame);
      const next = events[direction > 0 ? floorIndex(events, at) + 1 : floorIndex(events, at - 1)];
      if (next !== undefined) return next;
    }
    return at + direction;
  }

  /** Returns the event at which the current frame next yields or ends, or from there the caller's next. */
  stepOut(at) {
    const [frame, events] = [this.events.frame[at], this.eventsOf(this.events.frame[at])];
    const leaves = (event) => [YIELD, RETURN, UNWIND].includes(this.events.kind[event]);
    if (leaves(at)) return this.stepOver(at, 1, this.frames.parent[frame]);
    return events.subarray(floorIndex(events, at)).find(leaves) ?? events.at(-1);
  }

  /** Returns the next run of a line in a direction, going round at the ends. */
  nextHit(from, direction, file, line) {
    for (let step = 1; step <= this.length; step++) {
      const at = (from + direction * step + this.length) % this.length;
      if (this.events.line[at] === line && this.events.kind[at] === LINE && this.funcAt(at).file === file) return at;
    }
    return from;
  }

  #cut(text, block, value) {
    const offset = this.textStarts[this.blockStarts[block]];
    return text.slice(this.textStarts[value] - offset, this.textStarts[value + 1] - offset);
  }

  /** Calls use with a value's text: at once, or when its block has been unpacked. */
  withText(value, use) {
    const block = floorIndex(this.blockStarts, value);
    if (!this.#blocks.has(block)) {
      const entry = { ready: readText(`text${block}`).then((text) => { entry.text = text; }) };
      this.#blocks.set(block, entry);
      const kept = 256;
      if (this.#blocks.size > kept) this.#blocks.delete(this.#blocks.keys().next().value);
    }
    const entry = this.#blocks.get(block);
    const deliver = () => use(this.#cut(entry.text, block, value));
    if (entry.text === undefined) entry.ready.then(deliver);
    else deliver();
  }

  /** Returns the events that match: by a changed local, a result, an exception, a call's name or a line's text. */
  async search(query, wanted) {
    const matches = matcher(query);
    const names = this.names.map(matches);
    const values = new Uint8Array(this.values.size.length);
    for (const [block, first] of this.blockStarts.entries()) {
      const text = await readText(`text${block}`);
      if (!wanted()) return null;
      const end = matches(text) ? this.blockStarts[block + 1] ?? values.length : first;
      for (let value = first; value < end; value++) values[value] = matches(this.#cut(text, block, value));
    }
    const lines = this.files.map((file) => file.lines.map((spans, i) => file.hits[i + 1] > 0 && matches(spans.map((span) => span[1]).join(""))));
    const funcs = this.funcs.map((func) => matches(func.name));
    const changeMatches = (name, value) => names[name] || values[value] === 1;
    const events = [];
    let changed = false;
    const note = (name, value) => { changed ||= changeMatches(name, value); };
    for (let at = 0; at < this.length; at++) {
      const [kind, result] = [this.events.kind[at], this.events.result[at]];
      changed = false;
      this.eachChange(at, note);
      if (changed || (result !== NONE && (values[result] || (kind >= RAISE && names[this.values.type[result]])))
        || (kind === CALL && funcs[this.frames.func[this.events.frame[at]]])
        || (kind === LINE && lines[this.funcAt(at).file][this.events.line[at] - 1])) events.push(at);
    }
    return { events, changeMatches };
  }
}
