"""A run takes over only its own files and records, and never leaves false results."""

import json
import shutil

import pytest

import textattack_certified as tac
from textattack_certified import results as stored
from textattack_certified.runs import loop
from textattack_certified.runs.folder import part_path
from textattack_certified.runs.predictor import Predictor
from textattack_certified.threats.model import RULES_VERSION

from ..toys import keyword_model, saved

ROWS = [("a good film", 1), ("a nice film", 1), ("an awful film", 0), ("a fine film", 0)]
VERDICTS = ["certified", "falsified", "certified", "misclassified"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    toy = keyword_model(["awful"], ["good", "fine", "nice"], {"good": ["fine"], "nice": ["awful"]})
    return saved(toy, tmp_path_factory.mktemp("keywords"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.stat().st_size}


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_the_users_parts_are_neither_adopted_nor_deleted(model, tmp_path):
    forged = tac.Record(1, "a nice film", 1, 1, tac.Verdict.CERTIFIED).to_dict()
    (tmp_path / "part-0.jsonl").write_text(json.dumps(forged) + "\n")
    (tmp_path / "part-00001.jsonl").write_text('{"text": "a good film", "label": 1}\n')
    (tmp_path / ".records.jsonl.partial").write_text("mine")
    before = contents(tmp_path)
    for _ in ("first run", "resumed run"):
        assert [r.verdict for r in tac.certify(model, ROWS, out=tmp_path)] == VERDICTS
        assert before.items() <= contents(tmp_path).items()


@pytest.mark.parametrize(
    "name", ["records.jsonl", "summary.json", "synonyms.json", "run.json", ".lock", "part"]
)
def test_a_file_under_one_of_our_names_is_refused_and_kept(model, tmp_path, name):
    path = part_path(tmp_path, 0) if name == "part" else tmp_path / name
    path.write_text('{"mine": 1}\n')
    with pytest.raises(tac.InputError, match=f"{path.name}.*Choose another out="):
        tac.certify(model, ROWS, out=tmp_path)
    assert contents(tmp_path) == {path.name: b'{"mine": 1}\n'}


@pytest.mark.parametrize("version", [RULES_VERSION - 1, RULES_VERSION + 1])
def test_records_of_other_rules_are_decided_again(model, tmp_path, monkeypatch, capsys, version):
    with monkeypatch.context() as patch:
        patch.setattr(loop, "RULES_VERSION", version)
        assert tac.certify(model, ROWS, out=tmp_path).summary["rules_version"] == version
    path = tmp_path / "records.jsonl"
    path.write_text(path.read_text().replace('"falsified"', '"certified"'))
    shutil.copyfile(path, part_path(tmp_path, 1))
    before = contents(tmp_path)
    with pytest.raises(tac.InputError, match="another .*max_swaps"):
        tac.certify(model, ROWS, out=tmp_path, max_swaps=1)
    assert contents(tmp_path) == before

    again = tac.certify(model, ROWS, out=tmp_path)
    assert [record.verdict for record in again] == VERDICTS
    assert "Deciding them again" in capsys.readouterr().err
    for name in ("run.json", "summary.json"):
        assert json.loads((tmp_path / name).read_text())["rules_version"] == RULES_VERSION


def test_shards_of_other_rules_are_not_joined(model, tmp_path):
    for number in (0, 1):
        tac.certify(model, ROWS, shard=f"{number}/2", out=tmp_path / str(number))
    edit(tmp_path / "1" / "summary.json", lambda summary: summary.pop("rules_version"))
    with pytest.raises(tac.InputError, match="differ in rules_version"):
        tac.Results(tmp_path / "0", tmp_path / "1")


def test_a_run_is_identified_by_its_whole_threat_and_not_by_float64(model, tmp_path, capsys):
    tac.certify(model, ROWS, out=tmp_path)
    edit(tmp_path / "run.json", lambda run: run["settings"].update(float64=False))
    tac.certify(model, ROWS, out=tmp_path)
    assert "already holds 4 records" in capsys.readouterr().err
    edit(tmp_path / "run.json", lambda run: run["threat_model"].update(fingerprint="other words"))
    with pytest.raises(tac.InputError, match="another threat_model"):
        tac.certify(model, ROWS, out=tmp_path)


def test_results_of_an_unidentified_model_are_never_resumed(model, tmp_path):
    tac.certify(model, ROWS, out=tmp_path)
    edit(tmp_path / "run.json", lambda run: run["model"].update(identified=False))
    before = contents(tmp_path)
    with pytest.raises(tac.InputError, match="cannot be identified"):
        tac.certify(model, ROWS, out=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("good film 0,", "poor film 0,"),
        lambda text: text.replace("good film 2999,", "poor film 2999,"),
        lambda text: text + "one more film,1\n",
        lambda text: text[: text.index("good film 2900,")],
    ],
    ids=["a row already read", "a row not yet read", "more rows", "fewer rows"],
)
def test_data_that_changes_leaves_no_whole_results(model, tmp_path, monkeypatch, change):
    data = tmp_path / "data.csv"
    original = "text,label\n" + "".join(f"a good film {n},1\n" for n in range(3000))
    data.write_text(original)
    real = Predictor.decide

    def changing(self, items):
        if items[0].row == 0:
            data.write_text(change(original))
        return real(self, items)

    out = tmp_path / "out"
    with monkeypatch.context() as patch, pytest.raises(tac.InputError, match="changed during"):
        patch.setattr(Predictor, "decide", changing)
        tac.predict(model, data, out=out)
    assert not (out / "summary.json").exists()
    for reader in (tac.Results, tac.Report, tac.check):
        with pytest.raises(tac.InputError, match="no finished results"):
            reader(out)
    data.write_text(original)
    assert list(tac.predict(model, data, out=out)) == list(tac.predict(model, data))


def test_no_record_is_parsed_twice(model, tmp_path, monkeypatch):
    parsed = []
    real = stored.parse_record
    monkeypatch.setattr(stored, "parse_record", lambda line: parsed.append(line) or real(line))
    folders = [tmp_path / "0", tmp_path / "1"]
    for number, folder in enumerate(folders):
        repr(tac.certify(model, ROWS, shard=f"{number}/2", out=folder))
    assert not parsed
    tac.certify(model, ROWS, shard="0/2", out=folders[0])
    assert len(parsed) == 2
    parsed.clear()
    tac.Report(*folders).save(tmp_path / "report.html")
    assert len(parsed) == len(ROWS)


@pytest.mark.parametrize("inside", [False, True], ids=["beside", "in the results"])
@pytest.mark.parametrize("suffix", ["csv", "md", "tex", "html"])
def test_a_report_replaces_only_an_earlier_report(cli, model, tmp_path, suffix, inside):
    tac.certify(model, ROWS, out=tmp_path / "results")
    path = (tmp_path / "results" if inside else tmp_path) / f"reviews.{suffix}"
    path.write_text("model,data\na,b\n")
    shown = cli("report", tmp_path / "results", "--out", path, status=2).stderr
    assert "is not a report" in shown and path.read_text() == "model,data\na,b\n"
    path.unlink()
    tac.Report(tac.predict(model, ["a film"])).save(path)
    tac.Report(tmp_path / "results").save(path)
    assert "certify exact" in path.read_text()


def test_a_report_never_replaces_its_own_input(cli, tmp_path):
    log = tmp_path / "log.csv"
    header = "original_text,perturbed_text,original_output,ground_truth_output,result_type\n"
    log.write_text(header + "a,a,1,1,Failed\n")
    (tmp_path / "link.csv").symlink_to(log)
    for name in ("log.csv", "link.csv"):
        assert "one of the inputs" in cli("report", log, "--out", tmp_path / name, status=2).stderr
    assert log.read_text() == header + "a,a,1,1,Failed\n"
