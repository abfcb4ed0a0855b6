"""A report to hand on: what was proved, by what, and without the texts."""

import base64
import os
import re
import shutil
from datetime import date

import pytest

import textattack_certified as tac

from ..toys import keyword_model, saved

MARKER = "qzx"
TABLE = {"qzxgood": ["qzxbad"], "qzxnice": ["qzxfine"]}
ROWS = [(f"qzx{word} qzxfilm qzx{n}", 1) for n in range(4) for word in ("good", "nice", "bad")]
ROWS += [("qzxbad qzxplot", 0), ("qzxgood 好 qzxcast", 1)]


@pytest.fixture
def sources(tmp_path):
    """Everything that makes a report quote a text, a broken certificate among it."""
    words = ["qzxgood", "qzxnice", "qzxfine"]
    before = saved(keyword_model(["qzxawful"], words, TABLE), tmp_path / "before")
    after = saved(keyword_model(["qzxbad"], words, TABLE), tmp_path / "after")
    tac.certify(before, ROWS, out=tmp_path / "first")
    tac.certify(after, ROWS, fewest=True, out=tmp_path / "second")
    tac.attack(after, ROWS, search="greedy", out=tmp_path / "attack")
    tac.attack(after, ROWS, search="greedy", threat="typos", out=tmp_path / "typos")
    tac.attack(after, ROWS, search="evasion", flag=0, out=tmp_path / "tricks")
    logged = [("qzxnice qzxday", 1), ("qzxnice qzxnight", 1)]
    audit = {"synonyms": TABLE, "fewest": True, "out": tmp_path / "audit"}
    tac.certify(lambda texts: [[0, 1]] * len(texts), logged, **audit)
    (tmp_path / "log.csv").write_text(
        "original_text,perturbed_text,original_output,ground_truth_output,result_type\n"
        "[[qzxnice]] qzxday,[[qzxfine]] qzxday,1,1,Successful\n"
        "qzxnice [[qzxnight]],qzxnice [[qzxdark]],1,1,Successful\n"
    )
    names = ("first", "second", "attack", "typos", "tricks", "audit", "log.csv")
    return [tmp_path / name for name in names]


def readable(path):
    """With the text of its plots."""
    text = path.read_text(encoding="utf-8")
    return text + "".join(base64.b64decode(x).decode() for x in re.findall('base64,([^"]*)', text))


def test_no_texts_leaves_no_word_in_any_format(cli, sources, tmp_path):
    whole = cli("report", *sources, "--out", tmp_path / "whole.html", status=1)
    assert "qzxdark" in whole.stdout and MARKER in whole.stderr
    assert MARKER in readable(tmp_path / "whole.html")
    for suffix in ("html", "md", "tex", "csv"):
        for table in ([], ["--by-threat"], ["--by-data"]):
            out = tmp_path / f"r.{suffix}"
            shown = cli("report", *sources, "--no-texts", *table, "--out", out, status=1)
            assert MARKER not in (shown.output + readable(out)).lower()
    assert "Soundness error" in readable(tmp_path / "r.html")
    assert MARKER not in cli("report", *sources, "--no-texts", "--json", status=1).output
    report = tac.Report(*sources, texts=False, check=False)
    assert MARKER not in report._repr_html_() + repr(report) and report.changes[0]["lost"]
    with pytest.raises(tac.InputError, match="Counterexamples are texts"):
        report.save_counterexamples(tmp_path / "more.csv")


def page_of(folder):
    tac.Report(folder).save(folder.with_suffix(".html"))
    return folder.with_suffix(".html").read_text()


def test_the_page_says_whether_the_gate_passed_and_check_confirmed(cli, robust, tmp_path):
    out, today = tmp_path / "results", date.today()
    certify = ["certify", robust, "--data", "demo:test", "--out", out]
    cli(*certify)
    assert "None was recorded" in page_of(out) and "Not confirmed" in page_of(out)
    cli(*certify, "--min-certified", 1, status=1)
    assert f"It failed on {today}, with --min-certified 1." in page_of(out)
    cli(*certify, "--min-certified", 0.5)
    assert f"It passed on {today}, with --min-certified 0.5." in page_of(out)

    total = len(tac.Results(out))
    cli("check", out, "--sample", 5)
    assert f"It confirmed 5 of the {total} records" in page_of(out)
    cli("check", out)
    cli("check", out, "--sample", 5)
    assert f"It confirmed {total} of the {total} records" in page_of(out)

    cli("certify", robust, "--data", "demo:test", "--max-swaps", 1, "--out", tmp_path / "other")
    for finding in out.glob("*.textattack-certified.json"):
        shutil.copy(finding, tmp_path / "other")
    assert "It confirmed" not in page_of(tmp_path / "other")
    assert "It passed" not in page_of(tmp_path / "other")


def test_a_failed_check_is_shown(robust, fragile, tmp_path):
    results = tac.certify(robust, "demo:test", sample=5, out=tmp_path / "results")
    with pytest.raises(tac.SoundnessError):
        tac.check(results, model=fragile)
    assert "Do not trust these certificates" in page_of(tmp_path / "results")


def test_the_page_in_a_browser(robust, tmp_path):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs chromium on the PATH")
    words = {"positive": "good", "negative": "bad"}
    rows = [
        (f"{word} " * (1000 + 77 * n), label) for n in range(12) for label, word in words.items()
    ]
    report = tac.Report(tac.certify(robust, rows, bound="window"), texts=False)
    report.save(tmp_path / "r.html")
    problems = []
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto((tmp_path / "r.html").as_uri())
        assert page.locator("h2").first.inner_text() == "What was proved"
        assert page.locator("time").inner_text() == str(date.today())
        assert page.locator("#proved dt").all_inner_texts() == [
            "Gate",
            "Check",
            "Model",
            "Versions",
        ]
        assert f"textattack-certified {tac.__version__}" in page.locator("#proved dl").inner_text()
        for row in report.classes:
            line = page.locator(".grid tr", has_text=row["class"]).inner_text()
            assert f"{100 * row['certified_low']:.1f} to {100 * row['certified_high']:.1f}" in line
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

        page.goto(page.locator("img[alt*='text length']").get_attribute("src"))
        labels = page.locator("[id^=xtick] [id^=text]").all()
        boxes = [label.bounding_box() for label in labels]
        assert len(boxes) == 6
        assert all(a["x"] + a["width"] < b["x"] for a, b in zip(boxes, boxes[1:], strict=False))
    assert not problems
