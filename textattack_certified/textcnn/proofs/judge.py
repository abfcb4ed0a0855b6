"""From strings to bounds: the judge of a TextCNN's verdicts."""

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...checking.judges import Checker
from ...models.storage import read_config, read_stored
from ...threat.model import ThreatModel
from . import ibp, tree, window
from .network import Network, Options, allowance
from .tokens import READER, Corrections, Reader

_BOUNDS = {"ibp": ibp.margins, "window": window.margins}


class TextCNNJudge:
    """One model under one attacker."""

    def __init__(
        self, network: Network, reader: Reader, punctuation: str, threat: ThreatModel
    ) -> None:
        self._network = network
        self._allowance = allowance(network)
        self._reader = reader
        self._threat = threat
        self._split = threat.splitter(punctuation).split
        self._options = lru_cache(maxsize=200_000)(self._own_row_and_swaps)

    def _own_row_and_swaps(self, token: str) -> tuple[int, ...]:
        own, others, stray = self._reader.readings(token, self._threat, self._split)
        if self._threat.max_swaps == 0:
            return (own,)
        if stray:
            raise ValueError("a swap of one of its words changes the number of tokens")
        return (own, *sorted(others))

    def _possible_classes(self, text: str) -> set[int]:
        """The model's class for the text, with any other that is within rounding of it."""
        logits = self._network.logits(self._reader.rows(self._split(text)))
        return set(np.flatnonzero(logits >= logits.max() - self._allowance).tolist())

    def predicts(self, text: str, own: int | None) -> bool:
        return own in self._possible_classes(text)

    def is_broken_by(self, counterexample: str, own: int) -> bool:
        return bool(self._possible_classes(counterexample) - {own})

    def proves(self, text: str, own: int, evidence: Mapping[str, Any]) -> bool:
        options = [self._options(token) for token in self._split(text)]
        if "tree" in evidence:
            rivals = set(range(len(self._network.bias["output"]))) - {own}
            return all(self._tree_holds(evidence["tree"], options, own, rival) for rival in rivals)
        if evidence.get("proof") == "no swaps":
            return all(len(rows) == 1 for rows in options) and self.predicts(text, own)
        bound = _BOUNDS.get(evidence.get("proof", ""))
        return bool(bound and (bound(self._network, options, own) > self._allowance).all())

    def _tree_holds(self, trees: Mapping[str, Any], options: Options, own: int, rival: int) -> bool:
        """A record has a tree for each rival, in words. One that is a single leaf is left out."""
        in_words = trees.get(str(rival), [None])
        read = self._reader.rows
        in_rows = [node and (node[0], read(self._split(" ".join(node[1])))) for node in in_words]
        text = [rows[0] for rows in options]
        cap = len(text) if self._threat.max_swaps is None else self._threat.max_swaps
        return all(
            tree.leaf_margin(self._network, text, leaf, cap, own, rival) > self._allowance
            for leaf in list(tree.leaves(in_rows, options))
        )


def checker(summary: dict[str, Any], threat: ThreatModel, folder: Path) -> Checker:
    """A TextCNN's verdicts follow from its stored weights alone. Its own code is never loaded."""
    parts, _ = read_stored(folder, read_config(folder))
    network = Network(parts.tensors, parts.settings["widths"])
    reader = Reader(parts.files["vocabulary.json"], Corrections.from_json(parts.files.get(READER)))
    judge_under = partial(TextCNNJudge, network, reader, parts.settings["punctuation"])
    return Checker(judge_under, ["the stored weights, and float64 arithmetic in NumPy"])
