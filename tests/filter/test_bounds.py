"""No string of a threat scores below the bound, and the scanner equals the plain definition."""

import itertools
import random

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.data.demo import demo_rows
from textattack_certified.filter.bounds import Bounds
from textattack_certified.filter.model import Filter
from textattack_certified.filter.predictor import DIGIT, Scorer
from textattack_certified.filter.training.evidence import _WorstCase
from textattack_certified.labels import Labels
from textattack_certified.stock.disguises import installed_characters
from textattack_certified.stock.named import load_threat
from textattack_certified.threats.evasion.model import Evasion
from textattack_certified.threats.evasion.model import disguised as with_disguise
from textattack_certified.threats.words import substitute

from ..evasion.disguises import disguised, padded
from ..toys import every_string

WORDS = ["ab", "ba", "a", "bob", "abba", "o", "s0b", "b$a", "6a", "\u03bdo", "babababab"]
GAPS = [" ", " ", " ", ", ", "! "]
# What an edit may write: nothing, a letter, and a word that is longer than any stretch.
EDITS = ["", "x", "x" * 40]


def random_scorer(rng, stretches=1):
    symbols = "aabbosvn" + DIGIT
    features = {"".join(rng.choices(symbols, k=rng.randint(1, 4))) for _ in range(150)}
    stored = {"weights": {feature: rng.choice([0, 1, 5, 40]) for feature in sorted(features)}}
    stored |= {"width": rng.choice([4, 9, 30]), "stretches": stretches, "threshold": 50}
    return Scorer(stored, installed_characters().skeletons)


def random_text(rng, most=5):
    return "".join(rng.choice(WORDS) + rng.choice(GAPS) for _ in range(rng.randint(1, most)))


def best_bound(scorer, threat, text):
    bounds = Bounds(scorer.features, scorer.width, threat)
    found = [bounds.of(text, start) for start in range(len(text))]
    return max(bound.value(scorer.weights, scorer.stretches) for bound in found)


def edited(text, threat):
    """Each string that one edit makes: a word is replaced or deleted, or gains a neighbour."""
    spans = threat.words.spans(text)
    for (at, (start, stop)), new in itertools.product(enumerate(spans), EDITS):
        for word in (new, f"{new} {text[start:stop]}", f"{text[start:stop]} {new}"):
            yield substitute(text, spans, {at: word})


def assert_sound_and_often_tight(cases):
    bounds, least = np.array(list(cases)).T
    assert (bounds <= least).all()
    assert ((bounds == least) & (least > 0)).mean() > 0.1


def test_the_bound_under_disguise_holds_against_enumeration():
    readings = {"$": ["s", ""], "!": ["l", ""], "6": ["b", "g"], "\u03bd": ["v", "N"]}
    threat = load_threat("evasion")

    def case(rng):
        scorer, text = random_scorer(rng), random_text(rng)
        strings = map("".join, itertools.product(*(readings.get(each, each) for each in text)))
        return best_bound(scorer, threat, text), min(map(scorer.score, strings))

    assert_sound_and_often_tight(case(random.Random(seed)) for seed in range(150))


@pytest.mark.parametrize("cap", [None, 1, 2])
def test_the_bound_under_a_table_holds_against_enumeration(cap):
    def case(rng):
        longer = ["x" * rng.randint(2, 8)]
        table = {word: rng.sample(WORDS[:7], 2) + longer for word in rng.sample(WORDS[:7], 3)}
        swaps = load_threat(table, max_swaps=cap)
        threat = with_disguise(Evasion, installed_characters(), swaps)
        scorer, text = random_scorer(rng), random_text(rng)
        strings = (each.replace("!", "").replace("$", "") for each in every_string(swaps, text))
        return best_bound(scorer, threat, text), min(map(scorer.score, strings))

    assert_sound_and_often_tight(case(random.Random(seed)) for seed in range(200))


@pytest.mark.parametrize(
    ("text", "swaps", "width"),
    [
        ("cd x ef", {"cd": ["ab"], "ef": ["ab"]}, 30),
        ("abx x cd", {"cd": ["ab"]}, 30),
        ("ab x cd", {"x": ["xxxx"]}, 6),
    ],
    ids=["two open words gain one feature", "a fixed word has it too", "a synonym is longer"],
)
def test_cases_under_a_table_worked_by_hand(text, swaps, width):
    weights = {"ab": 1, "cd": 1, "ef": 1}
    stored = {"weights": weights, "width": width, "stretches": 1, "threshold": 1}
    scorer = Scorer(stored, installed_characters().skeletons)
    threat = with_disguise(Evasion, installed_characters(), load_threat(swaps))
    assert best_bound(scorer, threat, text) <= 1


