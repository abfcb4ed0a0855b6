"""Perturbation sets under WordNet, which answers for any inflected form and so cannot be listed."""

from typing import Any

from ..support.files import fingerprint
from ..synonyms.graph import nearest_words, neighbours
from ..threats import wordnet
from ..threats.model import ThreatModel
from ..threats.words import fold_case
from .substitution import DEFAULT_SET_SIZE, PerturbationSets, Sets

_MAX_CACHED_SETS = 100_000


class _Graph(dict[str, list[str]]):
    """Each lower-case word's neighbours in the threat's tables and in WordNet, found on demand."""

    def __init__(self, threat: ThreatModel) -> None:
        super().__init__()
        self._in_tables = neighbours(threat.table)
        self._rules = threat.wordnet_rules
        self._split = threat.words.split

    def __missing__(self, word: str) -> list[str]:
        found = set(self._in_tables.get(word, ()))
        for rules in self._rules:
            if rules.wordnet and not rules.spares(word):
                names = " ".join(wordnet.synonyms(word, rules.wordnet))
                found.update(map(fold_case, self._split(names)))
        self[word] = sorted(found)
        return self[word]


class OpenSets(Sets):
    """A word draws from the `size` nearest words that chains of swaps lead to.

    The sets depend on the threat alone, and not on any texts. The word itself is among them only if
    a swap leads back to it: `zebras` then has the very set of its synonym `zebra`.
    """

    def __init__(self, threat: ThreatModel, size: int) -> None:
        self.size = size
        self._graph = _Graph(threat)
        self._sets: dict[str, tuple[str, ...]] = {}

    def of(self, word: str) -> tuple[str, ...]:
        key = fold_case(word)
        graph = self._graph
        if not graph[key]:
            return (word,)
        if key not in self._sets:
            if len(self._sets) > _MAX_CACHED_SETS:
                self._sets.clear()
            leads_back = any(key in graph[other] for other in graph[key])
            nearest = nearest_words(graph, key, self.size + 1)
            members = nearest[: self.size] if leads_back else nearest[1:]
            self._sets[key] = tuple(sorted(members))
        return self._sets[key]


def sets_for(threat: ThreatModel, size: int = DEFAULT_SET_SIZE) -> PerturbationSets | OpenSets:
    """The sets that suit a threat's swaps of whole words. Typos add nothing to them."""
    if threat.wordnet_rules:
        return OpenSets(threat, size)
    return PerturbationSets.build(threat.table, size)


def describe_sets(threat: ThreatModel) -> dict[str, Any]:
    """All of a threat that `sets_for` depends on, to tell whether two threats give one noise."""
    described = {"table_fingerprint": threat.table.fingerprint}
    if rules := threat.wordnet_rules:
        each = sorted([one.wordnet, sorted(one.stop_words), one.min_length] for one in rules)
        described["wordnet_fingerprint"] = fingerprint(each)
    return described
