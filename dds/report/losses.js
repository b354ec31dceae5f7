// Where orders were lost: the maps, the worst places, and the picked hexagon.

const HEAT = ["#fee9c4", "#fdc27a", "#f88b4e", "#d63b2f", "#851030"];
const [NONE_LOST, TOO_FEW] = ["#d5eee3", "#dfe3ea"];
// Counts are shaded by their square root, or one hub would leave every other hexagon pale.
const LAYERS = {
  lost: { name: "Orders lost", of: (lost) => lost, power: 2, show: perRun },
  share: { name: "Share lost", of: (lost, orders) => lost / orders, power: 1, show: percent },
  orders: { name: "All orders", of: (_, orders) => orders, power: 2, show: perRun },
};
const hourName = (hour) => [hour, (hour + 1) % 24].map((each) => `${`${each}`.padStart(2, 0)}:00`).join("–");
const coordinatesOf = (map, area) => map.centers[area].map((degrees) => degrees.toFixed(4)).join(", ");

function copiable(text) {
  return [
    el("span", { class: "whole" }, text),
    " ",
    action("Copy", ({ target }) => copy(text, target), `Copy ${text}`),
  ];
}

class LossMap {
  constructor() {
    this.maps = new MapPair("losses", LIGHT);
    this.maps.onpick = (area) => choose({ area: this.map.cells[area] ?? null }, () => this.show());
    this.maps.onpoint = (...args) => this.point(...args);
    this.maps.ontileerror = () => ($("tiles-note").textContent = "The street map could not be loaded.");
    // This choice stays out of the address: each reader decides whether a server may know where they look.
    $("streets").checked = false;
    $("streets").onchange = () => ((this.maps.streets = $("streets").checked), this.show());
  }

  show() {
    const { details, map } = shown;
    const [key, hour] = [chosen("layer", Object.keys(LAYERS)), chosen("hour", ["all", ...details.hours])];
    const rows = pickPair("losses", details.strategies);
    Object.assign(this, { map, rows, hour, ...this.counts(hour, rows) });
    const { fills, legend } = this.shades(key);
    const picked = map.cells.indexOf(choices.get("area"));
    this.maps.show(
      map,
      details.orders,
      0.002,
      rows.map(({ name }, side) => ({ name, fills: fills[side] })),
      picked,
    );

    const redo = (changes) => choose(changes, () => this.show());
    const hours = [["all", "All hours"], ...details.hours.map((each) => [each, hourName(each)])];
    fill(
      $("losses-controls"),
      details.hours.length > 1 && picker("Hour", hours, hour, (hour) => redo({ hour })),
      switches(
        Object.entries(LAYERS).map(([each, { name }]) => [each, name]),
        key,
        (layer) => redo({ layer }),
      ),
    );
    rows.forEach((_, side) => {
      $("losses").querySelectorAll(".tally")[side].textContent =
        `${perRun(sum(this.lost[side]))} of ${perRun(sum(this.orders))} lost ${DATA.each}`;
    });
    const title = `${LAYERS[key].name}${key === "share" ? "" : ` ${DATA.each}`}${hour === "all" ? "" : `, ${hourName(hour)}`}`;
    fill(
      $("heat"),
      el("b", {}, title),
      legend.map(([text, colour]) => named(text, colour ?? RULE, colour ? "bar" : "empty")),
    );
    fill(
      $("losses-save"),
      saveButtons(title, () => this.maps.picture(title, legend)),
    );
    const asked = `Asking ${new URL(DATA.tiles.url).host} for them tells it where you look.`;
    $("tiles-note").textContent = this.maps.streets ? DATA.tiles.credit : asked;
    fill(
      $("picked"),
      picked < 0 ? "Click a hexagon, or press Enter on the map, for its name and coordinates." : this.describe(picked),
    );
    this.showWorst(rows.at(-1));
  }

  /** By area: the orders, and each side's lost orders. */
  counts(hour, rows) {
    const { orders, hourly } = shown.details;
    const inHour = (values) => {
      const byArea = orders.map(() => 0);
      hourly.hour.forEach((each, i) => each === hour && (byArea[hourly.area[i]] = values[i]));
      return byArea;
    };
    if (hour === "all") return { orders, lost: rows.map((row) => row.lost) };
    return { orders: inHour(hourly.orders), lost: rows.map((row) => inHour(row.hourly_lost)) };
  }

