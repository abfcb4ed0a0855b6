"""`--bound exhaustive` on a Hugging Face model, against a plain loop over its pipeline.

    python -m benchmarks.exhaustive loop      # one swap: the same verdicts, and how much sooner
    python -m benchmarks.exhaustive queries   # two swaps: the queries that falsified texts take
    python -m benchmarks.exhaustive attacks   # what greedy and genetic find under the same caps

Times are CPU times, with the model already loaded. The last two keep their records under runs/,
and resume from them.
"""

import argparse
import time
from collections.abc import Iterator
from typing import Any

import transformers

import textattack_certified as tac
from textattack_certified.synonyms.sources import load_table
from textattack_certified.threats.model import ThreatModel

from .common import show

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DATA = "sst2:validation"
TABLE = "jia2019"
BATCH_SIZE = 32
ONE_SWAP = "runs/exhaustive-one-swap"
TWO_SWAPS = "runs/exhaustive-two-swaps"


def single_swaps(threat: ThreatModel, text: str) -> Iterator[str]:
    for start, stop in threat.words.spans(text):
        for word in threat.candidates(text[start:stop]):
            yield text[:start] + word + text[stop:]


def plain_verdict(pipeline: Any, threat: ThreatModel, record: tac.Record) -> str:
    strings = [record.text, *single_swaps(threat, record.text)]
    answers = pipeline(strings, batch_size=BATCH_SIZE)
    classes = [pipeline.model.config.label2id[answer["label"]] for answer in answers]
    if classes[0] != record.label:
        return "misclassified"
    return "certified" if len(set(classes)) == 1 else "falsified"


def exhaustive(model: tac.Model, sample: int | None, cap: int, **options: Any) -> tac.Results:
    options |= {"sample": sample, "max_swaps": cap, "bound": "exhaustive"}
    return tac.certify(model, DATA, synonyms=TABLE, **options)


def count_inputs(model: tac.Model) -> list[int]:
    """A list that gains the size of each batch that the network runs, second looks included."""
    sizes: list[int] = []
    network = model._classifier._model
    network.register_forward_hook(lambda _, __, output: sizes.append(len(output.logits)))
    return sizes


def loop(model: tac.Model, sample: int | None) -> None:
    threat = ThreatModel.of(load_table(TABLE), 1)
    pipeline = transformers.pipeline("text-classification", MODEL, device="cpu")
    inputs = count_inputs(model)
    began = time.process_time()
    results = exhaustive(model, sample, 1)
    ours = time.process_time() - began
    began = time.process_time()
    plain = [plain_verdict(pipeline, threat, record) for record in results]
    theirs = time.process_time() - began
    show(
        verdicts=results.summary["verdicts"],
        disagreements=sum(r.verdict != verdict for r, verdict in zip(results, plain, strict=True)),
        strings=sum(threat.count(record.text) for record in results),
        model_inputs=sum(inputs),
        seconds=ours,
        loop_seconds=theirs,
        speedup=theirs / ours,
    )


def queries(model: tac.Model, sample: int | None) -> None:
    """The falsified texts are run again by themselves, to count their second looks too."""
    threat = ThreatModel.of(load_table(TABLE), 2)
    inputs = count_inputs(model)
    results = exhaustive(model, sample, 2, out=f"{TWO_SWAPS}-{sample}")
    falsified = [record for record in results if record.verdict == "falsified"]
    inputs.clear()
    pairs = [(record.text, record.label) for record in falsified]
    again = tac.certify(model, pairs, synonyms=TABLE, max_swaps=2, bound="exhaustive")
    strings = sum(threat.count(record.text) for record in falsified)
    show(
        verdicts=results.summary["verdicts"],
        strings=sum(threat.count(record.text) for record in results),
        queries=sum(record.details.get("queries", 1) for record in results),
        falsified_strings=strings,
        falsified_model_inputs=sum(inputs),
        times_fewer=strings / sum(inputs),
        records_that_differ_among_other_texts=sum(
            (first.counterexample, first.details) != (second.counterexample, second.details)
            for first, second in zip(falsified, again, strict=True)
        ),
    )


def attacks(model: tac.Model, sample: int | None) -> None:
    """No attack can break a certified text, and those take longest. So only the rest are attacked.

    At one swap that is over the whole split, and at two over the sample.
    """
    for cap, rows, out in ((1, None, ONE_SWAP), (2, sample, f"{TWO_SWAPS}-{sample}")):
        exact = exhaustive(model, rows, cap, out=out)
        pairs = [(each.text, each.label) for each in exact if each.verdict == "falsified"]
        for search in ("greedy", "genetic"):
            options = {"synonyms": TABLE, "max_swaps": cap, "search": search}
            found = tac.attack(model, pairs, out=f"{out}-{search}", **options)
            broken = found.summary["verdicts"]["falsified"]
            show(
                search=search,
                cap=cap,
                verdicts=exact.summary["verdicts"],
                broken=broken,
                missed=len(pairs) - broken,
                attack_accuracy=exact.clean_accuracy - broken / len(exact),
                queries=sum(record.details.get("queries", 1) for record in found),
            )


def main() -> None:
    parts = {"loop": loop, "queries": queries, "attacks": attacks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--sample", type=int, default=100)
    arguments = parser.parse_args()
    parts[arguments.part](tac.load(f"hf:{MODEL}"), arguments.sample)


if __name__ == "__main__":
    main()
