"""The kernels, from embedding rows to pooled features, as one differentiable torch operation."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...kernels.batch import Batch
from ...kernels.compiling import kernel
from ...kernels.products import ENTRY_COST, Product
from ...kernels.simd import LANES, if_greater, load, splat, store
from ...kernels.threads import part_of, share
from ...support.arrays import Array
from .blocks import filter_panels
from .boxes import boxes_backward, boxes_of
from .pooling import LOW, OWN, pool
from .pooling_backward import pool_backward
from .projection import Projection, projection_gradients
from .shape import Convolutions


class _Settings(NamedTuple):
    """The arguments that have no gradient."""

    shape: Convolutions
    batch: Batch
    sides: range
    epsilon: float
    uses_boxes: bool


def pooled(
    embedded: Tensor,
    weight: Tensor,
    bias: Tensor,
    filters: Tensor,
    shape: Convolutions,
    batch: Batch,
    sides: range,
    bound: str,
    epsilon: float,
) -> Tensor:
    """`plain.pooled(embedded @ weight.T + bias, filters, ...)`, on a CPU.

    `embedded` is [words, dimensions], `weight` [size, dimensions], `bias` [size] and `filters`
    [terms, size]. The result is [sides, texts, features].
    """
    uses_boxes = bound == "ibp" and LOW in sides
    settings = _Settings(shape, batch, sides, float(epsilon), uses_boxes)
    return _Pool.apply(embedded, weight, bias, filters, settings)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        *tensors, settings = arguments
        shape, batch, sides, epsilon, uses_boxes = settings
        embedded, weight, bias, filters = (t.detach().contiguous().numpy() for t in tensors)
        project = Projection(weight, bias, relu=not uses_boxes)
        vectors = project(embedded, np.arange(len(embedded)))
        inputs = boxes_of(vectors, batch, epsilon, OWN in sides) if uses_boxes else vectors[None]
        panels = filter_panels(filters, shape)
        track = any(ctx.needs_input_grad)
        found = pool(inputs, panels, shape, batch, sides, epsilon=epsilon, track=track)
        ctx.settings = settings
        ctx.arrays = (embedded, weight, filters, vectors, inputs, found)
        return torch.from_numpy(found.best[:, :, : shape.features])

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor | None, ...]:
        shape, batch, sides, epsilon, uses_boxes = ctx.settings
        embedded, weight, filters, vectors, inputs, found = ctx.arrays
        gradient = outputs[0].contiguous().numpy()
        to_inputs, to_filters = pool_backward(
            gradient, found, inputs, filters, shape, batch, sides, epsilon
        )
        if uses_boxes:
            to_vectors = boxes_backward(to_inputs, vectors, batch, epsilon)
        else:
            to_vectors = to_inputs[0]
            share(_relu_backward, to_vectors.size * ENTRY_COST // 4, to_vectors, vectors)
        to_embedded = None
        if ctx.needs_input_grad[0]:
            to_embedded = torch.from_numpy(Product(weight.T)(to_vectors))
        to_weight, to_bias = projection_gradients(to_vectors, embedded, len(weight))
        return (to_embedded, *map(torch.from_numpy, (to_weight, to_bias, to_filters)), None)


@kernel
def _relu_backward(gradient: Array, vectors: Array, worker: int, count: int) -> None:
    """`gradient[vectors <= 0] = 0`. Both are [words, size]."""
    first, stop = part_of(gradient.size // LANES, worker, count)
    zero = splat(gradient, 0)
    for at in range(first * LANES, stop * LANES, LANES):
        store(gradient, at, if_greater(load(vectors, at), zero, load(gradient, at), zero))
