"""What earlier releases stored still opens, and what was written against them still runs."""

import csv
import inspect
import json
import shutil
from pathlib import Path

import pytest

import textattack_certified as tac

from .toys import BIN, run

# Format 1 is that of commit 3fb7e79, and format 2 that of d9b0acc.
KINDS = [f"3fb7e79/{kind}" for kind in ("textcnn", "unit-substitution", "unit-gaussian")]
KINDS += [f"d9b0acc/{kind}" for kind in ("ensemble", "pwws", "typos")]
ATTACKED = ["3fb7e79/textcnn", "d9b0acc/pwws"]
CHECKPOINT = Path(__file__).parent / "fixtures" / "released-checkpoint.safetensors"
CHECKPOINT_SETTINGS = {
    "data": [("a good film", "positive"), ("a bad plot", "negative")] * 8,
    "synonyms": {"good": ["fine"], "bad": ["poor"]},
    "dimensions": 4,
    "projection": 4,
    "filters": 2,
    "hidden": 4,
    "eibc_steps": 2,
    "epochs": 3,
    "batch_size": 4,
    "held_out": 0,
    "checkpoint_seconds": 0,
}


@pytest.fixture(scope="module")
def released(inputs):
    return inputs.parent / "released"


def test_a_released_program_runs(released, forked_python, tmp_path):
    run(forked_python, released / "program.py", tmp_path)
    assert (tmp_path / "report.html").is_file() and (tmp_path / "new" / "config.json").is_file()


def rerun(command, released, kind, stored, **options):
    summary = stored.summary
    keywords = inspect.signature(command).parameters
    options |= {key: value for key, value in summary["settings"].items() if key in keywords}
    if options.get("bound") == "exhaustive":
        options["max_swaps"] = summary["threat_model"]["max_swaps"]
    data = (released / kind).with_name("test.csv")
    return command(released / kind, data, sample=summary["data"]["sample"], **options)


def findings(results):
    return [(r.index, r.text, r.label, r.prediction, r.verdict, r.counterexample) for r in results]


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_model_gives_its_stored_verdicts(released, kind):
    stored = tac.Results(released / f"{kind}-certify")
    again = rerun(tac.certify, released, kind, stored)
    assert findings(again) == findings(stored)
    assert again.summary["threat_model"] == stored.summary["threat_model"]
    assert again.summary["data"]["fingerprint"] == stored.summary["data"]["fingerprint"]
    assert tac.check(again).confirmed.total() == len(stored)


@pytest.mark.parametrize("kind", ATTACKED)
def test_a_released_attack_is_repeated(textattack, released, kind):
    stored = tac.Results(released / f"{kind}-attack")
    assert findings(rerun(tac.attack, released, kind, stored)) == findings(stored)


@pytest.mark.parametrize(
    "name", [*(f"{kind}-certify" for kind in KINDS), *(f"{kind}-attack" for kind in ATTACKED)]
)
def test_released_results_are_checked_and_reported(released, name):
    assert tac.Report(released / name).rows[0]["examples"] == len(tac.Results(released / name))
    outcome = tac.check(released / name, model=released / name.rpartition("-")[0])
    assert outcome.confirmed.total() + outcome.unchecked.total() == outcome.examples
    assert outcome.confirmed.total() >= 0.9 * outcome.examples


@pytest.mark.parametrize("kept", [40, 15], ids=["finished", "half-finished"])
@pytest.mark.parametrize(("kind", "rules"), [("3fb7e79/textcnn", 1), ("d9b0acc/typos", 2)])
def test_released_records_are_decided_again(released, tmp_path, capsys, kept, kind, rules):
    stored = tac.Results(released / f"{kind}-certify")
    assert any(f"version {rules} of the rules" in note for note in tac.Report(stored).notes)
    for name in ("run.json", "synonyms.json", *["summary.json"] * (kept == len(stored))):
        shutil.copyfile(released / f"{kind}-certify" / name, tmp_path / name)
    lines = [json.dumps(record.to_dict() | {"verdict": "certified"}) + "\n" for record in stored]
    (tmp_path / "records.jsonl").write_text("".join(lines[:kept]))
    again = rerun(tac.certify, released, kind, stored, out=tmp_path)
    assert "Deciding them again" in capsys.readouterr().err
    assert findings(again) == findings(stored)
    assert not any("of the rules" in note for note in tac.Report(again).notes)


def test_a_released_checkpoint_resumes(tmp_path, capsys):
    """The release wrote it in the middle of the second epoch of the same call."""
    shutil.copyfile(CHECKPOINT, tmp_path / "checkpoint.safetensors")
    model = tac.train("demo", out=tmp_path, **CHECKPOINT_SETTINGS)
    assert "Resuming" in capsys.readouterr().err
    epochs = [entry for entry in model.history if entry["stage"] == "classifier"]
    released_losses = [0.7475734, 0.7438315, 0.7362062]
    assert [entry["loss"] for entry in epochs] == pytest.approx(released_losses, abs=1e-4)


def test_a_released_search_without_its_tree_is_counted_apart(tmp_path):
    from .textcnn.test_exact import planted
    from .toys import saved

    model, text, _ = planted()
    folder = saved(model._classifier, tmp_path / "model")
    out = tmp_path / "results"
    tac.certify(folder, [text, "w1x0"], max_swaps=4, out=out)
    records = [json.loads(line) for line in (out / "records.jsonl").read_text().splitlines()]
    del records[0]["tree"]
    (out / "records.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    with pytest.raises(tac.SoundnessError, match="record 0"):
        tac.check(out)
    summary = json.loads((out / "summary.json").read_text())
    del summary["rules_version"]
    (out / "summary.json").write_text(json.dumps(summary))
    outcome = tac.check(out)
    assert outcome.confirmed.total() == 1 and "tree was not stored" in next(iter(outcome.unchecked))


@pytest.mark.parametrize(
    ("kind", "attack"),
    [(KINDS[0], "attack"), (KINDS[1], "greedy"), (KINDS[2], "greedy"), (KINDS[-1], "exact")],
)
def test_a_released_folder_works_under_textattack_attack(
    released, forked_python, tmp_path, kind, attack
):
    shutil.copytree(released / kind, tmp_path / "model")
    (tmp_path / "data.py").write_text(
        "from textattack.datasets import Dataset\n"
        "dataset = Dataset([('The plot is absurd', 0), ('A good film', 1)])\n"
    )
    files = ["--model-from-file", "model/model.py", "--dataset-from-file", "data.py"]
    files += ["--attack-from-file", f"model/attack.py^{attack}", "--log-to-csv", "log.csv"]
    run(forked_python, BIN / "textattack", "attack", *files, "--num-examples", 2, cwd=tmp_path)
    with (tmp_path / "log.csv").open() as log:
        outputs = [int(float(row["original_output"])) for row in csv.DictReader(log)]
    scores = tac.load(released / kind).wrapper()(["The plot is absurd", "A good film"])
    assert outputs == scores.argmax(1).tolist()
