"""Verdicts and records. A folder of results holds the records of one run, and its summary."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..support.files import damaged
from ..support.label_values import Label
from ..support.pairs import Pair, as_list, from_list

if TYPE_CHECKING:
    from .types import AttackerDetails, Details

RECORDS = "records.jsonl"
SUMMARY = "summary.json"
RUN = "run.json"
# The `error` of an attack that TextAttack skipped on a text that the model gets right.
GOAL_ALREADY_MET = "the recipe's goal holds for the text as it is, so no search ran"
# The name of the bound, and of the proof, that asks the model about every string.
EXHAUSTIVE = "exhaustive"


class Verdict(StrEnum):
    """What `certify` or `attack` found for one text. Each verdict equals its name in lower case.

    A text without a label is judged against the model's own prediction.

    Attributes:
        CERTIFIED: Correct, and proved to stay so. For a smoothed model, at the stated confidence.
        FALSIFIED: Correct, but the record's counterexample changes the prediction.
        MISCLASSIFIED: Wrong on the text as it is.
        UNKNOWN: Correct, and neither proved nor broken. Any doubt gives this verdict.
        ABSTAINED: A smoothed model's vote was too close to call.
        PASSED: Under `flag`, a harmless text that is not flagged. It has no attacker.

    Example:
        >>> verdict = tac.load("runs/demo/model").certify("A good film").verdict
        >>> verdict is tac.Verdict.CERTIFIED and verdict == "certified"
        True
    """

    CERTIFIED = "certified"
    FALSIFIED = "falsified"
    MISCLASSIFIED = "misclassified"
    UNKNOWN = "unknown"
    ABSTAINED = "abstained"
    PASSED = "passed"

    def __repr__(self) -> str:
        return repr(self.value)


_WORST_FIRST: list[Verdict | None] = [
    Verdict.ABSTAINED,
    Verdict.MISCLASSIFIED,
    Verdict.FALSIFIED,
    Verdict.UNKNOWN,
    Verdict.CERTIFIED,
]


@dataclass(frozen=True)
class Record:
    """What was found for one text. It does not depend on the other texts of the run.

    Args:
        index: The text's row among the examples of the data, from 0.
        text: The text, as it was read. For a pair, this and `counterexample` are lists of two.
        label: Its true class as the model spells it, or None if the data gives none.
        prediction: The model's class, or None where a smoothed model abstained.
        verdict: None from `predict`.
        counterexample: For a `falsified` text, a string inside the threat model on which the
            model was run and gave another class. Otherwise None.
        details: The evidence, such as `proof` or `reason`. docs/formats.md lists the keys.

    Example:
        >>> model = tac.load("runs/demo/model")
        >>> record = model.certify("A good film", "positive", synonyms={"good": ["bad"]})
        >>> record.prediction, record.verdict, record.counterexample
        ('positive', 'falsified', 'A bad film')
    """

    index: int
    text: str
    label: Label | None
    prediction: Label | None
    verdict: Verdict | None = None
    counterexample: str | None = None
    details: Details = field(default_factory=lambda: cast("Details", {}))

    @property
    def correct(self) -> bool:
        """Whether the prediction is the label. Without a label, whether there is a prediction.

        Example:
            >>> tac.Record(0, "A good film", "negative", "positive").correct
            False
        """
        return self.prediction is not None and self.label in (None, self.prediction)

    def to_dict(self) -> dict[str, Any]:
        """The record as a line of `records.jsonl` has it, with the details among the other keys.

        Example:
            >>> tac.Record(0, "Good", 1, 1, details={"probability": 0.9}).to_dict()
            {'index': 0, 'text': 'Good', 'label': 1, 'prediction': 1, 'probability': 0.9}
        """
        line: dict[str, Any] = {
            "index": self.index,
            "text": self.text,
            "label": self.label,
            "prediction": self.prediction,
        }
        if self.verdict is not None:
            line |= {"verdict": self.verdict.value, "counterexample": self.counterexample}
        line |= self.details
        return _with_texts(line, as_list) if isinstance(self.text, Pair) else line

    def __repr__(self) -> str:
        values = {part.name: getattr(self, part.name) for part in fields(self)}
        values["details"] = without_tree(self.details)
        shown = ", ".join(f"{name}={value!r}" for name, value in values.items())
        return f"Record({shown})"


def _with_texts(line: Mapping[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    """A record's line, with `convert` applied to its text and to each counterexample."""
    texts = {key: convert(line[key]) for key in ("text", "counterexample") if line.get(key)}
    if threats := line.get("threats"):
        texts["threats"] = {name: _with_texts(found, convert) for name, found in threats.items()}
    return {**line, **texts}


