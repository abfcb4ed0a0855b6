"""What a GPU would run, on the CPU: groups of tokens, running out of memory, and TF32."""

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import textattack_certified as tac
from textattack_certified.models.token_limit import TokenLimit
from textattack_certified.support.errors import is_out_of_memory
from textattack_certified.textcnn.kernels import plain
from textattack_certified.textcnn.kernels.network import TorchNetwork
from textattack_certified.textcnn.training import trainer as textcnn
from textattack_certified.unit.encoder import Encoder

# With nothing random in a step, its gradient does not depend on how the batch is cut up.
QUIET = {"dropout": 0, "epochs": 1, "sample": 70, "batch_size": 35, "held_out": 0.2}


def assert_same_training(one, other):
    figures, others = (tac.load(folder).history[-1] for folder in (one, other))
    assert figures["loss"] == pytest.approx(others["loss"], rel=1e-4)
    assert figures["clean_accuracy"] == others["clean_accuracy"]
    left, right = (load_file(folder / "model.safetensors") for folder in (one, other))
    gaps = np.concatenate([np.abs(left[name] - right[name]).ravel() for name in left])
    # Adam turns a gradient that is zero but for rounding into a step of either sign.
    assert np.quantile(gaps, 0.99) < 1e-5


def small_memory(monkeypatch, tokens):
    """The plain path runs out of memory above so many tokens. Returns the sizes that fitted."""
    pooled = plain.pooled
    sizes = []

    def limited(projected, filters, shape, batch, *rest):
        size = batch.texts * np.diff(batch.offsets).max()
        if size > tokens:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        sizes.append(size)
        return pooled(projected, filters, shape, batch, *rest)

    monkeypatch.setattr(plain, "pooled", limited)
    return sizes


@pytest.mark.parametrize("threat", [None, "starter,inner-typos"])
@pytest.mark.parametrize(("limit", "memory"), [(150, 10**6), (8192, 150)])
def test_training_in_groups_equals_the_kernels(
    threat, limit, memory, tmp_path, monkeypatch, capsys
):
    options = QUIET | {"eibc_steps": 5, "ramp": 0, "threat": threat}
    tac.train("demo", out=tmp_path / "kernels", device="cpu", **options)
    monkeypatch.setattr(TorchNetwork, "uses_kernels", False)
    monkeypatch.setattr(textcnn, "_PLAIN_TOKENS_AT_ONCE", limit)
    sizes = small_memory(monkeypatch, memory)
    tac.train("demo", out=tmp_path / "plain", **options)
    assert len(sizes) > 6 and max(sizes) <= 150
    assert ("Memory ran out" in capsys.readouterr().err) == (memory < limit)
    assert_same_training(tmp_path / "kernels", tmp_path / "plain")


@pytest.mark.parametrize("recipe", ["unit-substitution", "unit-gaussian"])
def test_a_transformer_starts_its_step_again(recipe, unit_settings, tmp_path, monkeypatch, capsys):
    options = unit_settings | QUIET | {"nu": 0, "learning_rate": 1e-3}
    if recipe == "unit-gaussian":
        options |= {"sigma": 1e-9, "gamma": 0, "eibc_steps": 5}
    tac.train(recipe, out=tmp_path / "whole", **options)
    forward = Encoder.forward
    calls = []

    def failing(encoder, vectors, mask=None):
        """The third call comes after a group of the same step has left its gradient."""
        calls.append(len(vectors))
        if len(calls) in (1, 3):
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return forward(encoder, vectors, mask)

    monkeypatch.setattr(Encoder, "forward", failing)
    tac.train(recipe, out=tmp_path / "halved", **options)
    assert capsys.readouterr().err.count("Memory ran out") == 2
    assert_same_training(tmp_path / "whole", tmp_path / "halved")


def test_certifying_halves_its_groups(robust, monkeypatch):
    expected = list(tac.certify(robust, "demo:test"))
    sizes = small_memory(monkeypatch, 200)
    assert list(tac.certify(robust, "demo:test", device="cpu:0")) == expected
    assert len(sizes) > 10


def test_a_text_that_never_fits_is_refused(robust, monkeypatch):
    small_memory(monkeypatch, 3)
    with pytest.raises(tac.InputError, match="single text of 5 tokens.*device=.cpu"):
        tac.certify(robust, ["a good film", "a very very good film"], device="cpu:0")


def test_only_a_lack_of_memory_is_retried():
    def allocate(groups):
        return torch.empty(2**60 if len(groups) == 1 else 1, dtype=torch.uint8), groups

    _, groups = TokenLimit(100).run([3, 5], allocate)
    assert [group.tolist() for group in groups] == [[1], [0]]
    with pytest.raises(RuntimeError, match="size"):
        TokenLimit(100).run([3, 5], lambda _: torch.ones(2) + torch.ones(3))


def test_torchs_own_class_is_a_lack_of_memory_whatever_it_says():
    assert is_out_of_memory(torch.OutOfMemoryError("no room"))
    assert not is_out_of_memory(RuntimeError("no room"))


def test_an_unusable_device_is_refused_before_training(cli, tmp_path):
    refused = cli("train", "demo", "--out", tmp_path / "m", "--device", "nowhere", status=2)
    assert "Leave out --device" in refused.output and "Training on" not in refused.output