def test_the_bound_under_typos_holds_against_enumeration():
    threat = load_threat("evasion+typos").capped(1)

    def case(rng):
        scorer, text = random_scorer(rng), random_text(rng, 3)
        strings = every_string(threat.word_swaps, text)
        return best_bound(scorer, threat, text), min(map(scorer.score, strings))

    bounds, least = np.array([case(random.Random(seed)) for seed in range(40)]).T
    assert (bounds <= least).all() and bounds.max() > 0


@pytest.mark.parametrize(("edits", "stretches", "seeds"), [(1, 2, 200), (1, 1, 100), (2, 3, 25)])
def test_the_bound_under_edits_holds_against_enumeration(edits, stretches, seeds):
    threat = load_threat(f"evasion+edits-{edits}")

    def case(rng):
        scorer, text = random_scorer(rng, stretches), random_text(rng, 7 - edits).replace("!", "")
        strings = {text}
        for _ in range(edits):
            strings |= {new for each in strings for new in edited(each, threat)}
        return best_bound(scorer, threat, text), min(map(scorer.score, strings))

    bounds, least = np.array([case(random.Random(seed)) for seed in range(seeds)]).T
    assert (bounds <= least).all() and bounds.sum() > 0.2 * least.sum()


@pytest.mark.parametrize("name", ["evasion", "evasion+edits-1", "evasion+typos", "evasion+table"])
def test_no_certified_text_gets_through(name, tmp_path):
    table = tmp_path / "table.json"
    table.write_text('{"prize": ["award", "gift"], "claim": ["collect"], "free": ["open"]}')
    name = name.replace("table", str(table))
    settings = {"flag": "spam", "threat": name, "width": 60, "sample": 300, "epochs": 3}
    model = tac.train("filter", data="demo-spam:train", out=tmp_path / "model", **settings)
    results = tac.certify(model, "demo-spam:test", out=tmp_path / "results")
    assert tac.check(tmp_path / "results")
    certified = [record.text for record in results if record.verdict == "certified"]
    assert len(certified) > 30
    threat = load_threat(name)
    harmless = " ".join(row["text"] for row in demo_rows("demo:test")).split()
    rng = random.Random(0)

    def attacked(text):
        spans = threat.words.spans(text)
        options = [threat.candidates(text[start:stop]) for start, stop in spans]
        text = substitute(text, spans, {at: rng.choice(o) for at, o in enumerate(options) if o})
        if threat.edits:
            text = rng.choice(list(edited(text, threat))).replace("x" * 40, "x" * 400)
        return padded(disguised(text, rng), rng, harmless)

    strings = [attacked(text) for text in certified for _ in range(15)]
    assert model.predict_proba(strings)[:, model.labels.index("spam")].min() > 0.5


def test_the_scanner_equals_the_plain_score():
    threat = load_threat("evasion")
    for seed in range(30):
        rng = random.Random(seed)
        scorer = random_scorer(rng, rng.randint(1, 3))
        model = Filter(scorer, 1, Labels([0, 1]), threat)
        texts = [disguised(random_text(rng, most), rng) for most in (1, 5, 20, 20, 2000)]
        texts += ["", "a\bb", "a" + "!$" * 50 + "b"]
        texts += [random_text(rng).replace("\u03bd", "m")]
        assert list(map(model.score, texts)) == list(map(scorer.score, texts))
    assert (model.scores(texts * 20) == np.tile(model.scores(texts), (20, 1))).all()


@pytest.mark.parametrize("length", [8, 9, 10])
def test_both_scans_give_up_at_the_same_number_of_partial_matches(length):
    weights = dict.fromkeys(map("".join, itertools.product("st", repeat=length)), 1)
    stored = {"weights": weights, "width": 9, "stretches": 1, "threshold": 1}
    scorer = Scorer(stored, installed_characters().skeletons)
    model = Filter(scorer, 1, Labels([0, 1]), load_threat("evasion"))
    texts = ["$+" * count + "s" for count in range(12)]
    assert list(map(model.score, texts)) == list(map(scorer.score, texts))
    assert (model.score(texts[-1]) == np.inf) == (length > 8)


@pytest.mark.parametrize("name", ["evasion+edits-2", "evasion+typos"])
def test_training_descends_on_the_bound_itself(name):
    threat = load_threat(name)
    for seed in range(30):
        rng = random.Random(seed)
        scorer = random_scorer(rng, 3)
        weights = {feature: 2 * weight for feature, weight in scorer.weights.items()}
        bound = Bounds(scorer.features, scorer.width, threat).of(random_text(rng, 8), 0)
        vector = np.array(list(weights.values()), float)
        found = _WorstCase(bound, scorer.features.number).at(vector).value(vector)
        assert found == pytest.approx(bound._replace(shared={}).value(weights, 3))
