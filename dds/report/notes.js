// What the answer rests on: other versions, the record, assumptions, dropped rows and failed runs.

/** A link within the page, which leaves the address to the reader's choices. */
function jump(id, text) {
  const onclick = (event) => (event.preventDefault(), $(id).scrollIntoView(), $(id).focus({ preventScroll: true }));
  return el("a", { href: `#${id}`, onclick }, text);
}

const LEADS = { better: "Ahead. ", unclear: "Too close to call. ", worse: "Behind. " };

function showVersions(doubt) {
  if (($("versions").hidden = !doubt)) return;
  fill($("versions-note"), explained(doubt.text));
  const line = ({ number, assumption, side, lead }) => [
    rowName(`${number}`),
    el("td", {}, `If ${assumption}`),
    el("td", {}, el("b", { class: side }, LEADS[side]), `${lead}.`),
  ];
  const headings = ["Version", "Assumption, the least favourable first", "The lead there"].map((name) => heading(name));
  fill($("versions-table"), doubt.outcomes.length > 0 && table("Other versions", headings, doubt.outcomes.map(line)));
}

const RECORD_FORMATS = {
  share: (value) => percent(value, 1),
  s: (value) => `${number(value / 60, 1)} min`,
  money: number,
};

function showRecord(fit) {
  if (($("record").hidden = !fit)) return;
  const basis = `It played ${fit.strategy} on ${counted(fit.nights, "recorded night")}, with the values in ${fit.scenario}.`;
  $("record-note").textContent = [fit.verdict, basis, ...fit.cautions].join(" ");
  const line = (label, slice, key) => {
    const write = (value) => (value === null ? BLANK : RECORD_FORMATS[fit.measures[key].unit](value));
    return [
      rowName(label[0].toUpperCase() + label.slice(1)),
      [slice.recorded, slice.simulated].map((side) => el("td", {}, write(side[key]))),
    ];
  };
  const tables = {
    "All orders": Object.entries(fit.measures).map(([key, { label }]) => line(label, fit.overall, key)),
    "Completed, by hour": fit.by_hour.map((slice) => line(slice.label, slice, "completed")),
    "Completed, by remoteness": fit.by_remoteness.map((slice) => line(slice.label, slice, "completed")),
  };
  fill(
    $("record-tables"),
    Object.entries(tables).map(([name, rows]) =>
      table(
        name,
        [name, "Recorded", "Simulated"].map((each) => heading(each)),
        rows,
      ),
    ),
  );
}

function showAssumptions({ assumptions, notes, dirt }) {
  fill(
    $("assumptions"),
    Object.entries(assumptions).map(([name, text]) => [el("dt", {}, name), el("dd", {}, text)]),
  );
  fill(
    $("notes"),
    notes.map((note) => el("li", {}, explained(note))),
  );
  const dropped = sum(dirt.filter((each) => each.dropped).map((each) => each.count));
  $("dirt-note").textContent = dropped ? `${counted(dropped, "row")} dropped.` : "No row was dropped.";
  const line = ({ file, reason, count, rows, dropped }) => {
    const where = `${file}, row${count > 1 ? "s" : ""} ${rows.join(", ")}${count > rows.length ? ", …" : ""}`;
    const fate = el("th", {}, number(count), el("small", {}, dropped ? "dropped" : "kept"));
    return el("tr", {}, fate, el("td", {}, reason, el("small", {}, where)));
  };
  fill($("dirt"), dirt.map(line));
}

function showFailures({ missing, failed, causes }) {
  const unplayed = missing > failed && `${counted(missing - failed, "run")} did not finish.`;
  const link = failed > 0 && jump("failures", `${counted(failed, "run")} failed.`);
  fill($("warning"), link, " ", unplayed, " Run the same command again to play what is missing.").hidden = !missing;
  $("failures").hidden = !failed;
  const others = failed - sum(causes.map((cause) => cause.count));
  $("failures-note").textContent =
    "Strategies are compared only on nights that all of them finished." +
    (others ? ` ${counted(others, "run")} with other causes are not listed.` : "");
  const entry = ({ strategy, cause, count, setting, start, seed, details }) =>
    el(
      "details",
      {},
      el("summary", {}, el("b", {}, strategy), `, ${counted(count, "run")}: ${cause}`),
      el("pre", {}, `First in ${setting}, start ${start}, seed ${seed}\n\n${details}`),
    );
  fill($("causes"), causes.map(entry));
}

function showAbout({ dds, created, command, versions }) {
  const libraries = Object.entries(versions).map((library) => library.join(" "));
  fill(
    $("about"),
    command && el("p", {}, el("code", {}, [command].flat().join(" "))),
    el(
      "p",
      {},
      `DDS ${dds}, ${created}. The scores are also in summary.csv and runs.csv. With ${libraries.join(", ")}.`,
    ),
  );
}
