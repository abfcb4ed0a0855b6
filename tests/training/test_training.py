"""Losses, optimisers, recipes and the four methods."""

import json
import math
from collections import Counter

import numpy as np
import pytest
import torch

import textattack_certified as tac
from textattack_certified.kernels import threads
from textattack_certified.kernels.batch import Batch, Slots
from textattack_certified.synonyms.sources import load_table
from textattack_certified.textcnn.training.dropout import RareDropout
from textattack_certified.textcnn.training.embedding import names
from textattack_certified.textcnn.training.trainer import schedule
from textattack_certified.training.eibc.stage import BoxPenalty, eibc_gradient
from textattack_certified.training.recipe import load_recipe, shipped_recipes
from textattack_certified.training.sparse_adam import SparseAdam
from textattack_certified.training.stages import DenseAdam, flat_then_cosine

TINY = {
    "data": "demo:train",
    "synonyms": "starter",
    "vectors": "random",
    "filters": 32,
    "projection": 32,
    "hidden": 32,
}


@pytest.mark.parametrize(("p", "box", "near"), [(1, 7, 2), (2, 5, math.sqrt(2)), (math.inf, 4, 1)])
def test_eibc_loss_by_hand(p, box, near):
    synonyms = torch.tensor([[[3.0, 1], [-1, -4], [50, 50]]])
    strangers = torch.tensor([[[1.0, 1], [20, 0]]])
    mask = torch.tensor([[True, True, False]])
    loss = tac.EIBCLoss(alpha=10, p=p)(torch.zeros(1, 2), synonyms, strangers, mask)
    assert loss.item() == pytest.approx(box - (near + 10) / 2 + 10)


@pytest.mark.parametrize("stiffness", [0, 0.5])
@pytest.mark.parametrize("p", [1, 2, math.inf])
def test_eibc_kernel_matches_the_module(p, stiffness):
    rng = np.random.default_rng(0)
    vectors = torch.tensor(rng.normal(size=(12, 39)))
    starts = np.array([0, 2, 2, 5, 6], np.int32)
    others = np.array([4, 1, 5, 6, 0, 4], np.int32)
    batch = Batch(np.arange(8), starts, others, np.array([0, 1, 2, 2, 3, 0, 0]), np.array([0, 7]))
    loss = tac.EIBCLoss({1: 44, 2: 8.8, math.inf: 3.3}[p], p)
    strangers = rng.integers(8, 12, (4, 3))
    fast, plain = (
        eibc_gradient(loss, vectors, batch, strangers, stiffness, k) for k in (True, False)
    )
    assert fast[0] == pytest.approx(plain[0]) and plain[1][8:].any()
    torch.testing.assert_close(fast[1], plain[1])


@pytest.mark.parametrize("size", [5, 64, 71, 130])
def test_eibc_kernel_gives_the_same_bits_on_any_threads(monkeypatch, size):
    rng = np.random.default_rng(size)
    vectors = torch.tensor(rng.normal(size=(12, size)))
    strangers = rng.integers(8, 12, (4, 3))
    starts = np.array([0, 2, 2, 5, 6], np.int32)
    others = np.array([4, 1, 5, 6, 0, 4], np.int32)
    batch = Batch(np.arange(8), starts, others, np.arange(4), np.array([0, 4]))
    job = (tac.EIBCLoss(1.2 * size), vectors, batch, strangers)
    alone = eibc_gradient(*job)
    torch.testing.assert_close(alone[1], eibc_gradient(*job, kernels=False)[1])
    monkeypatch.setattr(threads, "workers", lambda _: 3)
    torch.testing.assert_close(eibc_gradient(*job), alone, rtol=0, atol=0)


