"""Finding, in one call to a TextCNN, the words of a text whose swaps are not worth a trial."""

from typing import Any

import numpy as np
from textattack import Attack
from textattack.constraints.pre_transformation import RepeatModification
from textattack.goal_functions import UntargetedClassification
from textattack.transformations import WordSwapEmbedding

from ..models.textcnn import TextCNN
from ..support.arrays import Array
from .text import SpanText
from .wrapper import Wrapper

WORTH_TRYING = -1


class Screen:
    """The single swaps of one original text, to be scored on any text that a search makes of it."""

    def __init__(self, goal: Any, original: SpanText, swapped: list[SpanText]) -> None:
        self._model, self._float64 = goal.model.model, goal.model.float64
        self._label = goal.ground_truth_output
        tokens, vocabulary = self._model.tokens(original.text), self._model.vocabulary
        self._rows = vocabulary.encode(tokens)
        self._places = np.flatnonzero([self._model.splitter.is_word(token) for token in tokens])
        positions = [min(text.attack_attrs["newly_modified_indices"]) for text in swapped]
        self._new = vocabulary.encode([t.words[i] for t, i in zip(swapped, positions, strict=True)])
        self._positions = np.array(positions)

    @classmethod
    def of(cls, attack: Attack, original: Any) -> "Screen | None":
        """None unless the attack is the plain one on a TextCNN: users can change its parts."""
        goal = attack.goal_function
        parts = [goal, goal.model, attack.transformation, original]
        parts += attack.pre_transformation_constraints + attack.constraints
        plain = [UntargetedClassification, Wrapper, WordSwapEmbedding, SpanText, RepeatModification]
        if list(map(type, parts)) != plain or not isinstance(goal.model.model, TextCNN):
            return None
        swapped = attack.get_transformations(original, original_text=original)
        in_place = swapped and all(isinstance(text, SpanText) for text in swapped)
        return cls(goal, original, swapped) if in_place else None

    def queries(self, result: Any) -> Array:
        """For each word, its number of swaps if none beats the result, and else `WORTH_TRYING`."""
        text, rows = result.attacked_text, self._rows.copy()
        rows[self._places] = self._model.vocabulary.encode(text.words)
        free = np.ones(len(text.words), bool)
        free[list(text.attack_attrs["modified_indices"])] = False
        positions, new = (each[free[self._positions]] for each in (self._positions, self._new))
        scores = self._model.swap_scores(rows, self._places[positions], new, self._float64)
        # The stock search compares scores in float32. A score in doubt is NaN.
        useless = (1 - scores[:, self._label]).astype(np.float32) <= np.float32(result.score)
        queries = np.bincount(positions, minlength=len(free))
        queries[positions[~useless]] = WORTH_TRYING
        return queries
