"""Writing filter.json and predictor.py."""

import json
from contextlib import suppress
from pathlib import Path

from ..support.files import OWN_MARK, fingerprint
from ..support.files.writing import make_folder, not_ours, write_atomically
from ..support.stamps import may_replace, stamped
from ..threats.evasion import skeleton
from . import predictor
from .model import Filter

WEIGHTS = "filter.json"
PREDICTOR = "predictor.py"
_SKELETON_IMPORT = "from ..threats.evasion.skeleton import Skeletons\n"


def write_export(model: Filter, folder: Path) -> list[str]:
    """Write both files or, if either would replace one of the user's, neither."""
    if not _may_replace_weights(folder / WEIGHTS):
        raise not_ours(folder / WEIGHTS)
    if not may_replace(folder / PREDICTOR):
        raise not_ours(folder / PREDICTOR)
    labels = model.labels.values
    stored = {
        "fingerprint": model.fingerprint,
        "labels": [labels[1 - model.flag], labels[model.flag]],
        "threshold": model.scorer.threshold,
        "width": model.scorer.width,
        "stretches": model.scorer.stretches,
        "weights": model.scorer.weights,
        "skeletons": model.threat.characters.skeletons.content,
    }
    make_folder(folder)
    write_atomically(
        folder / WEIGHTS, json.dumps({OWN_MARK: fingerprint(stored), **stored}).encode()
    )
    write_atomically(folder / PREDICTOR, stamped(_predictor_source(), "# {}"))
    return [WEIGHTS, PREDICTOR]


def _predictor_source() -> str:
    """`predictor.py` with the package's own `Skeletons` in the place of its import."""
    _, skeletons = Path(skeleton.__file__).read_text(encoding="utf-8").split("\n\n", maxsplit=1)
    source = Path(predictor.__file__).read_text(encoding="utf-8")
    return source.replace(_SKELETON_IMPORT, skeletons + "\n")


def _may_replace_weights(path: Path) -> bool:
    """Whether nothing is there, or an export that nobody has changed."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads(path.read_bytes())
        return stored.pop(OWN_MARK) == fingerprint(stored)
    return not path.exists() and not path.is_symlink()
