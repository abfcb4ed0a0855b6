"""The layout of a TextCNN's convolutions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...support.arrays import Array


@dataclass(frozen=True)
class Convolutions:
    """`filters` filters of each width, with same padding.

    All their weights form one matrix with a row for each (width, offset, filter), in that order.
    A word's vector times that matrix gives its *terms*: what it adds to each filter at each offset.
    The window of width w at position t starts at t - (w - 1) // 2.
    """

    widths: tuple[int, ...]
    filters: int

    @property
    def features(self) -> int:
        return len(self.widths) * self.filters

    @property
    def terms(self) -> int:
        return sum(self.widths) * self.filters

    @cached_property
    def feature_of_term(self) -> Array:
        own = np.arange(self.filters)
        return np.concatenate(
            [np.tile(own + index * self.filters, width) for index, width in enumerate(self.widths)]
        )
