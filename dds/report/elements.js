// Building the page. Text goes in as text nodes only, so no name is ever read as markup.

const $ = (id) => document.getElementById(id);
const BLANK = "–";

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

const parts = new Map();
/** A promise of one part of the page's data, or of null where there was no room for it. */
function part(name) {
  const inflated = (text) => new Blob([bytesOf(text)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const read = (text) => new Response(text.startsWith("{") ? text : inflated(text)).json();
  if (!parts.has(name)) parts.set(name, $(`part-${name}`) && read($(`part-${name}`).textContent));
  return parts.get(name);
}

/** An element. Attributes and children that are null or false are left out, and `style` is an object. */
function el(tag, attributes = {}, ...children) {
  const element = tag instanceof Element ? tag : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

const svg = (tag, ...rest) => el(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** A labelled list of [value, text]. A list cuts a long text short, so the chosen one is written over it in full. */
function picker(label, choices, chosen, choose) {
  const options = choices.map(([value, text]) => el("option", { selected: value === chosen }, text));
  const onchange = ({ target }) => choose(choices[target.selectedIndex][0]);
  const list = el("select", { "aria-label": label, onchange }, options);
  const text = el("b", { "aria-hidden": "true" }, choices.find(([value]) => value === chosen)?.[1]);
  return el("label", { class: "picker" }, el("span", {}, label), el("span", { class: "field" }, list, text));
}

/** A button for each [value, text], with the chosen one pressed. */
function switches(choices, chosen, choose) {
  const button = ([value, text]) =>
    el("button", { "aria-pressed": `${value === chosen}`, onclick: () => choose(value) }, text);
  return el("div", { class: "switch" }, choices.map(button));
}

const asChoices = (names) => names.map((name) => [name, name]);
const action = (text, onclick, label) => el("button", { class: "action", onclick, "aria-label": label }, text);

/** A table that scrolls sideways on a narrow screen, also by keyboard. `rows` are lists of cells, or whole rows. */
function table(label, headings, rows) {
  const head = el("thead", {}, el("tr", {}, headings));
  const body = el(
    "tbody",
    {},
    rows.map((row) => (Array.isArray(row) ? el("tr", {}, row) : row)),
  );
  return el("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": label }, el("table", {}, head, body));
}

const heading = (name, unit, attributes = {}) =>
  el("th", { scope: "col", ...attributes }, name, unit && el("small", {}, unit));
const rowName = (...children) => el("th", { scope: "row" }, children);

function download(name, content, type) {
  const href = URL.createObjectURL(content instanceof Blob ? content : new Blob([content], { type }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Copy a text, and say on the button whether that worked. */
async function copy(text, button) {
  const label = (button.dataset.label ??= button.textContent);
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Copy it by hand";
  }
  setTimeout(() => (button.textContent = label), 2000);
}

const formats = [];
function number(value, digits = 0) {
  if (!Number.isFinite(value)) return BLANK;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
  // Round as Python does, so that the page and the terminal agree: the exact binary value, with ties to even.
  formats[digits] ??= new Intl.NumberFormat("en", { ...options, roundingMode: "halfEven" });
  return formats[digits].format(value.toFixed(30)).replace("-", "−");
}

const percent = (share, digits = 0) => (Number.isFinite(share) ? `${number(100 * share, digits)}%` : BLANK);
const perRun = (value) => number(value, value < 1 ? 2 : value < 100 ? 1 : 0);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => (value > most ? value : most), -Infinity);
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
