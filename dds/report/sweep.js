// Settings side by side: their paired differences, the curve of a score over a swept key, and what a goal takes.

const valueOf = (setting, key) => setting.changes.find(([each]) => each === key)?.[1];

/** The settings of the same scenario that differ from `setting` in `key` alone, and `setting` itself. */
function along(setting, key) {
  const agrees = (other) => setting.changes.every(([each, value]) => each === key || valueOf(other, each) === value);
  return DATA.settings.filter((other) => other.scenario === setting.scenario && agrees(other));
}

/** Values as numbers with one unit, or null where they are not. */
function quantities(values) {
  const parts = values.map((value) => value.match(/^(-?[\d.]+(?:e[-+]?\d+)?)\s*([a-z/%]*)$/i));
  const usable = parts.every((part) => part && Number.isFinite(+part[1]) && part[2] === parts[0][2]);
  return usable ? { numbers: parts.map((part) => +part[1]), unit: parts[0][2] } : null;
}

/** For one strategy, every setting against the first. A search has two: the current one and its winner. */
function showAcross() {
  const { setting, score } = shown;
  const sweeps = DATA.across.filter(
    (each) => each.settings.includes(DATA.settings.indexOf(setting)) && score.key in each.rankings,
  );
  if (($("across").hidden = !sweeps.length)) return;
  const names = sweeps.map((each) => each.strategy);
  const strategy = chosen("swept", names, shown.ranking.find((name) => names.includes(name)) ?? names[0]);
  const sweep = sweeps[names.indexOf(strategy)];
  const nameCell = (name) => {
    const own = DATA.settings[sweep.settings[sweep.rows.findIndex((row) => row.name === name)]];
    const open = () => choose({ setting: own.label });
    return el("button", { class: "link", "aria-current": own === setting && "true", onclick: open }, name);
  };
  fill(
    $("across-note"),
    explained(`${sweep.verdicts[score.key]} All play ${strategy}, and are paired night by night.`),
  );
  fill(
    $("across-controls"),
    names.length > 1 && picker("Strategy", asChoices(names), strategy, (swept) => choose({ swept }, showAcross)),
  );
  fill($("across-table"), rankingTable("Setting", sweep, nameCell));
}

function showOverview() {
  const line = (setting) => {
    const onclick = () => choose({ setting: setting.label });
    const link = el(
      "button",
      { class: "link", "aria-current": setting === shown.setting && "true", onclick },
      setting.label,
    );
    return [rowName(link), el("td", {}, setting.verdicts[shown.score.key] ?? BLANK)];
  };
  const alone = DATA.across.length > 0 && DATA.settings.every(({ strategies }) => strategies.length === 1);
  if (($("overview").hidden = DATA.settings.length < 2 || (alone && (DATA.across.length === 1 || DATA.search)))) return;
  fill($("verdicts"), table("Every setting", [heading("Setting"), heading("Verdict")], DATA.settings.map(line)));
}

function showSweep() {
  const { setting } = shown;
  const keys = setting.changes.map(([key]) => key).filter((key) => along(setting, key).length > 1);
  if (($("sweep").hidden = !keys.length)) return;
  const key = chosen("vary", keys);
  fill(
    $("sweep-controls"),
    keys.length > 1 && picker("Vary", asChoices(keys), key, (vary) => choose({ vary }, showSweep)),
  );
  const held = setting.changes.filter(([each]) => each !== key).map((change) => change.join(" = "));
  $("sweep-title").textContent = key === "drivers.count" ? "How many drivers does it take?" : `As ${key} changes`;
  const note = `Dots were simulated, lines join them, and bands are 95% intervals.${held.length ? ` With ${held.join(", ")}.` : ""}`;
  fill($("sweep-note"), explained(note));
  drawSweep(along(setting, key), key);
}

/** The goal is a share: the chosen score if that is a share of orders, and otherwise the share served. */
function readGoal() {
  const score = ["on_time_rate", "long_trip_rate"].includes(shown.score.key) ? shown.score : scoreOf("response_rate");
  const text = ($("goal").value = choices.get("goal") ?? "90");
  $("goal").oninput = () => choose({ goal: $("goal").value }, showSweep);
  $("goal-name").textContent = score?.name.toLowerCase();
  const goal = /^\s*\d+([.,]\d*)?\s*%?\s*$/.test(text) ? parseFloat(text.replace(",", ".")) : NaN;
  $("goal").ariaInvalid = `${!(goal <= 100)}`;
  return [score?.key, goal <= 100 ? goal : null];
}

