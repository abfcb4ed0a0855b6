"""A results folder while it is being written. Whenever the run dies, the folder can be resumed."""

import heapq
import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from ..models.saving import threat_to_json
from ..results import RECORDS, RUN, SUMMARY, Record, read_records
from ..results.consistency import FolderCount
from ..results.summary import read_summary
from ..results.types import RunDescription, Summary
from ..support.console import note
from ..support.files import damaged
from ..support.files.writing import locked, replacing, write_atomically, write_json
from ..support.parallel.processes import processes
from ..threats.model import ThreatModel
from ..threats.table import TABLE
from .advice import was_never_asked
from .coverage import Coverage
from .folder import claim, part_path, part_paths

_SECONDS_BETWEEN_CLOCK_SAVES = 30


class JournalCount(FolderCount):
    """What `records.jsonl` holds, counted as it is read or written."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.decided = bytearray(rows)
        self.never_asked = 0
        self.sorted = True
        self._last_index = -1

    def add(self, record: Record) -> None:
        super().add(record)
        self.decided[record.index] = 1
        self.never_asked += was_never_asked(record)
        self.sorted &= record.index > self._last_index
        self._last_index = record.index


class Journal:
    """One process appends to `records.jsonl`. Several each append to a part, merged at the end.

    `description` is what `run.json` and the summary say about the run. Only the first process
    opens and closes the journal, and only there does `contents` hold the whole run.
    """

    def __init__(self, folder: Path, description: RunDescription) -> None:
        self._folder = folder
        self._description = description
        self._began = time.monotonic()
        self._earlier_seconds = 0.0
        self._row_count = description["data"]["rows"]
        self.contents = JournalCount(self._row_count)

    @contextmanager
    def opened(self, threat: ThreatModel, confirm: Callable[[], None]) -> Iterator[bytearray]:
        """Lock and check the folder, and yield a flag for each row that is already decided.

        `confirm` may refuse earlier records. They are then all in `records.jsonl`, in order, and
        nothing else has been written.
        """
        with locked(self._folder):
            self._earlier_seconds = claim(self._folder, self._description)
            if (self._folder / RECORDS).exists() or part_paths(self._folder):
                (self._folder / RECORDS).open("ab").close()
                self._count_earlier_records()
                self._merge_parts()
                confirm()
            self._save_clock()
            if not (self._folder / TABLE).exists():
                write_atomically(self._folder / TABLE, json.dumps(threat_to_json(threat)).encode())
            _drop_unfinished_line(self._folder / RECORDS)
            if count := self.contents.decided.count(1):
                note(f"Resuming: {self._folder} already holds {count:,} records.")
            yield self.contents.decided.copy()

    def _count_earlier_records(self) -> None:
        """A new summary must not vouch for records that were changed after the last one."""
        path = self._folder / RECORDS
        for record in self._read(path):
            self.contents.add(record)
        if not (self._folder / SUMMARY).exists():
            return
        summary = read_summary(self._folder)
        try:
            if self.contents.decided.count(1) < summary["examples"]:
                note(f"{path} has lost records since its run finished. Deciding them all again.")
                (self._folder / SUMMARY).unlink()
                path.write_bytes(b"")
                self.contents = JournalCount(self._row_count)
            elif reason := next(self.contents.disagreements(summary), None):
                raise damaged(path, reason)
        except (KeyError, TypeError):
            raise damaged(self._folder, f"a part of {SUMMARY} is missing") from None

    def _read(self, path: Path) -> Iterator[Record]:
        for record in read_records(path):
            if not 0 <= record.index < self._row_count:
                raise damaged(path, f"the data has no row {record.index}")
            yield record

    def _merge_parts(self) -> None:
        """Leave all records in `records.jsonl`, sorted by index, and counted in `contents`."""
        path = self._folder / RECORDS
        parts = part_paths(self._folder)
        if self.contents.sorted and not parts:
            return
        earlier: Iterable[Record] = self._read(path)
        if not self.contents.sorted:
            # A gap was filled, after a change in the number of processes.
            earlier = sorted(earlier, key=lambda record: record.index)
        self.contents = JournalCount(self._row_count)
        (self._folder / SUMMARY).unlink(missing_ok=True)
        with replacing(path) as file:
            for record in merge_records([earlier, *map(self._read, parts)]):
                file.write(_line(record))
                self.contents.add(record)
        for part in parts:
            part.unlink()

    def append(self, records: Iterable[Record]) -> None:
        """Write each record as soon as it is decided."""
        group = processes()
        path = self._folder / RECORDS if group.count == 1 else part_path(self._folder, group.rank)
        (self._folder / SUMMARY).unlink(missing_ok=True)
        saved_at = time.monotonic()
        with path.open("ab") as file:
            for record in records:
                file.write(_line(record))
                file.flush()
                if group.count == 1:  # Parts are counted when they are merged.
                    self.contents.add(record)
                if time.monotonic() - saved_at > _SECONDS_BETWEEN_CLOCK_SAVES:
                    saved_at = time.monotonic()
                    self._save_clock()

    def close(self, expected: int, coverage: Coverage | None) -> None:
        """Mark the folder as finished by writing the summary, if all `expected` records exist."""
        self._merge_parts()
        figures = self.contents.counter.figures(self._description)
        if figures["examples"] != expected:
            cause = f"it has {figures['examples']:,} records for a run over {expected:,} rows"
            raise damaged(self._folder / RECORDS, cause)
        summary = cast(Summary, {**figures, **self._description, "seconds": self._seconds()})
        if coverage is not None:
            summary["coverage"] = coverage
        summary["checksum"] = self.contents.checksum(summary)
        self._save_clock()
        write_json(self._folder / SUMMARY, summary)

    def _seconds(self) -> float:
        return self._earlier_seconds + time.monotonic() - self._began

    def _save_clock(self) -> None:
        """Write `run.json`, with the time that the run has taken so far."""
        if processes().rank == 0:
            write_json(self._folder / RUN, self._description | {"seconds": self._seconds()})


def _drop_unfinished_line(path: Path) -> None:
    """Cut off the part of a record that a crash left. A missing file is made, empty."""
    with path.open("a+b") as file:
        file.seek(0)
        file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))


def _line(record: Record) -> bytes:
    # Escaping all but ASCII keeps U+0085 and U+2028 from splitting a line in other readers.
    return json.dumps(record.to_dict()).encode() + b"\n"


def merge_records(streams: Iterable[Iterable[Record]]) -> Iterator[Record]:
    """Join streams that are each sorted by index into one such stream, with each index once."""
    last = -1
    for record in heapq.merge(*streams, key=lambda record: record.index):
        if record.index != last:
            last = record.index
            yield record
