"""The command line and its files."""

import json
import shutil
import sys

import pytest
from typer.main import get_command

import textattack_certified as tac
from textattack_certified.cli import application

from ..toys import COMMAND, run


def records(folder):
    return [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]


def test_demo(cli, tmp_path):
    assert "certified" in cli("demo", "--out", tmp_path).stdout
    assert json.loads(cli("demo", "--out", tmp_path, "--json").stdout)["certified_accuracy"] >= 0.7
    assert (tmp_path / "report.html").is_file()


def test_result_files_and_one_sample_for_all_commands(cli, robust, tmp_path, textattack):
    common = [robust, "--data", "demo:test", "--sample", 12, "--seed", 3, "--json", "--out"]
    for command, options in (("predict", []), ("certify", []), ("attack", ["--search", "greedy"])):
        summary = json.loads(cli(command, *common, tmp_path / command, *options).stdout)
        assert summary == json.loads((tmp_path / command / "summary.json").read_text())
        assert {"examples", "clean_accuracy", "verdicts", "seconds", "versions"} <= summary.keys()
        keys = {"index", "text", "label", "prediction"} | (
            {"verdict", "counterexample"} if options else set()
        )
        assert all(keys <= record.keys() for record in records(tmp_path / command))
    rows = [
        [r["index"] for r in records(tmp_path / name)] for name in ("predict", "certify", "attack")
    ]
    assert rows[0] == rows[1] == rows[2] != list(range(12)) and len(rows[0]) == 12
    assert {record["label"] for record in records(tmp_path / "certify")} == {"positive", "negative"}
    assert rows[0] != [r.index for r in tac.predict(robust, "demo:test", sample=12, seed=4)]


def test_the_demo_leaves_the_users_files_alone(cli, robust, fragile, tmp_path):
    shutil.copytree(fragile, tmp_path / "a" / "model")
    assert "already has a model" in cli("demo", "--out", tmp_path / "a", status=2).stderr
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["model"]
    shutil.copytree(robust, tmp_path / "b" / "model")
    own = [tmp_path / "b" / name for name in ("test.csv", "report.html")]
    for path in own:
        path.write_text("mine")
    assert "report.html exists" in cli("demo", "--out", tmp_path / "b", status=2).stderr
    assert [path.read_text() for path in own] == ["mine", "mine"]


def single_valued_options():
    for name, command in get_command(application()).commands.items():
        for option in command.params:
            if option.param_type_name == "option" and not (option.multiple or option.is_flag):
                yield name, option.opts[0]


def test_a_repeated_option_is_refused(cli):
    options = list(single_valued_options())
    assert {("certify", "--data"), ("train", "--out"), ("check", "--model")} <= set(options)
    for command, option in options:
        shown = cli(command, "x", option, "1", f"{option}=2", status=2).stderr
        assert f"{option} takes one value, and was given 2" in shown


def test_a_flag_may_be_repeated_and_a_value_may_look_like_an_option(cli, robust):
    shown = cli("predict", robust, "--text", "--text", "--json", "--json").stdout
    assert json.loads(shown)["examples"] == 1


@pytest.mark.parametrize("line_break", ["\n", "\r", "\r\n", "\x0b", "\x1e", "\x85", "\u2028"])
def test_a_line_break_in_a_text_fakes_no_line(cli, robust, tmp_path, line_break):
    text = f"A good film{line_break}verdict     certified"
    table = tmp_path / "table.json"
    table.write_text('{"good": ["awful"]}')
    lines = cli("certify", robust, "--text", text, "--synonyms", table).stdout.splitlines()
    names = [line[:12].strip() for line in lines]
    assert names == ["text", "prediction", "verdict", "covers", "broken by"]
    assert lines[2].split() == ["verdict", "falsified"]
    assert len(cli("predict", robust, "--text", text).stdout.splitlines()) == 2
    refusal = cli("certify", robust, "--data", text, status=2).stderr
    assert len(refusal.splitlines()) == 1


