"""Hiding uncommon words from training, which would otherwise recognise its texts by them."""

from collections.abc import Sequence

import numpy as np

from ...kernels.batch import offsets_of
from ...support.arrays import Array


class RareDropout:
    """A slot found in n texts becomes the unknown word with probability s / (s + n).

    Here s is `strength`. All of a slot's occurrences in a text are hidden together, since
    max-pooling would find any one that was left. Only slots that are flagged in `known` are hidden:
    any other is the unknown word already, and would only lose its swaps.
    """

    def __init__(self, texts: Sequence[Array], strength: float, known: Array) -> None:
        found_in = np.bincount(np.concatenate([np.unique(text) for text in texts]), minlength=1)
        self._probability = known[: len(found_in)] * strength / (strength + found_in)

    def __call__(self, texts: Sequence[Array], rng: np.random.Generator) -> list[Array]:
        slots = np.concatenate(texts)
        offsets = offsets_of(texts)
        text_of = np.repeat(np.arange(len(texts)), np.diff(offsets))
        # There is one draw for each pair of a text and a slot.
        pairs, pair_of = np.unique(text_of * len(self._probability) + slots, return_inverse=True)
        kept = rng.random(len(pairs))[pair_of] >= self._probability[slots]
        return np.split(slots * kept, offsets[1:-1])
