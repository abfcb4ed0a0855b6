"""Format 1, written out by hand. Every later release must still open these."""

import hashlib
import json

import numpy as np
from safetensors.numpy import save

import textattack_certified as tac

TABLE = {
    "format_version": 1,
    "name": "toy",
    "synonyms": {"good": ["fine", "bad"]},
    "asked": None,
    "uncovered": [],
}
THREAT = {
    "table": "toy",
    "table_fingerprint": "c516d210599d62e2",
    "words": "textattack",
    "max_swaps": None,
}


def test_a_model_of_format_1(tmp_path):
    tensors = {
        "embedding": [[0], [2], [1], [0]],
        "project.weight": [[1]],
        "project.bias": [0],
        "filters.weight": [[1], [-1]],  # A word, less the next.
        "filters.bias": [0],
        "hidden.weight": [[1]],
        "hidden.bias": [0],
        "output.weight": [[0], [1]],
        "output.bias": [0.5, 0],
    }
    files = {
        "model.safetensors": save({name: np.array(t, np.float32) for name, t in tensors.items()}),
        "synonyms.json": json.dumps(TABLE).encode(),
        "vocabulary.json": b'["good", "fine", "bad"]',
    }
    definition = {
        "kind": "textcnn",
        "labels": ["no", "yes"],
        "settings": {"widths": [2], "filters": 1, "punctuation": "!?"},
        "threat_model": THREAT,
        "files": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }
    digest = hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()[:16]
    config = {"format_version": 1, "fingerprint": digest, **definition}
    for name, content in (files | {"config.json": json.dumps(config).encode()}).items():
        (tmp_path / name).write_bytes(content)
    model = tac.load(tmp_path)
    assert model.certify("Good film", "yes").counterexample == "Bad film"
    assert model.certify("fine film", "yes").verdict == "certified"


def test_results_of_format_1(tmp_path):
    record = {"index": 4, "text": "good", "label": 1, "prediction": 1, "verdict": "falsified"}
    summary = {
        "format_version": 1,
        "command": "certify",
        "examples": 1,
        "labelled": 1,
        "clean_accuracy": 1.0,
        "certified_accuracy": 0.0,
        "verdicts": {"certified": 0, "falsified": 1},
        "seconds": 0.1,
        "settings": {"bound": "exact", "budget": 2000, "float64": False},
        "model": {
            "name": "m",
            "folder": None,
            "kind": "textcnn",
            "fingerprint": "f",
            "labels": [0, 1],
        },
        "threat_model": THREAT,
        "data": {"name": "d", "fingerprint": "g", "rows": 9, "sample": 1, "seed": 0, "shard": None},
    }
    (tmp_path / "records.jsonl").write_text(
        json.dumps(record | {"counterexample": "bad", "nodes": 1}) + "\n"
    )
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    (tmp_path / "synonyms.json").write_text(json.dumps(TABLE))
    assert list(tac.Results(tmp_path)) == [
        tac.Record(4, "good", 1, 1, "falsified", "bad", {"nodes": 1})
    ]
    migrated = tac.Results(tmp_path).summary
    assert migrated["rules_version"] == 1
    assert migrated["settings"] == {"bound": "exact", "budget": 2000}
    log = "original_text,perturbed_text,original_output,ground_truth_output,result_type\n"
    (tmp_path / "log.csv").write_text(log + "[[good]],[[fine]],1,1,Successful\n")
    assert tac.Report(tmp_path, tmp_path / "log.csv").rows[1]["outside"] == 0


def test_only_the_current_formats_are_written(robust, tmp_path):
    tac.predict(robust, [("A good film", "positive")], out=tmp_path)
    stored = [tmp_path / name for name in ("summary.json", "run.json", "synonyms.json")]
    stored += [robust / "config.json", robust / "synonyms.json"]
    assert [json.loads(path.read_text())["format_version"] for path in stored] == [4, 4, 2, 2, 2]
