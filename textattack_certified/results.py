"""Verdicts, records and summaries, and the folders that hold them."""

import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from .labels import Label, whole_number
from .support.errors import InputError
from .support.files import damaged, read_versioned

# Results are written in the oldest format that holds them. Format 2 is for a threat that is more
# than a table. In format 3, clean accuracy leaves out the texts that have no label.
FORMAT_VERSION = 3
RECORDS = "records.jsonl"
SUMMARY = "summary.json"
RUN = "run.json"
# The key of a record's search tree. It can be very long, so it is stored and never shown.
TREE = "tree"
# The key, in a record and in a summary, of what was found under each of several attackers.
THREATS = "threats"
# In a record of `attack --recipe`: how its counterexample leaves the run's threat model.
OUTSIDE_THREAT = "outside_threat"
# The `error` of an attack that TextAttack skipped on a text that the model gets right.
GOAL_ALREADY_MET = "the recipe's goal holds for the text as it is, so no search ran"
# The name of the bound, and of the proof, that asks the model about every string.
EXHAUSTIVE = "exhaustive"
# A record's keys for the largest cap proved, and for the swaps in its counterexample.
SAFE_SWAPS = "safe_swaps"
BREAKING_SWAPS = "breaking_swaps"
# A record's key for the class that a smoothed model's base classifier gives the text itself.
UNSMOOTHED = "unsmoothed_prediction"
# A record's key for the number of its words that the model never read, if there are any.
UNREAD_WORDS = "unread_words"
# A summary lists at least this many caps, if its run reaches them.
_CAPS_LISTED = 10
# Results that name no version of the rules were decided under the first.
FIRST_RULES = 1
# What a summary says of its data that two copies of the same texts and labels need not share.
_OF_THE_FILE = ("name", "columns")


