"""`attack --search evasion`."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from ..data.item import Item
from ..models.base import Classifier
from ..results import Record, Verdict
from ..results.types import Details
from ..runs.job import Job, verdict_if_not_correct
from ..runs.jobs import predictor
from ..runs.options import Options
from ..smoothing.jobs import VOTING_KEYS
from ..support.errors import InputError
from ..threats.evasion.model import EVASION, HIDDEN_CHARACTERS
from ..threats.model import ThreatModel
from .search import TrickSearch


class EvasionJob(Job[Classifier]):
    """A text is falsified only by a string that was replayed, and found inside the threat."""

    command: ClassVar[str] = "attack"
    accepts: ClassVar[tuple[str, ...]] = VOTING_KEYS

    def __init__(self, model: Classifier, threat: ThreatModel, options: Options) -> None:
        super().__init__(model, threat, options)
        if not threat.disguises:
            raise InputError(
                f"--search {EVASION} disguises texts, and {threat.name} is not one attacker who "
                f"may. Give --threat {EVASION}, {EVASION}+THREAT or {HIDDEN_CHARACTERS}."
            )
        self._predictor = predictor(model, options)
        self._search = TrickSearch(self._predictor, threat)
        own = {"search": EVASION, "tricks": self._search.names, "seed": self.seed}
        self.settings = own | self._predictor.settings

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        for item in items:
            own = self._predictor.classify(item.text)
            verdict = verdict_if_not_correct(item, own)
            yield (
                self.record(item, own, verdict) if verdict or own is None else self._try(item, own)
            )

    def _try(self, item: Item, own: int) -> Record:
        found = self._search.run(item.text, own)
        details = Details(queries=found.queries)
        if found.counterexample is None:
            return self.record(item, own, Verdict.UNKNOWN, **details)
        details |= {"used": found.used, "tricks": found.alone}
        return self.record(item, own, Verdict.FALSIFIED, found.counterexample, **details)
