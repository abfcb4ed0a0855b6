"""Results on standard output. Users' text is never read as markup or as terminal controls."""

import json
import math
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..reporting import tables
from ..reporting.collected import Results, headline, threat_of
from ..results import Record
from ..support.console import duration, printable
from ..support.processes import processes
from ..threat.model import swaps_between

_COLOURS = {"certified": "green", "falsified": "red", "misclassified": "magenta"}
_PREDICTIONS_SHOWN = 10


def _print(content: Text | Table, width: int | None = None) -> None:
    if processes().rank == 0:
        Console(highlight=False, width=width).print(content, soft_wrap=isinstance(content, Text))


def _text(*parts: str | tuple[str, str]) -> Text:
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(words), style) for words, style in pairs))


def line(*parts: str | tuple[str, str]) -> None:
    _print(_text(*parts))


def json_of(value: Any) -> None:
    if processes().rank == 0:
        print(json.dumps(value, indent=1))


def _threat_words(summary: dict[str, Any]) -> str:
    threat = summary["threat_model"]
    cap = "" if threat["max_swaps"] is None else f", at most {threat['max_swaps']} swaps"
    confidence = summary["settings"].get("confidence")
    level = f", {confidence * 100:g}% confidence for each text" if confidence else ""
    return f"table {threat['table']}{cap}{level}"


def summary(results: Results, out: Path | None) -> None:
    found = results.summary
    if found["command"] == "predict" and out is None:
        for record in islice(results, _PREDICTIONS_SHOWN):
            line((f"{_prediction(record):12} ", "bold"), " ".join(record.text.split())[:100])
        if len(results) > _PREDICTIONS_SHOWN:
            line(f"... and {len(results) - _PREDICTIONS_SHOWN:,} more; --out DIR keeps them all.")
    line((headline(found), "bold"), f" ({duration(found['seconds'])})")
    if found["command"] != "predict":
        for verdict, count in found["verdicts"].items():
            if count:
                line((f"  {verdict:14}", _COLOURS.get(verdict, "yellow")), f"{count:>7,}")
        line(f"Threat model: {_threat_words(found)}.")
    if found.get("errors"):
        line(f"{found['errors']:,} texts could not be attacked, and do not count as robust.")
    if out is not None:
        line(f"The records are in {out}.")


def _prediction(record: Record) -> str:
    return "(abstains)" if record.prediction is None else str(record.prediction)


def _count(number: int) -> str:
    if number < 10**12:
        return f"{number:,}"
    exponent = math.log10(number)
    return f"about {10 ** (exponent % 1):.1f} x 10^{int(exponent)}"


def one_text(results: Results, record: Record | None = None) -> None:
    record = record or results[0]
    line("text        ", record.text)
    line("prediction  ", (_prediction(record), "bold"))
    if record.verdict is None:
        return
    threat, details = threat_of(results), record.details
    why = f": {details['reason']}" if "reason" in details else ""
    line("verdict     ", (record.verdict, f"bold {_COLOURS.get(record.verdict, 'yellow')}"), why)
    count = threat.count(record.text)
    sentences = f"{_count(count)} sentence{'s' * (count != 1)}"
    line("covers      ", f"{sentences} ({_threat_words(results.summary)})")
    if details.get("draws"):
        line(
            "votes       ",
            f"{details['votes']:,} of {details['draws']:,}, so p > {details['p_lower']:.4f}; "
            f"the threshold is {details['threshold']:.4f}",
        )
    if record.counterexample is not None:
        parts: list[str | tuple[str, str]] = []
        end = 0
        for swap in swaps_between(record.text, record.counterexample, threat.words) or []:
            parts += [record.text[end : swap.start], "[", (swap.old, "red"), " -> "]
            parts += [(swap.new, "bold green"), "]"]
            end = swap.stop
        line("broken by   ", *parts, record.text[end:])


def comparison(rows: list[dict[str, Any]], notes: Iterable[str]) -> None:
    for group in tables.by_model(rows):
        title = _text(
            (group[0]["model"], "bold"), f" on {group[0]['data']}, table {group[0]['table']}"
        )
        _print(title)
        header, *body = tables.cells(group, named=False)
        table = Table(box=None, pad_edge=False)
        for index, name in enumerate(header):
            table.add_column(name, justify="right" if index else "left", overflow="fold")
        for cells in body:
            table.add_row(*map(_text, cells))
        _print(table, None if Console().is_terminal else 200)
        line("")
    for note in notes:
        line(note)
