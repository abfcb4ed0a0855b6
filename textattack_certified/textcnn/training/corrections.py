"""Choosing the words whose typos a TextCNN corrects, and which of them wins a shared typo.

A word's vote can be erased if one of its typos is read as another word, and forged wherever a
word in the text has a typo that is read as it. So the *telling* words come first: those that still
tell the classes apart after counting every text in which they could be forged. The commonest words
follow.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from ...support.arrays import Array
from ...threats.model import ThreatModel
from ...threats.typos import Edit
from ...threats.words import fold_case
from ..proofs.vocabulary import Corrections

# Added to a word's counts, so that a word seen a few times does not look telling.
_SMOOTHING = 5
_LEAST_SCORE = 1.0
# Longer words are too rare to matter, and have many typos.
LONGEST_CORRECTED = 30
# For each word that is wanted, this many of the commonest are examined. Rarer ones tell by chance.
_EXAMINED = 2
_COMPARED_AT_ONCE = 512


def choose_corrections(
    texts: Sequence[Sequence[str]],
    classes: Array,
    threat: ThreatModel,
    wanted: int,
    left_out: set[str],
) -> Corrections:
    """At most `wanted` words of these lists of tokens, and none of `left_out`."""
    edits = lower_case_edits(threat)
    if not edits or not wanted:
        return Corrections()
    words, found, exposed = _counts(texts, classes, threat, _EXAMINED * wanted)
    if not words:
        return Corrections()
    scores = _scores(found, _forgeable(words, exposed, edits), np.bincount(classes))
    by_score = np.argsort(-scores, kind="stable").tolist()
    telling = [words[i] for i in by_score if scores[i] > _LEAST_SCORE and words[i] not in left_out]
    common = [word for word in words if word not in left_out]
    return Corrections(tuple(dict.fromkeys(telling + common))[:wanted], edits)


def lower_case_edits(threat: ThreatModel) -> tuple[Edit, ...]:
    """The attackers' edits, as the model meets them once it has folded a token's case."""
    edits = [edit for rules in threat.typo_rules for edit in rules.edits]
    folded = (
        replace(edit, letters="".join(sorted(set(fold_case(edit.letters))))) for edit in edits
    )
    return tuple(dict.fromkeys(folded))


def _counts(
    texts: Sequence[Sequence[str]], classes: Array, threat: ThreatModel, most: int
) -> tuple[list[str], Array, Array]:
    """The commonest words that can be mistyped, in that order, and two arrays [words, classes].

    They count the texts that have each word, and those that have it in a spelling open to attack.
    """
    in_class = [Counter[str]() for _ in range(classes.max() + 1)]
    for tokens, own in zip(texts, classes.tolist(), strict=True):
        in_class[own].update(set(tokens))
    attackers = threat.typo_rules
    found: dict[str, Array] = {}
    exposed: dict[str, Array] = {}
    for token in set().union(*in_class):
        if threat.words.is_word(token) and len(token) <= LONGEST_CORRECTED:
            word = fold_case(token)
            counts = np.array([counter[token] for counter in in_class])
            found[word] = found.get(word, 0) + counts
            if not all(rules.spares(token) for rules in attackers):
                exposed[word] = exposed.get(word, 0) + counts
    totals = {word: int(found[word].sum()) for word in exposed}
    words = sorted(totals, key=lambda word: (-totals[word], word))[:most]
    shape = (len(words), len(in_class))
    found_rows = np.reshape([found[word] for word in words], shape)
    return words, found_rows, np.reshape([exposed[word] for word in words], shape)


def _forgeable(words: list[str], exposed: Array, edits: Sequence[Edit]) -> Array:
    """[words, classes]: how often the texts have another word within two edits of each word."""
    firsts = np.array([ord(word[0]) for word in words])
    lasts = np.array([ord(word[-1]) for word in words])
    keeps_ends = all(edit.skip_first for edit in edits)
    counts = np.zeros(exposed.shape)
    for start in range(0, len(words), _COMPARED_AT_ONCE):
        part = slice(start, start + _COMPARED_AT_ONCE)
        near = cdist(words[part], words, scorer=OSA.distance, score_cutoff=2, dtype=np.uint8) <= 2
        if keeps_ends:
            near &= (firsts[part, None] == firsts) & (lasts[part, None] == lasts)
        counts[part] = near.astype(np.float32) @ exposed.astype(np.float32) - exposed[part]
    return counts


def _scores(found: Array, forged: Array, sizes: Array) -> Array:
    """[words]: a signed chi-square of a word's count in its best class against all the others."""
    possible = found + forged
    others = sizes.sum() - sizes
    expected = (possible.sum(axis=1, keepdims=True) - possible) * sizes / np.maximum(others, 1)
    lead = found - expected
    return (lead * np.abs(lead) / (found + expected + _SMOOTHING)).max(axis=1)
