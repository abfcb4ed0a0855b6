"""Counterexamples as a file to train on, in the columns of the data that they came from."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from ...support.console import note
from ...support.errors import InputError
from ...support.files.writing import write_output
from ...support.pairs import SECOND, texts_of
from ...tabular.delimited import guarded
from ..evaluations import Evaluation, example_key
from .counterexamples import successes

_PLAIN_COLUMNS: dict[str, Any] = {
    "names": ["text", "label"],
    "text": 0,
    "label": 1,
    "spellings": {},
}
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def save_training_data(path: Path, evaluations: list[Evaluation]) -> int:
    """Write each distinct counterexample with the label that it should have had, and count them."""
    suffix = path.suffix.lower()
    if suffix not in (*_SEPARATORS, ".jsonl"):
        raise InputError(f"Cannot tell what to write to {path}. End it in .csv, .tsv or .jsonl.")
    found = [(record, _columns(each)) for each in evaluations for _, record in successes(each)]
    columns, *others = [own for _, own in found] or [_columns(evaluations[0])]
    for other in others:
        if any(other.get(key) != columns.get(key) for key in ("names", "text", SECOND, "label")):
            raise InputError(
                f"The data sets have different columns, {columns['names']} and {other['names']}, "
                "so their counterexamples cannot share a file. Report on one at a time."
            )

    pairs = {}
    for record, own in sorted(found, key=lambda pair: pair[0].index):
        _, label = example_key(record)
        pairs[record.counterexample, own["spellings"].get(str(label), label)] = record.label is None
    rows = []
    for text, label in pairs:
        row: list[Any] = [None] * len(columns["names"])
        row[columns["text"]] = text
        if SECOND in columns:
            row[columns["text"]], row[columns[SECOND]] = texts_of(text or "")
        row[columns["label"]] = label
        rows.append(row)

    if suffix == ".jsonl":
        lines = (json.dumps(dict(zip(columns["names"], row, strict=True))) for row in rows)
        _write_new(path, "".join(f"{line}\n" for line in lines))
    else:
        _write_for_spreadsheets(path, [columns["names"], *rows], _SEPARATORS[suffix])
    if guessed := sum(pairs.values()):
        note(f"{guessed:,} of the texts have no label, and were given the model's own answer.")
    return len(rows)


def _columns(evaluation: Evaluation) -> dict[str, Any]:
    """The data's own, with one for labels if it has none. A log does not record any."""
    described = (run.summary["data"].get("columns") for run in evaluation.own_runs)
    columns = next(filter(None, described), _PLAIN_COLUMNS)
    if columns["label"] is not None:
        return columns
    name = "label"
    while name in columns["names"]:
        name = f"predicted_{name}"
    return columns | {"names": [*columns["names"], name], "label": len(columns["names"])}


def _write_for_spreadsheets(path: Path, rows: list[list[Any]], separator: str) -> None:
    safe = [[guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(safe)
    _write_new(path, text.getvalue())
    if safe != rows:
        note(
            "Cells that start with =, +, - or @ got an apostrophe and a backslash, so that no "
            "spreadsheet runs them. --data takes those off again. A .jsonl file has none."
        )


def _write_new(path: Path, content: str) -> None:
    """The file looks like the user's own data, so no other content is ever replaced."""
    encoded = content.encode("utf-8", "backslashreplace")
    if path.is_file() and path.stat().st_size and path.read_bytes() != encoded:
        raise InputError(
            f"{path} exists and holds something else, so it was left as it is. Write to another "
            "file, or move that one away."
        )
    write_output(path, content)