def for_users(record: Record) -> Record:
    """With lists for the strings of a pair."""
    return _record_of(record.to_dict()) if isinstance(record.text, Pair) else record


def without_tree(entries: Mapping[str, Any]) -> dict[str, Any]:
    """A record's details without its search tree, or any attacker's. A tree can be very long."""
    kept = {key: value for key, value in entries.items() if key != "tree"}
    if "threats" in kept:
        kept["threats"] = {name: without_tree(found) for name, found in kept["threats"].items()}
    return kept


def joint_record(by_attacker: Mapping[str, Record]) -> Record:
    """One text's record under several attackers, from its record under each.

    It is falsified if any breaks it, and certified only if it is certified under all.
    """
    findings: dict[str, AttackerDetails] = {
        name: {"verdict": record.verdict, "counterexample": record.counterexample, **record.details}
        for name, record in by_attacker.items()
    }
    name, deciding = min(by_attacker.items(), key=lambda pair: _severity(pair[1]))
    details: Details = {}
    for key in ("unsmoothed_prediction", "unread_words"):
        if key in deciding.details:
            details[key] = deciding.details[key]
    if deciding.verdict is Verdict.FALSIFIED:
        details["broken_by"] = name
    elif "reason" in deciding.details:
        details["reason"] = f"{deciding.details['reason']} (under {name})"
    if "safe_swaps" in deciding.details:
        details["safe_swaps"] = _joint_safe_swaps(list(by_attacker.values()))
    if "breaking_swaps" in deciding.details:
        details["breaking_swaps"] = deciding.details["breaking_swaps"]
    return replace(deciding, details=details | {"threats": findings})


def _severity(record: Record) -> tuple[int, int]:
    """The worst verdict comes first, and of two counterexamples the one with fewer swaps."""
    return _WORST_FIRST.index(record.verdict), record.details.get("breaking_swaps") or 0


def _joint_safe_swaps(records: list[Record]) -> int:
    """An attacker against whom the text is certified breaks it under no cap of the run."""
    limiting = [record for record in records if record.verdict is not Verdict.CERTIFIED]
    caps = [record.details["safe_swaps"] for record in limiting or records]
    return min(caps) if limiting else max(caps)


def records_by_attacker(record: Record) -> dict[str, Record]:
    """The inverse of `joint_record`."""
    records = {}
    for name, finding in record.details["threats"].items():
        details: Any = dict(finding)
        verdict = Verdict(details.pop("verdict"))
        counterexample = details.pop("counterexample")
        records[name] = replace(
            record, verdict=verdict, counterexample=counterexample, details=details
        )
    return records


def parse_record(line: bytes) -> Record:
    content = json.loads(line)
    if isinstance(content["text"], list):
        content = _with_texts(content, from_list)
    if not isinstance(content["index"], int) or not isinstance(content["text"], str):
        raise TypeError("a record has a whole number as its index, and a text")
    return _record_of(content)


def _record_of(content: Any) -> Record:
    verdict = content.pop("verdict", None)
    return Record(
        index=content.pop("index"),
        text=content.pop("text"),
        label=content.pop("label"),
        prediction=content.pop("prediction"),
        verdict=None if verdict is None else Verdict(verdict),
        counterexample=content.pop("counterexample", None),
        details=content,
    )


def read_records(path: Path) -> Iterator[Record]:
    """The records of a file. A last line without a line break, left by a crash, is ignored."""
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.endswith(b"\n"):
                    yield parse_record(line)
            except (ValueError, KeyError, TypeError, AttributeError):
                raise damaged(path, f"line {number} is not a record") from None
