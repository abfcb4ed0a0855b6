"""The CSV logs of `textattack attack --log-to-csv`.

They have no row numbers and mark swaps with [[ ]], so their rows are matched by text.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...labels import Label, whole_number
from ...results import GOAL_ALREADY_MET, Record, Verdict
from ...support.errors import InputError, excerpt
from ...support.pairs import Pair
from ...tabular import delimited
from ...tabular.decoding import TextFile, detect_encoding
from ...threats.model import ThreatModel
from ...threats.words import substitute

_COLUMNS = (
    "original_text",
    "perturbed_text",
    "original_output",
    "ground_truth_output",
    "result_type",
)
_ANSWER_COLUMN = "perturbed_output"
_RESULT_TYPES = ("successful", "failed", "skipped")
SAME_ANSWER = "the log calls it a success, but the answer did not change"
_COLOUR = re.compile(r"<font color = \w+>|</font>|\x1b\[[0-9]+m")
_HEADING = re.compile(r"\n[^\n:]+: ")
_WHITESPACE = re.compile(r"\s+")


class LoggedAttack(NamedTuple):
    """A row of a log. Both texts still have the [[ ]] around their swaps. Classes are numbers.

    `answer` is the class of the changed text, or None if the log does not show it.
    """

    original: str
    perturbed: str
    predicted: int
    truth: int
    result_type: str
    answer: int | None

    @property
    def is_success(self) -> bool:
        """Whether the answer changed. An attack may aim for less than that, or for more."""
        if self.answer is None:
            return self.result_type == "successful"
        return self.answer != self.predicted

    def shows(self, answer: int) -> bool:
        """Whether this is the logged answer on the changed text, as far as the log tells."""
        if self.answer is None:
            return (answer != self.predicted) == self.is_success
        return answer == self.answer


def _names(cells: Sequence[str]) -> list[str]:
    return [cell.strip().lower().replace(" ", "_") for cell in cells]


def read_log(path: Path) -> list[LoggedAttack]:
    def is_header(cells: Sequence[str]) -> bool:
        return set(_COLUMNS) <= set(_names(cells))

    file = TextFile(path, str(path), detect_encoding(path))
    records = delimited.records(file, delimited.sniff(file, is_header)[0])
    header = next((_names(cells) for _, cells in records if is_header(cells)), None)
    rows = []
    for line, cells in records:
        if not any(map(str.strip, cells)) or is_header(cells):
            continue
        named = dict(zip(header or (), cells, strict=False))
        original, perturbed, *numbers, kind = (named.get(column, "") for column in _COLUMNS)
        predicted, truth = map(whole_number, numbers)
        result_type = kind.strip().lower()
        if predicted is None or truth is None or result_type not in _RESULT_TYPES:
            raise InputError(
                f"{path}, line {line}: this is not a row of an attack on a classifier (its "
                f"result_type is {excerpt(kind)}). Give the log as TextAttack wrote it."
            )
        answer = whole_number(named.get(_ANSWER_COLUMN, ""))
        rows.append(
            LoggedAttack(_plain(original), _plain(perturbed), predicted, truth, result_type, answer)
        )
    if not rows:
        raise InputError(
            f"{path} holds no rows of a TextAttack log. Give a file from `textattack attack "
            "--log-to-csv`, or the folder of a run."
        )
    return rows


def _plain(text: str) -> str:
    """Without a log's colours, and with its spelling of a line break undone."""
    return _COLOUR.sub("", text).replace("<SPLIT>", "\n")


def as_pairs(rows: list[LoggedAttack]) -> list[LoggedAttack]:
    """A log writes each text of a pair after its column's name, which is the same in every row."""
    headings = Counter(
        each for row in rows for each in dict.fromkeys(_HEADING.findall(row.original))
    )
    if not headings:
        return rows
    ((second, _),) = headings.most_common(1)

    def pair(text: str) -> str:
        first, _, rest = text.partition(second)
        return Pair.of(first.partition(": ")[2], rest)

    return [
        row._replace(original=pair(row.original), perturbed=pair(row.perturbed)) for row in rows
    ]


def text_key(text: str) -> str:
    """What a text and its marked form in a log have in common."""
    without_brackets = text.replace("[", "").replace("]", "")
    return _WHITESPACE.sub(" ", _plain(without_brackets)).strip()


def as_records(
    rows: Iterable[LoggedAttack],
    known: dict[str, Record],
    labels: Sequence[Label],
    threat: ThreatModel,
) -> list[Record]:
    """`known` holds our own records by `text_key`. They give back a text's own brackets."""

    def label(number: int) -> Label:
        return labels[number] if 0 <= number < len(labels) else number

    records = []
    for number, row in enumerate(rows):
        match = known.get(text_key(row.original))
        index = match.index if match else number
        text = match.text if match else _unmarked(row.original)
        text = Pair(text) if isinstance(row.original, Pair) else text
        record = Record(index, text, label(row.truth), label(row.predicted), Verdict.UNKNOWN)
        if row.is_success:
            changed = changed_text(text, row, threat)
            record = replace(record, verdict=Verdict.FALSIFIED, counterexample=changed)
        elif not record.correct:
            record = replace(record, verdict=Verdict.MISCLASSIFIED)
        elif row.result_type == "skipped":
            record.details["error"] = GOAL_ALREADY_MET
        elif row.result_type == "successful":
            record.details["reason"] = SAME_ANSWER
        records.append(record)
    return records


def _unmarked(text: str) -> str:
    return text.replace("[[", "").replace("]]", "")


def changed_text(text: str, row: LoggedAttack, threat: ThreatModel) -> str:
    """The log's changed text, with the brackets and spacing of `text` if only words changed."""
    marked = row.perturbed
    spans = threat.words.spans(text)
    words = threat.words.split(marked)
    if len(spans) == len(words):
        candidate = substitute(text, spans, dict(enumerate(words)))
        if text_key(candidate) == text_key(marked):
            return candidate
    return _unmarked(marked)
