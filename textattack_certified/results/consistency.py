"""Whether a run's summaries say what its records say. No verdict is judged here."""

from __future__ import annotations

import hashlib
import heapq
import json
from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Final, NamedTuple

from ..support.errors import InputError, brief
from ..support.files import fingerprint
from ..support.sampling import DataFingerprint, parse_shard
from . import RECORDS, SUMMARY, Record, read_records, without_tree
from .figures import FigureCounter
from .shards import Shards, are_all_there
from .summary import predates_checksums

if TYPE_CHECKING:
    from .types import DataDescription, Figures, Summary

# What reading a forged or garbled record can raise.
MALFORMED = (ValueError, KeyError, IndexError, TypeError, AttributeError)
# Every release has written these, where the command has them. Later keys may be absent.
_REQUIRED = ("examples", "labelled", "clean_accuracy", "certified_accuracy", "attack_accuracy")
_DATA_IN_CHECKSUM: Final = ("fingerprint", "rows", "sample", "seed", "shard")
_OF_SOME_RUNS = ("certified_by_cap", "unsmoothed_accuracy", "unread", "threats", "filter")


class Fault(NamedTuple):
    """`row` is the index of the record that shows it, if one does."""

    folder: Path
    row: int | None
    reason: str


class FolderCount:
    """One folder's records, counted in the order of their rows."""

    def __init__(self) -> None:
        self.counter = FigureCounter()
        self._digest = hashlib.sha256()

    def add(self, record: Record) -> None:
        self.counter.add(record)
        self._digest.update(json.dumps(without_tree(record.to_dict()), sort_keys=True).encode())

    def checksum(self, summary: Summary) -> str:
        """It ties the records to their run, so that neither can be edited or exchanged.

        This is part of the format. The names of the model and the data may change, and a search
        tree can be derived again.
        """
        run = [summary.get(key) for key in ("command", "settings", "threat_model", "coverage")]
        model = [summary["model"].get(key) for key in ("fingerprint", "labels", "origin", "noise")]
        data = [summary["data"][key] for key in _DATA_IN_CHECKSUM]
        return fingerprint([self._digest.hexdigest(), run, model, data])

    def disagreements(self, summary: Summary) -> Iterator[str]:
        figures = self.counter.figures(summary)
        expected = _expected_records(summary["data"])
        if figures["examples"] != expected:
            yield f"the run was over {expected:,} rows, and has {figures['examples']:,} records"
        for key in dict.fromkeys((*figures, *_REQUIRED, *_OF_SOME_RUNS)):
            counted = figures.get(key)
            stated = summary.get(key, None if key in _REQUIRED else counted)
            if key == "verdicts":
                stated = dict.fromkeys(figures["verdicts"], 0) | summary.get("verdicts", {})
            if stated != counted:
                yield f"{SUMMARY} gives {key} as {stated}, and {RECORDS} as {counted}"
        if not predates_checksums(summary) and summary.get("checksum") != self.checksum(summary):
            yield f"{RECORDS} and {SUMMARY} do not match their checksum, so one has been changed"


def recount(
    shards: Shards, visit: Callable[[Record, Path], None] | None = None
) -> tuple[Figures, list[Fault]]:
    """The figures of all the records, and every fault. Each record is read once, and visited."""
    try:
        return _recount(shards, visit)
    except InputError:
        raise
    except MALFORMED as error:
        reason = f"{SUMMARY} or {RECORDS} is malformed ({brief(error)})"
        return FigureCounter().figures({"command": "predict"}), [
            Fault(next(iter(shards)), None, reason)
        ]


def _recount(
    shards: Shards, visit: Callable[[Record, Path], None] | None
) -> tuple[Figures, list[Fault]]:
    first_folder, first = next(iter(shards.items()))
    data = first["data"]
    classes = first["model"]["labels"]
    counts = {folder: FolderCount() for folder in shards}
    whole = FigureCounter()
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
    return whole.figures(first), faults


def is_sample(data: DataDescription) -> bool:
    return data["sample"] is not None and data["sample"] < data["rows"]


def _expected_records(data: DataDescription) -> int:
    shard, shards = parse_shard(data["shard"])
    rows = data["rows"] if data["sample"] is None else min(data["sample"], data["rows"])
    return len(range(shard, rows, shards))
