"""The report: clean, attacked and certified accuracy side by side."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..results import Tally
from ..support.errors import InputError, SoundnessError
from ..support.files import write_output
from . import tables
from .crosscheck import Finding, cross_check, describe
from .studies import Run, Source, Study, gather

if TYPE_CHECKING:
    import pandas

_PAGE_EXAMPLE_BYTES, _NOTEBOOK_EXAMPLE_BYTES = 3_000_000, 40_000


class Report:
    """From any mix of `Results`, their folders, shards' folders and stock TextAttack CSV logs.

    `rows` is the summary, a dictionary for each run, and `notes` says what qualifies it. An attack
    that broke a certificate raises `SoundnessError`, unless `check` is False.
    """

    def __init__(self, *sources: Source, check: bool = True) -> None:
        self._studies = gather(sources)
        self.rows: list[dict[str, Any]] = []
        self.notes: list[str] = []
        self._alarms: list[str] = []
        self._findings: dict[Run, Finding] = {}
        self._rows_of: dict[Study, list[dict[str, Any]]] = {}
        for study in self._studies:
            for run in study.of("attack"):
                finding = self._findings[run] = cross_check(run, study, self._studies)
                notes = describe(run, study, finding)
                self.notes += notes
                self._alarms += notes[: finding.unsound]
            self._rows_of[study] = [self._row(study, run) for run in study.runs]
            self.rows += self._rows_of[study]
        if check:
            self.check()

    def _row(self, study: Study, run: Run) -> dict[str, Any]:
        figures, finding = Tally(run.records).figures(run.command), self._findings.get(run)
        count = figures["examples"]
        shares = {
            "clean": figures["clean_accuracy"] if figures["labelled"] else None,
            "attacked": finding.robust / max(count, 1) if finding else None,
            "certified": figures.get("certified_accuracy"),
        }
        if finding and finding.certified is not None:
            shares["certified"] = finding.certified / max(count, 1)
        row = {"model": study.model["name"], "data": study.data, "table": study.table}
        row |= {"run": run.name, "max_swaps": run.max_swaps, "examples": count, **shares}
        row["missed"] = finding.missed if finding else None
        row["outside"] = len(finding.outside) if finding and run.results is None else None
        row["broken_certificates"] = len(finding.conflicts) if finding else None
        for name, share in shares.items():
            bounds = (None, None) if share is None else tables.interval(share, count)
            row[f"{name}_low"], row[f"{name}_high"] = bounds
        return row

    def check(self) -> None:
        """Raise `SoundnessError` if an attack broke a certificate."""
        if self._alarms:
            raise SoundnessError(" ".join(self._alarms))

    def _html(self, example_bytes: int) -> str:
        from .page import report_html

        notes = [note for note in self.notes if note not in self._alarms]
        return report_html(self._rows_of, self._findings, self._alarms, notes, example_bytes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page (.html) or the summary (.csv, .md or .tex)."""
        suffix = Path(path).suffix.lower()
        if suffix in (".html", ".htm"):
            write_output(Path(path), self._html(_PAGE_EXAMPLE_BYTES))
        elif suffix in tables.WRITERS:
            write_output(Path(path), tables.WRITERS[suffix](self.rows, self.notes))
        else:
            raise InputError(
                f"Cannot tell what to write to {path}. End it in .html, .csv, .md or .tex."
            )

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows)

    def __repr__(self) -> str:
        table = tables.cells(self.rows)
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from .page import notebook_html

        return notebook_html(self.rows, self._html(_NOTEBOOK_EXAMPLE_BYTES))
