"""What `summary.json` and `run.json` say about a run, in this format or an earlier one."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..support.errors import InputError
from ..support.files import damaged, read_versioned
from . import RECORDS, RUN, SUMMARY

if TYPE_CHECKING:
    from .types import RunDescription, Summary

FORMAT_VERSION = 4
# Results that name no version of the rules were decided under the first.
FIRST_RULES = 1
_FIRST_RULES_WITH_CHECKSUM = 3
# What a summary says of its data that two copies of the same texts and labels need not share.
_OF_THE_FILE = ("name", "columns")


def read_summary(folder: Path) -> Summary:
    """The summary of a finished run. `Results` also compares it with the records."""
    if not (folder / SUMMARY).is_file():
        unfinished = (folder / RUN).exists()
        remedy = "Run its command again to finish it" if unfinished else "Give the --out of a run"
        raise InputError(f"{folder} holds no finished results: it has no {SUMMARY}. {remedy}.")
    summary = _read(folder / SUMMARY)
    if "examples" not in summary or not (folder / RECORDS).is_file():
        raise damaged(folder, f"{RECORDS} or a part of {SUMMARY} is missing")
    return summary


def read_description(folder: Path) -> RunDescription:
    """The run that a folder holds, finished or not."""
    return _read(folder / RUN)


def _read(path: Path) -> Any:
    stored: Any = read_versioned(path, "results", FORMAT_VERSION)
    try:
        stored.setdefault("rules_version", FIRST_RULES)
        if "checksum" not in stored:
            from .migration import migrate  # Other results need not trust this.

            migrate(stored, path, predates_checksums(stored))
        identity(stored)
        stored["seconds"] = float(stored["seconds"])
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError):
        raise damaged(path.parent, f"a part of {path.name} is missing") from None
    return stored


def is_smoothed(summary: Summary) -> bool:
    """Whether a run's figures are about a vote over noisy copies of each text."""
    return "confidence" in summary["settings"]


def predates_checksums(summary: Summary) -> bool:
    return "checksum" not in summary and summary["rules_version"] < _FIRST_RULES_WITH_CHECKSUM


def identity(summary: RunDescription) -> dict[str, Any]:
    """What two runs must share for their records to be mixed. Names and paths may differ."""
    threat = summary["threat_model"]
    return {
        "rules_version": summary["rules_version"],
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
        # An attack's name decides its population and iterations.
        "settings": {
            key: value
            for key, value in summary["settings"].items()
            if key not in ("population", "iterations")
        },
    }
