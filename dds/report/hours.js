// Demand, supply and losses through the night, the waits, and what drivers earn.

const BARS = "#d9dfe8";
const PERIODS = { 300: "5 minutes", 900: "15 minutes", 3600: "hour", 21600: "6 hours", 86400: "day", 604800: "week" };

/** A function from seconds into the run to the local time, or to the time passed where the starts disagree. */
function clockOf({ timezone, edges_s: edgesS }, unixStartsS) {
  const date = edgesS.at(-1) > 86400 ? { month: "short", day: "numeric" } : {};
  const format = new Intl.DateTimeFormat("en-GB", { ...date, hour: "2-digit", minute: "2-digit", timeZone: timezone });
  const times = (seconds) => new Set(unixStartsS.map((start) => format.format(1000 * (start + seconds))));
  if (times(0).size === 1 && times(edgesS.at(-1)).size === 1) return (seconds) => [...times(seconds)][0];
  return (seconds) => `+${+(seconds / 3600).toFixed(2)} h`;
}

function lineOf(name, x, y, digits, unit = "") {
  return {
    x,
    y,
    mode: x.length > 1 ? "lines" : "markers",
    line: { color: colourOf(name), width: 2.2 },
    marker: { size: 7 },
    legendgroup: name,
    name: literal(shortened(name, 40)),
    hovertemplate: `%{y:,.${digits}f}${unit}`,
  };
}

function showHours() {
  const [{ facts }, rows] = [shown.setting, rankedDetails()];
  const shared = rows[0].means;
  const edgesS = facts.edges_s;
  const clock = clockOf(facts, facts.unix_starts_s);
  // A clock can show one hour twice, so invisible spaces keep the periods' names apart.
  const x = edgesS.slice(1).map((end, i) => `${clock(edgesS[i])} to ${clock(end)}${"\u200b".repeat(i)}`);
  const draw = (id, bars, lines, title) => {
    const room = $(`${id}-plot`).clientWidth / (9 * clock(0).length + 25);
    const every = [1, 2, 3, 4, 6, 12, 24, 48, 72, 168].find((step) => x.length / step <= room) ?? x.length;
    const ticks = [...x.keys()].filter((i) => i % every === 0);
    const back = {
      type: "bar",
      x,
      y: bars.values,
      name: bars.name,
      marker: { color: BARS },
      hovertemplate: "%{y:,.1f}",
    };
    plot($(`${id}-plot`), [back, ...rows.map((row) => lineOf(row.name, x, row.means[lines.key], 1))], {
      xaxis: {
        type: "category",
        tickvals: ticks.map((i) => i - 0.499),
        ticktext: ticks.map((i) => clock(edgesS[i])),
        tickangle: 0,
      },
      yaxis: { rangemode: "tozero", title: { text: title } },
      bargap: 0.12,
      hovermode: "x unified",
      legend: { title: { text: `Lines: ${lines.name.slice(0, -1).toLowerCase()}` } },
    });
    const names = keyOf(
      $(`${id}-plot`),
      rows.map((row) => row.name),
      "line",
    );
    fill($(`${id}-key`), named(bars.name, BARS, "bar"), el("b", {}, lines.name), names);
  };
  const period = PERIODS[edgesS[1]] ?? "run";
  draw("demand", { name: "Orders", values: shared.orders }, { name: "Lost:", key: "lost" }, `Orders per ${period}`);
  draw("supply", { name: "On shift", values: shared.on_shift }, { name: "On a job:", key: "on_job" }, "Drivers");
}

/** Lost orders count as never picked up, so that losing the hard ones does not flatter a strategy. */
function showWaits() {
  const [{ facts }, rows] = [shown.setting, rankedDetails()];
  const orders = sum(rows[0].means.orders);
  const curves = rows.map(({ means }, _, __, passed = 0) =>
    [0, ...means.waits.slice(0, -1)].map((count) => (100 * (passed += count)) / orders),
  );
  const last = Math.max(largest(curves.map((curve) => curve.findIndex((y) => y >= 0.998 * curve.at(-1)))), 8) + 2;
  const minutes = curves[0].slice(0, last + 1).map((_, i) => (i * facts.wait_bin_s) / 60);
  plot(
    $("waits-plot"),
    rows.map((row, i) => lineOf(row.name, minutes, curves[i].slice(0, last + 1), 1, "%")),
    {
      xaxis: {
        title: { text: "Minutes until the driver arrives" },
        range: [0, minutes.at(-1)],
        unifiedhovertitle: { text: "Within %{x} min" },
      },
      yaxis: { range: [0, 102], ticksuffix: "%" },
      hovermode: "x unified",
    },
  );
  fill(
    $("waits-key"),
    keyOf(
      $("waits-plot"),
      rows.map((row) => row.name),
      "line",
    ),
  );
}

const FIFTHS = ["Worst-paid<br>fifth", "Second", "Middle", "Fourth", "Best-paid<br>fifth"];

function showEarnings() {
  const rows = rankedDetails();
  if (($("earnings").hidden = !rows[0].means.earnings)) return;
  const what = Number.isFinite(figuresOf(shown.setting, rows[0].name).pay?.mean[0]) ? "Pay" : "Fares taken";
  $("earnings-note").textContent = `${what} an hour on shift, from the drivers who make least to those who make most.`;
  const { baseline, earnings_before: before } = shown.details;
  const among = !shown.ranking.includes(baseline) && amongSettings();
  const lines = rows.map((row) => ({ ...lineOf(row.name, FIFTHS, row.means.earnings, 1), mode: "lines+markers" }));
  if (among) {
    lines[0].name = literal(shortened(among.own, 40));
    lines.push({ ...lineOf(baseline, FIFTHS, before, 1), line: { color: MUTED, dash: "dot" } });
  }
  plot($("earnings-plot"), lines, {
    yaxis: { rangemode: "tozero", title: { text: `${what} an hour` } },
    hovermode: "x unified",
  });
  const key = among && [named(among.own, colourOf(rows[0].name), "line"), named(baseline, MUTED, "dashed")];
  fill($("earnings-key"), key || keyOf($("earnings-plot"), shown.ranking, "line"));
}
