"""Each class's figures, the warnings that go with them, and the gate for a build."""

import json

import pytest

import textattack_certified as tac
from textattack_certified.results.figures import FigureCounter
from textattack_certified.runs.advice import class_warnings

from ..toys import keyword_model, saved

TABLE = {"good": ["fine"], "nice": ["awful"], "poor": ["fine"]}
# Class 1 has 6 of 7 texts certified, and class 0 has 1 of 3.
ROWS = [("good", 1)] * 6 + [("nice", 1), ("awful", 0), ("poor", 0), ("dull", 0)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    classifier = keyword_model(["awful", "poor"], ["good", "fine", "nice"], TABLE)
    return saved(classifier, tmp_path_factory.mktemp("gate"))


def written(path, rows):
    path.write_text("text,label\n" + "".join(f"{text} film,{label}\n" for text, label in rows))
    return path


def test_each_class_has_its_figures(cli, model, tmp_path):
    out = tmp_path / "out"
    shown = cli("certify", model, "--data", written(tmp_path / "a.csv", ROWS), "--out", out).stdout
    summary = tac.Results(out).summary
    assert summary["majority_accuracy"] == 0.7 and summary["predictions"] == {"0": 2, "1": 8}
    assert summary["classes"] == {
        "0": {"examples": 3, "clean_accuracy": 2 / 3, "certified_accuracy": 1 / 3},
        "1": {"examples": 7, "clean_accuracy": 1, "certified_accuracy": 6 / 7},
    }
    for text in (shown, cli("report", out, "--out", tmp_path / "r.html").stdout):
        assert "0 3 66.67% 33.33%" in " ".join(text.split()) and "'1', gets 70.00%" in text
    assert "33.33%" in (tmp_path / "r.html").read_text()
    assert [row["certified"] for row in tac.Report(out).classes] == [1 / 3, 6 / 7]

    summary["classes"]["0"]["certified_accuracy"] = 1
    (out / "summary.json").write_text(json.dumps(summary))
    assert "classes" in cli("check", out, status=1).stderr
    for key in ("classes", "majority_accuracy", "predictions"):
        del summary[key]
    (out / "summary.json").write_text(json.dumps(summary))
    cli("check", out)


def test_texts_without_labels_are_in_no_class(model):
    summary = tac.certify(model, ["good"]).summary
    assert summary["classes"] == {} and summary["majority_accuracy"] is None


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"aa": 95, "ba": 5}, ["does not beat", "never predicted: 'b'"]),
        ({"aa": 95, "ba": 3, "bb": 2}, ["barely beats"]),
        ({"aa": 95, "ba": 1, "bb": 4}, []),
        ({"aa": 27, "ab": 23, "ba": 24, "bb": 26}, ["barely beats"]),
        ({"aa": 30, "ab": 20, "ba": 20, "bb": 30}, []),
        ({"aa": 45, "bb": 45, "ca": 10}, ["never predicted: 'c'"]),
        ({"aa": 9, "ba": 1}, []),
    ],
)
def test_warnings(counts, expected):
    """Each key is a label and a prediction."""
    records = [tac.Record(0, "", *pair) for pair, count in counts.items() for _ in range(count)]
    warnings = class_warnings(FigureCounter(records).figures({"command": "predict"}))
    assert len(warnings) == len(expected)
    assert all(part in warning for part, warning in zip(expected, warnings, strict=True))


def test_a_constant_model_is_warned_about(cli, model, tmp_path):
    data = written(tmp_path / "a.csv", [("good", 1)] * 95 + [("dull", 0)] * 5)
    run = cli("certify", model, "--data", data, "--out", tmp_path / "out", "--json")
    assert json.loads(run.stdout)["certified_accuracy"] == 0.95
    for said in (run.stderr, cli("report", tmp_path / "out").stdout):
        assert "does not beat the majority class" in said and "never predicted: '0'" in said


def test_json_for_one_text_has_its_answer(cli, model):
    predicted = json.loads(cli("predict", model, "--text", "awful", "--json").stdout)
    assert (predicted["prediction"], predicted["examples"]) == (0, 1)
    assert predicted["probability"] > 0.5
    certified = json.loads(cli("certify", model, "--text", "nice", "--json").stdout)
    assert (certified["verdict"], certified["counterexample"]) == ("falsified", "awful")


@pytest.mark.parametrize(
    ("option", "least", "status", "message"),
    [
        ("--min-certified", 0.7, 0, ""),
        ("--min-certified", 0.701, 1, "70.00% (7 of 10), below the minimum of 70.1%"),
        ("--min-class-certified", 0.33, 0, ""),
        ("--min-class-certified", 0.5, 1, "class '0' is 33.33% (1 of 3)"),
    ],
)
def test_the_gate(cli, model, tmp_path, option, least, status, message):
    arguments = ["--data", written(tmp_path / "a.csv", ROWS), "--out", tmp_path / "out", "--json"]
    for _ in ("at first", "on finished results"):
        run = cli("certify", model, *arguments, option, least, status=status)
        assert message in run.stderr
        assert json.loads(run.stdout) == tac.Results(tmp_path / "out").summary


