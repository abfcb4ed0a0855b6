"""Writing a model's folder, so that neither a crash nor an overwrite loses anything."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors.numpy import save

from ..support.errors import InputError
from ..support.files import fingerprint, sha256
from ..support.files.writing import make_folder, write_atomically, write_json
from ..threats.model import ThreatModel
from ..threats.table import FORMAT_VERSION as TABLE_FORMAT_VERSION
from ..threats.table import TABLE
from . import storage
from .base import Classifier
from .storage import CONFIG, FILES, FORMAT_VERSION, STAGING, WEIGHTS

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


def check_replaceable(folder: Path) -> None:
    """Refuse the folder if a model's file there is not exactly as training wrote it."""
    ours = _unedited_files(folder)
    for name in FILES:
        if name not in ours and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} is not a file that train wrote, or it has been changed, so it "
                "was left as it is. Choose another --out, or move that file away."
            )


def _unedited_files(folder: Path) -> list[str]:
    """Those of the model that lies directly in the folder. Its config comes first."""
    if not (config := storage.intact_config(folder / CONFIG)):
        return []
    checksums = {*config["files"].items(), ("attack.py", _FIRST_ATTACK_FILE)}
    for name, code in _PLUGIN_FILES.items():
        checksums.add((name, hashlib.sha256(code.encode()).hexdigest()))
    present = (name for name in FILES if (folder / name).is_file())
    return [CONFIG, *(name for name in present if (name, sha256(folder / name)) in checksums)]


def save_model(model: Classifier, folder: Path, training: dict[str, Any]) -> None:
    """`training` says how the model was made, and holds its `history`."""
    finish_saving(folder)
    check_replaceable(folder)
    staging = folder / STAGING
    parts = model.parts()
    make_folder(staging)
    write_atomically(staging / WEIGHTS, save(parts.tensors))
    others = {TABLE: threat_to_json(model.threat), **parts.files}
    for name, content in others.items():
        write_atomically(staging / name, json.dumps(content).encode())
    for name, code in _PLUGIN_FILES.items():
        write_atomically(staging / name, code.encode())
    definition = {
        "kind": model.kind,
        "labels": model.labels.values,
        "settings": parts.settings,
        "threat_model": model.threat.describe(),
        "files": {name: sha256(staging / name) for name in (WEIGHTS, *others)},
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
    if staging := storage.wholly_staged(folder):
        # The old model's corrections of typos, for one, would keep their words in the folder.
        kept = {CONFIG, *_PLUGIN_FILES, *storage.checked_config(staging / CONFIG)["files"]}
        for name in set(_unedited_files(folder)) - kept:
            (folder / name).unlink()
        for path in sorted(staging.iterdir(), key=lambda path: path.name == CONFIG):
            with suppress(OSError):
                shutil.copymode(folder / path.name, path)
            path.replace(folder / path.name)
        staging.rmdir()
    shutil.rmtree(folder / STAGING, ignore_errors=True)
    return staging is not None


def threat_to_json(threat: ThreatModel) -> dict[str, Any]:
    """What a folder stores beside its description. `threat_from_json` is the inverse."""
    if threat.is_table:
        return threat.table.to_json()
    attackers = [
        {
            "table": attacker.table.to_json(),
            "rules": attacker.rules and attacker.rules.to_json(),
            "max_swaps": attacker.max_swaps,
            **attacker.more_to_store(),
        }
        for attacker in threat.attackers
    ]
    return {"format_version": TABLE_FORMAT_VERSION, "name": threat.name, "attackers": attackers}
