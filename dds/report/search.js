// A search's trials, and the curve of those that no other beats on both counts.

function showSearch() {
  if (($("search").hidden = !DATA.search)) return;
  const { headline, findings, objective, curves, labels, meets, winner } = DATA.search;
  $("search-note").textContent = headline;
  fill(
    $("findings"),
    findings.map((line) => el("p", {}, explained(line))),
  );
  if (($("search-chart").hidden = !curves.length)) return;
  const titles = curves.map(({ title }) => title);
  const curve = curves[titles.indexOf(chosen("limit", titles))];
  fill(
    $("search-controls"),
    titles.length > 1 && picker("Against", asChoices(titles), curve.title, (limit) => choose({ limit }, showSearch)),
  );
  const dots = (name, rows, color, style = {}) => ({
    name,
    x: rows.map((i) => curve.values[i]),
    y: rows.map((i) => objective.values[i]),
    customdata: rows.map((i) => literal(labels[i])),
    mode: "markers",
    marker: { color, size: 8 },
    hovertemplate: "<b>%{customdata}</b><br>%{x:,.4~g}, %{y:,.5~g}<extra></extra>",
    ...style,
  });
  const trials = (met) => [...meets.keys()].filter((i) => meets[i] === met);
  const traces = [
    dots("Best trade-offs", curve.front ?? [], INK, { mode: "lines", line: { color: INK, width: 1.5 } }),
    dots("Misses a limit", trials(false), "#b4bdca"),
    dots(curve.front ? "Meets the limits" : "Tried", trials(true), COLOURS[1]),
    dots("Chosen", [winner], COLOURS[2], {
      marker: { color: COLOURS[2], size: 15, line: { color: "white", width: 2 } },
    }),
  ].filter(({ x }) => x.length);
  const limit = {
    type: "line",
    yref: "paper",
    y0: 0,
    y1: 1,
    x0: curve.limit,
    x1: curve.limit,
    line: { color: INK, width: 1, dash: "dot" },
  };
  const axes = {
    xaxis: { title: { text: literal(curve.title) } },
    yaxis: { title: { text: literal(objective.title) } },
  };
  plot($("search-plot"), traces, { ...axes, shapes: curve.front ? [limit] : [] });
  const entries = traces.map(({ name, marker, line }) => named(name, marker.color, line ? "line" : "dot"));
  fill($("search-key"), entries, curve.front && named("The limit", INK, "dashed"));
}
