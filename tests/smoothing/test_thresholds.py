"""What a smoothed model's votes must show, in cases that are worked by hand."""

import math

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from textattack_certified.data.selection import Item
from textattack_certified.labels import Labels
from textattack_certified.runs.options import Options
from textattack_certified.smoothing.jobs import SmoothedCertifier
from textattack_certified.smoothing.substitution import PerturbationSets, Substitution
from textattack_certified.smoothing.substitution_model import SubstitutionSmoothed
from textattack_certified.synonyms.entries import build_table
from textattack_certified.threats.model import ThreatModel
from textattack_certified.unit.encoder import Encoder
from textattack_certified.unit.gaussian import GaussianModel


def threat_of(table, max_swaps=None):
    return ThreatModel.of(build_table("toy", table.items()), max_swaps)


# Type I. Each word is a letter, and so is each member of its set.
SETS = {
    "a": "abcdefghij",
    "b": "abcdefghik",  # 9 of 10 in common with a
    "c": "abcdefghkl",  # 8 of 10 in common with a
    "d": "abcdefgh",  # inside a's set: 8 in common, and the larger set has 10
    "e": "abcdefghij",  # the same as a's
    "f": "fl",  # 1 in common with a, and the larger set has 10
    **{letter: letter for letter in "ghijkl"},
}


class Letters(SubstitutionSmoothed):
    """Its base classifier says 1 unless a text starts with one of the letters in `disliked`."""

    kind = "letters"

    def __init__(self, max_words=None, disliked=""):
        words = list(SETS)
        starts = np.cumsum([0, *map(len, SETS.values())])
        members = np.array([words.index(letter) for letter in "".join(SETS.values())])
        sets = PerturbationSets(words, np.arange(len(words)), starts, members)
        threat = threat_of({})
        super().__init__(Substitution(sets, threat.words, max_words), Labels([0, 1]), threat)
        self.disliked = disliked

    def base_scores(self, texts):
        return np.array([[1, 0] if text[0] in self.disliked else [0, 1] for text in texts], float)


@pytest.mark.parametrize(
    ("text", "table", "cap", "q"),
    [
        ("a", {}, None, 0),
        ("a", {"a": ["e"]}, None, 0),
        ("a", {"a": ["b"]}, None, 1 - 0.9),
        ("A", {"a": ["b"]}, None, 1 - 0.9),
        # The synonym with the least overlap counts.
        ("a", {"a": ["b", "c", "e"]}, None, 1 - 0.8),
        # Positions multiply, also where they hold the same word.
        ("a a a", {"a": ["b"]}, None, 1 - 0.9**3),
        ("b x c", {"b": ["a"], "c": ["a"]}, None, 1 - 0.9 * 0.8),
        # Under a cap, the positions with the least overlap count.
        ("b x c b", {"b": ["a"], "c": ["a"]}, 0, 0),
        ("b x c b", {"b": ["a"], "c": ["a"]}, 1, 1 - 0.8),
        ("b x c b", {"b": ["a"], "c": ["a"]}, 2, 1 - 0.8 * 0.9),
        ("b x c b", {"b": ["a"], "c": ["a"]}, 9, 1 - 0.8 * 0.9 * 0.9),
        # The larger set divides, whichever word has it.
        ("a", {"a": ["d"]}, None, 1 - 8 / 10),
        ("d", {"d": ["a"]}, None, 1 - 8 / 10),
        ("f", {"f": ["a"]}, None, 1 - 1 / 10),
        # A word without a set is never replaced, so it overlaps with no other.
        ("a", {"a": ["x"]}, None, 1),
        ("x", {"x": ["y"]}, None, 1),
    ],
)
def test_the_substitution_threshold_is_a_half_plus_q(text, table, cap, q):
    requirement = Letters().requirement(text, threat_of(table, cap))
    assert q <= requirement.details["q"] <= q + 1e-8
    assert min(1, 0.5 + q) <= requirement.threshold <= min(1, 0.5 + q + 1e-8)


def test_q_counts_the_words_that_the_noise_keeps():
    requirement = Letters(max_words=2).requirement("a a a", threat_of({"a": ["b"]}))
    assert requirement.threshold == pytest.approx(0.5 + 1 - 0.9 * 0.9)


def certify(model, text, threat, target=1, **voting):
    (record,) = SmoothedCertifier(model, threat, Options(**voting)).decide([Item(0, text, target)])
    return record


@pytest.mark.parametrize("voting", [{}, {"votes": 2000}])
@pytest.mark.parametrize(("disliked", "verdict"), [("ab", "certified"), ("abcd", "unknown")])
def test_the_vote_must_pass_the_threshold(voting, disliked, verdict):
    """The threshold is 0.7, and the class's probability is 0.8 or 0.6."""
    record = certify(Letters(disliked=disliked), "a", threat_of({"a": ["c"]}), **voting)
    assert (record.prediction, record.verdict) == (1, verdict)
    assert record.details["threshold"] == pytest.approx(0.7)