def test_l2_decay_leaves_no_subnormal_number_and_spares_the_weights_in_use():
    """Only the first weight has a gradient, which holds it near 1."""
    start = torch.linspace(1, -1, 50) * torch.logspace(0, -3, 50)
    ours = start.clone().requires_grad_()
    plain = start.clone().requires_grad_()
    our_adam = DenseAdam([ours], 1e-2, decoupled=False, clip=0)
    plain_adam = torch.optim.Adam([plain], 1e-3, weight_decay=1e-2)
    for _ in range(2000):
        ((ours[0] - 1).square() + (plain[0] - 1).square()).backward()
        our_adam.step(1e-3)
        plain_adam.step()
        plain_adam.zero_grad()

    def has_subnormals(*tensors):
        sizes = torch.cat([tensor.flatten() for tensor in tensors]).abs()
        return sizes[sizes > 0].min() < torch.finfo(torch.float32).tiny

    assert has_subnormals(plain)
    assert not has_subnormals(ours, *our_adam.state().values())
    torch.testing.assert_close(ours, plain)


def test_dr_loss_by_hand():
    clean = torch.tensor([[2.0, 0], [0, 1]])
    perturbed = torch.tensor([[2.0, 4], [0, 1.5]])
    labels = torch.tensor([0, 0])
    head = torch.nn.Identity()
    entropy = torch.nn.functional.cross_entropy(perturbed, labels)
    loss = tac.DRLoss(nu=0, alpha=0.7, beta=2, xi=0.6)(clean, perturbed, head, labels)
    assert loss.item() == pytest.approx(entropy.item() + 2 * (4 - 0.7 * 2 - 0.6 + 0) / 2)
    torch.manual_seed(0)
    assert tac.DRLoss(nu=0.5, alpha=0.7, beta=2, xi=0.6)(clean, perturbed, head, labels) != loss


def adam_runs(decay, chance, steps):
    """The same gradients through the kernel, the plain path and torch's dense Adam."""
    rng = np.random.default_rng(0)
    start = torch.tensor(rng.normal(0, 0.4, size=(40, 8)), dtype=torch.float32)
    dense = start.clone()
    adam = torch.optim.Adam([dense], 1e-3, weight_decay=decay)
    sparse = [SparseAdam(start.clone(), decay, kernels) for kernels in (True, False)]
    for _ in range(steps):
        rows = np.flatnonzero(rng.random(40) < chance).astype(np.int32)
        rows = np.concatenate([rows, rows[:2]])
        gradient = torch.tensor(rng.normal(0, 0.01, size=(len(rows), 8)), dtype=torch.float32)
        dense.grad = torch.zeros_like(dense).index_add_(0, torch.tensor(rows), gradient)
        adam.step()
        for optimiser in sparse:
            optimiser.read(rows)
            optimiser.step(rows, gradient.clone(), 1e-3)
    for optimiser in sparse:
        optimiser.catch_up_all()
    torch.testing.assert_close(sparse[0].weight, sparse[1].weight, atol=1e-5, rtol=1e-4)
    return start, sparse[0].weight, dense


@pytest.mark.parametrize("decay", [0, 1e-4])
def test_sparse_adam_is_adam_when_every_row_is_touched(decay):
    _, sparse, dense = adam_runs(decay, 1.1, 30)
    torch.testing.assert_close(sparse, dense)


def test_sparse_adam_catches_up_on_missed_steps():
    start, sparse, dense = adam_runs(1e-4, np.geomspace(1e-4, 0.5, 40), 600)
    assert dense[0].abs().mean() < start[0].abs().mean() / 2  # Dense Adam pulls rare rows to zero.
    assert (sparse - dense).norm() < 0.3 * (start - dense).norm()


def test_the_rate_is_flat_and_then_a_cosine():
    assert [flat_then_cosine(done, 0.5) for done in (0, 0.5, 0.75, 1)] == pytest.approx(
        [1, 1, 0.5, 0]
    )


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_are_valid(name):
    recipe = load_recipe(name)
    if not recipe.method.startswith(("unit", "filter")):
        assert recipe.bound == ("ibp" if name.startswith("paper/") else "window")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 3}, "nearest valid name is 'epochs'"),
        ({"dropout": 1.5}, "'dropout' cannot be '1.5'.*less than 1"),
        ({"p": 3}, "1, 2 or 'inf'"),
        ({"epochs": 0}, "greater than or equal to 1"),
        ({"method": "eibc_ibp"}, "nearest valid name is 'eibc-ibp'"),
    ],
)
def test_bad_recipes_are_refused(settings, message):
    with pytest.raises(tac.InputError, match=message):
        load_recipe("eibc-ibp", settings)


