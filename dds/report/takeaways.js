// What a reader can take away: the page as it stands, the summary and the map.

function showTakeaways() {
  const summary = shown.details?.summaries[shown.score.key];
  const page = () => {
    PRISTINE.dataset.choices = choices;
    download("report.html", `<!doctype html>\n${PRISTINE.outerHTML}`, "text/html");
  };
  fill(
    $("takeaways"),
    action("Copy the link", ({ target }) => copy(new URL(`#${choices}`, location.href).href, target)),
    action("This view as a file", page),
    action("Print", () => print()),
    summary && [
      action("Summary as Markdown", () => download("summary.md", summary.md, "text/markdown")),
      action("Summary as LaTeX", () => download("summary.tex", summary.tex, "application/x-tex")),
      action("Map as GeoJSON", () => download("map.geojson", lossMap.geoJson(), "application/geo+json")),
    ],
  );
}
