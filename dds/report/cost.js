// Orders served against empty kilometres.

const COSTS = [
  { name: "All empty km", axis: "Empty km a driver: pickups and repositioning", of: (row) => row.digest.empty_km[0] },
  { name: "Repositioning", axis: "Repositioning km a driver", of: (row) => row.means.reposition_km[0] ?? 0 },
];

/** A point for each strategy. Those that differ in one option are joined into a curve. */
function showCost(setting, cost = COSTS[0]) {
  const points = setting.rows.map((row) => {
    const [y, , high] = scaled(row.means.served);
    return { ...row, x: cost.of(row), y, error: high - y || 0 };
  });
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
      hovertemplate: "<b>%{customdata}</b><br>%{y:,.1f} served<br>%{x:,.1f} km a driver<extra></extra>",
    };
  });
  plot($("cost-plot"), traces.reverse(), {
    xaxis: { range: across, title: { text: cost.axis } },
    yaxis: { range: up, title: { text: `Orders served ${EACH}` } },
  });
  fill(
    $("cost-key"),
    setting.rows.map((row) => named(row.name)),
  );
  fill(
    $("cost-switch"),
    switches(COSTS, cost, (chosen) => showCost(setting, chosen)),
  );
}

function padded(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = 0.1 * (most - least || most || 1);
  return [Math.max(least - room, -room / 3), most + room];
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
