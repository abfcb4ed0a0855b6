"""Training, checking, attacking and serving a filter."""

import json
import random
import shutil
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import textattack_certified as tac
from textattack_certified.data.demo import demo_rows
from textattack_certified.filter.predictor import MAX_CHARACTERS
from textattack_certified.filter.training.trainer import FilterTrainer
from textattack_certified.models.loading import load_model
from textattack_certified.support.files import fingerprint, sha256

from ..checking.test_check import restate
from ..evasion.disguises import disguised
from ..stock.parts import threat_or_skip
from ..toys import run

TRAIN = [(row["text"], row["label"]) for row in demo_rows("demo-spam:train")]
TEST = [(row["text"], row["label"]) for row in demo_rows("demo-spam:test")]
SPAM = "Urgent! you have won a $500 cash prize Call 555-0123 now to claim."


def test_every_caught_text_is_certified_and_shows_its_passages(spam_filter):
    results = tac.certify(spam_filter, TEST)
    found = results.summary["filter"]
    assert found["certified_recall"] == found["recall"] > 0.95 and found["false_alarms"] < 0.03
    for record in results:
        passages = record.details.get("passages", [])
        assert bool(passages) == (record.prediction == "spam")
        assert all(passage in record.text for passage in passages)
    assert "A certificate says that a caught text" in (spam_filter / "README.md").read_text()


def test_the_threshold_follows_the_rate_of_false_alarms(tmp_path):
    rng = random.Random(0)
    noisy = [(text, label if rng.random() < 0.8 else "harmless") for text, label in TRAIN]
    for rate in (0.02, 0.06):
        out = tmp_path / str(rate)
        tac.train("filter", data=noisy, flag="spam", false_alarms=rate, out=out)
        history = json.loads((out / "config.json").read_text())["training"]["history"]
        assert rate - 0.005 < history[0]["false_alarms"] <= rate


