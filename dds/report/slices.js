// Who gains and who loses, and why orders were lost.

const SLICES = { trip_length: "Trip length", hour: "Hour", place: "Place" };
const RATES = {
  response_rate: ["Share served", "%", "points"],
  on_time_rate: ["Share on time", "%", "points"],
  wait_mean_s: ["Mean wait", "min", "min"],
};
const REASON_COLOURS = ["#44546a", "#2aa9d8", "#e8a21e", "#c2418f"];

function showSlices() {
  const { score, ranking, details } = shown;
  const { baseline } = details;
  const several = ranking.some((name) => name !== baseline);
  const offered = ranking.filter((name) => !several || name !== baseline);
  const strategy = chosen("sliced", offered);
  const { slices, drivers } = details.strategies.find(({ name }) => name === strategy);
  const own = (several && amongSettings()?.own) || strategy;
  const rates = Object.keys(RATES).filter((key) => Object.values(slices[key].tables).some((rows) => rows.length));
  if (($("slices").hidden = !rates.length)) return;
  const like = score.key === "wait_p90_s" ? "wait_mean_s" : score.key;
  const rate = chosen("rate", rates, rates.includes(like) ? like : rates[0]);
  const [{ tables, losers }, [name]] = [slices[rate], RATES[rate]];
  fill(
    $("slices-controls"),
    offered.length > 1 && picker("Strategy", asChoices(offered), strategy, (sliced) => choose({ sliced }, showSlices)),
    switches(
      rates.map((key) => [key, RATES[key][0]]),
      rate,
      (rate) => choose({ rate }, showSlices),
    ),
  );
  const judged = Object.values(tables)
    .flat()
    .some((row) => row.span);
  const finding = losers
    ? `Clearly worse off: ${losers}.`
    : judged
      ? "No group of orders below is clearly worse off."
      : "There are too few nights or orders to tell.";
  // A wider radius can serve more of every group, and yet make some of them late.
  const elsewhere = [
    ...rates.filter((key) => key !== rate).map((key) => [RATES[key][0], slices[key].losers]),
    [drivers?.name, drivers?.losers],
  ]
    .filter(([, losers]) => losers)
    .map(([name, losers]) => ` ${name} is clearly worse for ${losers}.`);
  fill(
    $("slices-note"),
    several
      ? [`${name} with ${own}, against ${baseline}. `, el("b", {}, explained(finding)), elsewhere]
      : `${name} with ${own}.`,
  );

  const scaleFor = (rows) => scaleOf(rows.filter((row) => row.span));
  const block = (by, what, [name, unit, change], rows, at) => {
    const line = (row) => [
      rowName(row.name, "orders" in row && el("small", {}, `${perRun(row.orders)} ${DATA.each}`)),
      el("td", {}, several && `${row.before} → `, row.shown),
      several && [changeCell(row), forestCell(row.span ? row : { difference: [null, null, null] }, at)],
    ];
    const title = `${name} by ${by.toLowerCase()}, ${own} against ${baseline}`;
    const headings = [
      heading(by, what),
      heading(several ? "From → to" : name, unit),
      several && heading("Change", change, { colspan: 2, class: "gain" }),
    ];
    return el(
      "div",
      {},
      table(`By ${by.toLowerCase()}`, headings, rows.map(line)),
      several && saveButtons(title, () => forestPicture(title, rows, change)),
    );
  };
  const at = scaleFor(Object.values(tables).flat());
  fill(
    $("slices-tables"),
    Object.entries(tables)
      .filter(([, rows]) => rows.length)
      .map(([by, rows]) => block(SLICES[by], "and its orders", RATES[rate], rows, at)),
  );
  const hourly = [drivers?.name, "an hour", "an hour"];
  fill(
    $("slices-drivers"),
    several && drivers && block("Drivers", "by what they make", hourly, drivers.rows, scaleFor(drivers.rows)),
  );
}

function showReasons() {
  const rows = rankedDetails();
  const happen = [...DATA.reasons.keys()].filter((i) => rows.some(({ reasons }) => reasons[i] > 0));
  if (($("reasons").hidden = !happen.length)) return;
  const bars = happen.map((i) => ({
    type: "bar",
    orientation: "h",
    name: DATA.reasons[i][0],
    y: [...rows.keys()],
    x: rows.map(({ reasons }) => reasons[i]),
    width: Math.min(0.7, 0.15 * rows.length),
    marker: { color: REASON_COLOURS[i] },
    hovertemplate: "%{x:,.1f}",
  }));
  const ticktext = rows.map(({ name }) => (name.match(/.{1,18}/gu) ?? []).slice(0, 3).map(literal).join("<br>"));
  plot($("reasons-plot"), bars, {
    barmode: "stack",
    xaxis: { title: { text: `Orders lost ${DATA.each}` }, showgrid: true },
    yaxis: { tickvals: [...rows.keys()], ticktext, range: [rows.length - 0.5, -0.5], showgrid: false },
  });
  const entry = (i) => el("p", {}, named(`${DATA.reasons[i][0]}.`, REASON_COLOURS[i], "bar"), " ", DATA.reasons[i][1]);
  fill($("reasons-key"), happen.map(entry));
}
