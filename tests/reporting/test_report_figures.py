"""A report's totals, its alarm and its wording are true, in any order of its sources."""

import json
import re
import shutil
from dataclasses import replace
from graphlib import TopologicalSorter
from itertools import permutations
from pathlib import Path

import grimp
import pytest

import textattack_certified as tac
from textattack_certified import reporting
from textattack_certified.synonyms.entries import build_table

from ..checking.test_check import restate
from ..toys import keyword_model, saved
from .test_report import write_log

TABLE = {"good": ["fine"], "nice": ["awful"]}
ROWS = [(f"{word} film {number}", 1) for word in ("good", "nice") for number in range(10)]
BOTH_SWAPPED = ["[[good]] [[nice]]", "[[fine]] [[awful]]", 1, 1, "Successful"]


def keywords(folder, negative=("awful",)):
    return saved(keyword_model(list(negative), ["good", "fine", "nice"], TABLE), folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return keywords(tmp_path_factory.mktemp("keywords"))


@pytest.fixture
def shards(model, tmp_path):
    for number in (0, 1):
        tac.certify(model, ROWS, shard=f"{number}/2", out=tmp_path / str(number))
    return [tmp_path / "0", tmp_path / "1"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: lines[:5],
        lambda lines: [*lines[:-1], lines[-1][:20]],
        lambda lines: [*lines, lines[0]],
        lambda lines: [*lines[:-1], lines[-2]],
        lambda lines: [],
    ],
    ids=["cut off", "cut inside a line", "too long", "a line twice", "empty"],
)
def test_a_damaged_shard_is_refused(shards, damage):
    assert tac.Results(*shards).certified_accuracy == 0.5
    path = shards[1] / "records.jsonl"
    path.write_bytes(b"".join(damage(path.read_bytes().splitlines(keepends=True))))
    for folders in (shards, shards[::-1], shards[1:]):
        for read in (tac.Report, lambda *given: list(tac.Results(*given))):
            with pytest.raises(tac.InputError, match=re.escape(f"{path} is damaged")):
                read(*folders)


def test_shards_in_any_order_and_given_twice(shards, tmp_path):
    copy = shutil.copytree(shards[0], tmp_path / "copy")
    whole = tac.Results(*shards).summary
    assert all(tac.Results(*order).summary == whole for order in permutations([*shards, copy]))
    path = copy / "records.jsonl"
    path.write_text(path.read_text().replace('"falsified"', '"certified"'))
    with pytest.raises(tac.InputError, match="different records of the same rows"):
        tac.Report(copy, *shards)


def in_every_order(*sources):
    """The log's row, after checking that no order of the sources changes any row or note."""
    reports = [tac.Report(*order) for order in permutations(sources)]
    said = {(*sorted(map(repr, report.rows)), *sorted(report.notes)) for report in reports}
    assert len(said) == 1
    return next(row for row in reports[0].rows if row["run"].startswith("log"))


@pytest.mark.parametrize("caps", [(1, 5), (1, None), (0, 1, 2)])
def test_a_log_is_held_to_the_widest_cap(model, tmp_path, caps):
    runs = [tac.certify(model, [("good nice", 1)], max_swaps=cap) for cap in caps]
    row = in_every_order(*runs, write_log(tmp_path / "log.csv", [BOTH_SWAPPED]))
    assert (row["attacked"], row["outside"]) == (0, 0)


def test_a_log_goes_with_the_table_that_allows_its_swaps(model, tmp_path):
    narrow = tac.certify(model, [("good nice", 1)], synonyms={"good": ["fine"]})
    wide = tac.certify(model, [("good nice", 1)])
    predicted = tac.predict(model, [("good nice", 1), ("good", 1)])
    row = in_every_order(narrow, wide, predicted, write_log(tmp_path / "log.csv", [BOTH_SWAPPED]))
    assert (row["attacked"], row["outside"], row["certified"]) == (0, 0, 0)


def test_of_equal_bounds_the_exact_one_is_the_reference(model, tmp_path):
    runs = [tac.certify(model, [("good", 1)], bound=bound) for bound in ("ibp", "exact", "window")]
    log = write_log(tmp_path / "log.csv", [["good", "good", 1, 1, "Failed"]])
    assert in_every_order(*runs, log)["missed"] == 0


