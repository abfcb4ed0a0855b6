"""Whether a run's summaries say what its records say. No verdict is judged here."""

import hashlib
import heapq
import json
from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

from ..results import RECORDS, SUMMARY, Record, Tally, read_records, rules_version, without_tree
from ..support.errors import InputError, brief
from ..support.files import fingerprint
from ..support.sampling import DataFingerprint, parse_shard
from .shards import Shards, are_all_there

CHECKSUM = "checksum"
# What reading a forged or garbled record can raise.
MALFORMED = (ValueError, KeyError, IndexError, TypeError, AttributeError)
_FIRST_RULES_WITH_CHECKSUM = 3
# Every release has written these, where the command has them. Later keys may be absent.
_REQUIRED = ("examples", "labelled", "clean_accuracy", "certified_accuracy", "attack_accuracy")
_OF_SOME_RUNS = ("certified_by_cap", "unsmoothed_accuracy", "unread", "threats")


class Fault(NamedTuple):
    """`row` is the index of the record that shows it, if one does."""

    folder: Path
    row: int | None
    reason: str


class Count:
    """One folder's records, counted in the order of their rows."""

    def __init__(self) -> None:
        self.tally = Tally()
        self._digest = hashlib.sha256()
        self._correct = 0

    def add(self, record: Record) -> None:
        self.tally.add(record)
        self._correct += record.correct
        self._digest.update(json.dumps(without_tree(record.to_dict()), sort_keys=True).encode())

    def checksum(self, summary: dict[str, Any]) -> str:
        """It ties the records to their run, so that neither can be edited or exchanged.

        This is part of the format. The names of the model and the data may change, and a search
        tree can be derived again.
        """
        run = [summary.get(key) for key in ("command", "settings", "threat_model", "coverage")]
        model = [summary["model"].get(key) for key in ("fingerprint", "labels", "origin", "noise")]
        data = [summary["data"][key] for key in ("fingerprint", "rows", "sample", "seed", "shard")]
        return fingerprint([self._digest.hexdigest(), run, model, data])

    def disagreements(self, summary: dict[str, Any]) -> Iterator[str]:
        figures = self.tally.figures(summary["command"])
        expected = _expected_records(summary["data"])
        if figures["examples"] != expected:
            yield f"the run was over {expected:,} rows, and has {figures['examples']:,} records"
        has_checksum = CHECKSUM in summary or rules_version(summary) >= _FIRST_RULES_WITH_CHECKSUM
        if not has_checksum:  # Such summaries count a text without a label as correct.
            figures["clean_accuracy"] = self._correct / max(figures["examples"], 1)
        for key in dict.fromkeys((*figures, *_REQUIRED, *_OF_SOME_RUNS)):
            counted = figures.get(key)
            stated = summary.get(key, None if key in _REQUIRED else counted)
            if key == "verdicts":
                stated = dict.fromkeys(figures[key], 0) | summary.get(key, {})
            if stated != counted:
                yield f"{SUMMARY} gives {key} as {stated}, and {RECORDS} as {counted}"
        if has_checksum and summary.get(CHECKSUM) != self.checksum(summary):
            yield f"{RECORDS} and {SUMMARY} do not match their checksum, so one has been changed"


def recount(
    shards: Shards, visit: Callable[[Record, Path], None] | None = None
) -> tuple[dict[str, Any], list[Fault]]:
    """The figures of all the records, and every fault. Each record is read once, and visited."""
    try:
        return _recount(shards, visit)
    except InputError:
        raise
    except MALFORMED as error:
        reason = f"{SUMMARY} or {RECORDS} is malformed ({brief(error)})"
        return {}, [Fault(next(iter(shards)), None, reason)]


def _recount(
    shards: Shards, visit: Callable[[Record, Path], None] | None
) -> tuple[dict[str, Any], list[Fault]]:
    first_folder, first = next(iter(shards.items()))
    data = first["data"]
    classes = first["model"]["labels"]
    counts = {folder: Count() for folder in shards}
    whole = Tally()
    texts = DataFingerprint()
    faults = []
    last_index = -1
    streams = [zip(read_records(folder / RECORDS), repeat(folder)) for folder in shards]
    for record, folder in heapq.merge(*streams, key=lambda pair: pair[0].index):
        if not last_index < record.index < data["rows"]:
            reason = "it is repeated, out of order, or past the data's last row"
            faults.append(Fault(folder, record.index, reason))
        last_index = record.index
        counts[folder].add(record)
        whole.add(record)
        texts.add(record.text, classes.index(record.label) if record.label in classes else None)
        if visit:
            visit(record, folder)

    for folder, summary in shards.items():
        faults += [Fault(folder, None, reason) for reason in counts[folder].disagreements(summary)]
    if are_all_there(shards) and not is_sample(data) and str(texts) != data["fingerprint"]:
        reason = "the records' texts and labels are not those of the data's fingerprint"
        faults.append(Fault(first_folder, None, reason))
    return whole.figures(first["command"]), faults


def is_sample(data: dict[str, Any]) -> bool:
    return data["sample"] is not None and data["sample"] < data["rows"]


def _expected_records(data: dict[str, Any]) -> int:
    shard, shards = parse_shard(data["shard"])
    return len(range(shard, data["sample"] if is_sample(data) else data["rows"], shards))
