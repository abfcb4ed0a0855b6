"""Training gives the same weights whatever other threads do, and leaves their random state."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.nn import functional

import textattack_certified as tac
from textattack_certified.training import loop
from textattack_certified.training.generators import OwnGenerator

from ..toys import tiny_encoder


@pytest.fixture(params=["textcnn", "bert", "distilbert", "roberta"])
def train(request, tmp_path, unit_settings):
    """Gives the weights for a seed. Each of these draws for dropout, and UniT for its noise."""
    recipe = "demo"
    settings = {"eibc_steps": 2}
    if request.param != "textcnn":
        (tmp_path / "encoder").mkdir()
        recipe = "unit-gaussian" if request.param == "bert" else "unit-substitution"
        own = {"eibc_steps": 2, "probe_epochs": 1} if request.param == "bert" else {}
        settings = unit_settings | own | {"dropout": 0.2, "max_held_out": 1, "held_out_votes": 5}
        settings["encoder"] = tiny_encoder(tmp_path / "encoder", request.param)

    def weights(name, seed):
        tac.train(recipe, out=tmp_path / name, seed=seed, sample=70, **settings | {"epochs": 1})
        return (tmp_path / name / "model.safetensors").read_bytes()

    return weights


def random_state():
    return pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()])


def test_other_threads_and_training_leave_each_other_alone(train, monkeypatch):
    before = random_state()
    alone = [train(f"alone{seed}", seed) for seed in (0, 1)]
    assert random_state() == before and alone[0] != alone[1]

    drawn = []
    torch.manual_seed(7)
    with ThreadPoolExecutor(2) as trainers, ThreadPoolExecutor(1) as bystander:

        def after_each_step(*_):
            drawn.append(bystander.submit(torch.rand, ()).result())

        monkeypatch.setattr(loop.Checkpoint, "save_if_due", after_each_step)
        assert list(trainers.map(train, ("first", "second"), (0, 1))) == alone
    torch.manual_seed(7)
    assert len(drawn) > 2 and drawn == [torch.rand(()) for _ in drawn]


@pytest.mark.parametrize("mask", [None, "flags", "numbers"])
def test_own_draws_equal_those_of_torch_from_the_same_seed(mask):
    values = torch.linspace(-1, 1, 96).view(2, 2, 4, 6)
    flags = torch.tensor([[True, True, True, False]])
    masks = {None: None, "flags": flags, "numbers": flags.float().log()}

    def draws():
        return [
            torch.nn.Linear(3, 2).weight,
            torch.nn.Embedding(3, 2).weight,
            torch.rand(3),
            torch.rand_like(values),
            torch.randn_like(values),
            functional.dropout(values, 0.3),
            functional.scaled_dot_product_attention(values, -values, values, masks[mask], 0.3),
        ]

    with OwnGenerator() as own:
        own.generator.manual_seed(3)
        found = draws()
    torch.manual_seed(3)
    torch.testing.assert_close(found, draws())
