"""Several TextCNNs, trained side by side and stored as one."""

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.data.demo import demo_rows
from textattack_certified.textcnn.kernels.evaluator import Evaluator
from textattack_certified.textcnn.kernels.shape import Convolutions
from textattack_certified.textcnn.kernels.weights import Weights
from textattack_certified.textcnn.training import ensemble

WORDS = 11
CLASSES = 3


def random_weights(shape, rng):
    sizes = {
        "project": (5, 4),
        "filters": (shape.terms, 5),
        "hidden": (6, shape.features),
        "output": (CLASSES, 6),
    }
    tensors = {"embedding": rng.normal(size=(WORDS, 4))}
    for name, size in sizes.items():
        tensors[f"{name}.weight"] = rng.normal(size=size)
        tensors[f"{name}.bias"] = rng.normal(size=shape.features if name == "filters" else size[0])
    return Weights(shape, tensors)


@pytest.mark.parametrize("widths", [(1,), (1, 2, 3), (4, 2)])
def test_the_merged_network_gives_the_mean_of_its_members_logits(widths):
    rng = np.random.default_rng(0)
    members = [random_weights(Convolutions(widths, 3), rng) for _ in range(3)]
    whole = ensemble.merged(members)
    texts = [rng.integers(WORDS, size=length, dtype=np.int32) for length in (0, 1, 2, 9)]
    assert whole.fits(WORDS, CLASSES)
    expected = np.mean([Evaluator(member).logits(texts) for member in members], axis=0)
    np.testing.assert_allclose(Evaluator(whole).logits(texts), expected, atol=1e-9)


def test_an_ensemble_is_certified_and_checked_as_one_network(tmp_path, monkeypatch):
    members = []

    def merged(given, real=ensemble.merged):
        members.extend(given)
        return real(given)

    monkeypatch.setattr(ensemble, "merged", merged)
    model = tac.train("demo", out=tmp_path / "model", ensemble=2, epochs=4)
    first, second = members
    assert not any(np.array_equal(first.tensors[k], second.tensors[k]) for k in first.tensors)

    rows = [(row["text"], row["label"]) for row in demo_rows("demo:test")][:60]
    results = tac.certify(tmp_path / "model", rows, out=tmp_path / "results")
    certified = results.summary["certified_accuracy"]
    assert certified > 0.7
    assert model.history[-1]["certified_accuracy"] == pytest.approx(certified, abs=0.15)
    assert not tac.check(tmp_path / "results").failures
