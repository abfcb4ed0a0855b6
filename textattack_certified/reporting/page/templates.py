"""Filling the HTML templates. Users' text is always escaped."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...support.console import printable

# Colour is never the only sign of a verdict: each has a symbol, and its name is written out.
# In this order, the bars of a certifier and of an attack line up.
SYMBOLS = {
    "certified": "✓",
    "unknown": "?",
    "falsified": "✗",
    "misclassified": "≠",
    "abstained": "–",
}


def _without_controls(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value, keep="\n\t")
    return value


def _spans(titles: Sequence[str]) -> list[tuple[str, int]]:
    """Each title with the number of columns in a row that share it."""
    return [(title, len(list(columns))) for title, columns in groupby(titles)]


def _breakable(name: str) -> Markup:
    """A path or a list of names, which a line may break after each of its parts."""
    return Markup("<wbr>").join(re.split("(?<=[,/_])", printable(name)))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parents[2] / "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_controls,
    )
    environment.filters |= {"percent": "{:.2%}".format, "grouped": "{:,}".format}
    environment.filters |= {"spans": _spans, "breakable": _breakable}
    environment.globals["symbols"] = SYMBOLS
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def notebook_view(
    table: list[list[str]], caption: str = "", remark: str = "", page: str = ""
) -> str:
    """A table whose first row is its header. A `page` goes in a folded, sandboxed frame."""
    return render("notebook.html", table=table, caption=caption, remark=remark, page=page)
