// What all charts share.

// The first is the baseline's.
const COLOURS = [
  ...["#66758c", "#2563c9", "#e8821e", "#0f9684", "#c2418f", "#7a5bd6", "#b89a00", "#2aa9d8", "#8c5a3c"],
  ...["#62a830", "#d6453d", "#1c2f5e", "#f08fb0", "#14603c", "#b9a2f2", "#7d1f4b", "#f2b56b", "#6fd0c0"],
];
const INK = "#17212f";
const MUTED = "#5d6b7e";
const SIDES = { better: "#0b7a5c", worse: "#bb3530", unclear: MUTED };
const RULE = "#e6eaf0";
const FONT = getComputedStyle(document.documentElement).fontFamily;

/** Text for Plotly, which reads some tags, and templates in %{...}. */
const literal = (text) => text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** Compiling Plotly takes longer than all the rest, so it waits until what is there has been painted. */
let plotlyLoaded;
const parsed = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

function loadPlotly() {
  const painted = (resolve) => (requestAnimationFrame(() => setTimeout(resolve)), setTimeout(resolve, 300));
  plotlyLoaded ??= Promise.all([parsed, new Promise(painted)]).then(() =>
    document.head.append(el("script", {}, $("plotly").textContent)),
  );
  return plotlyLoaded;
}

function layoutOf({ xaxis, yaxis, ...rest }) {
  const axis = (own = {}) => ({
    gridcolor: RULE,
    linecolor: "#c5ccd6",
    zeroline: false,
    automargin: true,
    fixedrange: true,
    exponentformat: "none",
    separatethousands: true,
    ...own,
    title: { standoff: 10, font: { size: 12 }, ...own.title },
  });
  return {
    font: { family: FONT, size: 12, color: MUTED },
    margin: { l: 8, r: 16, t: 10, b: 8 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    dragmode: false,
    hoverlabel: { bgcolor: "white", bordercolor: RULE, namelength: -1, font: { family: FONT, color: INK } },
    xaxis: axis({ showgrid: false, showline: true, ticks: "outside", tickcolor: "#c5ccd6", ...xaxis }),
    yaxis: axis({ ticklabelstandoff: 6, ...yaxis }),
    ...rest,
  };
}

/** Draw a chart, with buttons that save it after its key. */
function plot(box, traces, layout, title = box.closest(".card").querySelector("h2, h3").textContent) {
  const note = box.closest(".card").querySelector(".heading p")?.textContent;
  const fresh = !box.data;
  Plotly.react(box, traces, layoutOf(layout), { displayModeBar: false, responsive: true });
  Object.assign(box, { role: "img", ariaLabel: `Chart: ${title}` });
  // With a view box, paper can scale the chart to its own width.
  const scalable = () => {
    const [width, height] = ["width", "height"].map((side) => box.querySelector(".main-svg").getAttribute(side));
    for (const layer of box.querySelectorAll(".main-svg")) layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
    box.style.setProperty("--ratio", width / height);
  };
  scalable();
  if (fresh) box.on("plotly_afterplot", scalable);
  box.parentElement.querySelector(".save")?.remove();
  box.parentElement.append(saveButtons(title, () => pictureOf(title, traces, layout, note)));
}

/** A chart as SVG that stands alone, with its title and its key. */
async function pictureOf(title, data, layout, note = "") {
  const alone = {
    title: { text: literal(title), font: { color: INK }, subtitle: { text: literal(shortened(note, 140)) } },
    paper_bgcolor: "white",
    margin: { t: note ? 80 : 50, l: 20, r: 20, b: 20 },
  };
  const figure = {
    data: data.map((trace) => ({ showlegend: !!trace.name, ...trace, opacity: 1 })),
    layout: layoutOf({ ...layout, ...alone, showlegend: true }),
  };
  const address = await Plotly.toImage(figure, { format: "svg", width: 900, height: layout.height ?? 500 });
  return decodeURIComponent(address.slice(address.indexOf(",") + 1));
}

/** `picture` gives the text of an SVG. */
function saveButtons(title, picture) {
  const name = title
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, "-")
    .replace(/^-|-$/g, "");
  const asSvg = async () => download(`${name}.svg`, await picture(), "image/svg+xml");
  const asPng = async () => {
    const image = el("img", { src: `data:image/svg+xml,${encodeURIComponent(await picture())}` });
    await image.decode();
    const canvas = el("canvas", { width: 2 * image.width, height: 2 * image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    canvas.toBlob((blob) => download(`${name}.png`, blob));
  };
  const button = (kind, save) => action(kind, save, `Save as ${kind}: ${title}`);
  return el("div", { class: "save" }, "Save as", button("SVG", asSvg), button("PNG", asPng));
}
