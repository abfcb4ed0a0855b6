"""Data that changes during a run stops it, and leaves no results that look whole."""

import os

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.data.dataset import Dataset
from textattack_certified.data.selection import Selection
from textattack_certified.labels import Labels

CONTENT = "text,label\n" + "".join(f"a fine film {row},{row % 2}\n" for row in range(3000))


@pytest.fixture(autouse=True, params=["kept", "streamed"])
def _either_way(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr("textattack_certified.data.selection._KEPT_BYTES", 1000)


def predict_while(action, path, out):
    """Predict with a model that does `action` when it is first shown a text of the data."""
    pending = [action]

    def model(texts):
        if pending and any("fine film" in text for text in texts):
            pending.pop()()
        return np.array([[0.2, 0.8]] * len(texts))

    path.write_text(CONTENT)
    return tac.predict(model, path, out=out)


@pytest.mark.parametrize(
    "changed",
    [
        CONTENT + "one more,1\n",
        CONTENT[: CONTENT.index("a fine film 2000")],
        CONTENT.replace("film 0,0", "film 0,1"),
        CONTENT.replace("film 2999", "plot 2999"),
        "",
        None,
    ],
    ids=["longer", "shorter", "first label", "last text", "emptied", "deleted"],
)
def test_a_change_stops_the_run(tmp_path, changed):
    path = tmp_path / "a.csv"
    change = path.unlink if changed is None else lambda: path.write_text(changed)
    with pytest.raises(tac.InputError, match="changed during the run"):
        predict_while(change, path, tmp_path / "out")
    assert not (tmp_path / "out" / "summary.json").exists()
    with pytest.raises(tac.InputError):
        tac.Results(tmp_path / "out").summary  # noqa: B018


def test_touching_the_file_is_no_change(tmp_path):
    path = tmp_path / "a.csv"
    assert len(list(predict_while(lambda: os.utime(path, (0, 0)), path, tmp_path / "out"))) == 3000


def test_a_change_during_the_first_pass_is_refused(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(CONTENT)
    examples = iter(Dataset(path))
    next(examples)
    path.write_text(CONTENT + "one more,1\n")
    with pytest.raises(tac.InputError, match="changed while it was read"):
        list(examples)


def test_the_fingerprint_is_that_of_stored_results():
    rows = [("a fine film", 1), ("dull plot", 0), ("café", None)]
    assert Selection(Dataset(rows), Labels([0, 1])).description["fingerprint"] == "451deaee1d804ecc"
