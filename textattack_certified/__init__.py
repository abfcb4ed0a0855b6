"""Proofs that no disguise, synonym swap or typo changes a text classifier's answer.

The public interface is the names in `__all__`, here and in `textattack_certified.attacks`.
They are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.6.0"

if TYPE_CHECKING:
    from .api.attack import attack as attack
    from .api.certify import certify as certify
    from .api.check import check as check
    from .api.export import export as export
    from .api.model import Model as Model
    from .api.model import load as load
    from .api.model import smooth as smooth
    from .api.predict import predict as predict
    from .api.threats import Threat as Threat
    from .api.threats import normalise as normalise
    from .api.threats import threat as threat
    from .api.train import train as train
    from .reporting.collected import Results as Results
    from .reporting.gate import GateError as GateError
    from .reporting.report import Report as Report
    from .results import Record as Record
    from .results import Verdict as Verdict
    from .support.errors import InputError as InputError
    from .support.errors import SoundnessError as SoundnessError
    from .training.eibc.loss import EIBCLoss as EIBCLoss
    from .unit.losses import DRLoss as DRLoss
    from .unit.textattack_trainer import DRTrainer as DRTrainer

_HOMES = {
    "api.attack": ("attack",),
    "api.certify": ("certify",),
    "api.check": ("check",),
    "api.export": ("export",),
    "api.model": ("Model", "load", "smooth"),
    "api.predict": ("predict",),
    "api.threats": ("Threat", "normalise", "threat"),
    "api.train": ("train",),
    "reporting.collected": ("Results",),
    "reporting.gate": ("GateError",),
    "reporting.report": ("Report",),
    "results": ("Record", "Verdict"),
    "support.errors": ("InputError", "SoundnessError"),
    "training.eibc.loss": ("EIBCLoss",),
    "unit.losses": ("DRLoss",),
    "unit.textattack_trainer": ("DRTrainer",),
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
