"""The exact search against full enumeration."""

import random
from collections import Counter

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.data.selection import Item
from textattack_certified.runs.options import Options
from textattack_certified.synonyms.entries import build_table
from textattack_certified.textcnn.certifier import Certifier
from textattack_certified.textcnn.kernels.shape import Convolutions
from textattack_certified.textcnn.proofs import linear
from textattack_certified.textcnn.search import term_table
from textattack_certified.textcnn.search import verifier as search
from textattack_certified.threats.model import swaps_between

from ..toys import (
    every_string,
    keyword_model,
    model_from,
    random_model,
    random_text,
    slow_logits,
    worst_margin,
)


def check_against_enumeration(classes, cap, seeds):
    seen = Counter()
    for seed in seeds:
        model, rng = random_model(seed, classes), random.Random(seed)
        threat = model.threat.varied(None, cap)
        items = [Item(row, random_text(rng), None) for row in range(6)]
        for record in Certifier(model, threat, Options(budget=10**5)).decide(items):
            text, own = record.text, record.prediction
            robust = worst_margin(model, threat, text, own) > 0
            assert robust or record.verdict != "certified", "a false certificate"
            assert record.verdict == ("certified" if robust else "falsified")
            seen[record.verdict, record.details.get("nodes", 0) >= classes] += 1
            if not robust:
                broken = record.counterexample
                assert broken in set(every_string(threat, text))
                assert slow_logits(model, broken).argmax() != own
                spans = threat.words.spans(broken)
                for (a, b), old in zip(spans, threat.words.split(text), strict=True):
                    undone = broken[:a] + old + broken[b:]
                    assert undone == broken or slow_logits(model, undone).argmax() == own
    return seen


@pytest.mark.parametrize("cap", [None, 1, 2])
@pytest.mark.parametrize("classes", [2, 3])
def test_exact_agrees_with_enumeration(classes, cap):
    seen = check_against_enumeration(classes, cap, range(40))
    assert seen["certified", True] >= 5, "too few cases needed branching"
    assert seen["falsified", True] + seen["falsified", False] >= 20


@pytest.mark.parametrize("cap", [None, 2])
def test_every_nodes_bound_is_below_its_strings(monkeypatch, cap):
    """Without replays to end it early, a node that wrongly closes would certify a broken text."""
    monkeypatch.setattr(search._Search, "_counterexample", lambda *_: None)
    broken = 0
    for seed in range(40):
        model, rng = random_model(seed, 2 + seed % 2), random.Random(seed)
        threat = model.threat.varied(None, cap)
        items = [Item(row, random_text(rng, 4), None) for row in range(5)]
        for record in Certifier(model, threat, Options()).decide(items):
            robust = worst_margin(model, threat, record.text, record.prediction) > 0
            assert (record.verdict == "certified") == robust
            broken += not robust
    assert broken > 20


@pytest.mark.parametrize("seed", range(30))
def test_the_relaxation_lies_under_every_choice(seed):
    model, rng = random_model(seed), np.random.default_rng(seed)
    words = model.vocabulary.words
    options = [
        tuple(rng.choice(len(words), rng.integers(1, 4), replace=False) + 1) for _ in range(5)
    ]
    state = search._Search(search.Verifier(model.evaluator), options, 0, None, 100)
    allowed = rng.random(len(state._rows)) < 0.8
    allowed[state._own] = True
    relaxed = state._relax(allowed, 1)
    for _ in range(40):
        picks = [
            rng.choice(own + np.flatnonzero(allowed[own : own + size]))
            for own, size in zip(state._own, state._sizes, strict=True)
        ]
        logits = slow_logits(model, " ".join(words[row - 1] for row in state._rows[picks]))
        bound = max(relaxed.interval_bound, relaxed.constant + relaxed.costs[picks].sum())
        assert bound <= logits[0] - logits[1] + model.weights.allowance


