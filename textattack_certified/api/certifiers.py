"""The threat and the certifier for a model of ours, or for one from elsewhere."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..evasion.adapted import Adapted
from ..evasion.question import Question
from ..models.base import Classifier
from ..results import EXHAUSTIVE
from ..runs.job import Job
from ..runs.jobs import certifier
from ..runs.options import Options
from ..stock.choice import DEFAULT_TABLE, ThreatChoice
from ..support.errors import InputError
from ..support.pairs import SECOND
from ..synonyms.transformations import spellings
from ..threats.evasion.model import HIDDEN_CHARACTERS
from ..threats.model import ThreatModel

# Gives the texts that a threat model is needed for. A transformation is asked about their words.
Texts = Callable[[], Iterable[str]]


def threat_for(model: Classifier, choice: ThreatChoice, texts: Texts) -> ThreatModel:
    given = model.base if isinstance(model, Adapted) else model
    own = None if given.external else given.threat
    if choice.change is not None and not model.threat.change:
        raise InputError("--change is for pairs of texts. Name their two columns with --pair.")
    threat = choice.resolve(own, lambda: spellings(texts()), model.inner_threat or DEFAULT_TABLE)
    return threat.on_pairs(choice.change or SECOND) if model.threat.change else threat


def certifier_for(
    model: Classifier, question: Question, choice: ThreatChoice, options: Options, texts: Texts
) -> Job:
    """`model` is what `question` made of the user's.

    With the bound `smoothing`, a model from elsewhere is first smoothed under the threat.
    """
    if question.normalise and not choice.is_given and options.bound is None:
        choice = replace(choice, threat=HIDDEN_CHARACTERS)
    proving = model
    if isinstance(model, Adapted) and options.bound not in model.bounds:
        proving = model.with_own_proofs() or model
    if proving.external and choice.threat is None and model.inner_threat is None:
        _bound_of_external(proving, options)  # Before a table is fetched in vain.
    threat = threat_for(model, choice, texts)
    if proving.external and not all(attacker.disguises for attacker in threat.attackers):
        options = replace(options, bound=_bound_of_external(proving, options))
        proving = proving if options.bound == EXHAUSTIVE else smoothed(proving, threat)
    return question.job(certifier(proving, threat, options), model, options)


def smoothed(base: Classifier, threat: ThreatModel) -> Classifier:
    from ..blackbox.smoothed import SmoothedBlackBox  # It loads SciPy.

    return SmoothedBlackBox(base, threat, base.max_words)


def _bound_of_external(model: Classifier, options: Options) -> str:
    """Such a model has no default: its two bounds prove things about different models."""
    bound = options.bound
    if bound is None and options.fewest:
        return EXHAUSTIVE
    if model.threat.change and bound != EXHAUSTIVE:
        raise InputError("Only an audit can take pairs. Give --bound exhaustive --max-swaps 1.")
    if bound is not None and bound in model.bounds:
        return bound
    problem = "Choose a --bound for" if bound is None else f"--bound {bound} does not apply to"
    raise InputError(
        f"{problem} {model.name}. --bound exhaustive --max-swaps 1 gives exact answers about the "
        "model as it is. --bound smoothing certifies another model: its vote over noisy copies of "
        "each text."
    )
