"""The figures of a summary, which follow from its records."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

from ..support.label_values import whole_number
from . import Record, Verdict

if TYPE_CHECKING:
    from .types import Figures

# A summary lists at least this many caps, if its run reaches them.
_CAPS_LISTED = 10


class FigureCounter:
    """Counts `Figures`, one record at a time."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._counts: Counter[Any] = Counter()
        self._by_attacker: dict[str, Counter[Verdict | None]] = {}
        # How many texts have each verdict and `safe_swaps`, in a run with `--fewest`.
        self._safe_swaps: Counter[tuple[Verdict | None, int]] = Counter()
        self._by_class: defaultdict[str, Counter[Any]] = defaultdict(Counter)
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
        if "breaking_swaps" in record.details:
            self._safe_swaps[record.verdict, record.details["safe_swaps"]] += 1
        if "unsmoothed_prediction" in record.details:
            counts["smoothed"] += 1
            counts["unsmoothed correct"] += (
                record.label is not None and record.label == record.details["unsmoothed_prediction"]
            )
        if "unread_words" in record.details:
            counts["cut texts"] += 1
            counts["unread words"] += record.details["unread_words"]
        for name, finding in record.details.get("threats", {}).items():
            self._by_attacker.setdefault(name, Counter())[finding["verdict"]] += 1

    def figures(self, run: Mapping[str, Any]) -> Figures:
        """`run` has the `command`, and perhaps its `settings`."""
        command, settings = run["command"], run.get("settings", {})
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
        verdicts = [each for each in Verdict if each is not Verdict.PASSED or "flag" in settings]
        figures["verdicts"] = {
            each.value: counts[each] for each in verdicts if command != "predict"
        }
        tricks = settings.get("tricks", ()) if command == "attack" else ()
        if "flag" in settings or tricks:
            from .one_sided import figures_of  # Other runs need not trust this.

            figures |= figures_of(counts, self._by_class, settings.get("flag"), command, tricks)
        for name, found in self._by_attacker.items():
            figures.setdefault("threats", {})[name] = {
                "certified_accuracy": found[Verdict.CERTIFIED] / total,
                "verdicts": {verdict.value: found[verdict] for verdict in verdicts},
            }
        return cast("Figures", figures | self._class_figures(command))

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


def _count(record: Record, counts: Counter[Any]) -> None:
    counts["examples"] += 1
    counts["labelled"] += record.label is not None
    counts["correct"] += record.correct and record.label is not None
    # An attack that failed to run is no evidence that the text is robust.
    counts["survived"] += record.verdict is Verdict.UNKNOWN and "error" not in record.details
    counts["errors"] += "error" in record.details
    counts["predicted", record.prediction] += 1
    for trick in record.details.get("tricks", ()):
        counts["trick", trick] += 1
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
