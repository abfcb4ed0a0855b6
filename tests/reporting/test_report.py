"""The cross-check, the tables and the page."""

import csv
import json
import os
import shutil
from dataclasses import replace

import pytest

import textattack_certified as tac
from textattack_certified.results.one_sided import interval

from ..checking.test_check import restate
from ..toys import PLAIN_REVIEWS

HOSTILE = (
    "=1+1 <img src=x onerror=alert(1)></script> [bold red]x[/oops] \x1b[2J \\input{a} $b_c$ | *d*"
)
LOG_COLUMNS = [
    "original_text",
    "perturbed_text",
    "original_output",
    "ground_truth_output",
    "result_type",
]


def write_log(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([LOG_COLUMNS, *rows])
    return path


def test_wilsons_interval():
    assert interval(0.9, 100) == pytest.approx((0.8256, 0.9448), abs=1e-4)
    assert interval(1.0, 10)[1] == pytest.approx(1)


@pytest.fixture
def certified(robust, tmp_path):
    rows = [
        ("a [[good]] film\nindeed", "positive"),
        ("a bad plot", "negative"),
        ("a dull show", "positive"),
    ]
    results = tac.certify(robust, rows, out=tmp_path / "certify")
    assert [record.verdict for record in results] == ["certified", "certified", "misclassified"]
    return tmp_path / "certify"


def test_a_break_from_inside_is_a_loud_error(cli, certified, tmp_path):
    row = [
        "a [[[[good]]]] film<SPLIT>indeed",
        "a [[[[fine]]]] film<SPLIT>indeed",
        1,
        1,
        "Successful",
    ]
    log = write_log(tmp_path / "log.csv", [row])
    with pytest.raises(tac.SoundnessError, match="broke 1 certified"):
        tac.Report(certified, log)
    assert (
        "SOUNDNESS ERROR"
        in cli("report", certified, log, "--out", tmp_path / "r.html", status=1).stderr
    )
    assert 'role="alert"' in (tmp_path / "r.html").read_text()


def test_a_break_from_outside_is_counted_apart(certified, tmp_path):
    rows = [
        ["a [[bad]] plot", "a [[wicked]] plot", 0, 0, "Successful"],
        ["a dull show", "a dull show", 0, 1, "Skipped"],
    ]
    report = tac.Report(write_log(tmp_path / "log.csv", rows), certified)
    figures = [report.rows[1][key] for key in ("clean", "attacked", "certified", "outside")]
    assert figures == [0.5, 0, 0.5, 1]
    assert "'bad' -> 'wicked'" in report.notes[0]


def test_a_log_of_another_model_is_not_held_against_it(certified, tmp_path):
    log = write_log(
        tmp_path / "log.csv", [["a [[bad]] plot", "a [[poor]] plot", 1, 1, "Successful"]]
    )
    assert "not cross-checked" in tac.Report(certified, log).notes[0]


def test_a_capped_certificate_is_not_broken_by_more_swaps(robust, tmp_path):
    results = tac.certify(robust, [("a bad plot", "negative")], max_swaps=1)
    log = write_log(
        tmp_path / "log.csv",
        [["a [[bad]] [[plot]]", "a [[poor]] [[storyline]]", 0, 0, "Successful"]],
    )
    assert "more than the cap" in tac.Report(results, log).notes[0]


def test_logged_wins_over_a_smoothed_model_are_confirmed(substitution, tmp_path):
    results = tac.certify(substitution, [("the film is good", "positive")])
    assert results.certified_accuracy == 1
    log = write_log(
        tmp_path / "log.csv", [["the film is [[good]]", "the film is [[fine]]", 1, 1, "Successful"]]
    )
    report = tac.Report(results, log)
    assert report.rows[1]["attacked"] == 0 and report.rows[1]["broken_certificates"] == 0
    assert "fresh votes" in report.notes[0] and "would be 100.00%" in report.notes[0]
    assert {"smoothed", "unsmoothed"} <= set(repr(report).split()) and "clean" not in repr(report)


@pytest.mark.parametrize(("broken", "loud"), [(1, False), (12, True)])
def test_smoothing_may_be_wrong_at_its_own_rate(substitution, textattack, tmp_path, broken, loud):
    rows = [(f"the film is good{' ' * number}", "positive") for number in range(1, 21)]
    results = tac.certify(substitution, rows, confidence=0.95)
    tac.attack(substitution, rows, search="greedy", confidence=0.95, out=tmp_path)
    records = list(tac.Results(tmp_path))
    for number in range(broken):
        forged = records[number].text.replace("good", "fine")
        records[number] = replace(
            records[number], verdict=tac.Verdict.FALSIFIED, counterexample=forged
        )
    (tmp_path / "records.jsonl").write_text(
        "".join(json.dumps(r.to_dict()) + "\n" for r in records)
    )
    restate(tmp_path)
    report = tac.Report(results, tmp_path, check=False)
    assert ("bug in the certifier" in report.notes[0]) == loud


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """Results in which the model's name, the data's name, a label and the texts are all hostile."""
    folder = tmp_path_factory.mktemp("hostile")
    rows = [(f"{HOSTILE} good film", HOSTILE), ("a bad plot", "plain")] * 20
    model = tac.train("demo", out=folder / "model", data=rows, epochs=20)
    model._classifier.name = HOSTILE
    tac.certify(
        model,
        rows,
        out=folder / "results",
        synonyms={"good": ["bad"], "bad": ["good"], "a": ["img"]},
    )
    return folder


def test_users_text_stays_text(cli, hostile, tmp_path):
    outputs = {"terminal": cli("certify", hostile / "model", "--text", HOSTILE).stdout}
    for suffix in ("html", "csv", "md", "tex"):
        shown = cli("report", hostile / "results", "--out", tmp_path / f"r.{suffix}").stdout
        outputs |= {suffix: (tmp_path / f"r.{suffix}").read_text(), "table": shown}
    results = tac.Results(hostile / "results")
    outputs |= {"cell": results._repr_html_(), "frame": tac.Report(results)._repr_html_()}
    assert all("\x1b" not in output for output in outputs.values())
    assert all("[bold red]x[/oops] \\x1b[2J" in outputs[name] for name in ("terminal", "table"))
    assert all(
        "<img src=x" not in outputs[name] and "&lt;img src=x" in outputs[name]
        for name in ("html", "cell", "frame")
    )
    assert next(csv.DictReader(outputs["csv"].splitlines()))["model"].startswith("'=1+1")
    assert "\\<img" in outputs["md"] and "\\| \\*d\\*" in outputs["md"]
    assert "\\input" not in outputs["tex"] and "\\$b\\_c\\$" in outputs["tex"]
    assert results.to_pandas()["label"][0] == HOSTILE == tac.Report(results).to_pandas()["model"][0]
    assert (
        ".html, .csv"
        in cli("report", hostile / "results", "--out", tmp_path / "r.pdf", status=2).stderr
    )


def test_a_large_report_is_small_and_says_what_it_leaves_out(robust, tmp_path):
    """All these examples, with their signs escaped, would take 6 MB."""
    rows = [(f"{number} {'<&>' * 200} good", "positive") for number in range(2100)]
    tac.Report(tac.certify(robust, rows, bound="window")).save(tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 5_000_000
    assert "It leaves out" in (tmp_path / "r.html").read_text()


def test_the_page_in_a_browser(robust, gaussian, hostile, tmp_path):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs chromium on the PATH")
    runs = [tac.certify(robust, "demo:test", max_swaps=cap) for cap in (None, 0, 1)]
    smoothed = tac.certify(gaussian, PLAIN_REVIEWS, sample=10, votes=50)
    joint = tac.certify(robust, "demo:test", threat="inner-typos,typos", max_swaps=1, sample=20)
    intents = [f"an_intent_with_a_long_name_{number}" for number in range(77)]
    many_classes = tac.certify(
        lambda texts: [[float(text.endswith(f"_{n}")) for n in range(77)] for text in texts],
        [(f"good {intent}", intent) for intent in intents],
        labels=intents,
        synonyms={"good": ["fine"]},
        fewest=True,
    )
    others = [smoothed, hostile / "results", many_classes]
    tac.Report(*runs, *others).save(tmp_path / "r.html")
    tac.Report(*runs, joint, *others).save(tmp_path / "threats.html")
    problems, requests = [], []
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "r.html").as_uri())
        visible = page.locator("#examples tbody tr:visible")
        assert visible.count() == 50
        page.click("#more")
        assert visible.count() == 250

        page.select_option("#model", "0")
        page.select_option("#verdict", "falsified")
        assert visible.count() == runs[0].summary["verdicts"]["falsified"] > 0
        assert all(
            "✗ falsified" in row.inner_text() and row.locator("ins").count()
            for row in visible.all()
        )
        page.select_option("#verdict", "")
        page.fill("#search", "PLOT dull")
        assert 0 < visible.count() < 20 and all(
            "dull" in text for text in visible.all_inner_texts()
        )
        page.select_option("#model", "")
        page.fill("#search", "onerror")
        assert (
            visible.count() == 20 and "<img src=x onerror=alert(1)>" in visible.first.inner_text()
        )

        captions = " ".join(page.locator("figcaption").all_inner_texts())
        assert all(
            name in captions for name in ("text length", "cap on swaps", "radius", "Training")
        )
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

        page.goto((tmp_path / "threats.html").as_uri())
        classes = page.locator(".grid th:visible", has_text="an_intent_with")
        assert classes.count() == 10
        page.get_by_text("The other 67 classes").click()
        assert classes.count() == 77
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        across = "[...document.querySelectorAll('.grid.stacked')]"
        for width in (375, 1200):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate(f"{across}.every(t => t.offsetWidth <= t.parentNode.offsetWidth)")
    assert not problems
    assert [url for url in requests if not url.startswith("data:")] == [
        (tmp_path / name).as_uri() for name in ("r.html", "threats.html")
    ]
