"""The job that fits a kind of model. An option for another kind is refused, not ignored."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..data.selection import Item
from ..models.base import Classifier
from ..models.textcnn import TextCNN
from ..results import Record
from ..support.errors import InputError
from ..threat.model import ThreatModel
from .job import Job
from .textcnn import Certifier, Predictor

if TYPE_CHECKING:
    from ..smoothing.votes import Voting


def accepted(model: Classifier, options: dict[str, Any], *names: str) -> dict[str, Any]:
    """The options that were given, all of which must be among `names`."""
    given = {
        key: value for key, value in options.items() if value is not None and value is not False
    }
    if stray := [key for key in given if key not in names]:
        raise InputError(
            f"--{stray[0].replace('_', '-')} does not apply here, with a {model.kind} model. "
            "Leave it out."
        )
    return given


def voting(model: Classifier, options: dict[str, Any]) -> "Voting":
    from ..smoothing.votes import Voting

    return Voting(**accepted(model, options, "confidence", "votes", "max_votes"))


# The smoothed jobs are imported on demand, because they load torch and a TextCNN needs none.


def predictor(model: Classifier, seed: int, **options: Any) -> Job:
    if isinstance(model, TextCNN):
        return Predictor(model, **accepted(model, options, "float64"))
    from .smoothed import SmoothedClassifier, SmoothedPredictor

    if isinstance(model, SmoothedClassifier):
        return SmoothedPredictor(model, model.threat, voting(model, options), seed)
    return _PlainPredictor(model, model.threat, **accepted(model, options))


def certifier(model: Classifier, threat: ThreatModel, seed: int, **options: Any) -> Job:
    if isinstance(model, TextCNN):
        given = accepted(model, options, "bound", "budget", "float64", "device")
        return Certifier(model, threat, **given)
    from .smoothed import SmoothedCertifier, SmoothedClassifier

    assert isinstance(model, SmoothedClassifier)
    return SmoothedCertifier(model, threat, voting(model, options), seed)


class _PlainPredictor(Job):
    command = "predict"

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        for item in items:  # One at a time, so that padding cannot move an answer.
            scores = self.model.scores([item.text])[0]
            yield self.record(item, int(scores.argmax()), probability=round(float(scores.max()), 6))
