"""Results from before they had a checksum, which would cover all that is changed here."""

from pathlib import Path

from ..support.files import damaged
from . import RECORDS, SUMMARY, read_records
from .figures import FigureCounter
from .types import Summary


def migrate(stored: Summary, path: Path, predates_checksums: bool) -> None:
    """Make what an earlier release stored read as if this one had. The file stays as it is."""
    stored["settings"].pop("float64", None)  # It changed no record.
    if path.name == SUMMARY and predates_checksums:
        if 0 < stored["labelled"] == stored["examples"]:
            return
        # Clean accuracy was a share of all texts, and one without a label counted as correct.
        records = list(read_records(path.with_name(RECORDS)))
        if stored["clean_accuracy"] != sum(each.correct for each in records) / max(len(records), 1):
            raise damaged(path, f"its clean_accuracy is not that of {RECORDS}")
        figures = FigureCounter(records).figures(stored)
        stored["clean_accuracy"] = figures["clean_accuracy"]
