"""Training an embedding with the EIBC loss (embedding interval bound constraint).

A word's *box* is the smallest one around it that holds its synonyms. The loss shrinks each box, and
keeps the word away from random other words, its *negatives*. Recipes call those `strangers`.
"""

import math

import numpy as np
import torch
from torch import Tensor

from ...kernels.batch import Batch, Slots, pack
from ...support.arrays import Array
from ..additions import ExtraLoss
from ..sparse_adam import SparseAdam, read_rows
from ..stages import Stage, Step
from .kernels import loss_and_gradient
from .loss import EIBCLoss

# A step draws this many random words, and each word takes its negatives from them. The expected
# loss is the paper's, and far fewer embedding rows are touched.
_NEGATIVE_POOL = 256
_PENALISED_WORDS = 4096
_MEASURED_TEXTS = 256


class WordSampler:
    """Random words, drawn by the square root of their frequency in some texts.

    Each word with synonyms gets a quarter of an occurrence more, so it is drawn even if no text has
    it.
    """

    def __init__(self, texts: list[Array], slots: Slots, vocabulary_size: int) -> None:
        counts = np.bincount(np.concatenate(texts), minlength=len(slots.own))
        has_synonyms = np.diff(slots.starts) > 0
        weights = np.sqrt(counts + 0.25 * has_synonyms + 1e-9)
        self._cumulative = np.cumsum(weights / weights.sum())[:-1]
        self._slots = slots
        self._vocabulary_size = vocabulary_size

    def batch(self, words: int, rng: np.random.Generator) -> Batch:
        """So many random words, packed as one text."""
        drawn = np.searchsorted(self._cumulative, rng.random(words)).astype(np.int32)
        return pack([drawn], self._slots, self._vocabulary_size)


class BoxPenalty:
    """A penalty on the boxes of random words, for steps in which a task moves the embedding.

    Without it a common word moves, and leaves its rare synonyms behind. It is `weight` times the
    mean of d + d * d, where d is a box's Euclidean size in multiples of `unit`. Recipes call the
    weight `tether`.
    """

    def __init__(
        self, embedding: Tensor, texts: list[Array], slots: Slots, weight: float, unit: float
    ) -> None:
        self._embedding = embedding
        self._weight = weight
        self._unit = unit
        self._sampler = WordSampler(texts, slots, len(embedding))

    def append_to(
        self, rows: Array, gradient: Tensor, rng: np.random.Generator
    ) -> tuple[Array, Tensor]:
        """A task's rows and their gradient, followed by the penalty's."""
        if not self._weight:
            return rows, gradient
        words = self._sampler.batch(_PENALISED_WORDS, rng)
        vectors = read_rows(self._embedding, words.rows).div_(self._unit)
        _, own_gradient = box_gradient(vectors, words, p=2, stiffness=1)
        own_gradient.mul_(self._weight / self._unit)
        return np.concatenate([rows, words.rows]), torch.cat([gradient, own_gradient])


