"""The mathematics of smoothing, against known chances and against enumeration."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom

from textattack_certified.smoothing import statistics
from textattack_certified.smoothing.substitution import (
    PerturbationSets,
    Substitution,
    describe_ceiling,
    shift,
)
from textattack_certified.smoothing.votes import Voting
from textattack_certified.synonyms.entries import build_table, table_of_answers
from textattack_certified.threats.model import ThreatModel

from ..toys import every_string, random_table, random_text


def unanimous(count):
    return np.ones(count, int)


def coin(chance, rng):
    return lambda count: (rng.random(count) < chance).astype(int)


@pytest.mark.parametrize(("tau", "needed"), [(0.5, 13), (0.9, 93), (0.99, 1093)])
def test_unanimous_votes_stop_when_they_should(tau, needed):
    evidence = Voting(0.999).sequential_test(unanimous, 1, tau)
    assert evidence.passed and evidence.draws == needed and tau <= evidence.lower < 1


@pytest.mark.parametrize("tau", [0.5, 0.8, 0.97])
def test_the_chance_of_ever_passing_wrongly_is_below_alpha(tau):
    """Exactly, by carrying the chance of every count that has not stopped yet."""
    alive = np.ones(1)
    stopped = 0.0
    for draws in range(1, 1500):
        alive = np.convolve(alive, [1 - tau, tau])
        passing = statistics.shows_above(np.arange(draws + 1), draws, tau, 0.01)
        stopped += alive[passing].sum()
        alive[passing] = 0
    assert 0.0005 < stopped <= 0.01


@pytest.mark.parametrize("tau", [0.5, 0.9])
def test_false_certificates_stay_within_alpha(tau):
    rng = np.random.default_rng(0)
    voting = Voting(0.9, max_votes=300)
    trials = 600
    found = [voting.sequential_test(coin(tau - 1e-3, rng), 1, tau) for _ in range(trials)]
    assert 0 < sum(evidence.passed for evidence in found) <= 0.1 * trials
    assert sum(evidence.lower > tau for evidence in found) <= 0.1 * trials
    well_above = coin((1 + 3 * tau) / 4 + 0.05, rng)
    assert sum(voting.sequential_test(well_above, 1, tau).passed for _ in range(50)) > 45

    passing = [hits for hits in range(501) if voting.fixed_test(hits, 500, tau).passed]
    assert 0.05 < binom.pmf(passing, 500, tau - 1e-6).sum() <= 0.1


def test_lower_bounds_worked_by_hand():
    """After n unanimous votes the wealth is C(2n, n) / (4 tau) ** n, and must reach 1 / alpha."""
    expected = (0.001 * math.comb(40, 20)) ** (1 / 20) / 4
    assert statistics.sequential_lower(20, 20, 0.001) == pytest.approx(expected, abs=1e-9)
    assert statistics.clopper_pearson_lower(20, 20, 0.001) == pytest.approx(0.001 ** (1 / 20))
    # The test passes 1/2 at the 13th vote, and Clopper-Pearson's bound there would be 0.588.
    evidence = Voting(0.999).sequential_test(unanimous, 1, 0.5)
    assert evidence.lower == pytest.approx((0.001 * math.comb(26, 13)) ** (1 / 13) / 4)


def test_a_low_share_never_shows_a_high_probability():
    assert statistics.log_wealth(0, 100, 0.5) > math.log(1000)
    assert not statistics.shows_above(0, 100, 0.5, 0.001)


def test_the_fixed_prediction_test_is_two_sided():
    """Ten votes to none have a p-value of 2 / 1024, and eleven of 1 / 1024."""
    assert Voting(0.999).winner(np.array([0, 10])) is None
    assert Voting(0.999).winner(np.array([0, 11])) == 1


def test_rival_classes_share_alpha():
    """13 unanimous votes give a wealth of 1,270: enough for 1 / alpha, and not for 2 / alpha."""
    voting = Voting(0.999, max_votes=13)
    assert voting.predict(unanimous, classes=2) == 1
    assert voting.predict(unanimous, classes=3) is None


def test_a_hopeless_threshold_draws_nothing():
    assert Voting(0.999).sequential_test(None, 1, 0.9999) == (0, 0, 0, False)
    assert Voting(0.999, votes=9000).reach == pytest.approx(0.001 ** (1 / 9000))


@pytest.mark.parametrize("votes", [None, 200])
def test_predict_abstains_rather_than_errs(votes):
    rng = np.random.default_rng(0)
    voting = Voting(0.9, votes, max_votes=200)
    chances = [0.335, 0.333, 0.332]
    found = Counter(voting.predict(lambda n: rng.choice(3, n, p=chances), 3) for _ in range(400))
    assert found[1] + found[2] <= 40 and found[None] > 300
    assert voting.predict(coin(0.9, rng), 2) == 1
    assert voting.predict(lambda count: np.full(count, -1), 2) is None


def distribution(sets, words):
    outcomes = list(itertools.product(*map(sets.of, words)))
    return dict.fromkeys(outcomes, 1 / len(outcomes))


def largest_shift(sets, threat, text):
    """The total variation distance: the most that any classifier's vote can move."""
    own = distribution(sets, threat.words.split(text))
    distances = []
    for string in every_string(threat, text):
        other = distribution(sets, threat.words.split(string))
        distances.append(sum(max(0, chance - other.get(draw, 0)) for draw, chance in own.items()))
    return max(distances)