class Verdict(StrEnum):
    """What `certify` or `attack` found for one text. Each verdict equals its name in lower case.

    A text without a label is judged against the model's own prediction.

    Attributes:
        CERTIFIED: Correct, and proved to stay so. For a smoothed model, at the stated confidence.
        FALSIFIED: Correct, but the record's counterexample changes the prediction.
        MISCLASSIFIED: Wrong on the text as it is.
        UNKNOWN: Correct, and neither proved nor broken. Any doubt gives this verdict.
        ABSTAINED: A smoothed model's vote was too close to call.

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
        text: The text, as it was read.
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
    details: dict[str, Any] = field(default_factory=dict)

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
        line = {
            "index": self.index,
            "text": self.text,
            "label": self.label,
            "prediction": self.prediction,
        }
        if self.verdict is not None:
            line |= {"verdict": self.verdict.value, "counterexample": self.counterexample}
        return line | self.details

    def __repr__(self) -> str:
        values = {part.name: getattr(self, part.name) for part in fields(self)}
        values["details"] = without_tree(self.details)
        shown = ", ".join(f"{name}={value!r}" for name, value in values.items())
        return f"Record({shown})"


def without_tree(entries: dict[str, Any]) -> dict[str, Any]:
    """A record's details without its search tree, or any attacker's."""
    kept = {key: value for key, value in entries.items() if key != TREE}
    if THREATS in kept:
        kept[THREATS] = {name: without_tree(found) for name, found in kept[THREATS].items()}
    return kept


def joint_record(by_attacker: Mapping[str, Record]) -> Record:
    """One text's record under several attackers, from its record under each.

    It is falsified if any breaks it, and certified only if it is certified under all.
    """
    findings = {}
    for name, record in by_attacker.items():
        finding = {"verdict": record.verdict, "counterexample": record.counterexample}
        findings[name] = finding | record.details
    name, deciding = min(by_attacker.items(), key=lambda pair: _severity(pair[1]))
    of_the_text = (UNSMOOTHED, UNREAD_WORDS)
    details = {key: deciding.details[key] for key in of_the_text if key in deciding.details}
    if deciding.verdict is Verdict.FALSIFIED:
        details["broken_by"] = name
    elif "reason" in deciding.details:
        details["reason"] = f"{deciding.details['reason']} (under {name})"
    if SAFE_SWAPS in deciding.details:
        details[SAFE_SWAPS] = _joint_safe_swaps(list(by_attacker.values()))
    if BREAKING_SWAPS in deciding.details:
        details[BREAKING_SWAPS] = deciding.details[BREAKING_SWAPS]
    return replace(deciding, details=details | {THREATS: findings})


def _severity(record: Record) -> tuple[int, int]:
    """The worst verdict comes first, and of two counterexamples the one with fewer swaps."""
    return _WORST_FIRST.index(record.verdict), record.details.get(BREAKING_SWAPS) or 0


def _joint_safe_swaps(records: list[Record]) -> int:
    """An attacker against whom the text is certified breaks it under no cap of the run."""
    limiting = [record for record in records if record.verdict is not Verdict.CERTIFIED]
    caps = [record.details[SAFE_SWAPS] for record in limiting or records]
    return min(caps) if limiting else max(caps)


def records_by_attacker(record: Record) -> dict[str, Record]:
    """The inverse of `joint_record`."""
    records = {}
    for name, finding in record.details[THREATS].items():
        details = dict(finding)
        verdict = Verdict(details.pop("verdict"))
        counterexample = details.pop("counterexample")
        records[name] = replace(
            record, verdict=verdict, counterexample=counterexample, details=details
        )
    return records


def survived(record: Record) -> bool:
    """Whether an attack ran to its end on a correct text and did not break it."""
    return record.verdict is Verdict.UNKNOWN and "error" not in record.details


def parse_record(line: bytes) -> Record:
    content = json.loads(line)
    if not isinstance(content["index"], int) or not isinstance(content["text"], str):
        raise TypeError("a record has a whole number as its index, and a text")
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


def merge_records(streams: Iterable[Iterable[Record]]) -> Iterator[Record]:
    """Join streams that are each sorted by index into one such stream, with each index once."""
    last = -1
    for record in heapq.merge(*streams, key=lambda record: record.index):
        if record.index != last:
            last = record.index
            yield record


def read_summary(folder: Path) -> dict[str, Any]:
    """The summary of a finished run. `Results` also compares it with the number of records."""
    if not (folder / SUMMARY).is_file():
        unfinished = (folder / RUN).exists()
        remedy = "Run its command again to finish it" if unfinished else "Give the --out of a run"
        raise InputError(f"{folder} holds no finished results: it has no {SUMMARY}. {remedy}.")
    summary = read_versioned(folder / SUMMARY, "results", FORMAT_VERSION)
    keys = {"command", "examples", "model", "threat_model", "data", "settings", "seconds"}
    if not keys <= summary.keys() or not (folder / RECORDS).is_file():
        raise damaged(folder, f"{RECORDS} or a part of {SUMMARY} is missing")
    try:
        identity(summary)
    except (KeyError, TypeError, AttributeError):
        raise damaged(folder, f"a part of {SUMMARY} is missing") from None
    return summary


class Tally:
    """The figures of a summary, counted one record at a time."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._counts: Counter[str] = Counter()
        self._by_attacker: dict[str, Counter[str]] = {}
        # How many texts have each verdict and `safe_swaps`, in a run with `--fewest`.
        self._safe_swaps: Counter[tuple[Verdict | None, int]] = Counter()
        self._by_class: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._predictions: Counter[str] = Counter()
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        counts = self._counts
        _count(record, counts)
        if record.label is not None:
            _count(record, self._by_class[str(record.label)])
        if record.prediction is not None:
            self._predictions[str(record.prediction)] += 1
        if BREAKING_SWAPS in record.details:
            self._safe_swaps[record.verdict, record.details[SAFE_SWAPS]] += 1
        if UNSMOOTHED in record.details:
            counts["smoothed"] += 1
            counts["unsmoothed correct"] += (
                record.label is not None and record.label == record.details[UNSMOOTHED]
            )
        if UNREAD_WORDS in record.details:
            counts["cut texts"] += 1
            counts["unread words"] += record.details[UNREAD_WORDS]
        for name, finding in record.details.get(THREATS, {}).items():
            self._by_attacker.setdefault(name, Counter())[finding["verdict"]] += 1

    def figures(self, command: str) -> dict[str, Any]:
        """The keys of `summary.json` that follow from the records.

        Clean accuracy is a share of the labelled texts. The other accuracies are shares of all.
        """
        counts = self._counts
        total = max(counts["examples"], 1)
        figures: dict[str, Any] = {
            "examples": counts["examples"],
            "labelled": counts["labelled"],
            **_accuracies(counts, command),
        }
        if command == "attack":
            figures["errors"] = counts["errors"]
        if self._safe_swaps:
            by_cap = self._certified_by_cap()
            figures["certified_by_cap"] = {str(cap): n / total for cap, n in enumerate(by_cap)}
        if counts["smoothed"] == total and counts["labelled"]:
            figures["unsmoothed_accuracy"] = counts["unsmoothed correct"] / counts["labelled"]
        if counts["cut texts"]:
            figures["unread"] = {"texts": counts["cut texts"], "words": counts["unread words"]}
        verdicts = () if command == "predict" else Verdict
        figures["verdicts"] = {verdict.value: counts[verdict.value] for verdict in verdicts}
        for name, found in self._by_attacker.items():
            figures.setdefault(THREATS, {})[name] = {
                "certified_accuracy": found["certified"] / total,
                "verdicts": {verdict.value: found[verdict.value] for verdict in Verdict},
            }
        return figures | self._class_figures(command)

    def _certified_by_cap(self) -> list[int]:
        """The texts proved under each cap from 0. Past the last, only `certified` ones are."""
        last = 0
        for verdict, safe in self._safe_swaps:
            if verdict is Verdict.CERTIFIED:
                last = max(last, min(safe, _CAPS_LISTED))
            else:
                last = max(last, safe + (verdict is Verdict.FALSIFIED))
        return [
            sum(
                count
                for (verdict, safe), count in self._safe_swaps.items()
                if verdict is Verdict.CERTIFIED or safe >= cap
            )
            for cap in range(last + 1)
        ]

    def _class_figures(self, command: str) -> dict[str, Any]:
        classes = {}
        for label in sorted(self._by_class, key=_numbers_first):
            counts = self._by_class[label]
            classes[label] = {"examples": counts["examples"], **_accuracies(counts, command)}
        sizes = [figures["examples"] for figures in classes.values()]
        predicted = sorted(self._predictions, key=_numbers_first)
        return {
            "classes": classes,
            "majority_accuracy": max(sizes) / sum(sizes) if sizes else None,
            "predictions": {label: self._predictions[label] for label in predicted},
        }


