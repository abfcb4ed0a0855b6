"""Results on standard output."""

import math
from itertools import islice
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..reporting.analysis.counterexamples import in_pieces, swaps_in
from ..reporting.analysis.covering import describe_outside, find_cover
from ..reporting.collected import Results, records_of, rules_in_words, threat_of
from ..reporting.tables.text import CLASSES_SHOWN, TextTable, class_table, one_line
from ..reporting.wording import (
    caveats,
    counted,
    coverage_in_words,
    headline,
    not_attacked,
    shown_disguise,
    threat_in_words,
    unread_in_words,
    visible,
)
from ..results import Record, Verdict, records_by_attacker
from ..results.summary import is_smoothed
from ..results.types import Figures
from ..runs.advice import was_never_asked
from ..support.console import duration
from ..threats.model import ThreatModel
from .printing import Part, json_of, line, show, styled

_COLOURS = {"certified": "green", "falsified": "red", "misclassified": "magenta", "passed": "blue"}
_PREDICTIONS_SHOWN = 10
_CAPS_SHOWN = 10
_CHARACTERS_SHOWN = 100
# What `--json` adds to the summary of one `--text`.
_ANSWER_KEYS = ("prediction", "probability", "verdict", "counterexample", "unread_words")
# A table that goes to a file or a pipe is not folded to fit a terminal.
_PIPE_WIDTH = 200
_LEAST_NAME_WIDTH = 10


def run(results: Results, out: Path | None, of_one_text: bool, as_json: bool) -> None:
    """What `predict`, `certify` and `attack` print."""
    if as_json:
        answer = results[0].to_dict() if of_one_text and results else {}
        json_of(results.summary | {key: answer[key] for key in _ANSWER_KEYS if key in answer})
    elif of_one_text and results:
        one_text(results)
    else:
        summary(results, out)


def summary(results: Results, out: Path | None) -> None:
    """A run's figures. Predictions that go to no folder are listed first."""
    found = results.summary
    if found["command"] == "predict" and out is None:
        _first_predictions(results)
    line((headline(found), "bold"), f" ({duration(found['seconds'])})")
    if found["command"] != "predict":
        for verdict, count in found["verdicts"].items():
            if count:
                line((f"  {verdict:14}", _colour(verdict)), f"{count:>7,}")
        by_cap(found)
        _each_trick(found)
        line(f"Threat model: {threat_in_words(found)}.")
        _each_attacker(found)
        for sentence in filter(None, [*rules_in_words(results), coverage_in_words(found)]):
            line(sentence)
    if unread := unread_in_words(found):
        line(unread)
    if classes := class_table([("", found)], is_smoothed(found)):
        show_table(classes, CLASSES_SHOWN)
    if found["settings"].get("recipe"):
        _outside_the_threat(results)
    for caveat in caveats(found):
        line(caveat)
    if found.get("errors"):
        line(not_attacked(found["errors"]))
    if out is not None:
        line(f"The records are in {out}.")


def by_cap(figures: Figures, aside: str = "") -> None:
    """What a run with `--fewest` proved under each cap."""
    if shown := list(figures.get("certified_by_cap", {}).items())[1 : _CAPS_SHOWN + 1]:
        shares = ", ".join(f"{cap}: {share:.2%}" for cap, share in shown)
        aside += ", of all texts" * ("filter" in figures)
        line(f"Certified under each cap on swaps{aside}, at least: {shares}.")


def _each_trick(found: Figures) -> None:
    for name, left in found.get("filter", found).get("tricks", {}).items():
        if left is not None:
            line(f"  {name:22}{left:>8.2%} left")


def _each_attacker(found: Figures) -> None:
    for name, figures in found.get("threats", {}).items():
        verdicts = figures["verdicts"]
        share = f"{figures['certified_accuracy']:>7.2%}"
        line(
            (f"  {name:14}", "bold"),
            f"{verdicts['certified']:>7,}" if "filter" in found else share,
            " certified, ",
            f"{verdicts['falsified']:,} falsified, {verdicts['unknown']:,} unknown",
        )


def _outside_the_threat(results: Results) -> None:
    outside = [record for record in records_of(results) if "outside_threat" in record.details]
    if outside:
        recipe = results.summary["settings"]["recipe"]
        counts = len(outside), results.summary["verdicts"]["falsified"]
        cover = find_cover(outside, recipe)
        line(f"{recipe}: {describe_outside(*counts, 'that threat model', cover, recipe)}")


