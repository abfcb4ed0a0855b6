"""Checking an exhaustive run."""

from collections.abc import Callable, Mapping
from typing import Any

from ..results import EXHAUSTIVE
from ..threats.model import ThreatModel
from .verdicts import Judge

TRUSTS_ANSWERS = "the model's answers on the strings of each proof, which were only counted again"


class CountingJudge:
    """The judge of an exhaustive run. It counts a proof's strings, and does not ask about them."""

    def __init__(self, judge: Judge, threat: ThreatModel) -> None:
        self._judge = judge
        self._threat = threat

    def predicts(self, text: str, own: int | None) -> bool:
        return self._judge.predicts(text, own)

    def is_broken_by(self, counterexample: str, own: int) -> bool:
        return self._judge.is_broken_by(counterexample, own)

    def proves(self, text: str, own: int, evidence: Mapping[str, Any]) -> bool:
        if evidence.get("proof", EXHAUSTIVE) != EXHAUSTIVE:
            return False
        return evidence["strings"] == self._threat.count(text) and self.predicts(text, own)


def counting(judge_under: Callable[[ThreatModel], Judge], attacker: ThreatModel) -> Judge:
    judge = judge_under(attacker)
    return judge if attacker.disguises else CountingJudge(judge, attacker)