def test_a_recipe_file_extends_a_shipped_one(tmp_path):
    (tmp_path / "own.toml").write_text('extends = "paper/ibp"\np = inf\n')
    recipe = load_recipe(tmp_path / "own.toml")
    assert (recipe.p, recipe.epochs, recipe.hidden) == ("inf", 60, 600)


def test_each_defence_beats_normal_training(tmp_path):
    found = {}
    for name in ("normal", "ibp", "eibc-normal", "eibc-ibp"):
        model = tac.train(name, out=tmp_path / name, epochs=6, eibc_steps=150, **TINY)
        found[name] = tac.certify(model, "demo:test").certified_accuracy
        assert {"loss", "clean_accuracy", "certified_accuracy"} <= model.history[-1].keys()
    assert found["eibc-ibp"] > 0.85
    assert min(found["ibp"], found["eibc-normal"]) > found["normal"] + 0.1


@pytest.mark.parametrize("name", ["paper/eibc-ibp", "paper/eibc-normal", "paper/ibp"])
def test_the_papers_recipes_train(tmp_path, name):
    rows = [("a good film", 1), ("a bad film", 0), ("great plot", 1), ("awful plot", 0)] * 200
    model = tac.train(name, out=tmp_path, epochs=6, eibc_epochs=2, **TINY | {"data": rows})
    boxes = [epoch["box_size"] for epoch in model.history]
    assert boxes[-1] == boxes[0] if name == "paper/ibp" else boxes[-1] < boxes[0]
    assert max(epoch.get("clean_accuracy", 0) for epoch in model.history) > 0.9


def test_gamma_hides_synonyms_from_training_but_not_from_the_certificate(tmp_path, robust):
    model = tac.train("demo", out=tmp_path, gamma=0.01, averaging=0.2)
    partial, whole = (tac.certify(m, "demo:test", bound="window") for m in (model, robust))
    assert partial.summary["threat_model"] == whole.summary["threat_model"]
    assert partial.certified_accuracy < whole.certified_accuracy


def test_three_classes_in_another_script(tmp_path):
    words = {"хорошо": "अच्छा", "плохо": "बुरा", "так себе": "ठीक"}
    rows = [(f"यह {word} है {n}", label) for label, word in words.items() for n in range(40)]
    model = tac.train("demo", out=tmp_path, data=rows, synonyms={"अच्छा": ["बढ़िया"]}, epochs=30)
    assert sorted(model.labels) == sorted(words)
    assert model.certify("यह अच्छा है", "хорошо").verdict == "certified"
    assert model.certify("यह अच्छा है", synonyms={"अच्छा": ["बुरा"]}).counterexample == "यह बुरा है"


def test_the_default_vectors_come_from_the_hub(tmp_path):
    model = tac.train("eibc-ibp", out=tmp_path, data="demo:train", synonyms="starter", epochs=3)
    assert tac.certify(model, "demo:test").certified_accuracy > 0.8


def test_the_teacher_labels_pieces_by_what_is_in_them():
    from textattack_certified.textcnn.training.linear_teacher import LinearTeacher

    # Only the order of words 1 and 2 tells classes 0 and 1 apart.
    texts = [np.array(text, np.int32) for text in ([1, 2, 5, 5], [2, 1, 5, 5], [3, 5, 5, 5])] * 30
    teacher = LinearTeacher(texts, np.array([0, 1, 2] * 30))
    probabilities = teacher.probabilities([text[:2] for text in texts[:3]] + [texts[0][:0]])
    assert probabilities[:3].argmax(1).tolist() == [0, 1, 2] and probabilities[3].max() < 0.8
    cut = teacher.pieces([np.arange(10)] * 200 + [np.arange(0)], 0.3, np.random.default_rng(0))
    assert {len(piece) for piece in cut} == {0, *range(4, 11)}
    assert all((np.diff(piece) == 1).all() for piece in cut)