def _count(record: Record, counts: Counter[str]) -> None:
    counts["examples"] += 1
    counts["labelled"] += record.label is not None
    counts["correct"] += record.correct and record.label is not None
    counts["survived"] += survived(record)
    counts["errors"] += "error" in record.details
    if record.verdict is not None:
        counts[record.verdict.value] += 1


def _accuracies(counts: Counter[str], command: str) -> dict[str, Any]:
    total = max(counts["examples"], 1)
    labelled = counts["labelled"]
    accuracies = {"clean_accuracy": counts["correct"] / labelled if labelled else None}
    if command == "certify":
        accuracies["certified_accuracy"] = counts["certified"] / total
    elif command == "attack":
        accuracies["attack_accuracy"] = counts["survived"] / total
    return accuracies


def _numbers_first(label: str) -> tuple[bool, int, str]:
    number = whole_number(label)
    return number is None, number or 0, label


def rules_version(summary: dict[str, Any]) -> int:
    """The version of the rules under which a run's verdicts were decided."""
    return summary.get("rules_version", FIRST_RULES)


def identity(summary: dict[str, Any]) -> dict[str, Any]:
    """What two runs must share for their records to be mixed. Names and paths may differ."""
    threat = summary["threat_model"]
    return {
        "rules_version": rules_version(summary),
        "command": summary["command"],
        "model": summary["model"]["fingerprint"],
        "labels": summary["model"]["labels"],
        # This covers the whole threat. The next two let a message say which part differs.
        "threat_model": threat.get("fingerprint"),
        "table": threat["table_fingerprint"],
        "max_swaps": threat["max_swaps"],
        # A record has each attacker's verdict under its name, and the first to break it decides.
        "order or names of attackers": [each["table"] for each in threat.get("attackers", ())],
        "data": {key: value for key, value in summary["data"].items() if key not in _OF_THE_FILE},
        # `float64` changes nothing, and an attack's name decides its population and iterations.
        "settings": {
            key: value
            for key, value in summary["settings"].items()
            if key not in ("float64", "population", "iterations")
        },
    }
