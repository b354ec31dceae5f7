// Two canvases that show one part of the city, and the hex map of lost orders that is drawn on them.

const HEAT = [
  [255, 246, 229],
  [253, 204, 138],
  [248, 139, 78],
  [214, 59, 47],
  [133, 16, 48],
];

class MapPair {
  /** `paint(pen, side, pixel)` draws in the chart's own steps, of which `pixel` make one pixel. */
  constructor(box, paint, ink) {
    Object.assign(this, { paint, ink, canvases: [...box.querySelectorAll("canvas")] });
    for (const canvas of this.canvases) {
      const zoom = (sign, label, factor) =>
        el("button", { "aria-label": label, onclick: () => this.zoom(factor) }, sign);
      canvas.after(el("div", { class: "zoom" }, zoom("+", "Zoom in", 1 / 1.5), zoom("−", "Zoom out", 1.5)));
      canvas.addEventListener("pointerdown", (event) => (this.grip = this.pointAt(canvas, event)));
      canvas.addEventListener("pointermove", (event) => event.buttons && this.grip && this.drag(canvas, event));
      canvas.addEventListener("pointerleave", () => (this.grip = null));
    }
    new ResizeObserver(() => this.draw()).observe(this.canvases[0]);
  }

  /** Show a map, framed on the hexagons that hold all of `weights` but a `spare` share on each side. */
  open(map, weights, spare) {
    if (map === this.map) return;
    this.map = map;
    this.hexes = map.outlines.map(hexagon);
    this.city = new Path2D();
    for (const hex of this.hexes) this.city.addPath(hex.path);
    const [whole, part] = [0, spare].map((share) => {
      const [across, down] = ["x", "y"].map((axis) =>
        bulk(
          this.hexes.map((hex) => hex[axis]),
          weights,
          share,
        ),
      );
      const reach = (1 + 10 * share) * Math.max(across[1] - across[0], down[1] - down[0]) + 4 * this.hexes[0].radius;
      return { x: sum(across) / 2, y: sum(down) / 2, reach };
    });
    this.view = part.reach > 0.8 * whole.reach ? whole : part;
  }

  zoom(factor) {
    this.view.reach = Math.min(Math.max(this.view.reach * factor, 200), 80000);
    this.draw();
  }

  drag(canvas, event) {
    const [x, y] = this.pointAt(canvas, event);
    this.view.x += this.grip[0] - x;
    this.view.y += this.grip[1] - y;
    this.draw();
  }

  pixel(canvas) {
    return this.view.reach / Math.min(canvas.clientWidth, canvas.clientHeight);
  }

  pointAt(canvas, { offsetX, offsetY }) {
    const pixel = this.pixel(canvas);
    return [
      this.view.x + (offsetX - canvas.clientWidth / 2) * pixel,
      this.view.y + (offsetY - canvas.clientHeight / 2) * pixel,
    ];
  }

  draw() {
    this.canvases.forEach((canvas, side) => {
      if (!this.map || !canvas.clientWidth) return;
      const [pen, pixel] = [canvas.getContext("2d"), this.pixel(canvas)];
      canvas.width = canvas.clientWidth * devicePixelRatio;
      canvas.height = canvas.clientHeight * devicePixelRatio;
      pen.scale(devicePixelRatio, devicePixelRatio);
      pen.save();
      pen.translate(canvas.clientWidth / 2, canvas.clientHeight / 2);
      pen.scale(1 / pixel, 1 / pixel);
      pen.translate(-this.view.x, -this.view.y);
      this.paint(pen, side, pixel);
      pen.restore();
      this.drawScale(pen, canvas.clientHeight - 16, pixel * this.map.step_km);
    });
  }

  drawScale(pen, y, pixelKm) {
    const power = 10 ** Math.floor(Math.log10(110 * pixelKm));
    const km = power * [5, 2, 1].find((step) => step * power <= 110.001 * pixelKm);
    Object.assign(pen, { fillStyle: this.ink, font: `11px ${FONT}` });
    pen.fillRect(14, y, km / pixelKm, 2);
    pen.fillText(km < 1 ? `${number(1000 * km)} m` : `${number(km)} km`, 14, y - 6);
  }
}

function hexagon(outline) {
  const [xs, ys] = [0, 1].map((axis) => outline.filter((_, i) => i % 2 === axis));
  const [x, y, path] = [sum(xs) / xs.length, sum(ys) / ys.length, new Path2D()];
  xs.forEach((corner, i) => path.lineTo(corner, ys[i]));
  path.closePath();
  return { x, y, path, radius: Math.hypot(xs[0] - x, ys[0] - y) };
}

