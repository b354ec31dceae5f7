// The curve of a score over a swept key, and what it takes to serve a given share of orders.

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

class Sweep {
  constructor() {
    this.score = "response_rate";
    $("goal").oninput = () => this.show(this.setting);
  }

  show(setting) {
    const keys = setting.changes.map(([key]) => key).filter((key) => along(setting, key).length > 1);
    if (($("sweep").hidden = !keys.length)) return;
    const key = keys.includes(this.key) ? this.key : keys[0];
    Object.assign(this, { setting, key });
    const redo = (change) => Object.assign(this, change).show(setting);
    fill(
      $("sweep-controls"),
      keys.length > 1 && picker("Vary", keys, keys.indexOf(key), (i) => redo({ key: keys[i] })),
      scorePicker("Show", this.score, (score) => redo({ score })),
    );
    const held = setting.changes.filter(([each]) => each !== key).map((change) => change.join(" = "));
    $("sweep-title").textContent = key === "drivers.count" ? "How many drivers does it take?" : `As ${key} changes`;
    $("sweep-note").textContent =
      `Dots were simulated, lines join them, and bands are 95% intervals.${held.length ? ` With ${held.join(", ")}.` : ""}`;
    this.draw(along(setting, key), key);
  }

  draw(settings, key) {
    const values = settings.map((setting) => valueOf(setting, key));
    const measured = quantities(values);
    const points = settings.map(({ rows }, i) => ({ rows, value: values[i], x: measured?.numbers[i] ?? i }));
    points.sort((a, b) => a.x - b.x);
    const names = [...new Set([this.setting, ...settings].flatMap(({ rows }) => rows.map((row) => row.name)))];
    const series = (name, score) =>
      points.flatMap(({ rows, ...point }) => {
        const interval = rows.find((row) => row.name === name)?.means[score];
        return interval && interval[0] !== null ? [{ ...point, y: scaled(interval, score) }] : [];
      });
    const goal = $("goal").valueAsNumber;
    const line = {
      type: "line",
      xref: "paper",
      x0: 0,
      x1: 1,
      y0: goal,
      y1: goal,
      line: { color: INK, width: 1, dash: "dot" },
    };
    const { name: title, unit, digits } = SCORES[this.score];
    const ticks = {
      tickvals: points.map(({ x }) => x),
      ticktext: points.map(({ value }) => literal(shortened(value, 20))),
    };
    plot(
      $("sweep-plot"),
      names.flatMap((name) => banded(name, series(name, this.score), digits)),
      {
        xaxis: { title: { text: literal(key) }, ...(points.length <= 15 || !measured ? ticks : {}) },
        yaxis: { title: { text: `${title} (${unit})` } },
        shapes: this.score === "response_rate" && Number.isFinite(goal) ? [line] : [],
        hovermode: "x unified",
      },
    );
    fill($("sweep-key"), keyOf($("sweep-plot"), names));
    const answer = (name) => [
      el("dt", {}, named(name)),
      el("dd", {}, need(series(name, "response_rate"), goal, measured)),
    ];
    fill($("needs"), Number.isFinite(goal) && names.map(answer));
  }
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

/** What it takes to serve a share of orders: read off between two tested values, and never beyond them. */
function need(points, goal, measured) {
  const says = (main, detail) => [el("b", {}, main), el("small", {}, detail)];
  const enough = points.filter(({ y }) => y[0] >= goal);
  if (!points.length) return BLANK;
  if (!enough.length) {
    const best = points.reduce((a, b) => (b.y[0] > a.y[0] ? b : a));
    return says("not reached", `${number(best.y[0], 1)}% at best, with ${best.value}`);
  }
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
