"""A report on standard output."""

from collections.abc import Sequence

from ...reporting.analysis.changes import ChangeRow, describe_change
from ...reporting.analysis.counterexamples import CommonSwaps
from ...reporting.contents import ReportContents, Section
from ...reporting.tables.rows import MeanRow
from ...reporting.tables.text import (
    CLASSES_SHOWN,
    NAMES,
    is_averaged,
    methods_against_data,
    one_line,
    table_of,
    tricks_against_models,
)
from ...reporting.wording import counted
from ...support.pairs import SEPARATOR
from ..display import Part, by_cap, line, show_table

_SWAPS_SHOWN = 5
_LOST_SHOWN = 5
_CHARACTERS_SHOWN = 80


def show(contents: ReportContents, by_threat: bool, by_data: bool) -> None:
    """A part for each model, then the tables across models, and last the notes."""
    for section in contents.sections:
        _section(section)
    if is_averaged(contents.means):
        _across("Means over seeds", contents.means)
    if contents.compares_threats or (by_threat and contents.by_threat):
        _across("Models against threats", contents.by_threat)
    if by_data and contents.by_data:
        line(("Methods against data sets", "bold"))
        show_table(methods_against_data(contents.by_data))
        line("")
    if contents.tricks:
        line(("Tricks against models", "bold"))
        show_table(tricks_against_models(contents.tricks))
        line("")
    for change in contents.changes:
        _change(change)
    for note in (*contents.rules, *contents.other_notes, *contents.soundness_errors):
        line(note)


def _section(section: Section) -> None:
    evaluation = section.evaluation
    threat = section.only_threat
    line(
        (evaluation.name, "bold"), f" on {evaluation.data}", f", threat {threat}" if threat else ""
    )
    show_table(table_of(section.rows, ["run"] if threat else ["run", "threat"]))
    for run in evaluation.runs:
        by_cap(run.figures, f" ({evaluation.title(run)})")
    line("")
    if classes := section.classes:
        show_table(classes, CLASSES_SHOWN)
        line("")
    if section.swaps and section.swaps.ranked:
        _swaps(section.swaps)


def _swaps(swaps: CommonSwaps) -> None:
    line(("What to fix", "bold"), f": the commonest swaps in {counted(swaps.texts, 'broken text')}")
    for swap, (record, *_) in swaps.ranked[:_SWAPS_SHOWN]:
        parts: list[Part] = [(swap["old"], "red"), " -> ", (swap["new"], "bold green")]
        example = f"as in row {record.index}: {_start(record.counterexample or '')}"
        line("  ", *parts, f" in {counted(swap['texts'], 'text')}, {example}")
    line("")


def _start(texts: str | list[str]) -> str:
    text = one_line(texts if isinstance(texts, str) else SEPARATOR.join(texts))
    return text[:_CHARACTERS_SHOWN] + "..." * (len(text) > _CHARACTERS_SHOWN)


def _across(title: str, rows: Sequence[MeanRow]) -> None:
    """To save width, a data set that all rows share goes in the title."""
    data, *others = {row["data"] for row in rows}
    line((title, "bold"), "" if others else f" on {data}")
    show_table(table_of(rows, [name for name in NAMES if others or name != "data"]))
    line("")


def _change(change: ChangeRow) -> None:
    line(("Before", "bold"), f"  {change['before']}")
    line(("After", "bold"), f"   {change['after']}")
    line(describe_change(change))
    for lost in change["lost"][:_LOST_SHOWN]:
        line(f"  row {lost['index']}, {lost['verdict']}: {_start(lost['text'])}")
    if more := len(change["lost"][_LOST_SHOWN:]):
        line(f"  ... and {more:,} more that lost it; --json has them all.")
    line("")