def test_training_resumes_to_the_same_weights(spam_filter, tmp_path, monkeypatch):
    settings = {"data": "demo-spam:train", "flag": "spam", "checkpoint_seconds": 0, "out": tmp_path}
    test_fold = FilterTrainer._test_fold
    folds = []

    def interrupted(self, step):
        folds.append(step.index)
        if len(folds) == 3:
            raise KeyboardInterrupt
        return test_fold(self, step)

    monkeypatch.setattr(FilterTrainer, "_test_fold", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tac.train("filter", **settings)
    tac.train("filter", **settings)
    assert folds == [0, 1, 2, 2, 3, 4]
    assert load_model(tmp_path).fingerprint == load_model(spam_filter).fingerprint


def test_a_filter_for_another_script_and_for_one_class_of_several(tmp_path):
    cyrillic = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстужшчыз")
    rows = [(text.lower().translate(cyrillic), label) for text, label in TRAIN[:300] + TEST]
    rows = [(text, "news" if n % 9 == 0 and x != "spam" else x) for n, (text, x) in enumerate(rows)]
    tac.train("filter", data=rows[:300], flag="spam", out=tmp_path)
    found = tac.attack(tmp_path, rows[300:400]).summary["filter"]
    assert found["attacked_recall"] == found["recall"] > 0.9 and found["false_alarms"] < 0.06
    assert tac.certify(tmp_path, rows[300:400]).summary["filter"]["certified_recall"] > 0.9


def test_controls_are_flagged_outright_and_never_certified(spam_filter):
    model = tac.load(spam_filter)
    assert model.predict("see you \u202e.noos").prediction == "spam"
    assert model.predict("\u2067\u200fשלום\u2069").prediction == "harmless"
    assert model.certify("see yoo\bu soon").verdict != "certified"
    assert model.certify(f"x{SPAM}" + "\b" * len(SPAM)).verdict != "certified"


def test_a_long_text_is_read_whole_and_a_longer_one_is_refused(spam_filter):
    model = tac.load(spam_filter)
    padding = "See you at lunch. " * 600_000
    assert model.predict(padding).prediction == "harmless"
    assert model.certify(padding + SPAM).verdict == "certified"
    with pytest.raises(tac.InputError, match="past the limit"):
        model.predict(" " * MAX_CHARACTERS + SPAM)


def test_the_export_needs_only_the_standard_library_and_agrees(spam_filter, tmp_path):
    rng = random.Random(0)
    texts = [text for text, _ in TEST] + [disguised(text, rng) for text, _ in TEST] + ["", "a\b"]
    (tac.export(spam_filter, out=tmp_path) / "texts.json").write_text(json.dumps(texts))
    program = f"""
import json, predictor
print(json.dumps(predictor.predict(json.load(open("texts.json")))))
try:
    predictor.predict(["a" * {MAX_CHARACTERS + 1}])
except ValueError:
    print("refused")
"""
    answers, refusal = run(sys.executable, "-S", "-c", program, cwd=tmp_path).splitlines()
    expected = tac.load(spam_filter).predict_proba(texts).argmax(axis=1)
    assert json.loads(answers) == [["harmless", "spam"][each] for each in expected]
    assert refusal == "refused"
    (tmp_path / "filter.json").write_text("mine")
    with pytest.raises(tac.InputError, match="filter.json"):
        tac.export(spam_filter, out=tmp_path)


@pytest.fixture
def certified(spam_filter, tmp_path):
    shutil.copytree(spam_filter, tmp_path / "model")
    tac.certify(tmp_path / "model", TEST[:40], out=tmp_path / "results")
    return tmp_path


def forge(folder, change_model=None, change_records=None):
    """Edit a model or its results, and then mend every checksum as a forger would."""
    summary = json.loads((folder / "results" / "summary.json").read_text())
    if change_model:
        config = json.loads((folder / "model" / "config.json").read_text())
        tensors = load_file(folder / "model" / "model.safetensors")
        change_model(config["settings"], tensors["weights"])
        save_file(tensors, folder / "model" / "model.safetensors")
        config["files"]["model.safetensors"] = sha256(folder / "model" / "model.safetensors")
        keys = ("kind", "labels", "settings", "threat_model", "files")
        config["fingerprint"] = fingerprint({key: config[key] for key in keys})
        (folder / "model" / "config.json").write_text(json.dumps(config))
        summary["model"]["fingerprint"] = config["fingerprint"]
    records = folder / "results" / "records.jsonl"
    if change_records:
        lines = [json.loads(line) for line in records.read_text().splitlines()]
        change_records(lines)
        records.write_text("".join(json.dumps(line) + "\n" for line in lines))
    restate(folder / "results", model=summary["model"])


def first(lines, verdict):
    return next(line for line in lines if line["verdict"] == verdict)


def test_check_confirms_without_the_training_code(certified):
    forge(certified, lambda *_: None)
    program = "import sys, textattack_certified as t; print(t.check('results'), *sys.modules)"
    printed = run(sys.executable, "-c", program, cwd=certified).split()
    assert "textattack_certified.filter.bounds" in printed
    assert not [name for name in printed if "training" in name or name in ("numba", "torch")]


@pytest.mark.parametrize(
    ("forgery", "said"),
    [
        ({"change_model": lambda _, weights: np.put(weights, 0, -1)}, "negative"),
        ({"change_model": lambda settings, _: settings.update(threshold=10**8)}, "proof fails"),
        ({"change_model": lambda settings, _: settings.update(threshold=0)}, "its prediction"),
        ({"change_records": lambda x: first(x, "certified").update(stretch=999)}, "proof fails"),
        (
            {"change_records": lambda x: first(x, "certified").update(passages=["?!"])},
            "proof fails",
        ),
        ({"change_records": lambda x: first(x, "passed").update(verdict="certified")}, "harmless"),
    ],
    ids=["weight", "higher", "lower", "stretch", "passage", "verdict"],
)
def test_check_catches_a_forgery(forgery, said, certified, cli):
    forge(certified, **forgery)
    assert said in " ".join(cli("check", certified / "results", status=1).output.split())


def test_check_catches_a_certificate_that_the_word_changes_break(spam_filter, tmp_path):
    results = tac.certify(
        spam_filter, TEST[:40], threat="evasion+edits-9", out=tmp_path / "results"
    )
    assert results.summary["verdicts"]["falsified"]
    claim = {"verdict": "certified", "counterexample": None, "proof": "stretch", "stretch": 0}
    forge(tmp_path, change_records=lambda lines: first(lines, "falsified").update(claim))
    with pytest.raises(tac.SoundnessError, match="proof fails"):
        tac.check(tmp_path / "results")


def certified_texts(model, count):
    results = tac.certify(model, TEST + TRAIN[500:])
    texts = [record.text for record in results if record.verdict == "certified"][:count]
    assert len(texts) == count
    return texts


@pytest.mark.parametrize("kind", ["invisible", "homoglyphs", "deletions", "reorderings"])
def test_textattacks_bad_characters_breaks_no_certificate(
    kind, spam_filter, textattack, tmp_path, monkeypatch
):
    glyphs = tmp_path / "intentional_homoglyphs.txt"
    pairs = zip("aceiopsxyABCEHT", "асеіорѕхуΑΒСΕΗΤ", strict=True)
    glyphs.write_text("".join(f"0 ;\t0\t# ( {old} ~ {new} )\n" for old, new in pairs))
    module = textattack.transformations.WordSwapHomoglyphSwap.__module__
    monkeypatch.setattr(f"{module}.open", lambda *_, **__: glyphs.open(), raising=False)
    model = tac.load(spam_filter)
    attack = textattack.attack_recipes.BadCharacters2021.build(
        model.wrapper(), "targeted_strict", kind, perturbs=5, popsize=2, maxiter=1, target_class=0
    )
    np.random.seed(0)
    results = [attack.attack(text, 1) for text in certified_texts(model, 100)]
    assert {type(result).__name__ for result in results} == {"FailedAttackResult"}
    assert sum(result.perturbed_text() != result.original_text() for result in results) > 90


def test_deepwordbug_breaks_no_certificate_under_typos(textattack, spam_filter, tmp_path):
    threat_or_skip("deepwordbug")
    model = tac.train("filter", data=TRAIN[:500], flag="spam", threat="evasion+typos", out=tmp_path)
    rows = [(text, "spam") for text in certified_texts(model, 100)]
    results = tac.attack(model, rows, recipe="deepwordbug")
    assert results.summary["filter"]["attacked_recall"] == 1
    assert min(record.details["queries"] for record in results) > 10


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({}, "Name the class to catch"),
        ({"flag": "scam"}, "'scam' is not among them"),
        ({"flag": "spam", "sample": 12}, "at least 10 rows"),
        ({"flag": "spam", "threat": "typos"}, "evasion\\+typos"),
        ({"flag": "spam", "false_alarms": 5}, "false_alarms"),
    ],
)
def test_bad_settings_are_refused(settings, remedy, tmp_path):
    with pytest.raises(tac.InputError, match=remedy):
        tac.train("filter", data=TRAIN, out=tmp_path, **settings)
