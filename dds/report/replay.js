// One night under two strategies, side by side. dds/results/replay.py describes the recording.

const STEPS = 65535;
const [OFF, IDLE, FETCHING, CARRYING, MOVING] = [0, 1, 2, 3, 4];
const DRIVERS = [
  { state: IDLE, name: "Idle", colour: "#93a3ba" },
  { state: MOVING, name: "Repositioning", colour: "#c49bff" },
  { state: FETCHING, name: "To a pickup", colour: "#4db8ff" },
  { state: CARRYING, name: "With a customer", colour: "#3ddc97" },
];
const [WAITING, SERVED, LOST] = ["#ffd166", "#3ddc97", "#ff5d5d"];
const GROUND = ["#132036", "#16253e", "#1a2b47", "#1e3252", "#243b60", "#2b466f"]; // from no demand to the most
const PLAY_S = 75; // a whole night at normal speed
const FADE_STEPS = 900;
const [TAIL_STEPS, TAIL_PIXELS] = [400, 16];

const unpacked = (text) => new Uint16Array(bytesOf(text).buffer);

/** Where a driver is at a step and in what state, and where it was a moment before; null when off shift. */
function driverAt(tracks, first, end, step) {
  let [low, high] = [first, end];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (tracks[4 * middle] <= step) low = middle + 1;
    else high = middle;
  }
  if (low === first || tracks[4 * low - 1] === OFF) return null;
  const [t0, x0, y0, state] = tracks.subarray(4 * low - 4, 4 * low);
  const [t1, x1, y1] = low < end ? tracks.subarray(4 * low, 4 * low + 3) : [Infinity, x0, y0];
  const at = (t) => [x0 + ((x1 - x0) * (t - t0)) / (t1 - t0), y0 + ((y1 - y0) * (t - t0)) / (t1 - t0)];
  const moving = state === IDLE && (x1 !== x0 || y1 !== y0);
  return { state: moving ? MOVING : state, place: at(step), before: at(Math.max(t0, step - TAIL_STEPS)) };
}

function circle(pen, x, y, radius) {
  pen.moveTo(x + radius, y);
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

class Player {
  constructor() {
    this.maps = new MapPair("replay", DARK, (...args) => this.paint(...args));
    $("play").onclick = () => this.toggle();
    $("time").oninput = () => this.seek($("time").valueAsNumber);
    $("time").onchange = () => this.settle();
    $("speed").onchange = () => remember({ speed: $("speed").value });
    const orders = [
      named("Waiting", WAITING, "ring"),
      named("Picked up", SERVED, "ring"),
      named("Lost", LOST, "cross"),
    ];
    fill(
      $("replay-key"),
      el(
        "div",
        {},
        el("b", {}, "Drivers"),
        DRIVERS.map(({ name, colour }) => named(name, colour)),
      ),
      el("div", {}, el("b", {}, "Orders"), orders),
    );
  }

  /** `clock` writes the time of day for seconds into the night. */
  show(map, weights, replays, clock) {
    Object.assign(this, { clock, spanS: largest(replays.map((each) => each.span_s)) });
    this.sides = replays.map((each) => ({ ...each, tracks: unpacked(each.tracks), orders: unpacked(each.orders) }));
    const most = largest(weights) || 1;
    const fills = weights.map((weight) => GROUND[Math.round((weight / most) ** 0.4 * (GROUND.length - 1))]);
    this.maps.show(
      map,
      weights,
      0.02,
      replays.map(({ name }) => ({ name, fills })),
    );
    const key = [
      ...DRIVERS.map(({ name, colour }) => [name, colour]),
      ["Order waiting", WAITING],
      ["Order lost", LOST],
    ];
    fill(
      $("replay-save"),
      saveButtons("One night, replayed", () => this.maps.picture($("clock").textContent, key)),
    );
    $("speed").value = chosen("speed", [1, 0.25, 4]);
    // Until a time is chosen the maps show the rush, as a still.
    const time = parseFloat(choices.get("time"));
    this.still = !this.playing && !(time >= 0 && time <= STEPS);
    this.seek(this.playing ? this.step : this.still ? busiest(replays[0].tally[0]) * STEPS : time);
  }

  toggle(playing = !this.playing) {
    if (playing && (this.still || this.step >= STEPS)) this.seek(0);
    if (playing || this.playing) this.settle();
    this.playing = playing;
    $("play").textContent = playing ? "Pause" : "Play";
    cancelAnimationFrame(this.request);
    if (playing) this.request = requestAnimationFrame((now) => this.advance(now, now));
  }

  settle() {
    this.still = false;
    remember({ time: Math.round(this.step) });
  }

  advance(before, now) {
    const elapsedS = Math.min((now - before) / 1000, 0.25);
    this.seek(Math.min(this.step + (elapsedS * $("speed").value * STEPS) / PLAY_S, STEPS));
    if (this.step >= STEPS) this.toggle(false);
    else this.request = requestAnimationFrame((next) => this.advance(now, next));
  }

  /** The last order is settled at another time under each strategy, so each side has steps of its own. */
  stepOf(side) {
    return Math.min((this.step * this.spanS) / side.span_s, STEPS);
  }

  seek(step) {
    $("time").value = this.step = step;
    $("clock").textContent = $("time").ariaValueText = this.clock((step / STEPS) * this.spanS);
    this.sides.forEach((side, i) => {
      const frame = Math.floor((this.stepOf(side) / STEPS) * (side.tally[0].length - 1));
      const [, served, lost] = side.tally.map((counts) => number(counts[frame]));
      const part = (count, word, color) => el("span", {}, el("b", { style: { color } }, count), ` ${word}`);
      fill($("replay").querySelectorAll(".tally")[i], part(served, "served", SERVED), " ", part(lost, "lost", LOST));
    });
    this.maps.paintCanvases();
  }

  paint(pen, i, pixel) {
    const side = this.sides[i];
    if (!side) return;
    // Marks shrink in a crowd and on a small screen.
    const room = (pen.canvas.clientWidth * pen.canvas.clientHeight) / Math.max(side.track_ends.length, 1);
    const size = pixel * Math.min(Math.max((room / 3000) ** 0.25, 0.45), 1);
    this.paintOrders(pen, side.orders, this.stepOf(side), size);
    this.paintDrivers(pen, side, this.stepOf(side), size);
  }

  paintOrders(pen, orders, step, size) {
    pen.lineWidth = 1.5 * size;
    for (let row = 0; row < orders.length; row += 5) {
      const [x, y, served] = [orders[row + 2], orders[row + 3], orders[row + 4]];
      const age = (step - orders[row + 1]) / FADE_STEPS;
      if (orders[row] > step || (served && age > 0.4)) continue;
      if (age >= 1) {
        // A lost order leaves a faint mark, so that the night's losses build up.
        Object.assign(pen, { fillStyle: LOST, globalAlpha: 0.35 }).fillRect(
          x - 1.5 * size,
          y - 1.5 * size,
          3 * size,
          3 * size,
        );
        continue;
      }
      pen.beginPath();
      if (age < 0 || served) {
        circle(pen, x, y, (5 + 16 * Math.max(age, 0)) * size);
        Object.assign(pen, { strokeStyle: age < 0 ? WAITING : SERVED, globalAlpha: Math.min(1 - age / 0.4, 1) });
      } else {
        const arm = (5 - 3 * age) * size;
        for (const sign of [1, -1]) {
          pen.moveTo(x - arm, y - sign * arm);
          pen.lineTo(x + arm, y + sign * arm);
        }
        Object.assign(pen, { strokeStyle: LOST, globalAlpha: Math.max(1 - age, 0.4) });
      }
      pen.stroke();
    }
  }

  paintDrivers(pen, { tracks, track_ends: ends }, step, size) {
    const drivers = ends.map((end, i) => driverAt(tracks, ends[i - 1] ?? 0, end, step));
    for (const { state, colour } of DRIVERS) {
      const [tails, dots] = [new Path2D(), new Path2D()];
      for (const { place, before } of drivers.filter((driver) => driver?.state === state)) {
        const share = Math.min((TAIL_PIXELS * size) / Math.hypot(before[0] - place[0], before[1] - place[1]), 1);
        tails.moveTo(...place.map((now, axis) => now + share * (before[axis] - now)));
        tails.lineTo(...place);
        circle(dots, ...place, 3.4 * size);
      }
      Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: 2.4 * size, lineCap: "round" });
      pen.globalAlpha = 0.35;
      pen.stroke(tails);
      pen.globalAlpha = 1;
      pen.fill(dots);
    }
  }
}

