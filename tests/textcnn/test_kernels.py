"""Bounds against enumeration, and kernels against plain torch."""

import random

import numpy as np
import pytest
import torch

from textattack_certified.data.selection import Item
from textattack_certified.kernels import threads
from textattack_certified.kernels.batch import Batch
from textattack_certified.runs.options import Options
from textattack_certified.synonyms.entries import build_table
from textattack_certified.textcnn.certifier import Certifier
from textattack_certified.textcnn.device_bounds import DeviceBounds
from textattack_certified.textcnn.kernels import evaluator, gradients, plain, pooling
from textattack_certified.textcnn.kernels.network import TorchNetwork
from textattack_certified.textcnn.kernels.shape import Convolutions
from textattack_certified.textcnn.lexicon import Lexicon
from textattack_certified.textcnn.model import TextCNN
from textattack_certified.textcnn.reading import SwapReader

from ..toys import model_from, random_model, random_text, slow_logits, worst_margin


def case(seed):
    model = random_model(seed, classes=2 + seed % 2)
    rng = random.Random(seed)
    texts = ["", "?", *(random_text(rng, 5) for _ in range(5))]
    return model, texts, [model.tokens(text) for text in texts]


def check_against_enumeration(seed):
    model, texts, _ = case(seed)
    classes = np.random.default_rng(seed).integers(len(model.labels), size=len(texts))
    truth = np.array(
        [worst_margin(model, model.threat, *pair) for pair in zip(texts, classes, strict=True)]
    )
    certifier = Certifier(model, model.threat, Options())
    ibp, window = (certifier.margins(texts, classes, bound) for bound in ("ibp", "window"))
    allowance = model.weights.allowance
    assert allowance < 1e-6
    assert (window <= truth + allowance).all(), "the bound is unsound"
    assert (ibp <= window + allowance).all()
    assert window[:2] == pytest.approx(truth[:2])  # Without a swap, the bound is the margin.


@pytest.mark.parametrize("seed", range(40))
def test_no_bound_exceeds_the_worst_string(seed):
    check_against_enumeration(seed)


def _keep_swaps(monkeypatch, kept):
    real = SwapReader.read

    def fewer(self, token):
        found = real(self, token)
        return found._replace(others=dict(kept(token, list(found.others.items()))))

    monkeypatch.setattr(SwapReader, "read", fewer)


def _forget_a_synonym(monkeypatch):
    _keep_swaps(monkeypatch, lambda token, swaps: swaps[1:])


def _forget_recasing(monkeypatch):
    _keep_swaps(monkeypatch, lambda token, swaps: swaps if token.islower() else [])


def _shrink_the_ranges(monkeypatch):
    monkeypatch.setattr(evaluator, "pool", lambda *a, **k: pooling.pool(*a, **k, epsilon=0.9))


@pytest.mark.parametrize("sabotage", [_forget_a_synonym, _forget_recasing, _shrink_the_ranges])
def test_a_broken_bound_is_caught(monkeypatch, sabotage):
    sabotage(monkeypatch)
    with pytest.raises(AssertionError, match="unsound"):
        for seed in range(40):
            check_against_enumeration(seed)


@pytest.mark.parametrize("seed", range(12))
def test_every_path_gives_the_defined_logits(seed, monkeypatch):
    model, texts, tokens = case(seed)
    truth = np.array([slow_logits(model, text) for text in texts])
    fast = model.logits(tokens)
    assert np.abs(fast - truth).max() < model.weights.allowance
    # Alone or together, from kept terms or not: the same bits.
    assert (np.concatenate([model.logits([one]) for one in tokens]) == fast).all()
    for kept in (1, 6):
        monkeypatch.setattr(evaluator, "KEPT_WORDS", kept)
        fresh = TextCNN.assemble(model.parts(), model.labels, model.threat)
        assert (np.concatenate([fresh.logits([one]) for one in tokens]) == fast).all()


@pytest.mark.parametrize("seed", range(12))
def test_single_swaps_give_the_logits_of_whole_texts(seed, monkeypatch):
    monkeypatch.setattr(evaluator, "_SWAPS_AT_ONCE", 7)
    model = random_model(seed, classes=2 + seed % 2)
    rng = np.random.default_rng(seed)
    for length in (1, 2, 5, 40):
        rows = rng.integers(model.vocabulary.size, size=length, dtype=np.int32)
        places = rng.integers(length, size=30)
        new = rng.integers(model.vocabulary.size, size=30, dtype=np.int32)
        texts = np.where(np.arange(length) == places[:, None], new[:, None], rows)
        kernels = model.evaluator
        assert (kernels.swap_logits(rows, places, new) == kernels.logits(list(texts))).all()


def test_swap_scores_of_too_many_words_are_not_numbers(monkeypatch):
    swaps = (np.arange(4), np.array([0, 3]), np.array([5, 6]))
    assert random_model(0).swap_scores(*swaps).sum(axis=1) == pytest.approx(1)
    monkeypatch.setattr(evaluator, "KEPT_WORDS", 3)
    assert np.isnan(random_model(0).swap_scores(*swaps)).all()


@pytest.mark.parametrize("bound", ["ibp", "window"])
@pytest.mark.parametrize("seed", range(10))
def test_kernel_bounds_match_plain_torch(seed, bound):
    model, _, tokens = case(seed)
    lexicon = Lexicon(model.vocabulary, model.threat, model.punctuation)
    classes = model.logits(tokens).argmax(1)
    encoded = [lexicon.encode(text) for text in tokens]
    slow = DeviceBounds(model.weights, "cpu").margins(encoded, lexicon.slots(), classes, bound)
    batch = lexicon.batch(tokens)
    assert (
        np.abs(model.evaluator.margins(batch, classes, bound) - slow).max()
        < model.weights.allowance
    )


