// The verdict and the table of strategies.

const EACH = DATA.settings.some(({ facts }) => facts.edges_s.at(-1) > 86400) ? "a run" : "a night";

// `good` is +1 where more is better, and −1 where less is.
const SCORES = {
  served: { name: "Orders served", unit: EACH, digits: 1, good: 1 },
  response_rate: { name: "Share served", unit: "%", scale: 100, digits: 1, good: 1 },
  income: { name: "Income", unit: EACH, digits: 0, good: 1 },
  wait_mean_s: { name: "Mean wait", unit: "min", scale: 1 / 60, digits: 1, good: -1 },
  wait_p90_s: { name: "9 in 10 wait under", unit: "min", scale: 1 / 60, digits: 1, good: -1 },
  pickup_km: { name: "Ride to pickup", unit: "km an order", digits: 2, good: -1 },
  reposition_km: { name: "Repositioning", unit: "km a driver", digits: 1, good: -1 },
  utilisation: { name: "Time carrying", unit: "% of shift", scale: 100, digits: 1, good: 1 },
  income_gini: { name: "Pay inequality", unit: "Gini", digits: 2, good: -1 },
};
// The scores that stand under the verdict.
const DIFFERENCE_UNITS = { response_rate: " points", income: "", wait_mean_s: " min", reposition_km: " km" };
const SCORE_KEYS = Object.keys(SCORES);

/** A score's value, low and high in the unit that the page shows. What is blank is NaN. */
const scaled = (interval, key) => interval.map((value) => (value ?? NaN) * (SCORES[key]?.scale ?? 1));

function scorePicker(label, chosen, choose) {
  const names = SCORE_KEYS.map((key) => SCORES[key].name);
  return picker(label, names, SCORE_KEYS.indexOf(chosen), (i) => choose(SCORE_KEYS[i]));
}

/** A difference is called better or worse only when its whole interval is on one side of 0. */
function judged([, low, high], key) {
  const sign = low > 0 ? 1 : high < 0 ? -1 : 0;
  return ["worse", "unclear", "better"][1 + sign * SCORES[key].good];
}

const span = ([, low, high], digits) =>
  Number.isFinite(low) ? `${signed(low, digits)} to ${signed(high, digits)}` : "";

function showVerdict({ verdict, scope, rows, lead }) {
  const [, claim, range] = verdict.match(/^(.*) (\((?:95% interval|one run)[^()]*\))\.$/s) ?? [null, verdict];
  fill($("verdict"), claim, range && [" ", el("span", {}, `${range}.`)]);
  $("scope").textContent = scope.join(" ");
  const keys = rows.length ? Object.keys(DIFFERENCE_UNITS) : [];
  fill(
    $("tiles"),
    keys.map((key) => tile(key, rows, lead && scaled(lead[key], key))),
  );
}

function tile(key, [leader, second], difference) {
  const { name, unit, digits } = SCORES[key];
  const against = difference && [
    el("b", { class: judged(difference, key) }, signed(difference[0], digits), DIFFERENCE_UNITS[key]),
    ` against ${shortened(second.name, 40)}`,
  ];
  return el(
    "div",
    { title: difference && span(difference, digits) && `95% interval ${span(difference, digits)}` },
    el("p", {}, `${name}, ${shortened(leader.name, 40)}`),
    el("p", { class: "figure" }, number(scaled(leader.means[key], key)[0], digits), el("small", {}, unit)),
    el("p", {}, against),
  );
}

function showTable(setting, key = DATA.score) {
  const {
    rows,
    strategies: [baseline],
  } = setting;
  const several = rows.length > 1;
  const gains = rows.map((row) => scaled(row.gains[key]));
  const [least, most] = [-largest([0, ...gains.flat().map((gain) => -gain)]), largest([0, ...gains.flat()])];
  const at = (gain) => 4 + (92 * (gain - least)) / (most - least || 1);
  const heading = (name, unit, attributes = {}) => el("th", attributes, name, el("small", {}, unit));
  const headings = [
    heading("Strategy", "best first"),
    several &&
      heading(`Against ${shortened(baseline, 30)}`, SCORES[key].name.toLowerCase(), { colspan: 2, class: "gain" }),
    SCORE_KEYS.map((each) => heading(SCORES[each].name, SCORES[each].unit)),
  ];
  const line = (row, i) => [
    el("th", { scope: "row" }, named(row.name)),
    several && gainCells(row.name === baseline ? null : gains[i], key, at),
    SCORE_KEYS.map((each) => meanCell(scaled(row.means[each], each), SCORES[each].digits)),
  ];
  fill(
    $("table"),
    el("thead", {}, el("tr", {}, headings)),
    el(
      "tbody",
      {},
      rows.map((row, i) => el("tr", {}, line(row, i))),
    ),
  );
  fill($("table-score"), several && scorePicker("Compare", key, (chosen) => showTable(setting, chosen)));
  $("table-note").textContent = rows.some((row) => row.means.served[1] !== null)
    ? "Means, with 95% intervals beneath." +
      (several ? " Green and red mark a clear difference; grey may be chance." : "")
    : "There are too few runs for intervals, so any difference may be chance.";
}

function meanCell([value, , high], most) {
  const digits = value >= 1000 ? 0 : most;
  return el(
    "td",
    {},
    number(value, digits),
    Number.isFinite(high) && el("small", {}, `± ${number(high - value, digits)}`),
  );
}

/** The difference in words and as a bar. `at` places a percentage across the cell. */
function gainCells(gain, key, at) {
  const mark = (kind, from, to = from) =>
    Number.isFinite(from) && el("i", { class: kind, style: { left: `${at(from)}%`, width: `${at(to) - at(from)}%` } });
  const verdict = gain ? judged(gain, key) : "unclear";
  const text = !gain ? "baseline" : Number.isFinite(gain[0]) ? el("b", {}, `${signed(gain[0], 1)}%`) : BLANK;
  const marks = [mark("zero", 0), gain && [mark("range", gain[1], gain[2]), mark("point", gain[0])]];
  return [
    el("td", { class: `gain ${verdict}` }, text, gain && el("small", {}, span(gain, 1))),
    el("td", { class: `forest ${verdict}` }, marks),
  ];
}
