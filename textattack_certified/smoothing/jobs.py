"""Predicting and certifying with a smoothed model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import ClassVar

from ..data.item import Item
from ..results import Record, Verdict
from ..runs.job import Job, verdict_if_not_correct
from ..runs.options import Options
from ..runs.predictor import Predictor
from ..support.arrays import Array
from ..support.console import note
from ..support.errors import InputError
from ..threats.model import ThreatModel
from .model import Requirement, SmoothedClassifier
from .votes import DEFAULT_MAX_VOTES, PILOT_VOTES, Evidence, Voting, count_votes

VOTING_KEYS = ("confidence", "votes", "max_votes")


def vote(
    model: SmoothedClassifier, voting: Voting, text: str, seed: int, purpose: str = "predict"
) -> int | None:
    """The smoothed model's class, or None. Another `purpose` gives independent samples."""
    return voting.predict(model.votes(text, seed, purpose), len(model.labels))


class _VotingJob(Job[SmoothedClassifier]):
    """A job whose options are those of `Voting`."""

    accepts: ClassVar[tuple[str, ...]] = VOTING_KEYS

    def __init__(self, model: SmoothedClassifier, threat: ThreatModel, options: Options) -> None:
        super().__init__(model, threat, options)
        given = {key: getattr(options, key) for key in VOTING_KEYS}
        self._voting = Voting(**{key: value for key, value in given.items() if value is not None})
        if self._voting.votes and self._voting.max_votes != DEFAULT_MAX_VOTES:
            raise InputError("--max-votes does not apply to a fixed number of --votes. Give one.")
        self.settings = asdict(self._voting) | {"seed": self.seed}


class SmoothedPredictor(_VotingJob, Predictor[SmoothedClassifier]):
    """The class that wins the vote, or none where the vote is too close to call."""

    def classify(self, text: str, purpose: str = "predict") -> int | None:
        return vote(self.model, self._voting, text, self.seed, purpose)

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        for item in items:
            yield self.record(item, self.classify(item.text))


class SmoothedCertifier(_VotingJob):
    """A text is wrongly certified with probability at most 1 - confidence."""

    accepts = (*VOTING_KEYS, "bound", "device")

    def __init__(self, model: SmoothedClassifier, threat: ThreatModel, options: Options) -> None:
        super().__init__(model, threat, options)
        if options.device is not None:
            model.move_to(options.device)

    def announce(self, items: Iterable[Item]) -> None:
        texts = (item.text for item in items)
        if ceiling := self.model.describe_ceiling(texts, self.threat, self._voting.reach):
            note(ceiling)

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        return map(self._certify, items)

    def _certify(self, item: Item) -> Record:
        requirement = self.model.requirement(item.text, self.threat)
        obstacle = self.threat.reason_not_covered(item.text) or requirement.reason
        if self._voting.votes:
            predicted, evidence = self._fixed_vote(item, self._voting.votes, requirement)
        else:
            predicted, evidence = self._sequential_vote(item, requirement, bool(obstacle))

        details = {
            "votes": evidence.votes,
            "draws": evidence.draws,
            "p_lower": evidence.lower,
            "threshold": requirement.threshold,
            **requirement.details,
        }
        if verdict := verdict_if_not_correct(item, predicted):
            return self.record(item, predicted, verdict, **details)
        details |= self.model.evidence(evidence.lower)
        if obstacle:
            reason = obstacle
        elif evidence.passed:
            return self.record(item, predicted, Verdict.CERTIFIED, **details)
        elif requirement.threshold >= self._voting.reach:
            reason = "even unanimous votes could not pass the threshold"
        else:
            reason = "the votes did not pass the threshold"
        return self.record(item, predicted, Verdict.UNKNOWN, **details, reason=reason)

    def _sequential_vote(
        self, item: Item, requirement: Requirement, has_obstacle: bool
    ) -> tuple[int | None, Evidence]:
        """Predict, and then test that class on new samples if the text could be certified."""
        predicted = vote(self.model, self._voting, item.text, self.seed)
        if predicted is None or has_obstacle or verdict_if_not_correct(item, predicted):
            return predicted, Evidence(votes=0, draws=0, lower=0.0, passed=False)
        draw = self.model.votes(item.text, self.seed, "certify")
        return predicted, self._voting.sequential_test(draw, predicted, requirement.threshold)

    def _fixed_vote(
        self, item: Item, votes: int, requirement: Requirement
    ) -> tuple[int | None, Evidence]:
        """Algorithm 1. The class to test is fixed first: the label, or a pilot sample's winner."""
        tested = item.target
        if tested is None:
            tested = int(self._count_votes(item, PILOT_VOTES, "pilot").argmax())
        counts = self._count_votes(item, votes, "predict")
        evidence = self._voting.fixed_test(int(counts[tested]), votes, requirement.threshold)
        return self._voting.winner(counts), evidence

    def _count_votes(self, item: Item, votes: int, purpose: str) -> Array:
        draw = self.model.votes(item.text, self.seed, purpose)
        return count_votes(draw(votes), len(self.model.labels))
