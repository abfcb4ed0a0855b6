"""The embedding rows that swaps can put at each position, for training a Gaussian model."""

from collections.abc import Sequence

import numpy as np

from ...kernels.batch import Slots, offsets_of
from ...support.arrays import Array
from ...threats.words import fold_case
from ..gaussian import GaussianModel


def row_slots(count: int, others: dict[int, list[int]]) -> Slots:
    """A slot for each of `count` embedding rows, with the alternatives that `others` lists."""
    return _slots(range(count), [others.get(row, []) for row in range(count)])


def _slots(own: Sequence[int], others: Sequence[Sequence[int]]) -> Slots:
    flat = np.array([row for rows in others for row in rows], np.int32)
    return Slots(np.array(own, np.int32), offsets_of(others).astype(np.int32), flat)


def in_slots(model: GaussianModel, texts: Sequence[str]) -> tuple[list[Array], Slots]:
    """The texts as slot numbers, and those slots. A piece's slot has the number of its row."""
    if not model.threat.is_table:
        by_spelling = _SlotsBySpelling(model)
        return [model.encode(text, by_spelling.__getitem__)[0] for text in texts], by_spelling.all()
    others = {
        model.rows[word]: [model.rows[synonym] for synonym in synonyms]
        for word, synonyms in model.threat.table.folded().synonyms.items()
    }
    slots = row_slots(len(model.encoder.embedding), others)
    return [model.encode(text)[0] for text in texts], slots


class _SlotsBySpelling(dict[str, int | None]):
    """Under a recipe, `It` has swaps and `it` has none. The swaps of all attackers are pooled."""

    def __init__(self, model: GaussianModel) -> None:
        super().__init__()
        self._model = model
        self._own = list(range(len(model.encoder.embedding)))
        self._others: list[list[int]] = [[] for _ in self._own]
        # EIBC also trains the words that no text has, to be near their synonyms that have rows.
        for word, row in model.rows.items():
            swaps = map(fold_case, model.threat.candidates(word) if word else ())
            self._others[row] = sorted({model.rows.get(swap, row) for swap in swaps} - {row})

    def __missing__(self, word: str) -> int | None:
        slot = own = self._model.row_of(word)
        if own is not None:
            rows = map(self._model.row_of, self._model.threat.candidates(word))
            others = sorted({row for row in rows if row is not None} - {own})
            if others != self._others[own]:
                slot = len(self._own)
                self._own.append(own)
                self._others.append(others)
        self[word] = slot
        return slot

    def all(self) -> Slots:
        return _slots(self._own, self._others)
