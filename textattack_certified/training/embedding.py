"""The vocabulary and the starting vectors of a TextCNN."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np

from ..config import TextCNNRecipe
from ..data.vectors import load_vectors
from ..models.lexicon import UNKNOWN, Vocabulary
from ..support.arrays import Array
from ..support.console import note
from ..threat.graph import components, neighbours
from ..threat.table import SynonymTable

# About GloVe's root mean square, for which alpha and the learning rates were chosen.
_GLOVE_SCALE = 0.35
_NAME_SHARE = 0.8


def initial_embedding(
    recipe: TextCNNRecipe, spellings: Counter[str], table: SynonymTable
) -> tuple[Vocabulary, Array]:
    """Rows for the words of the training texts, counted as they are spelled, and of the table."""
    counts = _lowered(spellings)
    dropped = names(spellings, table) if recipe.drop_names else set()
    linked, rng = table.linked_words(), np.random.default_rng(recipe.seed)
    wanted = table.words() if recipe.vocabulary == "table" else table.words() | counts.keys()
    # A vector that starts at random is only worth having if training will move it.
    trainable = {word for word in wanted - dropped if word in linked or counts[word] > 1}
    if recipe.vectors == "random":
        words = sorted(trainable)
        matrix = rng.normal(0, _GLOVE_SCALE, (len(words) + 1, recipe.dimensions))
        matrix[UNKNOWN] = 0
        return Vocabulary(words), matrix.astype(np.float32)

    if recipe.missing_vectors == "learn":
        wanted |= {part for word in trainable for part in _parts(word)}
    wanted -= dropped
    known, vectors = load_vectors(recipe.vectors, wanted)
    note(f"{len(known):,} of {len(wanted):,} words have a vector in {recipe.vectors}.")
    if recipe.rescale_vectors:
        vectors -= vectors.mean(axis=0)
        vectors *= _GLOVE_SCALE / max(float(vectors.std()), 1e-12)
    missing = sorted(trainable.difference(known)) if recipe.missing_vectors == "learn" else []
    fresh = rng.normal(0, vectors.std() / 4, (len(missing), vectors.shape[1]))
    matrix = np.concatenate([np.zeros_like(vectors[:1]), vectors, fresh], dtype=np.float32)
    vocabulary = Vocabulary(known + missing)
    for word in missing:
        related = [vocabulary[other] for other in table.of(word) or _parts(word)]
        if rows := [row for row in related if UNKNOWN < row <= len(known)]:
            matrix[vocabulary[word]] = matrix[rows].mean(axis=0)
    return vocabulary, matrix


def names(spellings: Counter[str], table: SynonymTable) -> set[str]:
    """Words that are nearly always capitalised, judged together with all that swaps link them to.

    No swap can touch a name, so training on the worst case leans on names, and learns its texts'
    subjects by heart.
    """
    counts = _lowered(spellings)
    capitalised = _lowered(
        {s: n for s, n in spellings.items() if s[0].isupper() and s[1:2].islower()}
    )
    graph = neighbours(table)
    groups = components(graph) + [[word] for word in capitalised if word not in graph]
    return {
        word
        for group in groups
        if sum(capitalised[w] - _NAME_SHARE * counts[w] for w in group) > 0
        for word in group
    }


def _lowered(spellings: Mapping[str, int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for spelling, count in spellings.items():
        counts[spelling.lower()] += count
    return counts


def _parts(word: str) -> list[str]:
    """TextAttack keeps "isn't" and "well-made" whole, where vector files often have their parts."""
    if word.endswith("n't"):
        return [word[:-3], "not"]
    return [part for part in re.split("['_*@-]", word) if len(part) > 1]
