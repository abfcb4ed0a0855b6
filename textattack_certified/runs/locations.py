"""Finding the model of some results again. `stored_names` writes what this reads."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..models.storage import read_config
from ..support.errors import InputError
from ..support.files import cache_folder, fingerprint


def paths_file(described: Mapping[str, Any]) -> Path:
    """The file of the user's cache that lists where the described model or data has been."""
    return cache_folder() / "paths" / f"{fingerprint(described['fingerprint'])}.json"


def known_paths(described: Mapping[str, Any]) -> list[str]:
    """Where runs on this machine have found the described model or data."""
    try:
        return list(json.loads(paths_file(described).read_bytes()))
    except (OSError, ValueError):
        return []


def model_source(described: Mapping[str, Any], results: Path) -> Path | str | None:
    """The folder of the results' model, or `hf:NAME`. None for one that is made of Python code.

    Of the places that it may be in, one that holds this very model comes first.
    """
    name = described["name"]
    stored = described.get("folder") or described.get("hf_folder")
    if stored is None:
        if commit := described.get("commit"):
            name = f"{name.partition('@')[0]}@{commit}"
        return name if name.startswith("hf:") and "noise" not in described else None
    paths = [results / stored, *known_paths(described), stored, name]
    places = [Path(path).resolve() for path in paths if os.path.exists(path)]
    if not places:
        raise InputError(
            f"The model of these results, {name}, is no longer where the run found it. "
            "Say where it is with --model."
        )
    if "hf_folder" in described:
        return f"hf:{places[0]}"
    for place in places:
        with suppress(InputError):
            if read_config(place)["fingerprint"] == described.get("base", described)["fingerprint"]:
                return place
    return places[0]
