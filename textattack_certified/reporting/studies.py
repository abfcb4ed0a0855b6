"""Sorting a mix of results and logs into studies: one model, on one data set, under one table."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..results import Record, read_summary
from ..support.errors import InputError
from ..threat.model import ThreatModel
from .collected import Results, all_records, threat_of, unsharded_identity
from .stock_logs import LogRow, as_records, read_log, text_key

Source = Results | str | os.PathLike[str]
# A log belongs to a model that made the same predictions. A smoothed model's votes can differ.
_AGREEMENT = {"textcnn": 0.99, "other": 0.8}


@dataclass(eq=False)
class Run:
    """`results` is None for a stock TextAttack log."""

    name: str
    command: str
    records: list[Record]
    results: Results | None = None

    @property
    def summary(self) -> dict[str, Any]:
        return self.results.summary if self.results is not None else {}

    @property
    def settings(self) -> dict[str, Any]:
        return self.summary.get("settings", {})

    @property
    def max_swaps(self) -> int | None:
        return self.summary.get("threat_model", {}).get("max_swaps")

    @cached_property
    def threat(self) -> ThreatModel | None:
        return None if self.results is None else threat_of(self.results)

    @cached_property
    def by_text(self) -> dict[tuple[str, Any], Record]:
        """By text and label, since one text can stand in a data set with two labels."""
        return {claim(record): record for record in self.records}


def claim(record: Record) -> tuple[str, Any]:
    return record.text, record.prediction if record.label is None else record.label


@dataclass(eq=False)
class Study:
    """`model` is a summary's description of it. A log that fits no model has only a name there."""

    model: dict[str, Any]
    data: str
    table: str
    runs: list[Run] = field(default_factory=list)

    def of(self, command: str) -> list[Run]:
        return [run for run in self.runs if run.command == command]


def gather(sources: Iterable[Source]) -> list[Study]:
    """A log goes with the nearest results before it that fit, or else with any that do."""
    studies: dict[tuple[str, ...], Study] = {}
    logs: list[tuple[Path, list[Study]]] = []
    recent: list[Study] = []
    for source in _with_shards_joined(sources):
        if isinstance(source, Path):
            logs.append((source, recent))
            continue
        summary = source.summary
        model, data, threat = summary["model"], summary["data"], summary["threat_model"]
        key = (model["fingerprint"], data["fingerprint"], threat["table_fingerprint"])
        study = studies.setdefault(key, Study(model, data["name"], threat["table"]))
        study.runs.append(Run(_run_name(summary), summary["command"], all_records(source), source))
        recent = [study, *recent]
    found = list(studies.values())
    for path, before in logs:
        rows = read_log(path)
        if not any(
            _adopt(study, path, rows) for study in dict.fromkeys([*before, *studies.values()])
        ):
            run = Run("TextAttack log", "attack", as_records(rows, {}, []))
            found.append(Study({"name": path.name}, "its own rows", "not recorded", [run]))
    if not found:
        raise InputError("A report needs results. Give at least one folder or TextAttack log.")
    return found


def _with_shards_joined(sources: Iterable[Source]) -> list[Results | Path]:
    slots: dict[Any, Results | Path | list[Path]] = {}
    for source in sources:
        if isinstance(source, Results):
            slots[id(source)] = source
        elif not isinstance(source, str | os.PathLike):
            raise InputError(
                f"A report takes results or their paths, not a {type(source).__name__}."
            )
        elif (path := Path(source)).is_dir():
            run = json.dumps(unsharded_identity(read_summary(path)), sort_keys=True)
            shards = slots.setdefault(run, [])
            assert isinstance(shards, list)
            shards.append(path)
        elif path.is_file():
            slots[path] = path
        else:
            raise InputError(f"There is no folder or file {path}. Give the --out of a run.")
    return [Results(*slot) if isinstance(slot, list) else slot for slot in slots.values()]


def _run_name(summary: dict[str, Any]) -> str:
    settings, cap = summary["settings"], summary["threat_model"]["max_swaps"]
    parts = [summary["command"], settings.get("search") or settings.get("bound")]
    if summary["command"] == "certify" and "confidence" in settings:
        parts.append(f"{settings['votes']} votes" if settings["votes"] else "sequential")
    name = " ".join(filter(None, parts)) + (" with USE" if "use" in settings else "")
    name += "" if cap is None else f", max swaps {cap}"
    return name + (f", shard {shard}" if (shard := summary["data"]["shard"]) else "")


def _adopt(study: Study, path: Path, rows: list[LogRow]) -> bool:
    known = {text_key(record.text): record for run in study.runs for record in run.records}
    records = as_records(rows, known, study.model["labels"])
    matches = ((record, known.get(text_key(record.text))) for record in records)
    agree = [record.prediction == own.prediction for record, own in matches if own]
    needed = _AGREEMENT.get(study.model["kind"], _AGREEMENT["other"])
    if fits := bool(agree) and sum(agree) >= needed * len(agree):
        study.runs.append(Run(f"log {path.name}", "attack", records))
    return fits
