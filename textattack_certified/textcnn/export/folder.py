"""Writing model.onnx and predictor.py."""

import hashlib
import json
from pathlib import Path

import onnx

from ...support.files import OWN_MARK
from ...support.files.writing import make_folder, not_ours, write_atomically
from ...support.stamps import may_replace, stamped
from ...threats import typos
from ...threats.words import fold_case
from ..model import TextCNN
from .graph import onnx_model

MODEL = "model.onnx"
PREDICTOR = "predictor.py"
_STAMP = f"Written by {OWN_MARK}, checksum "
_TYPOS_IMPORT = (
    "from ...threats.typos import Edit, any_edit\nfrom ...threats.words import fold_case\n"
)
_FOLD_CASE_IMPORT = "from .words import fold_case\n"


def write_export(model: TextCNN, folder: Path) -> list[str]:
    """Write both files or, if either would replace one of the user's, neither."""
    if not _may_replace_model(folder / MODEL):
        raise not_ours(folder / MODEL)
    if not may_replace(folder / PREDICTOR):
        raise not_ours(folder / PREDICTOR)
    exported = onnx_model(model.weights.network)
    exported.producer_name = OWN_MARK
    metadata = {
        "fingerprint": model.fingerprint,
        "labels": model.labels.values,
        "token_pattern": model.splitter.pattern,
        "words": model.vocabulary.words,
        "corrections": model.vocabulary.corrections.to_json(),
    }
    onnx.helper.set_model_props(exported, {key: json.dumps(v) for key, v in metadata.items()})
    make_folder(folder)
    content = exported.SerializeToString()
    write_atomically(folder / MODEL, content + _stamp(content))
    write_atomically(folder / PREDICTOR, stamped(_predictor_source(), "# {}"))
    return [MODEL, PREDICTOR]


def _predictor_source() -> str:
    """`predictor.py` with the package's own rules for typos in the place of their import."""
    source = Path(__file__).with_name(PREDICTOR).read_text(encoding="utf-8")
    _, rules = Path(typos.__file__).read_text(encoding="utf-8").split("\n\n", maxsplit=1)
    rules = rules.replace(_FOLD_CASE_IMPORT, f"fold_case = {fold_case.__qualname__}\n")
    return source.replace(_TYPOS_IMPORT, rules + "\n")


def _stamp(content: bytes) -> bytes:
    """Appended to a model's bytes, this sets its `doc_string`."""
    checksum = hashlib.sha256(content).hexdigest()
    return onnx.ModelProto(doc_string=_STAMP + checksum).SerializeToString()


def _may_replace_model(path: Path) -> bool:
    """Whether nothing is there, or an export that nobody has changed.

    An ONNX file starts with the name of the program that wrote it. Version 0.1.0 added no stamp.
    """
    if not path.is_file():
        return not path.exists() and not path.is_symlink()
    content = path.read_bytes()
    is_stamped = content.endswith(_stamp(content[: -len(_stamp(b""))]))
    is_ours = content[: 4 + len(OWN_MARK)].endswith(OWN_MARK.encode())
    return is_ours and (is_stamped or _STAMP.encode() not in content)
