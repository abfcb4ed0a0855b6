"""A file's model may depend on anything, so its stored answers are asked for again."""

import pytest

import textattack_certified as tac
from textattack_certified.runs import folder

# No digest of the file or of the function shows what it reads when it is called.
MODEL = """
from pathlib import Path

def model(texts):
    bad = set(Path(__file__).with_name("words.txt").read_text().split())
    return [[0.9, 0.1] if bad & set(text.split()) else [0.1, 0.9] for text in texts]
"""
DATA = [(f"the soup was tasty{number}", 1) for number in range(40)]
TABLE = {f"tasty{number}": [f"savoury{number}"] for number in range(40)}
COMMANDS = {
    "certify": (tac.certify, {"synonyms": TABLE, "bound": "exhaustive", "max_swaps": 1}),
    "smoothing": (tac.certify, {"synonyms": TABLE, "bound": "smoothing", "votes": 20}),
    "attack": (tac.attack, {"synonyms": TABLE, "search": "greedy"}),
    "predict": (tac.predict, {}),
}


def run(place, command, bad_words):
    (place / "model.py").write_text(MODEL)
    (place / "words.txt").write_text(bad_words)
    function, options = COMMANDS[command]
    return function(place / "model.py", DATA, out=place / "out", **options)


def contents(place):
    return {name: (place / "out" / name).read_bytes() for name in ("records.jsonl", "summary.json")}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_finished_run_is_refused_if_one_answer_has_changed(tmp_path, command, monkeypatch):
    monkeypatch.setattr(folder, "_RECORDS_CONFIRMED", 1)
    first = list(run(tmp_path, command, "awful"))
    assert list(run(tmp_path, command, "awful")) == first
    before = contents(tmp_path)
    with pytest.raises(tac.InputError, match="answers differently on row 17"):
        run(tmp_path, command, "tasty17" if command == "predict" else "savoury17")
    assert contents(tmp_path) == before


def test_a_run_that_was_cut_short_is_asked_about_a_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_RECORDS_CONFIRMED", 10)
    whole = list(run(tmp_path, "certify", "awful"))
    (tmp_path / "out" / "summary.json").unlink()
    records = tmp_path / "out" / "records.jsonl"
    records.write_text("".join(records.read_text().splitlines(keepends=True)[:30]))
    with pytest.raises(tac.InputError, match="answers differently"):  # Any 10 of 30 meet these 21.
        run(tmp_path, "certify", " ".join(f"savoury{number}" for number in range(21)))
    assert list(run(tmp_path, "certify", "awful")) == whole


def test_a_files_model_is_asked_again_however_often_it_was_smoothed(tmp_path):
    def smoothed_twice(bad_words):
        (tmp_path / "model.py").write_text(MODEL)
        (tmp_path / "words.txt").write_text(bad_words)
        model = tac.smooth(tac.smooth(tmp_path / "model.py", synonyms=TABLE), synonyms=TABLE)
        return tac.predict(model, DATA[:1], votes=20, out=tmp_path / "out")

    assert smoothed_twice("awful")[0].prediction == 1
    with pytest.raises(tac.InputError, match="answers differently"):
        smoothed_twice("soup")
