"""The stand-in for `python` hides no failure from the tests that use it."""

import os
import subprocess

import pytest

PROGRAM = """
import os, sys
assert "textattack_certified" not in sys.modules
import chosen
print(sys.argv[1], os.getcwd(), os.environ["WORD"], input())
"""


def test_a_program_gets_what_its_caller_gives(forked_python, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "chosen.py").touch()
    variables = os.environ | {"WORD": "variable", "PYTHONPATH": str(tmp_path / "site")}
    command = [forked_python, "-c", PROGRAM, "argument"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=variables, input="in", text=True)
    assert printed == f"argument {tmp_path} variable in\n"


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        ("1 / 0", 1, "ZeroDivisionError"),
        ("raise SystemExit(2)", 2, ""),
        ("raise SystemExit('Failed')", 1, "Failed"),
        ("import signal; signal.raise_signal(signal.SIGKILL)", 137, ""),
    ],
)
def test_a_failure_reaches_the_caller(forked_python, code, status, message):
    done = subprocess.run([forked_python, "-c", code], capture_output=True, text=True)
    assert done.returncode == status and message in done.stderr
