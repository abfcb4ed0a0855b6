"""Training never saves broken weights, works after a fork, and takes tables with capitals."""

import os
import shutil
import sys

import numpy as np
import pytest
import torch

import textattack_certified as tac
from textattack_certified.models.methods import methods
from textattack_certified.synonyms.entries import table_of_answers
from textattack_certified.training import recipe as config
from textattack_certified.training.recipe import recipe_parts

from ..toys import run

QUICK = {"epochs": 1, "sample": 60}


@pytest.fixture
def quick_settings(request):
    """For a recipe's name, settings under which it trains in a moment."""

    def settings(recipe):
        if not recipe.startswith("unit"):
            small = {"data": "demo:train", "synonyms": "starter", "vectors": "random"}
            return QUICK | small | {"eibc_steps": 2, "filters": 8, "hidden": 8}
        own = {"eibc_steps": 2} if recipe == "unit-gaussian" else {}
        few_votes = {"max_held_out": 2, "held_out_votes": 10}
        return request.getfixturevalue("unit_settings") | QUICK | few_votes | own

    return settings


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def test_every_method_has_a_trainer():
    assert all(method.trainer for method in methods() if method.recipes)
    assert len(recipe_parts()) == 7


@pytest.mark.parametrize("recipe", ["normal", "paper/ibp", "unit-substitution", "unit-gaussian"])
@pytest.mark.parametrize("held_out", [0, 0.1])
def test_a_last_step_that_overflows_replaces_no_model(
    tmp_path, robust, quick_settings, recipe, held_out
):
    """There is one step, so the only loss that training sees is finite."""
    folder = shutil.copytree(robust, tmp_path / "model")
    before = files_of(folder)
    settings = quick_settings(recipe) | {"batch_size": 100, "held_out": held_out}
    with pytest.raises(tac.InputError, match="diverged.*not finite"):
        tac.train(recipe, out=folder, overwrite=True, **settings | {"learning_rate": 1e60})
    assert files_of(folder) == before


def test_a_broken_row_that_no_loss_reads_is_not_saved(tmp_path, quick_settings, monkeypatch):
    from textattack_certified.textcnn.training.trainer import TextCNNTrainer

    def finish_badly(trainer, finish=TextCNNTrainer.finish):
        trainer.state()["model.embedding"][-1, 0] = torch.inf
        return finish(trainer)

    monkeypatch.setattr(TextCNNTrainer, "finish", finish_badly)
    with pytest.raises(tac.InputError, match="embedding holds weights that are not finite"):
        tac.train("normal", out=tmp_path, **quick_settings("normal"))
    assert not files_of(tmp_path)


FORKING = """
import multiprocessing, sys, tempfile
import textattack_certified as tac
from textattack_certified.kernels import threads

threads._WORTH_SHARING = 0  # Even this small model then runs on both threads.

def certify():
    return [record.verdict for record in tac.certify(sys.argv[1], "demo:test", bound="window")]

def train():
    with tempfile.TemporaryDirectory() as folder:
        model = tac.train("demo", out=folder, epochs=1, eibc_steps=5, sample=200, hidden=512)
        return model.history[-1]["loss"], model.predict("a good film").prediction

def in_a_fork(job):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(job).get(timeout=400)

assert threads.workers(1) == 2
assert certify() == in_a_fork(certify)
assert "torch" not in sys.modules
first = in_a_fork(train)
for loss, prediction in (train(), in_a_fork(train)):
    assert abs(loss - first[0]) < 1e-4 and prediction == first[1]
assert threads.workers(1) == 2
print("the forks agree")
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_forked_after_a_run_on_two_threads_gives_the_same(robust):
    two = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "2")
    assert "the forks agree" in run(sys.executable, "-c", FORKING, robust, env=os.environ | two)


ROWS = [("A Good film", "yes"), ("A Bad film", "no"), ("a good film", "yes"), ("Apple", "no")] * 16
ANSWERS = {"Good": ["Fine", "GREAT"], "good": ["Nice"], "Bad": ["Poor"], "Apple": ["apple"]}
SPELLED = table_of_answers("capitals", ANSWERS | {"A": [], "a": [], "film": []}, as_spelled=True)


def test_a_textcnn_trains_on_answers_as_they_are_spelled(tmp_path):
    model = tac.train("demo", out=tmp_path, data=ROWS, synonyms=SPELLED, epochs=20)
    assert [model.certify(*row).verdict for row in ROWS[:4]] == ["certified"] * 4
    assert model.predict("A GREAT film").prediction == "yes"
    assert model.predict("A Poor film").prediction == "no"


def test_a_word_without_a_vector_starts_at_its_capitalised_synonyms(tmp_path):
    from textattack_certified.textcnn.training.embedding import initial_embedding
    from textattack_certified.threats.model import ThreatModel

    (tmp_path / "vectors.txt").write_text("fine 1 0\ngreat 0 1\nnice 2 2\nfilm 9 9\n")
    settings = {"vectors": str(tmp_path / "vectors.txt"), "rescale_vectors": False}
    recipe = config.load_recipe("normal", settings)
    vocabulary, vectors = initial_embedding(
        recipe, [["Good", "film"]], np.array([0]), ThreatModel(SPELLED)
    )
    assert vectors[vocabulary["Good"]].tolist() == [1, 1]


def test_unit_gaussian_trains_on_answers_as_they_are_spelled(tmp_path, quick_settings):
    settings = quick_settings("unit-gaussian") | {"data": ROWS, "synonyms": SPELLED}
    radii = []
    for steps in (0, 60):
        model = tac.train(
            "unit-gaussian", out=tmp_path / str(steps), **settings | {"eibc_steps": steps}
        )
        radii.append(model.certify("A Bad film", votes=10).details["needed_radius"])
    assert radii[1] < radii[0] / 2  # EIBC has brought "Poor" near "Bad".
