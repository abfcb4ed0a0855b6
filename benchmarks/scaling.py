"""Time and memory of `certify` on ten times the texts, and on texts ten times as long."""

import argparse
import json
import tempfile
from pathlib import Path

import textattack_certified as tac
from textattack_certified.data.dataset import Dataset, Example

from .common import COMMAND, Usage, seconds, show, whole_command


def certify_joined(model: tac.Model, examples: list[Example], size: int, bound: str) -> float:
    """The seconds for 50 texts, each of which joins `size` examples."""
    texts = [
        " ".join(example.text for example in examples[first : first + size])
        for first in range(0, 5000, 100)
    ]
    return seconds(lambda: tac.certify(model, texts, bound=bound), 2)


def certify_copies(model: str, examples: list[Example], copies: int, bound: str) -> Usage:
    """The whole command, on a file that holds so many copies of the examples."""
    rows = [{"text": example.text, "label": example.label} for example in examples]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts.jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in rows) * copies)
        options = ["--data", path, "--bound", bound, "--out", Path(folder, "results")]
        return whole_command(*COMMAND, "certify", model, *options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", default="imdb:test")
    parser.add_argument("--bound", default="exact")
    arguments = parser.parse_args()

    examples = list(Dataset(arguments.data))
    model = tac.load(arguments.model)
    short = certify_joined(model, examples, 10, arguments.bound)
    long = certify_joined(model, examples, 100, arguments.bound)
    once = certify_copies(arguments.model, examples, 1, arguments.bound)
    tenfold = certify_copies(arguments.model, examples, 10, arguments.bound)
    show(
        once_s=once.seconds,
        tenfold_s=tenfold.seconds,
        time_ratio=tenfold.seconds / once.seconds,
        once_mb=once.peak_mb,
        tenfold_mb=tenfold.peak_mb,
        memory_ratio=tenfold.peak_mb / once.peak_mb,
        ten_times_longer_ratio=long / short,
    )


if __name__ == "__main__":
    main()
