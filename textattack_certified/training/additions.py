"""What a user adds to a recipe in Python: word vectors, and a loss on them."""

import hashlib
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..support.arrays import Array
from ..support.errors import InputError, excerpt
from .sparse_adam import SparseAdam

# From the vectors [words, dimensions] and their words to a scalar.
LossFunction = Callable[[Tensor, tuple[str, ...]], Tensor]


@dataclass(frozen=True)
class Additions:
    vectors: Mapping[str, Array] | None = None
    loss: LossFunction | None = None

    def identity(self) -> dict[str, str]:
        """So that no run resumes, and no report averages seeds, across different additions."""
        found = {}
        if self.vectors is not None:
            digest = hashlib.sha256(ascii(list(self.vectors)).encode())
            for vector in self.vectors.values():
                digest.update(vector.tobytes())
            found["vectors"] = digest.hexdigest()[:16]
        if self.loss is not None:
            from datasets.fingerprint import Hasher

            try:
                found["extra_loss"] = Hasher.hash(self.loss)
            except Exception:  # Pickling runs the user's code, which may raise anything.
                found["extra_loss"] = uuid.uuid4().hex
        return found


class ExtraLoss:
    """The user's loss on an embedding, whose last rows are those of `words`."""

    def __init__(self, function: LossFunction, words: Sequence[str]) -> None:
        self._function = function
        self._words = tuple(words)

    def append_to(
        self, adam: SparseAdam, rows: Array, gradient: Tensor
    ) -> tuple[float, Array, Tensor]:
        """Its value, and a step's rows and gradient followed by those that this loss touches."""
        own_rows = np.arange(len(adam.weight) - len(self._words), len(adam.weight), dtype=np.int32)
        vectors = adam.read(own_rows).requires_grad_()
        loss = self._function(vectors, self._words)
        own = None
        if isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad:
            (own,) = torch.autograd.grad(loss, vectors, allow_unused=True)
        if own is None:
            raise InputError(
                f"extra_loss= returned {excerpt(loss)}. It must return a torch scalar that it "
                "computed from the vectors that it is given."
            )
        touched = own.any(dim=1)
        rows = np.concatenate([rows, own_rows[touched.cpu().numpy()]])
        return loss.item(), rows, torch.cat([gradient, own[touched]])
