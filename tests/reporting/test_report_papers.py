"""Comparing two runs, means over seeds, names in place of paths, and LaTeX."""

import json
import shutil
import statistics
from contextlib import chdir

import pytest

import textattack_certified as tac
from textattack_certified.models.saving import save_model
from textattack_certified.reporting.analysis.changes import ChangeRow
from textattack_certified.reporting.analysis.counterexamples import SwapRow
from textattack_certified.reporting.tables.rows import ClassRow, MeanRow, RunRow

from ..toys import keyword_model, run
from .test_report import HOSTILE

WORDS = ["good", "nice", "cute", "neat", "fair", "warm", "kind", "calm"]
TABLE = {word: [f"un{word}"] for word in WORDS}
ROWS = [(f"{word} film", 1) for word in WORDS]


def certified(folder, broken, recipe=None):
    """The results of a model that the swaps of these words break."""
    model = keyword_model(["awful", *(f"un{word}" for word in broken)], WORDS, TABLE)
    save_model(model, folder / "model", {"recipe": recipe} if recipe else {})
    tac.certify(folder / "model", ROWS, out=folder / "results")
    return folder / "results"


@pytest.mark.parametrize(
    ("before", "after", "lost", "gained", "p_value"),
    [
        ([], WORDS[:6], [0, 1, 2, 3, 4, 5], [], 2 / 2**6),
        (WORDS[:2], WORDS[1:5], [2, 3, 4], [0], 2 * 5 / 2**4),
    ],
)
def test_two_runs_are_compared(cli, tmp_path, before, after, lost, gained, p_value):
    folders = [certified(tmp_path / "a", before), certified(tmp_path / "b", after)]
    (change,) = json.loads(cli("report", *folders, "--json").stdout)["changes"]
    assert [each["index"] for each in change["lost"]] == lost and change["gained"] == gained
    assert change["p_value"] == pytest.approx(p_value)
    assert change["certified_after"] == 1 - len(after) / 8
    shown = cli("report", *folders, "--out", tmp_path / "r.html").stdout
    for said in (shown, (tmp_path / "r.html").read_text()):
        assert f"{len(lost)} lost their certificate" in said
        assert ("is significant" in said) == (p_value < 0.05) == change["significant"]
    assert tac.Report(*folders[::-1]).changes[0]["gained"] == lost


def test_only_texts_in_both_runs_are_compared(tmp_path):
    whole = certified(tmp_path / "a", [])
    model = certified(tmp_path / "b", WORDS).with_name("model")
    assert tac.Report(whole, tac.certify(model, ROWS, sample=3)).changes[0]["examples"] == 3
    assert tac.Report(whole, tac.certify(model, ROWS[:3])).changes == []


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    """Three seeds of two recipes."""
    root = tmp_path_factory.mktemp("seeds")
    with chdir(root):
        return [
            certified(root / f"{method}-{seed}", WORDS[:broken], {"method": method, "seed": seed})
            for method, counts in (("ibp", [4, 5, 7]), ("eibc", [0, 1, 2]))
            for seed, broken in enumerate(counts)
        ]


def test_seeds_become_a_mean_and_a_deviation(cli, seeds, tmp_path):
    report = tac.Report(*seeds)
    assert len(report.rows) == 6 and not report.changes
    for rows in (report.means, report.by_threat):
        assert [row["model"].split("/")[-2] for row in rows] == ["ibp-*", "eibc-*"]
        assert [rows[1][key] for key in ("seeds", "certified", "certified_sd")] == [3, 0.875, 0.125]
        assert rows[0]["certified_sd"] == pytest.approx(statistics.stdev([0.5, 0.375, 0.125]))
    names = ["--name", "/*/ibp-*=IBP", "--name", "/*/eibc-*=EIBC, k=1", "--name", "toy=Jia"]
    shown = cli("report", *seeds, *names, "--out", tmp_path / "t.tex").stdout
    assert "87.50% ± 12.50" in shown and "IBP (seed 2) on" in shown
    lines = (tmp_path / "t.tex").read_text().splitlines()
    assert lines[5].startswith("EIBC, k=1 & ") and lines[6] == "\\hline"
    assert lines[5].endswith(
        r"Jia & certify exact & 3 & 8 & 100.00\% $\pm$ 0.00 & 87.50\% $\pm$ 12.50 \\"
    )
    assert "renames nothing" in cli("report", *seeds, "--name", "ibq*=A", status=2).stderr


