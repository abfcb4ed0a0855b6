"""Attacks and certificates under different threats, side by side."""

import json
import shutil
from dataclasses import replace

import pytest

import textattack_certified as tac
from textattack_certified.cli import display
from textattack_certified.models.base import Classifier
from textattack_certified.reporting.analysis import covering
from textattack_certified.stock import stop_words
from textattack_certified.stock.derived import by_rules
from textattack_certified.synonyms.entries import build_table
from textattack_certified.threats import wordnet
from textattack_certified.threats.model import ThreatModel
from textattack_certified.threats.rules import Rules
from textattack_certified.threats.typos import Edit

from ..checking.test_check import restate
from ..toys import keyword_model, saved
from .test_report import write_log
from .test_report_figures import in_every_order, views

# The model says 0 for a text with one of these words, and otherwise 1.
NEGATIVE = ["awful", "god", "dont"]
TABLE = {"good": ["fine"], "nice": ["awful"]}
ROWS = [("good film", 1), ("nice film", 1), ("great film", 1), ("awful film", 1)]
SYNONYMS = ThreatModel.of(build_table("toy", TABLE.items()))
BOTH = [SYNONYMS, "inner-typos"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    classifier = keyword_model(NEGATIVE, ["good", "fine", "nice", "great"], TABLE)
    return saved(classifier, tmp_path_factory.mktemp("threats"))


@pytest.fixture(autouse=True)
def without_nltk_data(monkeypatch):
    """The threats that need none of NLTK's data are the same on every machine."""

    def missing():
        raise tac.InputError("not installed")

    monkeypatch.setattr(stop_words, "english", missing)
    monkeypatch.setattr(wordnet, "installed_fingerprint", missing)


def log_of(path, changes):
    """A log over ROWS in which the texts among `changes` were broken."""
    rows = [
        [text, changes.get(text, text), 1, 1, "Successful" if text in changes else "Failed"]
        for text, _ in ROWS[:3]
    ]
    return write_log(path, [*rows, ["awful film", "awful film", 0, 1, "Skipped"]])


def recipe_run(folder, like, recipe, changes):
    """What `attack --recipe` leaves, without starting TextAttack."""
    shutil.copytree(like, folder)
    records = []
    for record in tac.Results(like):
        if record.correct:
            changed = changes.get(record.text)
            verdict = tac.Verdict.FALSIFIED if changed else tac.Verdict.UNKNOWN
            violation = changed and SYNONYMS.violation(record.text, changed)
            details = {"outside_threat": violation} if violation else {}
            record = replace(record, verdict=verdict, counterexample=changed, details=details)
        records.append(json.dumps(record.to_dict()) + "\n")
    (folder / "records.jsonl").write_text("".join(records))
    restate(folder, command="attack", settings={"recipe": recipe, "seed": 0})
    return folder


def figures(row):
    return [row[key] for key in ("threat", "attacked", "certified", "outside", "covered_by")]


def test_an_attacks_accuracy_is_its_own_and_a_threat_is_offered(cli, model, tmp_path):
    tac.certify(model, ROWS, out=tmp_path / "certify")
    changes = {"good film": "[[god]] film", "nice film": "[[awful]] film"}
    log = log_of(tmp_path / "log.csv", changes)
    report = json.loads(cli("report", tmp_path / "certify", log, "--json").stdout)
    assert figures(report["rows"][1]) == ["toy", 0.25, 0.5, 1, "inner-typos"]
    assert report["rows"][1]["missed"] is None
    assert "1 of its 2 successes lies outside the certificate's threat, toy" in report["notes"][0]
    assert "--threat inner-typos would cover it (so would typos)" in report["notes"][0]


@pytest.mark.parametrize(
    ("changed", "recipe", "said"),
    [
        (["god film", "ood film"], None, "--threat typos would cover them."),
        (["god film", "go od film"], None, "--threat inner-typos would cover 1 of them."),
        (["film", "go od film"], None, "No threat of typos or WordNet synonyms"),
        (["film", "bad film"], "textfooler", "--threat textfooler would cover them."),
        (["go od film"], "textbugger", "all that textbugger can do: it inserts spaces"),
    ],
)
def test_which_threat_would_cover(changed, recipe, said):
    records = [tac.Record(0, "good film", 1, 1, tac.Verdict.FALSIFIED, each) for each in changed]
    cover = covering.find_cover(records, recipe)
    assert said in covering.describe_outside(len(records), len(records), "it", cover, recipe)


@pytest.mark.parametrize("threats", [[SYNONYMS, "inner-typos"], [BOTH]], ids=["apart", "joint"])
def test_a_log_stands_beside_the_certificates_that_cover_it(model, tmp_path, threats):
    runs = [tac.certify(model, ROWS, threat=threat) for threat in threats]
    row = in_every_order(*runs, log_of(tmp_path / "log.csv", {"good film": "[[god]] film"}))
    assert figures(row) == ["inner-typos", 0.5, 0.5, 0, None]


def test_a_success_inside_one_of_several_threats_is_a_soundness_error(model, tmp_path):
    joint = tac.certify(model, ROWS, threat=BOTH)
    assert joint[0].verdict == "falsified" and joint[0].details["broken_by"] == "inner-typos"
    with pytest.raises(tac.SoundnessError, match="broke 1 certified"):
        tac.Report(joint, log_of(tmp_path / "log.csv", {"good film": "[[fine]] film"}))


def test_a_recipe_is_held_to_the_certificates_and_not_to_its_runs_threat(model, tmp_path):
    own = tmp_path / "own"
    tac.certify(model, ROWS, out=own)
    attack = recipe_run(tmp_path / "attack", own, "deepwordbug", {"good film": "god film"})
    report = tac.Report(own, attack)
    assert figures(report.rows[1]) == ["toy", 0.5, 0.5, 1, "deepwordbug"]
    assert [(row["threat"], row["attacked"], row["certified"]) for row in report.by_threat] == [
        ("toy", None, 0.5),
        ("deepwordbug", 0.5, None),
    ]
    typos = tac.certify(model, ROWS, threat="typos")
    assert figures(tac.Report(own, typos, attack).rows[2]) == ["typos", 0.5, 0.5, 0, None]
    forged = recipe_run(tmp_path / "forged", own, "deepwordbug", {"great film": "geat film"})
    with pytest.raises(tac.SoundnessError):
        tac.Report(typos, forged)


def test_a_recipes_own_summary_says_what_lay_outside(model, tmp_path, capsys):
    tac.certify(model, ROWS, out=tmp_path / "own")
    attack = recipe_run(tmp_path / "attack", tmp_path / "own", "pruthi", {"good film": "god film"})
    display.summary(tac.Results(attack), None)
    said = "its one success lies outside that threat model. --threat pruthi would cover it."
    assert said in capsys.readouterr().out


def test_models_against_threats(cli, model, tmp_path):
    other = saved(keyword_model(["awful"], ["good"], TABLE), tmp_path / "other")
    tac.certify(model, ROWS, threat=BOTH, out=tmp_path / "a")
    log = log_of(tmp_path / "log.csv", {"good film": "[[god]] film"})
    tac.certify(other, ROWS, threat="inner-typos", out=tmp_path / "b")
    names = ["--name", f"{model}=A", "--name", f"{other}=B"]
    table = tmp_path / "table.md"
    shown = cli(
        "report", tmp_path / "a", log, tmp_path / "b", *names, "--by-threat", "--out", table
    )
    header, _, first, second = (line.split(" | ") for line in table.read_text().splitlines()[:4])
    assert header[3:] == [
        "clean",
        "toy,inner-typos: certified",
        "toy: certified",
        "inner-typos: attacked",
        "inner-typos: certified |",
    ]
    assert first[3:] == ["75.00%", "25.00%", "50.00%", "50.00%", "50.00% |"]
    assert second[3:] == ["75.00%", "-", "-", "-", "75.00% |"]
    assert "Models against threats" in shown.stdout
    for suffix in ("csv", "md", "tex", "html"):
        for by_threat in (True, False, True):  # Each form replaces the other.
            tac.Report(tmp_path / "a").save(tmp_path / f"again.{suffix}", by_threat=by_threat)


def test_two_tables_of_one_name_are_told_apart(model):
    runs = [tac.certify(model, ROWS, synonyms={"good": [new]}) for new in ("fine", "awful")]
    assert sorted(row["certified"] for row in tac.Report(*runs).by_threat) == [0.5, 0.75]


def test_each_attacker_is_shown_and_no_tree_is(cli, model, tmp_path):
    options = ["--threat", f"{model},inner-typos"]
    data = tmp_path / "data.csv"
    data.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in ROWS))
    shown = cli("certify", model, "--data", data, *options, "--out", tmp_path / "out").stdout
    assert "each of table toy; inner-typos" in shown
    assert "inner-typos 50.00% certified, 1 falsified" in " ".join(shown.split())
    one = cli("certify", model, "--text", "good film", *options).stdout
    assert "toy: certified" in one and "[good -> god] film (under inner-typos)" in one
    page = views(cli, tmp_path / "out", tmp_path)["html"]
    assert "Broken under inner-typos" in page and "but not at the first or last character" in page
    record = tac.Record(0, "a", 1, 1, details={"threats": {"typos": {"tree": [1], "nodes": 2}}})
    assert "tree" not in repr(record) and "nodes" in repr(record)


