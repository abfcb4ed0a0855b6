"""Training, certifying and auditing on a stand-in for a GPU."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from scipy.special import ndtri

import textattack_certified as tac
from benchmarks import gpu as benchmark
from textattack_certified.kernels.batch import Batch
from textattack_certified.training import loop
from textattack_certified.training.distillation.teachers import EncoderTeacher
from textattack_certified.training.eibc.stage import eibc_gradient
from textattack_certified.unit import encoder
from textattack_certified.unit.losses import radius_shortfall

from ..stand_in import GPU, StandIn
from ..toys import tiny_encoder
from .test_devices import QUIET, assert_same_training

TEXTS = ["a good film with a fine plot and a great cast", "a bad film"]
AUDIT = {"bound": "exhaustive", "max_swaps": 2, "synonyms": "starter"}


@pytest.fixture
def gpu(monkeypatch, robust, gaussian, substitution):
    with StandIn(monkeypatch) as device:
        yield device


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("classifier"), "bert", classes=2)


def verdicts(results):
    return [(record.prediction, record.verdict, record.counterexample) for record in results]


def test_the_stand_in_refuses_what_a_gpu_refuses(gpu):
    there = torch.ones(3, device="cuda")
    assert (there * torch.tensor(2)).device == GPU and (there + 1).cpu().numpy().sum() == 6
    with pytest.raises(RuntimeError, match="same device"):
        there + torch.ones(3)
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(3)[there.long()]
    with pytest.raises(TypeError, match="numpy"):
        there.numpy()
    gpu.memory = 100
    with pytest.raises(torch.OutOfMemoryError):
        there.repeat(10)


@pytest.fixture(params=["gaussian", "substitution", "audit", "smoothing"])
def job(request, gaussian, substitution, classifier):
    """A model that is loaded from files, and the options that certify it."""
    return {
        "gaussian": (gaussian, {"votes": 60}),
        "substitution": (substitution, {"votes": 60}),
        "audit": (f"hf:{classifier}", AUDIT),
        "smoothing": (f"hf:{classifier}", {"bound": "smoothing", "synonyms": "starter"}),
    }[request.param]


def test_device_cpu_keeps_a_model_off_a_full_gpu(job, gpu):
    model, options = job
    gpu.memory = 0
    on_cpu = tac.certify(model, TEXTS, device="cpu", **options)
    assert tac.load(model).certify(TEXTS[0], device="cpu", **options) == on_cpu[0]
    assert not gpu.largest
    gpu.memory = np.inf
    assert verdicts(tac.certify(model, TEXTS, **options)) == verdicts(on_cpu)
    assert gpu.uploaded > 10_000


@pytest.mark.parametrize("memory", [0, 1000])
def test_a_model_that_does_not_fit_is_not_called_damaged(job, gpu, memory):
    model, options = job
    gpu.memory = memory
    with pytest.raises(tac.InputError, match="too little memory for the model.*device=.cpu"):
        tac.certify(model, TEXTS, **options)


def test_no_other_lack_of_memory_is_called_damage(gaussian, gpu, cli, tmp_path, monkeypatch):
    gpu.memory = 1000
    assert "out of memory" in cli("train", "demo", "--out", tmp_path, status=1).output
    monkeypatch.setattr(encoder, "_transformer", lambda _: torch.empty(2**60, dtype=torch.uint8))
    assert "out of memory" in cli("predict", gaussian, "--text", "a film", status=1).output


@pytest.mark.parametrize("kind", ["hf", "encoder", "linear"])
def test_a_teacher_follows_the_device(kind, classifier, gpu, tmp_path):
    options = QUIET | {"teacher": f"{kind}:{classifier}", "unlabelled": "demo:train"}
    options = QUIET | {"teacher": True} if kind == "linear" else options
    options["data"] = [(f"{text} {row}", row % 2) for row, text in enumerate(TEXTS * 40)]
    gpu.has_float64 = False
    tac.train("demo", out=tmp_path / "gpu", eibc_steps=2, **options)
    gpu.memory = 0
    on_cpu = tac.train("demo", out=tmp_path / "cpu", eibc_steps=2, device="cpu", **options)
    assert gpu.largest and on_cpu.history


def with_less_memory(gpu, capsys, action):
    """What `action` gives as it is, and with a third of the memory that it took."""
    action()  # The weights stay on the GPU.
    gpu.largest = 0
    whole = action()
    gpu.memory = gpu.largest // 3
    in_parts = action()
    assert "Memory ran out" in capsys.readouterr().err
    return whole, in_parts


@pytest.mark.parametrize("form", ["name", "pair", "pipeline", "function"])
def test_a_hugging_face_batch_is_halved(form, classifier, gpu, capsys):
    network = transformers.AutoModelForSequenceClassification.from_pretrained(classifier).to(GPU)
    tokenizer = transformers.AutoTokenizer.from_pretrained(classifier)

    def function(texts):
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return network(**inputs.to(GPU)).logits

    model = {
        "name": lambda: tac.load(f"hf:{classifier}"),
        "pair": lambda: (network, tokenizer),
        "pipeline": lambda: transformers.pipeline("text-classification", classifier, device=GPU),
        "function": lambda: function,
    }[form]()
    whole, halved = with_less_memory(gpu, capsys, lambda: tac.certify(model, TEXTS, **AUDIT))
    assert verdicts(whole) == verdicts(halved) and "certified" in whole.summary["verdicts"]
    gpu.memory = 100
    with pytest.raises(tac.InputError, match="single text of .* does not fit"):
        tac.certify(model, TEXTS, **AUDIT)


def test_a_teachers_batch_is_halved(classifier, gpu, capsys):
    train = SimpleNamespace(texts=TEXTS, classes=[0, 1])
    teacher = EncoderTeacher(classifier, SimpleNamespace(device=GPU, train=train))
    whole, halved = with_less_memory(gpu, capsys, lambda: teacher._encode(TEXTS * 20))
    np.testing.assert_allclose(halved, whole, atol=1e-6)


@pytest.mark.parametrize("kind", ["gaussian", "substitution"])
def test_a_batch_of_votes_is_halved(kind, request, gpu, capsys):
    model = tac.load(request.getfixturevalue(kind))
    whole, halved = with_less_memory(gpu, capsys, lambda: model.certify(TEXTS[0], votes=200))
    assert (halved.prediction, halved.details["draws"]) == (whole.prediction, 200)


def test_gaussian_noise_is_drawn_on_the_gpu_from_the_texts_seed(gaussian, gpu, monkeypatch):
    model = tac.load(gaussian)._classifier
    model.move_to("cuda")
    inputs = []
    represent = model.represent
    monkeypatch.setattr(model, "represent", lambda x: represent(inputs.append(x.cpu()) or x))
    model.unsmoothed_scores(TEXTS[0])
    gpu.uploaded = 0
    for seed in (0, 0, 1):
        draw = model.sampler(TEXTS[0], np.random.default_rng(seed))
        draw(100), draw(100)
    clean, first, second, again, _, other, _ = inputs
    assert gpu.uploaded < first.nbytes / 10
    assert torch.equal(first, again) and not any(map(first.equal, (second, other)))
    noise = (first - clean) / model.sigma
    assert not noise[:, 0].any() and not noise[:, -1].any()
    assert abs(noise[:, 1:-1].mean()) < 0.02 and abs(noise[:, 1:-1].std() - 1) < 0.02


def test_the_radius_in_training_needs_no_ndtri(gpu):
    logits = torch.tensor([[0.9, 0.1], [0.3, 0.7]], device=GPU).log()
    labels = torch.tensor([0, 0], device=GPU)
    found = radius_shortfall(logits, labels, torch.full((2,), 3.0, device=GPU), sigma=1, mu=0)
    assert found.item() == pytest.approx(3 - (ndtri(0.9) + ndtri(0.3)) / 2)


def test_one_long_list_of_synonyms_pads_no_other(gpu):
    rng = np.random.default_rng(0)
    starts = np.array([0, *range(300, 600)], np.int32)
    others = rng.integers(300, 1000, starts[-1], np.int32)
    batch = Batch(np.arange(1000), starts, others, np.arange(300), np.array([0, 300]))
    vectors = torch.tensor(rng.normal(size=(1000, 16)))
    job = (batch, rng.integers(1000, size=(300, 2)), 0.5)
    loss, gradient = eibc_gradient(tac.EIBCLoss(20), vectors.to(GPU), *job)
    assert gpu.largest == vectors.nbytes
    torch.testing.assert_close(
        (loss, gradient.cpu()), eibc_gradient(tac.EIBCLoss(20), vectors, *job)
    )


@pytest.mark.parametrize("bound", ["ibp", "window", "exact"])
def test_a_textcnn_gets_the_cpus_records(bound, robust, gpu):
    expected = list(tac.certify(robust, "demo:test", sample=60, bound=bound))
    assert not gpu.largest
    assert list(tac.certify(robust, "demo:test", sample=60, bound=bound, device="cuda")) == expected
    assert gpu.largest


def test_a_textcnn_trains_as_on_the_cpu(gpu, tmp_path):
    options = QUIET | {"eibc_steps": 5, "ramp": 0}
    tac.train("demo", out=tmp_path / "cpu", device="cpu", **options)
    assert not gpu.largest
    tac.train("demo", out=tmp_path / "gpu", **options)
    assert gpu.largest
    assert_same_training(tmp_path / "cpu", tmp_path / "gpu")


@pytest.mark.parametrize("recipe", ["demo", "unit-substitution", "unit-gaussian"])
def test_a_resumed_run_takes_the_same_steps(recipe, unit_settings, gpu, tmp_path, monkeypatch):
    """The stand-in adds in one order. A real GPU does not, so there the last bits can differ."""
    options = {} if recipe == "demo" else unit_settings | {"max_held_out": 1, "held_out_votes": 5}
    options |= {"sample": 70, "epochs": 2, "dropout": 0.2, "checkpoint_seconds": 0}
    options |= {} if recipe == "unit-substitution" else {"eibc_steps": 1}
    options |= {"probe_epochs": 1} if recipe == "unit-gaussian" else {}
    gpu.has_float64 = False
    tac.train(recipe, out=tmp_path / "whole", **options)
    save = loop.Checkpoint.save

    def save_and_stop(checkpoint, trainer, position):
        save(checkpoint, trainer, position)
        if position.steps == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop.Checkpoint, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        tac.train(recipe, out=tmp_path / "resumed", **options)
    tac.train(recipe, out=tmp_path / "resumed", **options)
    whole, resumed = (tmp_path / name / "model.safetensors" for name in ("whole", "resumed"))
    assert gpu.largest and whole.read_bytes() == resumed.read_bytes()


def test_make_gpu_runs_every_part_on_the_gpu(gpu, capsys):
    assert benchmark.run(benchmark.Size(40, 100, 10, 40, 1, 64, 20), "cuda") == 0
    assert capsys.readouterr().out.count('"seconds"') == 9 and gpu.largest
