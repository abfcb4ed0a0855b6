"""The registry of methods. A method is a folder of this package that has a `method.py`.

That file defines `METHOD`, which names the method's parts. Some of them load torch or numba, which
takes seconds, so each is imported only when it is needed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..support.errors import InputError, excerpt
from ..support.label_values import Label

PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Method:
    """Each part is named by its module in this package and itself: `textcnn.model.TextCNN`.

    Attributes:
        predictor: Takes a model, its threat and `Options`, and gives a `Predictor`.
        certifier: Takes a model, one attacker and `Options`, and gives a `Job`.
        checker: Takes a run's summary, its threat model and a `ModelSource`, and gives a `Checker`.
        models: The `Classifier` of each kind that is stored in a folder.
        recipes: The `Recipe` for each value of a recipe's key `method`.
        trainer: Takes such a recipe and `TrainingData`, and gives a `Trainer`.
        exporter: Takes a model and a folder, writes files for serving, and gives their names.
        adapter: Takes any model from elsewhere and names for its classes, and gives a `Classifier`.
        proves_disguise: Whether `certifier` takes a threat that disguises. Else it never gets one.
    """

    predictor: str
    certifier: str
    checker: str
    models: Mapping[str, str] = field(default_factory=dict)
    recipes: Mapping[str, str] = field(default_factory=dict)
    trainer: str | None = None
    exporter: str | None = None
    adapter: str | None = None
    proves_disguise: bool = False


@cache
def methods() -> list[Method]:
    folders = sorted(path.parent.name for path in PACKAGE.glob("*/method.py"))
    return [import_module(f"{PACKAGE.name}.{folder}.method").METHOD for folder in folders]


def part(name: str | None) -> Any:
    """The class or function that a `Method` names."""
    assert name is not None, "the method has no such part"
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(f"{PACKAGE.name}.{module}"), attribute)


def method_of(kind: str) -> Method:
    """The method that stores models of this kind, or else the one for models from elsewhere."""
    return next((method for method in methods() if kind in method.models), adapting_method())


def adapting_method() -> Method:
    return next(method for method in methods() if method.adapter)


def external_classifier(
    model: object, labels: Sequence[Label] | None = None, pairs: bool = False
) -> Any:
    """`hf:NAME` or any object of the user's as a `Classifier`, which only ever calls it."""
    return part(adapting_method().adapter)(model, labels, pairs)


def model_name(kind: str) -> str:
    """The part that is the `Classifier` of a stored kind."""
    name = method_of(kind).models.get(kind)
    if name is None:
        raise InputError(
            f"There is no kind of model called {excerpt(kind)}. If a later version of "
            "textattack-certified wrote it, upgrade the package."
        )
    return name
