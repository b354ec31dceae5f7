// Help in place: a term shows its meaning under the pointer, under a finger or with the keyboard's focus.

function term(text, meaning) {
  if (!meaning) return text;
  const show = ({ target }) => {
    const [tip, box] = [fill($("tip"), meaning), target.getBoundingClientRect()];
    tip.hidden = false;
    const left = Math.max(Math.min(box.left, document.documentElement.clientWidth - tip.offsetWidth - 8), 8);
    Object.assign(tip.style, { left: `${left + scrollX}px`, top: `${box.bottom + 6 + scrollY}px` });
  };
  const events = { onpointerenter: show, onfocus: show, onclick: show, onpointerleave: hideTip, onblur: hideTip };
  return el("dfn", { tabindex: 0, "aria-description": meaning, ...events }, text);
}

const hideTip = () => void ($("tip").hidden = true);
addEventListener("keydown", ({ key }) => key === "Escape" && hideTip());

/** A sentence, with the first use of each term explained, and what is in backticks as code. */
function explained(text) {
  const meanings = new Map(Object.entries(DATA.terms).map(([name, meaning]) => [name.toLowerCase(), meaning]));
  return text.split(new RegExp(`(\`[^\`]*\`|\\b(?:${[...meanings.keys()].join("|")})s?\\b)`, "i")).map((piece, i) => {
    if (i % 2 === 0) return piece;
    if (piece.startsWith("`")) return el("code", {}, piece.slice(1, -1));
    const name = [piece, piece.slice(0, -1)].map((each) => each.toLowerCase()).find((each) => meanings.has(each));
    const meaning = meanings.get(name);
    meanings.delete(name);
    return term(piece, meaning);
  });
}

/** On paper nothing can be pointed at. */
function showGlossary() {
  const entries = [...Object.entries(DATA.terms), ...DATA.scores.map(({ name, meaning }) => [name, meaning])];
  const entry = ([name, meaning]) =>
    el("div", {}, el("dt", {}, name[0].toUpperCase() + name.slice(1)), el("dd", {}, meaning));
  fill($("glossary"), entries.filter(([, meaning]) => meaning).map(entry));
}
