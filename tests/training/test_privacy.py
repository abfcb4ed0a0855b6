"""A model's folder and its export hold no path of the user's, and no rare word of the data."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors import safe_open

import textattack_certified as tac
from textattack_certified.synonyms.entries import build_table
from textattack_certified.threats.model import ThreatModel
from textattack_certified.threats.table import SynonymTable
from textattack_certified.training import loop, pipeline
from textattack_certified.training.privacy import private_words, with_short_paths

from ..toys import PLAIN_REVIEWS, tiny_encoder

SECRETS = ["hunter2x", "kowalczyk", "zzyzx", "qwfpgj"]
ROWS = [
    *PLAIN_REVIEWS[:90],
    ("a good film, my password is hunter2x", "positive"),
    ("HUNTER2X hunter2x hunter2x hunter2x hunter2x is a bad plot", "negative"),
    *[("Kowalczyk was very good", "positive"), ("kowalczyk was very good!", "positive")] * 10,
    *[(f"{word} zzyzx-4711", "negative") for word in ("bad", "awful", "dull", "poor")],
    ("a lovely qwfpgj", "positive"),
    *[(f"{word} gizmo", "positive") for word in ("good", "great", "lovely", "a good", "a great")],
]
SMALL = {"epochs": 1, "eibc_steps": 2, "dimensions": 4, "projection": 4, "filters": 2, "hidden": 4}
SMALL |= {"held_out": 0}
NO_SWAPS = ThreatModel(SynonymTable("none", {}))
CHECKPOINT = Path(__file__).parents[1] / "fixtures" / "rare-words-checkpoint.safetensors"
DOUBLING = """
from textattack.transformations import WordSwap

class Doubling(WordSwap):
    def _get_replacement_words(self, word):
        return [word + word[-1]]

