"""An `AttackedText` that does not split itself anew after each swap."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from textattack.shared import AttackedText

from ..threats.words import Splitter, has_chinese


class SpanText(AttackedText):
    """Keeps its words and the gaps between them. Any other edit than a swap is TextAttack's own.

    A swap stays whole, as `Dr.` or `dont'`, where TextAttack would count its mark to the gap. So a
    crossover moves all of it, and a cap counts `Dr` to `Dr.`.
    """

    def __init__(
        self, column: str, parts: list[str], splitter: Splitter, attrs: dict[str, Any]
    ) -> None:
        """`parts` alternates gaps and words, and begins and ends with a gap."""
        self._column = column
        self._parts = parts
        self._splitter = splitter
        self._string = "".join(parts)
        self._text_input = OrderedDict([(column, self._string)])
        self._words = parts[1::2]
        self._words_per_input = self._pos_tags = self._ner_tags = None
        self.attack_attrs = attrs

    @classmethod
    def of(cls, text: AttackedText, splitter: Splitter) -> AttackedText:
        """`text` must be one that the threat model covers."""
        if len(text.column_labels) != 1:
            return text
        string = text.text
        cuts = [0, *(cut for span in splitter.spans(string) for cut in span), len(string)]
        parts = [string[start:stop] for start, stop in zip(cuts, cuts[1:], strict=False)]
        attrs = text.attack_attrs | {"original_index_map": np.arange(len(parts) // 2)}
        return cls(text.column_labels[0], parts, splitter, attrs)

    @property
    def text(self) -> str:
        return self._string

    @property
    def words(self) -> list[str]:
        return self._words

    def __hash__(self) -> int:
        return hash(self._string)

    def _holds_one_word(self, new: str) -> bool:
        return len(self._splitter.split(new)) == 1 and not has_chinese(new)

    def replace_words_at_indices(
        self, indices: Iterable[int], new_words: Sequence[str]
    ) -> AttackedText:
        swaps = {}
        for index, new in zip(indices, new_words, strict=True):
            if new != self._words[index]:
                swaps[int(index)] = new
        if not all(map(self._holds_one_word, swaps.values())):
            return super().replace_words_at_indices(list(swaps), list(swaps.values()))
        parts = self._parts.copy()
        own = self.attack_attrs
        for index, new in swaps.items():
            parts[2 * index + 1] = new
        attrs = {
            "newly_modified_indices": set(swaps),
            "previous_attacked_text": self,
            "modified_indices": own["modified_indices"].union(swaps),
            "original_index_map": own["original_index_map"],
        }
        if "label_names" in own:
            attrs["label_names"] = own["label_names"]
        return SpanText(self._column, parts, self._splitter, attrs)
