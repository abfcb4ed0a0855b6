"""The jobs that fit a family of models. An option for another job is refused, not ignored."""

from collections.abc import Callable
from typing import Any, TypeVar

from ..models.base import Classifier
from ..support.errors import InputError, nearest
from ..support.registry import Registry
from ..threat.model import ThreatModel
from .job import Job
from .joint import JointCertifier
from .predictor import Predictor

JobClass = TypeVar("JobClass", bound=type[Job])

# The bound of a model that answers by a vote.
SMOOTHING = "smoothing"
_DEFAULT = ""
_FEWEST = "fewest"
_CERTIFIERS = Registry[type[Job]](__package__)
_FEWEST_CERTIFIERS = Registry[type[Job]](__package__)
_PREDICTORS = Registry[Any](__package__)


def register_certifier(
    family: str, *bounds: str, default: bool = False
) -> Callable[[JobClass], JobClass]:
    """Decorate a job in any module of this package, to certify the models of `family` with it.

    `--bound` chooses it by any name in `bounds`, which the constructor gets if `bound` is among
    its `options`. The `default` certifier of a family also runs without `--bound`.
    """

    def register(job_class: JobClass) -> JobClass:
        for bound in (*bounds, _DEFAULT) if default else bounds:
            _CERTIFIERS.add(job_class, family, bound)
        return job_class

    return register


def register_fewest(family: str) -> Callable[[JobClass], JobClass]:
    """The same for the job that `--fewest` runs in place of the family's default certifier."""

    def register(job_class: JobClass) -> JobClass:
        _FEWEST_CERTIFIERS.add(job_class, family, _FEWEST)
        return job_class

    return register


def register_predictor(family: str) -> Callable[[JobClass], JobClass]:
    """The same for a subclass of `Predictor`. A family without one predicts by its scores."""

    def register(job_class: JobClass) -> JobClass:
        _PREDICTORS.add(job_class, family)
        return job_class

    return register


def predictor(model: Classifier, seed: int, **options: Any) -> Predictor:
    job_class = _PREDICTORS.find(model.family) or Predictor
    return job_class(model, model.threat, seed=seed, **_accepted(model, options, job_class))


def certifier(model: Classifier, threat: ThreatModel, seed: int, **options: Any) -> Job:
    bound = options.get("bound")
    job_class = _CERTIFIERS.find(model.family, _DEFAULT if bound is None else str(bound))
    if job_class is None:
        raise _no_certifier(model, bound)
    if options.get(_FEWEST) and _FEWEST not in job_class.options:
        job_class = _FEWEST_CERTIFIERS.find(model.family, _FEWEST) or job_class
    if "bound" not in job_class.options:
        options.pop("bound", None)
    accepted = _accepted(model, options, job_class)
    jobs = [job_class(model, attacker, seed=seed, **accepted) for attacker in threat.attackers]
    return jobs[0] if len(jobs) == 1 else JointCertifier(threat, jobs)


def bounds_for(model: Classifier) -> list[str]:
    """The names that `--bound` takes with this model."""
    keys = _CERTIFIERS.all_keys()
    return [name for family, name in keys if family == model.family and name != _DEFAULT]


def _no_certifier(model: Classifier, bound: str | None) -> InputError:
    if bound is not None and (bounds := bounds_for(model)):
        return InputError(f"--bound is one of {', '.join(bounds)}. {nearest(str(bound), bounds)}")
    if bound is not None:
        return _stray_option(model, "bound")
    return InputError(f"There is no certifier for a {model.kind} model. Attack it, or smooth it.")


def _accepted(model: Classifier, options: dict[str, Any], job_class: type[Job]) -> dict[str, Any]:
    """The options that were given, all of which the job must take."""
    given = {}
    for name, value in options.items():
        if value is None or value is False:
            continue
        if name not in job_class.options:
            raise _stray_option(model, name)
        given[name] = value
    return given


def _stray_option(model: Classifier, name: str) -> InputError:
    flag = "--" + name.replace("_", "-")
    return InputError(f"{flag} does not apply here, with a {model.kind} model. Leave it out.")
