"""Smoothed transformers, from training to verdicts."""

import numpy as np
import pytest
import torch

import textattack_certified as tac
from benchmarks.dense import padded_options
from textattack_certified.data.demo import demo_rows
from textattack_certified.kernels.batch import Batch
from textattack_certified.labels import Labels
from textattack_certified.models.loading import load_model
from textattack_certified.synonyms.entries import build_table
from textattack_certified.threats.model import ThreatModel
from textattack_certified.training.stages import leads
from textattack_certified.unit.encoder import Encoder
from textattack_certified.unit.gaussian import GaussianModel
from textattack_certified.unit.training.probe import Probe
from textattack_certified.unit.training.text_vectors import TextVectors, farthest_swaps
from textattack_certified.unit.training.trainer import SmoothedTrainer

from ..toys import PLAIN_REVIEWS, every_string, tiny_encoder

KINDS = ["substitution", "gaussian"]


def record_calls(monkeypatch, owner, method):
    """A list to which each call of the method adds its arguments."""
    calls = []
    real = getattr(owner, method)

    def recording(self, *arguments):
        calls.append(arguments)
        return real(self, *arguments)

    monkeypatch.setattr(owner, method, recording)
    return calls


@pytest.mark.parametrize("kind", KINDS)
def test_certificates_carry_their_evidence(request, kind):
    model = tac.load(request.getfixturevalue(kind))
    results = tac.certify(model, PLAIN_REVIEWS[:100], sample=30, confidence=0.99)
    assert results.certified_accuracy > 0.6
    for record in results:
        found = record.details
        assert record.verdict != "certified" or found["p_lower"] >= found["threshold"] >= 0.5
        assert found["votes"] <= found["draws"]
    alone = tac.certify(model, [(r.text, r.label) for r in reversed(results)], confidence=0.99)
    assert [r.details for r in reversed(alone)] == [r.details for r in results]
    predicted = tac.predict(model, PLAIN_REVIEWS[:100], sample=30, confidence=0.99)
    assert [r.prediction for r in predicted] == [r.prediction for r in results]

    fixed = model.certify("the film is good", votes=200, max_swaps=1)
    assert fixed.details["draws"] == 200 and fixed.verdict == "certified"
    assert model.certify("the film is good", "negative", votes=200).verdict == "misclassified"
    assert model.certify("the film is good", votes=3).verdict == "abstained"
    assert model.certify("the film is good", synonyms={"good": ["zork"]}).verdict == "unknown"
    assert model.certify("a good \ud83d film " * 200).prediction is not None


@pytest.mark.parametrize("kind", KINDS)
def test_the_wrappers_vote_is_repeatable(request, textattack, kind):
    wrapper = tac.load(request.getfixturevalue(kind)).wrapper()
    scores = wrapper(["a good film", "a dull plot", "a good film"])
    assert (scores[0] == scores[2]).all() and (scores[1] == wrapper(["a dull plot"])[0]).all()
    assert torch.allclose(scores.sum(1), torch.ones(3).double())


@pytest.mark.parametrize("cap", [None, 1, 2])
@pytest.mark.parametrize("length", [40, 9])
def test_needed_radius_is_the_farthest_string(encoder, cap, length):
    entries = {"good": ["fine", "superlative"], "zyxt": ["good", "qq", "straße"], "film": ["x"]}
    threat = ThreatModel.of(build_table("toy", entries.items()), cap)
    pretrained = Encoder.pretrained(encoder, 2, "mean", length, 0)
    model = GaussianModel.untrained(pretrained, 0.5, Labels([0, 1]), threat)
    assert len(model.encoder.pieces(["superlative"])[0]) > 1
    text = "Good, ZYXT jkj good film zyxt!"

    def vectors(string):
        return model.encoder.embedding[model.encode(string)[0]].double()

    # The subtraction fails if any swap changes the number of tokens.
    farthest = max(
        (vectors(string) - vectors(text)).norm().item() for string in every_string(threat, text)
    )
    needed = model.requirement(text, threat).details["needed_radius"]
    assert farthest <= needed <= farthest * (1 + 1e-6)
    assert (len(vectors(text)) == length) == (length == 9)


def test_certifying_adds_noise_of_the_stated_size(gaussian, monkeypatch):
    model = load_model(gaussian)
    seen = record_calls(monkeypatch, GaussianModel, "represent")
    model.votes("the film is good", 0, "certify")(400)
    rows, _ = model.encode("the film is good")
    noisy = torch.cat([vectors for (vectors,) in seen])
    noise = (noisy - model.encoder.embedding[rows])[:, 1:-1]
    assert noise.std(0).mean().item() == pytest.approx(model.sigma, rel=0.02)
    assert noise.mean().abs() < 0.02 * model.sigma


