"""A model from elsewhere is taken as it is, or, once smoothed, by its vote."""

from typing import Any

from ..checking.judges import Checker
from ..checking.replay import ReplayJudge
from ..models.base import Classifier
from ..results import EXHAUSTIVE
from ..results.summary import is_smoothed
from ..results.types import Summary
from ..runs.job import Job
from ..runs.options import Options
from ..runs.predictor import Predictor
from ..smoothing import judge
from ..smoothing.jobs import SmoothedCertifier, SmoothedPredictor
from ..smoothing.model import SmoothedClassifier
from ..threats.model import ThreatModel
from .audit.certifier import ExhaustiveCertifier
from .audit.disguise import DisguiseCertifier


def predictor(model: Any, threat: ThreatModel, options: Options) -> Job:
    job = SmoothedPredictor if isinstance(model, SmoothedClassifier) else Predictor
    return job(model, threat, options)


def certifier(model: Any, threat: ThreatModel, options: Options) -> Job:
    if threat.disguises:
        return DisguiseCertifier(model, threat, options)
    job = ExhaustiveCertifier if options.bound == EXHAUSTIVE else SmoothedCertifier
    return job(model, threat, options)


def checker(summary: Summary, threat: ThreatModel, model: Classifier | None) -> Checker:
    if is_smoothed(summary):
        return judge.checker(summary, threat, model)
    replay = ReplayJudge(summary, model, Options())
    return Checker(lambda attacker: replay, replay.trusted())
