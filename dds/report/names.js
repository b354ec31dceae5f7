// A strategy's name and colour, which are the same all over the page.

// The baseline takes the first colour, and the leaders the next.
const NAMES = [
  ...new Set(
    DATA.settings.flatMap(({ strategies, rows }) => [...strategies.slice(0, 1), ...rows.map((row) => row.name)]),
  ),
];

const colourOf = (name) => COLOURS[NAMES.indexOf(name) % COLOURS.length];

/** A name beside its mark. A long one breaks between its options. */
function named(name, color = colourOf(name), shape = "dot") {
  const parts = name.match(/[^:+]+[:+]*|[:+]+/g) ?? [];
  const text = el(
    "span",
    {},
    parts.map((part) => [part, el("wbr")]),
  );
  return el("span", { class: "name" }, el("i", { class: shape, style: { color } }), text);
}

/** The key of a plot. Pointing at a name fades the other strategies' lines. */
function keyOf(box, names, shape) {
  const stress = (name) => {
    const opacity = box.data.map(({ legendgroup: own }) => (name && own && own !== name ? 0.12 : 1));
    Plotly.restyle(box, { opacity });
  };
  return names.map((name) =>
    Object.assign(named(name, colourOf(name), shape), {
      onpointerenter: () => stress(name),
      onpointerleave: () => stress(),
    }),
  );
}
