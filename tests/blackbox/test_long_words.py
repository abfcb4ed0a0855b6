"""A long word has tens of thousands of typos, and an audit lists no more than it will use."""

import random
import tracemalloc
from string import ascii_lowercase

import pytest

import textattack_certified as tac
from textattack_certified.stock.named import load_threat


@pytest.mark.parametrize("name", ["typos", "inner-typos", "starter,typos"])
def test_the_first_candidates_are_those_of_the_whole_list(name):
    threat = load_threat(name)
    for word in ("a", "aa", "good", "aaaaaaaa", "don't", "!"):
        whole = threat.candidates(word)
        for most in (0, 1, 2, 5, 60, 10_000):
            assert threat.candidates(word, most) == whole[:most]


@pytest.mark.parametrize("cap", [0, 1, 2, None])
def test_a_count_that_stops_early_is_on_the_same_side_of_its_limit(cap):
    threat = load_threat("starter,typos", max_swaps=cap)
    whole = threat.count("a good long film")
    for enough in (0, 1, 100, 600, whole - 1, whole):
        found = threat.count("a good long film", enough)
        assert found == whole or enough < found < whole


def test_an_audit_of_many_long_words_holds_the_typos_of_a_few():
    rng = random.Random(0)
    text = " ".join("".join(rng.choices(ascii_lowercase, k=300)) for _ in range(100))

    def audit(text):
        options = {"threat": "typos", "bound": "exhaustive", "max_swaps": 1, "budget": 150}
        return tac.certify(lambda texts: [[0, 1]] * len(texts), [text], **options)[0]

    audit("imports")
    tracemalloc.start()
    record = audit(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (record.verdict, record.details["queries"]) == ("unknown", 150)
    assert peak < 100e6  # One word's typos take 12 MB.
