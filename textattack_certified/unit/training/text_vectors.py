"""A batch of Type II's texts as padded vectors, with the radius that each text needs."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...kernels.batch import Batch
from ...support.arrays import Array
from ...training.sparse_adam import read_rows
from ..encoder import padded


class TextVectors(NamedTuple):
    """Everything here has a gradient for the embedding, if that asks for one.

    Attributes:
        clean: [texts, tokens, size]
        mask: [texts, tokens]: False at padding.
        inner: The same, and False at the two special tokens, which no swap touches.
        needed: [texts]: the farthest that swaps can move each text.
    """

    clean: Tensor
    mask: Tensor
    inner: Tensor
    needed: Tensor

    def noisy(self, sigma: float) -> Tensor:
        return self.clean + sigma * torch.randn_like(self.clean) * self.inner[..., None]


def text_vectors(embedded: Tensor, batch: Batch, share: Array, cap: int | None) -> TextVectors:
    """The batch's texts number `share`. `embedded` holds the vectors of the batch's rows."""
    texts = texts_of(batch)
    ids, mask = padded([texts[i] for i in share], embedded.device)
    inner = mask & mask.roll(-1, 1)
    inner[:, 0] = False
    inner[:, -1] = False
    squared = farthest_swaps(embedded, batch)[ids] * inner
    if cap is not None:
        squared = squared.sort(1, descending=True)[0][:, :cap]
    needed = (squared.sum(1) + 1e-12).sqrt()
    return TextVectors(torch.nn.functional.embedding(ids, embedded), mask, inner, needed)


def texts_of(batch: Batch) -> list[Array]:
    return np.split(batch.tokens, batch.offsets[1:-1])


def farthest_swaps(embedded: Tensor, batch: Batch) -> Tensor:
    """[slots]: the squared distance from each word to its farthest synonym, or 0 without one."""
    owners = batch.owners()
    slots = torch.as_tensor(owners, device=embedded.device)
    gaps = read_rows(embedded, batch.others) - read_rows(embedded, owners)
    return embedded.new_zeros(batch.slots).scatter_reduce(0, slots, gaps.square().sum(1), "amax")
