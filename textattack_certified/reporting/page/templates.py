"""Filling the HTML templates. Users' text is always escaped."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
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
    "passed": "○",
}


def _without_controls(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value, keep="\n\t")
    return value


def _breakable(name: str) -> Markup:
    """A path or a list of names, which a line may break after each of its parts."""
    return Markup("<wbr>").join(re.split("(?<=[,/_])", printable(name)))


_ENVIRONMENT = Environment(
    loader=PackageLoader("textattack_certified", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=_without_controls,
)
_ENVIRONMENT.filters.update(percent="{:.2%}".format, grouped="{:,}".format, breakable=_breakable)
_ENVIRONMENT.globals["symbols"] = SYMBOLS


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(**values)


def notebook_view(
    table: list[list[str]], caption: str = "", remark: str = "", page: str = ""
) -> str:
    """A table whose first row is its header. A `page` goes in a folded, sandboxed frame."""
    return render("notebook.html", table=table, caption=caption, remark=remark, page=page)
