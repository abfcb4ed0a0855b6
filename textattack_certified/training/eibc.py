"""The EIBC loss and its gradient on the words of a batch."""

import math

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ..bounds.batch import Batch, Slots, pack
from ..bounds.simd import LANES, add, if_greater, load, multiply_add, splat, store, subtract
from ..support.arrays import Array
from .losses import EIBCLoss
from .rows import RowAdam
from .stages import Stage, Step

# A step draws this many random words, and each word takes its strangers from them. The expected
# loss is the paper's, and far fewer embedding rows are touched.
_STRANGER_POOL = 256


class Shrinker:
    """Steps of EIBC on an embedding. They are cheap, so every process takes the whole of each.

    The loss alone closes most boxes and leaves a few wide open. `stiffness` adds that many times
    each box's squared size, which evens them out.
    """

    def __init__(
        self,
        embedding: Tensor,
        loss: EIBCLoss,
        strangers: int,
        decay: float = 0.0,
        stiffness: float = 0.0,
    ) -> None:
        self._stiffness = stiffness
        self.rows, self._loss, self._strangers = RowAdam(embedding, decay), loss, strangers

    def step(self, batch: Batch, rng: np.random.Generator, rate: float) -> float:
        pool = rng.integers(len(self.rows.weight), size=_STRANGER_POOL, dtype=np.int32)
        places = rng.integers(_STRANGER_POOL, size=(batch.slots, self._strangers)) + len(batch.rows)
        rows = np.concatenate([batch.rows, pool])
        loss, gradient = eibc_gradient(
            self._loss, self.rows.read(rows), batch, places, self._stiffness
        )
        self.rows.step(rows, gradient, rate)
        return loss

    def over_words(
        self, texts: list[Array], slots: Slots, steps: int, words: int, rate: float
    ) -> Stage:
        """A stage that draws words by the square root of their frequency, as its rate falls to 0.

        A word with synonyms that the texts lack counts as a quarter of an occurrence.
        """
        counts = np.bincount(np.concatenate(texts), minlength=len(slots.own))
        chances = np.sqrt(counts + 0.25 * (np.diff(slots.starts) > 0) + 1e-9)
        cumulative = np.cumsum(chances / chances.sum())[:-1]

        def step(at: Step) -> float:
            drawn = np.searchsorted(cumulative, at.rng.random(words)).astype(np.int32)
            return self.step(
                pack([drawn], slots, len(self.rows.weight)), at.rng, rate * (1 - at.done)
            )

        return Stage(
            "eibc", 1, steps, step, lambda: box_size(self.rows.weight, texts, slots, self._loss.p)
        )


def box_size(embedding: Tensor, texts: list[Array], slots: Slots, p: float) -> dict[str, float]:
    """The mean size of the synonym boxes in a sample of the texts."""
    batch = pack(texts[:: math.ceil(len(texts) / 256)], slots, len(embedding))
    vectors, nobody = embedding[torch.as_tensor(batch.rows)], np.zeros((batch.slots, 1), np.int64)
    return {"box_size": eibc_gradient(EIBCLoss(alpha=0, p=p), vectors, batch, nobody)[0]}


def eibc_gradient(
    loss: EIBCLoss,
    vectors: Tensor,
    batch: Batch,
    strangers: Array,
    stiffness: float = 0.0,
    kernels: bool = True,
) -> tuple[float, Tensor]:
    """The mean loss over the batch's tokens, and its gradient by `vectors`."""
    if not len(batch.tokens):
        return 0.0, torch.zeros_like(vectors)
    shares = np.bincount(batch.tokens, minlength=batch.slots) / len(batch.tokens)
    if kernels and vectors.device.type == "cpu":
        gradient = torch.zeros_like(vectors)
        arrays = (vectors.detach().numpy(), batch.starts, batch.others, strangers, shares)
        return _eibc(
            *arrays, float(loss.alpha), loss.p, float(stiffness), gradient.numpy()
        ), gradient
    vectors = vectors.detach().requires_grad_()
    words, synonyms = vectors[: batch.slots], vectors[torch.as_tensor(batch.options())]
    weights = torch.as_tensor(shares).to(vectors)
    boxes = torch.linalg.vector_norm((synonyms - words[:, None]).abs().max(1)[0], loss.p, dim=1)
    value = loss(words, synonyms, vectors[torch.as_tensor(strangers)], weights=weights)
    value = value + stiffness * (weights * boxes.square()).sum()
    return value.item(), torch.autograd.grad(value, vectors)[0]


