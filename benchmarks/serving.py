"""An exported predictor beside the package: its labels, start-up, memory and time for one text.

    python -m venv bare && bare/bin/pip install onnxruntime
    python -m benchmarks.serving MODEL imdb:test --python bare/bin/python

Times are CPU time. It exits with status 1 if any label differs.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import textattack_certified as tac
from textattack_certified.data.dataset import Dataset

from .common import show, whole_command

TIMED_TEXTS = 500
# Each defines `answer(text)` for the folder in `sys.argv[1]`.
EXPORTED = """
sys.path.insert(0, sys.argv[1])
import predictor
answer = lambda text: predictor.predict([text])[0]
"""
PACKAGE = """
import textattack_certified
model = textattack_certified.load(sys.argv[1])
answer = lambda text: model.predict(text).prediction
"""
PROGRAM = """
import json, statistics, sys, time
{setup}
answer("A good film")
started = time.process_time()
labels = []
times = []
for line in open(sys.argv[2]):
    text = json.loads(line)
    began = time.process_time()
    labels.append(answer(text))
    times.append(time.process_time() - began)
figures = dict(startup_seconds=started, median_text_ms=1000 * statistics.median(times))
with open(sys.argv[3], "w") as file:
    json.dump([labels, figures], file)
"""


def serve(python: str, setup: str, folder: Path, texts: list[str]) -> tuple[list, dict[str, Any]]:
    """A new process's label for each text, asked one at a time, and what that took."""
    with tempfile.TemporaryDirectory() as scratch:
        questions = Path(scratch) / "texts.jsonl"
        questions.write_text("".join(json.dumps(text) + "\n" for text in texts))
        answers = Path(scratch) / "answers.json"
        usage = whole_command(python, "-c", PROGRAM.format(setup=setup), folder, questions, answers)
        labels, figures = json.loads(answers.read_text())
    return labels, figures | {"peak_mb": usage.peak_mb}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--python", default=sys.executable, help="Runs the exported predictor.")
    arguments = parser.parse_args()
    texts = [row.text for source in arguments.data for row in Dataset(source)]
    expected = [record.prediction for record in tac.predict(arguments.model, texts)]
    timed = texts[:: 1 + len(texts) // TIMED_TEXTS]
    with tempfile.TemporaryDirectory() as scratch:
        folder = tac.export(arguments.model, out=scratch)
        size = (folder / "model.onnx").stat().st_size / 2**20
        served, _ = serve(arguments.python, EXPORTED, folder, texts)
        _, exported = serve(arguments.python, EXPORTED, folder, timed)
    _, package = serve(sys.executable, PACKAGE, arguments.model, timed)

    differing = sum(one != other for one, other in zip(served, expected, strict=True))
    figures = {}
    for name in exported:
        figures[f"exported_{name}"] = exported[name]
        figures[f"package_{name}"] = package[name]
        figures[f"ratio_{name}"] = exported[name] / package[name]
    show(texts=len(served), labels_that_differ=differing, onnx_mb=size, **figures)
    sys.exit(1 if differing else 0)


if __name__ == "__main__":
    main()
