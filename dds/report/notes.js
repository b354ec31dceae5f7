// What the answer rests on: assumptions, dropped rows, failed runs and versions.

function showAssumptions({ assumptions, notes, dirt }) {
  fill(
    $("assumptions"),
    Object.entries(assumptions).map(([name, text]) => [el("dt", {}, name), el("dd", {}, text)]),
  );
  fill(
    $("notes"),
    notes.map((note) => el("li", {}, note)),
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
  const link = failed > 0 && el("a", { href: "#failures" }, `${counted(failed, "run")} failed.`);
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