@njit(cache=True)
def _norm(gaps: Array, p: float, lanes: Array) -> float:
    """`lanes` is scratch space. Sums keep one order, which a resumed run must repeat."""
    if p > 2:
        return np.abs(gaps).max()
    zero = sums = splat(gaps, 0)
    whole = len(gaps) // LANES * LANES
    for i in range(0, whole, LANES):
        gap = load(gaps, i)
        size = if_greater(gap, zero, gap, subtract(zero, gap))
        sums = add(sums, size) if p == 1 else multiply_add(size, size, sums)
    store(lanes, 0, sums)
    total = np.float64(lanes.sum())
    for rest in gaps[whole:]:
        total += abs(rest) if p == 1 else rest * rest
    return total if p == 1 else math.sqrt(total)


@njit(cache=True)
def _to_slopes(gaps: Array, norm: float, p: float, scale: float) -> None:
    """Replace the gaps by `scale` times the gradient of their norm."""
    step, zero = gaps.dtype.type(scale / norm if p == 2 else scale), gaps.dtype.type(0)
    if p == 1:
        for i in range(len(gaps)):
            gaps[i] = (step if gaps[i] > 0 else zero) - (step if gaps[i] < 0 else zero)
    elif p == 2:
        for i in range(len(gaps)):
            gaps[i] *= step
    else:
        for i in range(len(gaps)):
            gaps[i] = step * np.sign(gaps[i]) if abs(gaps[i]) == norm else zero


@njit(cache=True)
def _eibc(
    vectors: Array,
    starts: Array,
    others: Array,
    strangers: Array,
    shares: Array,
    alpha: float,
    p: float,
    stiffness: float,
    gradient: Array,
) -> float:
    size, total, zero = vectors.shape[1], 0.0, vectors.dtype.type(0)
    gaps, farthest = np.empty(size, vectors.dtype), np.empty(size, np.int32)
    lanes = np.empty(LANES, vectors.dtype)
    for slot in range(len(starts) - 1):
        own, to_own, synonyms = (
            vectors[slot],
            gradient[slot],
            others[starts[slot] : starts[slot + 1]],
        )
        gaps[:] = 0
        for word in synonyms:
            other = vectors[word]
            for i in range(size):
                gap, before, holder = own[i] - other[i], gaps[i], farthest[i]
                wider = abs(gap) > abs(before)
                farthest[i] = word if wider else holder
                gaps[i] = gap if wider else before
        box = _norm(gaps, p, lanes)
        if box > 0:
            total += shares[slot] * box * (1 + stiffness * box)
            _to_slopes(gaps, box, p, shares[slot] * (1 + 2 * stiffness * box))
            for i in range(size):
                to_own[i] += gaps[i]
            for word in synonyms:
                to_other = gradient[word]
                for i in range(size):
                    slope = gaps[i]
                    to_other[i] -= slope if farthest[i] == word else zero

        share = shares[slot] / strangers.shape[1]
        for word in strangers[slot]:
            other, to_other = vectors[word], gradient[word]
            for i in range(size):
                gaps[i] = own[i] - other[i]
            apart = _norm(gaps, p, lanes)
            total += share * max(0.0, alpha - apart)
            if 0 < apart < alpha:
                _to_slopes(gaps, apart, p, share)
                for i in range(size):
                    to_own[i] -= gaps[i]
                    to_other[i] += gaps[i]
    return total
