"""The advice and the ranking as Markdown and as LaTeX. Names stay text in both."""

import re
import textwrap
from collections.abc import Sequence

from dds.report.advice import Advice
from dds.report.table_numbers import Figures

_ALSO_SHOWN = "served", "on_time_rate", "wait_mean_s", "income", "profit", "empty_km"
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after \\ or \item they would be read as options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "×": r"$\times$",
    "`": "",
}


class Summary:
    def __init__(
        self,
        title: str,
        advice: Advice,
        figures: Figures,
        score: str,
        worse_off: Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> None:
        """`notes` are the scenario's assumptions. They go in the caption, since a table is often copied alone."""
        self._title, self._advice = title, advice
        self._lists = {
            "What it gains": [f"{each.text}, {each.detail}." for each in advice.gains],
            "What it costs": [f"{each.text}, {each.detail}." for each in advice.costs],
            "Who is worse off": list(worse_off),
            "How far to trust it": [f"{each.title} {each.text}" for each in advice.checks],
        }
        self._table = _table(figures, score) if figures.comparison.strategies and score in figures.wordings else []
        self._note = " ".join(["Means, with 95% intervals.", *figures.comparison.scope, *notes])

    def markdown(self) -> str:
        def text(raw: str) -> str:
            return re.sub(r"([\\*_\[\]<>|#&~$]|^[-+])", r"\\\1", _one_line(raw).replace("`", ""))

        blocks = [f"# {text(self._title)}", f"**{text(self._advice.action)}** {text(self._advice.reason)}"]
        for heading, items in self._lists.items():
            blocks += [f"## {heading}", "\n".join(f"- {text(item)}" for item in items)] * bool(items)
        if self._table:
            header, *rows = ([text(cell) for cell in row] for row in self._table)
            lines = header, ["---", *["---:"] * (len(header) - 1)], *rows
            blocks += ["## The scores", "\n".join(f"| {' | '.join(line)} |" for line in lines), text(self._note)]
        return "\n\n".join(blocks) + "\n"

    def latex(self) -> str:
        """A fragment to `\\input`, which needs no package."""

        def text(raw: str) -> str:
            return _one_line(raw).translate(str.maketrans(_LATEX))

        blocks = [rf"\section*{{{text(self._title)}}}"]
        blocks.append(rf"\textbf{{{text(self._advice.action)}}} {text(self._advice.reason)}")
        for heading, items in self._lists.items():
            lines = [rf"\subsection*{{{heading}}}", r"\begin{itemize}", *(rf"\item {text(item)}" for item in items)]
            blocks += ["\n".join([*lines, r"\end{itemize}"])] * bool(items)
        if self._table:
            header = " & ".join(_stacked([text(line) for line in _wrapped(cell)]) for cell in self._table[0])
            rows = [
                " & ".join(_stacked([*map(text, re.split(" (?=[±(])", cell))]) for cell in row)
                for row in self._table[1:]
            ]
            lines = [
                r"\begin{table}[ht]\centering\footnotesize\setlength{\tabcolsep}{3pt}",
                rf"\makebox[\textwidth]{{\begin{{tabular}}{{l{'r' * (len(self._table[0]) - 1)}}}\hline",
                rf"{header} \\ \hline",
                *(rf"{row} \\" for row in rows),
                r"\hline\end{tabular}}",
                rf"\caption{{{text(self._note)}}}",
                r"\end{table}",
            ]
            blocks.append("\n".join(lines))
        return "\n\n".join(blocks) + "\n"


def _table(figures: Figures, score: str) -> list[list[str]]:
    comparison, baseline = figures.comparison, figures.comparison.strategies[0]
    scores = [key for key in dict.fromkeys([score, *_ALSO_SHOWN]) if key in figures.wordings]
    header = [", ".join(filter(None, (figures.wordings[key].name, figures.wordings[key].unit))) for key in scores]
    table = [["", header[0], f"Against {baseline}", *header[1:]]]
    for row in [*comparison.ranking(score), *comparison.rows[len(comparison.strategies) :]]:
        own = [figures.of(row, key) for key in scores]
        first, *rest = (f"{each.wording.number(each.mean.value)} {each.error}".strip() for each in own)
        table.append([row, first, own[0].change + f" ({own[0].span})" * bool(own[0].span), *rest])
    return table


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _wrapped(heading: str) -> list[str]:
    return textwrap.wrap(heading, 10, break_long_words=False)


def _stacked(lines: list[str]) -> str:
    """Lines under each other in one cell, so that the table fits a page."""
    return "".join(lines) if len(lines) < 2 else r"\begin{tabular}[t]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}"
