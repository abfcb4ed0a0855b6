"""A report on standard output."""

from typing import Any

from ..reporting.analysis.changes import describe_change
from ..reporting.analysis.counterexamples import Fixes
from ..reporting.sections import Contents, Section
from ..reporting.tables import text as tables
from ..reporting.tables.classes import CLASSES_SHOWN
from ..reporting.wording import counted
from .display import Part, by_cap, grid, line

_SWAPS_SHOWN = 5
_LOST_SHOWN = 5
_CHARACTERS_SHOWN = 80


def show(contents: Contents, by_threat: bool) -> None:
    """A part for each model, then the tables across models, and last the notes."""
    for section in contents.sections:
        _section(section)
    if tables.is_averaged(contents.means):
        _across("Means over seeds", contents.means)
    if contents.compares_threats or (by_threat and contents.by_threat):
        _across("Models against threats", contents.by_threat)
    for change in contents.changes:
        _change(change)
    for note in (*contents.rules, *contents.notes, *contents.alarms):
        line(note)


def _section(section: Section) -> None:
    study = section.study
    threat = section.only_threat
    line((study.name, "bold"), f" on {study.data}", f", threat {threat}" if threat else "")
    grid(tables.grid(section.rows, ["run"] if threat else ["run", "threat"]))
    for run in study.runs:
        by_cap(run.figures, f" ({study.title(run)})")
    line("")
    if classes := section.classes:
        grid(classes, CLASSES_SHOWN)
        line("")
    if section.fixes.swaps:
        _fixes(section.fixes)


def _fixes(fixes: Fixes) -> None:
    line(("What to fix", "bold"), f": the commonest swaps in {counted(fixes.texts, 'broken text')}")
    for swap in fixes.swaps[:_SWAPS_SHOWN]:
        record = swap["examples"][0].record
        parts: list[Part] = [(swap["old"], "red"), " -> ", (swap["new"], "bold green")]
        example = f"as in row {record.index}: {_start(record.counterexample)}"
        line("  ", *parts, f" in {counted(swap['texts'], 'text')}, {example}")
    line("")


def _start(text: str) -> str:
    text = tables.flat(text)
    return text[:_CHARACTERS_SHOWN] + "..." * (len(text) > _CHARACTERS_SHOWN)


def _across(title: str, rows: tables.Rows) -> None:
    """To save width, a data set that all rows share goes in the title."""
    data, *others = {row["data"] for row in rows}
    line((title, "bold"), "" if others else f" on {data}")
    grid(tables.grid(rows, [name for name in tables.NAMES if others or name != "data"]))
    line("")


def _change(change: dict[str, Any]) -> None:
    line(("Before", "bold"), f"  {change['before']}")
    line(("After", "bold"), f"   {change['after']}")
    line(describe_change(change))
    for lost in change["lost"][:_LOST_SHOWN]:
        line(f"  row {lost['index']}, {lost['verdict']}: {_start(lost['text'])}")
    if more := len(change["lost"][_LOST_SHOWN:]):
        line(f"  ... and {more:,} more that lost it; --json has them all.")
    line("")
