"""Every cell of the notebooks runs. Under pytest they choose small data themselves."""

import os
from pathlib import Path

import pytest

from .toys import run

ROOT = Path(__file__).parents[1]
# IPython runs and displays each cell as Jupyter would, and each figure is drawn.
PROGRAM = """
import json, pathlib, sys
import matplotlib.pyplot as plt
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
for cell in json.loads(pathlib.Path(sys.argv[1]).read_bytes())["cells"]:
    if cell["cell_type"] == "code":
        shell.run_cell("".join(cell["source"])).raise_error()
        for number in plt.get_fignums():
            plt.figure(number).canvas.draw()
        plt.close("all")
"""


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs(path, forked_python, tmp_path):
    variables = os.environ | {"PYTHONPATH": str(ROOT), "IPYTHONDIR": str(tmp_path)}
    printed = run(forked_python, "-c", PROGRAM, path, cwd=tmp_path, env=variables)
    assert ("Under test" if "PYTEST_CURRENT_TEST" in path.read_text() else "certified") in printed