@pytest.mark.parametrize("voting", [{}, {"votes": 2000}])
def test_a_draw_without_scores_counts_against_the_class(voting):
    """No other class gets a vote, but 0.6 is still below the threshold of 0.7."""

    class Failing(Letters):
        def base_scores(self, texts):
            return np.array([[0, math.nan] if text in "abcd" else [0, 1] for text in texts])

    record = certify(Failing(), "a", threat_of({"a": ["c"]}), **voting)
    assert (record.prediction, record.verdict) == (1, "unknown")


@pytest.mark.parametrize("voting", [{}, {"votes": 100}])
def test_a_class_is_not_tested_on_the_samples_that_chose_it(voting):
    first_numbers = []

    class Watched(Letters):
        def sampler(self, text, rng):
            first_numbers.append(rng.random())
            return super().sampler(text, rng)

    assert certify(Watched(), "a", threat_of({}), target=None, **voting).verdict == "certified"
    assert len(set(first_numbers)) == len(first_numbers) == 2


@pytest.mark.parametrize("voting", [{}, {"votes": 100}])
def test_unanimous_votes_do_not_certify_a_text_that_the_threat_does_not_cover(voting):
    record = certify(Letters(), "a <SPLIT> b", threat_of({}), **voting)
    assert record.verdict == "unknown" and "<SPLIT>" in record.details["reason"]


# Type II. The squared distances from a are 9 to b, 16 to c and 25 to d.
VECTORS = {"a": [0, 0], "b": [3, 0], "c": [0, 4], "d": [3, 4], "broken": [math.nan, 0]}


def gaussian_model(sigma=5.0, max_length=10):
    from transformers import BertConfig, BertModel

    tokenizer = Tokenizer(models.WordLevel({"[CLS]": 0, "[SEP]": 1, "[UNK]": 2}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 1), ("[CLS]", 0))
    config = BertConfig(vocab_size=3, hidden_size=2, num_hidden_layers=0, num_attention_heads=1)
    embedding = torch.tensor([[1.0, 1.0]] * 3 + list(VECTORS.values()))
    encoder = Encoder(BertModel(config), tokenizer, embedding, 2, "mean", max_length)
    return GaussianModel(encoder.eval(), list(VECTORS), sigma, 1.0, Labels([0, 1]), threat_of({}))


# The standard normal distribution function, from a printed table.
PHI = {0: 0.5, 0.6: 0.725747, 0.8: 0.788145, 1: 0.841345, 1.2: 0.884930, 2: 0.977250}


@pytest.mark.parametrize(
    ("text", "table", "cap", "radius"),
    [
        ("a", {}, None, 0),
        ("a", {"a": ["b"]}, None, 3),
        ("A", {"a": ["b"]}, None, 3),
        # The farthest synonym counts.
        ("a", {"a": ["b", "d", "c"]}, None, 5),
        # Positions add up in squares, also where they hold the same word.
        ("b x c", {"b": ["a"], "c": ["a"]}, None, math.sqrt(9 + 16)),
        ("a a a a", {"a": ["b"]}, None, math.sqrt(4 * 9)),
        # Under a cap, the farthest positions count.
        ("b c b", {"b": ["a"], "c": ["a"]}, 0, 0),
        ("b c b", {"b": ["a"], "c": ["a"]}, 1, 4),
        ("b c b", {"b": ["a"], "c": ["a"]}, 2, math.sqrt(16 + 9)),
        ("d d d d d", {"d": ["a"]}, 4, math.sqrt(4 * 25)),
        # The encoder reads eight words, and no swap after those changes anything.
        ("x x x x x x x a a", {"a": ["b"]}, None, 3),
    ],
)
def test_the_gaussian_threshold_is_phi_of_the_radius_over_sigma(text, table, cap, radius):
    requirement = gaussian_model(sigma=5).requirement(text, threat_of(table, cap))
    assert radius <= requirement.details["needed_radius"] <= radius + 1e-7
    assert requirement.threshold == pytest.approx(PHI[radius / 5], abs=1e-6)
    assert requirement.reason is None


@pytest.mark.parametrize(("lower", "radius"), [(0.3, 0), (0.5, 0), (PHI[1], 5), (PHI[2], 10)])
def test_the_certified_radius_is_sigma_times_the_inverse_of_phi(lower, radius):
    assert gaussian_model(sigma=5).evidence(lower)["radius"] == pytest.approx(radius, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "table", "reason"),
    [
        ("a", {"a": ["b", "x"]}, "'x' has no vector of its own"),
        ("x", {"x": ["a"]}, "'x' has no vector of its own"),
        ("a", {"a": ["b", "broken"]}, "not finite"),
    ],
)
def test_a_swap_without_a_distance_is_never_certified(text, table, reason):
    requirement = gaussian_model().requirement(text, threat_of(table))
    assert requirement.threshold == 1 and reason in requirement.reason
