"""A report's figures as tables of plain text."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ...results.one_sided import COMBINED, interval
from ...results.types import Accuracies, Figures
from ...runs.advice import majority_class
from ...support.console import printable
from ...support.errors import excerpt
from ..evaluations import Evaluation, ReportedRun, rank
from .rows import ROBUST_SHARES, AnyRow, ShareKey

NAMES = ("model", "data", "threat", "run")
CLASSES_SHOWN = 10
_SMOOTHED = "A smoothed model answers by a vote under noise, and its figures are about that vote."

_TRICKS = (
    "The recall that each trick leaves by itself or, with no class to flag, the accuracy. "
    "Combined: what all of them leave, alone or together."
)


class TextTable(NamedTuple):
    """A table of plain text.

    Attributes:
        names: This many columns, on the left, hold names. The others hold figures.
        above: For each column, a heading that it shares with its neighbours, or "".
        footnote: What the marks in the cells mean.
    """

    header: list[str]
    body: list[list[str]]
    names: int = 1
    above: Sequence[str] = ()
    footnote: str = ""

    @property
    def spans(self) -> list[tuple[str, int]]:
        """Each heading of `above`, with the number of neighbouring columns that share it."""
        return [(title, len(list(columns))) for title, columns in groupby(self.above)]

    @property
    def titles(self) -> list[str]:
        """The header on one line."""
        pairs = zip(self.above or [""] * len(self.header), self.header, strict=True)
        return [f"{above}: {title}" if above else title for above, title in pairs]


class FigureColumn(NamedTuple):
    """A column of figures. The last three, if set, say which rows it is for."""

    title: str
    key: str
    is_share: bool = False
    labelled: bool | None = None
    smoothed: bool | None = None
    one_sided: bool | None = None

    def value(self, row: AnyRow) -> Any:
        fits_labels = self.labelled in (None, bool(row["labelled"]))
        fits_model = self.smoothed in (None, row["smoothed"])
        fits_question = self.one_sided in (None, row["flag"] is not None)
        return row.get(self.key) if fits_labels and fits_model and fits_question else None

    def cell(self, row: AnyRow) -> str:
        """The figure, with its standard deviation over seeds if it has one."""
        value = self.value(row)
        if value is None:
            return "-"
        if not self.is_share:
            return f"{value:,}"
        deviation = row.get(f"{self.key}_sd")
        figure = f"{value:.2%}" if deviation is None else f"{value:.2%} ± {100 * deviation:.2f}"
        return figure + "†" * (self.key in row.get("partial", ()))


_FIGURES = (
    FigureColumn("seeds", "seeds"),
    FigureColumn("texts", "examples"),
    FigureColumn("clean", "clean", is_share=True, smoothed=False, one_sided=False),
    FigureColumn("smoothed", "clean", is_share=True, smoothed=True, one_sided=False),
    FigureColumn("unsmoothed", "unsmoothed", is_share=True),
    FigureColumn("attacked", "attacked", is_share=True, labelled=True, one_sided=False),
    FigureColumn("certified", "certified", is_share=True, labelled=True, one_sided=False),
    FigureColumn("false alarms", "false_alarms", is_share=True),
    FigureColumn("recall", "recall", is_share=True),
    FigureColumn("attacked recall", "attacked", is_share=True, labelled=True, one_sided=True),
    FigureColumn("certified recall", "certified", is_share=True, labelled=True, one_sided=True),
    FigureColumn("stable under attack", "attacked", is_share=True, labelled=False),
    FigureColumn("certified stable", "certified", is_share=True, labelled=False),
    FigureColumn("missed", "missed"),
    FigureColumn("outside", "outside"),
)


def figure_columns(rows: Sequence[AnyRow]) -> list[FigureColumn]:
    """The columns that have a figure in any of the rows."""
    columns = [each for each in _FIGURES if any(each.value(row) is not None for row in rows)]
    return [each for each in columns if each.key != "seeds" or is_averaged(rows)]


def is_averaged(rows: Sequence[AnyRow]) -> bool:
    return any(row.get("seeds", 1) > 1 for row in rows)


def footnote(rows: Sequence[AnyRow]) -> str:
    sentences = []
    if is_averaged(rows):
        sentences.append("Mean ± sample standard deviation over seeds, in points.")
    if any(row["smoothed"] and row["labelled"] for row in rows):
        sentences.append(_SMOOTHED)
    if any(row.get("partial") for row in rows):
        sentences.append("† On other or fewer texts, or fewer seeds, than the row has.")
    return " ".join(sentences)


def one_line(text: str) -> str:
    """On one line, with no control characters."""
    return re.sub(r"\s+", " ", printable(text, keep="\n\t")).strip()


def table_of(rows: Sequence[AnyRow], names: Sequence[str] = NAMES) -> TextTable:
    """The rows under those of `names` that they have, and the figures that any of them has."""
    names = [name for name in names if name in rows[0]]
    columns = figure_columns(rows)
    body = [
        [one_line(row[name]) for name in names] + [column.cell(row) for column in columns]
        for row in rows
    ]
    return TextTable(names + [each.title for each in columns], body, len(names), (), footnote(rows))


def models_against_threats(
    rows: Sequence[AnyRow], names: Sequence[str] = ("model", "data")
) -> TextTable:
    """The rows of `Report.by_threat`, with a line for each model and columns for each threat."""
    return _side_by_side(rows, names, "threat", lambda column: column.labelled is not None)


def methods_against_data(rows: Sequence[AnyRow]) -> TextTable:
    """The rows of `Report.by_data`, with a line for each method and columns for each data set."""
    return _side_by_side(rows, ("method", "threat"), "data", lambda column: True)


def _side_by_side(
    rows: Sequence[AnyRow],
    names: Sequence[str],
    across: str,
    differs: Callable[[FigureColumn], bool],
) -> TextTable:
    """Each value of the key `across` gets its own columns for the figures that differ by it.

    Rows share a line only if they agree in their `names` and in every other figure.
    """
    shared = [each for each in figure_columns(rows) if not differs(each)]
    lines: dict[tuple[str, ...], list[dict[str, AnyRow]]] = defaultdict(list)
    for row in rows:
        alike = lines[
            *(one_line(row[name]) for name in names), *(each.cell(row) for each in shared)
        ]
        if all(row[across] in line for line in alike):
            alike.append({})
        next(line for line in alike if row[across] not in line)[row[across]] = row
    under = [
        (value, column)
        for value in dict.fromkeys(row[across] for row in rows)
        for column in figure_columns([row for row in rows if row[across] == value])
        if differs(column)
    ]
    body = [
        [*start, *(each.cell(line[value]) if value in line else "-" for value, each in under)]
        for start, alike in lines.items()
        for line in alike
    ]
    header = [*names, *(each.title for each in shared)]
    above = [""] * len(header) + [one_line(value) for value, _ in under]
    header += [column.title for _, column in under]
    return TextTable(header, body, len(names), above, footnote(rows))


def tricks_against_models(rows: Sequence[AnyRow]) -> TextTable:
    """The rows of `Report.tricks`, with a line for each trick and a column for each run."""
    columns: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for row in rows:
        share = "-" if row["left"] is None else f"{row['left']:.2%}"
        columns[f"{row['data']}, {row['threat']}", row["model"]][row["trick"]] = share
    order = sorted(columns)
    tricks = sorted(dict.fromkeys(row["trick"] for row in rows), key=COMBINED.__eq__)
    body = [[trick, *(columns[key].get(trick, "-") for key in order)] for trick in tricks]
    above, header = ([one_line(key[part]) for key in order] for part in (0, 1))
    return TextTable(["trick", *header], body, 1, ["", *above], _TRICKS)


def class_table(
    runs: Sequence[tuple[str, Figures]], smoothed: bool, intervals: bool = False
) -> TextTable | None:
    """A line for each class, and a column for each run, given as its title and its figures.

    The runs are over the same texts. Many classes are sorted, with the first run's worst first.
    None for fewer than two classes, and where recall and false alarms say it all.
    With `intervals`, each share has its own on a second line.
    """

    def cell(figures: Accuracies, key: ShareKey) -> str:
        share = figures[key] or 0
        low, high = interval(share, figures["examples"])
        return f"{share:.2%}" + f"\n{100 * low:.1f} to {100 * high:.1f}" * intervals

    first = runs[0][1]
    classes = first.get("classes", {})
    if len(classes) < 2 or "filter" in first:
        return None
    columns: list[tuple[str, str, dict[str, Accuracies], ShareKey]]
    columns = [("", "smoothed" if smoothed else "clean", classes, "clean_accuracy")]
    for title, figures in runs:
        for name, key in ROBUST_SHARES.items():
            if key in figures:
                columns.append((title, name, figures["classes"], key))
    labels = list(classes)
    if len(labels) > CLASSES_SHOWN:
        _, _, deciding, key = columns[min(1, len(columns) - 1)]
        labels.sort(key=lambda label: (deciding[label][key], classes[label]["clean_accuracy"]))
    body = [
        [one_line(label), f"{classes[label]['examples']:,}"]
        + [cell(own[label], key) for _, _, own, key in columns]
        for label in labels
    ]
    header = ["class", "texts", *(name for _, name, _, _ in columns)]
    above = ["", "", *(one_line(title) for title, *_ in columns)] if len(columns) > 2 else []
    majority = excerpt(one_line(majority_class(first)))
    note = (
        f"Always answering the majority class, {majority}, gets {first['majority_accuracy']:.2%}."
    )
    return TextTable(header, body, 1, above, note)


def evaluation_class_table(evaluation: Evaluation, intervals: bool = False) -> TextTable | None:
    """For the largest sample: the best certificates under each threat, and every attack."""
    largest = max(
        evaluation.certify_runs or evaluation.sorted_runs, key=lambda run: len(run.records)
    )
    alike = [
        each
        for run in evaluation.runs
        if len(run.records) == len(largest.records)
        and run.by_example.keys() == largest.by_example.keys()
        for each in (run, *run.by_attacker)
    ]
    best: dict[str, ReportedRun] = {}
    for run in (each for each in alike if each.command == "certify"):
        best[run.threat_and_cap] = max(best.get(run.threat_and_cap, run), run, key=rank)
    columns = [(threat, run.figures) for threat, run in best.items()]
    columns += [(evaluation.title(run), run.figures) for run in alike if run.command == "attack"]
    classes = largest.figures["classes"].keys()
    columns = [column for column in columns if column[1]["classes"].keys() == classes]
    return class_table(columns or [("", largest.figures)], evaluation.is_smoothed, intervals)
