"""What `check` loads for a TextCNN is small, and the manual states its size."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import textattack_certified as tac

from ..stock.parts import threat_or_skip
from ..toys import keyword_model, saved

MOST_LINES = 4000
BANNED = ("numba", "llvmlite", "torch", "textattack", "textattack_certified.kernels")
PROGRAM = """
import atexit, json, sys

@atexit.register
def list_modules():
    files = {{name: vars(module).get("__file__") for name, module in sys.modules.items()}}
    print(json.dumps(files))

{}
"""
COMMAND = "from textattack_certified.cli import main; main()"
FUNCTION = "import textattack_certified as tac; tac.check(sys.argv[2])"


def lines_loaded(statement, threat, folder):
    model = saved(keyword_model(["awful"], ["good"], {"good": ["fine"]}), folder / "model")
    tac.certify(model, ["a good film", "awful"], threat=threat, out=folder / "results")
    arguments = [sys.executable, "-c", PROGRAM.format(statement), "check", folder / "results"]
    printed = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    files = json.loads(printed.splitlines()[-1])
    assert "textattack_certified.textcnn.proofs.tree" in files
    assert not files.keys() & BANNED
    ours = [file for name, file in files.items() if name.split(".")[0] == tac.__name__]
    return sum(Path(file).read_bytes().count(b"\n") for file in ours)


@pytest.mark.parametrize("threat", [None, "typos,starter"])
def test_the_command_loads_as_many_lines_as_the_manual_says(threat, tmp_path):
    lines = lines_loaded(COMMAND, threat, tmp_path)
    assert lines < MOST_LINES
    manual = (Path(__file__).parents[2] / "docs" / "guarantee.md").read_text(encoding="utf-8")
    (stated,) = re.findall(r"`check` loads about ([0-9,]+) lines", " ".join(manual.split()))
    assert stated == f"{round(lines, -2):,}"


@pytest.mark.parametrize("threat", ["starter", "wordnet"])
def test_the_function_loads_few_lines_too(threat, tmp_path):
    assert lines_loaded(FUNCTION, threat_or_skip(threat), tmp_path) < MOST_LINES
