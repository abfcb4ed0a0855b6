"""The judge of a filter's verdicts. It uses the plain definition, and no scanner or trainer."""

from __future__ import annotations

import copy
from bisect import bisect_left
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..checking.judges import Checker
from ..models.storage import Parts, read_config, read_stored, reported_as_damage
from ..threats.evasion.model import Evasion
from ..threats.model import ThreatModel
from .bounds import Bounds
from .predictor import Scorer

if TYPE_CHECKING:
    from ..results.types import Summary

FEATURES = "vocabulary.json"
PROOF = "stretch"


def scorer_from(parts: Parts, threat: ThreatModel) -> Scorer:
    """From a model's folder. It refuses a negative weight."""
    if not isinstance(threat, Evasion) or parts.settings["flag"] not in (0, 1):
        raise ValueError("a filter flags one of two classes, and its threat is evasion")
    weights = dict(zip(parts.files[FEATURES], parts.tensors["weights"].tolist(), strict=True))
    if len(weights) < len(parts.files[FEATURES]):
        raise ValueError("a feature is listed twice")
    return Scorer(parts.settings | {"weights": weights}, threat.characters.skeletons)


def threshold_at(scorer: Scorer, probability: float) -> Scorer:
    """The same, but it flags a text that has at least this probability."""
    moved = copy.copy(scorer)
    moved.threshold = bisect_left(range(2**32), probability, key=scorer.probability)
    return moved


class FilterJudge:
    covers_disguise = True

    def __init__(self, scorer: Scorer, flag: int, threat: ThreatModel) -> None:
        self._scorer = scorer
        self._flag = flag
        self._bounds = Bounds(scorer.features, scorer.width, threat)

    def predicts(self, text: str, own: int | None) -> bool:
        return own == (self._flag if self._scorer.is_flagged(text) else 1 - self._flag)

    def is_broken_by(self, counterexample: str, own: int) -> bool:
        return not self.predicts(counterexample, own)

    def proves(self, text: str, own: int, evidence: Mapping[str, Any]) -> bool:
        if own != self._flag or evidence.get("proof") != PROOF:
            return False
        has_passages = all(passage in text for passage in evidence["passages"])
        return has_passages and self._bounds.proves(text, evidence["stretch"], self._scorer)


def checker(summary: Summary, threat: ThreatModel, folder: Path) -> Checker:
    parts, own_threat = read_stored(folder, read_config(folder))
    with reported_as_damage(folder):
        scorer = scorer_from(parts, own_threat)
    if (probability := summary["settings"].get("threshold")) is not None:
        scorer = threshold_at(scorer, probability)
    return Checker(partial(FilterJudge, scorer, parts.settings["flag"]), ["the stored weights"])