def test_one_text_for_a_person(cli, robust):
    shown = cli("certify", robust, "--text", "A good film").stdout
    assert "certified" in shown and "20 sentences" in shown
    shown = cli("certify", robust, "--text", "The film is amazing").stdout
    assert (
        "[amazing -> unbelievable]" in shown
        or "[absurd -> unbelievable]"
        in cli("certify", robust, "--text", "The film is absurd").stdout
    )
    assert "x 10^" in cli("certify", robust, "--text", "good " * 8000).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("certify {model} --data absent.csv", "There is no file 'absent.csv'"),
        ("certify {model} --data {one} --text-column txet", "nearest valid name is 'text'"),
        ("train eibc-ibp --data {one} --out {out}", "at least two classes"),
        ("train eibc-ipb --out {out}", "nearest valid name is 'eibc-ibp'"),
        ("train eibc-ibp --out {out}", "--data"),
        ("train demo --out {out} --set out=3", "no key 'out'"),
        ("train demo --out {out} --set epochs", "KEY=VALUE"),
        ("train demo --out {out} --vectors absent.txt", "no file absent.txt"),
        ("train demo --out {model}", "--overwrite"),
        ("train demo --out {one}", "Cannot make the folder"),
        ("certify absent --text a", "no model folder 'absent'"),
        ("certify {model}", "--data"),
        ("certify {model} --data imdb:tset", "'imdb:test'"),
        ("certify {model} --text a --bound windows", "'window'"),
        ("certify {model} --text a --votes 10", "--votes does not apply"),
        ("certify {model} --text a --max-swaps -1", "0 or more"),
        ("certify {model} --text a --sample 0", "--sample"),
        ("certify {model} --text a --shard 3/2", "--shard"),
        ("certify {model} --text a --synonyms jia", "'jia2019'"),
        ("certify {model} --text a --device nowhere", "--device"),
        ("certify {model} --text a --out {model}", "Choose another --out"),
        ("report {model}", "no finished results"),
        ("report {one}", "no rows of a TextAttack log"),
    ],
)
def test_bad_input_gets_one_message(cli, robust, tmp_path, arguments, message):
    (tmp_path / "one.csv").write_text("text,label\na b,positive\nc d,positive\n")
    paths = {"model": robust, "one": tmp_path / "one.csv", "out": tmp_path / "out"}
    result = cli(*(word.format(**paths) for word in arguments.split()), status=2)
    assert (
        message in result.stderr.splitlines()[-1] and ("\n" + result.stderr).count("\nError") == 1
    )
    assert not result.stdout


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "torch", "textattack"}),
        (["certify", "{}", "--text", "good"], {"torch", "textattack"}),
    ],
)
def test_start_up_imports_little(robust, arguments, unwanted):
    log = run(
        sys.executable, "-X", "importtime", *COMMAND[1:], *(a.format(robust) for a in arguments)
    )
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported and not imported & unwanted


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (
            "model.safetensors",
            lambda b: b[:-1] + bytes([b[-1] ^ 1]),
            "model.safetensors is damaged",
        ),
        ("synonyms.json", lambda b: b.replace(b'"fine", ', b"", 1), "synonyms.json is damaged"),
        ("vocabulary.json", None, "vocabulary.json is missing"),
        ("config.json", lambda b: b[:50], "config.json is damaged"),
        (
            "config.json",
            lambda b: b.replace(b'"negative"', b'"other"'),
            "does not match its fingerprint",
        ),
        (
            "config.json",
            lambda b: b.replace(b'"format_version": ', b'"format_version": 9'),
            "later version",
        ),
    ],
)
def test_a_damaged_model_is_named(cli, robust, tmp_path, name, change, message):
    path = shutil.copytree(robust, tmp_path / "copy") / name
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    assert message in cli("certify", path.parent, "--text", "a", status=2).stderr


def test_loading_runs_no_code(robust, tmp_path):
    folder = shutil.copytree(robust, tmp_path / "copy")
    for name in ("model.py", "attack.py"):
        (folder / name).write_text("raise SystemExit('ran')")
    assert tac.load(folder).predict("a good film").prediction == "positive"
    assert {path.suffix for path in folder.iterdir()} <= {".json", ".safetensors", ".py", ".md", ""}
