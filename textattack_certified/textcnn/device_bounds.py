"""A TextCNN's bounds on a torch device. They are in float64, to which TF32 never applies."""

from collections.abc import Sequence

import numpy as np
import torch

from ..kernels.batch import Slots, pack
from ..models.devices import moved
from ..models.token_limit import TokenLimit
from ..support.arrays import Array
from ..training.stages import leads
from .kernels.network import TorchNetwork
from .kernels.weights import Weights

_TOKENS_AT_ONCE = 4096


class DeviceBounds:
    def __init__(self, weights: Weights, device: str) -> None:
        self._network = TorchNetwork.of(weights)
        self._network.kernels = False
        self._network.register_buffer("embedding", torch.tensor(weights.embedding))
        moved(self._network, device)
        self._embedding = self._network.get_buffer("embedding")
        self._limit = TokenLimit(_TOKENS_AT_ONCE)

    @torch.no_grad()
    def margins(self, texts: Sequence[Array], slots: Slots, classes: Array, bound: str) -> Array:
        """`texts` are given as numbers of `slots`."""
        device = self._embedding.device

        def bound_of(chosen: Array) -> Array:
            batch = pack([texts[i] for i in chosen], slots, len(self._embedding))
            embedded = self._embedding[torch.as_tensor(batch.rows, device=device)].double()
            own = torch.as_tensor(classes[chosen], device=device)
            worst = self._network(embedded, batch, own, clean=False, bound=bound).worst
            return leads(worst, own).cpu().numpy()

        return self._limit.rows([len(text) for text in texts], bound_of) if texts else np.empty(0)
