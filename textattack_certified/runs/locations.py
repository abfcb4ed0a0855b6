"""How results name their files without an absolute path, and how those files are found again.

Results are made to be shared. They say where a model is only if it lies near them, and the user's
own cache remembers the rest.
"""

import json
import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..models.storage import read_config
from ..support.downloads import cache_folder
from ..support.errors import InputError
from ..support.files import fingerprint, make_folder, write_json

_HUGGING_FACE = "hf:"
# In a model's description: where the files of `hf:FOLDER` are, as `folder` is for one of ours.
_FILES = "hf_folder"
_PATHS_REMEMBERED = 100
# The folders of an absolute path in a message. Only a path in quotes can hold spaces.
_FOLDERS = re.compile(
    r"""(?<=['"])(?:[A-Za-z]:)?[/\\][^'"\n]*[/\\](?=[^'"\n]*['"])"""
    r"""|(?<![^\s(\[=])(?:[A-Za-z]:)?[/\\][^\s'"]*[/\\]"""
)


def without_folders(message: str) -> str:
    """With the last part alone of each absolute path."""
    return _FOLDERS.sub("", message)


def short_name(name: str) -> str:
    """An absolute path from the working folder if it lies there, and otherwise its last part."""
    path = Path(name.removeprefix(_HUGGING_FACE))
    if not path.is_absolute():
        return name
    here = Path.cwd()
    is_inside = here in path.parents and _is_near(here)
    short = path.relative_to(here).as_posix() if is_inside else path.name
    return _HUGGING_FACE * name.startswith(_HUGGING_FACE) + short


def _is_near(shared: Path) -> bool:
    """Whether a path from this folder tells less than an absolute one, such as no user's name."""
    temporary = Path(tempfile.gettempdir()).resolve()
    home = Path(os.path.expanduser("~")).resolve()
    return shared not in (temporary, *temporary.parents, *home.parents)


def stored_data(described: dict[str, Any]) -> dict[str, Any]:
    """A description of data as results store it."""
    name = described["name"]
    if short_name(name) != name:
        _remember(described, name)
    return described | {"name": short_name(name)}


def stored_model(described: dict[str, Any], results: Path) -> dict[str, Any]:
    """A description of a model as the folder `results` stores it."""
    stored = stored_data(described)
    name = described["name"]
    key, place = "folder", described["folder"]
    if name.startswith(_HUGGING_FACE) and os.path.isdir(name.removeprefix(_HUGGING_FACE)):
        key, place = _FILES, name.removeprefix(_HUGGING_FACE)
    if place is None:
        return stored
    place, results = Path(place).resolve(), results.resolve()
    _remember(described, str(place))
    shared = next((each for each in (place, *place.parents) if results.is_relative_to(each)), None)
    is_near = shared is not None and _is_near(shared)
    return stored | {
        key: Path(os.path.relpath(place, results)).as_posix() if is_near else place.name
    }


def _memory(described: Mapping[str, Any]) -> Path:
    return cache_folder() / "paths" / f"{fingerprint(described['fingerprint'])}.json"


def _remember(described: dict[str, Any], path: str) -> None:
    """A run does not fail for want of a cache. `check` then asks for a distant model."""
    known = known_paths(described)
    if path not in known:
        with suppress(OSError, InputError):
            make_folder(_memory(described).parent)
            write_json(_memory(described), [path, *known][:_PATHS_REMEMBERED])


def known_paths(described: Mapping[str, Any]) -> list[str]:
    """Where runs on this machine have found the described model or data."""
    try:
        return list(json.loads(_memory(described).read_bytes()))
    except (OSError, ValueError):
        return []


def _places(described: Mapping[str, Any], stored: str, results: Path) -> list[Path]:
    places: list[Any] = [results / stored, *known_paths(described), stored, described["name"]]
    return [Path(place).resolve() for place in places if os.path.isdir(place)]


def model_source(described: Mapping[str, Any], results: Path) -> Path | str | None:
    """The folder of the results' model, or `hf:NAME`. None for one that is made of Python code.

    Of the places that it may be in, one that holds this very model comes first.
    """
    stored = described.get("folder") or described.get(_FILES)
    if stored is None:
        is_named = described["name"].startswith(_HUGGING_FACE) and "noise" not in described
        return described["name"] if is_named else None
    places = _places(described, stored, results)
    if not places:
        raise InputError(
            f"The model of these results, {described['name']}, is no longer where the run found "
            "it. Say where it is with --model."
        )
    if _FILES in described:
        return f"{_HUGGING_FACE}{places[0]}"
    return next((place for place in places if _holds(place, described)), places[0])


def _holds(folder: Path, described: Mapping[str, Any]) -> bool:
    try:
        return read_config(folder)["fingerprint"] == described["fingerprint"]
    except InputError:
        return False
