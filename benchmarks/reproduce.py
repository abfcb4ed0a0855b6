"""Run the recipes under recipes/paper/ and write our figures beside the EIBC paper's.

Stop it at any time: the same command goes on where it was, and rewrites the page after each model.
The figures are kept in a JSON file, so a row stays on the page until it is measured again, and the
rows can be shared out between processes or machines with --only.
"""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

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
[Results](results.md#the-papers-recipes) explains the gaps.

| Recipe | Rows | Minutes | Clean | `ibp` | Paper | `exact` | Genetic (rows) | Paper, genetic |
| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |
"""


def measure(entry: Entry, folder: Path, attacked_rows: int) -> dict[str, Any]:
    test, config = TESTS[entry.recipe.partition("-")[0]], folder / "model" / "config.json"
    if not config.exists():
        tac.train(f"paper/{entry.recipe}", out=folder / "model", held_out=0)
    model, training = tac.load(folder / "model"), json.loads(config.read_text())["training"]
    figures = {
        "machine": machine(),
        "rows": training["data"]["rows"],
        "minutes": round(sum(epoch["seconds"] for epoch in training["history"]) / 60, 1),
    }
    for bound in ("ibp", "exact") if entry.certified else ("ibp",):
        results = tac.certify(model, test, bound=bound, out=folder / bound)
        figures |= {"clean": results.clean_accuracy, bound: results.certified_accuracy}
    if entry.attacked and attacked_rows:
        out = folder / f"genetic-{attacked_rows}"
        attack = tac.attack(model, test, sample=attacked_rows, out=out)
        figures |= {"genetic": attack.attack_accuracy, "attacked_rows": len(attack)}
    return figures


def table_row(entry: Entry, figures: dict[str, Any]) -> str:
    clean, ibp, exact, genetic = (
        f"{100 * figures[key]:.2f}" if key in figures else ""
        for key in ("clean", "ibp", "exact", "genetic")
    )
    cells = [
        f"`paper/{entry.recipe}`",
        f"{figures['rows']:,}" if figures else "not run",
        f"{figures['minutes']:.0f}" if figures else "",
        clean,
        ibp,
        f"{entry.certified:.2f}" if entry.certified else "",
        exact,
        f"{genetic} ({figures['attacked_rows']:,})" if genetic else "",
        f"{entry.attacked:.1f}" if entry.attacked else "",
    ]
    return f"| {' | '.join(cells)} |\n"


def page(measured: dict[str, dict[str, Any]]) -> str:
    rows = "".join(table_row(entry, measured.get(entry.recipe, {})) for entry in ENTRIES)
    machines = "; ".join(sorted({figures["machine"] for figures in measured.values()}))
    return f"{HEADER}{rows}\nRows and minutes are those of training, on: {machines}.\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/paper"))
    parser.add_argument("--figures", type=Path, default=Path("benchmarks/reproduction.json"))
    parser.add_argument("--page", type=Path, default=Path("docs/reproduction.md"))
    parser.add_argument("--only", nargs="+", choices=[entry.recipe for entry in ENTRIES])
    parser.add_argument("--attacked-rows", type=int, default=1000)
    arguments = parser.parse_args()
    for entry in ENTRIES:
        if arguments.only and entry.recipe not in arguments.only:
            continue
        figures = measure(entry, arguments.runs / entry.recipe, arguments.attacked_rows)
        with FileLock(arguments.runs / "figures.lock"):
            kept = json.loads(arguments.figures.read_text()) if arguments.figures.exists() else {}
            kept[entry.recipe] = figures
            arguments.figures.write_text(json.dumps(kept, indent=1, sort_keys=True) + "\n")
            arguments.page.write_text(page(kept))


if __name__ == "__main__":
    main()
