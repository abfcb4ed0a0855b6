"""Texts in groups of a limited number of tokens, which are halved when memory runs out."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch

from ..support.arrays import Array
from ..support.console import note
from ..support.errors import InputError, is_out_of_memory

T = TypeVar("T")
# How many tokens, with padding, a transformer gets in one pass when it is not training.
TOKENS_AT_ONCE = 4096
TO_THE_CPU = "To keep off the GPU, pass --device cpu, or set CUDA_VISIBLE_DEVICES to nothing."


class TokenLimit:
    """`tokens` counts a group's padding too. Once it has been halved, it stays so."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens

    def run(self, lengths: Sequence[int], work: Callable[[list[Array]], T]) -> T:
        """`work(groups)`, where each group holds indices of texts, in their own order.

        If memory runs out, `work` is called again with smaller groups, and must start afresh.
        """
        while True:
            groups = [np.sort(group) for group in _length_groups(lengths, self.tokens)]
            try:
                return work(groups)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the handler, whose traceback would keep the failed tensors alive.
            torch.cuda.empty_cache()
            if all(len(group) == 1 for group in groups):
                raise too_little_memory(max(lengths))
            largest = max(len(group) * max(lengths[i] for i in group) for group in groups)
            self.tokens = min(self.tokens, largest) // 2
            note(f"Memory ran out. Going on with {self.tokens:,} tokens at a time.")

    def rows(self, lengths: Sequence[int], work: Callable[[Array], Array]) -> Array:
        """`work(group)` gives a row for each text of a group. Returns them in the texts' order."""

        def in_order(groups: list[Array]) -> Array:
            return np.concatenate(list(map(work, groups)))[np.argsort(np.concatenate(groups))]

        return self.run(lengths, in_order)

    def of_batch(self, items: Sequence[T], length: int, work: Callable[[list[T]], Any]) -> Array:
        """`work(items)` as an array, for texts of one `length`. If need be, it gets parts."""
        lengths = [length] * len(items)
        return self.rows(lengths, lambda part: np.asarray(work([items[i] for i in part])))


def too_little_memory(tokens: int) -> InputError:
    return InputError(
        f"A single text of {tokens:,} tokens does not fit in the device's memory. Use a smaller "
        f"model or shorter texts. {TO_THE_CPU}"
    )


def _length_groups(lengths: Sequence[int], tokens: int) -> list[Array]:
    """The indices of texts, in groups of similar length that hold at most `tokens` once padded."""
    longest_first = np.argsort(lengths, kind="stable")[::-1]
    groups = []
    while len(longest_first):
        padded_length = max(1, lengths[longest_first[0]])
        count = max(1, tokens // padded_length)
        groups.append(longest_first[:count].copy())
        longest_first = longest_first[count:]
    return groups
