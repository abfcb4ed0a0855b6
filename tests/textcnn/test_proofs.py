"""The proof core: against enumeration, against cases worked by hand, and against the kernels."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.checking.verdicts import refutation
from textattack_certified.runs.options import Options
from textattack_certified.synonyms.entries import build_table
from textattack_certified.textcnn.certifier import Certifier
from textattack_certified.textcnn.kernels.shape import Convolutions
from textattack_certified.textcnn.proofs import ibp, interval, linear, tree, window
from textattack_certified.textcnn.proofs.judge import TextCNNJudge
from textattack_certified.textcnn.proofs.network import Network, allowance
from textattack_certified.textcnn.search import verifier as search

from ..toys import keyword_model, model_from, random_model, random_text, slow_logits, worst_margin

SEEDS = range(60)


def judge_of(model, cap=None):
    threat = model.threat.varied(None, cap)
    return TextCNNJudge(model.weights.network, model.vocabulary, model.punctuation, threat)


def random_case(seed):
    """A network, up to four positions with up to three rows each, and a class."""
    model, rng = random_model(seed, 2 + seed % 2), random.Random(seed)
    rows = range(model.vocabulary.size)
    options = [tuple(rng.sample(rows, rng.randint(1, 3))) for _ in range(rng.randint(1, 4))]
    return model, options, rng.randrange(len(model.labels))


def true_margins(network, texts, own):
    logits = np.array([network.logits(text) for text in texts])
    return np.delete(logits[:, [own]] - logits, own, axis=1)


def test_the_network_is_the_defined_one():
    for seed in SEEDS:
        model = random_model(seed)
        text = random_text(random.Random(seed))
        logits = model.weights.network.logits(model.vocabulary.encode(model.tokens(text)))
        assert logits == pytest.approx(slow_logits(model, text), abs=1e-12)


def test_no_bound_exceeds_the_worst_text():
    for seed in SEEDS:
        model, options, own = random_case(seed)
        network = model.weights.network
        truth = true_margins(network, itertools.product(*options), own).min(axis=0)
        tighter = window.margins(network, options, own)
        assert (tighter <= truth + 1e-12).all()
        assert (ibp.margins(network, options, own) <= tighter + 1e-12).all()


def test_the_relaxation_lies_under_every_text():
    for seed in SEEDS:
        model, options, own = random_case(seed)
        network, rival = model.weights.network, int(own == 0)
        constant, costs = linear.relax(network, options, own, rival)
        for picks in itertools.product(*(range(len(rows)) for rows in options)):
            logits = network.logits([rows[pick] for rows, pick in zip(options, picks, strict=True)])
            bound = constant + sum(cost[pick] for cost, pick in zip(costs, picks, strict=True))
            assert bound <= logits[own] - logits[rival] + 1e-12


@pytest.mark.parametrize("cap", [0, 1, 2, 9])
def test_no_leaf_exceeds_its_worst_text(cap):
    for seed in SEEDS:
        model, options, own = random_case(seed)
        network, rng = model.weights.network, random.Random(seed)
        text = [rows[0] for rows in options]
        leaf = [rows[1:] if len(rows) > 1 and rng.random() < 0.3 else rows for rows in options]
        allowed = [t for t in itertools.product(*leaf) if np.not_equal(t, text).sum() <= cap]
        rivals = [c for c in range(len(model.labels)) if c != own]
        bounds = [tree.leaf_margin(network, text, leaf, cap, own, rival) for rival in rivals]
        if not allowed:
            assert min(bounds) == np.inf
            continue
        truth = true_margins(network, allowed, own).min(axis=0)
        assert (bounds <= truth + 1e-12).all()
        if len(allowed) == 1:
            assert bounds == pytest.approx(truth)


def test_bounds_worked_by_hand():
    """One word is (1, 0) or (0, 1), and the filter adds the two. Only `ibp` loses that it is 1."""
    tensors = {
        "embedding": [[1, 0], [0, 1]],
        "project.weight": np.eye(2),
        "project.bias": [0, 0],
        "filters.weight": [[1, 1]],
        "filters.bias": [0.5],
        "hidden.weight": [[2]],
        "hidden.bias": [-2],
        "output.weight": [[3], [1]],
        "output.bias": [0.25, 0],
    }
    network = Network({name: np.array(value) for name, value in tensors.items()}, [1])
    assert window.margins(network, [(0, 1)], 0).tolist() == [3 * 1 + 0.25 - 1]
    # The feature lies in [0.5, 2.5], and the hidden unit in [0, 3].
    assert ibp.margins(network, [(0, 1)], 0).tolist() == [3 * 0 + 0.25 - 3]
    box = np.array([0.5]), np.array([2.5])
    assert interval.margins(network, *box, 0, fold=True).tolist() == [0.25]
    slope, intercept = linear.chord(np.array([-1.0, 1, -3]), np.array([3.0, 2, -2]), 0.0)
    assert (slope.tolist(), intercept.tolist()) == ([0.75, 1, 0], [0.75, 0, 0])


def test_the_relaxation_of_a_maximum_worked_by_hand():
    """The margin is 10 - max(x, y), where x is 0 or 3, and y is 0 or 2.

    The maximum is at most max(x, 2), which is at most its chord, 2 + x / 3.
    """
    tensors = {"embedding": [[0], [3], [2]], "output.weight": [[0], [1]], "output.bias": [10, 0]}
    for layer in ("project", "filters", "hidden"):
        tensors |= {f"{layer}.weight": [[1]], f"{layer}.bias": [0]}
    network = Network({name: np.array(value) for name, value in tensors.items()}, [1])
    constant, costs = linear.relax(network, [(0, 1), (0, 2)], 0, 1)
    assert constant == 10 - 2
    assert np.array(costs) == pytest.approx(np.array([[0, -1], [0, 0]]))


def test_the_kernels_give_the_cores_bounds():
    for seed in range(20):
        model, options, own = random_case(seed)
        network, rival = model.weights.network, int(own == 0)
        state = search._Search(search.Verifier(model.evaluator), options, own, None, 10)
        fast = state._relax(np.ones(len(state._rows), bool), rival)
        constant, costs = linear.relax(network, options, own, rival)
        for picks in itertools.product(*(range(len(rows)) for rows in options)):
            plain = constant + sum(cost[pick] for cost, pick in zip(costs, picks, strict=True))
            assert fast.constant + fast.costs[state._own + picks].sum() == pytest.approx(plain)

        text = random_text(random.Random(seed))
        options = [judge_of(model)._choices(token) for token in model.tokens(text)]
        for name, bound in (("ibp", ibp), ("window", window)):
            (margin,) = Certifier(model, model.threat, Options()).margins(
                [text], np.array([own]), name
            )
            assert margin == pytest.approx(bound.margins(network, options, own).min())


def test_the_leaves_of_a_tree_hold_each_choice_once():
    options = [(1, 2, 3), (4, 5)]
    nodes = [(0, {1, 9}), None, (1, {5}), (0, {3}), None, None, None]
    texts = [text for leaf in tree.leaves(nodes, options) for text in itertools.product(*leaf)]
    assert sorted(texts) == list(itertools.product(*options))
    for cut in range(len(nodes)):
        with pytest.raises(ValueError, match="missing"):
            list(tree.leaves(nodes[:cut], options))
    with pytest.raises(ValueError, match="after the last leaf"):
        list(tree.leaves([*nodes, None], options))


@pytest.mark.parametrize("cap", [None, 1])
def test_no_proof_of_any_kind_holds_for_a_text_that_a_string_breaks(cap):
    broken = 0
    for seed in SEEDS:
        model, rng = random_model(seed, 2 + seed % 2), random.Random(seed)
        judge, text = judge_of(model, cap), "good " + random_text(rng, 3)
        own = int(slow_logits(model, text).argmax())
        if worst_margin(model, model.threat.varied(None, cap), text, own) <= 0:
            broken += 1
            split = {str(c): [[0, ["good"]], None, None] for c in range(3)}
            proofs = [{"proof": name} for name in ("ibp", "window", "no swaps", "exact")]
            for evidence in (*proofs, {}, {"tree": {}}, {"tree": split}):
                assert not judge.proves(text, own, evidence)
    assert broken > 10


@pytest.mark.parametrize("evidence", [{"proof": "window"}, {"proof": "ibp"}, {"tree": {}}])
def test_a_margin_inside_the_allowance_is_no_proof(evidence):
    model = keyword_model(["awful"], ["good"], {"good": ["awful"]})
    tensors = {name: array.astype(float) for name, array in model.weights.tensors.items()}

    def proved(worst_margin):
        network = Network(tensors | {"output.bias": np.array([0, 2 + worst_margin])}, [1])
        judge = TextCNNJudge(network, model.vocabulary, "", model.threat)
        return judge.proves("good", 1, evidence)

    assert proved(1e-9) and not proved(1e-14)


def test_a_text_without_swaps_is_proved_for_its_own_class_alone():
    judge = judge_of(keyword_model(["awful"], ["good"], {"good": ["fine"]}))
    assert judge.proves("awful film", 0, {"proof": "no swaps"})
    assert not judge.proves("awful film", 1, {"proof": "no swaps"})


def test_the_judge_reads_the_punctuation_that_the_model_reads():
    model = keyword_model(["!"], ["good", "fine"], {"good": ["fine"]})
    model.punctuation = "!"
    assert judge_of(model).proves("good.", 1, {"proof": "window"})
    assert not judge_of(model).proves("good!", 1, {"proof": "window"})


def test_the_allowance_worked_by_hand():
    """On absolute values, the word 2 becomes 3 * 2 + 1, then 2 * 7 + 1, 15 and 4 * 15 + 1."""
    tensors = {"embedding": [[1], [-2]], "project.weight": [[-3]], "project.bias": [-1]}
    tensors |= {"filters.weight": [[1], [-1]], "filters.bias": [1]}
    tensors |= {"hidden.weight": [[1]], "hidden.bias": [0]}
    tensors |= {"output.weight": [[1], [-4]], "output.bias": [0, 1]}
    network = Network({name: np.array(value) for name, value in tensors.items()}, [2])
    assert allowance(network) == 32 * (4 + 2 * 2 + 16) * 2.0**-53 * 2 * 61


def test_the_allowance_covers_the_true_rounding_error():
    """The same network in exact fractions."""
    exact = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])
    errors = []
    for seed in range(4):
        network = random_model(seed).weights.network
        values = exact(network.embedding[1])
        for name in ("project", "filters", "hidden", "output"):
            # In a text of one word, one row of its terms lands on its own position.
            weight = network.filters[network.back] if name == "filters" else network.weight[name]
            values = exact(weight) @ values + exact(network.bias[name])
            values = values if name == "output" else np.maximum(values, 0)
        errors.append(np.abs(exact(network.logits([1])) - values).max())
        assert errors[-1] < allowance(network) / 32
    assert max(errors) > 0


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_weights_that_are_not_finite_prove_nothing(value):
    model = keyword_model(["awful"], ["good", "fine"], {"good": ["fine"]})
    model.weights.tensors["embedding"][1] = value  # Of a word that the text cannot reach.
    for evidence in ({"proof": "window"}, {"proof": "no swaps"}, {"tree": {}}):
        assert not judge_of(model).proves("film", 1, evidence)


@pytest.mark.parametrize(
    ("text", "label", "prediction", "verdict", "counterexample", "reason"),
    [
        ("good film", 1, 1, "certified", None, None),
        ("good film", None, 1, "unknown", None, None),
        ("nice film", 1, 1, "falsified", "awful film", None),
        ("awful film", 1, 0, "misclassified", None, None),
        ("nice film", 1, 1, "certified", None, "its proof fails"),
        ("good film", 0, 1, "certified", None, "does not fit"),
        ("good film", 1, 1, "misclassified", None, "does not fit"),
        ("good film", 1, None, "unknown", None, "does not fit"),
        ("good film", 1, None, "abstained", None, "does not give its prediction"),
        ("awful film", 1, 1, "unknown", None, "does not give its prediction"),
        ("good <SPLIT> film", 1, 1, "certified", None, "no certificate can cover it"),
        ("good film", 1, 1, "falsified", None, "has a counterexample if"),
        ("good film", 1, 1, "falsified", "awful film", "outside the threat model"),
        ("good film", 1, 1, "falsified", "fine film", "does not change the prediction"),
    ],
)
def test_what_each_verdict_claims(text, label, prediction, verdict, counterexample, reason):
    model = keyword_model(["awful"], ["good", "fine"], {"good": ["fine"], "nice": ["awful"]})
    evidence = {"proof": "window"}
    record = tac.Record(0, text, label, prediction, tac.Verdict(verdict), counterexample, evidence)
    found = refutation(record, [0, 1], model.threat, judge_of(model))
    assert found is None if reason is None else reason in found


def test_float32_cannot_be_defeated_because_it_is_not_used():
    """In float32, the dot product for `fine` loses 299 half units in the last place."""
    size, unit = 300, 2.0**-24
    embedding = np.zeros((3, size))
    embedding[1:, 0] = embedding[2, 1:] = 1
    project = np.full((1, size), 0.99 * unit)
    project[0, 0] = 1
    tensors = {"embedding": embedding, "project.weight": project, "project.bias": [0]}
    for layer in ("filters", "hidden"):
        tensors |= {f"{layer}.weight": [[1]], f"{layer}.bias": [0]}
    tensors |= {"output.weight": [[1], [0]], "output.bias": [0, 1 + 150 * unit]}
    table = build_table("toy", [("good", ["fine"])])
    inner = model_from(tensors, Convolutions((1,), 1), ["good", "fine"], table)
    assert [slow_logits(inner, word).argmax() for word in ("good", "fine")] == [1, 0]
    model = tac.Model(inner)
    assert model.certify("good").counterexample == "fine"
    assert model.predict("fine").prediction == 0
