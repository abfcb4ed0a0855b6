"""Telling the user how much an exhaustive run has to ask, and how long that will take."""

import time
from array import array
from bisect import bisect_right
from collections.abc import Iterable

from ...data.item import Item
from ...support.console import duration, note, note_progress
from ...support.parallel.processes import processes
from ...threats.model import ThreatModel

_SECONDS_TO_FIRST_NOTE = 5
_SECONDS_BETWEEN_NOTES = 30


class Countdown:
    """Work is counted in strings. A text that is broken early gives up the rest of its own."""

    def __init__(self, threat: ThreatModel, budget: int) -> None:
        self._threat = threat
        self._budget = budget
        # Each row of the run, and the work of all the rows before it and of itself.
        self._rows = array("q")
        self._work_so_far = array("d", [0])
        self._seconds = 0.0
        self._next_note: float = _SECONDS_TO_FIRST_NOTE
        self._began = 0.0
        self._done = 0
        self._chunk_work = 0
        self._later_work = 0.0

    def work(self, text: str) -> int:
        return min(self._threat.count(text, enough=self._budget), self._budget)

    def announce(self, items: Iterable[Item]) -> None:
        over_budget = 0
        for item in items:
            count = self._threat.count(item.text, enough=self._budget)
            over_budget += count > self._budget
            self._rows.append(item.row)
            self._work_so_far.append(self._work_so_far[-1] + min(count, self._budget))
        total = int(self._work_so_far[-1])
        message = f"Under {self._threat.name} there are up to {total:,} strings to ask about."
        if over_budget:
            message += (
                f" {over_budget:,} of {len(self._rows):,} texts stand for more than the budget of "
                f"{self._budget:,} each: they can be broken, but not certified."
            )
        note(message)

    def start_chunk(self, last_row: int, work: int) -> None:
        """Rows come in order, so those after `last_row` are still to do, also in a resumed run."""
        self._began = time.monotonic()
        self._chunk_work = work
        later = self._work_so_far[-1] - self._work_so_far[bisect_right(self._rows, last_row)]
        self._later_work = later / processes().count

    def update(self, chunk_work_left: int) -> None:
        now = time.monotonic()
        self._seconds += now - self._began
        self._began = now
        self._done += self._chunk_work - chunk_work_left
        self._chunk_work = chunk_work_left
        left = chunk_work_left + self._later_work
        if self._rows and self._done > 0 and left > 0 and self._seconds >= self._next_note:
            self._next_note = self._seconds + _SECONDS_BETWEEN_NOTES
            seconds = left * self._seconds / self._done
            note_progress(
                f"{self._threat.name}: about {duration(seconds)} left, for {left:,.0f} strings."
            )
