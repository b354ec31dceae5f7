"""Write reference/python.md from the signatures and docstrings of the public names. A test keeps it current.

A name shows up to three paragraphs of its docstring, and a member shows one. `help` has the rest.
"""

import inspect
import pkgutil
import re
from pathlib import Path

PAGE = Path(__file__).parent / "reference/python.md"
HEAD = """# Python API

This page is made from the docstrings, by `docs/write_python_reference.py`. Names are imported from `dds`, except
`Setting`, `Search` and `VectorNights`, which calls return."""

# Each name with the members that users call. A class that users make lists `__init__`, and shows its signature.
SECTIONS = {
    "Experiments": {
        "dds.load": "",
        "dds.Scenario": "changed night history dirt notes",
        "dds.simulate": "",
        "dds.Result": "",
        "dds.Event": "",
        "dds.evaluate": "",
        "dds.Results": "open traces",
        "dds.results.setting.Setting": "mean difference percent verdict",
        "dds.optimize": "",
        "dds.results.search.Search": "verdict confirmed meets_limits trials front",
        "dds.bound": "",
        "dds.train": "",
        "dds.calibrate.compare.compare": "",
        "dds.report.page.write_report": "",
        "dds.Dispatcher": "__init__ decide match declined reposition",
    },
    "Strategies": {
        "dds.Strategy": "prepare match reposition record",
        "dds.Matches": "__init__",
        "dds.Moves": "__init__",
        "dds.View": "orders booked arrived recent drivers busy pairs traffic travel_s",
        "dds.Pairs": "",
        "dds.Rules": "__init__",
        "dds.City": "travel_km straight_km cell_of contains offset to_plane zones graph adjacent",
        "dds.History": "nights night once",
        "dds.Night": "",
        "dds.Forecast": "prepare expected futures",
        "dds.Learner": "train load validation_score play_validation",
        "dds.make_view": "",
        "dds.check_strategy": "",
    },
    "Matchers": dict.fromkeys(
        ["dds.ab_circle", "dds.least_distance", "dds.closest_first", "dds.assign", "dds.greedy", "dds.best_pairs"], ""
    ),
    "Stepping": {
        "dds.Simulation": "__init__ advance view match move positions fork result",
        "dds.VectorSimulation": "__init__ advance move present scores",
    },
    "Environments": {
        "dds.envs.make_vec": "",
        "dds.envs.vector.VectorNights": "reset state result adjacency",
        "dds.envs.FleetControls": "__init__",
        "dds.envs.DriverControls": "__init__",
        "dds.envs.MatchingControls": "__init__",
        "dds.envs.Env": "__init__",
        "dds.envs.FleetEnv": "__init__",
        "dds.envs.DriversEnv": "__init__",
        "dds.envs.Policy": "load reset act",
        "dds.envs.as_strategy": "",
        "dds.agents": "observe mask moves targets",
    },
    "Errors": dict.fromkeys(["dds.InputError", "dds.RuleError", "dds.RunsFailed"], ""),
}


def signature(thing):
    """The parameters without annotations. A function or a long text as a default is shown as `...`."""
    shown = []
    for each in inspect.signature(thing).parameters.values():
        hidden = each.default is not each.empty and (callable(each.default) or len(repr(each.default)) > 60)
        shown.append(each.replace(annotation=each.empty, default=... if hidden else each.default))
    return str(inspect.Signature([each for each in shown if each.name != "self"])).replace("Ellipsis", "...")


def paragraphs(thing, count):
    """Each paragraph, and each item of a list, on one line."""
    return "\n\n".join(re.sub(r"\n(?!- ) *", " ", each) for each in inspect.getdoc(thing).split("\n\n")[:count])


def entry(path, members):
    thing, name = pkgutil.resolve_name(path), path.rpartition(".")[2]
    call = signature(thing) if inspect.isfunction(thing) or "__init__" in members else ""
    title = f"`{path}{call}`\n\n" if call else ""
    lines = []
    for member in members.removeprefix("__init__").split():
        part = getattr(thing, member)
        lines.append(f"- `{member}{signature(part) if callable(part) else ''}`: {paragraphs(part, 1)}")
    return "\n\n".join(filter(None, [f"### {name}", title + paragraphs(thing, 3), "\n".join(lines)]))


def page():
    parts = [HEAD]
    for section, names in SECTIONS.items():
        parts += [f"## {section}", *(entry(*each) for each in names.items())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
