"""How the kernels lay out filters and texts."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...kernels.compiling import jit
from ...kernels.products import gather_panels
from ...kernels.simd import LANES
from ...support.arrays import Array
from .shape import Convolutions


class Blocks(NamedTuple):
    """The features in blocks: block b holds `LANES` of them, from `b * LANES` on.

    Attributes:
        width: [blocks]: the width of the block's widest filter.
        panel: [blocks]: the block's first panel. It has one for each offset of that width.
        terms: [panels, LANES]: each lane's row of the filter matrix, or -1 where a narrower filter
            has none.
        reach: The width of the widest filter of all.
    """

    width: Array
    panel: Array
    terms: Array
    reach: int


@lru_cache(64)
def blocks_of(shape: Convolutions) -> Blocks:
    # For each feature: its width, and the row of the filter matrix for its first offset.
    widths = np.repeat(shape.widths, shape.filters)
    first_terms = np.cumsum([0, *shape.widths[:-1]])[:, None] * shape.filters
    first_terms = (first_terms + np.arange(shape.filters)).ravel()
    panels = []
    for first in range(0, shape.features, LANES):
        own = widths[first : first + LANES]
        widest = own.max()
        # Under same padding a narrower window lies inside a wider one.
        offsets = np.arange(widest)[:, None] - (widest - 1) // 2 + (own - 1) // 2
        terms = first_terms[first : first + LANES] + offsets * shape.filters
        terms = np.where((offsets >= 0) & (offsets < own), terms, -1)
        panels.append(np.pad(terms, ((0, 0), (0, LANES - len(own))), constant_values=-1))
    width = np.array([len(block) for block in panels])
    return Blocks(width, np.cumsum(width) - width, np.concatenate(panels), max(shape.widths))


def filter_panels(filters: Array, shape: Convolutions) -> Array:
    """`filters` [terms, size] as [panels, size, LANES]: a panel for each block and offset."""
    return gather_panels(filters, blocks_of(shape).terms)


class PaddedTexts(NamedTuple):
    """Texts end to end, with more padding around each than any window reaches over.

    No kernel then has to test for a text's ends.

    Attributes:
        rows: [tokens and padding]: each token's number plus one, and 0 for padding. They index a
            table of terms whose row 0 holds zeros.
        firsts: [texts]: where each text starts in `rows`.
        lengths: [texts].
    """

    rows: Array
    firsts: Array
    lengths: Array


@jit
def pad_texts(tokens: Array, offsets: Array, reach: int) -> PaddedTexts:
    """Put `reach` zeros around each text, given a batch's `tokens` and `offsets` [texts + 1]."""
    lengths = offsets[1:] - offsets[:-1]
    firsts = offsets[:-1] + reach * np.arange(1, len(offsets))
    rows = np.zeros(len(tokens) + reach * len(offsets), np.uint32)
    for text in range(len(lengths)):
        for t in range(lengths[text]):
            rows[firsts[text] + t] = tokens[offsets[text] + t] + 1
    return PaddedTexts(rows, firsts, lengths)
