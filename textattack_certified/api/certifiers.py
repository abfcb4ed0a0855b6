"""The threat and the certifier for a model of ours, or for one from elsewhere."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..models.base import Classifier
from ..results import EXHAUSTIVE
from ..runs.job import Job
from ..runs.jobs import certifier
from ..runs.options import Options
from ..stock.choice import DEFAULT_TABLE, ThreatChoice
from ..support.errors import InputError
from ..synonyms.transformations import spellings
from ..threat.model import ThreatModel

# Gives the texts that a threat model is needed for. A transformation is asked about their words.
Texts = Callable[[], Iterable[str]]


def threat_for(model: Classifier, choice: ThreatChoice, texts: Texts) -> ThreatModel:
    own = None if model.external else model.threat
    return choice.resolve(own, lambda: spellings(texts()), model.inner_threat or DEFAULT_TABLE)


def certifier_for(model: Classifier, choice: ThreatChoice, options: Options, texts: Texts) -> Job:
    """With the bound `smoothing`, a model from elsewhere is first smoothed under the threat."""
    if model.external:
        options = replace(options, bound=_bound_of_external(model, options))
    threat = threat_for(model, choice, texts)
    if model.external and options.bound != EXHAUSTIVE:
        model = smoothed(model, threat)
    return certifier(model, threat, options)


def smoothed(base: Classifier, threat: ThreatModel) -> Classifier:
    from ..blackbox.smoothed import SmoothedBlackBox  # It loads SciPy.

    return SmoothedBlackBox(base, threat, base.max_words)


def _bound_of_external(model: Classifier, options: Options) -> str:
    """Such a model has no default: its two bounds prove things about different models."""
    bound = options.bound
    if bound is None and options.fewest:
        return EXHAUSTIVE
    if bound is not None and bound in model.bounds:
        return bound
    problem = "Choose a --bound for" if bound is None else f"--bound {bound} does not apply to"
    raise InputError(
        f"{problem} {model.name}. --bound exhaustive --max-swaps 1 gives exact answers about the "
        "model as it is. --bound smoothing certifies another model: its vote over noisy copies of "
        "each text."
    )