/** The share of the night that has passed when its busiest twentieth ends. */
function busiest(arrived) {
  const frames = Math.floor(arrived.length / 20);
  const rates = arrived.map((count, i) => count - (arrived[i - frames] ?? 0));
  return rates.indexOf(largest(rates)) / (arrived.length - 1);
}

/** Only each scenario's first setting is recorded. */
async function showReplay() {
  const { setting } = shown;
  const night = (await part("replays")).find((each) => DATA.settings[each.setting].scenario === setting.scenario);
  const details = await part(`setting-${night.setting}`);
  if (($("replay").hidden = !(night.sides.length && details))) return player.toggle(false);
  const [map, recorded] = [await part(details.map), DATA.settings[night.setting]];
  const open = el("button", { class: "link", onclick: () => choose({ setting: recorded.label }) }, recorded.label);
  fill($("replay-other"), "This is not the setting that you chose. Only the first one was recorded: ", open, ".");
  $("replay-other").hidden = recorded === setting;
  const sides = pickPair("replay", night.sides);
  fill($("replay-note"), explained(describeReplay(night, recorded, sides[0])));
  player.show(map, details.orders, sides, clockOf(recorded.facts, recorded.facts.unix_starts_s.slice(0, 1)));
}

function describeReplay({ start, seed }, { changes, facts }, side) {
  const sample = ([shown, all], noun) => (shown < all ? [`${number(shown)} of the ${counted(all, noun)}`] : []);
  const samples = [...sample(side.drivers, "driver"), ...sample(side.order_counts, "order")];
  const night = [
    `Start ${start.replace(/(\d\d:\d\d):00$/, "$1")}`,
    `seed ${seed}`,
    ...changes.map((change) => change.join(" = ")),
  ];
  return [
    `${night.join(", ")}. Lighter ground has more orders. Jobs are drawn as straight lines.`,
    facts.recorded ? "Places are rounded to 100 m." : "",
    side.span_s < facts.edges_s.at(-1) ? "Only the first day is shown." : "",
    samples.length ? `The map shows a sample: ${samples.join(" and ")}. The counts cover all orders.` : "",
  ].join(" ");
}
