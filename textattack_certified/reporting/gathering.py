"""Reading a mix of results, shards and logs, and sorting it into studies."""

import json
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from ..results.shards import unsharded_identity
from ..results.summary import read_summary
from ..support.errors import InputError
from .collected import Results, folders_of, whole_run
from .evaluations import NO_TABLE, Run, Study
from .logs.attribution import attribute
from .logs.reading import as_records, read_log
from .logs.replay import model_at_hand

Source = Results | str | os.PathLike[str]


def gather(sources: Iterable[Source]) -> tuple[list[Study], list[str]]:
    """The studies, and a note for each log whose model is in doubt."""
    grouped: dict[tuple[str, ...], list[Run]] = {}
    keys_so_far: list[tuple[str, ...]] = []
    logs = []
    for source in _with_shards_joined(sources):
        if isinstance(source, Path):
            logs.append((source, keys_so_far[::-1]))
            continue
        summary = source.summary
        key = _study_key(summary)
        run = Run("", summary["command"], source[:], source)
        run.name = _run_name(run)
        grouped.setdefault(key, []).append(run)
        keys_so_far.append(key)

    studies = {key: _study_of(runs) for key, runs in grouped.items()}
    unmatched = []
    notes = []
    model_of = cache(model_at_hand)
    for path, keys_before in logs:
        rows = read_log(path)
        name = _log_name(path, [other for other, _ in logs])
        nearest_first = [studies[key] for key in dict.fromkeys([*keys_before, *studies])]
        fit, said = attribute(name, rows, nearest_first, model_of)
        notes += said
        if fit:
            fit.study.runs.append(Run(f"log {name}", "attack", fit.records))
        else:
            run = Run("TextAttack log", "attack", as_records(rows, {}, [], NO_TABLE))
            unmatched.append(Study({"name": name}, name, "its own rows", [run]))
    if not studies and not unmatched:
        raise InputError("A report needs results. Give at least one folder or TextAttack log.")
    return [*studies.values(), *unmatched], notes


def _log_name(path: Path, logs: list[Path]) -> str:
    """The file's name, with as many of its folders as tell apart the logs of that name."""
    namesakes = [
        other.resolve().parts for other in logs if other.resolve().name == path.resolve().name
    ]
    depth = 1
    while len({parts[-depth:] for parts in namesakes}) < len(namesakes):
        depth += 1
    return "/".join(part for part in path.resolve().parts[-depth:] if part != os.sep)


def _with_shards_joined(sources: Iterable[Source]) -> list[Results | Path]:
    """Each source once, in order. The shards of a run stand in the place of the first of them."""
    sources = list(sources)
    found: dict[Any, Any] = {}
    for source in sources:
        if isinstance(source, Results):
            folders = folders_of(source)
            run = _run_key(folders[0]) if source.summary["data"]["shard"] else id(source)
            found.setdefault(run, []).extend(folders)
        elif not isinstance(source, str | os.PathLike):
            raise InputError(
                f"A report takes results or their paths, not a {type(source).__name__}."
            )
        elif (path := Path(source)).is_dir():
            found.setdefault(_run_key(path), []).append(path)
        elif path.is_file():
            found[path.resolve()] = path
        else:
            raise InputError(f"There is no folder or file {path}. Give the --out of a run.")
    return [whole_run(each, sources) if isinstance(each, list) else each for each in found.values()]


def _run_key(folder: Path) -> str:
    return json.dumps(unsharded_identity(read_summary(folder)), sort_keys=True)


def _study_key(summary: dict[str, Any]) -> tuple[str, ...]:
    return summary["model"]["fingerprint"], summary["data"]["fingerprint"]


def _study_of(runs: list[Run]) -> Study:
    summary = min(runs, key=lambda run: run.sort_key).summary
    return Study(summary["model"], summary["model"]["name"], summary["data"]["name"], runs)


def _run_name(run: Run) -> str:
    summary = run.summary
    settings = summary["settings"]
    name = summary["command"]
    if method := run.recipe or settings.get("search") or settings.get("bound"):
        name += f" {method}"
    if summary["command"] == "certify" and "confidence" in settings:
        name += f" {settings['votes']} votes" if settings["votes"] else " sequential"
    if "use" in settings:
        name += " with USE"
    if settings.get("fewest"):
        name += " fewest"
    if (cap := run.chosen_cap) is not None and not run.recipe:
        name += f", max swaps {cap}"
    return name
