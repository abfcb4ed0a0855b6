"""A trained filter. `predictor.Scorer` is its definition, and this class computes it quickly."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..data.dataset import checked_text
from ..kernels.threads import share
from ..labels import Labels
from ..models.base import Classifier
from ..models.storage import Parts
from ..results import EXHAUSTIVE
from ..results.types import Details
from ..support.arrays import Array
from ..threats.evasion.model import Evasion
from ..threats.model import ThreatModel
from .judge import FEATURES, scorer_from, threshold_at
from .passages import passages
from .predictor import ALARM, MAX_CHARACTERS, Scorer
from .scanning import Scanner, TooManyMatches, best_stretches

# Of scanning a character, in the multiplications that `share` counts.
_CHARACTER_COST = 100


class Filter(Classifier):
    kind = "filter"
    bounds = (EXHAUSTIVE,)
    longest_text = MAX_CHARACTERS
    flag: int
    threat: Evasion

    def __init__(self, scorer: Scorer, flag: int, labels: Labels, threat: ThreatModel) -> None:
        super().__init__(labels, threat)
        self.scorer = scorer
        self.flag = flag
        self.weights = np.fromiter(scorer.weights.values(), np.int64)
        self._ascii = np.array([scorer.features.skeletons[code] for code in range(128)])
        self._last: tuple[str, float, list[int]] = ("", 0, [])

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.scorer.features)

    def skeleton(self, text: str) -> str:
        if not text.isascii():
            return self.scorer.features.skeletons.of(text)
        padded = self._ascii.take(np.frombuffer(text.encode(), np.uint8)).view(np.int32)
        return padded.compress(padded != 0).tobytes().decode("utf-32-le")

    def _scan(self, text: str) -> tuple[float, list[int]]:
        """The score, and where its stretches end. A record asks twice, so the last is kept."""
        last = self._last
        if last[0] != text:
            self._last = last = text, *self._scan_anew(checked_text(text, longest=MAX_CHARACTERS))
        return last[1:]

    def _scan_anew(self, text: str) -> tuple[float, list[int]]:
        if ALARM.search(text):
            return math.inf, []
        try:
            totals = self.scanner.totals(self.skeleton(text), self.weights, self.scorer.width)
        except TooManyMatches:
            return math.inf, []
        ends = best_stretches(totals, self.scorer.width, self.scorer.stretches)
        return int(totals[ends].sum()), ends.tolist()

    def score(self, text: str) -> float:
        return self._scan(text)[0]

    def scores(self, texts: Sequence[str]) -> Array:
        flagged = np.empty(len(texts))

        def fill(worker: int, count: int) -> None:
            for row in range(worker, len(texts), count):
                flagged[row] = self.scorer.probability(self.score(texts[row]))

        share(fill, sum(map(len, texts)) * _CHARACTER_COST)
        return np.column_stack([1 - flagged, flagged] if self.flag else [flagged, 1 - flagged])

    def margins(self, texts: Sequence[str], own: int) -> Array:
        """From the scores themselves, which go on rising where a probability has reached 1."""
        above = np.array([self.score(text) for text in texts]) - self.scorer.threshold + 0.5
        return above if own == self.flag else -above

    def record_details(self, text: str) -> Details:
        score, ends = self._scan(text)
        if score < self.scorer.threshold:
            return {}
        return {"passages": passages(text, ends, self.scorer, self.scanner)}

    def with_threshold(self, flag: int, probability: float) -> "Filter":
        moved = copy.copy(self)
        moved.scorer = threshold_at(self.scorer, probability)
        return moved

    def parts(self) -> Parts:
        scorer = self.scorer
        settings: dict[str, Any] = {
            "flag": self.flag,
            "harmless": self.labels.others,
            "threshold": scorer.threshold,
            "width": scorer.width,
            "stretches": scorer.stretches,
        }
        weights = {"weights": self.weights.astype(np.int32)}
        return Parts(settings, weights, {FEATURES: list(scorer.weights)})

    @classmethod
    def assemble(cls, parts: Parts, labels: Labels, threat: ThreatModel) -> "Filter":
        flag = parts.settings["flag"]
        if others := parts.settings["harmless"]:
            labels = Labels.one_against(labels.values[flag], others)
        return cls(scorer_from(parts, threat), flag, labels, threat)
