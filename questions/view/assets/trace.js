// The page of a trace: one current event, and all that is drawn from it.

const KIND_NAMES = ["call", "resume", "line", "yield", "return", "exception", "exception", "ends by"];

class Viewer {
  at = 0;
  frame = NONE;
  variable = NONE;
  panel = "Loop";
  query = "";
  #listings = new Map();
  #remembered = new Map();

  constructor(trace) {
    this.trace = trace;
    this.calls = new CallTree(this);
  }

  go(at) {
    const { trace } = this;
    this.at = Math.min(Math.max(at, 0), trace.length - 1);
    if (this.frame !== trace.events.frame[this.at]) this.#remembered.clear();
    this.frame = trace.events.frame[this.at];
    byId("slider").value = this.at;
    show(byId("position"), `${count(this.at + 1)} / ${count(trace.length)}`);
    this.calls.reveal(this.frame);
    this.#drawSource();
    this.#drawState();
    this.drawPanel();
    // Browsers limit how often the address may change.
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => history.replaceState(null, "", `#${this.at + 1}`), 200);
  }

  /** Goes to the next of some events in a direction, round at the ends. */
  goAmong(events, direction) {
    if (events.length > 0) this.go(events.at(direction > 0 ? (floorIndex(events, this.at) + 1) % events.length : floorIndex(events, this.at - 1)));
  }

  /** Keeps the latest result of each kind for as long as the frame is the current one. */
  remember(kind, key, compute) {
    if (this.#remembered.get(kind)?.key !== key) this.#remembered.set(kind, { key, result: compute() });
    return this.#remembered.get(kind).result;
  }

  brief(value, limit) {
    const node = html("span", { class: "value" });
    this.trace.withText(value, (text) => { node.textContent = text.length > limit ? `${text.slice(0, limit)}…` : text; });
    return node;
  }

  /** Returns a value with its type, and with the reason that it is inexact if it is. */
  value(value, limit) {
    const { names, values } = this.trace;
    return fill(this.brief(value, limit), { title: names[values.type[value]], "data-flaw": names[values.flaw[value]] || false }, []);
  }

  exception(value, limit) {
    if (value === NONE) return html("span", { class: "bad" }, "an exception that was not observed");
    const { names, values } = this.trace;
    return [html("span", { class: "bad" }, names[values.type[value]]), values.size[value] > 0 && [": ", this.value(value, limit)]];
  }

  describe(at, limit) {
    const { trace } = this;
    const [kind, result, func] = [trace.events.kind[at], trace.events.result[at], trace.funcAt(at)];
    if (kind === LINE) return highlighted(trace.sourceLine(func, trace.events.line[at]));
    return [html("span", { class: classes({ chip: true, bad: kind >= RAISE }) }, KIND_NAMES[kind]), " ",
      kind >= RAISE ? this.exception(result, limit) : result === NONE ? func.short : this.value(result, limit)];
  }

  #listing(index) {
    const { trace } = this;
    const { lines, hits } = trace.files[index];
    const [most, traced] = [hits.reduce((a, b) => Math.max(a, b), 1), new Uint8Array(hits.length)];
    for (const func of trace.funcs) if (func.file === index) traced.fill(1, func.first, func.last + 1);
    const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
    return html("div", { class: "code" }, lines.map((spans, i) => {
      const [line, n] = [i + 1, hits[i + 1]];
      const gutter = html("span", { class: "hits", title: n > 0 && `Ran ${plural(n, "time")}` }, n > 0 && `${n < 10000 ? n : compact.format(n)}×`);
      if (n > 0) gutter.style.background = `rgb(var(--heat) / ${0.06 + 0.34 * Math.log(n) / Math.log(most + 1)})`;
      const onclick = (click) => n > 0 && (click.shiftKey || getSelection().isCollapsed) && this.go(trace.nextHit(this.at, click.shiftKey ? -1 : 1, index, line));
      return html("div", { class: classes({ row: true, hit: n > 0, untraced: !traced[line] }), onclick },
        gutter, html("span", { class: "number" }, line), html("span", {}, highlighted(spans)));
    }));
  }

  #drawSource() {
    const { trace, at } = this;
    const [{ file }, pane] = [trace.funcAt(at), byId("source")];
    if (!this.#listings.has(file)) this.#listings.set(file, this.#listing(file));
    const listing = this.#listings.get(file);
    if (pane.firstChild !== listing) show(pane, listing);
    this.row?.classList.remove("current", "raising");
    this.row = listing.children[trace.events.line[at] - 1];
    this.row?.classList.add("current");
    this.row?.classList.toggle("raising", trace.events.kind[at] >= RAISE);
    keepInView(pane, this.row);
    show(byId("file"), trace.files[file].path);
    show(byId("test"), trace.tests[trace.testAt(at)]?.id);
  }

  #drawState() {
    const { trace, at } = this;
    const [func, { locals, before }] = [trace.funcAt(at), trace.localsAt(at)];
    const test = trace.tests[trace.testAt(at)];
    show(byId("frame"), func.short);
    show(byId("event"), trace.events.kind[at] !== LINE ? this.describe(at, 2000)
      : [html("span", { class: "chip" }, `line ${trace.events.line[at]}`), html("span", { class: "muted" }, "is about to run")]);
    const rows = [...locals].filter(([name, value]) => value !== NONE || before.has(name)).map(([name, value]) => {
      const [old, chosen] = [before.get(name) ?? NONE, name === this.variable];
      const onclick = () => {
        if (!getSelection().isCollapsed) return;
        Object.assign(this, { variable: name, panel: "History" });
        this.go(at);
      };
      return html("div", { class: classes({ local: true, changed: before.has(name), chosen }), role: "button", tabindex: 0, onclick, onkeydown: (key) => key.key === "Enter" && onclick() },
        html("span", { class: "name" }, trace.names[name]),
        html("span", {}, value === NONE ? html("span", { class: "muted" }, "unbound") : this.value(value, chosen ? Infinity : 160),
          old !== NONE && html("span", { class: "before" }, this.brief(old, 160))));
    });
    show(byId("locals"), rows.length > 0 ? rows : empty(func.locals ? "No locals." : "Locals were not captured."),
      test?.error && html("p", { class: "warning" }, `This test ${test.result === "error" ? "had an error" : test.result}: ${test.error}`));
  }

  drawPanel(panel = this.panel) {
    this.panel = panel;
    const totals = { Exceptions: this.trace.exceptions.length, Search: this.found?.events.length };
    show(byId("tabs"), Object.keys(PANELS).map((name) =>
      html("button", { role: "tab", "aria-selected": String(name === panel), onclick: () => this.drawPanel(name) },
        name, totals[name] > 0 && [" ", html("span", { class: "chip" }, count(totals[name]))])));
    const scroller = () => byId("panel").querySelector(".scroll") ?? byId("panel");
    const { scrollTop } = scroller();
    show(byId("panel"), PANELS[panel](this));
    scroller().scrollTop = scrollTop;
    keepInView(scroller(), byId("panel").querySelector("tr.current"));
  }

  async search(query) {
    Object.assign(this, { query, found: null });
    this.drawPanel("Search");
    const wanted = () => this.query === query;
    const found = query && await this.trace.search(query, wanted);
    if (!found || !wanted()) return;
    this.found = found;
    this.drawPanel();
  }
}

