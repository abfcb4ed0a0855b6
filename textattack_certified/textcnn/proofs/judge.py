"""From strings to bounds: the judge of a TextCNN's verdicts."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...checking.judges import Checker
from ...models.storage import read_config, read_stored
from ...threats.model import ThreatModel
from . import ibp, tree, window
from .network import Choices, Network, allowance, at_threshold
from .vocabulary import Vocabulary

if TYPE_CHECKING:
    from ...results.types import Summary

_BOUNDS = {"ibp": ibp.margins, "window": window.margins}


class TextCNNJudge:
    """One model under one attacker. No comparison with NaN holds, so NaN confirms nothing."""

    def __init__(
        self, network: Network, vocabulary: Vocabulary, punctuation: str, threat: ThreatModel
    ) -> None:
        self._network = network
        self._allowance = allowance(network)
        self._vocabulary = vocabulary
        self._threat = threat
        self._split = threat.splitter(punctuation).split
        self._choices = lru_cache(maxsize=200_000)(self._own_row_and_swaps)

    def _own_row_and_swaps(self, token: str) -> tuple[int, ...]:
        own, others, split_swap = self._vocabulary.swap_rows(token, self._threat, self._split)
        if self._threat.max_swaps == 0:
            return (own,)
        if split_swap:
            raise ValueError("a swap of one of its words changes the number of tokens")
        return (own, *sorted(others))

    def _rows(self, text: str) -> list[int]:
        return self._vocabulary.rows(self._split(text))

    def _possible_classes(self, text: str) -> set[int]:
        """The model's class for the text, with any other that is within rounding of it."""
        logits = self._network.logits(self._rows(text))
        return set(np.flatnonzero(logits >= logits.max() - self._allowance).tolist())

    def predicts(self, text: str, own: int | None) -> bool:
        return own in self._possible_classes(text)

    def is_broken_by(self, counterexample: str, own: int) -> bool:
        return bool(self._possible_classes(counterexample) - {own})

    def proves(self, text: str, own: int, evidence: Mapping[str, Any]) -> bool:
        """The choices come from the threat model. The record only says which proof to try."""
        choices = [self._choices(token) for token in self._split(text)]
        if "tree" in evidence:
            rivals = set(range(len(self._network.bias["output"]))) - {own}
            return all(self._tree_holds(evidence["tree"], choices, own, rival) for rival in rivals)
        if evidence.get("proof") == "no swaps":  # The model reads every swap as the text itself.
            return all(len(rows) == 1 for rows in choices) and self.predicts(text, own)
        bound = _BOUNDS.get(evidence.get("proof", ""))
        return bool(bound and (bound(self._network, choices, own) > self._allowance).all())

    def _tree_holds(self, trees: Mapping[str, Any], choices: Choices, own: int, rival: int) -> bool:
        """A record has a tree for each rival, in words. One that is a single leaf is left out."""
        in_words = trees.get(str(rival), [None])
        in_rows = [node and (node[0], self._rows(" ".join(node[1]))) for node in in_words]
        text = [rows[0] for rows in choices]
        cap = len(text) if self._threat.max_swaps is None else self._threat.max_swaps
        return all(
            tree.leaf_margin(self._network, text, leaf, cap, own, rival) > self._allowance
            for leaf in list(tree.leaves(in_rows, choices))
        )


def checker(summary: Summary, threat: ThreatModel, folder: Path) -> Checker:
    """A TextCNN's verdicts follow from its stored weights alone. Its own code is never loaded."""
    parts, _ = read_stored(folder, read_config(folder))
    if probability := summary["settings"].get("threshold"):
        flag = summary["model"]["labels"].index(summary["settings"]["flag"])
        parts.tensors = at_threshold(parts.tensors, flag, probability)
    network = Network(parts.tensors, parts.settings["widths"])
    vocabulary = Vocabulary.from_files(parts.files)
    judge_under = partial(TextCNNJudge, network, vocabulary, parts.settings["punctuation"])
    return Checker(judge_under, ["the stored weights, and float64 arithmetic in NumPy"])
