// Two maps that show one part of the city. They are SVG, so they print and save sharply; the replay adds a canvas.

const LIGHT = { ground: "#f9fafc", ink: INK, seam: "#ffffff", water: "#b9d9f0", roads: "#44546a", boundary: "#17212f" };
const DARK = {
  ground: "#0a1322",
  ink: "#b8c5d8",
  seam: "none",
  water: "#0c3350",
  roads: "#6f86ab",
  boundary: "#6f86ab",
};
const PANS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MOST_LABELS = 9;

class MapPair {
  /** `paint(pen, side, pixel)` draws on a canvas in the chart's own steps, of which `pixel` make one pixel. */
  constructor(id, colours, paint) {
    Object.assign(this, { id, colours, paint });
    this.figures = [0, 1].map((side) => this.figure(side));
    fill($(id).querySelector(".pair"), this.figures);
    new ResizeObserver(() => this.draw()).observe(this.figures[0].querySelector(".map"));
  }

  figure(side) {
    const button = (sign, label, change) =>
      el("button", { "aria-label": label, title: label, onclick: () => this.move(change) }, sign);
    const zoom = (factor) => (view) => ({ ...view, reach: Math.min(Math.max(view.reach * factor, 200), 80000) });
    const keys = { "+": zoom(1 / 1.5), "=": zoom(1 / 1.5), "-": zoom(1.5), 0: () => null };
    const onkeydown = (event) => {
      const [across, down] = PANS[event.key] ?? [];
      const pan = ({ x, y, reach }) => ({ x: x + (across * reach) / 12, y: y + (down * reach) / 12, reach });
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === "Enter") this.onpick?.(this.hexAt(this.view.x, this.view.y));
      else if (event.key in keys || event.key in PANS) this.move(keys[event.key] ?? pan);
      else return;
      event.preventDefault();
    };
    const label = "Map. Arrow keys move it, plus and minus zoom, and 0 shows the whole city.";
    const box = el(
      "div",
      { class: "map", tabindex: 0, role: "application", "aria-label": label, onkeydown },
      svg("svg"),
      this.paint && el("canvas"),
    );
    this.follow(box, side);
    const buttons = [
      button("+", "Zoom in", keys["+"]),
      button("−", "Zoom out", keys["-"]),
      button("⌂", "Show the whole city", keys[0]),
    ];
    const caption = el("figcaption", {}, el("span", { class: "side" }), el("span", { class: "tally" }));
    return el("figure", {}, caption, box, el("div", { class: "zoom" }, buttons));
  }

  /** A drag moves both maps, and a click picks a hexagon. */
  follow(box, side) {
    const pointAt = ({ clientX, clientY }) => {
      const { x, y, width, height } = box.getBoundingClientRect();
      return [
        this.view.x + (clientX - x - width / 2) * this.pixel,
        this.view.y + (clientY - y - height / 2) * this.pixel,
      ];
    };
    let grip = null;
    box.onpointerdown = (event) => {
      grip = { point: pointAt(event), x: event.clientX, y: event.clientY };
      box.setPointerCapture(event.pointerId);
    };
    box.onpointermove = (event) => {
      const [x, y] = pointAt(event);
      if (!grip) return this.onpoint?.(this.hexAt(x, y), side, event);
      if (!(grip.moved ||= Math.hypot(event.clientX - grip.x, event.clientY - grip.y) > 4)) return;
      this.view = { ...this.view, x: this.view.x + grip.point[0] - x, y: this.view.y + grip.point[1] - y };
      this.draw();
    };
    box.onpointerup = box.onpointercancel = (event) => {
      if (grip?.moved) this.move((view) => view);
      else if (grip && event.type === "pointerup") this.onpick?.(this.hexAt(...pointAt(event)));
      grip = null;
    };
    box.onpointerleave = hideTip;
  }

  /** Each side has a `name` and a fill for each hexagon. The whole view holds all of `weights` but a `spare` share on each side. */
  show(map, weights, spare, sides, picked = null) {
    if (map !== this.map) this.hexes = map.outlines.map(hexagon);
    Object.assign(this, { map, sides, picked });
    const [whole, most] = [0, spare].map((share) => {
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
    this.home = most.reach > 0.8 * whole.reach ? whole : most;
    const [x, y, reach] = (choices.get(this.id) ?? "").split("_").map(Number);
    this.view = Number.isFinite(x + y) && reach >= 200 && reach <= 200000 ? { x, y, reach } : this.home;
    this.labels = labelsOf(map, weights);
    this.figures.forEach((figure, side) => (figure.hidden = !sides[side]));
    this.grounds = sides.map(({ fills }) => this.ground(fills));
    this.draw();
  }

  /** `change` gives the next view from this one, or null for the whole city. */
  move(change) {
    const view = change(this.view);
    remember({ [this.id]: view && [view.x, view.y, view.reach].map(Math.round).join("_") });
    this.view = view ?? this.home;
    this.draw();
  }

  hexAt(x, y) {
    const gaps = this.hexes.map((hex) => Math.hypot(hex.x - x, hex.y - y) / hex.radius);
    const least = Math.min(...gaps);
    return least > 1 ? null : gaps.indexOf(least);
  }

  ground(fills) {
    const { map, colours } = this;
    const line = (d, stroke, width, rest) =>
      d &&
      svg("path", {
        d,
        stroke,
        "stroke-width": width,
        fill: "none",
        "stroke-linejoin": "round",
        "vector-effect": "non-scaling-stroke",
        ...rest,
      });
    const shade = ([fill, hexes]) =>
      line(hexes.map((hex) => hex.path).join(""), fill ? colours.seam : RULE, this.hexes.length > 1000 ? 0.3 : 0.8, {
        fill: fill ?? "none",
      });
    return svg(
      "g",
      {},
      svg("g", { class: "tiles" }),
      svg("g", { class: "hexes" }, [...Map.groupBy(this.hexes, (_, i) => fills[i])].map(shade)),
      line(map.water, colours.water, 1.5, { class: "water", fill: colours.water, "fill-rule": "evenodd" }),
      line(map.roads, colours.roads, 0.6, { class: "roads", opacity: 0.45 }),
      line(map.boundary, colours.boundary, 1.2, { class: "boundary", opacity: 0.7 }),
      line(this.hexes[this.picked]?.path, "#2563c9", 3),
    );
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.figures[0].querySelector(".map");
    if (!this.map || !width) return;
    const { x, y, reach } = this.view;
    Object.assign(this, { width, height, pixel: reach / Math.min(width, height) });
    this.grounds.forEach((ground, side) => {
      const picture = this.figures[side].querySelector("svg");
      ground.setAttribute(
        "transform",
        `translate(${width / 2} ${height / 2}) scale(${1 / this.pixel}) translate(${-x} ${-y})`,
      );
      picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
      if (picture.firstChild !== ground) fill(picture, ground, svg("g"));
      picture.lastChild.replaceWith(this.lettering());
      this.layTiles(ground);
    });
    this.paintCanvases();
  }

  /** The scale, and the names of the busiest places that have room. */
  lettering() {
    const { width, height, pixel, view, colours } = this;
    const pixelKm = pixel * this.map.step_km;
    const power = 10 ** Math.floor(Math.log10(110 * pixelKm));
    const km = power * [5, 2, 1].find((step) => step * power <= 110.001 * pixelKm);
    const placed = [];
    for (const { name, area } of this.labels) {
      const [x, y] = [
        width / 2 + (this.hexes[area].x - view.x) / pixel,
        height / 2 + (this.hexes[area].y - view.y) / pixel,
      ];
      const half = 3.2 * name.length + 8;
      const clear = placed.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > 26);
      if (clear && x > half && x < width - half && y > 14 && y < height - 36) placed.push({ name, x, y, half });
      if (placed.length === MOST_LABELS) break;
    }
    const halo = { stroke: colours.ground, "stroke-width": 2.5, "stroke-linejoin": "round", "paint-order": "stroke" };
    return svg(
      "g",
      { fill: colours.ink, "font-size": 11, "font-family": FONT },
      placed.map(({ name, x, y }) => svg("text", { x, y: y + 4, "text-anchor": "middle", ...halo }, name)),
      svg("rect", { x: 14, y: height - 16, width: km / pixelKm, height: 2 }),
      svg("text", { x: 14, y: height - 22, ...halo }, km < 1 ? `${number(1000 * km)} m` : `${number(km)} km`),
    );
  }

  layTiles(ground) {
    const layer = ground.firstChild;
    const laid = new Map([...layer.children].map((image) => [image.getAttribute("href"), image]));
    const image = (tile) =>
      laid.get(tile.href) ?? svg("image", { ...tile, width: 256.5, height: 256.5, onerror: this.ontileerror });
    fill(layer, this.streets ? tilesOf(this.map, this.view, this.pixel, this.width, this.height).map(image) : []);
    layer.nextSibling.setAttribute("opacity", this.streets ? 0.55 : 1);
  }

  paintCanvases() {
    if (!this.paint || !this.width) return;
    const { width, height, pixel, view } = this;
    this.figures.forEach((figure, side) => {
      const size = { width: width * devicePixelRatio, height: height * devicePixelRatio };
      const pen = Object.assign(figure.querySelector("canvas"), size).getContext("2d");
      pen.scale(devicePixelRatio, devicePixelRatio);
      pen.translate(width / 2, height / 2);
      pen.scale(1 / pixel, 1 / pixel);
      pen.translate(-view.x, -view.y);
      this.paint(pen, side, pixel);
    });
  }

  /** Both maps as one SVG, under a title and over a `key` of [text, colour]. Street tiles are not ours to pass on. */
  picture(title, key) {
    const { width, height, colours } = this;
    const [across, down] = [Math.max(this.sides.length * (width + 16) + 16, 130 * key.length), height + 100];
    const side = ({ name }, i) => {
      const copy = this.figures[i].querySelector("svg").cloneNode(true);
      copy.querySelector(".tiles").remove();
      const marks =
        this.paint && svg("image", { href: this.figures[i].querySelector("canvas").toDataURL(), width, height });
      return svg(
        "g",
        { transform: `translate(${16 + i * (width + 16)} 58)` },
        svg("text", { y: -8 }, name),
        el(copy, { width, height }, [...copy.children], marks),
      );
    };
    const entry = ([text, fill], i) => [
      svg("rect", { x: 16 + 128 * i, y: down - 28, width: 12, height: 12, fill: fill ?? "none", stroke: RULE }),
      svg("text", { x: 33 + 128 * i, y: down - 18, "font-size": 11 }, text),
    ];
    const whole = { width: across, height: down, fill: colours.ink, "font-family": FONT, "font-size": 13 };
    const content = [
      svg("rect", { ...whole, fill: colours.ground }),
      svg("text", { x: 16, y: 26, "font-size": 16 }, title),
      this.sides.map(side),
      key.map(entry),
    ];
    return new XMLSerializer().serializeToString(svg("svg", whole, content));
  }
}

