"""`export`."""

from pathlib import Path

from ..models.methods import method_of, part
from ..support.errors import InputError
from .model import ModelLike, classifier_of
from .sources import PathLike


def export(model: ModelLike, *, out: PathLike) -> Path:
    """Write a TextCNN or a filter as one file of weights, and a `predictor.py` that serves it.

    A TextCNN's `model.onnx` needs onnxruntime alone, and a filter's `filter.json` only Python's
    standard library. The model's certificates hold for `predictor.predict(texts)`: it reads texts
    by the same rules and evaluates the same weights, within the rounding that they allow for.

    Args:
        model: A `Model`, its folder, or the Hugging Face Hub id of one.
        out: The folder to write to. An earlier export there is replaced, and no other file is.

    Returns:
        That folder.

    Raises:
        InputError: The model is of another kind, or a file of yours is in the way.

    Example:
        >>> folder = tac.export("runs/demo/model", out="runs/served")
        >>> sorted(path.name for path in folder.iterdir())
        ['model.onnx', 'predictor.py']
    """
    write_files(model, Path(out))
    return Path(out)


def write_files(model: ModelLike, out: Path) -> list[str]:
    """`export`, which returns the files' names."""
    classifier = classifier_of(model)
    if exporter := method_of(classifier.kind).exporter:
        try:
            write = part(exporter)
        except ModuleNotFoundError as error:
            remedy = "Run: pip install 'textattack-certified[export]'"
            raise InputError(f"export needs {error.name}. {remedy}") from None
        return write(classifier, out)
    if classifier.bounds == ("smoothing",):
        raise InputError(
            f"{classifier.name} is a smoothed model. Its certificates are about a vote over many "
            "noisy copies of a text, and would not hold for one pass through an exported network. "
            "Serve it with load(...).predict, or train a TextCNN (such as eibc-ibp) to export."
        )
    raise InputError(
        f"export is for a TextCNN or a filter from train, and {classifier.name} is a "
        f"{classifier.kind} model. A certificate for it is about the model as it ran, and not "
        "about a conversion."
    )
