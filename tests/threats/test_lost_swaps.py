"""Ways in which a threat model could lose a swap that an attacker has, and certify falsely."""

from dataclasses import replace

import pytest

from textattack_certified.synonyms.entries import build_table, table_of_answers
from textattack_certified.synonyms.sources import load_table
from textattack_certified.synonyms.transformations import table_of
from textattack_certified.threats.model import ThreatModel

from ..synonyms.test_transformations import embedding_of, stock_strings
from ..toys import every_string


def test_entries_for_one_word_are_merged():
    entries = [("good", ["fine"]), ("Good", ["bad"]), ("good", ["nice"])]
    assert build_table("toy", entries).of("good") == ("fine", "bad", "nice")


def test_a_higher_cap_replaces_the_models_own():
    own = ThreatModel(build_table("toy", [("good", ["fine"])]), max_swaps=1)
    assert own.varied(None, None).violation("good good", "fine fine")
    for table in (None, own.table):
        assert own.varied(table, 2).violation("good good", "fine fine") is None


def test_the_fingerprint_covers_what_a_table_cannot_list():
    """Results under one of these tables must not pass for results under another."""
    table = build_table("toy", [("good", ["fine"])])
    variants = [
        table,
        replace(table, uncovered=frozenset({"good"})),
        replace(table, asked=frozenset({"good"})),
        replace(table, as_spelled=True),
    ]
    assert len({variant.fingerprint for variant in variants}) == len(variants)


def test_a_part_of_a_word_that_can_become_a_phrase_is_not_covered():
    """TextAttack splits the longer word at its vowel sign, and would swap the shorter one."""
    table = table_of_answers("toy", {"घर": ["एक घर"]}, as_spelled=False)
    assert table.of("घर") == ()
    assert "a part of" in ThreatModel(table, marks=True).reason_not_covered("घरों")


@pytest.mark.parametrize("by_subclass", [False, True])
def test_an_altered_embedding_swap_is_asked_for_its_answers(textattack, by_subclass):
    stock = textattack.transformations.WordSwapEmbedding

    class Altered(stock):
        def _get_replacement_words(self, word):
            return ["awful"]

    embedding = embedding_of(["good", "fine"], [[0.0], [1.0]], [[0, 1], [1, 0]])
    swap = Altered(1, embedding)
    if not by_subclass:
        swap = stock(1, embedding)
        swap._get_replacement_words = lambda word: ["awful"]
    threat = ThreatModel.of(table_of(swap, [], "toy", lambda: ["good"]))
    assert set(every_string(threat, "good")) == stock_strings(swap, [], "good") == {"good", "awful"}


def test_a_key_that_ends_in_a_full_stop_keeps_its_synonyms():
    assert load_table({"good.": ["fine"], "bad": ["poor"]}).of("good") == ("fine",)