  /** Both sides share one scale. A share of a few orders is mostly chance, so it gets no colour and sets no scale. */
  shades(key) {
    const { of, power, show } = LAYERS[key];
    const few = this.orders.map((orders) => key === "share" && orders < shown.details.fewest * 0.9999);
    const values = this.lost.map((lost) =>
      lost.map((each, i) => (few[i] || !this.orders[i] ? 0 : of(each, this.orders[i]))),
    );
    const most = largest(values.flat());
    const step = (value) => Math.min(Math.floor((value / most) ** (1 / power) * HEAT.length), HEAT.length - 1);
    const fill = (value, i) => (!this.orders[i] ? null : few[i] ? TOO_FEW : value > 0 ? HEAT[step(value)] : NONE_LOST);
    const steps = HEAT.map((colour, i) => [`up to ${show(((i + 1) / HEAT.length) ** power * most)}`, colour]);
    const plain = [
      ["No orders", null],
      key === "share" && ["Too few to tell", TOO_FEW],
      key !== "orders" && ["None lost", NONE_LOST],
    ];
    return {
      fills: values.map((side) => side.map(fill)),
      legend: [...plain.filter(Boolean), ...(most > 0 ? steps : [])],
    };
  }

  figuresOf(area, side) {
    const [lost, orders] = [this.lost[side][area], this.orders[area]];
    return orders ? `${perRun(lost)} of ${perRun(orders)} lost ${DATA.each} (${percent(lost / orders)})` : "no orders";
  }

  describe(area) {
    const sides = this.rows.map(({ name }, side) => `${name}: ${this.figuresOf(area, side)}. `);
    return [el("b", {}, `${this.map.places[this.map.place[area]]}. `), sides, copiable(coordinatesOf(this.map, area))];
  }

  point(area, side, { pageX, pageY }) {
    if (($("tip").hidden = area === null)) return;
    fill($("tip"), el("b", {}, this.map.places[this.map.place[area]]), this.figuresOf(area, side));
    const left = Math.min(pageX + 14, document.documentElement.clientWidth - $("tip").offsetWidth - 8);
    Object.assign($("tip").style, { left: `${left}px`, top: `${pageY + 16}px` });
  }

  showWorst({ name, worst }) {
    const { map } = this;
    const line = ({ area, lost, orders, hours, reason }) => {
      const { x, y, radius } = this.maps.hexes[area];
      const onclick = () => {
        this.maps.move((view) => ({ x, y, reach: Math.min(view.reach, Math.max(24 * radius, 200)) }));
        this.maps.onpick(area);
      };
      return [
        rowName(el("button", { class: "link", onclick }, map.places[map.place[area]])),
        el("td", {}, el("b", {}, perRun(lost)), ` of ${perRun(orders)}`),
        [hours, reason].map((text) => el("td", {}, text || BLANK)),
        el("td", {}, copiable(coordinatesOf(map, area))),
      ];
    };
    const headings = [
      heading("Place"),
      heading("Orders lost", DATA.each),
      heading("When", "half of the losses"),
      heading("Main reason"),
      heading("Its worst hexagon", "latitude, longitude"),
    ];
    fill(
      $("worst"),
      worst.length > 0 && [
        el("h3", {}, `The worst places with ${name}, over all hours`),
        table("The worst places", headings, worst.map(line)),
      ],
    );
    $("credit").textContent = map.credit;
  }

  /** What the two maps show, a feature for each strategy and hexagon that has orders. */
  geoJson() {
    const { map, orders, hour } = this;
    const feature = (strategy, side, area) => {
      const [[lat, lng], lost] = [map.centers[area], this.lost[side][area]];
      const properties = {
        strategy,
        area: map.cells[area],
        place: map.places[map.place[area]],
        lat,
        lng,
        hour,
        orders: orders[area],
        lost,
      };
      return { type: "Feature", geometry: { type: "Polygon", coordinates: [map.rings[area]] }, properties };
    };
    const areas = [...orders.keys()].filter((area) => orders[area]);
    const features = this.rows.flatMap(({ name }, side) => areas.map((area) => feature(name, side, area)));
    return JSON.stringify({ type: "FeatureCollection", features });
  }
}
