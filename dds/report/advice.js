// The first screen. Its sentences come from advice.py.

const MARKS = { good: ["✓", "Good"], open: ["?", "Open"], bad: ["!", "Caution"] };

function showAdvice() {
  const { setting, score } = shown;
  const { action, reason, candidate, baseline, gains, costs, checks } = setting.advice[score.key];
  $("scenario").textContent = setting.scenario;
  // A description may quote the very values that were changed.
  $("description").textContent = setting.changes.length ? "" : setting.description;
  $("action").textContent = action;
  fill($("reason"), explained(reason));

  // Where settings are compared, they share their one strategy.
  const names = setting.strategies.length > 1 ? [candidate, baseline] : setting.strategies;
  fill(
    $("described"),
    names.filter(describe).map((name) => el("p", {}, el("b", {}, `${name}: `), explained(describe(name)))),
  );

  const sweep = DATA.across.find(
    (each) => each.strategy === shown.ranking[0] && each.settings.includes(DATA.settings.indexOf(setting)),
  );
  const across = setting.strategies.length > 1 && sweep?.verdicts[score.key];
  fill(
    $("settings-verdict"),
    across && [`That is for the setting chosen above. Across settings, with ${sweep.strategy}: `, explained(across)],
  );

  const list = (changes, side) => {
    const item = ([text, detail]) => el("li", {}, el("b", { class: side }, explained(text)), el("small", {}, detail));
    return changes.length
      ? changes.map(item)
      : el("li", {}, explained(`Nothing is clearly ${side} than with ${baseline}.`));
  };
  $("gains").hidden = $("costs").hidden = !baseline;
  $("gains").querySelector("h2").textContent = `What ${candidate.length > 40 ? "it" : candidate} gains`;
  fill($("gains").querySelector("ul"), list(gains, "better"));
  fill($("costs").querySelector("ul"), list(costs, "worse"));
  const check = ([mark, title, text]) => {
    const sign = el("i", { class: mark, role: "img", "aria-label": MARKS[mark][1] }, MARKS[mark][0]);
    return el("li", {}, sign, el("b", {}, explained(title)), el("small", {}, explained(text)));
  };
  $("trust").hidden = !checks.length;
  fill($("trust").querySelector("ul"), checks.map(check));
}