function bindControls(viewer) {
  const { trace } = viewer;
  const [search, slider] = [byId("search"), byId("slider")];
  const amongExceptions = (direction) => () => {
    viewer.panel = "Exceptions";
    viewer.goAmong(trace.exceptions, direction);
  };
  const amongMatches = (direction) => () => viewer.goAmong(viewer.found?.events ?? [], direction);
  const keys = {
    ArrowLeft: () => viewer.go(viewer.at - 1),
    ArrowRight: () => viewer.go(viewer.at + 1),
    ArrowUp: () => viewer.go(trace.stepOver(viewer.at, -1)),
    ArrowDown: () => viewer.go(trace.stepOver(viewer.at, 1)),
    o: () => viewer.go(trace.stepOut(viewer.at)),
    Home: () => viewer.go(0),
    End: () => viewer.go(trace.length),
    e: amongExceptions(1),
    E: amongExceptions(-1),
    n: amongMatches(1),
    N: amongMatches(-1),
    "/": () => {
      search.focus();
      search.select();
    },
  };
  const buttons = [["Back", "ArrowLeft", "←"], ["Step", "ArrowRight", "→"], ["Back over", "ArrowUp", "↑"], ["Over", "ArrowDown", "↓"], ["Out", "o", "o"], ["Exception", "e", "e"]];
  show(byId("steps"), buttons.map(([label, key, hint]) => html("button", { onclick: keys[key] }, label, html("kbd", {}, hint))));
  addEventListener("keydown", (press) => {
    if (press.ctrlKey || press.metaKey || press.altKey || press.target.tagName === "SELECT") return;
    if (press.target === search) {
      if (press.key === "Enter") amongMatches(press.shiftKey ? -1 : 1)();
      if (press.key === "Escape") search.blur();
      if (press.key === "Escape") press.preventDefault(); // It would clear the query.
    } else if (Object.hasOwn(keys, press.key)) {
      press.preventDefault();
      keys[press.key]();
    }
  });
  slider.max = trace.length - 1;
  slider.addEventListener("input", () => viewer.go(Number(slider.value)));
  search.addEventListener("input", () => viewer.search(search.value));
  addEventListener("resize", () => viewer.drawPanel());
}

start(async () => {
  const trace = await Timeline.read();
  const facts = [plural(trace.length, "event"), plural(trace.frames.func.length, "call"), plural(trace.tests.length, "test"), `Python ${trace.python}`, `${trace.mode} mode`];
  showHeader(trace.title, facts, trace.warnings);
  const viewer = new Viewer(trace);
  if (trace.length === 0) {
    viewer.calls.draw();
    show(byId("source"), empty("No function in scope ran in these tests."));
    return;
  }
  bindControls(viewer);
  const follow = () => viewer.go((parseInt(location.hash.slice(1), 10) || 1) - 1);
  addEventListener("hashchange", follow);
  follow();
});