/** The range of `values` without a share of the weight on each side. */
function bulk(values, weights, share) {
  const order = [...values.keys()].sort((a, b) => values[a] - values[b]);
  const spare = share * sum(weights);
  const edge = (rows, passed = 0) => values[rows.find((row) => (passed += weights[row]) >= spare)];
  return [edge(order), edge([...order].reverse())];
}

function heat(share) {
  const at = Math.min(share, 0.9999) * (HEAT.length - 1);
  const [from, to] = HEAT.slice(Math.floor(at));
  return `rgb(${from.map((part, i) => Math.round(part + (to[i] - part) * (at % 1)))})`;
}

const perNight = (value) => number(value, value < 1 ? 2 : value < 100 ? 1 : 0);

// Counts are shaded by their square root, or one hub would leave every other hexagon blank.
const LAYERS = [
  { name: "Orders lost", of: (lost) => lost, power: 2, show: perNight, unit: EACH },
  { name: "Share lost", of: (lost, orders) => lost / orders, power: 1, show: percent, unit: "of orders" },
  { name: "All orders", of: (_, orders) => orders, power: 2, show: perNight, unit: EACH },
];

class LossMap {
  constructor() {
    this.layer = LAYERS[0];
    this.maps = new MapPair($("losses"), (...args) => this.paint(...args), MUTED);
    this.maps.canvases.forEach((canvas, side) => {
      canvas.onpointermove = canvas.onpointerdown = (event) => this.point(canvas, side, event);
      canvas.onpointerleave = ({ pointerType }) => ($("tip").hidden = pointerType === "mouse");
    });
    addEventListener("scroll", () => ($("tip").hidden = true));
  }

  show(map, orders, rows, layer = this.layer) {
    Object.assign(this, { orders, rows, layer });
    this.maps.open(map, orders, 0.002);
    const { of, power, show, unit } = this.layer;
    this.values = rows.map(({ digest }) => digest.hex_lost.map((lost, i) => of(lost, orders[i])));
    this.most = Math.max(largest(this.values.flat()), 0) || 1;
    fill(
      $("layers"),
      switches(LAYERS, this.layer, (layer) => this.show(map, orders, rows, layer)),
    );
    const ramp = el("i", { style: { background: `linear-gradient(to right, ${HEAT.map((rgb) => `rgb(${rgb})`)})` } });
    const ticks = [0, 0.5, 1].map((at) => el("span", {}, at ? show(at ** power * this.most) : "0"));
    fill($("heat"), el("div", {}, ramp, el("div", {}, ticks)), unit);
    rows.forEach(({ digest }, side) => {
      const text = `${perNight(sum(digest.hex_lost))} of ${perNight(sum(orders))} lost ${EACH}, all runs pooled`;
      $("losses").querySelectorAll(".tally")[side].textContent = text;
    });
    this.maps.draw();
  }

  paint(pen, side, pixel) {
    this.maps.hexes.forEach(({ path }, i) => {
      const value = this.values[side][i];
      pen.fillStyle = value > 0 ? heat((value / this.most) ** (1 / this.layer.power)) : "#edf0f5";
      pen.fill(path);
    });
    Object.assign(pen, { strokeStyle: "white", lineWidth: Math.min(1.2 * pixel, this.maps.hexes[0].radius / 8) });
    pen.stroke(this.maps.city);
  }

  point(canvas, side, event) {
    const [x, y] = this.maps.pointAt(canvas, event);
    const gaps = this.maps.hexes.map((hex) => Math.hypot(hex.x - x, hex.y - y) / hex.radius);
    const i = gaps.indexOf(Math.min(...gaps));
    if (($("tip").hidden = gaps[i] > 1)) return;
    const [lost, orders] = [this.rows[side].digest.hex_lost, this.orders];
    const share = `${perNight(lost[i])} of ${perNight(orders[i])} lost ${EACH} (${percent(lost[i] / orders[i])})`;
    fill($("tip"), el("b", {}, orders[i] ? share : "No orders"), this.maps.map.centers[i].join(", "));
    const left = Math.min(event.clientX + 14, innerWidth - $("tip").offsetWidth - 8);
    Object.assign($("tip").style, { left: `${left}px`, top: `${event.clientY + 16}px` });
  }
}
