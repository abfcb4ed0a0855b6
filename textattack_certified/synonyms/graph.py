"""The synonym graph: its components and statistics, and tables with smaller components."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..support.arrays import Array
from ..support.errors import InputError
from ..support.limits import MAX_SYNONYMS
from ..threats.table import SynonymTable
from ..threats.words import fold_case
from .entries import build_table

_SAFER_COMPONENTS = 8
_SAFER_SIMILARITY = 0.8


def neighbours(table: SynonymTable) -> dict[str, list[str]]:
    """The graph without direction, in lower case, each list sorted."""
    linked = defaultdict(set)
    for key, synonyms in table.synonyms.items():
        word = fold_case(key)
        for synonym in synonyms:
            for other in set(map(fold_case, casings(synonym))) - {word}:
                linked[word].add(other)
                linked[other].add(word)
    return {word: sorted(linked[word]) for word in sorted(linked)}


def nearest_words(graph: dict[str, list[str]], word: str, most: int) -> list[str]:
    """Up to `most` words of a component, breadth-first from `word`, ties in alphabetical order."""
    found = {word: None}
    layer = [word]
    while layer and len(found) < most:
        layer = sorted({other for w in layer for other in graph[w] if other not in found})
        found.update(dict.fromkeys(layer))
    return list(found)[:most]


def components(graph: dict[str, list[str]]) -> list[list[str]]:
    found = []
    seen: set[str] = set()
    for word in graph:
        if word not in seen:
            found.append(sorted(nearest_words(graph, word, len(graph))))
            seen.update(found[-1])
    return found


def _lists(synonyms: Sequence[str], word: str) -> bool:
    return fold_case(word) in map(fold_case, synonyms)


def statistics(table: SynonymTable) -> dict[str, Any]:
    sizes = [len(synonyms) for synonyms in table.synonyms.values()]
    edges = [(word, s) for word, synonyms in table.synonyms.items() for s in synonyms]
    return {
        "name": table.name,
        "fingerprint": table.fingerprint,
        "words": len(sizes),
        "words_with_synonyms": sum(size > 0 for size in sizes),
        "edges": len(edges),
        "most_synonyms": max(sizes, default=0),
        "edges_without_reverse": sum(not _lists(table.of(s), word) for word, s in edges),
        "largest_component": max(map(len, components(neighbours(table))), default=0),
        "covers_every_word": table.asked is None and not table.uncovered,
    }


def mutual_top(table: SynonymTable, k: int) -> SynonymTable:
    """Keep a swap only where each word is among the other's first `k` synonyms."""
    if k < 1:
        raise InputError(f"--mutual-top needs a whole number, 1 or more, and not {k}.")
    kept = {
        word: tuple(s for s in synonyms[:k] if _lists(table.of(s)[:k], word))
        for word, synonyms in table.synonyms.items()
    }
    return replace(table, name=f"{table.name}, mutual top {k}", synonyms=kept)


def safer_table(words: Sequence[str], vectors: Array) -> SynonymTable:
    """SAFER's table (Ye et al. 2020), from a corpus's words and their counter-fitted vectors.

    Vectors are normalised, then stripped of their mean and of their top 8 principal components.
    Two words are synonyms if the dot product of what is left is above 0.8.
    """
    if len(words) <= _SAFER_COMPONENTS:
        raise InputError("Too few words have a vector for SAFER's table. Give more --data.")
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    centred = unit - unit.mean(axis=0)
    top = np.linalg.eigh(centred.T @ centred)[1][:, -_SAFER_COMPONENTS:]
    rest = centred - centred @ top @ top.T
    entries = []
    for first in range(0, len(words), 1024):
        for index, row in enumerate(rest[first : first + 1024] @ rest.T, first):
            close = np.flatnonzero(row > _SAFER_SIMILARITY)
            ranked = close[np.argsort(-row[close], kind="stable")][: MAX_SYNONYMS + 2]
            entries.append((words[index], [words[other] for other in ranked]))
    return build_table("safer", entries)


def linked_words(table: SynonymTable) -> set[str]:
    """In lower case, every word that can be swapped and every word that a swap can write."""
    words = {fold_case(word) for word, synonyms in table.synonyms.items() if synonyms}
    for synonym in {synonym for synonyms in table.synonyms.values() for synonym in synonyms}:
        spellings = [synonym] if synonym.isascii() else casings(synonym)
        words.update(map(fold_case, spellings))
    return words


def table_words(table: SynonymTable) -> set[str]:
    """The same, with the keys that have no synonyms."""
    return linked_words(table).union(map(fold_case, table.synonyms))


def random_share(table: SynonymTable, gamma: float, seed: int) -> SynonymTable:
    """A random ceil(gamma * n) of each word's n synonyms (EIBC, section 5.3)."""
    if gamma >= 1:
        return table
    rng = random.Random(seed)
    kept = {
        word: tuple(rng.sample(synonyms, math.ceil(round(gamma * len(synonyms), 9))))
        for word, synonyms in sorted(table.synonyms.items())
    }
    return replace(table, synonyms=kept)


def casings(synonym: str) -> set[str]:
    """Everything that `recase` can make of a synonym."""
    return {synonym, synonym.lower(), synonym.upper(), synonym.capitalize()}