@pytest.mark.parametrize("seed", range(40))
def test_q_is_the_largest_shift(seed):
    rng = random.Random(seed)
    entries = random_table(rng).synonyms.items()
    kept = [(word, synonyms[:1]) for word, synonyms in entries if rng.random() < 0.6]
    sparse = build_table("toy", kept)
    sets = PerturbationSets.build(sparse, size=rng.choice([2, 3, 4]))
    # Against another table, the sets have unequal sizes and some words have none.
    threat = ThreatModel.of(rng.choice([sparse, random_table(rng)]), rng.choice([None, 1, 2]))
    text = random_text(rng, 4)
    q = shift(Substitution(sets, threat.words, None).overlaps(text, threat), threat.max_swaps)
    assert q - 1e-6 <= largest_shift(sets, threat, text) <= q + 1e-12


def test_sets_of_unequal_size():
    arrays = (np.array([0, 1, 1]), np.array([0, 1, 4]), np.array([0, 0, 1, 2]))
    sets = PerturbationSets(["a", "b", "c"], *arrays)
    threat = ThreatModel.of(build_table("toy", [("a", ["b"])]))
    assert sets.overlap("a", ["b"]) == pytest.approx(1 / 3)  # Dividing by |P_a| would give 1.
    assert largest_shift(sets, threat, "a") == pytest.approx(2 / 3)


def test_sets_are_components_or_nearest_words():
    table = build_table("toy", [("a", ["d", "c"]), ("b", ["c"]), ("x", ["y"]), ("lone", [])])
    sets = PerturbationSets.build(table, size=3)
    found = [sets.of(word) for word in ("A", "b", "y", "Lone", "Unseen")]
    assert found == [("a", "c", "d"), ("b", "c", "a"), ("x", "y"), ("lone",), ("Unseen",)]


def test_draws_are_uniform_and_the_cut_counts_words():
    threat = ThreatModel.of(build_table("toy", [("good", ["fine", "extraordinarily"])]))
    noise = Substitution(PerturbationSets.build(threat.table), threat.words, 2)
    rng = np.random.default_rng(0)
    counts = Counter(noise.draw("'GOOD' Film, good.", 3000, rng))
    assert counts.keys() == {"'good' Film", "'fine' Film", "'extraordinarily' Film"}
    assert all(math.isclose(count, 1000, abs_tol=100) for count in counts.values())
    assert noise.draw("!!", 1, rng) == ["!!"]


def test_each_position_is_drawn_independently():
    threat = ThreatModel.of(build_table("toy", [("a", ["b"])]))
    noise = Substitution(PerturbationSets.build(threat.table), threat.words, None)
    counts = Counter(noise.draw("a a", 2000, np.random.default_rng(0)))
    assert counts == pytest.approx(dict.fromkeys(["a a", "a b", "b a", "b b"], 500), abs=70)


def test_the_ceiling_needs_no_model():
    chain = build_table("chain", [(f"w{i}", [f"w{i + 1}"]) for i in range(30)])
    threat = ThreatModel.of(chain)
    noise = Substitution(PerturbationSets.build(chain, 5), threat.words, None)
    message = describe_ceiling(noise, ["w9 w9 w9 w9 w9", "plain"], threat, 0.999)
    assert "at most 50.0%" in message
    assert "--max-swaps 2 (100.0%)" in message
    assert "--mutual-top" in message


def test_the_ceiling_offers_no_cap_for_texts_that_no_cap_would_settle():
    table = table_of_answers("swap.py", {"good": ["fine"]}, as_spelled=True)
    threat = ThreatModel.of(table)
    noise = Substitution(PerturbationSets.build(table), threat.words, None)
    message = describe_ceiling(noise, ["good", "unseen"], threat, 0.999)
    assert message.endswith("at most 50.0% of these 2 texts.")
