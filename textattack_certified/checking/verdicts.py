"""What each verdict claims, for a model of any kind."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from ..results import Record, Verdict
from ..support.label_values import Label
from ..threats.model import ThreatModel


class Judge(Protocol):
    """Answers three questions about one model. A class of None is an abstention.

    One that has `covers_disguise` knows by itself which texts its proofs can cover.
    """

    def predicts(self, text: str, own: int | None) -> bool: ...
    def is_broken_by(self, counterexample: str, own: int) -> bool: ...
    def proves(self, text: str, own: int, evidence: Mapping[str, Any]) -> bool: ...


def refutation_of_harmless(
    record: Record, classes: Sequence[Label], flag: Label, judge: Judge
) -> str | None:
    """The same as `refutation` for a text that has no attacker, in a run with a class to flag."""
    verdicts = {None: Verdict.ABSTAINED, flag: Verdict.MISCLASSIFIED}
    if (
        record.verdict is not verdicts.get(record.prediction, Verdict.PASSED)
        or record.counterexample
    ):
        return "its verdict does not fit a harmless text and its prediction"
    own = None if record.prediction is None else classes.index(record.prediction)
    return None if judge.predicts(record.text, own) else "the model does not give its prediction"


def refutation(
    record: Record, classes: Sequence[Label], threat: ThreatModel, judge: Judge
) -> str | None:
    """Why the record does not hold, or None if it does."""
    own = None if record.prediction is None else classes.index(record.prediction)
    if own is None:
        allowed = {Verdict.ABSTAINED}
    elif record.correct:
        allowed = {Verdict.CERTIFIED, Verdict.FALSIFIED, Verdict.UNKNOWN}
    else:
        allowed = {Verdict.MISCLASSIFIED}
    if record.verdict is not None and record.verdict not in allowed:
        return "its verdict does not fit its label and its prediction"
    if (record.verdict is Verdict.FALSIFIED) != (record.counterexample is not None):
        return "a record has a counterexample if it is falsified, and only then"

    if own is not None and record.verdict is Verdict.CERTIFIED:
        goes_by_words = not hasattr(judge, "covers_disguise")
        if reason := goes_by_words and threat.reason_not_covered(record.text):
            return f"no certificate can cover it: {reason}"
        return None if judge.proves(record.text, own, record.details) else "its proof fails"
    if not judge.predicts(record.text, own):
        return "the model does not give its prediction"
    if own is not None and record.counterexample is not None:
        if violation := threat.violation(record.text, record.counterexample):
            return f"its counterexample is outside the threat model: {violation}"
        if not judge.is_broken_by(record.counterexample, own):
            return "its counterexample does not change the prediction"
    return None
