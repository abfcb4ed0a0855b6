"""Run the recipes under recipes/paper/ and write our figures beside the EIBC paper's.

Stop it at any time: the same command goes on where it was, and rewrites the page after each model.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import textattack_certified as tac

from .common import machine

TESTS = {"imdb": "imdb:test", "yelp": "yelp:test", "sst2": "sst2:validation"}


class Entry(NamedTuple):
    """The paper's certified accuracy (Tables 1, 6 and 7) and accuracy under attack (Table 2)."""

    recipe: str
    certified: float | None
    attacked: float | None = None


ENTRIES = [
    Entry("sst2-eibc-ibp", 76.95),
    Entry("sst2-eibc-normal", 66.86),
    Entry("sst2-ibp", 69.15),
    Entry("yelp-eibc-ibp", 93.66, 93.4),
    Entry("yelp-eibc-normal", 89.51, 90.4),
    Entry("yelp-ibp", 88.72, 87.5),
    Entry("yelp-normal", None, 40.5),
    Entry("imdb-eibc-ibp", 84.78, 86.1),
    Entry("imdb-eibc-normal", 72.37, 77.1),
    Entry("imdb-ibp", 76.73, 74.9),
    Entry("imdb-normal", None, 8.0),
    Entry("imdb-cnn-eibc-ibp", 84.40),
    Entry("imdb-cf-eibc-ibp", 82.40),
]
HEADER = """# The EIBC paper's recipes

`python -m benchmarks.reproduce` writes this page. Figures are percentages of the test split (SST-2:
validation) under Jia's table, from one seed; the paper's are medians of five. `imdb-cnn` is the
paper's Table 7, `imdb-cf` its Table 6, and the attack its Table 2.
[Methods](methods.md#where-we-differ-from-the-papers) lists where our set-up differs.

| Recipe | Training rows | Clean | `ibp` | `exact` | Paper | Genetic (rows) | Paper, genetic |
| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |
"""


def measure(entry: Entry, folder: Path, attacked_rows: int) -> None:
    test = TESTS[entry.recipe.partition("-")[0]]
    if not (folder / "model" / "config.json").exists():
        tac.train(f"paper/{entry.recipe}", out=folder / "model", held_out=0)
    model = tac.load(folder / "model")
    for bound in ("ibp", "exact") if entry.certified else ("ibp",):
        tac.certify(model, test, bound=bound, out=folder / bound)
    if entry.attacked and attacked_rows:
        tac.attack(model, test, sample=attacked_rows, out=folder / "genetic")


def table_row(entry: Entry, folder: Path) -> str:
    runs = {path.parent.name: tac.Results(path.parent) for path in folder.glob("*/summary.json")}
    rows = clean = "not run"
    if "ibp" in runs:
        config = json.loads((folder / "model" / "config.json").read_text())
        rows, clean = (
            f"{config['training']['data']['rows']:,}",
            f"{100 * runs['ibp'].clean_accuracy:.2f}",
        )
    ours = [
        f"{100 * runs[b].certified_accuracy:.2f}" if b in runs else "" for b in ("ibp", "exact")
    ]
    attack = runs.get("genetic")
    attacked = f"{100 * attack.attack_accuracy:.1f} ({len(attack):,})" if attack else ""
    cells = [
        f"`paper/{entry.recipe}`",
        rows,
        clean,
        *ours,
        entry.certified or "",
        attacked,
        entry.attacked or "",
    ]
    return f"| {' | '.join(map(str, cells))} |\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/paper"))
    parser.add_argument("--page", type=Path, default=Path("docs/reproduction.md"))
    parser.add_argument("--only", nargs="*", choices=[entry.recipe for entry in ENTRIES])
    parser.add_argument("--attacked-rows", type=int, default=1000)
    arguments = parser.parse_args()
    for entry in ENTRIES:
        if arguments.only is None or entry.recipe in arguments.only:
            measure(entry, arguments.runs / entry.recipe, arguments.attacked_rows)
        rows = "".join(table_row(other, arguments.runs / other.recipe) for other in ENTRIES)
        arguments.page.write_text(f"{HEADER}{rows}\nMachine: {machine()}.\n")


if __name__ == "__main__":
    main()
