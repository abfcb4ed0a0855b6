"""`check` confirms true results, and names what is wrong with forged ones."""

import json
import random
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import textattack_certified as tac
from textattack_certified.results import read_records
from textattack_certified.results.consistency import FolderCount
from textattack_certified.support import console
from textattack_certified.textcnn.kernels import evaluator, pooling
from textattack_certified.textcnn.model import TextCNN
from textattack_certified.textcnn.search import verifier as search

from ..toys import keyword_model, random_model, random_text, saved, worst_margin


def texts(seed, count=25):
    rng = random.Random(seed)
    return [(random_text(rng), rng.choice([0, 1, None])) for _ in range(count)]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A model and its results, with records of every verdict and trees with several leaves."""
    folder = tmp_path_factory.mktemp("check")
    for seed in range(40):
        here = folder / str(seed)
        model = saved(random_model(seed), here / "model")
        results = tac.certify(model, texts(seed), out=here / "results")
        has_tree = any(record.details.get("tree") for record in results)
        if has_tree and all(results.summary["verdicts"][v] for v in ("falsified", "misclassified")):
            return here
    raise AssertionError("no seed gives such results")


@pytest.fixture
def copy(original, tmp_path):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    return tmp_path


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def restate(folder, **changes):
    """Make the summary and its checksum agree with the records, as a careful forger would."""
    count = FolderCount()
    for record in read_records(folder / "records.jsonl"):
        count.add(record)
    summary = json.loads((folder / "summary.json").read_text()) | changes
    if summary["command"] != "certify":
        summary.pop("certified_accuracy", None)
    summary |= count.counter.figures(summary)
    summary["checksum"] = count.checksum(summary)
    (folder / "summary.json").write_text(json.dumps(summary))


def forge(folder, chosen, change):
    """Change the first record that is `chosen`, keep the summary in step, and give its index."""
    path = folder / "records.jsonl"
    records = [json.loads(line) for line in path.read_text().splitlines()]
    record = next(filter(chosen, records))
    change(record)
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    restate(folder)
    return record["index"]


def refusal(cli, copy):
    return cli("check", copy / "results", "--model", copy / "model", status=1).stderr


def is_falsified(record):
    return record["verdict"] == "falsified"


def test_true_results_are_confirmed(cli, original):
    shown = cli("check", original / "results").stdout
    assert "Confirmed 25 of 25 records" in shown and "certified by exact" in shown
    assert "Trusted: the threat model; the stored weights" in shown
    found = json.loads(cli("check", original / "results", "--sample", 7, "--json").stdout)
    assert found["holds"] and sum(found["confirmed"].values()) == 7
    assert found["unchecked"] == {"not in the sample": 18}


@pytest.mark.parametrize("cap", [None, 0, 1, 2])
def test_whatever_certify_finds_is_confirmed(tmp_path, cap):
    claims = set()
    for seed in range(8):
        model = saved(random_model(seed, 2 + seed % 2), tmp_path / str(seed))
        for bound in ("ibp", "window", "exact"):
            outcome = tac.check(tac.certify(model, texts(seed, 12), bound=bound, max_swaps=cap))
            assert outcome.confirmed.total() == 12
            claims |= outcome.confirmed.keys()
    assert {"certified by ibp", "certified by window", "misclassified", "unknown"} <= claims
    assert ("certified by no swaps" if cap == 0 else "certified by exact") in claims


@pytest.mark.parametrize(
    "proof", [{}, {"proof": "window"}, {"proof": "exact"}, {"proof": "exact", "tree": {}}]
)
def test_a_falsified_record_relabelled(cli, copy, proof):
    forged = {"verdict": "certified", "counterexample": None} | proof
    index = forge(copy / "results", is_falsified, lambda record: record.update(forged))
    assert f"record {index}: certified" in refusal(cli, copy)


@pytest.mark.parametrize("branch", [slice(-1, None), slice(0, 2), "all"])
def test_a_tree_with_a_branch_removed(cli, copy, branch):
    def remove(record):
        rival, nodes = next(iter(record["tree"].items()))
        if branch == "all":
            del record["tree"][rival]
        else:
            del nodes[branch]

    index = forge(copy / "results", lambda record: record.get("tree"), remove)
    assert f"record {index}: certified by exact, but" in refusal(cli, copy)


def test_a_counterexample_outside_the_threat(cli, copy):
    def add_a_word(record):
        record["counterexample"] += " zork"

    index = forge(copy / "results", is_falsified, add_a_word)
    assert f"record {index}: falsified, but its counterexample is outside" in refusal(cli, copy)


@pytest.mark.parametrize("with_new_checksums", [False, True])
def test_a_changed_weight(cli, copy, with_new_checksums):
    if with_new_checksums:
        model = tac.load(copy / "model")._classifier
        parts = model.parts()
        parts.tensors["hidden.bias"] = parts.tensors["hidden.bias"] + np.float32(1e-3)
        saved(TextCNN.assemble(parts, model.labels, model.threat), copy / "model")
    else:
        tensors = load_file(copy / "model" / "model.safetensors")
        tensors["hidden.bias"] = tensors["hidden.bias"] + np.float32(1e-3)
        save_file(tensors, copy / "model" / "model.safetensors")
    message = refusal(cli, copy)
    assert (
        "record 0" in message and ("fingerprint" if with_new_checksums else "checksum") in message
    )


@pytest.mark.parametrize("folder", ["results", "model"])
def test_a_changed_table(cli, copy, folder):
    edit_json(copy / folder / "synonyms.json", lambda t: t["synonyms"].update(good=["nothing"]))
    message = refusal(cli, copy)
    assert "record 0" in message and "synonyms.json" in message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.update(certified_accuracy=1.0), "gives certified_accuracy as 1.0"),
        (lambda s: s["verdicts"].update(falsified=0), "gives verdicts"),
        (lambda s: s.pop("clean_accuracy"), "gives clean_accuracy"),
        (lambda s: s["threat_model"].update(max_swaps=1), "does not match its fingerprint"),
        (lambda s: s["model"].update(labels=[1, 0]), "labels"),
        (lambda s: s["data"].update(rows=26), "26 rows"),
        (lambda s: s["data"].pop("rows"), "malformed"),
    ],
    ids=range(7),
)
def test_a_summary_that_disagrees(cli, copy, change, message):
    edit_json(copy / "results" / "summary.json", change)
    assert message in refusal(cli, copy)


def test_records_that_were_dropped_repeated_garbled_or_given_another_label(cli, copy):
    path = copy / "results" / "records.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    for changed, message in (
        (lines[1:], "has 24 records"),
        ([lines[1], *lines[1:]], "record 1: it is repeated"),
        ([*lines[:3], "{\n", *lines[4:]], "line 4"),
    ):
        path.write_text("".join(changed))
        assert message in refusal(cli, copy)
    path.write_text("".join(lines))
    forge(
        copy / "results",
        lambda record: record["verdict"] == "misclassified",
        lambda record: record.update(label=record["prediction"], verdict="unknown"),
    )
    assert "not those of the data's fingerprint" in refusal(cli, copy)


def _narrow_the_ranges(monkeypatch):
    monkeypatch.setattr(evaluator, "pool", lambda *a, **k: pooling.pool(*a, **k, epsilon=0.2))


def _raise_the_relaxation(monkeypatch):
    real = search.relax
    monkeypatch.setattr(
        search, "relax", lambda *a: (r := real(*a))._replace(constant=r.constant + 0.1)
    )


@pytest.mark.parametrize("sabotage", [_narrow_the_ranges, _raise_the_relaxation])
def test_a_broken_kernels_false_certificates_are_all_caught(cli, tmp_path, monkeypatch, sabotage):
    sabotage(monkeypatch)
    caught = 0
    for seed in range(6):
        model, out = random_model(seed), tmp_path / f"results{seed}"
        results = tac.certify(saved(model, tmp_path / str(seed)), texts(seed, 12), out=out)
        false = {
            record.index
            for record in results
            if record.verdict == "certified"
            and worst_margin(model, model.threat, record.text, record.prediction) <= 0
        }
        if false:
            failures = json.loads(cli("check", out, "--json", status=1).stdout)["failures"]
            assert false <= {failure["index"] for failure in failures}
            caught += len(false)
    assert caught >= 3


def test_a_model_that_has_moved(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTATTACK_CERTIFIED_CACHE", str(tmp_path / "cache"))
    model = saved(keyword_model(["awful"], ["good"], {"good": ["fine"]}), tmp_path / "model")
    shards = [tmp_path / "0", tmp_path / "1"]
    for shard in shards:
        tac.certify(model, ["good", "awful", "fine"], shard=f"{shard.name}/2", out=shard)
    moved = model.rename(tmp_path / "moved")
    assert "--model" in cli("check", *shards, status=2).stderr
    assert "config.json" in cli("check", *shards, "--model", tmp_path, status=2).stderr
    assert "3 of 3" in cli("check", *shards, "--model", moved).stdout
    assert tac.check(tac.Results(*shards), model=tac.load(moved)).confirmed.total() == 3


def test_progress_can_be_turned_off(cli, original, capsys, monkeypatch):
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LOG_LINES", -1)
    for shown, flags in ((False, ["--no-progress"]), (True, [])):
        tac.check(original / "results", progress=shown)
        assert ("check: 25 of 25" in capsys.readouterr().err) == shown
        assert ("check: 25 of 25" in cli("check", original / "results", *flags).stderr) == shown


def test_results_of_predict_and_attack(textattack, original, tmp_path):
    model = original / "model"
    assert tac.check(tac.predict(model, texts(0))).confirmed == {"predicted": 25}
    rows = [record.text for record in tac.Results(original / "results")]
    attacked = tac.attack(model, rows, search="greedy", out=tmp_path)
    assert tac.check(attacked).confirmed["falsified"] == attacked.summary["verdicts"]["falsified"]
    index = forge(tmp_path, is_falsified, lambda r: r.update(counterexample=r["text"]))
    with pytest.raises(tac.SoundnessError, match=f"record {index}: .* does not change"):
        tac.check(tmp_path)


def film_scores(batch):
    return [[0, 1] if "film" in text else [1, 0] for text in batch]


def test_an_attack_on_a_users_function(textattack, tmp_path):
    swaps = {"film": ["movie", "films"]}
    tac.attack(film_scores, ["a film"], search="greedy", synonyms=swaps, out=tmp_path)
    assert tac.check(tmp_path, model=film_scores).trusted == ["the model's own code"]
    forge(tmp_path, is_falsified, lambda record: record.update(counterexample="a films"))
    assert "they were not run" in tac.check(tmp_path).trusted[-1]
    with pytest.raises(tac.SoundnessError, match="does not change"):
        tac.check(tmp_path, model=film_scores)


@pytest.mark.parametrize("votes", [None, 60])
def test_a_smoothed_certificates_test_is_derived_again(tmp_path, votes):
    model = tac.smooth(film_scores, synonyms={"good": ["fine"]})
    tac.certify(model, ["a good film"], votes=votes, out=tmp_path)
    outcome = tac.check(tmp_path)
    assert outcome.confirmed == {"certified by smoothing": 1}
    assert outcome.trusted == ["the recorded votes and predictions, which were not drawn again"]
    forge(tmp_path, bool, lambda record: record.update(votes=record["draws"] * 2 // 3))
    with pytest.raises(tac.SoundnessError, match="record 0"):
        tac.check(tmp_path)


def test_a_smoothed_certificates_threshold_is_derived_again(tmp_path):
    """The table's one component is too large for a set, so these texts need more than a half."""
    chain = {f"w{i}": [f"w{i + 1}"] for i in range(300)}
    (record,) = tac.certify(tac.smooth(film_scores, synonyms=chain), ["w150 " * 200], out=tmp_path)
    assert record.verdict == "unknown" and record.details["threshold"] == 1
    forged = {"verdict": "certified", "threshold": 0.5, "votes": 500, "draws": 500}
    forge(tmp_path, bool, lambda record: record.update(forged))
    with pytest.raises(tac.SoundnessError, match="its proof fails"):
        tac.check(tmp_path)
