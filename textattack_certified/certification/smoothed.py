"""Predicting and certifying with a smoothed model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from ..data.selection import Item
from ..models.smoothed import SmoothedClassifier
from ..models.substitution import SubstitutionSmoothed
from ..results import Record, Verdict
from ..smoothing.substitution import describe_ceiling
from ..smoothing.votes import PILOT_VOTES, Evidence, Voting, tally
from ..support.console import note
from ..threat.model import ThreatModel
from .job import Job, already_lost


def vote(
    model: SmoothedClassifier, voting: Voting, text: str, seed: int, purpose: str = "predict"
) -> int | None:
    """The smoothed model's class, or None. Another `purpose` gives independent samples."""
    return voting.predict(model.votes(text, seed, purpose), len(model.labels))


class _Voter(Job):
    def __init__(
        self, model: SmoothedClassifier, threat: ThreatModel, voting: Voting, seed: int
    ) -> None:
        super().__init__(model, threat, **asdict(voting), seed=seed)
        self._model, self._voting, self._seed = model, voting, seed


class SmoothedPredictor(_Voter):
    command = "predict"

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        for item in items:
            yield self.record(item, vote(self._model, self._voting, item.text, self._seed))


class SmoothedCertifier(_Voter):
    """A text is wrongly certified with probability at most 1 - confidence."""

    command = "certify"

    def announce(self, items: Iterable[Item]) -> None:
        if isinstance(self._model, SubstitutionSmoothed):
            texts = (item.text for item in items)
            note(describe_ceiling(self._model.noise, texts, self.threat, self._voting.reach))

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        return map(self._certify, items)

    def _certify(self, item: Item) -> Record:
        model, voting, text = self._model, self._voting, item.text
        need = model.requirement(text, self.threat)
        reason = self.threat.doubt(text) or need.reason
        if voting.votes:
            own, evidence = self._fixed_vote(item, voting.votes, need.threshold)
        else:
            own, evidence = vote(model, voting, text, self._seed), Evidence(0, 0, 0.0, False)
            if own is not None and not reason and not already_lost(item, own):
                draw = model.votes(text, self._seed, "certify")
                evidence = voting.sequential_test(draw, own, need.threshold)

        details = {
            "votes": evidence.votes,
            "draws": evidence.draws,
            "p_lower": evidence.lower,
            "threshold": need.threshold,
            **need.details,
        }
        if verdict := already_lost(item, own):
            return self.record(item, own, verdict, **details)
        details |= model.evidence(evidence.lower)
        if evidence.passed and not reason:
            return self.record(item, own, Verdict.CERTIFIED, **details)
        if need.threshold >= voting.reach:
            reason = reason or "even unanimous votes could not pass the threshold"
        reason = reason or "the votes did not pass the threshold"
        return self.record(item, own, Verdict.UNKNOWN, **details, reason=reason)

    def _fixed_vote(self, item: Item, votes: int, tau: float) -> tuple[int | None, Evidence]:
        """Algorithm 1. The class to test is fixed first: the label, or a pilot sample's winner."""
        model, classes, tested = self._model, len(self._model.labels), item.target
        if tested is None:
            pilot = model.votes(item.text, self._seed, "pilot")(PILOT_VOTES)
            tested = int(tally(pilot, classes).argmax())
        counts = tally(model.votes(item.text, self._seed, "predict")(votes), classes)
        return self._voting.winner(counts), self._voting.fixed_test(int(counts[tested]), votes, tau)
