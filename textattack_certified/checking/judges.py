"""The judge of a run's verdicts, for a model that is the run's own."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..models.methods import adapting_method, method_of, model_name, part
from ..models.storage import read_config
from ..results import EXHAUSTIVE
from ..support.errors import InputError
from ..threats.model import ThreatModel
from .verdicts import Judge

if TYPE_CHECKING:
    from ..models.base import Classifier
    from ..results.types import Summary

# The folder of a stored model, or a model that has none, or None where it is not at hand.
ModelSource: TypeAlias = "Path | Classifier | None"
_ADAPTED = "evasion.judge.checker"


class NotThisModel(Exception):
    """The model is damaged, or is not the one that the results are about."""


@dataclass(frozen=True)
class Checker:
    """The judge under any one attacker, and what its answers rest on besides the threat model."""

    judge_under: Callable[[ThreatModel], Judge]
    trusted: list[str]


def checker_for(summary: Summary, threat: ThreatModel, source: ModelSource) -> Checker:
    is_adapted = "adapted" in summary["model"]
    checker = (part(_ADAPTED) if is_adapted else checker_of_model)(summary, threat, source)
    if summary["settings"].get("bound") != EXHAUSTIVE:
        return checker
    from .counting import TRUSTS_ANSWERS, counting  # Other runs need not trust this.

    return Checker(partial(counting, checker.judge_under), [*checker.trusted, TRUSTS_ANSWERS])


def checker_of_model(summary: Summary, threat: ThreatModel, source: ModelSource) -> Checker:
    """A model without a folder is one from elsewhere, whatever the summary calls it."""
    if not isinstance(source, Path):
        if source is not None:
            compare(summary, source.describe(), summary["threat_model"]["words"])
        return part(adapting_method().checker)(summary, threat, source)
    if threat.change:
        raise NotThisModel("the results are about pairs, which the model cannot take")
    try:
        config = read_config(source)
        compare(summary, config, config["threat_model"]["words"])
        model_name(config["kind"])  # It refuses a kind that no method stores.
        return part(method_of(config["kind"]).checker)(summary, threat, source)
    except InputError as error:
        raise NotThisModel(str(error)) from None


def compare(summary: Summary, model: dict[str, Any], word_rule: str) -> None:
    described: Mapping[str, Any] = summary["model"]
    # Nothing identifies a user's function, so there the user's word is taken that it is the same.
    keys = ["kind", "labels"] + ["fingerprint"] * described.get("identified", True)
    for key in keys:
        if model[key] != described[key]:
            raise NotThisModel(
                f"the model's {key} is {model[key]}, and the results are about {described[key]}"
            )
    if word_rule != summary["threat_model"]["words"]:
        raise NotThisModel("the model splits words by another rule than the results' threat model")
