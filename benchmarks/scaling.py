"""Time and memory of `certify` on ten times the texts, and on texts ten times as long."""

import argparse
import json
import tempfile
from pathlib import Path

import textattack_certified as tac
from textattack_certified.data.reader import Dataset

from .common import COMMAND, seconds, show, whole_command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", default="imdb:test")
    parser.add_argument("--bound", default="exact")
    arguments = parser.parse_args()

    examples, model = list(Dataset(arguments.data)), tac.load(arguments.model)
    lines = "".join(json.dumps({"text": e.text, "label": e.label}) + "\n" for e in examples)
    joined = [
        [" ".join(e.text for e in examples[i : i + size]) for i in range(0, 5000, 100)]
        for size in (10, 100)
    ]
    short, long = (
        seconds(lambda texts=texts: tac.certify(model, texts, bound=arguments.bound), 2)
        for texts in joined
    )
    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for copies in (1, 10):
            path = Path(folder, f"{copies}.jsonl")
            path.write_text(lines * copies)
            options = ["--data", path, "--bound", arguments.bound, "--out", path.with_suffix("")]
            runs.append(whole_command(*COMMAND, "certify", arguments.model, *options))
    (once, once_peak), (tenfold, tenfold_peak) = runs
    show(
        once_s=once,
        tenfold_s=tenfold,
        time_ratio=tenfold / once,
        once_mb=once_peak,
        tenfold_mb=tenfold_peak,
        memory_ratio=tenfold_peak / once_peak,
        ten_times_longer_ratio=long / short,
    )


if __name__ == "__main__":
    main()
