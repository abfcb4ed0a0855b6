"""Certifying against disguise a model that is no filter: behind the normaliser, or not at all."""

from dataclasses import replace

from ...data.item import Item
from ...evasion.adapted import PROOF, undoes
from ...evasion.job import EvasionJob
from ...models.base import Classifier, margins
from ...results import Record, Verdict
from ...runs.options import Options
from ...threats.evasion.model import HiddenCharacters
from ...threats.model import ThreatModel
from .answers import Answers
from .string_search import NEAR_TIE, RANDOM


class DisguiseCertifier(EvasionJob):
    """Behind the normaliser, every string of `hidden-characters` reaches the model as the same one.

    Otherwise there is nothing to prove, and the tricks can only falsify a text.
    """

    command = "certify"

    def __init__(self, model: Classifier, threat: ThreatModel, options: Options) -> None:
        super().__init__(model, threat, options)
        self._answers = Answers(model) if undoes(model, threat) else None
        if self._answers:
            self.settings = {}
        remedy = "add --normalise" if isinstance(threat, HiddenCharacters) else "train a filter"
        self._reason = f"no trick got it past, which proves nothing; for a proof, {remedy}"

    def _try(self, item: Item, own: int) -> Record:
        if self._answers is None:
            record = super()._try(item, own)
            if record.verdict is Verdict.UNKNOWN:
                return replace(record, details=record.details | {"reason": self._reason})
            return record
        scores = self._answers.alone(item.text)
        if self._answers.is_random or not self._answers.repeats(item.text, scores):
            return self.record(item, own, Verdict.UNKNOWN, reason=RANDOM)
        if not margins(scores, own) > self._answers.tie:
            return self.record(item, own, Verdict.UNKNOWN, reason=NEAR_TIE)
        return self.record(item, own, Verdict.CERTIFIED, proof=PROOF)
