"""What the page and the terminal both show of a report."""

from dataclasses import dataclass
from typing import Any

from .analysis.counterexamples import Fixes
from .analysis.crosscheck import Finding
from .evaluations import Run, Study
from .tables.classes import study_class_grid
from .tables.text import Grid, Row, is_averaged


@dataclass(frozen=True)
class Section:
    """One model on one data set."""

    study: Study
    rows: list[Row]
    fixes: Fixes

    @property
    def only_threat(self) -> str | None:
        """The threat of every row, if they all have the same."""
        first, *others = {row["threat"] for row in self.rows}
        return None if others else first

    @property
    def classes(self) -> Grid | None:
        return study_class_grid(self.study)


@dataclass(frozen=True)
class Contents:
    """`Report` describes `means`, `by_threat` and `changes`. `notes` leaves out the `alarms`.

    `rules` says what the attackers may do that are more than a table.
    """

    sections: list[Section]
    findings: dict[Run, Finding]
    means: list[Row]
    by_threat: list[Row]
    changes: list[dict[str, Any]]
    alarms: list[str]
    notes: list[str]
    rules: list[str]

    @property
    def compares_threats(self) -> bool:
        """Whether `by_threat` says more than one section, or `means`, does."""
        if is_averaged(self.means):
            return len({row["threat"] for row in self.by_threat}) > 1
        return len(self.by_threat) > 1
