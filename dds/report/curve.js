// A panel for each series of a learning curve.

async function showCurve() {
  const DATA = await part("data");
  $("title").textContent = DATA.title;
  const boxes = DATA.panels.map(() => el("div", { class: "plot" }));
  $("panels").append(
    ...DATA.panels.map(({ name }, i) => el("figure", { class: "card" }, el("h3", {}, name), boxes[i])),
  );
  if (!boxes.length) $("panels").append(el("p", {}, "Training has reached no checkpoint yet."));

  await loadPlotly();
  DATA.panels.forEach(({ values }, i) => {
    const curve = {
      x: DATA.episodes,
      y: values,
      mode: values.length > 60 ? "lines" : "lines+markers",
      line: { color: COLOURS[1], width: 2 },
      hovertemplate: "episode %{x:,}: %{y:,.5~g}<extra></extra>",
    };
    plot(boxes[i], [curve], { xaxis: { title: { text: "Episode" } } });
  });
  $("panels").ariaBusy = "false";
}

showCurve();