def test_gaussian_training_sees_the_noise(unit_settings, tmp_path, monkeypatch):
    seen = record_calls(monkeypatch, GaussianModel, "represent")
    settings = unit_settings | {"epochs": 1, "held_out": 0, "sigma": 0.25, "eibc_steps": 0}
    tac.train("unit-gaussian", out=tmp_path, sample=128, **settings)
    vectors, masks = seen[-1]
    noisy, clean = vectors.detach().chunk(2)
    mask, _ = masks.chunk(2)
    noise = (noisy - clean)[mask]
    assert (noise.abs().sum(1) == 0).sum() == 2 * len(mask)  # The special tokens alone.
    assert noise[noise != 0].std().item() == pytest.approx(0.25, rel=0.05)


@pytest.mark.parametrize("loss", ["dr", "cross-entropy"])
def test_substitution_training_sees_the_noise(unit_settings, tmp_path, monkeypatch, capsys, loss):
    calls = record_calls(monkeypatch, Encoder, "pieces")
    rows = [("Good", 1), ("Bad", 0)] * 30
    settings = unit_settings | {"data": rows, "epochs": 1, "held_out": 0, "loss": loss}
    tac.train("unit-substitution", out=tmp_path, **settings)
    seen = {text for (texts,) in calls for text in texts}
    assert {"fine", "nice", "lousy"} <= seen and ("Good" in seen) == (loss == "dr")
    log = capsys.readouterr().err
    assert log.index("can certify at most 100.0%") < log.index("epoch 1/1")


@pytest.mark.parametrize("family", ["distilbert", "roberta"])
@pytest.mark.parametrize("kind", KINDS)
def test_other_encoders_and_three_classes(unit_settings, tmp_path, monkeypatch, family, kind):
    monkeypatch.setattr("textattack_certified.unit.training.trainer._has_bfloat16", lambda _: True)
    rows = [("a good film", "up"), ("a bad film", "down"), ("the plot", "flat")] * 10
    settings = unit_settings | {"data": rows, "epochs": 25, "pooling": "first", "precision": "auto"}
    settings |= {
        "encoder": tiny_encoder(tmp_path / family, family),
        "held_out": 0,
        "learning_rate": 1e-2,
    }
    extra = {"eibc_steps": 50, "sigma": 0.05, "gamma": 0} if kind == "gaussian" else {}
    model = tac.train(f"unit-{kind}", out=tmp_path / "model", **settings, **extra)
    assert model.history[-1]["loss"] < model.history[1]["loss"]
    assert model.certify("a good film " * 40).details["threshold"] >= 0.5 and len(model.labels) == 3


class Keywords:
    """A cased black box: it says 1 for the lower-case words in `liked`."""

    model = None

    def __init__(self, liked):
        self.liked = liked

    def __call__(self, texts):
        return np.array(
            [[0.0, 3.0] if set(text.split()) & self.liked else [3.0, 0.0] for text in texts]
        )


def test_any_wrapper_can_be_smoothed():
    table = {"good": ["fine", "nice", "meh"]}
    box = Keywords({"good", "fine", "nice"})
    model = tac.smooth(box, synonyms=table, labels=["no", "yes"])
    for text in ("Good film", "MEH film"):
        record = model.certify(text, votes=2000)
        assert (record.prediction, record.verdict) == ("yes", "certified")
        assert record.details["votes"] == pytest.approx(1500, abs=80)
    tied = tac.smooth(Keywords({"good", "fine"}), synonyms=table).certify("good film")
    assert (tied.verdict, tied.prediction) == ("abstained", None)


def test_a_black_box_just_below_the_threshold_is_rarely_certified():
    """Against the wider table q is 1/4, and the vote is exactly at the threshold of 3/4."""
    from textattack_certified.smoothing.substitution import PerturbationSets

    model = tac.smooth(Keywords({"a", "b", "c"}), synonyms={"a": ["b"]})
    arrays = (np.array([0, 1, 0, 0, 1]), np.array([0, 4, 8]), np.array([0, 1, 2, 3, 0, 1, 3, 4]))
    model._classifier.noise.sets = PerturbationSets(list("abcde"), *arrays)
    texts = [(f"a {number}", 1) for number in range(300)]
    for voting in ({"votes": 150}, {"max_votes": 150}):
        results = tac.certify(model, texts, confidence=0.9, **voting)
        assert results[0].details["threshold"] == pytest.approx(0.75)
        assert results.certified_accuracy <= 0.1 < results.clean_accuracy


def test_a_success_on_noise_is_not_a_counterexample(textattack):
    """The vote is 60% right on every string, so the wrapper's small vote often errs."""
    words = [f"w{number}" for number in range(20)]
    model = tac.smooth(Keywords(set(words[:12])), synonyms=dict.fromkeys(words, words))
    results = tac.attack(
        model, [(f"{word} film", 1) for word in words], search="greedy", confidence=0.99
    )
    assert results.summary["verdicts"]["falsified"] == 0
    assert sum("not confirmed" in record.details.get("reason", "") for record in results) > 5


