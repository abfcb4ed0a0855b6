"""A TextCNN's predictions and first bound, for a whole chunk of texts at once."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..data.item import Item
from ..kernels.batch import Slots, pack
from ..support.arrays import Array
from ..threats.model import ThreatModel
from .lexicon import Lexicon
from .model import TextCNN
from .text_slots import TextSlots

# Past this many tokens in a chunk, `Evaluator.rough_margins` saves time by going first. It settles
# a text only as the `window` bound would, so no record depends on it.
_MANY_TOKENS = 300_000


class Chunk(NamedTuple):
    """Each item's `EncodedText`, in two lists, and the `slots` that its numbers stand for."""

    items: Sequence[Item]
    texts: Sequence[Array]
    maybe_uncovered: Sequence[bool]
    slots: Slots


class BoundResult(NamedTuple):
    """The class that is predicted for an item, and whether the bound holds for it."""

    item: Item
    predicted: int
    proved: bool
    maybe_uncovered: bool


class ChunkBounds:
    """`name` is the bound's. `results` reads its chunk alone, so another thread can run it."""

    def __init__(
        self, model: TextCNN, threat: ThreatModel, lexicon: Lexicon, name: str, device: str
    ) -> None:
        self.name = name
        self._model = model
        # This loads numba's modules, which is several times slower beside a busy thread.
        self._evaluator = model.evaluator
        self._lexicon = lexicon
        self._text_slots = TextSlots(lexicon, threat, model.punctuation)
        self._on_device = None
        if device != "cpu":
            from .device_bounds import DeviceBounds

            self._on_device = DeviceBounds(model.weights, device)

    def encode(self, items: Sequence[Item]) -> Chunk:
        encoded = self._text_slots.encode([item.text for item in items])
        texts = [each.slots for each in encoded]
        return Chunk(
            items, texts, [each.maybe_uncovered for each in encoded], self._lexicon.slots()
        )

    def results(self, chunk: Chunk) -> list[BoundResult]:
        """A bound that holds for the label covers the text as it is, and settles the prediction."""
        items, texts, maybe_uncovered, slots = chunk
        classes = np.array([item.target or 0 for item in items])
        labelled = np.array([item.target is not None for item in items])
        allowance = self._model.weights.allowance
        is_large = sum(map(len, texts)) > _MANY_TOKENS
        logits = self._evaluator.bulk_logits if is_large else self._model.logits_of_rows

        def predict(chosen: Array) -> None:
            if rows := [slots.own[text] for text in compress(texts, chosen)]:
                classes[chosen] = logits(rows).argmax(axis=1)

        def holds(chosen: Array) -> Array:
            own_texts = list(compress(texts, chosen))
            return self._margins(own_texts, slots, classes[chosen], self.name) > allowance

        rough = is_large and self.name == "window" and not self._on_device
        with np.errstate(all="ignore"):
            predict(~labelled)
            wanted = classes.copy()
            if rough:
                batch = pack(texts, slots, self._model.vocabulary.size)
                margins, may_hold = self._evaluator.rough_margins(batch, classes)
                proved = margins > allowance
            else:
                proved = holds(np.ones(len(items), bool))
            predict(labelled & ~proved)
            if rough and (left := ~proved & may_hold & (classes == wanted)).any():
                proved[left] = holds(left)
        return list(map(BoundResult, items, classes.tolist(), proved.tolist(), maybe_uncovered))

    def margins(self, texts: Sequence[str], classes: Array, bound: str) -> Array:
        encoded = [each.slots for each in self._text_slots.encode(texts)]
        return self._margins(encoded, self._lexicon.slots(), classes, bound)

    def _margins(self, texts: Sequence[Array], slots: Slots, classes: Array, bound: str) -> Array:
        if self._on_device:
            return self._on_device.margins(texts, slots, classes, bound)
        batch = pack(texts, slots, self._model.vocabulary.size)
        return self._evaluator.margins(batch, classes, bound)
