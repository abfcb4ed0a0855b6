"""The CSV logs of `textattack attack --log-to-csv`.

They have no row numbers and mark swaps with [[ ]], so their rows are matched by text.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..labels import Label, whole_number
from ..results import Record, Verdict
from ..support import delimited
from ..support.decoding import detect_encoding
from ..support.errors import InputError, excerpt
from ..threat.words import splitter, substitute

_COLUMNS = (
    "original_text",
    "perturbed_text",
    "original_output",
    "ground_truth_output",
    "result_type",
)
_VERDICTS = {
    "successful": Verdict.FALSIFIED,
    "failed": Verdict.UNKNOWN,
    "skipped": Verdict.MISCLASSIFIED,
}
_COLOUR = re.compile(r"<font color = \w+>|</font>|\x1b\[[0-9]+m")


class LogRow(NamedTuple):
    original: str
    perturbed: str
    predicted: int
    truth: int
    verdict: Verdict


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower().replace(" ", "_") for cell in cells]


def read_log(path: Path) -> list[LogRow]:
    def is_header(cells: list[str]) -> bool:
        return set(_COLUMNS) <= set(_names(cells))

    encoding = detect_encoding(path)
    records = delimited.records(path, encoding, delimited.sniff(path, encoding, is_header)[0])
    header = next((_names(cells) for _, cells in records if is_header(cells)), None)
    rows = []
    for line, cells in records:
        if not any(map(str.strip, cells)) or is_header(cells):
            continue
        named = dict(zip(header or (), cells, strict=False))
        original, perturbed, *numbers, kind = (named.get(column, "") for column in _COLUMNS)
        predicted, truth = map(whole_number, numbers)
        if predicted is None or truth is None or kind.strip().lower() not in _VERDICTS:
            raise InputError(
                f"{path}, line {line}: this is not a row of an attack on a classifier (its "
                f"result_type is {excerpt(kind)}). Give the log as TextAttack wrote it."
            )
        texts = (_COLOUR.sub("", text).replace("<SPLIT>", "\n") for text in (original, perturbed))
        rows.append(
            LogRow(next(texts), next(texts), predicted, truth, _VERDICTS[kind.strip().lower()])
        )
    if not rows:
        raise InputError(
            f"{path} holds no rows of a TextAttack log. Give a file from `textattack attack "
            "--log-to-csv`, or the folder of a run."
        )
    return rows


def text_key(text: str) -> str:
    """What a text and its marked form in a log have in common."""
    bare = text.replace("[", "").replace("]", "").replace("<SPLIT>", "\n")
    return " ".join(_COLOUR.sub("", bare).split())


def as_records(
    rows: Iterable[LogRow], known: dict[str, Record], labels: Sequence[Label]
) -> list[Record]:
    """`known` holds our own records by `text_key`. They give back a text's own brackets."""
    records = []
    for number, row in enumerate(rows):
        match = known.get(text_key(row.original))
        text = match.text if match else _unmarked(row.original)
        changed = _restored(text, row.perturbed) if row.verdict is Verdict.FALSIFIED else None
        truth, predicted = (
            labels[c] if 0 <= c < len(labels) else c for c in (row.truth, row.predicted)
        )
        records.append(
            Record(match.index if match else number, text, truth, predicted, row.verdict, changed)
        )
    return records


def _unmarked(text: str) -> str:
    return text.replace("[[", "").replace("]]", "")


def _restored(text: str, marked: str) -> str:
    spans, words = splitter().spans(text), splitter().split(marked)
    if len(spans) == len(words):
        candidate = substitute(text, spans, dict(enumerate(words)))
        if text_key(candidate) == text_key(marked):
            return candidate
    return _unmarked(marked)
