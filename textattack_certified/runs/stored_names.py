"""How results name their files without an absolute path.

Results are made to be shared. They say where a model is only if it lies near them, and the user's
own cache remembers the rest.
"""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..support.errors import InputError
from ..support.files.writing import make_folder, write_json
from .locations import known_paths, paths_file

_HUGGING_FACE = "hf:"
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
    if name.startswith(_HUGGING_FACE) and os.path.exists(name.removeprefix(_HUGGING_FACE)):
        key, place = "hf_folder", name.removeprefix(_HUGGING_FACE)
    if place is None:
        return stored
    place, results = Path(place).resolve(), results.resolve()
    _remember(described, str(place))
    shared = next((each for each in (place, *place.parents) if results.is_relative_to(each)), None)
    is_near = shared is not None and _is_near(shared)
    return stored | {
        key: Path(os.path.relpath(place, results)).as_posix() if is_near else place.name
    }


def _remember(described: dict[str, Any], path: str) -> None:
    """A run does not fail for want of a cache. `check` then asks for a distant model."""
    known = known_paths(described)
    if path not in known:
        with suppress(OSError, InputError):
            make_folder(paths_file(described).parent)
            write_json(paths_file(described), [path, *known][:_PATHS_REMEMBERED])
