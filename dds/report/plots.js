// What all charts share.

// The first is the baseline's.
const COLOURS = [
  ...["#66758c", "#2563c9", "#e8821e", "#0f9684", "#c2418f", "#7a5bd6", "#b89a00", "#2aa9d8", "#8c5a3c"],
  ...["#62a830", "#d6453d", "#1c2f5e", "#f08fb0", "#14603c", "#b9a2f2", "#7d1f4b", "#f2b56b", "#6fd0c0"],
];
const INK = "#17212f";
const MUTED = "#5d6b7e";
const RULE = "#e6eaf0";
const FONT = getComputedStyle(document.documentElement).fontFamily;

/** Text for Plotly, which reads some tags, and templates in %{...}. */
const literal = (text) => text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function plot(box, traces, { xaxis, yaxis, ...rest }) {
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
  const layout = {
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
  return Plotly.react(box, traces, layout, { displayModeBar: false, responsive: true });
}
