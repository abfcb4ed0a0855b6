"""Leaving dead units out of a training step.

Under Adam with an L2 decay, as in the EIBC paper, a unit that stops getting gradients shrinks to
nothing within a few hundred steps, and in the end most units have. The optimiser still visits them.
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ..bounds.network import Layer, Layers
from ..bounds.shape import Convolutions
from ..support.arrays import Array

# A unit is dead when its bias, and the size of each incoming weight, is below this.
_NEGLIGIBLE = 1e-6
# Picking out the living units only pays if it leaves out more than this share.
_WORTH_PICKING = 0.1


def living(layers: Layers) -> Layers:
    """The network without its dead units. Gradients flow back to the whole one."""
    shape = layers.shape
    inputs = _picked(_alive(layers.project, np.arange(len(layers.project.bias))))
    hidden = _picked(_alive(layers.hidden, np.arange(len(layers.hidden.bias))))
    alive = _alive(layers.filters, shape.feature_of_term).reshape(-1, shape.filters)
    filters = max(1, int(alive.sum(axis=1).max()))  # Every width keeps the same number.
    features = terms = None
    if filters < (1 - _WORTH_PICKING) * shape.filters:
        kept = np.zeros_like(alive)
        np.put_along_axis(kept, np.argsort(~alive, kind="stable")[:, :filters], True, axis=1)
        features, terms = np.flatnonzero(kept), np.flatnonzero(kept.ravel()[shape.feature_of_term])
        shape = Convolutions(shape.widths, filters)
    return Layers(
        shape,
        _part(layers.project, inputs, inputs, None),
        _part(layers.filters, terms, features, inputs),
        _part(layers.hidden, hidden, hidden, features),
        _part(layers.output, None, None, hidden),
    )


def _alive(layer: Layer, unit_of_row: Array) -> Array:
    return _any_weight(layer.weight.detach().numpy(), layer.bias.detach().numpy(), unit_of_row)


@njit(cache=True)
def _any_weight(weight: Array, bias: Array, unit_of_row: Array) -> Array:
    alive, limit = ~(bias < _NEGLIGIBLE), weight.dtype.type(_NEGLIGIBLE)
    for row in range(len(weight)):
        if not alive[unit_of_row[row]]:
            small = 0
            for column in range(weight.shape[1]):
                small += abs(weight[row, column]) < limit
            alive[unit_of_row[row]] = small < weight.shape[1]
    return alive


def _picked(alive: Array) -> Array | None:
    return np.flatnonzero(alive) if 0 < alive.mean() < 1 - _WORTH_PICKING else None


def _part(layer: Layer, rows: Array | None, units: Array | None, columns: Array | None) -> Layer:
    return Layer(_take(_take(layer.weight, 0, rows), 1, columns), _take(layer.bias, 0, units))


def _take(tensor: Tensor, axis: int, kept: Array | None) -> Tensor:
    return tensor if kept is None else tensor.index_select(axis, torch.from_numpy(kept))
