"""Certifying with a filter."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from ..data.item import Item
from ..evasion.search import TrickSearch
from ..results import Record, Verdict
from ..runs.job import Job, verdict_if_not_correct
from ..runs.options import Options
from ..runs.predictor import Predictor
from ..threats.model import ThreatModel
from .bounds import Bounds
from .judge import PROOF
from .model import Filter


class FilterCertifier(Job[Filter]):
    """The scanner finds a text's best stretch, and the plain bound decides. Else it attacks."""

    def __init__(self, model: Filter, threat: ThreatModel, options: Options) -> None:
        super().__init__(model, threat, options)
        self.settings = {"seed": self.seed}
        self._bounds = Bounds(model.scorer.features, model.scorer.width, threat)

    @cached_property
    def _search(self) -> TrickSearch:
        return TrickSearch(Predictor(self.model, self.threat, Options(self.seed)), self.threat)

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        return map(self._decide_one, items)

    def _decide_one(self, item: Item) -> Record:
        model = self.model
        own = model.flag if model.score(item.text) >= model.scorer.threshold else 1 - model.flag
        if verdict := verdict_if_not_correct(item, own):
            return self.record(item, own, verdict)
        reason = self._bounds.reason_not_covered(item.text)
        if own == model.flag and reason is None:
            for start in self._starts(item.text):
                if self._bounds.proves(item.text, start, model.scorer):
                    return self.record(item, own, Verdict.CERTIFIED, proof=PROOF, stretch=start)
        found = self._search.run(item.text, own)
        if found.counterexample is not None:
            return self.record(item, own, Verdict.FALSIFIED, found.counterexample, used=found.used)
        reason = reason or "its lower bound is under the threshold, and no trick got it past"
        return self.record(item, own, Verdict.UNKNOWN, reason=reason)

    def _starts(self, text: str) -> list[int]:
        """That of the best stretch. Under word changes, one beside it may lose less."""
        width = self.model.scorer.width
        skeleton = self.model.skeleton(text)
        totals = self.model.scanner.totals(skeleton, self.model.weights, width, surely=True)
        best = int(totals.argmax()) - width
        shifts = (0, 1, -1, 2, -2, 3) if self._bounds.changes_words else (0,)
        return list(dict.fromkeys(max(best + shift * width // 4, 0) for shift in shifts))
