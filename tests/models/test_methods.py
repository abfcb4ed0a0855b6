"""A new method is one new folder, and no other edit."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import textattack_certified as tac
from textattack_certified.models.methods import methods, part
from textattack_certified.support.files import fingerprint

from ..toys import keyword_model, run, saved

PACKAGE = Path(tac.__file__).parent
PROGRAM = """
import textattack_certified as tac

rows = [("a bad film", "brief"), ("a good film, by and large", "long")]
swaps = {"good": ["fine"], "bad": ["awful"]}
model = tac.train("lengths", data=rows, synonyms=swaps, out="model", rate=0.9)
tac.predict("model", rows, out="predicted")
tac.certify("model", rows, out="results")
tac.certify("model", rows, bound="exhaustive", max_swaps=1, out="audit")
print(dict(tac.check("results").confirmed), dict(tac.check("audit").confirmed))
"""


def test_a_toy_method_trains_predicts_certifies_and_is_checked(tmp_path):
    package = tmp_path / PACKAGE.name
    shutil.copytree(PACKAGE, package)
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "lengths", package / "lengths")
    here = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    printed = run(sys.executable, "-c", PROGRAM, **here)
    assert "{'unknown': 1, 'certified by lengths': 1} {'certified by exhaustive': 2}" in printed
    assert tac.Results(tmp_path / "predicted").clean_accuracy == 1
    found = [(r.prediction, r.verdict) for r in tac.Results(tmp_path / "results")]
    assert found == [("brief", "unknown"), ("long", "certified")]
    with pytest.raises(tac.InputError, match="no kind of model called 'by-length'"):
        tac.load(tmp_path / "model")  # This process has the package without the new folder.


def test_each_part_that_a_method_names_exists():
    for method in methods():
        named = [method.predictor, method.certifier, method.checker]
        named += [method.trainer, method.exporter, method.adapter]
        named += [*method.models.values(), *method.recipes.values()]
        assert all(callable(part(name)) for name in named if name)


def test_an_unknown_kind_is_an_error(cli, tmp_path):
    saved(keyword_model([], ["good"], {"good": ["fine"]}), tmp_path)
    config = json.loads((tmp_path / "config.json").read_text()) | {"kind": "lstm"}
    keys = ("kind", "labels", "settings", "threat_model", "files")
    config["fingerprint"] = fingerprint({key: config[key] for key in keys})
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert (
        "no kind of model called 'lstm'" in cli("certify", tmp_path, "--text", "a", status=2).stderr
    )


def sources(*left_out):
    for path in PACKAGE.rglob("*.py"):
        if path.relative_to(PACKAGE).parts[0] not in left_out:
            yield path.relative_to(PACKAGE), path.read_text()


def test_only_its_own_method_asks_what_kind_a_model_is():
    test = re.compile(r"isinstance\([^)]*(TextCNN|Smoothed|SubstitutionModel|GaussianModel)")
    assert [path for path, code in sources("blackbox") if test.search(code)] == []


def test_only_the_threat_model_knows_how_words_are_looked_up():
    """Readers and reports lower-case file names and column names, which are no words of a text."""
    own_rule = re.compile(r"\.lower\b|\.casefold\b|\bSplitter\(")
    others = sources(
        "threats",
        "synonyms",
        "stock",
        "tabular",
        "data",
        "reporting",
        "support",
        "cli",
        "labels.py",
    )
    found = [path for path, code in others if own_rule.search(code.replace("evidence.lower", ""))]
    assert found == []