class EIBCOptimiser:
    """Steps of EIBC on an embedding. They are cheap, so every process takes the whole of each.

    The loss alone closes most boxes and leaves a few wide open. `stiffness` adds that many times
    each box's squared size, which evens them out.
    """

    def __init__(
        self,
        embedding: Tensor,
        loss: EIBCLoss,
        negatives: int,
        decay: float = 0.0,
        stiffness: float = 0.0,
        extra: ExtraLoss | None = None,
    ) -> None:
        self._extra = extra
        self.adam = SparseAdam(embedding, decay)
        self._embedding = embedding
        self._loss = loss
        self._negatives = negatives
        self._stiffness = stiffness

    def step(self, batch: Batch, rng: np.random.Generator, rate: float) -> tuple[float, Tensor]:
        """Take a step. Returns the loss, and the vectors that the batch's words had before it."""
        pool = rng.integers(len(self._embedding), size=_NEGATIVE_POOL, dtype=np.int32)
        in_pool = rng.integers(_NEGATIVE_POOL, size=(batch.slots, self._negatives))
        rows = np.concatenate([batch.rows, pool])
        negatives = len(batch.rows) + in_pool
        vectors = self.adam.read(rows)
        loss, gradient = eibc_gradient(self._loss, vectors, batch, negatives, self._stiffness)
        if self._extra:
            extra, rows, gradient = self._extra.append_to(self.adam, rows, gradient)
            loss += extra
        self.adam.step(rows, gradient, rate)
        return loss, vectors[: len(batch.rows)]

    def word_stage(
        self, texts: list[Array], slots: Slots, steps: int, words: int, rate: float
    ) -> Stage:
        """A stage whose steps each take `words` from a `WordSampler`, and whose rate falls to 0."""
        sampler = WordSampler(texts, slots, len(self._embedding))

        def take_step(step: Step) -> float:
            loss, _ = self.step(sampler.batch(words, step.rng), step.rng, rate * (1 - step.done))
            return loss

        def measure() -> dict[str, float]:
            return box_size(self._embedding, texts, slots, self._loss.p)

        return Stage("eibc", 1, steps, take_step, measure)


def box_size(embedding: Tensor, texts: list[Array], slots: Slots, p: float) -> dict[str, float]:
    """The mean size of the synonym boxes in a sample of the texts."""
    sample = texts[:: math.ceil(len(texts) / _MEASURED_TEXTS)]
    batch = pack(sample, slots, len(embedding))
    size, _ = box_gradient(read_rows(embedding, batch.rows), batch, p)
    return {"box_size": size}


def box_gradient(
    vectors: Tensor, batch: Batch, p: float, stiffness: float = 0.0
) -> tuple[float, Tensor]:
    """`eibc_gradient` for the boxes alone. With `alpha` = 0, the negatives add nothing."""
    negatives = np.zeros((batch.slots, 1), np.int64)
    return eibc_gradient(EIBCLoss(alpha=0, p=p), vectors, batch, negatives, stiffness)


def eibc_gradient(
    loss: EIBCLoss,
    vectors: Tensor,
    batch: Batch,
    negatives: Array,
    stiffness: float = 0.0,
    kernels: bool = True,
) -> tuple[float, Tensor]:
    """The mean loss over the batch's tokens, and the gradient of `vectors`.

    `vectors` [rows, dimensions] starts with the batch's words. `negatives` [slots, M] indexes it.
    """
    if not len(batch.tokens):
        return 0.0, torch.zeros_like(vectors)
    frequencies = np.bincount(batch.tokens, minlength=batch.slots) / len(batch.tokens)
    if kernels and vectors.device.type == "cpu":
        settings = (float(loss.alpha), loss.p, float(stiffness))
        arrays = (vectors.detach().numpy(), batch, negatives, frequencies)
        mean_loss, gradient = loss_and_gradient(*arrays, *settings)
        return mean_loss, torch.from_numpy(gradient)
    vectors = vectors.detach().requires_grad_()
    words = vectors[: batch.slots]
    weights = torch.as_tensor(frequencies).to(vectors)
    owners = batch.owners()
    gaps = read_rows(vectors, batch.others).sub_(read_rows(vectors, owners)).abs()
    slots = torch.as_tensor(owners, device=vectors.device)[:, None].expand_as(gaps)
    radii = torch.zeros_like(words).scatter_reduce(0, slots, gaps, "amax")
    boxes = torch.linalg.vector_norm(radii, loss.p, dim=1)
    # The module would need each word's synonyms padded to the most, so it is given none.
    no_synonyms = words[:, None][:, :0]
    others = read_rows(vectors, negatives.ravel()).view(*negatives.shape, -1)
    value = loss(words, no_synonyms, others, weights=weights)
    value = value + (weights * boxes * (1 + stiffness * boxes)).sum()
    return value.item(), torch.autograd.grad(value, vectors)[0]
