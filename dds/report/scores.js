// The ranking of the strategies, and the tables of every score.

const scoreOf = (key) => DATA.scores.find((score) => score.key === key);
const figuresOf = (compared, name) => compared.rows.find((row) => row.name === name)?.figures;
const withUnit = ({ name, unit }) => (unit ? `${name} (${unit})` : name);
const scoreHeading = (score) => heading(term(score.name, score.meaning), score.unit);
const MOST_COLUMNS = 7; // so that a table fits a sheet of paper

function showRanking() {
  const { setting, score } = shown;
  $("strategies").hidden = !!DATA.search;
  fill($("verdict"), explained(setting.verdicts[score.key] ?? ""));
  fill($("scope"), explained(setting.scope.join(" ")));
  const bound = setting.rows[setting.strategies.length]?.name;
  const nameCell = (name) => [
    named(name),
    el("small", {}, name === bound ? DATA.terms.bound : explained(describe(name) ?? "")),
  ];
  fill($("ranking"), score.key in setting.rankings && rankingTable("Strategy", setting, nameCell));
}

/** Best first by the chosen score, each against the first row. The bound, if there is one, comes last. */
function rankingTable(noun, compared, nameCell) {
  const { score } = shown;
  const [baseline, ranking] = [compared.rows[0].name, compared.rankings[score.key]];
  const bound = compared.rows.slice(ranking.length).filter((row) => row.figures[score.key].mean[0] !== null);
  const rows = [...ranking, ...bound.map((row) => row.name)].map((name) => ({
    name,
    ...figuresOf(compared, name)[score.key],
  }));
  const [several, at] = [rows.length > 1, scaleOf(rows)];
  const against = heading(
    `Against ${baseline}`,
    explained(`${score.change && `${score.change}, `}with its 95% interval`),
    {
      colspan: 2,
      class: "gain",
    },
  );
  const line = (row) => [
    rowName(nameCell(row.name)),
    el("td", {}, el("b", {}, row.shown), el("small", {}, row.error)),
    several && [
      row.name === baseline ? el("td", { class: "gain unclear" }, "baseline") : changeCell(row),
      forestCell(row, at),
    ],
  ];
  const title = `${score.name} against ${baseline}`;
  return [
    table(`${noun} ranking`, [heading(noun, "best first"), scoreHeading(score), several && against], rows.map(line)),
    several && saveButtons(title, () => forestPicture(title, rows, score.change)),
  ];
}

function changeCell({ side, change, relative, span }) {
  return el("td", { class: `gain ${side}` }, el("b", {}, change), relative && ` (${relative})`, el("small", {}, span));
}

/** A function that places a difference across a cell, in percent. */
function scaleOf(figures) {
  const ends = [0, ...figures.flatMap(({ difference }) => difference).filter(Number.isFinite)];
  const [least, most] = [-largest(ends.map((end) => -end)), largest(ends)];
  return (value) => 6 + (88 * (value - least)) / (most - least || 1);
}

/** A difference as a dot, and its interval as a bar. */
function forestCell({ side, difference: [value, low, high] }, at) {
  const mark = (kind, from, to = from) =>
    from !== null && el("i", { class: kind, style: { left: `${at(from)}%`, width: `${at(to) - at(from)}%` } });
  return el(
    "td",
    { class: `forest ${side}`, "aria-hidden": "true" },
    mark("zero", 0),
    mark("range", low, high),
    mark("point", value),
  );
}

async function forestPicture(title, rows, unit) {
  await loadPlotly();
  const dots = {
    y: rows.map(({ name }) => literal(name)),
    x: rows.map(({ difference }) => difference[0] ?? 0),
    error_x: { array: rows.map(({ difference: [value, , high] }) => (high ?? value) - value), color: MUTED, width: 0 },
    mode: "markers",
    marker: { size: 10, color: rows.map(({ side }) => SIDES[side]) },
  };
  const xaxis = {
    zeroline: true,
    rangemode: "tozero",
    title: { text: literal(`Difference ${unit && `(${unit})`}, with its 95% interval`) },
  };
  return pictureOf(title, [dots], {
    xaxis,
    yaxis: { type: "category", autorange: "reversed" },
    height: 160 + 30 * rows.length,
  });
}

function showScores() {
  const among = amongSettings();
  const [compared, ranking] = among ? [among.sweep, [among.first, among.own]] : [shown.setting, shown.ranking];
  const baseline = compared.rows[0].name;
  const filled = DATA.scores.filter(({ key }) =>
    ranking.some((name) => Number.isFinite(figuresOf(compared, name)[key]?.mean[0])),
  );
  const cell = ({ shown, error, side, change, span }, { change: unit }) => {
    const title = change !== BLANK && `${change} ${unit} against ${baseline}${span && ` (${span})`}`;
    const word =
      side !== "unclear" && el("span", { role: "img", "aria-label": side }, change.startsWith("+") ? "▲ " : "▼ ");
    return el("td", { class: side !== "unclear" && side, title }, word, shown, el("small", {}, error));
  };
  const tableOf = (group, scores) => {
    const line = (name) => [
      rowName(among ? name : named(name)),
      scores.map((score) => cell(figuresOf(compared, name)[score.key], score)),
    ];
    return table(group, [heading(el("h3", {}, group)), scores.map(scoreHeading)], ranking.map(line));
  };
  const tables = [...Map.groupBy(filled, ({ group }) => group)].flatMap(([group, scores]) => {
    const starts = [...scores.keys()].filter((i) => i % MOST_COLUMNS === 0);
    return starts.map((i) => tableOf(group, scores.slice(i, i + MOST_COLUMNS)));
  });
  const marks = ranking.length > 1 ? ` Green is clearly better than ${baseline}, and red is clearly worse.` : "";
  const sure = figuresOf(compared, ranking[0])[DATA.score].error;
  fill(
    $("scores-note"),
    explained(sure ? `Means, with 95% intervals beneath.${marks}` : "There are too few nights for intervals."),
  );
  fill($("score-tables"), tables);
}
