"""The judge of a run's verdicts, for a model that is the run's own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..models.base import Classifier
from ..models.storage import load_model, read_config, read_stored
from ..proofs.network import Network
from ..proofs.textcnn import TextCNNJudge
from ..proofs.verdicts import Judge
from ..results import EXHAUSTIVE
from ..support.errors import InputError
from ..threat.model import ThreatModel
from ..threat.reader import READER, Corrections, Reader
from .caps import TRUSTS_ANSWERS, CountingJudge

# The folder of a stored model, or a model that has none, or None where it is not at hand.
ModelSource = Path | Classifier | None


class NotThisModel(Exception):
    """The model is damaged, or is not the one that the results are about."""


@dataclass(frozen=True)
class Bench:
    """The judge under any one attacker, and what its answers rest on besides the threat model."""

    judge_under: Callable[[ThreatModel], Judge]
    trusted: list[str]


def bench_for(summary: dict[str, Any], threat: ThreatModel, source: ModelSource) -> Bench:
    bench = _bench_of_model(summary, threat, source)
    if summary["settings"].get("bound") != EXHAUSTIVE:
        return bench

    def judge_under(attacker: ThreatModel) -> Judge:
        return CountingJudge(bench.judge_under(attacker), attacker)

    return Bench(judge_under, [*bench.trusted, TRUSTS_ANSWERS])


def _bench_of_model(summary: dict[str, Any], threat: ThreatModel, source: ModelSource) -> Bench:
    if isinstance(source, Path):
        try:
            config = read_config(source)
            _compare(summary, config, config["threat_model"]["words"])
            if config["kind"] in _FROM_WEIGHTS:
                return _FROM_WEIGHTS[config["kind"]](source, config, threat)
            source = load_model(source)
        except InputError as error:
            raise NotThisModel(str(error)) from None
    elif source is not None:
        _compare(summary, source.describe(), summary["threat_model"]["words"])

    from .replay import ReplayJudge  # It loads SciPy, which a TextCNN does not need.

    judge_under = partial(ReplayJudge, summary, model=source, whole=threat)
    return Bench(judge_under, judge_under(threat).trusted())


def _compare(summary: dict[str, Any], model: dict[str, Any], word_rule: str) -> None:
    described = summary["model"]
    # Nothing identifies a user's function, so there the user's word is taken that it is the same.
    keys = ["kind", "labels"] + ["fingerprint"] * described.get("identified", True)
    for key in keys:
        if model[key] != described[key]:
            raise NotThisModel(
                f"the model's {key} is {model[key]}, and the results are about {described[key]}"
            )
    if word_rule != summary["threat_model"]["words"]:
        raise NotThisModel("the model splits words by another rule than the results' threat model")


def _textcnn(folder: Path, config: dict[str, Any], threat: ThreatModel) -> Bench:
    parts, _, _ = read_stored(folder, config)
    network = Network(parts.tensors, parts.settings["widths"])
    reader = Reader(parts.files["vocabulary.json"], Corrections.from_json(parts.files.get(READER)))
    judge_under = partial(TextCNNJudge, network, reader, parts.settings["punctuation"])
    return Bench(judge_under, ["the stored weights, and float64 arithmetic in NumPy"])


# Kinds whose verdicts follow from their stored weights alone. Their own code is never loaded.
_FROM_WEIGHTS = {"textcnn": _textcnn}
