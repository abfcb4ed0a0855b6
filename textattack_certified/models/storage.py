"""Model folders. Loading one runs no code and reads no pickle."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from ..labels import Labels
from ..support.downloads import model_cache
from ..support.errors import InputError, brief, excerpt
from ..support.files import (
    OWN_MARK,
    damaged,
    fingerprint,
    make_folder,
    read_versioned,
    sha256,
    write_atomically,
    write_json,
)
from ..threat.model import ThreatModel
from ..threat.stored import threat_from_json
from ..threat.table import TABLE
from .base import Classifier, Parts
from .methods import model_name, part

# Format 2 can hold corrections of typos, and threats that are more than a table.
FORMAT_VERSION = 2
CONFIG = "config.json"
CHECKPOINT = "checkpoint.safetensors"
_WEIGHTS = "model.safetensors"
# A new model is written here whole, its config last, and then moved up file by file. Until the
# config has moved too, a file that is still here counts and its namesake above does not.
STAGING = f".saving.{OWN_MARK}"
# Its name in the releases up to 0.1.0, which may also be that of a folder of the user's.
_EARLIER_STAGING = ".saving"
_PLUGIN_FILES = {
    "model.py": '''"""For `textattack attack --model-from-file`."""

from pathlib import Path

import textattack_certified

model = textattack_certified.load(Path(__file__).parent).wrapper()
''',
    "attack.py": '''"""For `textattack attack --attack-from-file`.

It gives the genetic attack under the model's threat, or the one named: attack.py^greedy or ^exact.
"""

from pathlib import Path

from textattack_certified.attacks import ExactAttack, GeneticAttack, GreedyAttack


def attack(model_wrapper):
    return GeneticAttack.build(model_wrapper, threat=Path(__file__).parent)


def greedy(model_wrapper):
    return GreedyAttack.build(model_wrapper, threat=Path(__file__).parent)


def exact(model_wrapper):
    return ExactAttack.build(model_wrapper, threat=Path(__file__).parent)
''',
}
# The checksum of the first release's attack.py.
_FIRST_ATTACK_FILE = "69c47c5546004cb2afff82f99a0004d93bea64301e079aa2a005b1f7ab9e51df"
_FILES = (
    CONFIG,
    _WEIGHTS,
    TABLE,
    "vocabulary.json",
    "tokenizer.json",
    "reader.json",
    *_PLUGIN_FILES,
)


def check_replaceable(folder: Path) -> None:
    """Refuse the folder if a model's file there is not exactly as training wrote it."""
    ours = _unedited_files(folder)
    for name in _FILES:
        if name not in ours and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} is not a file that train wrote, or it has been changed, so it "
                "was left as it is. Choose another --out, or move that file away."
            )


def _unedited_files(folder: Path) -> list[str]:
    """Those of the model that lies directly in the folder. Its config comes first."""
    if not (config := _intact_config(folder / CONFIG)):
        return []
    checksums = {*config["files"].items(), ("attack.py", _FIRST_ATTACK_FILE)}
    for name, code in _PLUGIN_FILES.items():
        checksums.add((name, hashlib.sha256(code.encode()).hexdigest()))
    present = (name for name in _FILES if (folder / name).is_file())
    return [CONFIG, *(name for name in present if (name, sha256(folder / name)) in checksums)]


def _intact_config(path: Path) -> dict[str, Any] | None:
    with suppress(OSError, InputError):
        return _checked_config(path)
    return None


def save_model(model: Classifier, folder: Path, training: dict[str, Any]) -> None:
    """`training` says how the model was made, and holds its `history`."""
    finish_saving(folder)
    check_replaceable(folder)
    staging = folder / STAGING
    parts = model.parts()
    make_folder(staging)
    write_atomically(staging / _WEIGHTS, save(parts.tensors))
    others = {TABLE: model.threat.to_json(), **parts.files}
    for name, content in others.items():
        write_atomically(staging / name, json.dumps(content).encode())
    for name, code in _PLUGIN_FILES.items():
        write_atomically(staging / name, code.encode())
    definition = {
        "kind": model.kind,
        "labels": model.labels.values,
        "settings": parts.settings,
        "threat_model": model.threat.describe(),
        "files": {name: sha256(staging / name) for name in (_WEIGHTS, *others)},
    }
    config = {
        "format_version": FORMAT_VERSION,
        "fingerprint": fingerprint(definition),
        **definition,
    }
    write_json(staging / CONFIG, config | {"training": training})
    finish_saving(folder)