function drawSweep(settings, key) {
  const { score } = shown;
  const values = settings.map((setting) => valueOf(setting, key));
  const measured = quantities(values);
  const points = settings.map((setting, i) => ({ setting, value: values[i], x: measured?.numbers[i] ?? i }));
  points.sort((a, b) => a.x - b.x);
  const names = [...new Set([...shown.ranking, ...settings.flatMap(({ strategies }) => strategies)])];
  const series = (name, key) =>
    points.flatMap((point) => {
      const y = figuresOf(point.setting, name)?.[key]?.mean.map((value) => value ?? NaN);
      return Number.isFinite(y?.[0]) ? [{ ...point, y }] : [];
    });
  const [goalKey, goal] = readGoal();
  // Against orders served, the goal is that share of each setting's orders.
  const levelAt = ({ setting: { orders } }) =>
    score.key === goalKey ? goal : score.key === "served" ? (goal * orders[0]) / 100 : null;
  const levels = goal === null ? [] : points.map(levelAt);
  const goalLine = {
    name: "Goal",
    x: points.map(({ x }) => x),
    y: levels,
    mode: "lines",
    line: { color: INK, width: 1, dash: "dot" },
    hoverinfo: "skip",
  };
  const ticks = {
    tickvals: points.map(({ x }) => x),
    ticktext: points.map(({ value }) => literal(shortened(value, 20))),
  };
  const traces = names.flatMap((name) => banded(name, series(name, score.key), score.digits));
  plot($("sweep-plot"), levels.some(Number.isFinite) ? [...traces, goalLine] : traces, {
    xaxis: { title: { text: literal(key) }, ...(points.length <= 15 || !measured ? ticks : {}) },
    yaxis: { title: { text: literal(withUnit(score)) } },
    hovermode: "x unified",
  });
  fill($("sweep-key"), keyOf($("sweep-plot"), names), levels.some(Number.isFinite) && named("Goal", INK, "dashed"));
  const answer = (name) => [el("dt", {}, named(name)), el("dd", {}, need(series(name, goalKey), goal, measured))];
  fill($("needs"), goal !== null && names.map(answer));
  $("goal-error").textContent = goal === null ? "Enter 0 to 100." : "";
}

function banded(name, points, digits) {
  const sure = points.filter(({ y }) => Number.isFinite(y[1]));
  const rim = [...sure.map(({ x, y }) => [x, y[1]]), ...sure.map(({ x, y }) => [x, y[2]]).reverse()];
  const band = { fill: "toself", fillcolor: `${colourOf(name)}26`, mode: "none", hoverinfo: "skip", legendgroup: name };
  return [
    { x: rim.map(([x]) => x), y: rim.map(([, y]) => y), ...band },
    {
      ...lineOf(
        name,
        points.map(({ x }) => x),
        points.map(({ y }) => y[0]),
        digits,
      ),
      mode: "lines+markers",
    },
  ];
}

/** What it takes to reach a goal: read off between two tested values, and never beyond them. */
function need(points, goal, measured) {
  const says = (main, detail) => [el("b", {}, main), el("small", {}, detail)];
  const enough = points.filter(({ y }) => y[0] >= goal);
  if (!points.length) return BLANK;
  if (!enough.length) {
    const best = points.reduce((a, b) => (b.y[0] > a.y[0] ? b : a));
    return says("not reached", `${number(best.y[0], 1)}% at best, with ${best.value}`);
  }
  if (measured && enough.length === points.length)
    return says(`already met with ${points[0].value}`, "and with every value tested");
  const [mean, ...bands] = [0, 2, 1].map((which) => crossings(points, which, goal));
  if (!measured || mean.length !== 1) return says(enough.map(({ value }) => value).join(", "), "of the values tested");
  const rising = points.at(-1).y[0] >= goal;
  const whole = !measured.unit && measured.numbers.every(Number.isInteger) && mean[0] >= 10;
  const written = (x) =>
    whole ? number(Math[rising ? "ceil" : "floor"](x)) : `${+x.toPrecision(3)} ${measured.unit}`.trim();
  // Where the curve is flat, the bands meet the goal far from where the mean does.
  const [early, late] = rising ? bands : bands.reverse();
  const from = early.length && early[0] <= mean[0] ? written(early[0]) : `under ${points[0].value}`;
  const to = late.length && late.at(-1) >= mean[0] ? written(late.at(-1)) : `over ${points.at(-1).value}`;
  const sure = points.every(({ y }) => Number.isFinite(y[1]));
  return says(
    `${rising ? "about" : "up to about"} ${written(mean[0])}`,
    sure ? `95% interval: from ${from} to ${to}` : "no interval",
  );
}

/** Every x at which the mean (0), the band's foot (1) or its top (2) passes the goal. */
function crossings(points, which, goal) {
  return points.slice(1).flatMap((b, i) => {
    const [a, before, after] = [points[i], points[i].y[which], b.y[which]];
    return before >= goal === after >= goal ? [] : [a.x + ((b.x - a.x) * (goal - before)) / (after - before)];
  });
}