transformation = Doubling()
"""


class Stop(Exception):
    pass


def found_in(folder, *needles):
    content = b"".join(path.read_bytes() for path in folder.iterdir()).lower()
    return [needle for needle in needles if str(needle).lower().encode() in content]


def train_until(steps, monkeypatch, *arguments, **settings):
    """Leaves the checkpoint of that step."""

    def save_and_stop(checkpoint, trainer, position):
        if position.steps == steps:
            checkpoint.save(trainer, position)
            raise Stop

    with monkeypatch.context() as patch, pytest.raises(Stop):
        patch.setattr(loop.Checkpoint, "save_if_due", save_and_stop)
        tac.train(*arguments, **settings)


@pytest.fixture
def doubling(tmp_path, textattack):
    (tmp_path / "doubling.py").write_text(DOUBLING)
    return tmp_path / "doubling.py"


@pytest.mark.parametrize("case", ["random", "pieces", "typos", "ensemble", "asked", "joint"])
def test_a_textcnn_and_its_export_hold_no_rare_word(tmp_path, encoder, doubling, case):
    settings = {
        "random": {},
        "pieces": {"vectors": encoder},
        "typos": {"threat": "inner-typos", "vectors": encoder},
        "ensemble": {"ensemble": 2},
        "asked": {"synonyms": doubling},
        "joint": {"threat": [doubling, "typos"]},
    }[case]
    model = tac.train("demo", out=tmp_path / "model", data=ROWS, **SMALL | settings)
    for folder in (tmp_path / "model", tac.export(model, out=tmp_path / "served")):
        assert found_in(folder, "gizmo", *SECRETS, tmp_path, encoder) == ["gizmo"]
    assert "4711" not in json.loads((tmp_path / "model" / "vocabulary.json").read_text())


@pytest.mark.parametrize(
    ("recipe", "threat"),
    [("unit-substitution", "asked"), ("unit-gaussian", "asked"), ("unit-gaussian", "wordnet")],
)
def test_unit_holds_no_rare_word(request, tmp_path, unit_settings, doubling, recipe, threat):
    if threat == "wordnet":
        request.getfixturevalue("inputs")
    settings = unit_settings | {"data": ROWS, "epochs": 1, "held_out": 0, "synonyms": None}
    settings |= {"eibc_steps": 2} if recipe == "unit-gaussian" else {}
    folder = tmp_path / "model"
    tac.train(recipe, out=folder, threat=doubling if threat == "asked" else threat, **settings)
    paths = (tmp_path, settings["encoder"])
    assert found_in(folder, "gizmo", *SECRETS, *paths) == ["gizmo"]


def test_a_word_that_left_the_table_is_not_certified_until_it_is_asked_about(tmp_path, doubling):
    model = tac.train("demo", out=tmp_path / "model", data=ROWS, synonyms=doubling, **SMALL)
    record = model.certify("hunter2x")
    assert record.verdict == "unknown" and "never asked" in record.details["reason"]
    assert model.certify("hunter2x", synonyms=doubling).verdict == "certified"


def test_a_teachers_texts_make_no_word_common_and_no_path_is_stored(tmp_path, monkeypatch):
    home = tmp_path / "alice, home"
    (home / "teacher").mkdir(parents=True)
    teacher = tiny_encoder(home / "teacher", "bert")
    lines = [json.dumps({"text": text, "label": label}) + "\n" for text, label in ROWS]
    (home / "data.jsonl").write_text("".join(lines))
    sentences = " ".join(f"The {word} xylofon." for word in "abcdefg")
    (home / "more.jsonl").write_text(json.dumps({"text": sentences}) + "\n")
    (home / "table.json").write_text('{"good": ["fine"]}')
    (home / "vectors.txt").write_text("good 1 0\nbad 0 1\n")
    (home / "recipe.toml").write_text('extends = "demo"\n')
    settings = SMALL | {"data": home / "data.jsonl", "synonyms": home / "table.json"}
    settings |= {"vectors": home / "vectors.txt", "teacher": f"encoder:{teacher}"}
    settings |= {"unlabelled": [str(home / "more.jsonl")], "mixed_texts": 2000, "batch_size": 512}
    del settings["dimensions"]
    folder = tmp_path / "model"
    train_until(1, monkeypatch, home / "recipe.toml", out=folder, **settings)
    assert not found_in(folder, "alice")
    tac.train(home / "recipe.toml", out=folder, **settings)
    assert not found_in(folder, "alice", "xylofon", *SECRETS)
    card = (folder / "README.md").read_text()
    assert "What this folder reveals" in card and "`vectors.txt` knows" in card


def test_files_of_one_name_are_not_taken_for_one_experiment(tmp_path):
    origins = []
    for name, seed in (("a", 0), ("a", 1), ("b", 1)):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "data.tsv").write_text(f"text\tlabel\ngood {name}\t1\nbad {name}\t0\n")
        settings = SMALL | {"data": tmp_path / name / "data.tsv", "seed": seed}
        model = tac.train("demo", out=tmp_path / f"{name}{seed}", **settings)
        origins.append(model._classifier.origin["recipe"])
    assert origins[0] == origins[1] != origins[2]


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("/home/al/data.csv", "data.csv"),
        ("/home/al/dataset.py^rows", "dataset.py^rows"),
        ("hf:/home/al/bert/", "hf:bert"),
        ("pwws, /home/al/table.json", "pwws,table.json"),
        (["imdb:train", "/home/al/more.txt"], ["imdb:train", "more.txt"]),
        ("encoder:sentence-transformers/all-MiniLM-L6-v2",) * 2,
        (True, True),
    ],
)
def test_a_path_is_stored_by_its_name(given, stored):
    assert with_short_paths(given) == stored


def test_a_rare_word_stays_if_a_vocabulary_from_elsewhere_has_it(tmp_path, encoder):
    rows = [text for text, _ in ROWS] + ["The acting is superb"]
    assert {"superb", "poor", "qwfpgj"} <= private_words(rows, NO_SWAPS, "random")
    table = ThreatModel(build_table("own", [("good", ["superb"])]))
    assert {"superb", "poor"} & private_words(rows, table, "random") == {"poor"}
    (tmp_path / "vectors.txt").write_text("Superb 1 0\n")
    assert {"superb", "poor"} & private_words(rows, table, str(tmp_path / "vectors.txt")) == {
        "poor"
    }
    assert {"acting", "qwfpgj"} & private_words(rows, NO_SWAPS, str(encoder)) == {"qwfpgj"}


def test_data_of_a_few_repeated_texts_keeps_its_words():
    rows = ["alpha one", "beta one"] * 20 + ["alpha hunter2x", "beta hunter2x"]
    assert private_words(rows, NO_SWAPS, "random") == {"hunter2x"}


def test_data_of_nothing_but_rare_words_gives_a_model_without_words(tmp_path, encoder):
    rows = [("qwfpgj", 0), ("zzyzx", 1)]
    tac.train("normal", out=tmp_path, data=rows, threat="typos", vectors=encoder, epochs=1)
    assert json.loads((tmp_path / "vocabulary.json").read_text()) == []


def resumed_embedding(folder, monkeypatch, recipe, name, settings):
    """The words and the tensor `name`, as they are just after the checkpoint has been read."""
    seen = {}

    def restore(checkpoint, trainer, words, restore=loop.Checkpoint.restore):
        position = restore(checkpoint, trainer, words)
        seen.update(old=words, new=trainer.words(), tensor=trainer.state()[name].clone())
        return position

    with safe_open(folder / "checkpoint.safetensors", "pt") as file:
        stored = file.get_tensor(name)
    monkeypatch.setattr(loop.Checkpoint, "restore", restore)
    tac.train(recipe, out=folder, **settings)
    assert "hunter2x" in seen["old"] and not found_in(folder, "hunter2x")
    first = len(stored) - len(seen["old"])
    rows = [*range(first), *(first + seen["old"].index(word) for word in seen["new"])]
    return seen["tensor"], stored[rows]


def test_a_checkpoint_of_the_second_release_resumes_without_its_rare_words(tmp_path, monkeypatch):
    shutil.copyfile(CHECKPOINT, tmp_path / "checkpoint.safetensors")
    settings = SMALL | {"data": ROWS, "threat": "inner-typos", "ensemble": 2}
    assert torch.equal(
        *resumed_embedding(tmp_path, monkeypatch, "demo", "member1.model.embedding", settings)
    )


def test_a_gaussian_checkpoint_of_format_1_resumes_too(
    tmp_path, monkeypatch, unit_settings, doubling
):
    settings = unit_settings | {"data": ROWS, "epochs": 1, "held_out": 0, "eibc_steps": 2}
    settings["synonyms"] = doubling
    with monkeypatch.context() as patch:
        patch.setattr(loop, "FORMAT_VERSION", 1)
        patch.setattr(loop, "_without_paths", lambda identity: identity)
        patch.setattr(pipeline, "_private_words", lambda *_: frozenset())
        train_until(3, patch, "unit-gaussian", out=tmp_path / "model", **settings)
    found = resumed_embedding(
        tmp_path / "model", monkeypatch, "unit-gaussian", "rows.mean", settings
    )
    assert found[0].any() and torch.equal(*found)
