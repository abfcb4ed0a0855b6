"""Results and reports hold no absolute path, and their model is found all the same."""

import json
import shutil

import pytest

import textattack_certified as tac
from textattack_certified.runs.stored_names import without_folders

from ..checking.test_check import edit_json
from ..toys import keyword_model, saved, tiny_encoder

TABLE = {"good": ["fine"]}
EXHAUSTIVE = {"synonyms": TABLE, "bound": "exhaustive", "max_swaps": 1}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user's home folder with a model and data. The working folder lies outside it."""
    home = tmp_path / "jane doe"
    saved(keyword_model(["awful"], ["good"], TABLE), home / "model")
    (home / "data.csv").write_text("text,label\na good film,1\nan awful film,0\n")
    (home / "model.py").write_text("def model(texts):\n    return [[0, 1]] * len(texts)\n")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TEXTATTACK_CERTIFIED_CACHE", str(tmp_path / "cache"))
    return home


@pytest.mark.parametrize("place", ["in the home", "outside it", "temporary"])
@pytest.mark.parametrize("kind", ["ours", "hugging face", "file"])
def test_nothing_stored_has_an_absolute_path(home, tmp_path, monkeypatch, kind, place):
    model = home / ("model.py" if kind == "file" else "model")
    if kind == "hugging face":
        model = "hf:" + tiny_encoder(home / "bert", "bert", classes=2)
    out = {"in the home": home / "out", "outside it": tmp_path / "out"}.get(place)
    results = tac.certify(model, home / "data.csv", out=out, **EXHAUSTIVE)
    shared = tmp_path / "shared"
    shutil.copytree(results._folders[0], shared)
    for suffix in ("html", "csv", "md", "tex"):
        tac.Report(results).save(shared / f"report.{suffix}")
    for path in shared.iterdir():
        assert "jane" not in path.read_text() and tmp_path.name not in path.read_text(), path.name

    monkeypatch.chdir("/")
    for given in (results, shared):
        assert ("not at hand" in " ".join(tac.check(given).trusted)) == (kind == "file")
    named = tac.Report(results, names={model: "mine", home / "data.csv": "reviews"})
    assert (named.rows[0]["model"], named.rows[0]["data"]) == ("mine", "reviews")


def test_a_project_that_moves_to_another_machine_keeps_its_model(home, tmp_path, monkeypatch):
    monkeypatch.chdir(home)
    results = tac.certify(home / "model", home / "data.csv", out="runs/first")
    assert results.summary["model"]["folder"] == "../../model"
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(tmp_path / "cache")
    assert tac.check(home.rename(tmp_path / "moved") / "runs/first").confirmed.total() == 2


def test_a_cache_that_cannot_be_written_stops_no_run(home, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert tac.check(tac.certify(home / "model", ["good"], out=home / "out")).examples == 1


def test_earlier_results_with_absolute_paths_are_checked_and_reported_without_them(home, tmp_path):
    def as_released(summary):
        summary["model"] |= {"name": str(home / "model"), "folder": str(home / "model")}
        summary["data"]["name"] = str(home / "data.csv")

    tac.certify(home / "model", home / "data.csv", out=tmp_path / "out")
    edit_json(tmp_path / "out" / "summary.json", as_released)
    shutil.rmtree(tmp_path / "cache")
    assert tac.check(tmp_path / "out").confirmed.total() == 2
    assert "jane" not in tac.Report(tmp_path / "out")._repr_html_()
    assert tac.Report(tmp_path / "out", names={home / "model": "A"}).rows[0]["model"] == "A"


def test_an_attacks_error_names_no_folder(textattack, home):
    def model(texts):
        if any("fine" in text for text in texts):
            (home / "lost.bin").read_bytes()
        return [[0, 1]] * len(texts)

    (record,) = tac.attack(model, ["a good film"], search="greedy", synonyms=TABLE)
    assert "lost.bin" in record.details["error"] and "jane" not in json.dumps(record.to_dict())


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("No such file: '/home/jane doe/a.bin'", "No such file: 'a.bin'"),
        ("from /home/jane/a.bin (see /etc/b.txt)", "from a.bin (see b.txt)"),
        (r"path=C:\Users\jane\a.bin", "path=a.bin"),
        ("3/4 and/or https://example.org/a/b", "3/4 and/or https://example.org/a/b"),
    ],
)
def test_folders_are_cut_from_a_message(message, expected):
    assert without_folders(message) == expected
