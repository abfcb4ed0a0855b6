"""What `balance_classes` does for a rare class: Yelp, cut down until 5% of it is positive.

python -m benchmarks.balance
"""

import random
import tempfile
from pathlib import Path

import textattack_certified as tac
from textattack_certified.data.dataset import Dataset

from .common import show

RARE = 1
RARE_SHARE = 0.05


def skewed(source: str, size: int) -> list[tuple[str, int]]:
    """A seeded random sample of the source, with `RARE_SHARE` of its rows in the rare class."""
    rows = [(row.text, int(row.label)) for row in Dataset(source)]
    rng = random.Random(0)
    rare = rng.sample([row for row in rows if row[1] == RARE], round(RARE_SHARE * size))
    return rare + rng.sample([row for row in rows if row[1] != RARE], size - len(rare))


def main() -> None:
    train = skewed("yelp:train", 20_000)
    test = skewed("yelp:test", 10_000)
    for balanced in (False, True):
        with tempfile.TemporaryDirectory() as scratch:
            settings = {"data": train, "synonyms": "jia2019", "balance_classes": balanced}
            results = tac.certify(tac.train("eibc-ibp", out=Path(scratch), **settings), test)
        show(
            balance_classes=balanced,
            clean_accuracy=results.clean_accuracy,
            certified_accuracy=results.certified_accuracy,
            classes=results.summary["classes"],
        )


if __name__ == "__main__":
    main()
