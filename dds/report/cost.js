// The chosen score against empty kilometres.

const COSTS = { empty_km: "All empty riding", reposition_km: "Repositioning" };

/** A point for each strategy. Those that differ in one option are joined into a curve. */
function showCost() {
  const { setting, details } = shown;
  const offered = Object.keys(COSTS).filter((key) => key === "empty_km" || scoreOf(key));
  const cost = chosen("cost", offered);
  // A score in km would be drawn against itself.
  const score = shown.score.key in COSTS ? scoreOf("served") : shown.score;
  const points = shown.ranking.flatMap((name) => {
    const [figures, i] = [figuresOf(setting, name), setting.strategies.indexOf(name)];
    const [y, , high] = figures[score.key]?.mean ?? [null];
    const x = figures[cost]?.mean[0] ?? (cost === "empty_km" ? details?.strategies[i].means.empty_km[0] : 0) ?? 0;
    return y === null ? [] : [{ name, family: setting.families[i], x, y, error: (high ?? y) - y }];
  });
  $("cost-note").textContent =
    `${score.name} against riding with no customer. ${score.better < 0 ? "Lower" : "Higher"} and further left is better.`;
  const across = padded(points.map(({ x }) => x));
  const up = padded(points.flatMap(({ y, error }) => [y - error, y + error]));
  const sides = labelSides(points, across, up, $("cost-plot"));
  const traces = [...new Set(points.map(({ family }) => family))].map((family) => {
    const members = points.filter((point) => point.family === family).sort((a, b) => a.x - b.x);
    return {
      x: members.map(({ x }) => x),
      y: members.map(({ y }) => y),
      error_y: { array: members.map(({ error }) => error), color: "#c5ccd6", thickness: 1.5, width: 0 },
      mode: "lines+markers+text",
      text: members.map((point) => (sides.get(point) ? literal(labelOf(point)) : "")),
      textposition: members.map((point) => sides.get(point) ?? "top center"),
      textfont: { color: members.map(({ name }) => colourOf(name)), weight: 600 },
      cliponaxis: false,
      marker: { color: members.map(({ name }) => colourOf(name)), size: 13, line: { color: "white", width: 1.5 } },
      line: { color: "#b4bdca", width: 1.5 },
      customdata: members.map(({ name }) => literal(name)),
      hovertemplate: `<b>%{customdata}</b><br>%{y:,.${score.digits}f} ${literal(score.unit)}<br>%{x:,.1f} km a driver<extra></extra>`,
    };
  });
  plot($("cost-plot"), traces.reverse(), {
    xaxis: { range: across, title: { text: `${COSTS[cost]} (km a driver)` } },
    yaxis: { range: up, title: { text: literal(withUnit(score)) } },
  });
  fill(
    $("cost-key"),
    points.map(({ name }) => named(name)),
  );
  fill(
    $("cost-switch"),
    switches(
      offered.map((key) => [key, COSTS[key]]),
      cost,
      (cost) => choose({ cost }, showCost),
    ),
  );
}

function padded(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = 0.1 * (most - least || Math.abs(most) || 1);
  return [least < 0 ? least - room : Math.max(least - room, -room / 3), most + room];
}

/** A strategy's name or, in a family, the `option=value` that sets it apart. */
function labelOf({ name, family }) {
  const parts = family.split(/[:+]/);
  return shortened(name.split(/[:+]/).find((part, i) => part !== parts[i]) ?? name, 24);
}

/** For each point, best first, a side where its label covers nothing. A point with no such side has none. */
function labelSides(points, across, up, box) {
  const [width, height] = [box.clientWidth - 75, box.clientHeight - 60];
  const share = (value, [least, most]) => (value - least) / (most - least);
  const dots = points.map(({ x, y }) => ({ x: width * share(x, across), y: height * share(y, up), w: 6, h: 6 }));
  const taken = [...dots];
  const clear = (a) => taken.every((b) => Math.abs(a.x - b.x) >= a.w + b.w || Math.abs(a.y - b.y) >= a.h + b.h);
  const side = (point, i) => {
    const w = 3.4 * labelOf(point).length;
    const places = Object.entries({ middle: 0, top: 14, bottom: -14 }).flatMap(([level, dy]) =>
      Object.entries({ right: w + 9, left: -w - 9, center: 0 }).map(([hand, dx]) => {
        return { x: dots[i].x + dx, y: dots[i].y + dy, w, h: 6.5, name: `${level} ${hand}` };
      }),
    );
    const place = places.find((each) => each.x > w - 5 && each.x < width - w + 10 && clear(each));
    if (place) taken.push(place);
    return [point, place?.name];
  };
  return new Map(points.map(side));
}
