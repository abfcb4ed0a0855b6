"""The threat model agrees with TextAttack about words and about the strings that swaps make."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textattack_certified import InputError
from textattack_certified.synonyms import graph
from textattack_certified.synonyms.entries import build_table
from textattack_certified.synonyms.graph import random_share
from textattack_certified.threats.model import ThreatModel
from textattack_certified.threats.words import has_chinese, splitter

from ..toys import every_string, random_table, random_text

TRICKY = (
    "aB1 '-_*@`\u00d7\u02d7\u2019.,/<>\n\x85\u200b\u00ad\u0301\u0130\u00df\u09ed\U0001d7d5\u217c"
)


def threat(entries, cap=None):
    return ThreatModel.of(build_table("toy", entries.items()), cap)


@settings(max_examples=1500)
@given(st.text(TRICKY, max_size=14) | st.text(max_size=14))
def test_words_are_textattacks(textattack, text):
    expected = textattack.shared.utils.words_from_text(text) if not has_chinese(text) else None
    assert expected in (None, splitter().split(text))


def test_every_character_splits_as_in_textattack(textattack):
    text = " ".join(f"a{c}b {c}" for c in map(chr, range(0x1F000)) if not has_chinese(c))
    assert splitter().split(text) == textattack.shared.utils.words_from_text(text)


@pytest.mark.parametrize("seed", range(25))
def test_strings_are_those_of_word_swap_embedding(textattack, seed):
    from textattack_certified.attacks.transformations import word_swap

    rng = random.Random(seed)
    model, text = ThreatModel.of(random_table(rng), rng.choice([None, 1, 2])), random_text(rng, 4)
    swap, reached = word_swap(model.table), [textattack.shared.AttackedText(text)]
    for index in range(len(reached[0].words)):
        reached += [new for old in reached for new in swap(old, indices_to_modify=[index])]
    cap = model.max_swaps or len(text)
    expected = {t.text for t in reached if len(t.attack_attrs["modified_indices"]) <= cap}
    assert set(every_string(model, text)) == expected
    assert model.count(text) == len(expected)
    assert {t.text for t in reached if model.violation(text, t.text) is None} == expected


@pytest.mark.parametrize(
    ("entries", "text", "cause"),
    [
        ({"naive": ["simple"]}, "a naive \u597d story", "Chinese"),
        ({"good": ["\u597d"]}, "good", "splits"),
        ({"bad": ["evil"]}, "a bad <SPLIT> film", "<SPLIT>"),
        ({"divide": ["split"]}, "a <DIVIDE> film", "<SPLIT>"),
        ({"good": ["\u01f0a"]}, "GOOD", "splits"),  # Its upper case has a combining mark.
    ],
)
def test_doubt_where_swaps_change_more_than_a_word(entries, text, cause):
    assert cause in threat(entries).reason_not_covered(text)
    alone = map(threat(entries).reason_not_covered, threat(entries).words.split(text))
    assert threat(entries).reason_beyond_words(text) or any(alone)
    assert threat(entries).reason_not_covered("a <br /> plain text") is None


def test_scripts_with_combining_marks_keep_their_words():
    hindi = threat({"अच्छा": ["बढ़िया"], "घर": ["मकान"]})
    assert set(every_string(hindi, "यह अच्छा है")) == {"यह अच्छा है", "यह बढ़िया है"}
    assert hindi.reason_not_covered("यह अच्छा है") is None
    assert "a part of" in hindi.reason_not_covered("घरों")
    with pytest.raises(InputError, match="combining marks"):
        threat({"a": ["b"]}).varied(hindi.table, None)


def test_violation_names_the_swap():
    model = threat({"good": ["fine"]}, cap=1)
    assert "'good' -> 'bad'" in model.violation("good film", "bad film")
    assert "cap" in model.violation("good good", "fine fine")
    assert "more than single words" in model.violation("good film", "fine, film")


def test_fingerprint_follows_the_strings_and_not_the_order():
    def of(entries, cap=None):
        return threat(entries, cap).describe()["fingerprint"]

    assert of({"a": ["b", "c"], "d": []}) == of({"A": ["c", "b"], "not a word": ["x"]})
    assert len({of({"a": ["b"]}), of({"a": ["c"]}), of({"a": ["b"]}, 1)}) == 3


def test_gamma_keeps_the_ceiling_of_its_share():
    table = build_table("toy", [("a", list("bcdefghijk")), ("b", ["a"])])
    kept = random_share(table, 0.3, seed=0)
    assert (len(kept.of("a")), kept.of("b")) == (3, ("a",))
    assert set(kept.of("a")) < set(table.of("a"))


def test_mutual_top():
    table = threat({"a": ["b", "c"], "b": ["a"], "c": ["d", "a"], "d": ["x"]}).table
    assert {w: s for w, s in graph.mutual_top(table, 1).synonyms.items() if s} == {
        "a": ("b",),
        "b": ("a",),
    }
    assert graph.mutual_top(table, 2).of("a") == ("b", "c")
    assert graph.statistics(table)["largest_component"] == 5
