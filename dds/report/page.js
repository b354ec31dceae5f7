// The page shows one setting at a time, and two of its strategies on the maps.

const sweep = new Sweep();
const lossMap = new LossMap();
const player = new Player();
const SCENARIOS = [...new Set(DATA.settings.map((setting) => setting.scenario))];
let chosenPair = [];

function show(setting) {
  $("scenario").textContent = setting.scenario;
  // A description may quote the very values that were changed.
  $("description").textContent = setting.changes.length ? "" : setting.description;
  showPickers(setting);
  showVerdict(setting);
  showAssumptions(setting.facts);
  showOverview(setting);
  for (const part of document.querySelectorAll(".compared")) part.hidden = !setting.rows.length;
  if (!setting.rows.length) return;
  showTable(setting);
  sweep.show(setting);
  showCost(setting);
  showWaits(setting);
  showHours(setting);
  showMaps(setting);
}

function showPickers(setting) {
  const firstOf = (i) => DATA.settings.find((each) => each.scenario === SCENARIOS[i]);
  const scenarios = picker("Scenario", SCENARIOS, SCENARIOS.indexOf(setting.scenario), (i) => show(firstOf(i)));
  const swept = setting.changes.map(([key]) => {
    const settings = along(setting, key);
    return picker(
      key,
      settings.map((each) => valueOf(each, key)),
      settings.indexOf(setting),
      (i) => show(settings[i]),
    );
  });
  fill($("settings"), SCENARIOS.length > 1 && scenarios, swept);
}

function showOverview(shown) {
  const line = (setting) => {
    const open = () => (show(setting), scrollTo(0, 0));
    const name = el("th", {}, el("button", { class: "link", onclick: open }, setting.label));
    return el("tr", { class: setting === shown && "shown" }, name, el("td", {}, setting.verdict));
  };
  fill($("verdicts"), DATA.settings.map(line));
  $("overview").hidden = DATA.settings.length < 2;
}

/** Fill a section's two strategy lists from `choices`, and return those picked: at first, baseline and leader. */
function pickPair(section, setting, choices) {
  const usual = [setting.strategies[0], ...setting.rows.map((row) => row.name), ...choices.map((each) => each.name)];
  const offered = (name) => choices.some((each) => each.name === name);
  const names = (
    chosenPair.length && chosenPair.every(offered) ? chosenPair : [...new Set(usual)].filter(offered)
  ).slice(0, 2);
  section.querySelectorAll(".pair figure").forEach((figure, side) => {
    figure.hidden = side >= names.length;
    const choose = (i) => ((chosenPair = names.with(side, choices[i].name)), showMaps(setting));
    const labels = choices.map((each) => each.name);
    fill(figure.querySelector(".side"), picker(side ? "Right" : "Left", labels, labels.indexOf(names[side]), choose));
  });
  return names.map((name) => choices.find((each) => each.name === name));
}

function showMaps(setting) {
  const orders = setting.shared.hex_orders;
  $("losses").classList.toggle("empty", !orders);
  $("losses-note").textContent = orders
    ? "By where the order began, over all nights compared. North is up."
    : "This sweep is too wide to hold a map of every setting. Run this one by itself to see its map.";
  if (orders) lossMap.show(DATA.maps[setting.facts.map], orders, pickPair($("losses"), setting, setting.rows));

  const night = DATA.replays.find((each) => DATA.settings[each.setting].scenario === setting.scenario);
  if (($("replay").hidden = !night.sides.length)) return player.toggle(false);
  const recorded = DATA.settings[night.setting];
  const { facts, shared } = recorded;
  const sides = pickPair($("replay"), setting, night.sides);
  $("replay-note").textContent = describeReplay(night, recorded, sides[0]);
  player.show(DATA.maps[facts.map], shared.hex_orders, sides, clockOf(facts, facts.unix_starts_s.slice(0, 1)));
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

showFailures(DATA);
showAbout(DATA.about);
show(DATA.settings.find((setting) => setting.rows.length) ?? DATA.settings[0]);
