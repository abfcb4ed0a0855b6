"""Pooled convolutions and their bounds in plain torch.

This is what runs on a GPU, and what the tests compare the kernels with. Every text is padded to
the longest, so callers pass groups of similar length: see `models/token_limit.py`.
"""

from functools import reduce

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv1d, pad, relu

from ...kernels.batch import Batch
from .shape import Convolutions


def pooled(
    projected: Tensor,
    filters: Tensor,
    shape: Convolutions,
    batch: Batch,
    sides: range,
    bound: str,
    epsilon: float,
) -> Tensor:
    """[sides, texts, features]: each filter's largest output, before its bias and ReLU.

    The sides are the text as it is (0), and the lower (1) and upper (2) bounds over all swaps,
    shrunk by `epsilon` towards the text. An empty text gives minus infinity. `projected` [words,
    size] holds the words' vectors before their ReLU, and `filters` is [terms, size].
    """
    vectors = relu(projected)
    lengths = np.diff(batch.offsets)
    inside = np.arange(max(1, lengths.max(initial=0))) < lengths[:, None]
    padded = np.full(inside.shape, batch.slots)  # One past the slots: a row of zeros.
    padded[inside] = batch.tokens
    tokens = torch.as_tensor(padded, device=vectors.device)
    mask = torch.as_tensor(inside, device=vectors.device)
    others = torch.as_tensor(batch.others, device=vectors.device).long()
    slot_of_other = torch.as_tensor(batch.owners(), device=vectors.device)

    def per_token(per_slot: Tensor) -> Tensor:
        return pad(per_slot, (0, 0, 0, 1))[tokens]

    def ranges(per_word: Tensor) -> list[Tensor]:
        """Each slot's least and greatest values over its words, shrunk towards its own word's."""
        own = per_word[: batch.slots]
        swapped = per_word[others]
        slots = slot_of_other[:, None].expand_as(swapped)
        ends = (own.scatter_reduce(0, slots, swapped, end) for end in ("amin", "amax"))
        return [torch.lerp(own, end, epsilon) for end in ends]

    outputs = []
    if 0 in sides:
        outputs.append(_convolve(per_token(vectors[: batch.slots]), filters, shape))
    if 1 in sides and bound == "ibp":
        low, high = (per_token(relu(end)) for end in ranges(projected))
        centre = _convolve((high + low) / 2, filters, shape)
        radius = _convolve((high - low) / 2, filters.abs(), shape)
        outputs += [centre - radius, centre + radius]
    elif 1 in sides:
        outputs += [_add_offsets(per_token(end), shape) for end in ranges(vectors @ filters.T)]
    window_sums = torch.stack(outputs).masked_fill(~mask[None, :, :, None], -torch.inf)
    return window_sums.max(2)[0]


def _same_padding(width: int) -> tuple[int, int]:
    return (width - 1) // 2, width // 2


def _convolve(inputs: Tensor, filters: Tensor, shape: Convolutions) -> Tensor:
    """[texts, positions, size] to [texts, positions, features]."""
    outputs = []
    groups = filters.split([width * shape.filters for width in shape.widths])
    for width, group in zip(shape.widths, groups, strict=True):
        weight = group.view(width, shape.filters, -1).permute(1, 2, 0)
        outputs.append(conv1d(pad(inputs.transpose(1, 2), _same_padding(width)), weight))
    return torch.cat(outputs, dim=1).transpose(1, 2)


def _add_offsets(terms: Tensor, shape: Convolutions) -> Tensor:
    """[texts, positions, terms] to [texts, positions, features]."""
    outputs = []
    length = terms.shape[1]
    columns = iter(terms.split(shape.filters, dim=2))
    for width in shape.widths:
        padded = (pad(next(columns), (0, 0, *_same_padding(width))) for _ in range(width))
        shifted = (each[:, offset : offset + length] for offset, each in enumerate(padded))
        outputs.append(reduce(torch.add, shifted))
    return torch.cat(outputs, dim=2)