def test_a_swap_that_brings_a_mark_is_shown_as_a_swap(model, capsys):
    threat = by_rules(Rules("transposing", (Edit("transpose"),)))
    results = tac.certify(model, ["I don't"], threat=threat)
    display.one_text(results)
    assert "I [don't -> dont']" in capsys.readouterr().out
    assert [(swap["old"], swap["new"]) for swap in tac.Report(results).swaps] == [
        ("don't", "dont'")
    ]


def test_a_recipes_caveats_are_given(cli, model, tmp_path, capsys):
    rules = Rules("alzantot", stop_words=frozenset({"the"}), filtered=True)
    results = tac.certify(model, ROWS, threat=by_rules(rules, SYNONYMS.table))
    display.summary(results, None)
    for said in (capsys.readouterr().out, " ".join(tac.Report(results).notes)):
        assert "would filter out" in said and "NLTK's" in said
    assert not tac.Report(tac.certify(model, ROWS, threat="typos")).notes


def test_the_letters_of_typos_are_named_wherever_a_threat_is(cli, model, tmp_path):
    command = ["certify", model, "--threat", "typos", "--max-swaps", 1]
    shown = {"one text": cli(*command, "--text", "good film", "--out", tmp_path / "out").stdout}
    shown["terminal"] = cli(*command, "--data", "demo:test", "--label-column", "none").stdout
    shown |= views(cli, tmp_path / "out", tmp_path)
    lacking = [name for name, text in shown.items() if "an ASCII letter inserted" not in text]
    assert lacking == ["results", "report"]  # These two do not describe the threat.


def test_words_that_the_model_never_read_are_counted_and_said(cli, model, tmp_path, monkeypatch):
    def unread(self, text):
        return {"unread_words": 7} if "good" in text else {}

    monkeypatch.setattr(Classifier, "record_details", unread)
    results = tac.certify(model, [*ROWS, ROWS[0]], threat=BOTH, out=tmp_path / "out")
    assert results.summary["unread"] == {"texts": 2, "words": 14}
    assert results[0].details["unread_words"] == 7 and tac.check(results).examples == 5
    assert "never read 14 words in 2 texts" in cli("report", tmp_path / "out").stdout
    assert "7 words, because the model cuts" in cli("predict", model, "--text", "good").stdout
    assert (
        "never read"
        in cli("certify", model, "--data", "demo:test", "--label-column", "none").stdout
    )
    assert "unread" not in tac.certify(model, ROWS[1:]).summary