function hexagon(outline) {
  const [xs, ys] = [0, 1].map((axis) => outline.filter((_, i) => i % 2 === axis));
  const [x, y] = [sum(xs) / xs.length, sum(ys) / ys.length];
  return { x, y, path: `M${outline.join(" ")}Z`, radius: Math.hypot(xs[0] - x, ys[0] - y) };
}

/** The range of `values` without a share of the weight on each side. */
function bulk(values, weights, share) {
  const order = [...values.keys()].sort((a, b) => values[a] - values[b]);
  const spare = share * sum(weights);
  const edge = (rows, passed = 0) => values[rows.find((row) => (passed += weights[row]) >= spare)];
  return [edge(order), edge([...order].reverse())];
}

/** Each place that has a name of its own, at its busiest hexagon, the busiest first. */
function labelsOf(map, weights) {
  const busiestFirst = [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
  const places = [...Map.groupBy(busiestFirst, (area) => map.places[map.place[area]])];
  return places
    .filter(([name]) => !/^(\d+ km [NESW]+ of |-?\d+\.\d+, )/.test(name))
    .map(([name, [area]]) => ({ name: shortened(name, 28), area }));
}

/** Fill a section's two strategy lists from `offered`, and return those picked: at first, baseline and leader. */
function pickPair(id, offered) {
  const has = (name) => offered.some((each) => each.name === name);
  const usual = [
    ...new Set([shown.setting.strategies[0], ...shown.ranking, ...offered.map(({ name }) => name)]),
  ].filter(has);
  const names = [...new Set([...shown.ranking, ...usual])].filter(has);
  return ["left", "right"].slice(0, names.length).map((key, side) => {
    const name = chosen(key, names, usual[side]);
    const list = picker(side ? "Right" : "Left", asChoices(names), name, (name) => choose({ [key]: name }, showMaps));
    fill($(id).querySelectorAll(".side")[side], list);
    return offered.find((each) => each.name === name);
  });
}
