"""Reading a model's folder. It runs no code and reads no pickle."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file

from ..support.arrays import Array
from ..support.errors import InputError, brief, is_out_of_memory
from ..support.files import OWN_MARK, damaged, fingerprint, read_versioned, sha256
from ..threats.model import ThreatModel
from ..threats.stored import threat_from_json
from ..threats.table import TABLE

# Format 2 can hold corrections of typos, and threats that are more than a table.
FORMAT_VERSION = 2
CONFIG = "config.json"
CHECKPOINT = "checkpoint.safetensors"
WEIGHTS = "model.safetensors"
# A new model is written here whole, its config last, and then moved up file by file. Until the
# config has moved too, a file that is still here counts and its namesake above does not.
STAGING = f".saving.{OWN_MARK}"
# Its name in the releases up to 0.1.0, which may also be that of a folder of the user's.
_EARLIER_STAGING = ".saving"
FILES = (
    CONFIG,
    WEIGHTS,
    TABLE,
    "vocabulary.json",
    "tokenizer.json",
    "reader.json",
    "model.py",
    "attack.py",
)


@dataclass
class Parts:
    """A model taken apart for storing: its settings, its arrays and further JSON files by name."""

    settings: dict[str, Any]
    tensors: dict[str, Array]
    files: dict[str, Any] = field(default_factory=dict)


def intact_config(path: Path) -> dict[str, Any] | None:
    with suppress(OSError, InputError):
        return checked_config(path)
    return None


def wholly_staged(folder: Path) -> Path | None:
    if (folder / STAGING / CONFIG).exists():
        return folder / STAGING
    earlier = folder / _EARLIER_STAGING
    is_ours = intact_config(earlier / CONFIG) and set(os.listdir(earlier)) <= set(FILES)
    return earlier if is_ours else None


def _current(folder: Path, name: str) -> Path:
    staging = wholly_staged(folder)
    return staging / name if staging and (staging / name).exists() else folder / name


def read_config(folder: Path) -> dict[str, Any]:
    path = _current(folder, CONFIG)
    if not path.is_file():
        unfinished = (folder / CHECKPOINT).exists()
        remedy = (
            "Run its train command again to finish it"
            if unfinished
            else "Give one that train wrote"
        )
        raise InputError(f"{folder} is not a finished model: it has no {CONFIG}. {remedy}.")
    if b'"model_type"' in path.read_bytes() and b'"format_version"' not in path.read_bytes():
        raise InputError(f"{folder} holds a Hugging Face classifier. Write hf: before its name.")
    return checked_config(path)


def checked_config(path: Path) -> dict[str, Any]:
    config = read_versioned(path, "model", FORMAT_VERSION)
    keys = ("kind", "labels", "settings", "threat_model", "files")
    if config.get("fingerprint") != fingerprint({key: config.get(key) for key in keys}):
        raise damaged(path, "it does not match its fingerprint")
    return config


def _verified(folder: Path, name: str, config: dict[str, Any]) -> Path:
    path = _current(folder, Path(name).name)
    if not path.is_file():
        raise damaged(folder, f"{name} is missing")
    if sha256(path) != config["files"][name]:
        raise damaged(path, f"its checksum is not the one in {CONFIG}")
    return path


def read_stored(folder: Path, config: dict[str, Any]) -> tuple[Parts, ThreatModel]:
    """What a folder holds, each file checked against its checksum. No model's class is imported."""
    with reported_as_damage(folder):
        files = {
            name: json.loads(_verified(folder, name, config).read_bytes())
            for name in config["files"]
            if name != WEIGHTS
        }
        threat = threat_from_json(files.pop(TABLE), config["threat_model"])
        parts = Parts(config["settings"], load_file(_verified(folder, WEIGHTS, config)), files)
        return parts, threat


@contextmanager
def reported_as_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise MemoryError(brief(error)) from None
        raise damaged(folder, brief(error)) from None
