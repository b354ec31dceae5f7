// What a reader can take away: the page as it stands, the summary and the map.

function showTakeaways() {
  const summary = (ending, type) => async () =>
    download(`summary.${ending}`, (await part(shown.details.summaries))[shown.score.key][ending], type);
  const page = () => {
    PRISTINE.dataset.choices = choices;
    download("report.html", `<!doctype html>\n${PRISTINE.outerHTML}`, "text/html");
  };
  fill(
    $("takeaways"),
    action("Copy the link", ({ target }) => copy(new URL(`#${choices}`, location.href).href, target)),
    action("This view as a file", page),
    action("Print", () => print()),
    shown.details && [
      action("Summary as Markdown", summary("md", "text/markdown")),
      action("Summary as LaTeX", summary("tex", "application/x-tex")),
      action("Map as GeoJSON", () => download("map.geojson", lossMap.geoJson(), "application/geo+json")),
    ],
  );
}
