"""Smoothing under WordNet, stop words, several attackers and typos, against enumeration."""

import itertools
import random
from collections import Counter

import pytest

import textattack_certified as tac
from textattack_certified.labels import Labels
from textattack_certified.models.loading import load_model
from textattack_certified.smoothing.open_sets import sets_for
from textattack_certified.smoothing.substitution import Substitution, shift
from textattack_certified.stock import stop_words
from textattack_certified.stock.derived import by_rules
from textattack_certified.stock.named import load_threat
from textattack_certified.synonyms.entries import build_table
from textattack_certified.threats import wordnet
from textattack_certified.threats.rules import Rules
from textattack_certified.unit.encoder import Encoder
from textattack_certified.unit.gaussian import GaussianModel
from textattack_certified.unit.training.word_slots import in_slots

from ..checking.test_check import forge
from ..toys import PLAIN_REVIEWS, every_string, tiny_encoder
from .test_unit import Keywords

SENSES = [
    ["good", "great", "lovely", "fine"],
    ["bad", "awful", "dull"],
    ["film", "movie"],
    ["movie", "picture"],
    ["picture", "image", "icon"],
    ["doctor", "Dr.", "medic"],
    ["between", "'tween"],
    ["a", "angstrom"],
]
WORDS = "good Good film FILMS movies picture doctor Dr between a A zork plot".split()


@pytest.fixture(autouse=True)
def _small_wordnet(monkeypatch):
    """Like the real one, it ignores case, answers for plurals and offers marks with some words."""

    def synonyms(word, fingerprint):
        forms = {word.lower(), word.lower().removesuffix("s")}
        senses = [sense for sense in SENSES if forms & set(map(str.lower, sense))]
        return tuple(sorted({name for sense in senses for name in sense}))

    monkeypatch.setattr(wordnet, "synonyms", synonyms)
    monkeypatch.setattr(wordnet, "installed_fingerprint", lambda: "small")
    monkeypatch.setattr(stop_words, "english", lambda: frozenset({"a", "the", "is"}))


def embedding_recipe():
    """As `textfooler` is: a table, and stop words that are spared in lower case alone."""
    table = build_table("toy", [("a", ["one"]), ("plot", ["story"]), ("good", ["nice"])])
    return by_rules(Rules("neighbours", stop_words=frozenset({"a"}), filtered=True), table)


def threats():
    names = ["pwws", "wordnet", embedding_recipe(), ["pwws", embedding_recipe()]]
    return [load_threat(name) for name in names]


def random_text(rng, words):
    return "".join(rng.choice(WORDS) + rng.choice([" ", ". ", ", ", " '"]) for _ in range(words))


def distribution(noise, threat, text):
    """The chance of each noisy copy of a text."""
    spans = threat.words.spans(text)
    kept = spans[: noise.max_words]
    gaps = [text[a:b] for (_, a), (b, _) in itertools.pairwise([(0, 0), *kept])]
    tail = text[kept[-1][1] :] if kept == spans else ""
    sets = [noise.sets.of(text[start:stop]) for start, stop in kept]
    copies = ["".join(map(str.__add__, gaps, words)) + tail for words in itertools.product(*sets)]
    return {copy: count / len(copies) for copy, count in Counter(copies).items()}


def test_q_bounds_how_far_any_string_moves_the_noise():
    rng = random.Random(0)
    shifts = []
    for _ in range(300):
        threat = rng.choice(threats())
        noise = Substitution(sets_for(threat, rng.choice([3, 9])), threat.words, rng.choice([2, 9]))
        attacker = rng.choice([*threat.attackers, rng.choice(threats()).attackers[0]])
        attacker = attacker.capped(rng.choice([None, 1]))
        text = random_text(rng, rng.randint(1, 3))
        q = shift(noise.overlaps(text, attacker), attacker.max_swaps)
        own = distribution(noise, threat, text)
        for string in every_string(attacker, text):
            other = distribution(noise, threat, string)
            assert sum(max(0, p - other.get(copy, 0)) for copy, p in own.items()) <= q + 1e-12
        shifts.append(q)
    assert min(shifts.count(0), shifts.count(1), sum(0 < q < 1 for q in shifts)) > 20


def test_sets_under_wordnet_need_no_list_of_words():
    sets = sets_for(load_threat("pwws"))
    assert sets.of("FILMS") == sets.of("icon") == ("film", "icon", "image", "movie", "picture")
    assert [sets.of(word) for word in ("a", "Zork")] == [("a",), ("Zork",)]
    assert sets.of("doctor") == ("doctor", "dr", "medic")


@pytest.mark.parametrize("length", [40, 5, 4])
def test_the_needed_radius_is_the_farthest_string_of_any_threat(encoder, length):
    rng = random.Random(length)
    seen = ["good film doctor A plot"] * 2
    outcomes = Counter()
    for threat in [*threats(), load_threat("starter")]:
        pretrained = Encoder.pretrained(encoder, 2, "mean", length, 0)
        model = GaussianModel.untrained(pretrained, 0.5, Labels([0, 1]), threat, seen)
        for _ in range(40):
            attacker = rng.choice([*threat.attackers, load_threat("wordnet")])
            attacker = attacker.capped(rng.choice([None, 1]))
            text = random_text(rng, rng.randint(1, 4))
            requirement = model.requirement(text, attacker)
            outcomes[bool(requirement.reason)] += 1
            if requirement.reason:
                assert not threat.wordnet_rules and requirement.threshold == 1
                continue
            rows = [model.encode(string)[0] for string in every_string(attacker, text)]
            vectors = [model.encoder.embedding[each].double() for each in rows]
            assert len(set(map(len, rows))) == 1
            farthest = max((each - vectors[0]).norm().item() for each in vectors)
            assert farthest <= requirement.details["needed_radius"] <= farthest * (1 + 1e-6)
    assert outcomes[False] > 150 and outcomes[True] > 5


