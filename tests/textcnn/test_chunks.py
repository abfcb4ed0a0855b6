"""What only a large run does: the rough bound, and working on the next chunk ahead."""

import random
import threading

import numpy as np
import pytest

from textattack_certified.data.item import Item
from textattack_certified.kernels import threads
from textattack_certified.runs.options import Options
from textattack_certified.synonyms.entries import build_table
from textattack_certified.textcnn import chunk_bounds, text_slots
from textattack_certified.textcnn.certifier import Certifier
from textattack_certified.textcnn.fewest import FewestCertifier
from textattack_certified.textcnn.kernels import evaluator
from textattack_certified.textcnn.kernels.shape import Convolutions
from textattack_certified.textcnn.lexicon import Lexicon
from textattack_certified.threats.model import ThreatModel
from textattack_certified.threats.table import SynonymTable

from ..toys import model_from, random_model, random_text


def rough_and_exact(model, texts):
    tokens = [model.tokens(text) for text in texts]
    batch = Lexicon(model.vocabulary, model.threat, model.punctuation).batch(tokens)
    classes = model.logits(tokens).argmax(axis=1)
    own = model.evaluator
    return *own.rough_margins(batch, classes), own.margins(batch, classes, "window")


@pytest.mark.parametrize("seed", range(20))
def test_the_rough_bound_lies_a_little_under_the_window_bound(seed):
    model, rng = random_model(seed, 2 + seed % 2), random.Random(seed)
    rough, may_hold, exact = rough_and_exact(model, [random_text(rng) for _ in range(30)])
    assert (rough <= exact).all()
    assert rough == pytest.approx(exact, abs=0.01)
    assert may_hold[exact > 0].all()
    assert not may_hold[exact < -0.01].any()


def cancelling(size, output=(0, 1), bias=(2, 0)):
    """The feature is (size + 1) - size, of which float32 loses the 1."""
    tensors = {"embedding": [[0, 0], [size, size]], "project.weight": np.eye(2)}
    tensors |= {"project.bias": [1, 0], "filters.weight": [[1, -1]], "filters.bias": [0]}
    tensors |= {"hidden.weight": [[1]], "hidden.bias": [0]}
    tensors |= {"output.weight": np.array(output)[:, None], "output.bias": bias}
    return model_from(tensors, Convolutions((1,), 1), ["word"], build_table("toy", []))


@pytest.mark.parametrize("size", [2.0**25, 2.0**40])
def test_the_rough_bound_allows_for_what_float32_loses(monkeypatch, size):
    rough, _, exact = rough_and_exact(cancelling(size), ["word"])
    assert rough < exact == 1
    monkeypatch.setattr(evaluator, "_float32_error", lambda *_: np.zeros(1))
    assert rough_and_exact(cancelling(size), ["word"])[0] == 2


@pytest.mark.parametrize("size", [2.0**25, 2.0**40])
def test_the_rough_bound_rules_out_no_proof_that_float32_loses(monkeypatch, size):
    model = cancelling(size, output=(1, 0), bias=(0, 0.5))
    rough, may_hold, exact = rough_and_exact(model, ["word"])
    assert rough < 0 and may_hold and exact == 0.5
    monkeypatch.setattr(evaluator, "_float32_error", lambda *_: np.zeros(1))
    assert not rough_and_exact(model, ["word"])[1]


def test_a_large_run_proves_by_the_bound_what_only_float64_can(monkeypatch):
    monkeypatch.setattr(chunk_bounds, "_MANY_TOKENS", 0)
    model = cancelling(2.0**25, output=(1, 0), bias=(0, 0.5))
    (record,) = Certifier(model, model.threat, Options()).decide([Item(0, "word", 0)])
    assert (record.verdict, record.details["proof"]) == ("certified", "window")


@pytest.mark.parametrize("kind", [Certifier, FewestCertifier])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_large_run_gives_the_records_of_texts_taken_one_by_one(monkeypatch, kind, count):
    verdicts = set()
    for seed in range(5):
        model, rng = random_model(seed), random.Random(seed)
        items = [Item(row, random_text(rng), rng.choice([None, 0, 1])) for row in range(40)]
        expected = [next(kind(model, model.threat, Options()).decide([item])) for item in items]
        with monkeypatch.context() as patch:
            patch.setattr(threads, "_allowed", lambda: count)
            patch.setattr(chunk_bounds, "_MANY_TOKENS", 0)
            patch.setattr(text_slots, "_MAX_REMEMBERED_BYTES", 0)
            chunks = (items[first : first + 7] for first in range(0, 40, 7))
            assert list(kind(model, model.threat, Options()).decide_chunks(chunks)) == expected
        verdicts |= {record.verdict for record in expected}
    assert verdicts == {"certified", "falsified", "misclassified"}


def test_a_thread_that_works_ahead_leaves_one_thread_to_its_caller(monkeypatch):
    monkeypatch.setattr(threads, "_allowed", lambda: 4)
    counted, taken = threading.Event(), threading.Event()

    def work(task):
        count = threads.workers(10**9)
        if task:
            counted.set()
            assert taken.wait(30)
        return count

    results = threads.one_ahead(work, [0, 1])
    next(results)
    assert counted.wait(30) and threads.workers(10**9) == 1
    taken.set()
    assert list(results) == [3]
    assert threads.workers(10**9) == 4


def test_a_failure_ahead_is_raised_in_its_turn(monkeypatch):
    monkeypatch.setattr(threads, "_allowed", lambda: 2)
    results = threads.one_ahead(lambda task: 1 / task, [1, 0])
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert threads.workers(10**9) == 2


def test_an_uncovered_word_is_unknown_though_the_bound_holds():
    model = cancelling(1.0)
    threat = ThreatModel(SynonymTable("toy", {}, uncovered=frozenset(["odd"])))
    items = [Item(0, "word", 0), Item(1, "word (Odd)", 0)]
    plain, uncovered = Certifier(model, threat, Options()).decide(items)
    assert (plain.verdict, uncovered.verdict) == ("certified", "unknown")
    assert "'Odd'" in uncovered.details["reason"]
