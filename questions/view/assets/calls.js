// The call tree. It draws only what is unfolded, and of a long list of calls only a window.

class CallTree {
  static WINDOW = 50;

  // Nodes are numbered: the frames, then the tests, then "between tests", then the root.
  constructor(viewer) {
    const { trace } = viewer;
    Object.assign(this, { viewer, trace, frameCount: trace.frames.func.length });
    this.between = this.frameCount + trace.tests.length;
    this.root = this.between + 1;
    this.parents = new Int32Array(this.root).fill(this.root);
    for (let frame = 0; frame < this.frameCount; frame++) {
      let parent = trace.frames.parent[frame];
      if (parent === NONE) {
        const test = trace.testAt(trace.eventsOf(frame)[0]);
        parent = test === NONE ? this.between : this.frameCount + test;
      }
      this.parents[frame] = parent;
    }
    this.childrenOf = groupIndices(this.parents, this.root + 1);
    this.pinned = new Set(); // unfolded by hand
    this.unfolded = new Set();
    this.windows = new Map();
  }

  /** Unfolds the way to a frame, and folds what was unfolded only for an earlier one. */
  reveal(frame) {
    if (frame === this.current) return;
    this.current = frame;
    this.unfolded = new Set([frame, ...this.pinned]);
    for (let node = frame; node !== this.root; node = this.parents[node]) {
      const parent = this.parents[node];
      const [place, from] = [floorIndex(this.childrenOf(parent), node), this.windows.get(parent) ?? 0];
      if (place < from || place >= from + CallTree.WINDOW) this.windows.set(parent, Math.max(place - CallTree.WINDOW / 2, 0));
      this.unfolded.add(parent);
    }
    this.draw();
    keepInView(byId("calls"), byId("calls").querySelector(".current"));
  }

  draw() {
    const [rows, pending] = [[], [[this.root, -1]]];
    while (pending.length > 0) {
      const [node, depth, ready] = pending.pop();
      const children = ready ? [] : this.childrenOf(node);
      if (node === this.between && children.length === 0) continue;
      if (node !== this.root) rows.push(this.#indent(ready ?? this.#row(node, children.length), depth));
      if (node !== this.root && !this.unfolded.has(node)) continue;
      const from = this.windows.get(node) ?? 0;
      const shown = children.slice(from, from + CallTree.WINDOW);
      const later = children.length - from - shown.length - (node === this.root && this.childrenOf(this.between).length === 0);
      if (later > 0) pending.push([NONE, depth + 1, this.#more(node, `${count(later)} later`, from + CallTree.WINDOW)]);
      for (const child of shown.reverse()) pending.push([child, depth + 1]);
      if (from > 0) pending.push([NONE, depth + 1, this.#more(node, `${count(from)} earlier`, Math.max(from - CallTree.WINDOW, 0))]);
    }
    show(byId("calls"), rows);
  }

  #indent(row, depth) {
    const deepest = 12;
    row.style.paddingLeft = `${6 + 12 * Math.min(depth, deepest)}px`;
    if (depth > deepest) row.append(html("span", { class: "chip" }, `depth ${depth}`));
    return row;
  }

  #more(node, text, from) {
    const onclick = () => {
      this.windows.set(node, from);
      this.draw();
    };
    return html("div", { class: "call muted", onclick }, html("span", { class: "twist" }, "⋯"), text);
  }

  #row(node, childCount) {
    const open = this.unfolded.has(node);
    const toggle = (click) => {
      click.stopPropagation();
      for (const set of [this.unfolded, this.pinned]) set[open ? "delete" : "add"](node);
      this.draw();
    };
    const twist = childCount === 0 ? html("span", { class: "twist" })
      : html("button", { class: "twist", "aria-label": open ? "Fold" : "Unfold", onclick: toggle }, open ? "▼" : "▶");
    if (node < this.frameCount) return this.#frameRow(node, twist);
    const test = this.trace.tests[node - this.frameCount];
    if (!test) return html("div", { class: "call test", onclick: toggle }, twist, "Between tests");
    const tone = classes({ good: test.result === "passed", bad: ["failed", "error", "unfinished"].includes(test.result) });
    const onclick = () => test.end > test.first && this.viewer.go(test.first);
    return html("div", { class: "call test", title: `${test.id}\n${test.error}`.trim(), onclick }, twist,
      html("span", { class: "label" }, test.id.split("::").slice(1).join("::") || test.id), html("span", { class: `chip ${tone}` }, test.result));
  }

  #frameRow(frame, twist) {
    const { trace, viewer } = this;
    const [events, func, thread] = [trace.eventsOf(frame), trace.funcOf(frame), trace.frames.thread[frame]];
    const given = new Map();
    if (trace.events.kind[events[0]] === CALL) trace.eachChange(events[0], (name, value) => given.set(trace.names[name], value));
    const args = func.params.filter((name, i) => given.has(name) && !(i === 0 && ["self", "cls"].includes(name)));
    const [kind, result] = [trace.events.kind[events.at(-1)], trace.events.result[events.at(-1)]];
    const raised = kind === UNWIND && !trace.closes(events.at(-1));
    return html("div", { class: classes({ call: true, current: frame === this.current }), title: func.name, onclick: () => viewer.go(events[0]) },
      twist,
      html("span", { class: "label" }, html("span", { class: raised ? "bad" : "definition" }, func.short),
        html("span", { class: "muted" }, "(", args.map((name, i) => [i > 0 && ", ", viewer.brief(given.get(name), 16)]), ")"),
        result !== NONE && kind === RETURN && [" → ", viewer.brief(result, 40)],
        result !== NONE && raised && html("span", { class: "bad" }, ` ✕ ${trace.names[trace.values.type[result]]}`)),
      thread > 1 && html("span", { class: "chip" }, `thread ${thread}`));
  }
}

/** Scrolls a pane, and no other, so that one of its rows can be seen. */
function keepInView(pane, row) {
  if (!row) return;
  const [outer, inner] = [pane.getBoundingClientRect(), row.getBoundingClientRect()];
  const margin = Math.min(30, outer.height / 4);
  if (inner.top < outer.top + margin || inner.bottom > outer.bottom - margin) pane.scrollTop += inner.top - outer.top - outer.height / 2;
}
