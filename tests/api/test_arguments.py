"""An argument is used or refused, and never dropped in silence."""

import pytest

import textattack_certified as tac

from ..stock.parts import threat_or_skip

AUDIT = {"bound": "exhaustive", "max_swaps": 1}
TABLE = {"good": ["fine"]}


def model(texts):
    return [[0.9, 0.1] if "vasat" in text else [0.1, 0.9] for text in texts]


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (tac.predict, {"encoding": "cp1252"}, "encoding="),
        (tac.certify, {"synonyms": TABLE, "encoding": "cp1252", **AUDIT}, "encoding="),
        (tac.attack, {"threat": "typos,starter", "encoding": "cp1252"}, "encoding="),
        (tac.certify, {"synonyms": TABLE, "bound": "smoothing", "fewest": True}, "fewest="),
        (tac.certify, {"synonyms": TABLE, "votes": 9, **AUDIT}, "votes="),
        (
            tac.certify,
            {"synonyms": TABLE, "bound": "smoothing", "votes": 9, "max_votes": 99},
            "max_votes=",
        ),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(function, options, message):
    with pytest.raises(tac.InputError, match=message):
        function(model, ["good"], **options)


def test_a_budget_for_a_bound_that_does_not_search_is_refused(robust):
    with pytest.raises(tac.InputError, match="budget="):
        tac.certify(robust, ["good"], bound="ibp", budget=5)


def test_a_table_that_is_also_the_default_is_not_dropped_for_a_threat():
    with pytest.raises(tac.InputError, match="both say"):
        tac.smooth(model, synonyms="textattack", threat="starter")


def test_a_cap_above_the_recipes_own_is_said_to_have_no_effect(capsys):
    threat = threat_or_skip("pruthi")
    tac.certify(model, ["a"], threat=threat, bound="exhaustive", max_swaps=2)
    assert "own cap of 1" in capsys.readouterr().err


@pytest.mark.parametrize("keyword", ["synonyms", "threat"])
def test_the_encoding_reaches_a_table_and_leaves_unicode_data_alone(tmp_path, textattack, keyword):
    text = "film çok başarılı"
    (tmp_path / "data.csv").write_text(f"text,label\n{text},1\n", encoding="utf-8")
    (tmp_path / "table.csv").write_text("başarılı,vasat\nfilm,yapım\n", encoding="cp1254")
    options = {keyword: tmp_path / "table.csv"}
    with pytest.raises(tac.InputError, match="encoding="):
        tac.certify(model, [text], **options, **AUDIT)
    options["encoding"] = "cp1254"
    for data in ([text], tmp_path / "data.csv"):
        assert tac.certify(model, data, **options, **AUDIT)[0].counterexample == "film çok vasat"
        assert tac.attack(model, data, search="greedy", **options)[0].verdict == "falsified"
    assert "başarılı" in tac.smooth(model, **options)._classifier.threat.table.synonyms
