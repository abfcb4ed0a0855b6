"""Training a filter: once for each fold, which gives the threshold, and then on all the rows."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from scipy.special import expit

from ...support.arrays import Array
from ...support.console import note
from ...threats.evasion.model import Evasion
from ...training.stages import Stage, Step, TrainingData
from ..bounds import Bounds
from ..model import Filter
from ..predictor import ALARM, LOGIT, Features, Scorer
from ..recipe import FilterRecipe
from .evidence import Evidence
from .features import candidate_features

# The logit of a text with no feature is minus this much.
_BIAS = 4.0


def _with_synonyms(text: str, threat: Evasion) -> str:
    """A text whose words may be swapped stays caught only if their synonyms have weight too."""
    if threat.rules and threat.rules.edits:
        return text
    synonyms = (new for word in threat.words.split(text) for new in threat.candidates(word))
    return "!".join([text, *synonyms])  # No feature spans a "!".


def _note_limits(harmless: list[str], false_alarms: float) -> None:
    if 0 < false_alarms * len(harmless) < 1:
        note(
            f"There are {len(harmless):,} different harmless texts, too few to set a threshold for "
            f"{100 * false_alarms:g}% false alarms. Expect about 1 in {len(harmless) + 1:,}."
        )
    if alarms := sum(ALARM.search(text) is not None for text in harmless):
        note(
            f"{alarms:,} harmless texts have a backspace or a bidirectional override. A filter "
            "flags every such text, on top of the false alarms that its threshold allows."
        )


class FilterTrainer:
    def __init__(self, recipe: FilterRecipe, data: TrainingData) -> None:
        self._recipe = recipe
        self._data = data
        self._threat = threat = cast(Evasion, data.threat)
        self._flag = data.labels.index(cast(str, recipe.flag))
        skeletons = threat.characters.skeletons
        # Texts with one skeleton count once, so that no fold is tested on what it has learnt.
        rows = zip(data.train.texts, (data.train.classes == self._flag).tolist(), strict=True)
        distinct = {(skeletons.of(text), is_flagged): text for text, is_flagged in rows}
        texts = list(distinct.values())
        self._is_flagged = is_flagged = np.array([is_flagged for _, is_flagged in distinct])
        sources = {row: _with_synonyms(texts[row], threat) for row in np.flatnonzero(is_flagged)}
        self._names = candidate_features(
            sources.values(), skeletons, recipe.lengths, recipe.least_rows
        )
        features = Features(self._names, skeletons)
        bounds = Bounds(features, recipe.width, threat)
        stretches = threat.edits + 1
        self._evidence = Evidence(texts, is_flagged, features, bounds, recipe.width, stretches)
        # The features that each row counts for when their rates are set.
        self._seen = list(self._evidence.distinct)
        for row, source in sources.items():
            if source != texts[row]:
                found = self._evidence.scanner.matches(skeletons.of(source), surely=True)
                self._seen[row] = np.unique(found.features)
        order = np.random.default_rng(recipe.seed).permutation(len(texts))
        order = order[np.argsort(is_flagged[order], kind="stable")]
        self._fold = np.argsort(order) % recipe.folds
        self._scores = np.zeros(len(texts))
        self._weights = np.zeros(len(self._names))
        harmless = [text for row, text in enumerate(texts) if not is_flagged[row]]
        _note_limits(harmless, recipe.false_alarms)

    def stages(self) -> list[Stage]:
        return [
            Stage("cross-validation", 1, self._recipe.folds, self._test_fold, self._measure),
            Stage("filter", 1, 1, self._fit_all, dict),
        ]

    def state(self) -> dict[str, torch.Tensor]:
        return {
            "scores": torch.from_numpy(self._scores),
            "weights": torch.from_numpy(self._weights),
        }

    def words(self) -> Sequence[str]:
        return []

    def _test_fold(self, step: Step) -> float:
        weights, loss = self._fit(np.flatnonzero(self._fold != step.index), step.rng)
        for row in np.flatnonzero(self._fold == step.index).tolist():
            self._scores[row] = self._evidence.score(row, weights).value(weights)
        return loss

    def _fit_all(self, step: Step) -> float:
        self._weights[:], loss = self._fit(np.arange(len(self._fold)), step.rng)
        return loss

    def _rates(self, rows: Array) -> Array:
        """[features]: how fast each learns, which grows with its naive Bayes log-ratio."""
        shares = []
        for is_flagged in (True, False):
            own = rows[self._is_flagged[rows] == is_flagged]
            counts = np.zeros(len(self._names))
            for row in own:
                counts[self._seen[row]] += 1
            shares.append((counts, max(len(own), 1)))
        (flagged, flagged_rows), (harmless, harmless_rows) = shares
        ratios = (flagged / flagged_rows) / ((harmless + 1) / harmless_rows)
        rates = np.log(np.maximum(ratios, 1))
        rates[flagged < self._recipe.least_rows] = 0
        return rates / rates[rates > 0].mean() if rates.any() else rates

    def _fit(self, rows: Array, rng: np.random.Generator) -> tuple[Array, float]:
        """Projected stochastic descent on the logistic loss. Gives whole weights, and the loss."""
        recipe = self._recipe
        rates = self._rates(rows) * recipe.learning_rate
        weights = rates / 2
        order = np.concatenate([rng.permutation(rows) for _ in range(recipe.epochs)])
        losses = np.zeros(len(order))
        for number, row in enumerate(order.tolist()):
            features, coefficients = self._evidence.score(row, weights)
            sign = 1.0 if self._is_flagged[row] else -1.0
            margin = sign * (weights[features] @ coefficients - _BIAS)
            losses[number] = -margin
            push = sign * expit(-margin) * (1 - number / len(order))
            push *= 1 if sign > 0 else recipe.harmless_weight
            np.add.at(weights, features, push * coefficients * rates[features])
            weights[features] = np.maximum(weights[features], 0)
        return np.round(weights * LOGIT), float(np.logaddexp(0, losses[-len(rows) :]).mean())

    def _threshold(self) -> int:
        """The least that flags no more of the harmless rows than allowed, each in its own fold."""
        harmless = np.sort(self._scores[~self._is_flagged])[::-1]
        return int(harmless[int(self._recipe.false_alarms * len(harmless))]) + 1

    def _measure(self) -> dict[str, float]:
        caught = self._scores >= self._threshold()
        return {
            "certified_recall": float(caught[self._is_flagged].mean()),
            "false_alarms": float(caught[~self._is_flagged].mean()),
        }

    def finish(self) -> Filter:
        weights = {name: int(w) for name, w in zip(self._names, self._weights, strict=True) if w}
        stored = {
            "weights": weights,
            "width": self._recipe.width,
            "stretches": self._threat.edits + 1,
            "threshold": self._threshold(),
        }
        scorer = Scorer(stored, self._threat.characters.skeletons)
        return Filter(scorer, self._flag, self._data.labels, self._threat)