def test_a_log_goes_with_the_model_that_agrees_best(model, tmp_path):
    other = keywords(tmp_path / "other", ["awful", "dull"])
    rows = [("dull", 1), *((f"good {number}", 1) for number in range(199))]
    log = write_log(tmp_path / "log.csv", [[text, text, 1, 1, "Failed"] for text, _ in rows])
    runs = [tac.certify(each, rows) for each in (model, other)]
    assert in_every_order(*runs, log)["certified"] == 1

    # Where predictions cannot tell, its place does, and a note says so.
    log = write_log(tmp_path / "log.csv", [["good 1", "good 1", 1, 1, "Failed"]])
    for first, second in permutations(runs):
        report = tac.Report(first, log, second)
        assert report.rows[1]["run"] == "log log.csv" and "2 models equally" in report.notes[0]


def forged(folder, like, records, command, **settings):
    """A results folder with these records, as a model that votes at 99.9% would leave it."""
    shutil.copytree(like, folder)
    (folder / "records.jsonl").write_text("".join(json.dumps(r.to_dict()) + "\n" for r in records))
    data = tac.Results(like).summary["data"] | {"sample": len(records)}
    settings |= {"confidence": 0.999, "votes": None}
    restate(folder, command=command, settings=settings, data=data)
    return folder


@pytest.mark.parametrize(
    ("certified", "attacked", "errors", "loud"),
    [
        (10, 10, False, True),
        (10, 2500, False, True),
        (2500, 2500, True, True),
        (2500, 2500, False, False),
    ],
)
def test_only_attacked_certificates_count_as_trials(
    model, tmp_path, certified, attacked, errors, loud
):
    """Ten broken certificates of ten are a bug, and ten of 2,500 are within the confidence."""
    like = tmp_path / "like"
    tac.certify(model, [(f"good film {n}", 1) for n in range(2500)], sample=1, out=like)
    proofs = []
    attacks = []
    for index in range(2500):
        text = f"good film {index}"
        verdict = tac.Verdict.CERTIFIED if index < certified else tac.Verdict.UNKNOWN
        proofs.append(tac.Record(index, text, 1, 1, verdict))
        if index < 10:
            changed = text.replace("good", "fine")
            attacks.append(tac.Record(index, text, 1, 1, tac.Verdict.FALSIFIED, changed))
        elif index < attacked:
            details = {"error": "out of memory"} if errors else {}
            attacks.append(tac.Record(index, text, 1, 1, tac.Verdict.UNKNOWN, None, details))
    folders = [
        forged(tmp_path / "certify", like, proofs, "certify"),
        forged(tmp_path / "attack", like, attacks, "attack", search="greedy"),
    ]
    if loud:
        with pytest.raises(tac.SoundnessError, match="broke 10 certified"):
            tac.Report(*folders)
    else:
        assert "no more than the confidence level allows" in tac.Report(*folders).notes[0]


def views(cli, folder, tmp_path):
    """Everything that a person reads about the results in a folder."""
    results = tac.Results(folder)
    report = tac.Report(folder)
    shown = {
        "results": repr(results),
        "results in a notebook": results._repr_html_(),
        "report": repr(report),
        "report in a notebook": report._repr_html_(),
        "report in a terminal": cli("report", folder).stdout,
    }
    for suffix in ("html", "md", "tex"):
        report.save(tmp_path / f"report.{suffix}")
        shown[suffix] = (tmp_path / f"report.{suffix}").read_text()
    return shown


def test_texts_without_labels_are_stable_and_have_no_accuracy(cli, model, tmp_path):
    data = tmp_path / "texts.txt"
    data.write_text("good film\nnice film\n")
    out = tmp_path / "out"
    terminal = cli("certify", model, "--data", data, "--out", out).stdout
    for name, shown in (views(cli, out, tmp_path) | {"terminal": terminal}).items():
        assert "certified stable" in shown.lower() and "50.00" in shown, name
        assert "100.00" not in shown and "clean" not in shown.lower(), name
    assert "accuracy" not in cli("predict", model, "--data", data).stdout
    assert "stable" in cli("certify", model, "--text", "good film").stdout
    summary = tac.Results(out).summary
    assert summary["labelled"] == 0 and summary["certified_accuracy"] == 0.5
    assert summary["clean_accuracy"] is None is tac.Results(out).clean_accuracy
    assert [tac.Report(out).rows[0][key] for key in ("clean", "certified")] == [None, 0.5]


