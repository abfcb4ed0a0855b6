"""Logits and bounds of a trained TextCNN on the kernels, in float64. Nothing here needs torch."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...kernels.batch import Batch, offsets_of
from ...kernels.products import Product, compress
from ...kernels.simd import LANES
from ...support.arrays import Array
from ..proofs.network import relu
from .blocks import blocks_of, filter_panels
from .boxes import boxes_of
from .pooling import HIGH, LOW, OWN, panel_terms, pool, pool_known
from .projection import Projection
from .shape import Convolutions
from .single_swaps import pool_swapped
from .weights import Weights

# Words whose terms are kept between calls. An attack asks about the same few hundred all the time.
KEPT_WORDS = 8192
_SWAPS_AT_ONCE = 2048
# With vectors and filters below this size, float32 cannot overflow, and loses less than
# `_UNDERFLOW` to underflow.
_SAFE_IN_FLOAT32 = 1e9
_UNDERFLOW = 1e-20


class Evaluator:
    """One model. A text's logits do not depend on the other texts of a call, to the last bit."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._project = Projection(*weights.layer("project"))
        self._filters, self._filter_bias = weights.layer("filters")
        hidden_weight, self._hidden_bias = weights.layer("hidden")
        self._hidden = Product(hidden_weight)
        self._output, self._output_bias = weights.layer("output")
        self._panels = filter_panels(self._filters, weights.shape)
        # Embedding row r has its terms at `_kept[:, 1 + _kept_at[r]]`, unless `_kept_at[r]` is -1.
        self._kept: Array = np.empty((len(self._panels), 1 + KEPT_WORDS, LANES))
        self._kept[:, 0] = 0
        self._kept_at = np.full(len(weights.embedding), -1, np.int32)
        self._kept_count = 0
        self._kept_vectors: Array = np.empty((len(weights.embedding), self._project.size))
        self._has_vector = np.zeros(len(weights.embedding), bool)

    @cached_property
    def _term_product(self) -> Product:
        return Product(self._filters)

    @cached_property
    def _hidden_sizes(self) -> Product:
        return Product(np.abs(self.weights.layer("hidden")[0]))

    def _vectors(self, rows: Array) -> Array:
        if len(new := rows[~self._has_vector[rows]]):
            self._kept_vectors[new] = self._project(self.weights.embedding, new)
            self._has_vector[new] = True
        return self._kept_vectors[rows]

    def write_terms(self, rows: Array, out: Array) -> None:
        """Write `Network.terms` of these embedding rows to `out` [rows, `padded(terms)`]."""
        self._term_product(self._vectors(rows), out)

    def logits(self, texts: Sequence[Array]) -> Array:
        """[texts, classes]: equals `Network.logits` of each text, given as embedding rows."""
        rows = np.concatenate(texts)
        if not self._cache_terms(rows):
            return self.bulk_logits(texts)
        shape = self.weights.shape
        best = pool_known(self._kept, blocks_of(shape), self._kept_at[rows], offsets_of(texts))
        return self.head(best[:, : shape.features])

    def bulk_logits(self, texts: Sequence[Array]) -> Array:
        """`logits` without the kept terms, so that it can run beside any other call."""
        shape = self.weights.shape
        rows = np.concatenate(texts)
        used = np.flatnonzero(np.bincount(rows)).astype(np.int32)
        number = np.empty(len(self._kept_at), np.int32)
        number[used] = np.arange(len(used))
        no_swaps = np.zeros(len(used) + 1, np.int32)
        batch = Batch(used, no_swaps, no_swaps[:0], number[rows], offsets_of(texts))
        best = pool(self._vectors(used)[None], self._panels, shape, batch, range(OWN, LOW)).best
        return self.head(best[0, :, : shape.features])

    def swap_logits(self, rows: Array, places: Array, new: Array) -> Array:
        """[swaps, classes]: `logits` of the text `rows` with the row `new[i]` at `places[i]`.

        `rows` is [tokens], and `places` and `new` are [swaps]. The result is all NaN if the text
        and its swaps have more than `KEPT_WORDS` distinct words.
        """
        logits: Array = np.full((len(new), len(self._output)), np.nan)
        if not len(new) or not self._cache_terms(np.concatenate([rows, new])):
            return logits
        shape = self.weights.shape
        words = self._kept_at[rows]
        for first in range(0, len(new), _SWAPS_AT_ONCE):
            part = slice(first, first + _SWAPS_AT_ONCE)
            # Most swaps move no maximum, and share the logits of a first swap that changes nothing.
            part_places = np.append(0, places[part])
            part_words = np.append(words[0], self._kept_at[new[part]])
            best = pool_swapped(self._kept, blocks_of(shape), words, part_places, part_words)
            best = np.maximum(best[:, : shape.features], -self._filter_bias)
            moved = (best != best[0]).any(axis=1)
            distinct_number = np.cumsum(moved) * moved
            moved[0] = True
            logits[part] = self.head(best[moved])[distinct_number[1:]]
        return logits

    def _cache_terms(self, rows: Array) -> bool:
        """Put the terms of these embedding rows in the cache. False if they do not fit."""
        if len(rows) > 8 * KEPT_WORDS:
            return False
        new = rows[self._kept_at[rows] < 0]
        if not len(new):
            return True
        new = np.unique(new)
        if self._kept_count + len(new) > KEPT_WORDS:
            new = np.unique(rows)
            if len(new) > KEPT_WORDS:
                return False
            self._kept_at[:] = -1
            self._kept_count = 0
        first = self._kept_count
        self._kept_count += len(new)
        panel_terms(compress(self._vectors(new)[None]), self._panels, self._kept, first)
        self._kept_at[new] = np.arange(first, self._kept_count)
        return True

    def head(self, best: Array) -> Array:
        """[texts, classes], from each feature's largest window sum [texts, features]."""
        hidden = relu(self._hidden(relu(best + self._filter_bias)) + self._hidden_bias)
        return np.einsum("bh,ch->bc", hidden, self._output) + self._output_bias

    def margins(self, batch: Batch, classes: Array, bound: str) -> Array:
        """[texts]: equals the least of `proofs.ibp.margins`, or of `proofs.window.margins`."""
        shape = self.weights.shape
        vectors = self._vectors(batch.rows)
        inputs = boxes_of(vectors, batch, 1.0, own=False) if bound == "ibp" else vectors[None]
        best = pool(inputs, self._panels, shape, batch, range(LOW, HIGH + 1)).best
        lower, upper = relu(best[:, :, : shape.features] + self._filter_bias)
        return self._margins_over(lower, upper, classes, bound)

    def rough_margins(self, batch: Batch, classes: Array) -> tuple[Array, Array]:
        """[texts] twice: margins a little under the `window` bound's, and whether it may hold.

        It pools in float32, in about half the time, and widens each feature's range by the most
        that rounding can have moved it. The bound cannot hold if it fails on ranges narrowed so.
        """
        shape = self.weights.shape
        vectors = self._vectors(batch.rows)
        error = _float32_error(vectors, self._filters, shape)
        if not np.isfinite(error).all():
            return np.full(batch.texts, -np.inf), np.ones(batch.texts, bool)
        inputs = vectors.astype(np.float32)[None]
        panels = filter_panels(self._filters.astype(np.float32), shape)
        lower, upper = pool(inputs, panels, shape, batch, range(LOW, HIGH + 1)).best

        def widened(texts: Array, by: Array) -> Array:
            least = relu(lower[texts, : shape.features] + (self._filter_bias - by))
            most = relu(upper[texts, : shape.features] + (self._filter_bias + by))
            return self._margins_over(least, most, classes[texts], "window")

        margins = widened(np.arange(batch.texts), error)
        may_hold = margins > 0
        may_hold[~may_hold] = widened(~may_hold, -error) > 0
        return margins, may_hold

    def _margins_over(self, lower: Array, upper: Array, classes: Array, bound: str) -> Array:
        """[texts]: the least of `proofs.interval.margins`, for a box [texts, features].

        It keeps off BLAS, whose own threads would take a core from the search.
        """
        centre = self._hidden((upper + lower) / 2) + self._hidden_bias
        radius = self._hidden_sizes((upper - lower) / 2)
        lower, upper = relu(centre - radius), relu(centre + radius)
        centre, radius = (upper + lower) / 2, (upper - lower) / 2
        margins = np.empty(len(classes))
        for own in np.unique(classes):
            texts = classes == own
            rivals = np.arange(len(self._output)) != own
            mine, theirs = self._output[own], self._output[rivals]
            # The `ibp` bound takes each logit alone, and the `window` bound their differences.
            sizes = np.abs(mine) + np.abs(theirs) if bound == "ibp" else np.abs(mine - theirs)
            leads = np.einsum("bh,ch->bc", centre[texts], mine - theirs)
            leads -= np.einsum("bh,ch->bc", radius[texts], sizes)
            leads += self._output_bias[own] - self._output_bias[rivals]
            margins[texts] = leads.min(axis=1)
        return margins


def _float32_error(vectors: Array, filters: Array, shape: Convolutions) -> Array:
    """[features]: how far float32 can move these words' window sums, or infinity at overflow.

    This is the argument of `proofs.network.allowance`, with 2**-24 and a factor of 2 to spare. A
    product is rounded with each of its two factors, and then with each term that is added to it.
    """
    largest = vectors.max(axis=0, initial=0)[: filters.shape[1]]
    sizes = np.abs(filters)
    if not (largest.max() < _SAFE_IN_FLOAT32 and sizes.max() < _SAFE_IN_FLOAT32):
        return np.full(shape.features, np.inf)
    roundings = 3 + filters.shape[1] + max(shape.widths)
    window_sizes = np.bincount(shape.feature_of_term, sizes @ largest)
    return 2 * roundings * 2.0**-24 * window_sizes + _UNDERFLOW
