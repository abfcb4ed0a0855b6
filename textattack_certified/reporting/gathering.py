"""Reading a mix of results, shards and logs, and sorting it into evaluations."""

import json
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from ..results.shards import unsharded_identity
from ..results.summary import read_summary
from ..support.errors import InputError
from .collected import LoadedResults, Results, folders_of
from .evaluations import NO_TABLE, Evaluation, OwnRun, ReportedRun
from .logs.attribution import attribute, model_at_hand
from .logs.reading import as_records, read_log

ReportSource = Results | str | os.PathLike[str]


def gather(sources: Iterable[ReportSource]) -> tuple[list[Evaluation], list[str]]:
    """The evaluations, and a note for each log whose model is in doubt."""
    grouped: dict[object, list[OwnRun]] = {}
    keys_so_far: list[object] = []
    logs = {}
    for source in _with_shards_joined(sources):
        if isinstance(source, Path):
            logs[source] = keys_so_far[::-1]
            continue
        run = OwnRun(LoadedResults(*source))
        key = run.summary["model"]["fingerprint"], run.summary["data"]["fingerprint"], run.flag
        grouped.setdefault(key, []).append(run)
        keys_so_far.append(key)
    if not grouped and not logs:
        raise InputError("A report needs results. Give at least one folder or TextAttack log.")

    evaluations = {key: Evaluation(runs) for key, runs in grouped.items()}
    unmatched = []
    notes = []
    model_of = cache(model_at_hand)
    for path, keys_before in logs.items():
        rows = read_log(path)
        name = _log_name(path, logs)
        nearest_first = [evaluations[key] for key in dict.fromkeys([*keys_before, *evaluations])]
        match, said = attribute(name, rows, nearest_first, model_of)
        notes += said
        if match:
            match.evaluation.runs.append(match.log)
        else:
            apart = Evaluation([], log_name=name)
            apart.runs.append(ReportedRun("TextAttack log", as_records(rows, {}, [], NO_TABLE)))
            unmatched.append(apart)
    return [*evaluations.values(), *unmatched], notes


def _log_name(path: Path, logs: Iterable[Path]) -> str:
    """The file's name, with as many of its folders as tell apart the logs of that name."""
    namesakes = [
        other.resolve().parts for other in logs if other.resolve().name == path.resolve().name
    ]
    depth = 1
    while len({parts[-depth:] for parts in namesakes}) < len(namesakes):
        depth += 1
    return "/".join(part for part in path.resolve().parts[-depth:] if part != os.sep)


def _with_shards_joined(sources: Iterable[ReportSource]) -> Iterable[list[Path] | Path]:
    """The folders of each run and the file of each log, once and in the order of the sources."""
    found: dict[object, Any] = {}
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
    return found.values()


def _run_key(folder: Path) -> str:
    return json.dumps(unsharded_identity(read_summary(folder)), sort_keys=True)
