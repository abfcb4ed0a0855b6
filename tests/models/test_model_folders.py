"""Training replaces only what training wrote."""

import shutil

import pytest
from safetensors.numpy import save

import textattack_certified as tac
from textattack_certified.training import loop

from ..toys import keyword_model, saved

QUICK = {"epochs": 1, "eibc_steps": 1, "sample": 30, "held_out": 0}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture
def old(tmp_path):
    return saved(keyword_model(["bad"], ["good"], {"good": ["fine"]}), tmp_path / "model")


@pytest.mark.parametrize("names", [["notes.txt"], ["config.json", "model.py"]])
def test_a_users_folder_called_saving_is_kept(old, names):
    (old / ".saving").mkdir()
    for name in names:
        (old / ".saving" / name).write_text("{}")
    before = contents(old)
    assert tac.load(old).labels == [0, 1]
    with pytest.raises(tac.InputError, match="already holds a finished model"):
        tac.train("demo", out=old, **QUICK)
    assert contents(old) == before
    tac.train("demo", out=old, overwrite=True, **QUICK)
    assert [path.name for path in sorted(contents(old / ".saving"))] == names


def test_a_model_that_a_release_left_staged_opens_and_is_moved_up(old, tmp_path):
    folder = tmp_path / "crashed"
    shutil.copytree(old, folder / ".saving")
    (folder / ".saving" / "synonyms.json").replace(folder / "synonyms.json")
    assert tac.load(folder).labels == [0, 1]
    with pytest.raises(tac.InputError, match="already holds a finished model"):
        tac.train("demo", out=folder, **QUICK)
    assert contents(folder) == contents(old)


@pytest.mark.parametrize("beside_a_model", [False, True])
@pytest.mark.parametrize(
    "name", ["config.json", "model.py", "synonyms.json", "reader.json", "checkpoint.safetensors"]
)
def test_overwrite_spares_a_users_file(old, tmp_path, name, beside_a_model):
    folder = old if beside_a_model else tmp_path
    own = save({}, {"training": "mine"}) if "safetensors" in name else b'{"good": ["fine"]}'
    (folder / name).write_bytes(own)
    before = contents(folder)
    with pytest.raises(tac.InputError, match=f"{name}.*move that file away"):
        tac.train("demo", out=folder, overwrite=True, **QUICK)
    assert contents(folder) == before


def test_a_file_that_appears_during_training_is_spared(tmp_path, monkeypatch):
    def write(*_):
        (tmp_path / "attack.py").write_text("mine")

    monkeypatch.setattr(loop.Checkpoint, "save_if_due", write)
    with pytest.raises(tac.InputError, match="attack.py"):
        tac.train("demo", out=tmp_path, **QUICK)
    assert (tmp_path / "attack.py").read_text() == "mine"


def test_overwrite_keeps_modes_and_leaves_nothing_of_the_old_model(tmp_path):
    tac.train("demo", out=tmp_path, threat="inner-typos", **QUICK)
    assert (tmp_path / "reader.json").exists()
    (tmp_path / "vocabulary.json").chmod(0o600)
    (tmp_path / "checkpoint.safetensors").write_bytes(bytes(8) + loop._HEADER_START)  # Cut short.
    tac.train("demo", out=tmp_path, overwrite=True, **QUICK)
    assert not (tmp_path / "reader.json").exists()
    assert (tmp_path / "vocabulary.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["3fb7e79/unit-gaussian", "d9b0acc/typos"])
def test_a_released_model_is_overwritten(inputs, tmp_path, name):
    folder = tmp_path / "model"
    shutil.copytree(inputs.parent / "released" / name, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    tac.train("demo", out=folder, overwrite=True, **QUICK)
    assert not {"tokenizer.json", "reader.json"} & {path.name for path in folder.iterdir()}