@pytest.mark.parametrize("seed", range(20))
def test_a_node_loses_nothing_with_the_windows_that_cannot_win(seed):
    model, rng = random_model(seed), np.random.default_rng(seed)
    size = model.vocabulary.size
    options = [tuple(rng.choice(size, rng.choice([1, 1, 2, 3]), replace=False)) for _ in range(30)]
    state = search._Search(search.Verifier(model.evaluator), options, 0, None, 100)
    assert len(state._contenders.filters) < 30 * model.weights.shape.features
    for _ in range(5):
        allowed = rng.random(len(state._rows)) < 0.5
        allowed[state._own + rng.integers(state._sizes)] = True
        ends = state._own[1:]
        narrowed = np.split(state._rows, ends), np.split(allowed, ends)
        kept = [tuple(rows[flags]) for rows, flags in zip(*narrowed, strict=True)]
        constant, costs = linear.relax(model.weights.network, kept, 0, 1)
        fast = state._relax(allowed, 1)
        least = fast.constant + fast.costs[state._cheapest(allowed, fast.costs)].sum()
        assert least == pytest.approx(constant + sum(cost.min() for cost in costs))


def test_a_broken_relaxation_is_caught(monkeypatch):
    """It must fail for certifying a text that a string breaks, and for no other reason."""
    real = search.relax
    monkeypatch.setattr(
        search, "relax", lambda *a: (r := real(*a))._replace(constant=r.constant + 0.1)
    )
    with pytest.raises(AssertionError, match="a false certificate"):
        check_against_enumeration(2, None, range(40))


def planted():
    """Five particular swaps together flip it. Fewer change nothing, so no search gets a hint."""
    count, keys = 12, {1: 3, 4: 7, 6: 1, 9: 5, 10: 2}
    words = [f"w{position}x{option}" for position in range(count) for option in range(9)]
    embedding = np.zeros((len(words) + 1, 5))
    for feature, (position, option) in enumerate(keys.items()):
        embedding[words.index(f"w{position}x{option}") + 1, feature] = 1
    tensors = {"embedding": embedding, "hidden.weight": np.ones((1, 5)), "hidden.bias": [-4.5]}
    for layer in ("project", "filters"):
        tensors |= {f"{layer}.weight": np.eye(5), f"{layer}.bias": np.zeros(5)}
    tensors |= {"output.weight": [[0], [4]], "output.bias": [1, 0]}
    table = build_table("toy", [(words[9 * p], words[9 * p + 1 : 9 * p + 9]) for p in range(count)])
    needed = {f"w{position}x{option}" for position, option in keys.items()}
    return (
        tac.Model(model_from(tensors, Convolutions((1,), 5), words, table)),
        " ".join(words[::9]),
        needed,
    )


def test_a_planted_counterexample_that_attacks_miss(textattack):
    model, text, needed = planted()
    for name in ("genetic", "greedy"):
        (record,) = tac.attack(model, [text], search=name)
        assert record.verdict == "unknown" and "error" not in record.details
    for record in (model.certify(text), *tac.attack(model, [text], search="exact")):
        swaps = swaps_between(text, record.counterexample, model._classifier.threat.words)
        assert {swap.new for swap in swaps} == needed


def test_the_cap_is_used():
    model, text, _ = planted()
    verdicts = [model.certify(text, max_swaps=cap).verdict for cap in (0, 1, 4, 5)]
    assert verdicts == ["certified", "certified", "certified", "falsified"]
    assert model.certify(text, max_swaps=1, bound="window").verdict == "certified"
    assert model.certify(text, bound="window").verdict == "unknown"


def test_a_spent_budget_is_unknown():
    model, text, _ = planted()
    assert model.certify(text, max_swaps=4).details["nodes"] > 1
    record = model.certify(text, max_swaps=4, budget=1)
    assert record.verdict == "unknown" and "budget" in record.details["reason"]


def test_another_table_with_new_words(robust):
    model = tac.load(robust)
    assert model.certify("the film is good").verdict == "certified"
    record = model.certify("the film is good", synonyms={"good": ["zork", "awful"], "zork": ["a"]})
    assert record.verdict == "falsified"
    record = model.certify("the film is Zork", synonyms={"zork": ["great", "awful"]})
    assert record.counterexample in ("the film is Great", "the film is Awful")


