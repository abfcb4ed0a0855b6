"""The index finds just the rows that listing every typo finds."""

import random
from dataclasses import replace
from string import ascii_letters

import numpy as np
import pytest

from textattack_certified.textcnn import typo_index
from textattack_certified.textcnn.proofs.vocabulary import Corrections, Vocabulary
from textattack_certified.textcnn.reading import IndexedVocabulary, SwapReader
from textattack_certified.threats.model import ThreatModel
from textattack_certified.threats.rules import Rules
from textattack_certified.threats.table import SynonymTable
from textattack_certified.threats.typos import Edit

KINDS = ["substitute", "keyboard", "insert", "append", "delete", "transpose"]
# Most can go by patterns. The others have marks, which split, or a letter that folds to two.
LETTERS = [ascii_letters, ascii_letters, "abx", "aA1", "Q", "", "a-.", "a\u0130"]
CHARACTERS = "aaabbsxxAX1'-_\u00e9\u03a3\uac00"


def random_edits(rng, letters):
    return tuple(
        Edit(kind, rng.random() < 0.3, rng.random() < 0.3, letters, rng.choice([1, 1, 3]))
        for kind in rng.sample(KINDS, rng.randint(1, len(KINDS)))
    )


@pytest.mark.parametrize("seed", range(120))
def test_the_index_equals_the_list_of_strings(seed):
    rng = random.Random(seed)

    def word(longest):
        characters = CHARACTERS if rng.random() < 0.2 else CHARACTERS[:-3]
        return "".join(rng.choices(characters, k=rng.randint(1, longest)))

    words = list(dict.fromkeys(word(4).lower() for _ in range(60)))
    corrected = tuple(rng.sample(words, rng.choice([0, 3, 20])))
    edits = random_edits(rng, rng.choice(LETTERS)) + random_edits(rng, rng.choice(LETTERS))[:1]
    corrections = Corrections(corrected, edits)
    edits = random_edits(rng, rng.choice(LETTERS))
    if rng.random() < 0.1:
        edits += (Edit("insert", letters="s"),)
    rules = Rules("random", edits, stop_words=frozenset(words[:2]), min_length=rng.randint(1, 2))
    table = SynonymTable("random", {each: (rng.choice(words) + "a", "b.b") for each in words[:6]})
    threat = ThreatModel(table, rules=rules)
    split = threat.splitter(rng.choice(["", ".", "-'"])).split

    plain = Vocabulary(words, corrections)
    indexed = IndexedVocabulary(words, corrections)
    reader = SwapReader(indexed, threat, split)
    for token in split(" ".join([*words, *(word(8) for _ in range(60))])):
        expected = plain.swap_rows(token, threat, split)
        assert indexed.swap_rows(token, threat, split) == expected
        own, others, split_swap = reader.read(token)
        assert (own, set(others)) == (expected.own, set(expected.others)), token
        assert bool(split_swap) == bool(expected.split_swap), token


def test_the_typos_of_an_ascii_word_are_not_listed(monkeypatch):
    edits = (Edit("substitute"), Edit("delete"))
    vocabulary = IndexedVocabulary(["good", "fool's"], Corrections(("good", "fool's"), edits))
    threat = ThreatModel(SynonymTable("none", {}), rules=Rules("typos", edits))
    reader = SwapReader(vocabulary, threat, threat.words.split)

    def of(edit, word, of=Edit.of):
        assert len(edit.letters) == 1
        return of(edit, word)

    monkeypatch.setattr(Edit, "of", of)
    assert reader.read("Fooz") == (0, {1}, None)
    assert reader.read("food's") == (2, {0, 1}, None)  # Without its s, it is read as `food`.
    spared = replace(threat, rules=replace(threat.rules, stop_words=frozenset(["Fooz"])))
    assert not SwapReader(vocabulary, spared, threat.words.split).read("Fooz")[1]


def test_strings_with_one_hash_are_told_apart():
    """These two halves of the Thue-Morse sequence collide under any such polynomial."""
    one, other = ("".join(pair[i.bit_count() % 2] for i in range(2048)) for pair in ("ab", "ba"))
    tags, letters = np.zeros(8, np.uint8), typo_index.code_points("A")
    hashes = {
        typo_index._hash_parts(tags, typo_index.code_points(x), letters) for x in (one, other)
    }
    assert len(hashes) == 1
    index = typo_index.TypoIndex([([one], np.array([7]), "A")])
    assert index.ranks(*typo_index.packed([one, other]), letters).tolist() == [7, -1]
