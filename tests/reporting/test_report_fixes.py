"""What to fix: the swaps that break a model, its counterexamples as data, and the curve by cap."""

import csv
import json
import re

import pytest

import textattack_certified as tac
from textattack_certified.reporting.gathering import gather
from textattack_certified.reporting.page import plots as figures
from textattack_certified.tabular.delimited import guarded

from ..data.test_data_formats import pairs
from ..toys import keyword_model, saved

TABLE = {"good": ["fine"], "nice": ["awful"], "cute": ["awful"]}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    classifier = keyword_model(["awful"], ["good", "fine", "nice", "cute"], TABLE)
    return saved(classifier, tmp_path_factory.mktemp("fixes"))


def test_swaps_are_ranked_by_the_texts_that_they_break(cli, model, tmp_path):
    rows = [(text, 1) for text in ("a cute film", "Nice", "a nice plot", "good", "Nice")]
    tac.certify(model, rows, out=tmp_path / "a")
    tac.certify(model, rows, max_swaps=1, out=tmp_path / "b")
    first, second = tac.Report(tmp_path / "a", tmp_path / "b").swaps
    assert [first[key] for key in ("old", "new", "texts", "alone")] == ["nice", "awful", 2, 2]
    assert [each["counterexample"] for each in first["examples"]] == ["Awful", "a awful plot"]
    assert (second["old"], second["texts"]) == ("cute", 1)
    shown = cli("report", tmp_path / "a", "--out", tmp_path / "r.html").stdout
    assert "nice -> awful in 2 texts, as in row 1: Awful" in shown
    assert "a <del>cute</del> <ins>awful</ins> film" in (tmp_path / "r.html").read_text()


def read(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def test_counterexamples_come_in_the_inputs_own_columns(cli, model, tmp_path):
    data = tmp_path / "reviews.csv"
    data.write_text(
        'id,stars,review\n7,5,"nice,\n""so"" nice"\n8,5,=1+cute\n9,5,good\n10,1,awful\n'
    )
    options = ["--label-column", "stars", "--label-map", "5=1,1=0"]
    cli("certify", model, "--data", data, *options, "--out", tmp_path / "out")
    found = [record.counterexample for record in tac.Results(tmp_path / "out")][:2]
    more = tmp_path / "more.csv"
    for _ in range(2):
        shown = cli("report", tmp_path / "out", "--counterexamples", more)
    assert "Wrote 2 counterexamples" in shown.stdout and "apostrophe" in shown.stderr
    assert read(more) == [["id", "stars", "review"], ["", "5", found[0]], ["", "5", "'\\=1+awful"]]
    again = json.loads(cli("predict", model, "--data", more, *options, "--json").stdout)
    assert (again["labelled"], again["clean_accuracy"]) == (2, 0)

    exact = tmp_path / "more.jsonl"
    cli("report", tmp_path / "out", "--counterexamples", exact)
    assert [json.loads(line)["review"] for line in exact.read_text().splitlines()] == found
    before = data.read_text()
    refusal = cli("report", tmp_path / "out", "--counterexamples", data, status=2).stderr
    assert "left as it is" in refusal and data.read_text() == before
    assert (
        ".jsonl" in cli("report", tmp_path / "out", "--counterexamples", "a.pdf", status=2).stderr
    )


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_counterexamples_that_look_like_formulas_read_back(tmp_path, suffix):
    starts = ["=1+", "@ann ", "- ", " +", "'@ann' ", "'\\=", "'\\"]
    rows = [*((f"{start}good", "+") for start in starts), ("bad", "-")]
    data, more = tmp_path / f"data{suffix}", tmp_path / f"more{suffix}"
    separator = "," if suffix == ".csv" else "\t"
    # In a file, an apostrophe and a backslash before a formula are the guard itself.
    written = [("text", "label"), *((guarded(text), label) for text, label in rows)]
    data.write_text("".join(separator.join(row) + "\n" for row in written))

    def scores(texts):
        return [[0, 1] if "good" in text or "poor" in text else [1, 0] for text in texts]

    table = {"good": ["fine"], "bad": ["poor"]}
    results = tac.certify(scores, data, labels=["-", "+"], synonyms=table, fewest=True)
    tac.Report(results).save_counterexamples(more)
    cells = re.split(f"[{separator}\n]", more.read_text())
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    data.write_bytes(data.read_bytes() + more.read_bytes())
    found = [*((f"{start}fine", "+") for start in starts), ("poor", "-")]
    assert pairs(data) == rows + found
    assert tac.train("demo", data=data, epochs=1, out=tmp_path / "model").labels == ["+", "-"]


def test_texts_without_labels_get_the_models_answer(model, tmp_path, capsys):
    data = tmp_path / "texts.csv"
    data.write_text("id,text\n1,a nice film\n2,a good film\n")
    results = tac.certify(model, data, label_column="none")
    assert tac.Report(results).save_counterexamples(tmp_path / "more.csv") == 1
    assert read(tmp_path / "more.csv") == [["id", "text", "label"], ["", "a awful film", "1"]]
    assert "the model's own answer" in capsys.readouterr().err
    with pytest.raises(tac.InputError, match="different columns"):
        tac.Report(results, tac.certify(model, ["cute"])).save_counterexamples(tmp_path / "b.csv")


def test_renaming_a_column_does_not_stop_a_run_from_resuming(model, tmp_path):
    for name in ("text", "review"):
        (tmp_path / "data.csv").write_text(f"{name},label\na nice film,1\n")
        results = tac.certify(model, tmp_path / "data.csv", out=tmp_path / "out")
        assert results.summary["data"]["columns"]["names"] == [name, "label"]


def curve(monkeypatch, results):
    drawn = {}
    monkeypatch.setattr(figures, "_plot", lambda title, _, lines: drawn.update({title: lines}))
    list(figures.plots(gather([results])[0][0]))
    return next(lines for title, lines in drawn.items() if "cap on swaps" in title)


def test_one_run_draws_the_curve_by_cap(monkeypatch):
    def needs_a_good_word(texts):
        return [[0, 1] if "good" in text else [1, 0] for text in texts]

    rows = [("good " * count, 1) for count in range(4)]
    options = {"synonyms": {"good": ["fine"]}, "fewest": True}
    decided = curve(monkeypatch, tac.certify(needs_a_good_word, rows, **options))
    assert decided == {"certified": ([0, 1, 2, 3], [0.75, 0.5, 0.25, 0])}

    rows = [("good", 1), ("good " * 30, 1)]
    bounded = curve(monkeypatch, tac.certify(needs_a_good_word, rows, budget=40, **options))
    caps, proved = bounded["certified (at least)"]
    assert proved[:2] == [1, 0.5] and proved[-1] == 0
    assert bounded["not broken (at most)"][1] == [1] + [0.5] * (len(caps) - 1)
