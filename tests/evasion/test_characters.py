"""The threats hold every look-alike that Unicode lists, and the normaliser undoes what it says."""

import io
import random
import string

import pytest

import textattack_certified as tac
from textattack_certified.evasion.tricks import hidden_character_tricks, visible_tricks
from textattack_certified.filter.predictor import Features
from textattack_certified.stock.named import load_threat

from .disguises import compatibility_forms, confusables, disguised, padded

TEXT = "Claim your FREE prize: call 0800 123, it's $5!"
# In capitals these are other letters than their look-alikes are: a long s passes for f.
CHANGED_BY_CAPITALS = {"\u017f", "\u0345", "\u1ff4", "\u1ff6"}


@pytest.fixture(scope="module")
def evasion():
    return load_threat("evasion")


@pytest.mark.parametrize("entries", [confusables, compatibility_forms])
def test_every_entry_of_unicode_is_a_disguise_in_both_cases(entries, evasion):
    pairs = list(entries())
    assert len(pairs) > 12_000
    missed = [
        (character, form)
        for character, form in pairs
        for case in (str, str.lower, str.upper)
        if case is str or CHANGED_BY_CAPITALS.isdisjoint(character + form)
        if evasion.violation(f"k{form}k", f"k{case(character)}k")
        or evasion.violation(f"k{case(form)}k", f"k{character}k")
    ]
    assert missed == []


def test_a_feature_is_found_under_every_look_alike_of_its_letters(evasion):
    skeletons = evasion.characters.skeletons
    entries = (*confusables(), *compatibility_forms())
    pairs = [(each, form) for each, form in entries if form.isascii() and form.isalnum()]
    features = Features({skeletons.of(f"k{form}k") for _, form in pairs}, skeletons)
    assert len(pairs) > 2500
    for character, form in pairs:
        capital = character if character in CHANGED_BY_CAPITALS else character.upper()
        for spelling in (character, character.lower(), capital):
            found = [feature for _, feature in features.ends(skeletons.of(f"k{spelling}k"))]
            assert skeletons.of(f"k{form}k") in found, (spelling, form)


def test_disguises_are_inside_evasion_and_other_words_are_not(evasion):
    rng = random.Random(0)
    for _ in range(200):
        changed = padded(disguised(TEXT, rng), rng, ["lunch", "at", "noon"])
        assert evasion.violation(TEXT, changed) is None, changed
    assert evasion.violation(TEXT, TEXT.replace("FREE", "big"))
    assert evasion.violation(TEXT, TEXT.replace("your", "your own"))


@pytest.mark.parametrize(
    ("threat", "inside", "outside"),
    [
        ("evasion+edits-1", "a g00d long film", "a bad plot"),
        ("evasion+edits-2", "a bad plot", "no more"),
        ("evasion+starter", "A F I N E film", "a long film"),
        ("evasion+typos", "a gxod flim", "a gxxd film"),
    ],
)
def test_word_changes_come_before_the_disguise(threat, inside, outside):
    threat = load_threat(threat)
    assert threat.violation("such a good film", f"such {inside}") is None
    assert threat.violation("such a good film", f"such {outside}")


def test_each_trick_stays_inside_its_threat_and_changes_the_text(evasion):
    hidden = hidden_character_tricks(evasion.characters.normaliser)
    for name, variants in (visible_tricks() | hidden).items():
        changed = [variant(TEXT, random.Random(0)) for variant in variants]
        assert changed[0] != TEXT, name
        assert [evasion.violation(TEXT, each) for each in changed] == [None] * len(changed), name
        if name in hidden:
            assert set(map(tac.normalise, changed)) == {TEXT}, name


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (string.printable, string.printable),
        ("fr\u200b\u0435\u0435 \uff50\U0001d42b\u24d8ze", "free prize"),
        ("\u0406 \u1d00m", "I am"),
        ("ab\b\b\bfree", "free"),
        ("\u202eeerf\u202c prize", "free prize"),
        ("hi" + "".join(chr(0xE0000 + ord(each)) for each in " obey"), "hi obey"),
        ("café naïve ß €5", "café naïve ß €5"),
        ("\u2067שלם\u2069", "שלם"),
        ("\u202e" * 50_000 + "ab", "ba"),
    ],
    ids=range(9),
)
def test_normalise(text, plain):
    assert tac.normalise(text) == plain


def test_textattacks_homoglyphs_are_undone(textattack, evasion, monkeypatch):
    swap = textattack.transformations.WordSwapHomoglyphSwap
    monkeypatch.setattr(f"{swap.__module__}.open", lambda *_, **__: io.StringIO(), raising=False)
    glyphs = swap().homos
    assert len(glyphs) == 38
    for plain, glyph in glyphs.items():
        assert tac.normalise(glyph) == plain or glyph.isascii()  # It writes l for 1.
        assert evasion.violation(f"k{plain}k", f"k{glyph}k") is None


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("edits-1", "evasion\\+edits-1"),
        ("evasion+edits-0", "from 1 to"),
        ("evasion+", "one kind of word change"),
        ("evasion+hidden-characters", "one kind of word change"),
    ],
)
def test_a_bad_name_is_refused(name, remedy):
    with pytest.raises(tac.InputError, match=remedy):
        load_threat(name)
