"""A small network that stands in for the encoder while Type II's word vectors are learnt.

The vectors need many epochs, and an encoder costs a hundred times as much for each. The probe is
not stored with the model, and no certificate depends on it.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu, normalize

from ...training.stages import leads
from .text_vectors import TextVectors

_PROJECTION = 64
_FILTERS = 128
# The shift ends at this share of the needed radius. It grows over the first part of the stage.
_FULL_SHIFT = 0.9
_SHIFT_RAMP = 0.4
# The final q of the generalised cross-entropy (Zhang and Sabuncu, 2018), which gives up on texts
# that cannot be certified. At 0 it is the ordinary one.
_FINAL_Q = 0.4


class Probe(nn.Module):
    """A convolution of width 3 and a maximum over positions, on vectors rescaled to one length."""

    def __init__(self, size: int, classes: int) -> None:
        super().__init__()
        self.project = nn.Linear(size, _PROJECTION)
        self.filters = nn.Linear(3 * _PROJECTION, _FILTERS)
        self.output = nn.Linear(_FILTERS, classes)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """Logits [texts, classes], for vectors [texts, tokens, size]."""
        rescaled = normalize(vectors, dim=-1) * vectors.shape[-1] ** 0.5
        words = self.project(rescaled) * mask[..., None]
        windows = torch.cat([words.roll(1, 1), words, words.roll(-1, 1)], dim=-1)
        return self.output((gelu(self.filters(windows)) * mask[..., None]).amax(1))

    def shifted(self, noisy: Tensor, texts: TextVectors, classes: Tensor, share: float) -> Tensor:
        """`noisy`, moved by `share` of the needed radius in the direction that most harms it.

        A text is certified about when it is still right after the whole of that shift (Salman et
        al., 2019). The radius keeps its gradient, which draws synonyms together.
        """
        start = noisy.detach().requires_grad_()
        (slope,) = torch.autograd.grad(leads(self(start, texts.mask), classes).sum(), start)
        direction = normalize((slope * texts.inner[..., None]).flatten(1)).view_as(slope)
        return noisy - direction * (share * texts.needed)[:, None, None]

    def loss(self, noisy: Tensor, texts: TextVectors, classes: Tensor, done: float) -> Tensor:
        """The mean loss of some texts, once the fraction `done` of the stage has passed."""
        shifted = self.shifted(noisy, texts, classes, _FULL_SHIFT * min(1.0, done / _SHIFT_RAMP))
        losses = cross_entropy(self(shifted, texts.mask), classes, reduction="none")
        q = max(_FINAL_Q * done, 1e-3)
        return (-torch.expm1(-q * losses) / q).mean()
