// The page shows one setting and one score at a time.

let DATA, lossMap, player;
/** The chosen `setting` and `score`, the `ranking` that follows and, once they are unpacked, the `details` and `map`. */
let shown;

const rankedDetails = () => shown.ranking.map((name) => shown.details.strategies.find((each) => each.name === name));

/** Where a setting has one strategy and is not the first: its sweep, its own name there, and the baseline's. */
function amongSettings() {
  const [{ setting }, index] = [shown, DATA.settings.indexOf(shown.setting)];
  const sweep = setting.rows.length === 1 && DATA.across.find(({ settings }) => settings.indexOf(index) > 0);
  return sweep ? { sweep, own: sweep.rows[sweep.settings.indexOf(index)].name, first: sweep.rows[0].name } : null;
}

/** First what needs only the small part of the data, and after a paint the charts and maps. */
async function showPage() {
  const score = scoreOf(
    chosen(
      "score",
      DATA.scores.map(({ key }) => key),
      DATA.score,
    ),
  );
  const usual = DATA.settings[DATA.opening[score.key]];
  const setting = DATA.settings.find(({ label }) => label === choices.get("setting")) ?? usual;
  const own = (shown = { setting, score, ranking: setting.rankings[score.key] ?? setting.strategies });
  const hide = (kind, hidden) => document.querySelectorAll(kind).forEach((each) => (each.hidden = hidden));
  $("page").ariaBusy = "true";
  hideTip();
  showPickers();
  showAdvice();
  showOverview();
  showVersions(setting.doubts[score.key]);
  showRecord(setting.fit);
  showAssumptions(setting.facts);
  hide(".compared", !setting.rows.length);
  if (setting.rows.length) (showRanking(), showScores(), showAcross());

  await loadPlotly();
  const details = await part(`setting-${DATA.settings.indexOf(setting)}`);
  Object.assign(own, { details, map: details && (await part(details.map)) });
  if (own !== shown) return;
  hide(".detailed", !details);
  $("no-details").hidden = !!details;
  showTakeaways();
  showSearch();
  if (setting.rows.length) (showSweep(), showCost());
  if (details) (showSlices(), showReasons(), showEarnings(), showWaits(), showHours());
  if (setting.rows.length) await showMaps();
  if (own === shown) $("page").ariaBusy = "false";
}

async function showMaps() {
  if (shown.details) (lossMap ??= new LossMap()).show();
  player ??= new Player();
  await showReplay();
}

function showPickers() {
  const { setting, score } = shown;
  const open = (label) => choose({ setting: label });
  const firsts = [...Map.groupBy(DATA.settings, (each) => each.scenario)].map(([name, [first]]) => [
    name === setting.scenario ? setting.label : first.label,
    name,
  ]);
  const swept = setting.changes.map(([key]) =>
    picker(
      key,
      along(setting, key).map((each) => [each.label, valueOf(each, key)]),
      setting.label,
      open,
    ),
  );
  // What followed from the old score follows the new one.
  const judgeBy = (key) => choose({ score: key, rate: null, sliced: null, swept: null, right: null });
  const scores = picker(
    "Judge by",
    DATA.scores.map(({ key, name }) => [key, name]),
    score.key,
    judgeBy,
  );
  fill($("pickers"), scores, firsts.length > 1 && picker("Scenario", firsts, setting.label, open), swept);
}

async function start() {
  DATA = await part("data");
  showFailures(DATA);
  showAbout(DATA.about);
  showGlossary();
  $("left-out").textContent =
    `This page holds the first and the best settings. The other ${number(DATA.left_out)} are in summary.csv.`;
  $("left-out").hidden = !DATA.left_out;
  await showPage();
}

start();
