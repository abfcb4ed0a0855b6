"""The array type that the numerical code passes around, and the batching of unequal rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


def length_groups(lengths: Sequence[int], tokens: int) -> list[Array]:
    """The indices of texts, in groups of like length that hold at most `tokens` once padded."""
    order, groups = np.argsort(lengths, kind="stable")[::-1], []
    while len(order):
        count = max(1, tokens // max(1, lengths[order[0]]))
        groups.append(order[:count].copy())
        order = order[count:]
    return groups