def _first_predictions(results: Results) -> None:
    for record in islice(records_of(results), _PREDICTIONS_SHOWN):
        start = one_line(record.text)[:_CHARACTERS_SHOWN]
        line((f"{_prediction(record):12} ", "bold"), start)
    if len(results) > _PREDICTIONS_SHOWN:
        line(f"... and {len(results) - _PREDICTIONS_SHOWN:,} more; --out DIR keeps them all.")


def _colour(verdict: str) -> str:
    return _COLOURS.get(verdict, "yellow")


def _prediction(record: Record) -> str:
    return "(abstains)" if record.prediction is None else str(record.prediction)


def _sentences(number: int) -> str:
    if number < 10**12:
        return counted(number, "sentence")
    exponent = math.log10(number)
    return f"about {10 ** (exponent % 1):.1f} x 10^{int(exponent)} sentences"


def one_text(results: Results, record: Record | None = None) -> None:
    """All that is known about one record, by default the first."""
    record = record or results[0]
    line("text        ", visible(record.text))
    line("prediction  ", (_prediction(record), "bold"), _which_model(record))
    if unread := record.details.get("unread_words"):
        line("unread      ", f"{counted(unread, 'word')}, because the model cuts long texts")
    for passage in record.details.get("passages", ()):
        line("caught by   ", visible(passage))
    if record.verdict is None:
        return
    threat = threat_of(results)
    details = record.details
    line("verdict     ", (record.verdict, f"bold {_colour(record.verdict)}"), _explanation(record))
    if record.verdict is Verdict.PASSED:
        return
    is_endless = any(attacker.disguises for attacker in threat.attackers)
    sentences = "every disguise" if is_endless else _sentences(threat.count(record.text))
    line("covers      ", f"{sentences} ({threat_in_words(results.summary)})")
    for sentence in rules_in_words(results):
        line("            ", sentence)
    if details.get("draws"):
        line(
            "votes       ",
            f"{details['votes']:,} of {details['draws']:,}, so p > {details['p_lower']:.4f}; "
            f"the threshold is {details['threshold']:.4f}",
        )
    if "safe_swaps" in details:
        line("safe from   ", f"any {counted(details['safe_swaps'], 'swap')}")
    if "threats" in details:
        for name, own in records_by_attacker(record).items():
            verdict = str(own.verdict)
            line("under       ", f"{name}: ", (verdict, _colour(verdict)), _explanation(own))
    if record.counterexample is not None:
        attacker = f" (under {details['broken_by']})" if "broken_by" in details else ""
        line("broken by   ", *_with_swaps_marked(record, threat), attacker)
    if "used" in details:
        line("tricks      ", ", ".join(details["used"]))
    for caveat in caveats(results.summary, record.verdict):
        line("note        ", caveat)


def _which_model(record: Record) -> str:
    if "unsmoothed_prediction" not in record.details:
        return ""
    return f" (smoothed; the unsmoothed model says {record.details['unsmoothed_prediction']})"


def _explanation(record: Record) -> str:
    if was_never_asked(record):
        # The run has already said how to settle it, which is the reason's last clause.
        return ": " + record.details["reason"].rsplit(";", 1)[0]
    if "reason" in record.details:
        return ": " + record.details["reason"]
    if record.verdict is Verdict.CERTIFIED and record.label is None:
        return ": the prediction is stable"
    return ""


def _with_swaps_marked(record: Record, threat: ThreatModel) -> list[Part]:
    swaps = swaps_in(record, threat)
    if swaps is None:
        return [shown_disguise(record)]
    parts: list[Part] = []
    for old, new in in_pieces(record.text, swaps):
        parts += [old] if new is None else ["[", (old, "red"), " -> ", (new, "bold green"), "]"]
    return parts


def show_table(table: TextTable, most_lines: int | None = None) -> None:
    """A table and its footnote. Past `most_lines`, the rest are counted."""
    shown = Table(box=None, pad_edge=False)
    for number, title in enumerate(table.header):
        above = styled(table.above[number]) + "\n" if table.above else Text()
        is_name = number < table.names
        # A narrow terminal folds names. It never folds a figure, or cuts one off.
        longest = max(len(cells[number]) for cells in [table.header, *table.body])
        shown.add_column(
            above + title,
            justify="left" if is_name else "right",
            overflow="fold",
            min_width=min(longest, _LEAST_NAME_WIDTH) if is_name else longest,
        )
    for cells in table.body[:most_lines]:
        shown.add_row(*map(styled, cells))
    show(shown, None if Console().is_terminal else _PIPE_WIDTH)
    if shown.row_count < len(table.body):
        line(
            f"... and {len(table.body) - shown.row_count:,} that do no worse; --json has them all."
        )
    if table.footnote:
        line(table.footnote)
