"""Finding, in one call to the model, the words of a text whose swaps are not worth a trial."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from textattack import Attack
from textattack.constraints.pre_transformation import RepeatModification
from textattack.goal_functions import UntargetedClassification
from textattack.transformations import WordSwapEmbedding

from ..support.arrays import Array
from .text import SpanText
from .transformations import ThreatSwap
from .wrapper import Wrapper

WORTH_TRYING = -1


@runtime_checkable
class ScoresSingleSwaps(Protocol):
    """A model that scores many single swaps of a text faster than it would score each string."""

    def single_swaps(
        self, text: str, positions: Array, words: Sequence[str]
    ) -> Callable[[str, Array], Array] | None:
        """Prepare for the swaps that put `words` at these `positions`, or give None.

        The function takes `text`, with any words changed since, and a mask of the swaps. It gives
        the scores after each of those swaps alone, and NaN where it cannot tell.
        """


class SingleSwaps:
    """The single swaps of one original text, to be scored on any text that a search makes of it."""

    def __init__(self, label: int, positions: Array, scores: Callable[[str, Array], Array]) -> None:
        self._label = label
        self._positions = positions
        self._scores = scores

    @classmethod
    def of(cls, attack: Attack, original: Any) -> "SingleSwaps | None":
        """None unless the model can score them, and no part of the attack has been changed."""
        goal = attack.goal_function
        parts = [goal, goal.model, original]
        parts += attack.pre_transformation_constraints + attack.constraints
        plain = [UntargetedClassification, Wrapper, SpanText, RepeatModification]
        if list(map(type, parts)) != plain or not isinstance(goal.model.model, ScoresSingleSwaps):
            return None
        if type(attack.transformation) not in (WordSwapEmbedding, ThreatSwap):
            return None
        swapped = attack.get_transformations(original, original_text=original)
        if not swapped or not all(isinstance(text, SpanText) for text in swapped):
            return None
        positions = [min(text.attack_attrs["newly_modified_indices"]) for text in swapped]
        words = [text.words[position] for text, position in zip(swapped, positions, strict=True)]
        scores = goal.model.model.single_swaps(original.text, np.array(positions), words)
        return scores and cls(goal.ground_truth_output, np.array(positions), scores)

    def queries(self, result: Any) -> Array:
        """For each word, its number of swaps if none beats the result, and else `WORTH_TRYING`."""
        text = result.attacked_text
        unmodified = np.ones(len(text.words), bool)
        unmodified[list(text.attack_attrs["modified_indices"])] = False
        available = unmodified[self._positions]
        positions = self._positions[available]
        scores = self._scores(text.text, available)
        # The stock search compares scores in float32. A score that is not known is NaN.
        useless = (1 - scores[:, self._label]).astype(np.float32) <= np.float32(result.score)
        queries = np.bincount(positions, minlength=len(unmodified))
        queries[positions[~useless]] = WORTH_TRYING
        return queries