@pytest.mark.parametrize("option", ["--min-certified", "--min-class-certified"])
def test_the_gate_needs_labels_and_a_fraction(cli, model, tmp_path, option):
    arguments = ["certify", model, "--data", written(tmp_path / "a.csv", ROWS), option]
    for bad in (80, -0.1, "nan"):
        assert "from 0 to 1" in cli(*arguments, bad, "--out", tmp_path / "out", status=2).stderr
        assert not (tmp_path / "out").exists()
    run = cli(*arguments, 0, "--label-column", "none", "--out", tmp_path / "out", status=2)
    assert "needs labels" in run.stderr and len(tac.Results(tmp_path / "out")) == 10


def test_stable_texts_without_labels_do_not_open_the_gate(model):
    rows = [("good", None)] * 2 + [("good", 1), ("nice", 1)]
    assert tac.certify(model, rows, min_certified=0.5).certified_accuracy == 0.75
    with pytest.raises(tac.GateError, match="1 of 2") as raised:
        tac.certify(model, rows, min_certified=0.6)
    assert len(list(raised.value.results)) == 4


BOTH_CLASSES = [("good", 1), ("awful", 0)]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (BOTH_CLASSES, {"synonyms": {"gut": ["fein"]}}, "can change 0 of 2"),
        (BOTH_CLASSES, {"max_swaps": 0}, "can change 0 of 2"),
        ([("film", 1), ("plot", 1)], {"threat": "starter,inner-typos", "max_swaps": 0}, "0 of 2"),
        ([("zork", 1)], {"threat": "inner-typos,starter"}, "'starter' can change 0 of 1"),
        ([("good", 1)] + [("zork", 1)] * 20, {}, "can change 1 of 21"),
        ([("zork", 1), ("good", None)], {}, "can change 0 of 1"),
        ([("good", 1)] + [("nice", None)] * 2, {}, "1 of 3 have one"),
        ([("good", 1), ("nice", 1)], {"shard": "0/2"}, "only its shard 0/2"),
        ([("good", 1)], {"min_class_certified": 1}, "which no text has: '0'"),
    ],
    ids=[
        "a foreign table",
        "a cap of 0",
        "a cap of 0 on several attackers",
        "one idle attacker of two",
        "hardly a text to change",
        "only texts without labels to change",
        "few labels",
        "one shard",
        "a class without texts",
    ],
)
def test_figures_that_are_no_evidence_do_not_open_the_gate(model, tmp_path, rows, options, message):
    with pytest.raises(tac.InputError, match=message):
        tac.certify(model, rows, min_certified=1, out=tmp_path, **options)
    assert tac.Results(tmp_path).summary["classes"]["1"]["certified_accuracy"] == 1


def test_what_the_threat_can_change_reaches_the_summary_and_the_report(cli, model, tmp_path):
    data = written(tmp_path / "a.csv", ROWS)
    shown = cli("certify", model, "--data", data, "--out", tmp_path / "all").stdout
    counts = {"changeable_texts": 8, "changeable_words": 8, "sampled_words": 20}
    assert tac.Results(tmp_path / "all").summary["coverage"] == {"toy": counts}
    for said in (shown, tac.Report(tmp_path / "all")._repr_html_()):
        assert "can change 8 of the 10 texts" in said and "Warning" not in said
    shards = [tmp_path / "0", tmp_path / "1"]
    for folder in shards:
        tac.certify(model, data, shard=f"{folder.name}/2", out=folder)
    assert tac.Results(*shards).summary["coverage"] == {"toy": counts}

    report = tac.Report(tac.certify(model, data, synonyms={"gut": ["fein"]}))
    for suffix in ("html", "md", "tex"):
        report.save(tmp_path / f"r.{suffix}")
        assert "can change 0 of the 10 texts, with" in (tmp_path / f"r.{suffix}").read_text()


@pytest.mark.parametrize("change", ["a verdict", "a verdict and a lost record", "a foreign text"])
def test_the_gate_does_not_pass_on_edited_records(model, tmp_path, change):
    def gate():
        tac.certify(model, [("nice", 1), ("good", 1)], min_certified=1, out=tmp_path)

    with pytest.raises(tac.GateError):
        gate()
    path = tmp_path / "records.jsonl"
    lines = path.read_text().replace('"falsified"', '"certified"').splitlines(keepends=True)
    if change == "a foreign text":  # A run that was killed has no summary.
        (tmp_path / "summary.json").unlink()
        lines[0] = lines[0].replace("nice", "good")
    path.write_text(lines[0] if "lost" in change else "".join(lines))
    for _ in ("at first", "and again"):
        with pytest.raises(tac.GateError if "lost" in change else tac.InputError):
            gate()
