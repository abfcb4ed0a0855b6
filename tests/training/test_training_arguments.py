"""Each argument of `train` is used, refused, or named in a note."""

import json

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.models.storage import read_config
from textattack_certified.stock.named import load_threat
from textattack_certified.training.recipe import load_recipe

from ..toys import PLAIN_REVIEWS

QUICK = {"epochs": 1, "eibc_steps": 1, "sample": 30, "held_out": 0}


@pytest.mark.parametrize(
    ("recipe", "arguments", "message"),
    [
        ("demo", {"vectors": np.ones((2, 3))}, "not a ndarray. For a matrix, give dict"),
        ("demo", {"vectors": np.ones((2, 3))}, "not a ndarray"),
        ("unit-gaussian", {"vectors": "glove"}, "no key 'vectors'"),
        ("demo", {"table_format": "solr"}, "table_format= is for a table's file"),
        ("demo", {"skip_phrases": True}, "skip_phrases=True is for a table's file"),
        ("demo", {"encoding": "cp1252"}, "encoding= is for a text file"),
    ],
)
def test_an_argument_that_cannot_be_used_is_refused(tmp_path, recipe, arguments, message):
    with pytest.raises(tac.InputError, match=message):
        tac.train(recipe, out=tmp_path / "model", **arguments)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("more", [["--seed", "2"], ["--set", "seed=2"]])
def test_two_values_for_one_key_are_refused(cli, tmp_path, more):
    shown = cli("train", "demo", "--out", tmp_path, "--set", "seed=1", *more, status=2).stderr
    assert "seed is given as both 1 and 2" in shown


@pytest.mark.parametrize(
    ("key", "value", "unused", "used"),
    [
        ("dimensions", 8, {"vectors": "glove"}, {}),
        ("rescale_vectors", False, {}, {"vectors": "glove"}),
        ("corrected_words", 5, {}, {"threat": "typos"}),
        ("vocabulary", "table", {"threat": "typos"}, {}),
        ("gamma", 0.5, {"threat": "typos"}, {}),
        ("synonyms", "starter", {"threat": "typos"}, {}),
        ("beta_end", 0.5, {"method": "eibc-normal"}, {}),
        ("eibc_rate", 0.5, {"method": "ibp"}, {}),
        ("eibc_steps", 5, {"eibc_schedule": "joint"}, {}),
        ("eibc_epochs", 5, {}, {"eibc_schedule": "texts"}),
        ("least_piece", 0.5, {}, {"teacher": True}),
        ("max_held_out", 5, {"held_out": 0}, {}),
        ("xi", 0.5, {"loss": "cross-entropy"}, {}),
        ("eibc_alpha", 0.5, {"eibc_steps": 0}, {}),
    ],
)
def test_a_key_without_effect_is_named(capsys, key, value, unused, used):
    name = "unit-gaussian" if key in ("xi", "eibc_alpha") else "demo"
    for others in (unused, used):
        recipe = load_recipe(name, {key: value} | others)
        recipe.note_unused({key}, load_threat(recipe.threat or "starter"))
        assert (f"Not using {key}" in capsys.readouterr().err) == (others is unused)


def test_only_the_users_own_keys_are_named(tmp_path, capsys):
    (tmp_path / "own.toml").write_text('extends = "demo"\nmethod = "normal"\nstrangers = 3\n')
    tac.train(tmp_path / "own.toml", out=tmp_path / "model", **QUICK)
    shown = capsys.readouterr().err
    assert "using strangers:" in shown and "using eibc_steps:" in shown
    assert "alpha" not in shown


def test_the_recipe_does_not_name_a_source_that_an_object_replaced(tmp_path):
    tac.train("demo", out=tmp_path, data=PLAIN_REVIEWS, synonyms={"good": ["fine"]}, **QUICK)
    recipe = read_config(tmp_path)["training"]["recipe"]
    assert (recipe["data"], recipe["synonyms"]) == ("a list", "a dict")


@pytest.mark.parametrize("keyword", ["synonyms", "threat"])
def test_the_encoding_reaches_the_table(tmp_path, capsys, keyword):
    (tmp_path / "table.tsv").write_bytes("good\tświetny\n".encode("cp1250"))
    arguments = QUICK | {keyword: tmp_path / "table.tsv", "encoding": "cp1250"}
    tac.train("demo", out=tmp_path / "model", **arguments)
    table = json.loads((tmp_path / "model" / "synonyms.json").read_text())
    assert table["synonyms"] == {"good": ["świetny"]} and "Not using" not in capsys.readouterr().err
