// A strategy's name and colour, which are the same all over the page.

let colourOrder;
/** The baseline takes the first colour, and the batch's leaders the next. */
function colourOf(name) {
  const order = ({ strategies, rankings }) => [...strategies.slice(0, 1), ...(rankings[DATA.score] ?? [])];
  colourOrder ??= [...new Set(DATA.settings.flatMap(order))];
  return COLOURS[colourOrder.indexOf(name) % COLOURS.length] ?? INK;
}

const describe = (name) => shown.setting.descriptions.find(([each]) => each === name)?.[1] || null;

/** A name beside its mark. A long one breaks between its options. */
function named(name, color = colourOf(name), shape = "dot") {
  const pieces = (name.match(/[^:+]+[:+]*|[:+]+/g) ?? []).map((piece) => [piece, el("wbr")]);
  const mark = el("i", { class: shape, style: { color } });
  return el("span", { class: "name", title: describe(name) }, mark, el("span", {}, pieces));
}

/** The key of a plot. Pointing at a name, or focusing it, fades the other strategies' lines. */
function keyOf(box, names, shape) {
  const stress = (name) => {
    const opacity = box.data.map(({ legendgroup: own }) => (name && own && own !== name ? 0.12 : 1));
    Plotly.restyle(box, { opacity });
  };
  return names.map((name) => {
    const [on, off] = [() => stress(name), () => stress()];
    const events = { onpointerenter: on, onfocus: on, onpointerleave: off, onblur: off };
    return Object.assign(named(name, colourOf(name), shape), events, { tabIndex: 0 });
  });
}
