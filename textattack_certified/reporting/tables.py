"""The summary as a table, in formats where users' text must stay text."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from ..support.console import printable

Rows = Sequence[dict[str, Any]]

_NAMES = ("model", "data", "table")
_SHARES = ("clean", "attacked", "certified")
_COUNTS = ("missed", "outside")
_LATEX = {
    **{c: "\\" + c for c in "&%$#_{}"},
    **{c: "{" + c + "}" for c in "[]*"},  # After a line break these would be read as its options.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` sampled texts."""
    if not count:
        return 0.0, 1.0
    spread = 1.959964**2 / count
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return max(0.0, (share + spread / 2 - half) / (1 + spread)), min(
        1.0, (share + spread / 2 + half) / (1 + spread)
    )


def by_model(rows: Rows) -> Iterator[list[dict[str, Any]]]:
    return (list(group) for _, group in groupby(rows, key=lambda row: [row[key] for key in _NAMES]))


def _flat(text: str) -> str:
    return " ".join(printable(text).split())


def cells(rows: Rows, named: bool = True) -> list[list[str]]:
    """A header and the rows as plain text, without the columns that are empty."""
    keys = [*(_NAMES if named else ()), "run", "examples", *_SHARES, *_COUNTS]
    keys = [key for key in keys if any(row[key] is not None for row in rows)]

    def shown(row: dict[str, Any], key: str) -> str:
        value = row[key]
        if value is None:
            return "-"
        if key in _SHARES:
            return f"{value:.2%}"
        return _flat(value) if isinstance(value, str) else f"{value:,}"

    return [
        ["texts" if key == "examples" else key for key in keys],
        *([shown(row, key) for key in keys] for row in rows),
    ]


def as_csv(rows: Rows, notes: Sequence[str]) -> str:
    """Fractions, with their intervals. A cell that a spreadsheet would run gets an apostrophe."""

    def inert(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = _flat(value)
        return "'" + text if text.startswith(("=", "+", "-", "@")) else text

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(rows[0])
    writer.writerows([inert(value) for value in row.values()] for row in rows)
    return text.getvalue()


def as_markdown(rows: Rows, notes: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return re.sub(
            r"[\\`*_\[\]<>|&$~#!]|:(?=//)|^[-+=](?=.)", lambda match: "\\" + match[0], _flat(text)
        )

    header, *body = ([escaped(cell) for cell in row] for row in cells(rows))
    rule = ["---" if name in (*_NAMES, "run") else "---:" for name in header]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    return "\n".join([*lines, *(f"\n{escaped(note)}" for note in notes)]) + "\n"


def as_latex(rows: Rows, notes: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in _flat(text))

    table = cells(rows)
    header = table[0]
    layout = "".join("l" if name in (*_NAMES, "run") else "r" for name in header)
    first, *rest = (" & ".join(map(escaped, row)) + r" \\" for row in table)
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\hline", first, r"\hline", *rest, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", *(f"% {escaped(note)}" for note in notes)]) + "\n"


WRITERS = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
