"""A TextCNN's weights as the kernels take them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...support.arrays import Array
from ..proofs.network import LAYERS, Network, allowance
from .shape import Convolutions


@dataclass(frozen=True, eq=False)
class Weights:
    """The stored arrays by name. `proofs.network` defines the function that they compute."""

    shape: Convolutions
    tensors: dict[str, Array]

    @property
    def embedding(self) -> Array:
        return self.tensors["embedding"]

    def layer(self, name: str) -> tuple[Array, Array]:
        """A layer's weight and bias, in float64 and contiguous."""
        weight = np.ascontiguousarray(self.network.weight[name])
        return weight, np.ascontiguousarray(self.network.bias[name])

    def fits(self, words: int, classes: int) -> bool:
        """Whether the arrays have the sizes that the kernels, which check none, will assume."""
        names = {f"{layer}.{part}" for layer in LAYERS for part in ("weight", "bias")}
        if self.tensors.keys() != {"embedding", *names} or self.embedding.ndim != 2:
            return False
        dimensions = self.embedding.shape[1]
        projection = self.tensors["project.bias"].size
        hidden = self.tensors["hidden.bias"].size
        expected = {
            "embedding": (words, dimensions),
            "project.weight": (projection, dimensions),
            "project.bias": (projection,),
            "filters.weight": (self.shape.terms, projection),
            "filters.bias": (self.shape.features,),
            "hidden.weight": (hidden, self.shape.features),
            "hidden.bias": (hidden,),
            "output.weight": (classes, hidden),
            "output.bias": (classes,),
        }
        found = {name: tensor.shape for name, tensor in self.tensors.items()}
        return found == expected and min(self.shape.widths) > 0

    @cached_property
    def network(self) -> Network:
        return Network(self.tensors, self.shape.widths)

    @cached_property
    def allowance(self) -> float:
        """The margin that a kernel's bound must exceed. Not finite if any weight is not.

        It is twice what `check` asks for, so that a proof still holds when `check` rounds it anew.
        """
        return 2 * allowance(self.network)
