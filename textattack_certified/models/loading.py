"""From a folder, or the Hugging Face Hub id of one, to a model."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..labels import Label, Labels
from ..support.downloads import model_cache
from ..support.errors import InputError, brief, excerpt
from ..support.files import fingerprint
from ..threats.table import TABLE
from .base import Classifier
from .methods import model_name, part
from .storage import WEIGHTS, read_config, read_stored, reported_as_damage

ADAPTER_CONFIG = "adapter_config.json"


def onnx_files(path: Path) -> list[Path]:
    """The file itself, or those in the folder. Hugging Face's repositories have them in `onnx`."""
    if os.path.isdir(path):
        return sorted([*path.glob("*.onnx"), *path.glob("onnx/*.onnx")])
    return [path] if path.suffix == ".onnx" and path.is_file() else []


def with_prefix(source: Any) -> Any:
    """`hf:PATH` for the path of a PEFT adapter or of a model in ONNX. Anything else stays."""
    if not isinstance(source, str | os.PathLike) or os.path.exists(Path(source, TABLE)):
        return source
    path = Path(source)
    return f"hf:{path}" if os.path.exists(path / ADAPTER_CONFIG) or onnx_files(path) else source


def given_labels_in(described: Mapping[str, Any]) -> list[Label] | None:
    """The names that a run gave the classes of the described model from elsewhere, if any."""
    labels = described.get("base", described)["labels"]
    return None if described["folder"] or labels == list(range(len(labels))) else labels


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
            wanted = ["*.json", WEIGHTS]
            return Path(snapshot_download(str(source), allow_patterns=wanted, cache_dir=cache))
        except (OSError, ValueError) as error:
            problem += f", and the Hugging Face Hub gave no such model ({brief(error)})"
    raise InputError(f"{problem}. Give the folder that `train --out` wrote.")


def load_model(source: str | Path) -> Classifier:
    folder = find_model(source)
    config = read_config(folder)
    kind = part(model_name(config["kind"]))
    with reported_as_damage(folder):
        parts, threat = read_stored(folder, config)
        model = kind.assemble(parts, Labels(config["labels"]), threat)
    model.name = str(source)
    model.fingerprint = config["fingerprint"]
    model.folder = str(folder.resolve())
    model.history = config.get("training", {}).get("history", [])
    model.origin = _origin(config)
    return model


def _origin(config: dict[str, Any]) -> dict[str, Any] | None:
    """The training's `seed`, `method` and `threat`, and a fingerprint of all but the seed."""
    training = config.get("training", {})
    if "recipe" not in training:
        return None
    recipe = training["recipe"] | {"seed": None, "checkpoint_seconds": None}
    # The seed picks the held-out rows, so all else that is said of the data depends on it.
    data = [training.get("data", {}).get(key) for key in ("names", "rows", "held_out")]
    data += [training[key] for key in ("sources", "additions") if key in training]
    alike = fingerprint([recipe, data, config["labels"], config["threat_model"]])
    method = " + ".join([recipe.get("method", config["kind"]), *training.get("additions", ())])
    threat = config["threat_model"]["table"]
    return {
        "recipe": alike,
        "seed": training["recipe"].get("seed"),
        "method": method,
        "threat": threat,
    }