@pytest.mark.parametrize("seed", range(6))
def test_pooling_again_near_the_swaps_gives_the_same_bits(seed):
    model, rng = random_model(seed, 3), np.random.default_rng(seed)
    size = model.vocabulary.size
    # A text that is nearly all one word has maxima that a single swap can move.
    options = [(1, *rng.choice(size, rng.integers(3))) for _ in range(rng.integers(1, 70))]
    state = search._Search(search.Verifier(model.evaluator), options, 0, None, 100)
    for _ in range(60):
        picks = state._own + rng.integers(state._sizes) * (rng.random(len(options)) < 0.1)
        expected = model.logits_of_rows([state._rows[picks]])[0]
        assert state._pooling.logits(picks).tolist() == expected.tolist()


@pytest.mark.parametrize("kept_bytes", [0, 5000, 20_000])
def test_records_do_not_depend_on_the_terms_that_are_kept(monkeypatch, kept_bytes):
    def records(seed):
        model, rng = random_model(seed), random.Random(seed)
        items = [Item(row, random_text(rng), None) for row in range(20)]
        return list(Certifier(model, model.threat, Options()).decide(items))

    expected = [records(seed) for seed in range(8)]
    monkeypatch.setattr(term_table, "_KEPT_BYTES", kept_bytes)
    assert [records(seed) for seed in range(8)] == expected
    assert sum("nodes" in record.details for each in expected for record in each) > 20


@pytest.mark.parametrize("size", range(12, 18))
def test_a_full_term_table_keeps_its_first_rows_and_stays_right(monkeypatch, size):
    model, rng = random_model(size), random.Random(size)
    network, terms = model.weights.network, model.weights.shape.terms
    monkeypatch.setattr(term_table, "_KEPT_BYTES", 8 * terms * size)
    table = term_table.TermTable(model.evaluator)
    sets = [tuple(rng.sample(range(model.vocabulary.size), 2)) for _ in range(12)]
    for options in [sets[:2], *(rng.sample(sets, 2) for _ in range(60))]:
        choices = table.choices(options, np.concatenate(options), scratch=2)
        plain = network.vectors(np.concatenate(options)) @ model.weights.layer("filters")[0].T
        plain = plain.reshape(2, 2, terms)
        found = choices.table[:, :terms]
        assert found[choices.words] == pytest.approx(plain.reshape(4, terms))
        assert found[choices.whole] == pytest.approx(plain.min(axis=1))
        assert found[choices.whole + 1] == pytest.approx(plain.max(axis=1))
        assert choices.spare + 2 <= size
        assert table.row_of[sets[0][0]] == sorted({*sets[0], *sets[1]}).index(sets[0][0])
        choices.table[choices.spare :] = np.nan


def test_a_very_long_text_is_announced_and_gets_fewer_nodes(monkeypatch, capsys):
    monkeypatch.setattr(search._Search, "_counterexample", lambda *_: None)
    model, text, _ = planted()
    record = model.certify(text + " filler" * 9988, budget=50)
    assert (record.verdict, record.details["nodes"]) == ("unknown", 12)
    assert "raise --budget" in record.details["reason"]
    assert "10,000 tokens, up to 12 nodes" in capsys.readouterr().err


def test_each_spelling_has_the_candidates_that_the_threat_gives_it():
    """Spellings with one lower case may differ in their swaps, and others may share an entry."""
    table = {"iyi": ["kötü"], "ılık": ["kötü"], "straße": ["weg"], "καλός": ["κακός"]}
    table |= {"fena": ["ılık"], "hoş": ["iri"], "gut": ["maß"]}
    negative = ["kötü", "weg", "κακος", "κακός", "ilik", "i\u0307ri", "mass"]
    model = keyword_model(negative, ["iyi", "strasse", "iri"], table)
    words = ["İyi", "İYİ", "IYI", "Ilık", "STRASSE", "Strasse", "ΚΑΛΟΣ", "fena", "FENA", "Fena"]
    words += ["hoş", "Hoş", "gut", "GUT", "başka"]
    expected = [worst_margin(model, model.threat, word, 1) > 0 for word in words]
    assert 3 < sum(expected) < len(words) - 8
    for order in (1, -1):
        results = tac.certify(tac.Model(model), words[::order])
        verdicts = [record.verdict for record in results][::order]
        assert [verdict == "certified" for verdict in verdicts] == expected
        assert verdicts[:7] == ["falsified"] * 7
