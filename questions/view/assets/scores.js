// The charts of a benchmark's scores. Every figure comes from the scorer; nothing is worked out here.

const percent = (share) => `${Math.round(100 * share)}%`;

function scoreBar(summary, run, series) {
  const [[low, high], bar, interval] = [summary.interval, html("div", { class: "bar" }), html("div", { class: "interval" })];
  if (summary.total === 0) return html("div", { class: "score muted" }, "no answers");
  Object.assign(bar.style, { width: `${100 * summary.accuracy}%`, background: `var(--series${series % 6})` });
  Object.assign(interval.style, { left: `${100 * low}%`, width: `${100 * (high - low)}%` });
  return html("div", { class: "score", title: `${run.name}: ${percent(summary.accuracy)}, 95% interval ${percent(low)} to ${percent(high)}` },
    html("div", { class: "track" }, bar, interval), html("b", {}, percent(summary.accuracy)),
    html("span", { class: "muted" }, `${count(summary.correct)}/${count(summary.total)}`));
}

const scoreGroup = (name, bars) => html("div", { class: "group" }, html("span", { class: "name", title: name }, name), html("div", {}, bars));

function scoreCharts({ runs, comparisons }, dimensions) {
  const chart = (title, ...content) => html("section", { class: "card chart" }, html("h2", {}, title), content);
  const compare = (pair, of = "") => html("p", { class: "muted" },
    `${of}${pair.a} against ${pair.b}: ${pair.difference < 0 ? "−" : "+"}${Math.abs(100 * pair.difference).toFixed(1)} points on ${plural(pair.pairs, "question")}, p = ${pair.p.toPrecision(2)}`);
  const overall = chart(["Accuracy ", html("span", { class: "muted" }, "with 95% intervals")],
    runs.map((run, i) => scoreGroup(run.executes_code ? `${run.name} (ran code)` : run.name, scoreBar(run, run, i))),
    comparisons.map((pair) => compare(pair)), runs.map((run) => run.variants && compare(run.variants, `${run.name}, `)));
  return [overall, dimensions.map((dimension) => {
    const groupsOf = (run) => run.by[dimension] ?? [];
    const names = [...new Set(runs.flatMap((run) => groupsOf(run).map((group) => group.name)))];
    return names.length > 1 && chart(`By ${dimension}`, names.map((name) => scoreGroup(name, runs.map((run, i) =>
      groupsOf(run).filter((group) => group.name === name).map((group) => scoreBar(group, run, i))))));
  })];
}