def outputs_and_gradients(model, batch: Batch, kernels, **options):
    network = TorchNetwork.of(model.weights)
    network.kernels = kernels
    embedding = torch.tensor(model.weights.embedding).double().requires_grad_()
    classes = torch.arange(batch.texts) % len(model.labels)
    found = torch.cat(
        [o for o in network(embedding[batch.rows], batch, classes, **options) if o is not None]
    )
    (found * torch.linspace(-1, 2, found.numel()).view(found.shape)).sum().backward()
    return [found, embedding.grad, *(parameter.grad for parameter in network.parameters())]


@pytest.mark.parametrize("bound", ["ibp", "window"])
@pytest.mark.parametrize(("epsilon", "clean"), [(1.0, False), (0.4, True)])
@pytest.mark.parametrize("seed", range(8))
def test_kernel_gradients_match_plain_torch(seed, epsilon, clean, bound):
    model, _, tokens = case(seed)
    # Repeated words tie for a maximum, where either gradient is right. Take each row once.
    tokens = [list({model.vocabulary[token]: token for token in text}.values()) for text in tokens]
    batch = Lexicon(model.vocabulary, model.threat, model.punctuation).batch(tokens)
    options = {"bound": bound, "epsilon": epsilon, "clean": clean}
    fast, slow = (
        outputs_and_gradients(model, batch, kernels, **options) for kernels in (True, False)
    )
    torch.testing.assert_close(fast, slow)


@pytest.mark.parametrize("kernels", [True, False])
def test_a_box_is_shrunk_before_its_relu(kernels):
    """The words are 2 and -3, and their swaps -6 and 5. Half-way, the ends are -2 and 1."""
    words = torch.tensor([[2.0], [-3.0], [-6.0], [5.0]])
    one = torch.ones(1, 1)
    batch = Batch(*(np.array(a, np.int32) for a in (range(4), range(3), [2, 3], [0, 1], range(3))))
    rest = (one, Convolutions((1,), 1), batch, range(3), "ibp", 0.5)
    best = (
        gradients.pooled(words, one, 0 * one[0], *rest) if kernels else plain.pooled(words, *rest)
    )
    assert best[..., 0].T.tolist() == [[2, 0, 2], [0, 0, 1]]


@pytest.mark.parametrize("bound", ["ibp", "window"])
def test_threads_change_no_bit(monkeypatch, bound):
    rng = random.Random(0)
    model = next(
        m
        for m in map(random_model, range(50))
        if m.weights.tensors["filters.weight"].shape > (100, 32)
    )
    tokens = [model.tokens(random_text(rng, 20)) for _ in range(300)]
    batch = Lexicon(model.vocabulary, model.threat, model.punctuation).batch(tokens)
    found = []
    for count in (1, 2, 3):
        monkeypatch.setattr(threads, "workers", lambda _, count=count: count)
        margins = model.evaluator.margins(batch, np.zeros(300, int), bound)
        slopes = outputs_and_gradients(model, batch, True, bound=bound, epsilon=0.7)
        found.append([torch.tensor(margins), *slopes])
    for other in found[1:]:
        torch.testing.assert_close(found[0], other, rtol=0, atol=0)


def test_a_part_that_fails_on_another_thread_fails_the_call(monkeypatch):
    def kernel(worker, count):
        if worker == count - 1:
            raise MemoryError

    monkeypatch.setattr(threads, "workers", lambda _: 2)
    with pytest.raises(MemoryError):
        threads.share(kernel, 0)


def cancelling_model(gap):
    """Two large activations whose difference, less `gap`, is the margin. Float32 loses it."""

    tensors = {
        "embedding": [[0, 0], [2**24, 0.75], [2**24, 0.25]],
        "project.weight": [[1, 1], [1, 0]],
        "project.bias": [0, 0],
        "filters.weight": [[1, -1]],
        "filters.bias": [0],
        "hidden.weight": [[1]],
        "hidden.bias": [0],
        "output.weight": [[0], [1]],
        "output.bias": [gap, 0],
    }
    table = build_table("toy", [("small", ["large"])])
    return model_from(tensors, Convolutions((1,), 1), ["large", "small"], table)


@pytest.mark.parametrize(
    ("bound", "verdict"), [("ibp", "unknown"), ("window", "unknown"), ("exact", "falsified")]
)
def test_a_margin_that_float32_would_lose_makes_no_certificate(bound, verdict):
    model = cancelling_model(0.5)
    assert model.scores(["small", "large"]).argmax(1).tolist() == [0, 1]
    assert (
        next(
            Certifier(model, model.threat, Options(bound=bound)).decide([Item(0, "small", 0)])
        ).verdict
        == verdict
    )


def test_a_margin_inside_the_allowance_is_unknown():
    model = cancelling_model(0.75)  # The swap ties, and a tie goes to class 0.
    record = next(Certifier(model, model.threat, Options()).decide([Item(0, "small", 0)]))
    assert (record.verdict, record.details["reason"]) == ("unknown", "a margin is too near zero")


@pytest.mark.parametrize("name", ["embedding", "filters.weight", "hidden.bias"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_weights_that_are_not_finite_certify_nothing(name, value):
    model = random_model(1)
    model.weights.tensors[name].flat[-1] = value
    texts = [word for word, synonyms in model.threat.table.synonyms.items() if synonyms]
    records = Certifier(model, model.threat, Options()).decide(
        [Item(0, text, None) for text in texts]
    )
    assert {record.verdict for record in records} == {"unknown"}
