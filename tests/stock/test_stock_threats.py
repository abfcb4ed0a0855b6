"""Threats by name and from a user's `Attack`, against what stock TextAttack really makes."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.stock.attack_recipes import STOCK_RECIPES
from textattack_certified.stock.named import NAMED, load_threat
from textattack_certified.synonyms.transformations import spellings
from textattack_certified.threats.typos import KEYBOARD

from ..synonyms.test_transformations import swap_from
from ..toys import every_string, keyword_model, saved
from .parts import (
    AWKWARD,
    EMBEDDED,
    any_wrapper,
    awkward_text,
    reading_model,
    stock_recipe,
    threat_or_skip,
)

pytestmark = pytest.mark.usefixtures("textattack", "counter_fitted")

COVERED = ["pwws", "deepwordbug", "pruthi", "alzantot", "faster-alzantot", "textfooler"]
SPELLED = [case(word) for word in AWKWARD for case in (str, str.upper, str.capitalize)]


def escapes(attack, threat, seed, texts=40):
    """The strings outside `threat` that the attack makes in a few steps, and what was seen."""
    from textattack.shared import AttackedText

    rng = random.Random(seed)
    random.seed(seed)
    np.random.seed(seed)
    seen = Counter()
    outside = []
    for text in (awkward_text(rng) for _ in range(texts)):
        if threat.reason_not_covered(text):
            seen["not covered"] += 1
            continue
        original = AttackedText(text)
        current = original
        for step in range(4):
            made = attack.get_transformations(current, original_text=original)
            if not made:
                break
            for new in rng.sample(made, min(len(made), 12)):
                seen[f"step {step}"] += 1
                if threat.violation(text, new.text):
                    outside.append((text, new.text))
            # A swap that brings a mark with it is the likeliest to upset the next step.
            odd = [each for each in made if re.search(r"\w[.'-]\W", each.text)]
            current = rng.choice(odd or made)
        attack.clear_cache()
    return outside, seen


@pytest.mark.parametrize("name", COVERED)
def test_whatever_a_recipe_makes_lies_inside_its_threat(name):
    threat = threat_or_skip(name)
    outside, seen = escapes(stock_recipe(name), threat, seed=0, texts=80)
    assert outside == []
    assert seen["not covered"] > 0
    assert seen["step 0"] > 100
    assert (seen["step 1"] > 5) == (name != "pruthi")


@pytest.mark.parametrize(
    ("name", "narrowed"),
    [
        ("deepwordbug", lambda rules: {"edits": rules.edits[:-1]}),
        ("deepwordbug", lambda rules: {"min_length": 3}),
        ("pruthi", lambda rules: {"edits": rules.edits[1:]}),
        ("pwws", lambda rules: {"stop_words": {*map(str.upper, rules.stop_words)}}),
    ],
)
def test_a_narrowed_threat_is_found_out(name, narrowed):
    threat = threat_or_skip(name)
    narrow = replace(threat, rules=replace(threat.rules, **narrowed(threat.rules)))
    assert escapes(stock_recipe(name), narrow, seed=0)[0]


def test_alzantots_crossovers_pass_its_cap_and_stay_inside_the_threat():
    threat = threat_or_skip("faster-alzantot")
    attack = stock_recipe("faster-alzantot")
    attack.search_method.pop_size = 12
    attack.search_method.max_iters = 4
    asked = set()

    def score(texts):
        asked.update(texts)
        changed = [sum(map(str.__ne__, text.split(), each.split())) / 100 for each in texts]
        return np.array([[0.1 + share, 0.9 - share] for share in changed])

    text = "Good film, FINE plot and the doctor running"
    attack.goal_function.model = score
    np.random.seed(0)
    attack.attack(text, 1)
    assert [each for each in asked if threat.violation(text, each)] == []
    assert max(len(threat.swaps(text, each)) for each in asked) > 2


def stock_candidates(attack, word):
    """Every string that the attack could draw in the place of a word."""
    from textattack.shared import AttackedText

    text = AttackedText(word)
    swaps = getattr(attack.transformation, "transformations", [attack.transformation])
    found = set()
    for swap in swaps:
        if hasattr(swap, "random_one"):
            swap.random_one = False
        writes = "Insertion" in type(swap).__name__ or "Substitution" in type(swap).__name__
        for letter in swap.letters_to_insert if writes else " ":
            with patch("random.choice", return_value=letter):
                made = swap(text, attack.pre_transformation_constraints)
            found |= {new.text for new in attack.filter_transformations(made, text, text)}
    return found


@pytest.mark.parametrize("name", COVERED)
def test_a_threat_has_the_recipes_candidates_and_no_others(name):
    threat = threat_or_skip(name)
    attack = stock_recipe(name)
    words = random.Random(0).sample(sorted(spellings(SPELLED)), 30 if threat.rules.edits else 90)
    covered = [word for word in [*words, "The", "the"] if not threat.reason_not_covered(word)]
    assert sum(bool(threat.candidates(word)) for word in covered) > 8
    for word in covered:
        stock = stock_candidates(attack, word)
        assert stock <= set(threat.candidates(word)), word
        # No distance is applied to a neighbour that can come back from upper case as another word.
        assert {new.casefold() for new in set(threat.candidates(word)) - stock} <= {"strasse"}, word


def test_the_keyboard_and_textfoolers_stop_words_are_textattacks(textattack):
    keys = textattack.transformations.WordSwapQWERTY()._keyboard_adjacency
    assert {key: "".join(near) for key, near in keys.items()} == KEYBOARD
    spared = stock_recipe("textfooler").pre_transformation_constraints[1].stopwords
    assert load_threat("textfooler").rules.stop_words == spared


@pytest.mark.parametrize("name", ["alzantot", "faster-alzantot", "textfooler"])
def test_embedding_recipes_have_no_cap_and_are_filtered(name):
    threat = threat_or_skip(name)
    assert threat.max_swaps is None
    assert threat.describe()["rules"]["filtered"]
    most = max(len(threat.candidates(word)) for word in EMBEDDED)
    assert most > 8 if name == "textfooler" else 0 < most <= 8


def first_flip(model, attacker, text):
    strings = list(every_string(attacker, text))
    assert len(strings) == attacker.count(text)
    tokens = {tuple(model.vocabulary.rows(model.tokens(each))): each for each in strings}
    classes = model.scores([text, *tokens.values()]).argmax(axis=1)
    return (classes != classes[0]).any()


@pytest.mark.parametrize("names", [*NAMED, "pwws,deepwordbug,pruthi", "textfooler,inner-typos"])
def test_verdicts_equal_an_enumeration_of_strings(names):
    threat = threat_or_skip(names)
    words = ["good", "Bad", "FINE", "film", "plot", "don't", "doctor", "straße", "I", "ba", "ad"]
    verdicts = Counter()
    for seed in range(8):
        rng = random.Random(seed)
        model = reading_model(seed, "!." if seed % 2 else "!", corrects=seed % 4 != 3)
        texts = []
        # Two words of two letters have over 40,000 strings of typos between them.
        for most_strings in (70_000 if seed < 2 else 3000, 3000, 3000, 3000):
            drawn = (
                rng.choice([" ", "! ", ". "]).join(rng.sample(words, 3 - n // 20))
                for n in range(60)
            )
            texts.append(next(text for text in drawn if threat.count(text) <= most_strings))
        if seed == 7:  # Inner typos seldom move a random model that corrects them.
            model = keyword_model(["pot"], ["plot"], {})
            texts.append("a plot" if threat.count("a plot") < 3000 else "plot")
        for record in tac.certify(tac.Model(model), texts, threat=threat):
            verdicts[record.verdict] += 1
            if record.verdict == "unknown":
                assert re.search("more than one token|splits|SPLIT", record.details["reason"])
                continue
            broken = any(first_flip(model, each, record.text) for each in threat.attackers)
            assert record.verdict == ("falsified" if broken else "certified"), record
    assert verdicts["certified"] > 0
    assert verdicts["falsified"] > 0


@pytest.mark.parametrize("name", COVERED)
def test_a_stock_attack_derives_to_its_named_threat(name):
    named = threat_or_skip(name)
    derived = load_threat(stock_recipe(name))
    for word in spellings(SPELLED):
        assert derived.candidates(word) == named.candidates(word), word
        assert derived.reason_not_covered(word) == named.reason_not_covered(word)
    assert derived.max_swaps == named.max_swaps
    assert derived.rules.max_distance == named.rules.max_distance
    assert derived.rules.filtered == named.rules.filtered


def attack_of(transformation, constraints=(), search=None, repeat=True):
    import textattack as ta

    limits = [ta.constraints.pre_transformation.RepeatModification()] * repeat + list(constraints)
    goal = ta.goal_functions.UntargetedClassification(any_wrapper())
    return ta.Attack(goal, limits, transformation, search or ta.search_methods.GreedySearch())


@pytest.mark.parametrize("seed", range(8))
def test_a_derived_threat_is_exactly_what_a_random_attack_makes(textattack, seed):
    rng = random.Random(seed)
    stock = textattack.transformations
    pre = textattack.constraints.pre_transformation

    def skips():
        return {"skip_first_char": rng.random() < 0.5, "skip_last_char": rng.random() < 0.5}

    swaps = [
        stock.WordSwapRandomCharacterDeletion(**skips()),
        stock.WordSwapNeighboringCharacterSwap(**skips()),
        stock.WordSwapQWERTY(**skips()),
        stock.WordSwapRandomCharacterInsertion(letters_to_insert="T7é", **skips()),
        stock.WordSwapRandomCharacterSubstitution(letters_to_insert="Tx"),
        stock.WordSwapEmbedding(3),
        swap_from({"good": ["Fine", "bad"], "Film": ["plot"], "bad": ["very good"]}),
    ]
    limits = [pre.MinWordLength(3), pre.StopwordModification({"film", "The"})]
    limits += [pre.MaxNumWordsModified(2), textattack.constraints.overlap.MaxWordsPerturbed(3)]
    attack = attack_of(stock.CompositeTransformation(rng.sample(swaps, 3)), rng.sample(limits, 2))
    texts_rng = random.Random(seed)
    words = spellings([*SPELLED, *(awkward_text(texts_rng) for _ in range(200))])
    threat = load_threat(attack, lambda: words)

    outside, seen = escapes(attack, threat, seed, texts=15)
    assert outside == []
    assert seen["step 0"] > 0
    for word in sorted(spellings(AWKWARD)):
        if not threat.reason_not_covered(word):
            assert set(threat.candidates(word)) == stock_candidates(attack, word), word


def test_a_cap_counts_only_where_the_search_enforces_it(textattack):
    overlap = textattack.constraints.overlap
    searches = textattack.search_methods
    modified = textattack.constraints.pre_transformation.MaxNumWordsModified

    def rules(constraint, search=None):
        return load_threat(
            attack_of(textattack.transformations.WordSwapEmbedding(2), [constraint], search)
        ).rules

    def genetic(checked):
        return searches.AlzantotGeneticAlgorithm(post_crossover_check=checked)

    assert rules(overlap.MaxWordsPerturbed(2)).max_swaps == 2
    assert rules(overlap.MaxWordsPerturbed(2), genetic(True)).max_swaps == 2
    assert rules(modified(2), searches.BeamSearch()).max_swaps == 2
    assert rules(overlap.LevenshteinEditDistance(9)).max_distance == 9
    assert rules(overlap.MaxWordsPerturbed(0)).max_swaps is None
    for unenforced in (
        rules(overlap.MaxWordsPerturbed(2), genetic(False)),
        rules(overlap.MaxWordsPerturbed(2), searches.ParticleSwarmOptimization()),
        rules(modified(2), genetic(True)),
        rules(overlap.MaxWordsPerturbed(max_percent=0.2)),
        rules(overlap.LevenshteinEditDistance(9, compare_against_original=False)),
    ):
        assert (unenforced.max_swaps, unenforced.max_distance) == (None, None)
        assert unenforced.filtered


def test_a_stock_crossover_tears_a_swap_apart(textattack):
    threat_or_skip("wordnet")
    with patch("nltk.download"):
        swap = textattack.transformations.WordSwapWordNet()
    threat = load_threat(
        attack_of(swap, search=textattack.search_methods.AlzantotGeneticAlgorithm())
    )
    parent = textattack.shared.AttackedText("good doctor").replace_word_at_index(1, "Dr.")
    child = parent.replace_word_at_index(1, "physician")
    assert threat.violation("good doctor", child.text)
    assert "crossover" in threat.reason_not_covered("good doctor")
    assert threat.reason_not_covered("good film") is None


def test_the_part_that_cannot_be_covered_is_named(textattack):
    stock = textattack.transformations
    deletion = stock.WordSwapRandomCharacterDeletion()

    class Restless(textattack.search_methods.GreedySearch):
        pass

    class Dice(stock.WordSwapRandomCharacterDeletion):
        pass

    unfiltered = attack_of(deletion)
    unfiltered.filter_transformations = lambda texts, *_, **__: texts
    shared = attack_of(deletion)
    attack_of(stock.WordSwapQWERTY(), search=shared.search_method)
    other_keys = stock.WordSwapQWERTY()
    other_keys._keyboard_adjacency["a"] = ["p"]
    for attack, cause in [
        (attack_of(deletion, repeat=False), "no RepeatModification"),
        (attack_of(deletion, search=Restless()), "The search Restless"),
        (attack_of(stock.WordDeletion()), "WordDeletion"),
        (attack_of(stock.WordSwapRandomCharacterInsertion(letters_to_insert=" ")), "writes ' '"),
        (attack_of(Dice()), "Dice is random"),
        (attack_of(other_keys), "another keyboard"),
        (unfiltered, "replaces Attack.filter_transformations"),
        (shared, "from another attack"),
    ]:
        with pytest.raises(tac.InputError, match=cause):
            load_threat(attack, lambda: ["good"])


ATTACK_FILE = """
import textattack as ta

