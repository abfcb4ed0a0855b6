"""A table's entries are found whatever the case of the word, in any script."""

import sys
import unicodedata
from itertools import product

import pytest

import textattack_certified as tac
from textattack_certified.synonyms.sources import load_table
from textattack_certified.threats.model import ThreatModel
from textattack_certified.threats.words import caseless

CASINGS = [
    ["iyi", "İyi", "İYİ", "IYI"],
    ["ılık", "Ilık", "ILIK"],
    ["straße", "Straße", "STRASSE", "STRAẞE"],
    ["καλός", "Καλός", "ΚΑΛΟΣ", "ΚΑΛΌΣ", "καλόσ"],
    ["ǆep", "ǅep", "ǄEP"],
    ["ﬁne", "FINE"],
    ["хороший", "ХОРОШИЙ"],
]


def audit(breaking, text, table):
    def model(texts):
        return [[0.9, 0.1] if breaking(each) else [0.1, 0.9] for each in texts]

    return tac.certify(model, [(text, 1)], synonyms=table, bound="exhaustive", max_swaps=1)[0]


@pytest.mark.parametrize("casings", CASINGS, ids=lambda casings: ascii(casings[0]))
def test_any_casing_of_a_key_is_found_by_any_casing_of_its_word(casings):
    for key, word in product(casings, repeat=2):
        record = audit(lambda text: "zork" in text.lower(), f"{word} film", {key: ["zork"]})
        assert record.verdict == "falsified", (key, word)


def test_every_letter_matches_its_other_cases():
    for letter in filter(str.isalpha, map(chr, range(sys.maxunicode + 1))):
        cases = {letter, letter.lower(), letter.upper(), letter.title()}
        assert len(cases) == 1 or {*map(caseless, cases)} == {caseless(caseless(letter))}, letter


def test_accents_outside_greek_still_tell_words_apart():
    table = load_table({"schön": ["hübsch"], "всё": ["целое"]})
    assert table.of("SCHÖN") and not table.of("schon") and not table.of("все")


def test_keys_that_share_their_capitals_lose_no_synonym():
    table = load_table({"Maße": ["größen"], "Masse": ["menge"]})
    assert set(table.of("MASSE")) == {"größen", "menge"}


def test_a_turkish_swap_is_also_written_with_turkish_capitals():
    threat = ThreatModel.of(load_table({"başarılı": ["iyi"]}))
    assert threat.candidates("Başarılı") == ["Iyi", "İyi"]
    assert threat.candidates("BAŞARILI") == ["IYI", "İYİ"]
    assert threat.candidates("başarılı") == ["iyi"]
    assert ThreatModel.of(load_table({"good": ["fine"]})).candidates("GOOD") == ["FINE"]


def test_a_swap_of_mixed_case_to_lower_case_is_kept():
    record = audit(lambda text: "iphone" in text, "my iPhone", {"iPhone": ["iphone"]})
    assert record.counterexample == "my iphone"


@pytest.mark.parametrize(("table_form", "text_form"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_an_accent_saved_apart_from_its_letter_hides_no_swap(table_form, text_form):
    table = {unicodedata.normalize(table_form, "génial"): ["nul"]}
    text = unicodedata.normalize(text_form, "un film génial")
    expected = "falsified" if text_form == "NFC" else "unknown"
    assert audit(lambda text: "nul" in text, text, table).verdict == expected


def test_an_attack_finds_the_swaps_that_a_certificate_covers(textattack):
    def model(texts):
        return [[0.9, 0.1] if "WEG" in text or "İyi" in text else [0.1, 0.9] for text in texts]

    for text, table in (("DIE STRASSE", {"straße": ["weg"]}), ("Ilık su", {"ılık": ["iyi"]})):
        (record,) = tac.attack(model, [(text, 1)], search="greedy", synonyms=table)
        assert record.verdict == "falsified"
