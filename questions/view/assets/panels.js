// The panels under the source. Each is a function from the viewer to what it shows at the current event.

/**
 * Returns a table with a row for each of some events, a page at a time. The row in force at the current
 * event is marked. rows(from, to) gives the cells of a page.
 */
function eventTable(viewer, headings, events, rows, restarts = new Set()) {
  const [size, current, holder] = [100, floorIndex(events, viewer.at), html("div")];
  const turn = (from) => show(holder,
    html("table", {}, html("thead", {}, html("tr", {}, headings.map((text) => html("th", {}, text)))),
      html("tbody", {}, rows(from, Math.min(from + size, events.length)).map((cells, i) =>
        html("tr", { class: classes({ current: from + i === current, restart: i > 0 && restarts.has(from + i) }), onclick: () => viewer.go(events[from + i]) },
          cells.map((cell) => html("td", {}, cell)))))),
    pager(from, size, events.length, turn));
  turn(Math.floor(Math.max(current, 0) / size) * size);
  return holder;
}

const eachRow = (cells) => (from, to) => Array.from({ length: to - from }, (_, i) => cells(from + i));

function historyPanel(viewer) {
  const { trace, variable } = viewer;
  if (variable === NONE) return empty("Click a variable to see each value that it has in this call.");
  const { events, values, lines } = viewer.remember("history", variable, () => trace.history(viewer.frame, variable));
  const [name, func] = [trace.names[variable], trace.funcOf(viewer.frame)];
  if (events.length === 0) return empty(`${name} is never bound in this call of ${func.short}.`);
  const table = eventTable(viewer, ["#", name, "after line"], events, eachRow((i) =>
    [count(i + 1), values[i] === NONE ? html("span", { class: "muted" }, "unbound") : viewer.value(values[i], 200), lines[i]]));
  const series = viewer.remember("series", variable, () => seriesOf(trace, name, values));
  return html("div", { class: "history" },
    series && html("div", { class: "chart" }, html("p", { class: "caption" }, `${series.label} at each change`),
      plot(series, floorIndex(events, viewer.at), (i) => viewer.go(events[i]))),
    html("div", { class: "scroll" }, table));
}

/** Returns what can be plotted of some values: they themselves if they are numbers, else their lengths. */
function seriesOf(trace, name, values) {
  const measures = [[name, (value) => trace.values.number[value]], [`len(${name})`, (value) => (trace.values.length[value] >= 0 ? trace.values.length[value] : NaN)]];
  for (const [label, measure] of measures) {
    const numbers = Float64Array.from(values, (value) => (value === NONE ? NaN : measure(value)));
    const known = numbers.filter(Number.isFinite);
    if (known.length > 1) return { label, numbers, low: known.reduce((a, b) => Math.min(a, b)), high: known.reduce((a, b) => Math.max(a, b)) };
  }
  return null;
}

function plot({ numbers, low, high }, current, choose) {
  const pane = byId("panel");
  const [width, height, left, right, top, bottom] = [pane.clientWidth * 0.58, Math.max(pane.clientHeight - 36, 80), 76, 22, 10, 26];
  const last = numbers.length - 1;
  const x = (i) => left + (width - left - right) * i / last;
  // Halves, so that the span of the largest floats does not overflow.
  const y = (n) => top + (height - top - bottom) * (high === low ? 0.5 : (high / 2 - n / 2) / (high / 2 - low / 2));
  // Of the points that share a pixel column, the extremes are drawn.
  const [points, stride] = [[], Math.ceil(numbers.length / width)];
  for (let from = 0; from <= last; from += stride) {
    let [least, most] = [NONE, NONE];
    for (let i = from; i < from + stride && i <= last; i++) {
      if (Number.isNaN(numbers[i])) continue;
      if (least === NONE || numbers[i] < numbers[least]) least = i;
      if (most === NONE || numbers[i] > numbers[most]) most = i;
    }
    if (least !== NONE) points.push(...new Set([Math.min(least, most), Math.max(least, most)]));
  }
  const dot = (i, kind, r) => svg("circle", { class: kind, cx: x(i), cy: y(numbers[i]), r });
  const label = (n) => (Number.isInteger(n) && Math.abs(n) < 1e8 ? String(n) : n.toPrecision(3));
  const onclick = (click) => {
    const point = new DOMPoint(click.clientX, click.clientY).matrixTransform(click.currentTarget.getScreenCTM().inverse());
    choose(Math.min(Math.max(Math.round(last * (point.x - left) / (width - left - right)), 0), last));
  };
  return svg("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `From ${low} to ${high}`, onclick },
    [...new Set([low, high])].map((n) => [svg("line", { class: "grid", x1: left, x2: width - right, y1: y(n), y2: y(n) }),
      svg("text", { x: left - 10, y: y(n) + 4, "text-anchor": "end" }, label(n))]),
    [[0, "start"], [last, "end"]].map(([i, anchor]) => svg("text", { x: x(i), y: height - 8, "text-anchor": anchor }, count(i + 1))),
    svg("polyline", { class: "curve", points: points.map((i) => `${x(i)},${y(numbers[i])}`).join(" ") }),
    points.length <= 60 && points.map((i) => dot(i, "point", 3)),
    Number.isFinite(numbers[current]) && dot(current, "now", 4.5));
}