def attack(model_wrapper):
    return ta.Attack(
        ta.goal_functions.UntargetedClassification(model_wrapper),
        [ta.constraints.pre_transformation.RepeatModification()],
        ta.transformations.WordSwapRandomCharacterDeletion(skip_last_char=True),
        ta.search_methods.GreedySearch(),
    )
"""


def test_an_attack_as_an_object_or_in_a_file_is_certified_against(tmp_path, cli, textattack):
    model = saved(keyword_model(["bad"], [], {}), tmp_path / "model")
    (tmp_path / "mine.py").write_text(ATTACK_FILE)
    live = attack_of(
        textattack.transformations.WordSwapRandomCharacterDeletion(skip_last_char=True)
    )
    for number, threat in enumerate([live, str(tmp_path / "mine.py")]):
        results = tac.certify(model, ["a bard", "bade"], threat=threat, out=tmp_path / str(number))
        assert [record.counterexample for record in results] == ["a bad", None]
        assert results[1].verdict == "certified"
        cli("check", tmp_path / str(number))
    refused = cli("certify", model, "--text", "a", "--synonyms", tmp_path / "mine.py", status=2)
    assert "--threat" in refused.stderr


def test_a_folder_that_holds_a_threat_is_that_threat(tmp_path, cli):
    model = keyword_model(["bad"], [], {"good": ["bad"]})
    model.threat = load_threat(["inner-typos", model.threat], max_swaps=2)
    folder = saved(model, tmp_path / "model")
    tac.certify(folder, ["a good film"], out=tmp_path / "results")
    sources = [folder, tmp_path / "results", folder / "synonyms.json", folder / "attack.py"]
    for source in sources:
        assert load_threat(str(source)).describe() == model.threat.describe()
    refused = cli("certify", folder, "--text", "a", "--synonyms", folder, status=2)
    assert "--threat" in refused.stderr


def test_other_names_are_refused_with_a_reason(textattack):
    assert STOCK_RECIPES.keys() == textattack.attack_args.ATTACK_RECIPE_NAMES.keys()
    for name, recipe in STOCK_RECIPES.items():
        assert bool(recipe.not_covered) == (name not in NAMED)
        if recipe.not_covered:
            with pytest.raises(tac.InputError, match=re.escape(recipe.not_covered)):
                load_threat(f"typos,{name}")
    with pytest.raises(tac.InputError, match="nearest valid name is 'deepwordbug'"):
        load_threat("DeepWordBugs")


def test_the_guarantee_has_a_row_for_every_stock_recipe():
    page = (Path(__file__).parents[2] / "docs" / "threats.md").read_text()
    rows = re.findall(r"(?m)^\| `([\w-]+)` \| (yes|no) \| (yes|no) \|", page)
    assert {name: (threat == "yes", runs == "yes") for name, threat, runs in rows} == {
        name: (not recipe.not_covered, not recipe.not_run) for name, recipe in STOCK_RECIPES.items()
    }


@pytest.mark.parametrize("name", [*NAMED, "inner-typos,starter"])
def test_synonyms_shows_what_a_threat_does_to_a_word(cli, name):
    threat = threat_or_skip(name)
    found = json.loads(cli("synonyms", name, "--word", "Fine", "--json").stdout)
    assert found["synonyms"] == threat.candidates("Fine") != []
    shown = cli("synonyms", name, "--word", "Fine").stdout
    counts = map(int, re.findall(r"\((\d+)\):", shown))
    assert sum(counts) == sum(len(each.candidates("Fine")) for each in threat.attackers)
    assert len(shown) < 900
    assert "cap on swaps" in cli("synonyms", name).stdout


def test_synonyms_says_why_a_word_is_spared(cli, tmp_path):
    threat_or_skip("pruthi")
    assert "stop word" in cli("synonyms", "pruthi", "--word", "very").stdout
    assert "fewer than 4" in cli("synonyms", "pruthi", "--word", "bad").stdout
    assert "--word" in cli("synonyms", "pruthi", "--export", tmp_path / "a.json", status=2).stderr
