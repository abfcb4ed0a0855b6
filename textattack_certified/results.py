"""Verdicts, records and summaries, and the folders that hold them."""

import heapq
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from .labels import Label
from .support.errors import InputError
from .support.files import damaged, read_versioned

FORMAT_VERSION = 1
RECORDS, SUMMARY, RUN = "records.jsonl", "summary.json", "run.json"


class Verdict(StrEnum):
    CERTIFIED = "certified"
    FALSIFIED = "falsified"
    MISCLASSIFIED = "misclassified"
    UNKNOWN = "unknown"
    ABSTAINED = "abstained"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Record:
    """What was found for one text. `details` holds the evidence; docs/formats.md lists its keys.

    `prediction` is None where a smoothed model abstained, and `verdict` is None from `predict`.
    """

    index: int
    text: str
    label: Label | None
    prediction: Label | None
    verdict: Verdict | None = None
    counterexample: str | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def correct(self) -> bool:
        """A text without a label is judged against the model's own prediction."""
        return self.prediction is not None and self.label in (None, self.prediction)

    def to_dict(self) -> dict[str, Any]:
        """The record as a line of `records.jsonl` has it."""
        line = {
            "index": self.index,
            "text": self.text,
            "label": self.label,
            "prediction": self.prediction,
        }
        if self.verdict is not None:
            line |= {"verdict": self.verdict.value, "counterexample": self.counterexample}
        return line | self.details


def survived(record: Record) -> bool:
    """Whether an attack ran to its end on a correct text and did not break it."""
    return record.verdict is Verdict.UNKNOWN and "error" not in record.details


def parse_record(line: bytes) -> Record:
    content = json.loads(line)
    own = [content.pop(key) for key in ("index", "text", "label", "prediction")]
    verdict, counterexample = content.pop("verdict", None), content.pop("counterexample", None)
    return Record(
        own[0], own[1], own[2], own[3], verdict and Verdict(verdict), counterexample, content
    )


def read_records(path: Path) -> Iterator[Record]:
    """The whole lines of a file. A last line without its end was cut off by a crash."""
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.endswith(b"\n"):
                    yield parse_record(line)
            except (ValueError, KeyError, TypeError, AttributeError):
                raise damaged(path, f"line {number} is not a record") from None


def merge_records(streams: Iterable[Iterable[Record]]) -> Iterator[Record]:
    """Streams in the order of their indices as one, each index once."""
    last = -1
    for record in heapq.merge(*streams, key=lambda record: record.index):
        if record.index != last:
            last = record.index
            yield record


def read_summary(folder: Path) -> dict[str, Any]:
    if not (folder / SUMMARY).is_file():
        unfinished = (folder / RUN).exists()
        remedy = "Run its command again to finish it" if unfinished else "Give the --out of a run"
        raise InputError(f"{folder} holds no finished results: it has no {SUMMARY}. {remedy}.")
    summary = read_versioned(folder / SUMMARY, "results", FORMAT_VERSION)
    keys = {"command", "examples", "model", "threat_model", "data", "settings", "seconds"}
    if not keys <= summary.keys() or not (folder / RECORDS).is_file():
        raise damaged(folder, f"{RECORDS} or a part of {SUMMARY} is missing")
    return summary


class Tally:
    """The figures of a summary, counted one record at a time."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._counts: Counter[str] = Counter()
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        counts = self._counts
        counts["examples"] += 1
        counts["labelled"] += record.label is not None
        counts["correct"] += record.correct
        counts["survived"] += survived(record)
        counts["errors"] += "error" in record.details
        if record.verdict is not None:
            counts[record.verdict.value] += 1

    def figures(self, command: str) -> dict[str, Any]:
        counts, total = self._counts, max(self._counts["examples"], 1)
        figures: dict[str, Any] = {
            "examples": counts["examples"],
            "labelled": counts["labelled"],
            "clean_accuracy": counts["correct"] / total,
        }
        if command == "certify":
            figures["certified_accuracy"] = counts["certified"] / total
        elif command == "attack":
            figures |= {"attack_accuracy": counts["survived"] / total, "errors": counts["errors"]}
        verdicts = () if command == "predict" else Verdict
        return figures | {
            "verdicts": {verdict.value: counts[verdict.value] for verdict in verdicts}
        }


def identity(summary: dict[str, Any]) -> dict[str, Any]:
    """What two runs must share for their records to be mixed. Names and paths may differ."""
    return {
        "command": summary["command"],
        "model": summary["model"]["fingerprint"],
        "table": summary["threat_model"]["table_fingerprint"],
        "max_swaps": summary["threat_model"]["max_swaps"],
        "data": {key: value for key, value in summary["data"].items() if key != "name"},
        "settings": summary["settings"],
    }