def test_a_mark_that_would_join_the_last_piece_is_not_covered(encoder):
    pretrained = Encoder.pretrained(encoder, 2, "mean", 4, 0)
    model = GaussianModel.untrained(pretrained, 0.5, Labels([0, 1]), embedding_recipe())
    threat = load_threat("wordnet")
    assert "would add a mark" in model.requirement("plot ,between", threat).reason
    assert model.requirement("plot ,doctor", threat).reason is None


def test_training_sees_the_swaps_of_each_spelling(encoder):
    pretrained = Encoder.pretrained(encoder, 2, "mean", 40, 0)
    texts = ["a A doctor doctor films"]
    model = GaussianModel.untrained(pretrained, 0.5, Labels([0, 1]), load_threat("pwws"), texts)
    (text,), slots = in_slots(model, texts)
    assert slots.own[text].tolist() == model.encode(texts[0])[0].tolist()
    words = {row: word for word, row in model.rows.items()}
    swaps = [slots.others[slots.starts[slot] : slots.starts[slot + 1]] for slot in text[1:4]]
    assert [[words[row] for row in rows] for rows in swaps] == [[], ["angstrom"], ["dr", "medic"]]


@pytest.mark.parametrize("kind", ["substitution", "gaussian"])
def test_a_model_trains_certifies_and_checks_under_two_attackers(unit_settings, tmp_path, kind):
    settings = {key: value for key, value in unit_settings.items() if key != "synonyms"}
    if kind == "gaussian":
        settings |= {"eibc_steps": 100, "sigma": 0.1, "gamma": 0.2}
    model = tmp_path / "model"
    tac.train(f"unit-{kind}", out=model, threat=["pwws", embedding_recipe()], **settings)
    results = tac.certify(model, PLAIN_REVIEWS[:30], confidence=0.99, out=tmp_path / "results")
    assert results.certified_accuracy > 0.6
    assert tac.check(tmp_path / "results").confirmed.total() == 30

    # No training text has these words.
    loaded = load_model(model)
    assert loaded.requirement("lovely movies", loaded.threat).reason is None
    reason = loaded.requirement("a good doctor", loaded.threat).reason
    assert reason is None if kind == "gaussian" else "'doctor' -> 'Dr.'" in reason


@pytest.mark.parametrize("kind", ["substitution", "gaussian"])
@pytest.mark.parametrize("threat", ["pruthi", "pwws,deepwordbug"])
def test_typos_are_refused_before_training(cli, tmp_path, kind, threat):
    options = ["--data", "demo:train", "--set", "encoder=never-loaded", "--threat", threat]
    result = cli("train", f"unit-{kind}", "--out", tmp_path / "model", *options, status=2)
    assert "cannot be certified against the typos of" in result.output
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("kind", ["substitution", "gaussian"])
@pytest.mark.parametrize("threat", ["typos", "pruthi", "wordnet"])
def test_a_model_for_a_table_says_which_swap_it_cannot_cover(request, tmp_path, kind, threat):
    model = request.getfixturevalue(kind)
    (record,) = tac.certify(model, ["the doctor is good"], threat=threat, out=tmp_path)
    assert record.verdict == "unknown" and "'" in record.details["reason"]
    forged = {"verdict": "certified", "threshold": 0.5, "votes": 500, "draws": 500}
    forge(tmp_path, bool, lambda record: record.update(forged))
    with pytest.raises(tac.SoundnessError, match="its proof fails"):
        tac.check(tmp_path)


def test_any_classifier_is_smoothed_under_a_recipe():
    box = Keywords({"good", "great", "lovely"})
    model = tac.smooth(box, threat="pwws")
    assert model.certify("a fine film").verdict == "certified"
    assert model.certify("a fine film", threat="typos").verdict == "unknown"
    with pytest.raises(tac.InputError, match="typos of pruthi"):
        tac.smooth(box, threat="pruthi")


def test_check_derives_the_noise_of_several_attackers(tmp_path):
    model = "hf:" + tiny_encoder(tmp_path / "hf", "bert", classes=2)
    out = tmp_path / "results"
    threat = ["pwws", embedding_recipe()]
    results = tac.certify(
        model, ["a good plot", "a doctor"], threat=threat, bound="smoothing", out=out
    )
    assert [record.verdict for record in results] == ["certified", "unknown"]
    assert not any("thresholds" in each for each in tac.check(out).trusted)

    # Its noise came from WordNet, and both threats have an empty table.
    elsewhere = tac.certify(tac.smooth(model, threat="pwws"), ["a film"], threat="wordnet")
    assert "the recorded thresholds" in tac.check(elsewhere).trusted[-1]
