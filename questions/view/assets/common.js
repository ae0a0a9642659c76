// What both pages use. Text enters the document only as text nodes and attribute values.

const byId = (id) => document.getElementById(id);
const count = (n) => n.toLocaleString("en-US");
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Sets attributes and on* listeners, and appends the children that are nodes or text. */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");
const empty = (text) => html("p", { class: "empty" }, text);

function show(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}

/** Returns the bytes of a block that page.go wrote. */
function readBlock(name) {
  const packed = atob(byId(`block-${name}`).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

const readText = async (name) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(await readBlock(name));
const readJSON = async (name) => JSON.parse(await readText(name));

const highlighted = (spans) => spans.map(([kind, text]) => (kind ? html("span", { class: kind }, text) : text));

/** Returns a test for text that holds the query, in any letter case. */
function matcher(query) {
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  return (text) => pattern.test(text);
}

/** Returns buttons that turn the pages of a list, if it has more than one. */
function pager(from, size, total, turn) {
  const last = Math.floor((total - 1) / size) * size;
  const button = (text, label, to) => html("button", { "aria-label": label, disabled: to === from, onclick: () => turn(to) }, text);
  return total > size && html("div", { class: "pager" },
    button("«", "First page", 0), button("‹", "Previous page", Math.max(from - size, 0)),
    `${count(from + 1)}–${count(Math.min(from + size, total))} of ${count(total)}`,
    button("›", "Next page", Math.min(from + size, last)), button("»", "Last page", last));
}

function showHeader(title, facts, warnings) {
  document.title = `${title} · fluxtrace`;
  show(byId("title"), title);
  show(byId("facts"), facts.join(" · "));
  show(byId("warnings"), warnings.map((text) => html("p", { class: "warning" }, text)));
}

/** Runs a page, and marks the document once it can be used. */
async function start(open) {
  try {
    await open();
    document.body.dataset.ready = "true";
  } catch (error) {
    showHeader("Cannot open this page", [], [String(error)]);
    throw error;
  }
}