def test_rare_dropout_hides_a_word_from_a_whole_text_by_its_rarity():
    texts = [
        np.array([1, 2, 1, 2, 2], np.int32),
        *[np.array([1], np.int32)] * 8,
        np.array([], np.int32),
    ]
    dropout = RareDropout(texts, 3, np.ones(3, bool))
    rng = np.random.default_rng(0)
    firsts = np.stack([dropout(texts, rng)[0] for _ in range(2000)])
    assert {tuple(row) for row in firsts} == {(a, b, a, b, b) for a in (0, 1) for b in (0, 2)}
    assert (firsts[:, :2] == 0).mean(axis=0) == pytest.approx([3 / 12, 3 / 4], abs=0.03)
    assert list(map(len, dropout(texts, rng))) == list(map(len, texts))


def test_a_name_is_dropped_unless_swaps_link_it_to_ordinary_words():
    table = load_table({"jon": ["john"], "fine": ["grant"], "unseen": ["absent"]})
    spellings = Counter({"Jon": 9, "Grant": 5, "fine": 5, "Keaton": 9, "keaton": 1, "The": 3})
    spellings.update({"the": 2, "I'm": 4, "AWFUL": 2})
    assert names(spellings, table) == {"jon", "john", "keaton"}


def test_dropped_names_read_as_unknown_words(tmp_path):
    rows = [(f"{word} by Keaton", word) for word in ("good", "bad")] * 20
    settings = TINY | {"data": rows, "drop_names": True, "rare_dropout": 1}
    model = tac.train("eibc-ibp", out=tmp_path, eibc_steps=20, **settings)
    words = json.loads((tmp_path / "vocabulary.json").read_text())
    assert "by" in words and "keaton" not in words
    assert [model.certify(text).prediction for text, _ in rows[:2]] == ["good", "bad"]


def test_a_recipe_that_uses_no_later_key_resumes_a_first_checkpoint():
    later = {"drop_names", "rare_dropout", "precision", "ensemble"}
    assert not later & load_recipe("paper/ibp").identity().keys()
    assert not {"probe_epochs", "steps_per_epoch"} & load_recipe("unit-gaussian").identity().keys()
    assert load_recipe("paper/ibp", {"rare_dropout": 2}).identity()["rare_dropout"] == 2


def test_the_box_penalty_brings_along_a_synonym_that_no_text_has():
    slots = Slots(np.arange(3, dtype=np.int32), *(np.int32(a) for a in ([0, 0, 1, 1], [0])))
    gaps = []
    for weight in (0, 1):  # Word 0 is pushed away. Word 1 has it as a synonym, and word 2 does not.
        embedding = torch.zeros(3, 4)
        rng = np.random.default_rng(0)
        penalty = BoxPenalty(embedding, [np.array([0, 2])], slots, weight, 1)
        adam = SparseAdam(embedding)
        for _ in range(100):
            adam.step(*penalty.append_to(np.zeros(1, np.int32), torch.ones(1, 4), rng), 0.01)
        assert embedding[0].norm() > 1 and not embedding[2].any()
        gaps.append((embedding[0] - embedding[1]).norm())
    assert gaps[1] < gaps[0] / 4


def test_training_with_a_teacher(tmp_path):
    model = tac.train("demo", out=tmp_path, teacher=True, beta_end=0.6)
    assert tac.certify(model, "demo:test").certified_accuracy > 0.8


@pytest.mark.parametrize(
    ("rows", "classes", "epochs"),
    [(9000, 2, 9), (9000, 16, 9), (9000, 77, 41), (9000, 500, 68), (300, 2, 30), (10**6, 77, 6)],
)
def test_the_automatic_schedule_grows_with_the_classes(rows, classes, epochs):
    assert schedule(load_recipe("eibc-ibp", {}), rows, classes)[0] == epochs
