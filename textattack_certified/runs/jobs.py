"""The predictor and the certifier of a model, as its method names them."""

from ..models.base import Classifier
from ..models.methods import adapting_method, method_of, part
from ..results import EXHAUSTIVE
from ..support.errors import InputError, nearest
from ..threats.model import ThreatModel
from .job import Job
from .joint import JointCertifier
from .options import Options
from .predictor import Predictor


def predictor(model: Classifier, options: Options) -> Predictor:
    return part(method_of(model.kind).predictor)(model, model.threat, options)


def certifier(model: Classifier, threat: ThreatModel, options: Options) -> Job:
    bound = options.bound
    if bound is not None and bound not in model.bounds:
        names = ", ".join(model.bounds)
        raise InputError(f"--bound is one of {names}. {nearest(str(bound), model.bounds)}")
    # To be asked about every string, any model is treated as one from elsewhere.
    own = adapting_method() if bound == EXHAUSTIVE else method_of(model.kind)
    has_word_threat = not all(attacker.disguises for attacker in threat.attackers)
    jobs = []
    for attacker in threat.attackers:
        method, its_options = own, options
        if attacker.disguises:
            method = method_of(model.kind)
            method = method if method.proves_disguise else adapting_method()
            its_options = options.of_votes() if has_word_threat else options
        jobs.append(part(method.certifier)(model, attacker, its_options))
    return jobs[0] if len(jobs) == 1 else JointCertifier(threat, jobs)
