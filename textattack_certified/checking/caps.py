"""Checking what a record says about caps: `safe_swaps` and `breaking_swaps`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from ..results import Record, Verdict
from ..support.label_values import Label
from ..threats.model import ThreatModel
from .verdicts import Judge, refutation

_JUDGES_KEPT = 32


class AttackerJudge:
    """All that a record claims under one attacker: its verdict, and what it says of other caps."""

    def __init__(self, threat: ThreatModel, judge_under: Callable[[ThreatModel], Judge]) -> None:
        self.threat = threat
        self.judge = judge_under(threat)
        self._judge_at = lru_cache(_JUDGES_KEPT)(lambda cap: judge_under(threat.capped(cap)))

    def refutation(self, record: Record, classes: Sequence[Label]) -> str | None:
        """Why the record does not hold, or None if it does."""
        if reason := refutation(record, classes, self.threat, self.judge):
            return reason
        if record.details.keys().isdisjoint(("safe_swaps", "breaking_swaps")):
            return None
        if record.prediction is None or not record.correct:
            return "a text that the model gets wrong has no cap that is safe"
        own = classes.index(record.prediction)
        return _refutation_of_caps(record, own, self.threat, self._judge_at)

    def refutation_outside(self, record: Record, classes: Sequence[Label]) -> str | None:
        """The same for a record whose counterexample is said to lie outside the threat model."""
        counterexample = record.counterexample
        if record.verdict is not Verdict.FALSIFIED or counterexample is None:
            return "it has no counterexample to lie outside the threat model"
        unbroken = replace(record, verdict=Verdict.UNKNOWN, counterexample=None)
        if reason := self.refutation(unbroken, classes):
            return reason
        if not self.threat.violation(record.text, counterexample):
            return "its counterexample is said to be outside the threat model, and lies inside"
        if not self.judge.is_broken_by(counterexample, classes.index(record.prediction)):
            return "its counterexample does not change the prediction"
        return None


def _refutation_of_caps(
    record: Record, own: int, threat: ThreatModel, judge_at: Callable[[int], Judge]
) -> str | None:
    details = record.details
    swaps = record.counterexample and threat.swaps(record.text, record.counterexample)
    breaking = len(swaps) if swaps else None
    if details.get("breaking_swaps", breaking) != breaking:
        return "its breaking_swaps is not the number of swaps in its counterexample"

    safe = details["safe_swaps"]
    most = sum(bool(threat.candidates(word)) for word in threat.words.split(record.text))
    if threat.max_swaps is not None:
        most = min(most, threat.max_swaps)
    if record.verdict is Verdict.CERTIFIED:
        return None if safe == most else f"its safe_swaps is {safe}, and not {most}"
    if type(safe) is not int or not 0 <= safe <= (most if breaking is None else breaking - 1):
        return f"its safe_swaps of {safe} does not fit its verdict"
    if safe == 0:
        return None
    if reason := threat.reason_not_covered(record.text):
        return f"no cap can be proved for it: {reason}"
    evidence = {key: value for key, value in details.items() if key in ("tree", "strings")}
    if not evidence or not judge_at(safe).proves(record.text, own, evidence):
        return "the proof of its safe_swaps fails"
    return None