def test_clean_accuracy_is_over_the_texts_that_have_a_label(model):
    results = tac.certify(model, [("good", 0), ("good", 1), ("good", None), ("nice", None)])
    assert "clean accuracy 50.00% on the 2 with a label" in repr(results)
    assert results.clean_accuracy == results.summary["clean_accuracy"] == 0.5
    report = tac.Report(results)
    assert [report.rows[0][key] for key in ("examples", "labelled", "clean")] == [4, 2, 0.5]
    assert "only 2 of its 4 texts have a label" in report.notes[0]


def test_phrases_that_were_left_out_are_named(cli, model, tmp_path):
    table = replace(build_table("thesaurus", TABLE.items()), phrases_left_out=2)
    (tmp_path / "table.json").write_text(json.dumps(table.to_json()))
    options = ["--synonyms", tmp_path / "table.json"]
    out = tmp_path / "out"
    shown = {"one text": cli("certify", model, "--text", "good", *options, "--out", out).stdout}
    shown |= views(cli, out, tmp_path)
    lacking = [name for name, text in shown.items() if "2 phrases left out" not in text]
    assert lacking == ["results", "report"]  # These two do not describe the threat.


def test_a_tree_is_stored_and_never_shown(cli, tmp_path):
    from ..textcnn.test_exact import planted

    toy, text, _ = planted()
    folder = saved(toy._classifier, tmp_path / "model")
    out = tmp_path / "out"
    terminal = cli("certify", folder, "--text", text, "--max-swaps", 4, "--out", out).stdout
    record = tac.Results(out)[0]
    assert record.details["tree"]
    for shown in (terminal, repr(record), *views(cli, out, tmp_path).values()):
        assert not re.search(r"\btree\b", shown.replace(str(tmp_path), ""))


def test_how_to_settle_words_never_asked_about_is_said_once(cli, textattack, tmp_path):
    swaps = tmp_path / "swaps.py"
    swaps.write_text(
        "from textattack.transformations import WordSwap\n"
        "class Swap(WordSwap):\n"
        "    def _get_replacement_words(self, word):\n"
        "        return ['fine'] if word == 'good' else []\n"
        "transformation = Swap()\n"
    )
    rows = [("good film", "positive"), ("bad film", "negative")] * 10
    folder = tmp_path / "model"
    tac.train("demo", out=folder, data=rows, synonyms=swaps, epochs=1, eibc_steps=1)
    data = tmp_path / "texts.txt"
    data.write_text("good zork\nbad quux\ngood film\n")
    out = tmp_path / "out"
    for arguments in (
        ["certify", folder, "--data", data, "--out", out],
        ["certify", folder, "--text", "bad zork"],
        ["report", out],
    ):
        shown = cli(*arguments).output
        assert shown.count("--synonyms") == 1 and "swaps.py was never asked" in shown
    settled = cli("certify", folder, "--data", data, "--synonyms", swaps).output
    assert "never asked" not in settled


def reporting_modules():
    root = Path(reporting.__file__).parent
    return {
        ".".join(path.relative_to(root).with_suffix("").parts): path.read_text()
        for path in root.rglob("*.py")
    }


def test_reporting_has_no_import_cycle():
    graph = grimp.build_graph(tac.__name__, cache_dir=None)
    names = [name for name in graph.modules if name.startswith(reporting.__name__)]
    imports = {name: graph.find_modules_directly_imported_by(name) for name in names}
    order = [name.rpartition(".")[2] for name in TopologicalSorter(imports).static_order()]
    assert order.index("collected") < order.index("html") < order.index("report")


def test_reporting_knows_no_kind_of_model_and_no_rule_for_words():
    own_rule = re.compile(r"""["']kind["']|textcnn|[sS]plitter\(|fold_case|\.split\(\)""")
    assert [name for name, code in reporting_modules().items() if own_rule.search(code)] == []
