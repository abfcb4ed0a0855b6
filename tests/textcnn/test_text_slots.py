"""Looking texts up by their runs between spaces, against looking up each token."""

import random

import pytest

from textattack_certified.textcnn import text_slots
from textattack_certified.textcnn.lexicon import Lexicon
from textattack_certified.textcnn.reading import IndexedVocabulary
from textattack_certified.threats.model import ThreatModel
from textattack_certified.threats.table import SynonymTable

WORDS = ["good", "fine", "isn't", "well-made", "café", "street", "straße", "doctor", "dr"]
# Every kind of space, the joiners, tokens of punctuation, a combining mark and a Chinese character.
GAPS = [*" \t\n\x1c\x85\xa0\u2028\u3000", *"'-*@_!.,`", "", "<br />", "\u0301", "\u4e00"]
SYNONYMS = {"good": ("fine",), "café": ("good",), "street": ("straße",), "doctor": ("dr.", "fine")}
TABLE = SynonymTable("toy", SYNONYMS, uncovered=frozenset(["well-made"]))


def options_of(lexicon, slots):
    own, starts, others = lexicon.slots()
    return [(own[slot], *others[starts[slot] : starts[slot + 1]]) for slot in slots]


@pytest.mark.parametrize("remembered", [0, 10**9])
@pytest.mark.parametrize("marks", [False, True])
def test_runs_give_the_slots_and_the_flags_of_the_tokens(monkeypatch, marks, remembered):
    monkeypatch.setattr(text_slots, "_MAX_REMEMBERED_BYTES", remembered)
    threat = ThreatModel(TABLE, marks=marks)
    plain, lexicon = (Lexicon(IndexedVocabulary(WORDS), threat, "!.") for _ in range(2))
    fast = text_slots.TextSlots(lexicon, threat, "!.")
    rng = random.Random(0)
    flagged = 0
    for _ in range(500):
        words = (rng.choice([str, str.upper])(rng.choice(WORDS)) for _ in range(rng.randrange(5)))
        text = "".join(word + "".join(rng.choices(GAPS, k=rng.randrange(3))) for word in words)
        tokens = threat.splitter("!.").split(text)
        ((slots, maybe_uncovered),) = fast.encode([text])
        expected = plain.encode(tokens)
        assert options_of(lexicon, slots) == options_of(plain, expected)
        if not maybe_uncovered:
            assert threat.reason_not_covered(text) == threat.reason_beyond_words(text)
            assert plain.split_swaps.keys().isdisjoint(tokens)
        flagged += maybe_uncovered and not threat.reason_beyond_words(text)
    assert 20 < flagged < 250
