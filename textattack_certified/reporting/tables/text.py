"""A report's figures as grids of text, and as files in which users' text stays text."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...support.console import printable

Row = dict[str, Any]
Rows = Sequence[Row]

NAMES = ("model", "data", "threat", "run")
SMOOTHED = "A smoothed model answers by a vote under noise, and its figures are about that vote."
_NORMAL_QUANTILE = 1.959964  # Leaves 2.5% above it.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&$~#!]|:(?=//)|^[-+=](?=.)")


class Grid(NamedTuple):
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
    def titles(self) -> list[str]:
        """The header on one line."""
        pairs = zip(self.above or [""] * len(self.header), self.header, strict=True)
        return [f"{above}: {title}" if above else title for above, title in pairs]


class Column(NamedTuple):
    """A column of figures. `labelled` and `smoothed`, if set, say which rows it is for."""

    title: str
    key: str
    is_share: bool = False
    labelled: bool | None = None
    smoothed: bool | None = None

    def value(self, row: Row) -> Any:
        fits_labels = self.labelled in (None, bool(row["labelled"]))
        fits_model = self.smoothed in (None, row["smoothed"])
        return row.get(self.key) if fits_labels and fits_model else None

    def cell(self, row: Row) -> str:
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
    Column("seeds", "seeds"),
    Column("texts", "examples"),
    Column("clean", "clean", is_share=True, smoothed=False),
    Column("smoothed", "clean", is_share=True, smoothed=True),
    Column("unsmoothed", "unsmoothed", is_share=True),
    Column("attacked", "attacked", is_share=True, labelled=True),
    Column("certified", "certified", is_share=True, labelled=True),
    Column("stable under attack", "attacked", is_share=True, labelled=False),
    Column("certified stable", "certified", is_share=True, labelled=False),
    Column("missed", "missed"),
    Column("outside", "outside"),
)


def figure_columns(rows: Rows) -> list[Column]:
    """The columns that have a figure in any of the rows."""
    columns = [each for each in _FIGURES if any(each.value(row) is not None for row in rows)]
    return [each for each in columns if each.key != "seeds" or is_averaged(rows)]


def is_averaged(rows: Rows) -> bool:
    return any(row.get("seeds", 1) > 1 for row in rows)


def footnote(rows: Rows) -> str:
    sentences = []
    if is_averaged(rows):
        sentences.append("Mean ± sample standard deviation over seeds, in points.")
    if any(row["smoothed"] and row["labelled"] for row in rows):
        sentences.append(SMOOTHED)
    if any(row.get("partial") for row in rows):
        sentences.append("† On fewer texts or seeds than the row has.")
    return " ".join(sentences)


def interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` sampled texts.

    scipy.stats has it too, and takes longer to import than a whole report takes.
    """
    if not count:
        return 0.0, 1.0
    weight = _NORMAL_QUANTILE**2 / count
    centre = (share + weight / 2) / (1 + weight)
    radius = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return max(0.0, centre - radius), min(1.0, centre + radius)


def flat(text: str) -> str:
    """On one line, with no control characters."""
    return re.sub(r"\s+", " ", printable(text, keep="\n\t")).strip()


def grid(rows: Rows, names: Sequence[str] = NAMES) -> Grid:
    """The rows under those of `names` that they have, and the figures that any of them has."""
    names = [name for name in names if name in rows[0]]
    columns = figure_columns(rows)
    body = [
        [flat(row[name]) for name in names] + [column.cell(row) for column in columns]
        for row in rows
    ]
    return Grid(names + [each.title for each in columns], body, len(names), (), footnote(rows))


def inert(value: Any) -> Any:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + value if is_formula else value


def as_csv(rows: Rows) -> str:
    """Every key of the rows, with shares as fractions."""

    def cell(value: Any) -> Any:
        value = " ".join(value) if isinstance(value, list) else value
        return inert(flat(value)) if isinstance(value, str) else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(rows[0])
    writer.writerows(map(cell, row.values()) for row in rows)
    return text.getvalue()


def as_markdown(table: Grid, notes: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_SYNTAX.sub(lambda match: "\\" + match[0], flat(text))

    header, *body = ([escaped(cell) for cell in row] for row in (table.titles, *table.body))
    rule = ["---" if number < table.names else "---:" for number in range(len(header))]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    lines += [f"\n{escaped(note)}" for note in (table.footnote, *notes) if note]
    return "\n".join(lines) + "\n"
