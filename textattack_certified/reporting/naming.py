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
from .evaluations import Study

Names = Mapping[Any, str] | Sequence[str] | str
_NAMES_LISTED = 12


def assign_names(studies: Sequence[Study], names: Names) -> None:
    """Set each study's `name`, `data` and `family`, and each run's `threat_name`."""
    runs = [each for study in studies for run in study.own_runs for each in (run, *run.parts)]
    threats = [(run.described["table_fingerprint"], run.described["table"]) for run in runs]
    described = [run.summary["data"] for study in studies for run in study.own_runs]
    data = [(each["fingerprint"], each["name"]) for each in described]
    data_paths = [(each["fingerprint"], path) for each in described for path in known_paths(each)]
    known = [study.name for study in studies] + [name for _, name in (*data, *threats, *data_paths)]
    known += [path for study in studies for path in _paths(study)]
    known += _one_name_each(threats).values()
    renames = dict(_parsed(names, list(dict.fromkeys(known))))

    def renamed(*aliases: str) -> str | None:
        return next((new for old, new in renames.items() if _matches(old, aliases)), None)

    def chosen(pairs: list[tuple[str, str]], aliases: list[tuple[str, str]]) -> dict[Any, str]:
        return {
            key: renamed(name, *(alias for own, alias in pairs + aliases if own == key)) or name
            for key, name in _one_name_each(pairs).items()
        }

    threat_names = chosen(threats, [])
    for run in runs:
        run.threat_name = threat_names[run.described["table_fingerprint"]]
    data_names = chosen(data, data_paths)
    families: dict[tuple[str, str], list[Study]] = defaultdict(list)
    for study in studies:
        study.data = data_names.get(study.data_fingerprint, study.data)
        if name := renamed(study.name, *_paths(study)):
            study.name = name
            families["name", name].append(study)
        else:
            study.name = short_name(study.name)
            families[_origin(study, studies)].append(study)
    _name_families(list(families.values()))


def _one_name_each(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """From pairs of a fingerprint and a name. Where two share a name, it gets the fingerprint."""
    name_of = {key: short_name(name) for key, name in sorted(pairs, reverse=True)}
    taken = list(name_of.values())
    return {
        key: name if taken.count(name) == 1 else f"{name} ({key[:6]})"
        for key, name in name_of.items()
    }


def _paths(study: Study) -> list[str]:
    """The folders of its results, and where its model was."""
    results = [run.results for run in study.runs if run.results is not None]
    folders = [str(folder) for each in results for folder in folders_of(each)]
    return folders + known_paths(study.model) if results else []


def _matches(pattern: str, aliases: Iterable[str]) -> bool:
    """Paths match however they are written, and `*` stands for any characters."""
    whole = os.path.abspath(pattern).replace("[", "[[]")
    return any(fnmatchcase(os.path.abspath(alias), whole) for alias in aliases)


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
                f"--name {excerpt(entry, 200)} renames nothing. Write OLD=NEW, where OLD is a "
                f"model, data, a threat or a folder of results, with * for any part: {listed}."
            )
        yield valid[0]


def _origin(study: Study, studies: Sequence[Study]) -> tuple[str, str]:
    """The same for models that were trained alike, each from a seed of its own."""
    if origin := study.model.get("origin"):
        seeds = {
            other.model["fingerprint"]: other.model["origin"]["seed"]
            for other in studies
            if (other.model.get("origin") or {}).get("recipe") == origin["recipe"]
        }
        if len(set(seeds.values())) == len(seeds):
            return "recipe", origin["recipe"]
    return "model", study.model.get("fingerprint") or str(id(study))


def _name_families(families: list[list[Study]]) -> None:
    members = [sorted({study.name for study in family}) for family in families]
    short = [_pattern(names) for names in members]
    full = [
        name if short.count(name) == 1 else ", ".join(names)
        for name, names in zip(short, members, strict=True)
    ]
    for number, (family, name) in enumerate(zip(families, full, strict=True), 1):
        suffix = ""
        if full.count(name) > 1:  # As when a model was trained again in the same folder.
            suffix = f" ({min(map(_fingerprint, family)) or number})"
        for study in family:
            study.name += suffix
            study.family = name + suffix
        _tell_apart(family)


def _tell_apart(family: list[Study]) -> None:
    """Models that were given one name keep their seeds, or else their fingerprints, beside it."""
    if len({study.name for study in family}) < len({_fingerprint(study) for study in family}):
        for study in family:
            origin = study.model.get("origin")
            study.name += f" (seed {origin['seed']})" if origin else f" ({_fingerprint(study)})"


def _fingerprint(study: Study) -> str:
    return study.model.get("fingerprint", "")[:6]


def _pattern(names: list[str]) -> str:
    """What the names have in common, such as `runs/eibc-*`."""
    if len(names) == 1:
        return names[0]
    start = os.path.commonprefix(names)
    end = os.path.commonprefix([name[len(start) :][::-1] for name in names])[::-1]
    return f"{start}*{end}" if start or end else ", ".join(names)
