"""What a report calls its models, data and threats, and which models it averages."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from ..runs.locations import known_paths
from ..runs.stored_names import short_name
from ..support.errors import InputError, excerpt
from .collected import folders_of
from .evaluations import Evaluation
from .wording import which_text

# A key is a string or a path. `Mapping` would not take `dict[str, str]` for a union of the two.
Names = Mapping[Any, str] | Sequence[str] | str
_NAMES_LISTED = 12


def assign_names(evaluations: Sequence[Evaluation], names: Names) -> None:
    """Set each evaluation's `name`, `data` and `group`, and each run's `threat_name`."""
    own_runs = [run for each in evaluations for run in each.own_runs]
    runs = [part for run in own_runs for part in (run, *run.by_attacker)]
    threats = [
        (run.threat_key[0], run.threat_summary["table"] + which_text(run.threat_summary))
        for run in runs
    ]
    datasets = [run.summary["data"] for run in own_runs]
    data = [(each["fingerprint"], each["name"]) for each in datasets]
    data_paths = [(each["fingerprint"], path) for each in datasets for path in known_paths(each)]
    known = [each.name for each in evaluations]
    known += [name for _, name in (*data, *threats, *data_paths)]
    known += [path for each in evaluations for path in _paths(each)]
    known += _one_name_each(threats).values()
    renames = dict(_parsed(names, list(dict.fromkeys(known))))

    def renamed(*aliases: str) -> str | None:
        return next((new for old, new in renames.items() if _matches(old, aliases)), None)

    def chosen(pairs: list[tuple[str, str]], aliases: list[tuple[str, str]]) -> dict[str, str]:
        return {
            key: renamed(name, *(alias for own, alias in pairs + aliases if own == key)) or name
            for key, name in _one_name_each(pairs).items()
        }

    # Runs under two threats must not share a row, even if both were given one name.
    threat_names = _told_apart(chosen(threats, []))
    for run in runs:
        run.threat_name = threat_names[run.threat_summary["table_fingerprint"]]
    data_names = chosen(data, data_paths)
    groups: dict[tuple[str, str], list[Evaluation]] = defaultdict(list)
    for evaluation in evaluations:
        evaluation.data = data_names.get(evaluation.data_fingerprint, evaluation.data)
        if name := renamed(evaluation.name, *_paths(evaluation)):
            evaluation.name = name
            evaluation.is_named = True
            groups["name", name].append(evaluation)
        else:
            evaluation.name = short_name(evaluation.name)
            groups[_origin(evaluation, evaluations)].append(evaluation)
    _name_groups(list(groups.values()))


def _one_name_each(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """From pairs of a fingerprint and a name. Where two share a name, it gets the fingerprint."""
    return _told_apart({key: short_name(name) for key, name in sorted(pairs, reverse=True)})


def _told_apart(name_of: dict[str, str]) -> dict[str, str]:
    taken = list(name_of.values())
    return {
        key: name if taken.count(name) == 1 else f"{name} ({key[:6]})"
        for key, name in name_of.items()
    }


def _paths(evaluation: Evaluation) -> list[str]:
    """The folders of its results, and where its model was."""
    folders = [str(folder) for run in evaluation.own_runs for folder in folders_of(run.results)]
    return folders + known_paths(evaluation.model) if evaluation.model else []


def _matches(pattern: str, aliases: Iterable[str]) -> bool:
    """Paths match however they are written, and `*` stands for any characters.

    A pattern that starts with `*` matches in any folder, but not by the working folder's own name.
    """
    paths = list(map(os.path.abspath, aliases))
    if pattern.startswith("*"):
        here = os.path.join(os.getcwd(), "")
        paths = [path.replace(here, os.sep, 1) if path.startswith(here) else path for path in paths]
    whole = os.path.normpath(pattern) if pattern.startswith("*") else os.path.abspath(pattern)
    return any(fnmatchcase(path, whole.replace("[", "[[]")) for path in paths)


def _parsed(names: Names, known: list[str]) -> Iterable[tuple[str, str]]:
    """Each pattern with its name. Either may hold `=`, so every way to split is tried."""
    if isinstance(names, Mapping):
        readings = {f"{old}={new}": [(os.fspath(old), str(new))] for old, new in names.items()}
    else:
        readings = {
            entry: [(entry[:at], entry[at + 1 :]) for at, c in enumerate(entry) if c == "="]
            for entry in ([names] if isinstance(names, str) else names)
        }
    for entry, pairs in readings.items():
        valid = [(old, new) for old, new in pairs if old and new.strip() and _matches(old, known)]
        if not valid:
            listed = ", ".join(excerpt(name, 200) for name in known[:_NAMES_LISTED])
            raise InputError(
                f"The name {excerpt(entry, 200)} renames nothing. Write OLD=NEW, where OLD is a "
                f"model, data, a threat or a folder of results, with * for any part: {listed}."
            )
        yield valid[0]


def _origin(evaluation: Evaluation, evaluations: Sequence[Evaluation]) -> tuple[str, str]:
    """The same for models that were trained alike, each from a seed of its own."""
    if origin := evaluation.origin:
        seeds = {
            other.model_fingerprint: other.origin["seed"]
            for other in evaluations
            if other.origin and other.origin["recipe"] == origin["recipe"]
        }
        if len(set(seeds.values())) == len(seeds):
            return "recipe", origin["recipe"]
    return "model", evaluation.model_fingerprint or str(id(evaluation))


def _name_groups(groups: list[list[Evaluation]]) -> None:
    members = [sorted({evaluation.name for evaluation in group}) for group in groups]
    short = [_pattern(names) for names in members]
    full = [
        name if short.count(name) == 1 else ", ".join(names)
        for name, names in zip(short, members, strict=True)
    ]
    for number, (group, name) in enumerate(zip(groups, full, strict=True), 1):
        fingerprints = {each: each.model_fingerprint[:6] for each in group}
        # Two groups share a name when a model was trained again in the same folder.
        suffix = f" ({min(fingerprints.values()) or number})" if full.count(name) > 1 else ""
        # Models that were given one name keep their seeds, or else their fingerprints, beside it.
        share_names = len({each.name for each in group}) < len(set(fingerprints.values()))
        for each, fingerprint in fingerprints.items():
            each.group = name + suffix
            each.name += suffix
            if share_names:
                each.name += (
                    f" (seed {each.origin['seed']})" if each.origin else f" ({fingerprint})"
                )


def _pattern(names: list[str]) -> str:
    """What the names have in common, such as `runs/eibc-*`."""
    if len(names) == 1:
        return names[0]
    start = os.path.commonprefix(names)
    end = os.path.commonprefix([name[len(start) :][::-1] for name in names])[::-1]
    return f"{start}*{end}" if start or end else ", ".join(names)
