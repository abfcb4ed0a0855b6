"""The vocabulary and the starting vectors of a TextCNN."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from ...support.arrays import Array
from ...support.console import note
from ...synonyms.graph import components, linked_words, neighbours, table_words
from ...synonyms.listing import synonyms_for
from ...synonyms.vectors import load_vectors
from ...threats.model import ThreatModel
from ...threats.table import SynonymTable
from ...threats.words import fold_case
from ..proofs.vocabulary import UNKNOWN, Corrections
from ..reading import IndexedVocabulary
from ..recipe import TextCNNRecipe
from .corrections import LONGEST_CORRECTED, choose_corrections

# About GloVe's root mean square, for which alpha and the learning rates were chosen.
_GLOVE_SCALE = 0.35
# A word that is capitalised more often than this is taken for a name.
_NAME_SHARE = 0.8
_CORRECTED_WORDS = 8000


def initial_embedding(
    recipe: TextCNNRecipe,
    texts: Sequence[Sequence[str]],
    classes: Array,
    threat: ThreatModel,
    private: frozenset[str] = frozenset(),
    given: Mapping[str, Array] | None = None,
) -> tuple[IndexedVocabulary, Array]:
    """A vocabulary of the texts' and the table's words, and its vectors [words, dimensions].

    `texts` are the training texts' tokens, and `classes` their classes. `private` words get no row.
    `given` vectors take the place of the recipe's.
    """
    spellings = Counter(chain.from_iterable(texts))
    table = synonyms_for(threat, spellings)
    counts = _folded(spellings)
    dropped = (names(spellings, table) if recipe.drop_names else set()) | private
    linked = linked_words(table)
    rng = np.random.default_rng(recipe.seed)
    wanted = table_words(table)
    if recipe.vocabulary == "data":
        wanted |= counts.keys()
    # A vector that starts at random is only worth having if training will move it.
    trainable = {word for word in wanted - dropped if word in linked or counts[word] > 1}
    most = _CORRECTED_WORDS if recipe.corrected_words is None else recipe.corrected_words
    corrections = choose_corrections(texts, classes, threat, most, dropped)
    if corrections.words:
        wanted = _surviving_typos(corrections, spellings, threat, table)
        trainable = (trainable & wanted).union(corrections.words)
    if recipe.vectors == "random" or wanted <= dropped:
        words = sorted(trainable)
        matrix = rng.normal(0, _GLOVE_SCALE, (len(words) + 1, recipe.dimensions))
        matrix[UNKNOWN] = 0
        return IndexedVocabulary(words, corrections), matrix.astype(np.float32)

    if recipe.missing_vectors == "learn" and not corrections.words:
        wanted |= {part for word in trainable for part in _parts(word)}
    wanted -= dropped
    known, vectors = load_vectors(recipe.vectors if given is None else given, wanted)
    note(f"{len(known):,} of {len(wanted):,} words have a vector in {recipe.vectors}.")
    if recipe.rescale_vectors:
        vectors -= vectors.mean(axis=0)
        vectors *= _GLOVE_SCALE / max(float(vectors.std()), 1e-12)
    learned = trainable if recipe.missing_vectors == "learn" else set(corrections.words)
    missing = sorted(learned.difference(known))
    fresh = rng.normal(0, vectors.std() / 4, (len(missing), vectors.shape[1]))
    matrix = np.concatenate([np.zeros_like(vectors[:1]), vectors, fresh], dtype=np.float32)
    vocabulary = IndexedVocabulary(known + missing, corrections)
    # A word without a vector starts at the mean of its synonyms', or else of its parts'.
    folded_table = table.folded()
    for word in missing:
        related = [vocabulary[other] for other in folded_table.of(word) or _parts(word)]
        if rows := [row for row in related if UNKNOWN < row <= len(known)]:
            matrix[vocabulary[word]] = matrix[rows].mean(axis=0)
    return vocabulary, matrix


def _surviving_typos(
    corrections: Corrections, spellings: Counter[str], threat: ThreatModel, table: SynonymTable
) -> set[str]:
    """The corrected words, the tokens that no typo touches, and the synonyms of both.

    A row for any other word is worse than none: a typo erases the word, and the word may itself be
    a typo that should have been corrected.
    """
    attackers = threat.typo_rules

    def is_untouched(token: str) -> bool:
        if not threat.words.is_word(token):
            return True
        has_typos = len(token) > LONGEST_CORRECTED or corrections.typos(token)
        return not has_typos or all(rules.spares(token) for rules in attackers)

    untouched = (token for token, count in spellings.items() if count > 1 and is_untouched(token))
    words = {*corrections.words, *map(fold_case, untouched)}
    return words.union(*(table.of(word) for word in words))


def names(spellings: Counter[str], table: SynonymTable) -> set[str]:
    """Words that are nearly always capitalised, counting each group of linked synonyms as one.

    No swap can touch a name, so training on the worst case comes to rely on names, and memorises
    what its texts are about.
    """
    counts = _folded(spellings)
    capitalised = _folded({word: n for word, n in spellings.items() if _is_capitalised(word)})
    graph = neighbours(table)
    groups = components(graph) + [[word] for word in capitalised if word not in graph]
    found = set()
    for group in groups:
        if sum(capitalised[word] - _NAME_SHARE * counts[word] for word in group) > 0:
            found.update(group)
    return found


def _is_capitalised(spelling: str) -> bool:
    return spelling[0].isupper() and spelling[1:2].islower()


def _folded(spellings: Mapping[str, int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for spelling, count in spellings.items():
        counts[fold_case(spelling)] += count
    return counts


def _parts(word: str) -> list[str]:
    """Words whose vectors can start this word's. They have no bearing on how a text is split.

    TextAttack keeps "isn't" and "well-made" whole, where vector files often have only their parts.
    """
    if word.endswith("n't"):
        return [word[:-3], "not"]
    return [part for part in re.split("['_*@-]", word) if len(part) > 1]