def test_the_textattack_trainer_uses_the_dr_loss(textattack, tmp_path):
    from textattack_certified.blackbox.huggingface.saved import load_classifier

    model, tokenizer, _ = load_classifier(tiny_encoder(tmp_path / "hf", "bert", classes=2))
    rows = [(row["text"], int(row["label"] == "positive")) for row in demo_rows("demo:train")[:64]]
    data = textattack.datasets.Dataset(rows)
    calls = []
    loss = tac.DRLoss()
    loss.register_forward_hook(
        lambda _, given, value: calls.append((given[0] - given[1]).norm().item())
    )
    before = model.classifier.weight.clone()
    arguments = textattack.TrainingArgs(
        num_epochs=1,
        per_device_train_batch_size=16,
        num_warmup_steps=0,
        output_dir=str(tmp_path / "out"),
    )
    wrapper = textattack.models.wrappers.HuggingFaceModelWrapper(model, tokenizer)
    tac.DRTrainer(
        wrapper, "classification", None, data, data, arguments, synonyms="starter", loss=loss
    ).train()
    assert len(calls) == 4 and min(calls) > 0 and not torch.equal(before, model.classifier.weight)


def test_the_farthest_swaps_are_those_of_a_padded_table():
    rng = np.random.default_rng(0)
    sizes = [0, 3, 1, 0, 5]
    others = rng.integers(12, size=sum(sizes), dtype=np.int32)
    starts = np.cumsum([0, *sizes], dtype=np.int32)
    batch = Batch(np.arange(12), starts, others, np.arange(5), np.array([0, 5]))
    vectors = torch.tensor(rng.normal(size=(12, 4)), requires_grad=True)
    options = vectors[padded_options(batch)]
    plain = (options - options[:, :1]).square().sum(2).amax(1)
    found = farthest_swaps(vectors, batch)
    torch.testing.assert_close(found, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.sum(), vectors) for each in (found, plain))
    )


def test_the_encoders_quick_kernels_agree_with_torchs_own(encoder):
    network = Encoder.pretrained(encoder, 2, "mean", 40, 0).eval()
    vectors = network.embedding[torch.arange(14).view(2, 7)]
    mask = torch.arange(7) < torch.tensor([[7], [4]])
    plain = network(vectors, mask).detach()
    with torch.no_grad():
        torch.testing.assert_close(network(vectors, mask), plain, atol=1e-5, rtol=0)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(network(vectors, mask).float(), plain, atol=0.05, rtol=0)


def test_the_probe_learns_word_vectors_that_the_encoder_can_use(unit_settings, tmp_path):
    settings = unit_settings | {"eibc_steps": 100, "sigma": 0.1, "embedding_rate": 0}

    def trained(name, **own):
        tac.train("unit-gaussian", out=tmp_path / name, **settings | own)
        return load_model(tmp_path / name).encoder.embedding

    learnt = trained("learnt", probe_epochs=12)
    assert torch.equal(learnt, trained("brief", probe_epochs=12, epochs=1))
    assert not torch.equal(learnt, trained("without", epochs=1))
    results = tac.certify(tmp_path / "learnt", PLAIN_REVIEWS[:100], sample=30, confidence=0.99)
    assert results.certified_accuracy > 0.6


@pytest.mark.parametrize("kind", KINDS)
def test_steps_per_epoch_cuts_an_epoch_short_and_never_lengthens_it(
    kind, unit_settings, tmp_path, monkeypatch
):
    calls = record_calls(monkeypatch, SmoothedTrainer, "_step")
    settings = unit_settings | {"data": PLAIN_REVIEWS[:50], "epochs": 2, "batch_size": 10}
    settings |= {"eibc_steps": 0} if kind == "gaussian" else {}

    def steps(limit):
        calls.clear()
        tac.train(f"unit-{kind}", out=tmp_path / str(limit), **settings, steps_per_epoch=limit)
        return [(step.epoch, step.index, step.done) for (step,) in calls]

    assert steps(2) == [(0, 0, 0), (0, 1, 0.25), (1, 0, 0.5), (1, 1, 0.75)]
    assert steps(1000) == steps(None)


def test_the_probes_shift_has_the_needed_length_and_lowers_the_margin():
    torch.manual_seed(0)
    probe = Probe(8, 3)
    mask = torch.arange(6) < torch.tensor([[6], [4]])
    inner = torch.tensor([[0, 1, 1, 1, 1, 0], [0, 1, 1, 0, 0, 0]]).bool()
    texts = TextVectors(torch.randn(2, 6, 8), mask, inner, torch.tensor([0.1, 0.04]))
    classes = torch.tensor([2, 0])
    shifted = probe.shifted(texts.clean, texts, classes, 0.5)
    shift = shifted - texts.clean
    torch.testing.assert_close(shift.flatten(1).norm(dim=1), texts.needed / 2)
    assert not shift[~inner].any()
    before, after = (leads(probe(each, mask), classes) for each in (texts.clean, shifted))
    assert (after < before).all()
