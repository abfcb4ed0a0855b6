"""An audit of a model of pairs, against its pipeline, a plain enumeration and the stock `pwws`.

python -m benchmarks.pairs MODEL DATA FOLDER [--pairs N] [--attack]
"""

import argparse
import subprocess
import sys
from pathlib import Path

import transformers

import textattack_certified as tac
from textattack_certified.synonyms.sources import load_table
from textattack_certified.threats.model import ThreatModel

from .exhaustive import single_swaps


def against_the_pipeline(name: str, results: tac.Results) -> None:
    pipeline = transformers.pipeline("text-classification", name, device="cpu")
    threat = ThreatModel.of(load_table("jia2019"))

    def answer(first: str, second: str) -> int:
        label = pipeline({"text": first, "text_pair": second})["label"]
        return pipeline.model.config.label2id[label]

    predictions = verdicts = 0
    for record in results:
        first, second = record.text
        own = answer(first, second)
        verdict = "misclassified"
        if own == record.label:
            is_robust = all(answer(first, new) == own for new in single_swaps(threat, second))
            verdict = "certified" if is_robust else "falsified"
        predictions += own == record.prediction
        verdicts += verdict == record.verdict
    print(f"Of {len(results)}, {predictions} predictions and {verdicts} verdicts are equal.")


def stock_pwws(name: str, results: tac.Results, folder: Path) -> Path:
    rows = [(tuple(record.text), record.label) for record in results]
    (folder / "data.py").write_text(
        "import textattack\n"
        f"dataset = textattack.datasets.Dataset({rows!r}, ('premise', 'hypothesis'))\n"
    )
    command = [Path(sys.executable).with_name("textattack"), "attack", "--recipe", "pwws"]
    command += ["--model-from-huggingface", name, "--dataset-from-file", "data.py"]
    command += ["-n", str(len(rows)), "--log-to-csv", "pwws.csv", "--disable-stdout"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "pwws.csv"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("model", help="a name on the Hugging Face Hub, or an absolute path")
    parser.add_argument("data", help="with the columns premise, hypothesis and label")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pairs", type=int, default=50)
    parser.add_argument("--attack", action="store_true", help="TextAttack pads every query in full")
    given = parser.parse_args()

    def audit(threat: str, change: str) -> tac.Results:
        options = {"pair": "premise,hypothesis", "sample": given.pairs, "change": change}
        options |= {"bound": "exhaustive", "max_swaps": 1, "out": given.folder / threat}
        results = tac.certify(f"hf:{given.model}", given.data, threat=threat, **options)
        print(results, tac.check(results).confirmed, flush=True)
        return results

    against_the_pipeline(given.model, audit("jia2019", "second"))
    if given.attack:
        results = audit("pwws", "both")
        report = tac.Report(results, stock_pwws(given.model, results, given.folder))
        print(report, *report.notes, sep="\n")
        print("Broken certificates:", report.rows[1]["broken_certificates"])


if __name__ == "__main__":
    main()
