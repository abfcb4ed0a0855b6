"""What the public functions do for their caller: keywords in errors, progress, and types."""

import inspect
import re

import pytest

import textattack_certified as tac
from textattack_certified.support import console
from textattack_certified.support.keywords import for_caller

ALL_IN_ONE = """
from pathlib import Path
from textattack.transformations import WordSwapNeighboringCharacterSwap

with Path(__file__).with_name("runs.txt").open("a") as log:
    log.write("run\\n")


class Swap(WordSwapNeighboringCharacterSwap):
    pass


def model(texts):
    return [[0, 1] if "good" in text else [1, 0] for text in texts]


dataset = [("a good film", 1)]
transformation = Swap(random_one=False)
"""


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("--sample needs a number.", "sample= needs a number."),
        (
            "Add --max-swaps 1 or 2, or add --fewest to go on.",
            "Add max_swaps=1 or 2, or add fewest=True to go on.",
        ),
        ("Give --encoding cp1252.", 'Give encoding="cp1252".'),
        ("Or pass --label-map=-1=-1. If not", 'Or pass label_map="-1=-1". If not'),
        ("Pass --text-column 'a b'.", "Pass text_column='a b'."),
        ("Then add --set balance_classes=true.", "Then add balance_classes=True."),
        ("The model's row 'a --b c' is bad--or so.", None),
        ("Run `textattack attack --log-to-csv`.", None),
    ],
)
def test_a_message_names_the_keyword(written, in_python):
    assert for_caller(written) == (in_python or written)


def test_an_error_names_the_keyword_in_python_and_the_flag_in_a_terminal(robust, cli):
    with pytest.raises(tac.InputError, match="^max_votes= does not apply") as raised:
        tac.certify(robust, ["a good film"], max_votes=5)
    assert "--" not in str(raised.value)
    failed = cli("certify", robust, "--text", "a good film", "--max-votes", 5, status=2)
    assert "--max-votes does not apply" in failed.stderr


def test_progress_can_be_turned_off(robust, cli, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LOG_LINES", -1)
    for shown in (False, True):
        tac.certify(robust, ["a good film"], progress=shown)
        assert ("certify: 1 of 1" in capsys.readouterr().err) == shown
        tac.train("demo", out=tmp_path / str(shown), method="normal", epochs=1, progress=shown)
        assert ("classifier" in capsys.readouterr().err) == shown
    assert "1 of 1" in cli("predict", robust, "--text", "good").stderr
    assert "1 of 1" not in cli("predict", robust, "--text", "good", "--no-progress").stderr


def test_a_file_that_is_model_data_and_threat_runs_once_in_each_command(tmp_path):
    file = tmp_path / "everything.py"
    file.write_text(ALL_IN_ONE)
    for runs in (1, 2):
        (record,) = tac.certify(file, file, threat=file, bound="exhaustive", max_swaps=1)
        assert record.verdict == "falsified"
        assert (tmp_path / "runs.txt").read_text() == "run\n" * runs


@pytest.mark.parametrize("name", tac.__all__)
def test_no_public_argument_or_result_is_of_type_any(name):
    thing = getattr(tac, name)
    members = vars(thing) if inspect.isclass(thing) else {name: thing}
    for key, function in members.items():
        if not inspect.isfunction(function) or (key.startswith("_") and key != "__init__"):
            continue
        for argument, annotation in function.__annotations__.items():
            if argument not in ("args", "kwargs"):  # Those of `textattack.Trainer`.
                assert not re.fullmatch(r"(typing\.)?Any", str(annotation)), (key, argument)
