"""A paper's table: methods against data sets."""

import csv
import shutil
import statistics
from contextlib import chdir

import pytest

import textattack_certified as tac
from textattack_certified.data.demo import demo_rows

from ..toys import run
from .test_report_papers import ROWS, WORDS, certified

METHODS = {"normal": {"method": "normal"}, "eibc-ibp": {}}
DATA = {"films": slice(0, None, 2), "shows": slice(1, None, 2)}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """It has `results/METHOD-DATA-SEED` for two of each."""
    root = tmp_path_factory.mktemp("paper")
    for data, part in DATA.items():
        with (root / f"{data}.csv").open("w", newline="") as file:
            rows = [(row["text"], row["label"]) for row in demo_rows("demo:test")[part]]
            csv.writer(file).writerows([("text", "label"), *rows])
        for method, settings in METHODS.items():
            for seed in (0, 1):
                name = f"{method}-{data}-{seed}"
                options = settings | {"data": demo_rows("demo:train")[part], "seed": seed}
                model = tac.train("demo", out=root / "models" / name, epochs=2, **options)
                tac.certify(model, root / f"{data}.csv", out=root / "results" / name)
    return root


def test_one_command_makes_one_table(cli, root, tmp_path):
    folders = sorted(root.glob("results/*"))
    for suffix in ("md", "tex", "csv", "html"):
        shown = cli("report", *folders, "--by-data", "--out", tmp_path / f"t.{suffix}").stdout
    lines = {
        suffix: (tmp_path / f"t.{suffix}").read_text().splitlines() for suffix in ("md", "tex")
    }
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 4
    for method in METHODS:
        cells = []
        for data in DATA:
            own = [
                tac.Results(f).certified_accuracy for f in root.glob(f"results/{method}-{data}*")
            ]
            mean, spread = statistics.mean(own), statistics.stdev(own)
            cells.append(f"{mean:.2%} ± {100 * spread:.2f}")
            (row,) = (
                r for r in rows if r["method"] == method and r["data"].endswith(f"{data}.csv")
            )
            assert [float(row[key]) for key in ("seeds", "certified", "certified_sd")] == (
                pytest.approx([2, mean, spread])
            )
        (markdown,) = (line for line in lines["md"] if line.startswith(f"| {method} "))
        (latex,) = (line for line in lines["tex"] if line.startswith(f"{method} &"))
        assert markdown.index(cells[0]) < markdown.rindex(cells[1])
        assert all(cell.replace("% ±", r"\% $\pm$") in latex for cell in cells)
    for said in (shown, (tmp_path / "t.html").read_text()):
        assert "Methods against data sets" in said


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_the_table_compiles_and_prints_the_note_of_its_dagger(root, tmp_path):
    typos = tac.certify(root / "models" / "normal-films-0", root / "films.csv", threat="typos")
    tac.Report(*root.glob("results/*"), typos).save(tmp_path / "table.tex", by_data=True)
    body, _ = (tmp_path / "table.tex").read_text().split(r"\end{tabular}")
    assert body.count(r"\dag") == 2 and "fewer seeds" in body
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{table}\end{document}"
    )
    run("pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex", cwd=tmp_path)
    assert (tmp_path / "paper.pdf").stat().st_size


def test_a_mean_is_of_runs_with_one_bound(root):
    first, second = (root / "models" / f"normal-films-{seed}" for seed in (0, 1))
    data = root / "films.csv"
    loose = [tac.certify(model, data, bound="ibp") for model in (first, second)]
    exact = tac.certify(first, data)
    assert exact.certified_accuracy > loose[0].certified_accuracy
    (row,) = tac.Report(*loose, exact).by_data
    assert row["certified"] == statistics.mean(each.certified_accuracy for each in loose)
    (row,) = tac.Report(exact, loose[1]).by_data
    assert row["partial"] == ["certified"]


def test_figures_on_other_texts_are_marked(root):
    model, data = root / "models" / "normal-films-0", root / "films.csv"
    attack = tac.attack(model, data, search="greedy", sample=5, seed=1)
    for seed, partial in ((1, []), (2, ["attacked"])):
        (row,) = tac.Report(tac.certify(model, data, sample=5, seed=seed), attack).by_threat
        assert row["partial"] == partial


def test_two_models_of_one_method_stay_apart(tmp_path):
    recipes = [{"method": "ibp", "seed": 0, "epochs": epochs} for epochs in (1, 2)]
    runs = [certified(tmp_path / str(n), WORDS[:n], each) for n, each in enumerate(recipes)]
    rows = tac.Report(*runs).by_data
    assert [row["certified"] for row in rows] == [1, 1 - 1 / len(ROWS)]
    assert rows[0]["method"] != rows[1]["method"]


def test_a_leading_star_matches_in_any_folder(tmp_path):
    results = certified(tmp_path / "runs" / "typos", [])
    other = certified(tmp_path / "typos-paper" / "plain", WORDS)
    with chdir(tmp_path / "typos-paper"):
        for pattern in ("*typos/model", "*typos*"):
            first, second = tac.Report(results, other, names=f"{pattern}=mine").rows
            assert first["model"] == "mine" != second["model"]