function loopPanel(viewer) {
  const { trace, frame } = viewer;
  const [func, line] = [trace.funcOf(frame), trace.events.line[viewer.at]];
  if (func.loops.length === 0) return empty(`${func.short} has no for or while loop with recorded lines.`);
  const around = func.loops.findLast((loop) => loop.first <= line && line <= loop.bodyLast);
  const loop = func.loops.includes(viewer.loop) ? viewer.loop : around ?? func.loops.findLast(({ first }) => first <= line) ?? func.loops[0];
  const { starts, ends, restarts, oneLine, names } = viewer.remember("loop", loop, () => {
    const found = trace.iterations(frame, loop);
    const [changed, events] = [new Set(), trace.eventsOf(frame)];
    const note = (name) => changed.add(name);
    let iteration = 0;
    for (const at of events) {
      while (found.ends[iteration] < at) iteration++;
      if (at > found.starts[iteration] || (at === found.starts[iteration] && !found.oneLine)) trace.eachChange(at, note);
    }
    return { ...found, names: [...changed] };
  });
  const onchange = (change) => {
    viewer.loop = func.loops[change.target.selectedIndex];
    viewer.drawPanel();
  };
  const header = (other) => `${other.first}: ${trace.sourceLine(func, other.first).map((span) => span[1]).join("").trim()}`;
  const caption = html("p", { class: "caption" },
    html("select", { "aria-label": "Loop", onchange }, func.loops.map((other) => html("option", { selected: other === loop }, header(other)))),
    oneLine ? `The body shares the header's line, which ran ${plural(starts.length, "time")}; values after each`
      : `${plural(starts.length, "iteration")} in this call${starts.length > 0 ? "; values at the end of each" : ""}`);
  const rows = (from, to) => {
    const events = trace.eventsOf(frame);
    const { locals } = trace.localsAt(ends[Math.max(from - 1, 0)]);
    let place = floorIndex(events, ends[Math.max(from - 1, 0)]);
    return eachRow((i) => {
      const previous = new Map(i > 0 ? locals : []);
      while (events[place] < ends[i]) trace.eachChange(events[++place], (name, value) => locals.set(name, value));
      return [count(i + 1), ...names.map((name) => (locals.get(name) ?? NONE) !== NONE
        && html("span", { class: classes({ same: previous.get(name) === locals.get(name) }) }, viewer.value(locals.get(name), 80)))];
    })(from, to);
  };
  return [caption, starts.length > 0 && eventTable(viewer, ["#", ...names.map((name) => trace.names[name])], starts, rows, restarts)];
}

const placeOf = (trace, at) => `${trace.funcAt(at).short}:${trace.events.line[at]}`;

function exceptionsPanel(viewer) {
  const { trace } = viewer;
  if (trace.exceptions.length === 0) return empty("No exception was raised in the traced functions.");
  // A finally or an except that raises again also goes on, so this does not say "caught".
  const fate = (at) => {
    const events = trace.eventsOf(trace.events.frame[at]);
    const next = events[floorIndex(events, at) + 1];
    if (next === undefined) return "";
    return trace.events.kind[next] === UNWIND ? html("span", { class: "bad" }, "leaves the call") : `goes on at line ${trace.events.line[next]}`;
  };
  return eventTable(viewer, ["event", "exception", "", "where", "then"], trace.exceptions, eachRow((i) => {
    const at = trace.exceptions[i];
    return [count(at + 1), viewer.exception(trace.events.result[at], 200), trace.events.kind[at] === RAISE ? "raised" : "arrives", placeOf(trace, at), fate(at)];
  }));
}

function searchPanel(viewer) {
  const { trace, found, query } = viewer;
  if (!query) return empty("Press / to search values, variables, functions, exceptions and the lines that ran.");
  if (!found) return empty("Searching…");
  if (found.events.length === 0) return empty(`Nothing matches “${query}”.`);
  const describe = (at) => {
    const changes = [];
    trace.eachChange(at, (name, value) => {
      if (found.changeMatches(name, value)) changes.push([changes.length > 0 && ", ", trace.names[name], value === NONE ? " unbound" : [" = ", viewer.value(value, 200)]]);
    });
    return changes.length > 0 ? changes : viewer.describe(at, 200);
  };
  return [html("p", { class: "caption" }, `${plural(found.events.length, "event")}; Enter or n goes to the next, N to the one before`),
    eventTable(viewer, ["event", "where", "match"], found.events, eachRow((i) =>
      [count(found.events[i] + 1), placeOf(trace, found.events[i]), describe(found.events[i])]))];
}

const PANELS = { Loop: loopPanel, History: historyPanel, Exceptions: exceptionsPanel, Search: searchPanel };
