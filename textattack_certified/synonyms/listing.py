"""A threat's swaps of whole words, listed as a table. It is for training, and never for proofs."""

from collections.abc import Iterable

from ..threats.model import ThreatModel
from ..threats.table import SynonymTable
from ..threats.words import fold_case


def synonyms_for(threat: ThreatModel, words: Iterable[str]) -> SynonymTable:
    """All of the attackers' tables, and what WordNet offers for these words. Typos are left out."""
    if threat.is_table:
        return threat.table
    words = sorted(words)
    merged: dict[str, dict[str, None]] = {}
    for attacker in threat.attackers:
        without_typos = attacker.without_typos()
        asked = words if attacker.wordnet_rules else []
        for word in [*attacker.table.synonyms, *asked]:
            key = fold_case(word)
            for swap in without_typos.candidates(word):
                new_words = map(fold_case, threat.words.split(swap))
                merged.setdefault(key, {}).update({new: None for new in new_words if new != key})
    return SynonymTable(threat.name, {word: tuple(new) for word, new in merged.items()})