def test_refusals_in_python_name_no_flag(seeds, tmp_path):
    with pytest.raises(tac.InputError, match=r"^The name 'ibq\*=A' renames nothing"):
        tac.Report(seeds[0], names={"ibq*": "A"})
    with pytest.raises(tac.InputError, match="Give the out= of a run"):
        tac.Report(tmp_path / "missing")
    predicted = tac.Report(tac.predict(seeds[0].with_name("model"), ROWS))
    with pytest.raises(tac.InputError, match="^by_threat=True needs"):
        predicted.save(tmp_path / "r.md", by_threat=True)


def test_rows_have_the_keys_of_their_types(seeds):
    report = tac.Report(seeds[0], seeds[3])
    kinds = {"rows": RunRow, "means": MeanRow, "classes": ClassRow}
    for name, kind in (kinds | {"changes": ChangeRow, "swaps": SwapRow}).items():
        assert getattr(report, name)[0].keys() == kind.__annotations__.keys(), name
    assert report.by_threat[0].keys() == MeanRow.__required_keys__


def test_runs_that_differ_by_more_than_a_seed_stay_apart(seeds, tmp_path):
    model = seeds[0].with_name("model")
    others = [
        tac.certify(model, ROWS, max_swaps=1),
        tac.certify(model, ROWS, budget=5),
        tac.certify(model, ROWS, sample=4),
        tac.certify(model, ROWS[1:]),
    ]
    assert [row["seeds"] for row in tac.Report(*seeds[:3], *others).means] == [3, 1, 1, 1, 1]
    same_seed = certified(tmp_path / "again", WORDS, {"method": "ibp", "seed": 0})
    assert [row["seeds"] for row in tac.Report(seeds[0], same_seed).means] == [1, 1]
    named = tac.Report(seeds[0], same_seed, names={seeds[0]: "A", same_seed: "A"})
    assert [(row["model"], row["seeds"]) for row in named.means] == [("A", 2)]


def test_data_has_one_name_and_shares_it_with_no_other(seeds, tmp_path):
    model = seeds[3].with_name("model")
    path = tmp_path / "rows.csv"
    path.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in ROWS))
    sources = [seeds[0], tac.certify(model, path)]
    assert [row["data"] for row in tac.Report(*sources).rows] == ["rows.csv"] * 2
    assert [row["data"] for row in tac.Report(*sources, names={path: "B"}).rows] == ["B"] * 2
    assert [row["data"] for row in tac.Report(*sources, names="the data=A").rows] == ["A"] * 2
    first, second = tac.Report(seeds[3], tac.certify(model, ROWS[::-1])).rows
    assert first["data"] != second["data"]


def test_a_figure_from_fewer_seeds_is_marked(seeds):
    typos = tac.certify(seeds[0].with_name("model"), ROWS, threat="typos")
    assert [row["partial"] for row in tac.Report(*seeds[:3], typos).by_threat] == [
        [],
        ["certified"],
    ]


def test_training_records_what_its_seeds_share(tmp_path):
    rows = [(f"good film {n}", 1) for n in range(10)] + [(f"bad film {n}", 0) for n in range(10)]
    runs = []
    for seed, epochs in ((0, 1), (1, 1), (2, 2)):
        settings = {"seed": seed, "epochs": epochs, "method": "normal"}
        model = tac.train("demo", data=rows, out=tmp_path / str(seed), **settings)
        runs.append(tac.predict(model, rows))
    assert [row["seeds"] for row in tac.Report(*runs).means] == [2, 1]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_the_latex_compiles(seeds, tmp_path):
    names = {"/*/ibp-*": f"[{HOSTILE}", "/*/eibc-*": "*γ=1 é ß 好 😀 -- ~^`{%#", "toy": "a_b&c"}
    sample = tac.certify(seeds[0].with_name("model"), ROWS, threat="typos", sample=4)
    report = tac.Report(*seeds, sample, names=names)
    report.save(tmp_path / "runs.tex")
    report.save(tmp_path / "threats.tex", by_threat=True)
    (tmp_path / "paper.tex").write_text(
        "\\documentclass{article}\\begin{document}\\input{runs}\n\n\\input{threats}\\end{document}"
    )
    run("pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex", cwd=tmp_path)
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
    assert (tmp_path / "paper.pdf").stat().st_size
