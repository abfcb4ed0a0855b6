"""What is served is the model that was certified."""

import json
import random
import runpy
import sys

import numpy as np
import onnx
import pytest

import textattack_certified as tac
from textattack_certified.stock.named import load_threat
from textattack_certified.textcnn.proofs.vocabulary import Corrections
from textattack_certified.textcnn.reading import IndexedVocabulary
from textattack_certified.textcnn.training.corrections import lower_case_edits
from textattack_certified.threats.model import ThreatModel
from textattack_certified.threats.typos import any_edit

from ..toys import KNOWN, keyword_model, random_model, random_text, run, saved, slow_logits

AWKWARD = ["", "!!!", " \t", "good", "İx ΟΔΟΣ", "a \ud83d b", "_good_ 'bad' x\x00y", "好 film" * 99]


def served(model, folder):
    """The names of an exported predictor.py."""
    tac.export(tac.Model(model), out=folder)
    return runpy.run_path(str(folder / "predictor.py"))


@pytest.mark.parametrize("seed", range(12))
def test_the_exported_network_is_the_definition_within_its_allowance(tmp_path, seed):
    model = random_model(seed, classes=2 + seed % 3)
    rng = random.Random(seed)
    texts = AWKWARD + [random_text(rng, 9) for _ in range(30)]
    predictor = served(model, tmp_path)
    expected = np.array([slow_logits(model, text) for text in texts])
    found = predictor["load"]().logits(texts)
    assert found.dtype == np.float64
    assert np.abs(found - expected).max() < model.weights.allowance / 8
    assert predictor["predict"](texts) == expected.argmax(axis=1).tolist()
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)


@pytest.mark.parametrize("threat", ["typos", "deepwordbug,pruthi", "inner-typos"])
def test_the_served_reader_reads_every_typo_as_the_checker_does(tmp_path, monkeypatch, threat):
    monkeypatch.setattr("textattack_certified.stock.stop_words.english", frozenset)
    model = random_model(0)
    corrected = ("film", "fine", "don't", "straße", "strasse", "well-made", "bad", "i")
    edits = lower_case_edits(load_threat(threat))
    model.vocabulary = IndexedVocabulary(KNOWN, Corrections(corrected, edits))
    tokens = [typo for word in KNOWN for edit in any_edit("eLnß") for typo in edit.of(word)]
    tokens += [typo for token in tokens[::20] for typo in any_edit("a")[1].of(token)]
    expected = model.vocabulary.rows(tokens)
    assert list(map(served(model, tmp_path)["load"]().row, tokens)) == expected
    assert 0 in expected and expected.count(KNOWN.index("film") + 1) > 5


def test_the_models_own_way_of_splitting_is_served(tmp_path):
    model = keyword_model(["बुरा"], ["फ़िल्म"], {"बुरा": ["ख़राब"]})
    assert model.threat.marks and not ThreatModel.of(random_model(0).threat.table).marks
    assert served(model, tmp_path)["predict"](["बुरा फ़िल्म", "फ़िल्म"]) == [0, 1]


def test_the_predictor_imports_nothing_of_ours(cli, robust, tmp_path):
    cli("export", robust, "--out", tmp_path)
    texts = ["A good film", "A bad film", *AWKWARD]
    script = (
        "import json, sys, predictor;"
        "print(json.dumps(predictor.predict(json.loads(sys.argv[1]))));"
        "assert not {'textattack_certified', 'torch', 'onnx', 'numba'} & set(sys.modules)"
    )
    output = run(sys.executable, "-E", "-c", script, json.dumps(texts), cwd=tmp_path)
    model = tac.load(robust)
    assert json.loads(output.splitlines()[0]) == [model.predict(text).prediction for text in texts]

    predictor = runpy.run_path(str(tmp_path / "predictor.py"))
    assert np.allclose(predictor["predict_proba"](texts), model.predict_proba(texts), atol=1e-11)
    assert predictor["predict"]([]) == []
    with pytest.raises(TypeError, match="list of texts"):
        predictor["predict"]("A good film")


@pytest.mark.parametrize("name", ["model.onnx", "predictor.py"])
def test_a_users_file_is_never_replaced(cli, tmp_path, name):
    model = saved(random_model(0), tmp_path / "model")
    out = tmp_path / "out"
    out.mkdir()
    (out / name).write_text("mine")
    assert f"already has a {name}" in cli("export", model, "--out", out, status=2).output
    assert {path.name: path.read_text() for path in out.iterdir()} == {name: "mine"}


def test_an_export_is_replaced_until_it_is_edited(tmp_path):
    served(random_model(0), tmp_path)
    assert len(served(random_model(1, classes=3), tmp_path)["load"]().labels) == 3
    path = tmp_path / "predictor.py"
    path.write_text(path.read_text().replace("100_000", "200_000"))
    with pytest.raises(tac.InputError, match="predictor.py"):
        served(random_model(0), tmp_path)


def test_an_edited_graph_is_kept_and_one_without_a_stamp_is_replaced(tmp_path):
    served(random_model(0), tmp_path)
    graph = onnx.load(tmp_path / "model.onnx")
    graph.graph.name = "mine"
    onnx.save(graph, tmp_path / "model.onnx")
    with pytest.raises(tac.InputError, match="model.onnx"):
        served(random_model(1), tmp_path)
    graph.ClearField("doc_string")
    onnx.save(graph, tmp_path / "model.onnx")
    served(random_model(1), tmp_path)
    assert onnx.load(tmp_path / "model.onnx").graph.name == "textcnn"


def test_only_a_textcnn_is_exported(tmp_path):
    def scores(texts):
        return [[0, 1]] * len(texts)

    with pytest.raises(tac.InputError, match="smoothed model. Its certificates are about a vote"):
        tac.export(tac.smooth(scores, synonyms="starter"), out=tmp_path / "out")
    with pytest.raises(tac.InputError, match="export is for a TextCNN"):
        tac.export(scores, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_predict_proba_takes_batches_of_any_size():
    classifier = random_model(3, classes=3)
    model = tac.Model(classifier)
    rng = random.Random(0)
    texts = [random_text(rng) for _ in range(2100)]
    found = model.predict_proba(iter(texts))
    assert found.shape == (2100, 3) and model.predict_proba([]).shape == (0, 3)
    for row in range(0, 2100, 150):
        scores = np.exp(slow_logits(classifier, texts[row]))
        assert found[row] == pytest.approx(scores / scores.sum())
    for wrong, message in (("a text", "list of texts"), (["a", None], "Text 1 must be a string")):
        with pytest.raises(tac.InputError, match=message):
            model.predict_proba(wrong)
