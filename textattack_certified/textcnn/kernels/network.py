"""The TextCNN above its embedding, as a torch module that gives logits and their bounds.

The interval arithmetic here exists so that training has a loss to differentiate. It is trusted by
nothing: the bounds that a certificate is checked with are in `proofs/`.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, relu

from ...kernels.batch import Batch
from ...training.generators import OwnGenerator
from . import gradients, plain
from .pooling import HIGH, LOW, OWN
from .shape import Convolutions
from .weights import Weights


class Outputs(NamedTuple):
    """Logits [texts, classes], or None where they were not asked for.

    In `worst`, the true class's margin over each rival is a lower bound over all swaps.
    """

    clean: Tensor | None
    worst: Tensor | None


class TorchNetwork(nn.Module):
    """The layers run on the kernels on a CPU, and in plain torch elsewhere or without `kernels`."""

    def __init__(
        self,
        shape: Convolutions,
        *,
        dimensions: int,
        projection: int,
        hidden: int,
        classes: int,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.shape = shape
        self.dropout = dropout
        self.kernels = True
        self.project = nn.Linear(dimensions, projection)
        fan_in = torch.tensor(shape.widths).repeat_interleave(shape.filters) * projection
        scale = fan_in.rsqrt()  # The range in which torch initialises a Conv1d.
        weight = (2 * torch.rand(shape.terms, projection) - 1) * scale[shape.feature_of_term, None]
        bias = (2 * torch.rand(shape.features) - 1) * scale
        self.filters = nn.ParameterDict({"weight": weight, "bias": bias})
        self.hidden = nn.Linear(shape.features, hidden)
        self.output = nn.Linear(hidden, classes)

    @classmethod
    def of(cls, weights: Weights) -> "TorchNetwork":
        """A trained model in float64, the precision that defines it."""
        tensors = {
            name: torch.tensor(array)
            for name, array in weights.tensors.items()
            if name != "embedding"
        }
        projection, dimensions = tensors["project.weight"].shape
        classes, hidden = tensors["output.weight"].shape
        with OwnGenerator():
            network = cls(
                weights.shape,
                dimensions=dimensions,
                projection=projection,
                hidden=hidden,
                classes=classes,
            )
        network.load_state_dict(tensors)
        return network.double().eval()

    @property
    def uses_kernels(self) -> bool:
        return self.kernels and self.project.weight.is_cpu

    def forward(
        self,
        embedded: Tensor,
        batch: Batch,
        classes: Tensor | None = None,
        *,
        clean: bool = True,
        bound: str = "window",
        epsilon: float = 1.0,
    ) -> Outputs:
        """The logits of a batch, and their worst case if the true `classes` [texts] are given.

        Args:
            embedded: [words, dimensions]: the embedding of each word of the batch.
            clean: False leaves out the ordinary logits.
            bound: `window` or `ibp`.
            epsilon: The fraction of each range to keep, from the text alone (0) to all swaps (1).
        """
        first_side = OWN if clean else LOW
        last_side = OWN if classes is None else HIGH
        best = self._pooled(embedded, batch, range(first_side, last_side + 1), bound, epsilon)
        features = relu(best + self.filters["bias"])
        if self.training and self.dropout:
            # One mask for all sides keeps the lower bound below the upper.
            kept = torch.rand_like(features[0]) >= self.dropout
            features = features * (kept / (1 - self.dropout))
        if classes is None:
            return Outputs(self.output(relu(self.hidden(features[0]))), None)

        # `own` holds the text's own side if `clean`, and is empty otherwise.
        *own, lower, upper = features
        *own, centre = self.hidden(torch.stack([*own, (upper + lower) / 2]))
        radius = linear((upper - lower) / 2, self.hidden.weight.abs())
        worst = self._worst_logits(relu(centre - radius), relu(centre + radius), classes, bound)
        return Outputs(self.output(relu(own[0])) if clean else None, worst)

    def _pooled(
        self, embedded: Tensor, batch: Batch, sides: range, bound: str, epsilon: float
    ) -> Tensor:
        """[sides, texts, features], before the filters' bias and ReLU."""
        project = self.project
        arguments = (self.filters["weight"], self.shape, batch, sides, bound, epsilon)
        if self.uses_kernels:
            return gradients.pooled(embedded, project.weight, project.bias, *arguments)
        return plain.pooled(project(embedded), *arguments)

    def _worst_logits(self, lower: Tensor, upper: Tensor, classes: Tensor, bound: str) -> Tensor:
        """`Outputs.worst`, from bounds [texts, hidden] on the hidden layer."""
        centre = self.output((upper + lower) / 2)
        radius = (upper - lower) / 2
        weight = self.output.weight
        if bound == "ibp":
            # EIBC, equation 27: the true class's lower bound, and each rival's upper bound.
            is_true = classes[:, None] == torch.arange(len(weight), device=classes.device)
            return centre + linear(radius, weight.abs()) * torch.where(is_true, -1, 1)
        # Bounding each rival's difference from the true class is never looser.
        differences = weight - weight[classes, None]
        return centre + torch.einsum("bh,bch->bc", radius, differences.abs())
