// Building the page. Text goes in as text nodes only, so no name is ever read as markup.

const $ = (id) => document.getElementById(id);
const DATA = JSON.parse($("data").textContent);
const BLANK = "–";

/** An element. Attributes and children that are null or false are left out, and `style` is an object. */
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element[name] = value;
    else if (value !== null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** A labelled drop-down list, which calls `choose` with the index picked. */
function picker(label, choices, chosen, choose) {
  const options = choices.map((text, i) => el("option", { selected: i === chosen }, text));
  const onchange = ({ target }) => keepingFocus(target, () => choose(target.selectedIndex));
  return el(
    "label",
    { class: "picker" },
    el("span", {}, label),
    el("select", { "aria-label": label, onchange }, options),
  );
}

/** A button for each choice, by its `name`, with the chosen one pressed. */
function switches(choices, chosen, choose) {
  return choices.map((each) => {
    const onclick = ({ target }) => keepingFocus(target, () => choose(each));
    return el("button", { "aria-pressed": `${each === chosen}`, onclick }, each.name);
  });
}

/** Redrawing replaces a control, so hand the keyboard to the one that takes its place. */
function keepingFocus(control, redraw) {
  const home = control.closest("[id]");
  const siblings = () => [...home.querySelectorAll(control.tagName)];
  const place = siblings().indexOf(control);
  redraw();
  siblings()[place]?.focus({ preventScroll: true });
}

const formats = [];
function number(value, digits = 0) {
  if (!Number.isFinite(value)) return BLANK;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
  // Round as Python does, so that the page and the terminal agree: the exact binary value, with ties to even.
  formats[digits] ??= new Intl.NumberFormat("en", { ...options, roundingMode: "halfEven" });
  return formats[digits].format(value.toFixed(30)).replace("-", "−");
}

const signed = (value, digits) => (value > 0 ? "+" : "") + number(value, digits);
const percent = (share, digits = 0) => (Number.isFinite(share) ? `${number(100 * share, digits)}%` : BLANK);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => (value > most ? value : most), -Infinity);
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
