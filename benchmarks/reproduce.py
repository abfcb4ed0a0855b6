"""Run the recipes under recipes/paper/ and write our figures beside the EIBC paper's.

Stop it at any time: the same command goes on where it was, and rewrites the page after each model.
The figures are kept in a JSON file, so a row stays on the page until it is measured again, and the
rows can be shared out between processes or machines with --only.
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

import textattack_certified as tac

from .common import machine

TESTS = {"imdb": "imdb:test", "yelp": "yelp:test", "sst2": "sst2:validation"}
Figures = dict[str, Any]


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

`python -m benchmarks.reproduce` writes this page, and [Results](results.md#the-papers-recipes)
explains the gaps. Figures are percentages of the test split, or SST-2's validation split, under
Jia's table. Ours are from one seed, and the paper's are medians of five. The last three columns are
certified accuracy, and the paper uses the `ibp` bound. `imdb-cnn` is its Table 7, and `imdb-cf` its
Table 6.

| Recipe | Clean | `ibp` | Paper | `exact` |
| --- | ---: | ---: | ---: | ---: |
"""
ATTACK_HEADER = """
## Under the genetic attack

This is the paper's Table 2, on random test rows. No attack can break a row that `exact` certifies,
and those rows take longest. So the attack runs on all other rows, and on a few certified ones as a
check. The remaining certified rows count as surviving.

| Recipe | Rows | Clean | `exact` | Genetic | Paper | Certified rows attacked |
| --- | ---: | ---: | ---: | ---: | ---: | ---: |
"""


def under_attack(model: tac.Model, test: str, folder: Path, rows: int, checked: int) -> Figures:
    sample = tac.certify(model, test, sample=rows, out=folder / f"exact-{rows}")
    safe, rest = ([r for r in sample if (r.verdict == "certified") == s] for s in (True, False))
    chosen = random.Random(0).sample(safe, min(checked, len(safe)))

    def survivors(records: list[tac.Record], name: str) -> int:
        if not records:
            return 0
        attack = tac.attack(model, [(r.text, r.label) for r in records], out=folder / name)
        if attack.summary["errors"]:
            raise SystemExit(f"The attack failed on some rows. See {folder / name}.")
        return round(attack.attack_accuracy * len(records))

    if survivors(chosen, f"genetic-{rows}-certified-{checked}") < len(chosen):
        raise SystemExit(f"The attack broke a certificate. See {folder}.")
    return {
        "rows": len(sample),
        "clean": sample.clean_accuracy,
        "exact": sample.certified_accuracy,
        "genetic": (len(safe) + survivors(rest, f"genetic-{rows}-uncertified")) / len(sample),
        "certified_rows_attacked": len(chosen),
    }


def measure(entry: Entry, folder: Path, attacked_rows: int, certified_rows: int) -> Figures:
    test = TESTS[entry.recipe.partition("-")[0]]
    if not (folder / "model" / "config.json").exists():
        tac.train(f"paper/{entry.recipe}", out=folder / "model", held_out=0)
    model = tac.load(folder / "model")
    figures: Figures = {"machine": machine()}
    for bound in ("ibp", "exact") if entry.certified else ("ibp",):
        results = tac.certify(model, test, bound=bound, out=folder / bound)
        figures |= {"clean": results.clean_accuracy, bound: results.certified_accuracy}
    if entry.attacked and attacked_rows:
        figures["attack"] = under_attack(model, test, folder, attacked_rows, certified_rows)
    return figures


def percent(figures: Figures, key: str, digits: int = 2) -> str:
    return f"{100 * figures[key]:.{digits}f}" if key in figures else ""


def table_row(entry: Entry, cells: list[str]) -> str:
    return f"| `paper/{entry.recipe}` | {' | '.join(cells)} |\n"


def certified_row(entry: Entry, figures: Figures) -> str:
    clean, ibp, exact = (percent(figures, key) for key in ("clean", "ibp", "exact"))
    paper = f"{entry.certified:.2f}" if entry.certified else ""
    return table_row(entry, [clean, ibp, paper, exact])


def attacked_row(entry: Entry, figures: Figures) -> str:
    ours = [percent(figures, key, 1) for key in ("clean", "exact", "genetic")]
    checked = str(figures.get("certified_rows_attacked", ""))
    rows = f"{figures['rows']:,}" if figures else "not run"
    return table_row(entry, [rows, *ours, f"{entry.attacked:.1f}", checked])


def page(measured: dict[str, Figures]) -> str:
    entries = [(entry, measured.get(entry.recipe, {})) for entry in ENTRIES]
    cpus = {figures["machine"].partition(", threads")[0] for figures in measured.values()}
    machines = "; ".join(sorted(cpus))
    return "".join(
        [
            HEADER,
            *(certified_row(entry, figures) for entry, figures in entries),
            f"\nThese were measured on: {machines}.\n",
            ATTACK_HEADER,
            *(attacked_row(e, figures.get("attack", {})) for e, figures in entries if e.attacked),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/paper"))
    parser.add_argument("--figures", type=Path, default=Path("benchmarks/reproduction.json"))
    parser.add_argument("--page", type=Path, default=Path("docs/reproduction.md"))
    parser.add_argument("--only", nargs="+", choices=[entry.recipe for entry in ENTRIES])
    parser.add_argument("--attacked-rows", type=int, default=1000)
    parser.add_argument("--certified-rows", type=int, default=50, help="attacked, of those rows")
    arguments = parser.parse_args()
    for entry in ENTRIES:
        if arguments.only and entry.recipe not in arguments.only:
            continue
        folder = arguments.runs / entry.recipe
        figures = measure(entry, folder, arguments.attacked_rows, arguments.certified_rows)
        with FileLock(arguments.runs / "figures.lock"):
            kept = json.loads(arguments.figures.read_text()) if arguments.figures.exists() else {}
            kept[entry.recipe] = figures
            arguments.figures.write_text(json.dumps(kept, indent=1, sort_keys=True) + "\n")
            arguments.page.write_text(page(kept))


if __name__ == "__main__":
    main()
