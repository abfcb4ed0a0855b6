"""The fewest swaps that break each text, for a TextCNN: the exact search under several caps."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ..data.item import Item
from ..results import Record, Verdict
from ..runs.options import Options
from ..threats.model import ThreatModel
from .certifier import Certifier
from .chunk_bounds import BoundResult
from .model import TextCNN

_REMEMBERED_WORDS = 200_000


def certifier(model: TextCNN, threat: ThreatModel, options: Options) -> Certifier:
    return (FewestCertifier if options.fewest else Certifier)(model, threat, options)


class FewestCertifier(Certifier):
    """Adds `safe_swaps` and `breaking_swaps` to each correct text's record.

    A text that is not certified keeps the `tree` that proves its `safe_swaps`.
    """

    accepts = (*Certifier.accepts, "fewest")

    def __init__(self, model: TextCNN, threat: ThreatModel, options: Options) -> None:
        super().__init__(model, threat, options)
        self.settings["fewest"] = True
        self._is_open = lru_cache(_REMEMBERED_WORDS)(lambda word: bool(threat.candidates(word, 1)))

    def _decide_one(self, result: BoundResult) -> Record:
        record = super()._decide_one(result)
        return self._with_fewest(result.item, record) if record.correct else record

    def _with_fewest(self, item: Item, record: Record) -> Record:
        cap = sum(map(self._is_open, self.threat.words.split(item.text)))
        if self.threat.max_swaps is not None:
            cap = min(cap, self.threat.max_swaps)
        if record.verdict is Verdict.CERTIFIED:
            return replace(
                record, details=record.details | {"safe_swaps": cap, "breaking_swaps": None}
            )

        tokens = self.model.tokens(item.text)
        assert record.prediction is not None
        own = self.model.labels.values.index(record.prediction)
        bracket = _Bracket(self.threat, record, cap)
        if not self.threat.reason_not_covered(item.text):
            self._narrow(bracket, item, tokens, own)
        return bracket.record()

    def _narrow(self, bracket: "_Bracket", item: Item, tokens: Sequence[str], own: int) -> None:
        """Bisect with one node for each cap, which is quick. Then spend the budget, cap by cap."""

        def search(cap: int, budget: int) -> bool:
            found = self._under(cap, budget)._search(item, tokens, own)
            return bracket.add(cap, self._unless_swap_splits(found, tokens))

        too_hard = bracket.open_below
        while bracket.safe + 1 < too_hard:
            cap = (bracket.safe + too_hard) // 2
            if not search(cap, 1):
                too_hard = cap
            too_hard = min(too_hard, bracket.open_below)
        while bracket.safe + 1 < bracket.open_below:
            if not search(bracket.safe + 1, self._budget):
                break

    def _under(self, cap: int, budget: int) -> Certifier:
        """This certifier with another cap and budget, and the same tables of words."""
        capped = copy(self)
        capped._verifier = self._verifier
        capped.threat = self.threat.capped(cap)
        capped._budget = budget
        return capped


class _Bracket:
    """What is known of a text that is not certified under its whole cap.

    Attributes:
        safe: The largest cap proved.
        open_below: No cap from this one on is worth a search.
    """

    def __init__(self, threat: ThreatModel, record: Record, cap: int) -> None:
        self._threat = threat
        self._record = record
        self._tree: dict[str, Any] = {}
        self._nodes = 0
        self._breaking: int | None = None
        self.safe = 0
        self.open_below = cap
        self.add(cap, record)

    def add(self, cap: int, found: Record) -> bool:
        """Take in the verdict under a cap, and say whether it decided that cap."""
        self._nodes += found.details.get("nodes", 0)
        if found.verdict is Verdict.CERTIFIED:
            self.safe = cap
            self._tree = found.details["tree"]
        elif found.counterexample is not None:
            self._record = found
            self._breaking = len(self._threat.swaps(found.text, found.counterexample) or ())
            self.open_below = self._breaking
        return found.verdict is not Verdict.UNKNOWN

    def record(self) -> Record:
        details = self._record.details | {"nodes": self._nodes}
        details |= {"safe_swaps": self.safe, "breaking_swaps": self._breaking}
        if self.safe:
            details["tree"] = self._tree
        return replace(self._record, details=details)
