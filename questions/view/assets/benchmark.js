// The page of a benchmark: filters, and a card for each question.

/** Returns a fold whose content does not exist until it is first opened. */
function fold(label, content, { open = false, ...attributes } = {}) {
  const details = html("details", { open, ...attributes }, html("summary", {}, label), open && content());
  if (!open) details.addEventListener("toggle", () => fill(details, {}, [content()]), { once: true });
  return details;
}

function sourceFold(excerpt, spec, open) {
  const asked = excerpt.test ? [] : [spec.line, spec.loop];
  return fold([html("code", {}, excerpt.name), `  ${excerpt.path}`], () =>
    html("div", { class: "listing" }, html("div", { class: "code" }, excerpt.lines.map((spans, i) =>
      html("div", { class: classes({ row: true, current: asked.includes(excerpt.first + i) }) },
        html("span", { class: "number" }, excerpt.first + i), html("span", {}, highlighted(spans)))))), { open });
}

function questionCard(question, excerpts) {
  const chip = (text, tone = "") => text && html("span", { class: `chip ${tone}` }, text);
  const tone = ({ status }) => ({ correct: "good", failed: "" })[status] ?? "bad";
  const prose = (text) => html("p", {}, text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? html("code", {}, part) : part)));
  const [asked, rules] = question.question.split(/\n\nRules:\n(.*)/s);
  // A verdict's difference quotes the gold answer, so it stays in the answer's fold.
  const answer = () => [html("pre", { class: "gold" }, question.answer),
    question.verdicts.map((verdict) => verdict.difference && html("p", {}, chip(verdict.run, tone(verdict)), " ", verdict.difference))];
  return html("article", { class: "card question" },
    html("h2", {}, question.spec.ask, [question.category, question.difficulty?.level, question.repo].map((text) => chip(text)),
      question.verdicts.map((verdict) => chip(`${verdict.run}: ${verdict.status}`, tone(verdict))), html("code", { class: "muted" }, question.id)),
    html("div", { class: "halves" },
      html("div", { class: "asking" }, prose(asked),
        rules && fold("Rules", () => prose(rules)),
        fold(plural(question.tests.length, "test"), () => html("pre", {}, question.tests.join("\n"))),
        question.variant_of && fold(`Variant of ${question.variant_of}`, () => html("pre", {}, question.edit)),
        fold("Form of the answer", () => html("pre", {}, question.template)),
        fold("Show the answer", answer, { class: "answer" })),
      question.excerpts.length > 0 && html("div", { class: "sources" },
        question.excerpts.map((number, i) => sourceFold(excerpts[number], question.spec, i === 0)))));
}

/** Each filter gives the options that a question belongs to. */
const FILTERS = {
  Category: (question) => [question.category],
  Kind: (question) => [question.spec.ask],
  Repository: (question) => [question.repo],
  Difficulty: (question) => (question.difficulty ? [question.difficulty.level] : []),
  Origin: (question) => [question.variant_of ? "variant" : "original"],
  Verdict: (question) => [...new Set(question.verdicts.map((verdict) => `${verdict.run}: ${verdict.status}`))],
};

function filterMenu(name, questions, onchange) {
  const counts = new Map();
  for (const option of questions.flatMap(FILTERS[name])) counts.set(option, (counts.get(option) ?? 0) + 1);
  return [...counts.values()].some((n) => n < questions.length) && html("select", { "aria-label": name, onchange },
    html("option", { value: "" }, `${name}: all`),
    [...counts.keys()].sort().map((option) => html("option", { value: option }, `${option} (${count(counts.get(option))})`)));
}

start(async () => {
  const { title, warnings, questions, excerpts, scores, dimensions } = await readJSON("catalog");
  const repos = new Set(questions.map((question) => question.repo));
  showHeader(title, [plural(questions.length, "question"), repos.size === 1 ? [...repos][0] : `${repos.size} repositories`], warnings);
  const verdicts = new Map(questions.map((question) => [question.id, question.verdicts = []]));
  for (const run of scores?.runs ?? []) {
    for (const verdict of run.verdicts) verdicts.get(verdict.id)?.push({ ...verdict, run: run.name });
  }
  if (scores) show(byId("scores"), scoreCharts(scores, dimensions));

  const size = 25;
  const list = (from = 0) => {
    const matches = matcher(byId("search").value);
    const menus = [...byId("filters").querySelectorAll("select")].filter((menu) => menu.value);
    const chosen = questions.filter((question) => menus.every((menu) => FILTERS[menu.getAttribute("aria-label")](question).includes(menu.value))
      && [question.id, question.question, ...question.tests].some(matches));
    const turn = (to) => {
      list(to);
      scrollTo(0, byId("filters").offsetTop - 60);
    };
    show(byId("shown"), `${count(chosen.length)} of ${count(questions.length)}`);
    show(byId("questions"), chosen.length === 0 && empty("No question matches."),
      chosen.slice(from, from + size).map((question) => questionCard(question, excerpts)), pager(from, size, chosen.length, turn));
    for (const row of document.querySelectorAll(".listing .current")) row.offsetParent.scrollTop = row.offsetTop - 200;
  };
  show(byId("filters"), Object.keys(FILTERS).map((name) => filterMenu(name, questions, () => list())), html("span", { id: "shown", class: "muted" }));
  byId("search").addEventListener("input", () => list());
  list();
});