def finish_saving(folder: Path) -> bool:
    """Move a wholly staged model into place, if there is one, and discard a partly staged one."""
    if staging := _wholly_staged(folder):
        # The old model's reader of typos, for one, would keep its words in the folder.
        kept = {CONFIG, *_PLUGIN_FILES, *_checked_config(staging / CONFIG)["files"]}
        for name in set(_unedited_files(folder)) - kept:
            (folder / name).unlink()
        for path in sorted(staging.iterdir(), key=lambda path: path.name == CONFIG):
            with suppress(OSError):
                shutil.copymode(folder / path.name, path)
            path.replace(folder / path.name)
        staging.rmdir()
    shutil.rmtree(folder / STAGING, ignore_errors=True)
    return staging is not None


def _wholly_staged(folder: Path) -> Path | None:
    if (folder / STAGING / CONFIG).exists():
        return folder / STAGING
    earlier = folder / _EARLIER_STAGING
    is_ours = _intact_config(earlier / CONFIG) and set(os.listdir(earlier)) <= set(_FILES)
    return earlier if is_ours else None


def _current(folder: Path, name: str) -> Path:
    staging = _wholly_staged(folder)
    return staging / name if staging and (staging / name).exists() else folder / name


def find_model(source: str | Path) -> Path:
    """A local folder, or the download of a Hugging Face Hub id."""
    if os.path.isdir(source):
        return Path(source)
    problem = f"There is no model folder {excerpt(source, 200)}"
    could_be_id = isinstance(source, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", source)
    if could_be_id and not Path(source).parent.exists():
        from huggingface_hub import snapshot_download

        try:
            cache = model_cache(str(source))
            wanted = ["*.json", _WEIGHTS]
            return Path(snapshot_download(str(source), allow_patterns=wanted, cache_dir=cache))
        except (OSError, ValueError) as error:
            problem += f", and the Hugging Face Hub gave no such model ({brief(error)})"
    raise InputError(f"{problem}. Give the folder that `train --out` wrote.")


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
    return _checked_config(path)


def _checked_config(path: Path) -> dict[str, Any]:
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


def read_stored(folder: Path, config: dict[str, Any]) -> tuple[Parts, Labels, ThreatModel]:
    """What a folder holds, each file checked against its checksum. No model's class is imported."""
    with _reported_as_damage(folder):
        files = {
            name: json.loads(_verified(folder, name, config).read_bytes())
            for name in config["files"]
            if name != _WEIGHTS
        }
        threat = threat_from_json(files.pop(TABLE), config["threat_model"])
        parts = Parts(config["settings"], load_file(_verified(folder, _WEIGHTS, config)), files)
        return parts, Labels(config["labels"]), threat


def load_model(source: str | Path) -> Classifier:
    folder = find_model(source)
    config = read_config(folder)
    kind = part(model_name(config["kind"]))
    with _reported_as_damage(folder):
        model = kind.assemble(*read_stored(folder, config))
    model.name = str(source)
    model.fingerprint = config["fingerprint"]
    model.folder = str(folder.resolve())
    model.history = config.get("training", {}).get("history", [])
    model.origin = _origin(config)
    return model


def _origin(config: dict[str, Any]) -> dict[str, Any] | None:
    """The training's `seed`, and a fingerprint of the rest of its `recipe`, data and threat."""
    training = config.get("training", {})
    if "recipe" not in training:
        return None
    recipe = training["recipe"] | {"seed": None, "checkpoint_seconds": None}
    # The seed picks the held-out rows, so all else that is said of the data depends on it.
    data = [training.get("data", {}).get(key) for key in ("names", "rows", "held_out")]
    data += [training["sources"]] if "sources" in training else []
    alike = fingerprint([recipe, data, config["labels"], config["threat_model"]])
    return {"recipe": alike, "seed": training["recipe"].get("seed")}


@contextmanager
def _reported_as_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise damaged(folder, brief(error)) from None
