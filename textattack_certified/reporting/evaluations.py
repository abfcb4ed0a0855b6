"""A report's runs, grouped into evaluations: one model on one data set, under any threats.

Runs are listed in the order in which they were given. Whatever is computed from them takes them in
the order of their `sort_key`, so that it does not depend on the order of the arguments.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..labels import Label
from ..results import EXHAUSTIVE, Record, Verdict, records_by_attacker
from ..results.figures import FigureCounter
from ..results.summary import identity, is_smoothed
from ..synonyms.entries import build_table
from ..threats.model import ThreatModel
from .analysis.covering import CoveringThreat
from .collected import Results, threat_of

# For a log that fits no results: it has TextAttack's own rules for words, and no table.
NO_TABLE = ThreatModel(build_table("not recorded", []))


@dataclass
class CrossCheck:
    """What comparing an attack with the certificates showed. It is empty for any other run.

    Attributes:
        judged_by: The run whose threat the successes were held to. It is one of `certify`, if any.
        certified: How many of the attack's texts that run certified, if it has them all.
        missed: The counterexamples that an exact search found there and the attack did not.
        outside: The successes outside that threat, each with the way in which it is.
        cover: The threat that would cover those.
        conflicts: The successes on texts that were certified against them.
        unsound: Whether there are more conflicts than the certificates allow.
    """

    judged_by: "OwnRun | None" = None
    certified: int | None = None
    missed: int | None = None
    outside: list[tuple[Record, str]] = field(default_factory=list)
    cover: CoveringThreat | None = None
    conflicts: list[Record] = field(default_factory=list)
    unsound: bool = False


class ReportedRun:
    """One row of a report. Unless it is an `OwnRun`, it is a log of stock TextAttack.

    Attributes:
        figures: A summary's figures, counted from the records themselves.
        successes: The records that have a counterexample.
        threat: It says what the words of the texts are. A log borrows that of its model.
        threat_name: What the report calls the run's threat, its cap aside.
        attack_recipe: The name of the stock recipe that `attack --recipe` ran.
        is_stock_attack: Whether it is such a recipe or a log, which no threat of ours held back.
        confidence: None unless the model's answers in this run were votes.
        by_attacker: Of certificates against several attackers, those against each one.
        is_one_of_several: Whether it is in another run's `by_attacker`.
        flag: The class to catch, in a run that has one. Only its texts are `exposed`.
        exposed: The records of the texts that have an attacker.
        certified, attacked: The shares of those that are certified, and that survived an attack.
    """

    command = "attack"
    threat = NO_TABLE
    threat_name = NO_TABLE.name
    attack_recipe: str | None = None
    is_stock_attack = True
    is_one_of_several = False
    confidence: float | None = None
    max_swaps: int | None = None
    chosen_cap: int | None = None
    settings: Mapping[str, Any] = {}

    def __init__(self, name: str, records: list[Record]) -> None:
        self.name = name
        self.records = self.exposed = records
        self.figures = FigureCounter(records).figures(
            {"command": self.command, "settings": self.settings}
        )
        self.certified = self.figures.get("certified_accuracy")
        self.attacked = self.figures.get("attack_accuracy")
        self.flag = self.settings.get("flag")
        if one_sided := self.figures.get("filter"):
            self.exposed = [record for record in records if record.label == self.flag]
            self.certified = one_sided["certified_recall"]
            self.attacked = one_sided.get("attacked_recall")
        self.successes = [record for record in records if record.counterexample is not None]
        self.cross_check = CrossCheck()
        self.by_attacker: list[OwnRun] = []
        self.sort_key = name, ""

    @property
    def cap(self) -> float:
        """`chosen_cap` as a number to compare: infinite where there is none."""
        return math.inf if self.chosen_cap is None else self.chosen_cap

    @property
    def threat_and_cap(self) -> str:
        cap = self.chosen_cap
        return self.threat_name if cap is None else f"{self.threat_name}, max swaps {cap}"

    @cached_property
    def by_example(self) -> dict[tuple[str, Label | None], Record]:
        return {example_key(record): record for record in self.records}


class OwnRun(ReportedRun):
    """A run of our `predict`, `certify` or `attack`, or its part against one of several attackers.

    Attributes:
        threat_summary: The summary's description of the threat.
        threat_key: Equal for runs whose attackers may do the same.
        chosen_cap: The cap that the user asked for, which a stock recipe's own is not.
    """

    def __init__(self, results: Results, part: "tuple[OwnRun, int] | None" = None) -> None:
        self.results = results
        self.summary = summary = results.summary
        self.command = summary["command"]
        self.settings = summary["settings"]
        self.attack_recipe = self.settings.get("recipe")
        self.is_stock_attack = self.attack_recipe is not None
        self.is_exact = self.settings.get("bound") in ("exact", EXHAUSTIVE)
        self.confidence = self.settings.get("confidence")
        self.threat_summary = summary["threat_model"]
        self.is_one_of_several = part is not None
        records = results[:]
        if part:
            whole, number = part
            self.threat = whole.threat.attackers[number]
            self.threat_summary = whole.threat_summary["attackers"][number]
            records = [
                records_by_attacker(each)[self.threat.name] if "threats" in each.details else each
                for each in records
            ]
        self.max_swaps = self.threat_summary["max_swaps"]
        self.threat_key = self.threat_summary["table_fingerprint"], self.max_swaps
        attackers = self.threat_summary.get("attackers", [])
        has_rules = attackers or "rules" in self.threat_summary
        self.chosen_cap = self.threat.chosen_cap if has_rules else self.max_swaps

        super().__init__(part[0].name if part else self._name(), records)
        if self.command == "certify":
            self.by_attacker = [OwnRun(results, (self, number)) for number in range(len(attackers))]
        rest = [identity(summary), summary["model"]["name"], summary["data"]["name"], self.figures]
        self.sort_key = self.name, json.dumps(rest, sort_keys=True)

    @cached_property
    def threat(self) -> ThreatModel:  # type: ignore[override]  # A cached property can be set.
        return threat_of(self.results)

    def _name(self) -> str:
        settings = self.settings
        name = self.command
        if how := self.attack_recipe or settings.get("search") or settings.get("bound"):
            name += f" {how}"
        if self.command == "certify" and is_smoothed(self.summary):
            name += f" {settings['votes']} votes" if settings["votes"] else " sequential"
        if threshold := settings.get("threshold"):
            name += f" at {threshold:g}"
        if "use" in settings:
            name += " with USE"
        if settings.get("fewest"):
            name += " fewest"
        if self.chosen_cap is not None and not self.attack_recipe:
            name += f", max swaps {self.chosen_cap}"
        return name

    def certified_among(self, records: list[Record]) -> list[Record]:
        """Those of another run's records whose text and prediction this run certified."""
        own = (record for record in self.records if record.verdict is Verdict.CERTIFIED)
        certified = {(record.text, record.prediction) for record in own}
        return [record for record in records if (record.text, record.prediction) in certified]

    def violation(self, success: Record) -> str | None:
        """How an attack's success leaves this run's threat, or None if it lies inside."""
        return self.threat.violation(success.text, success.counterexample or "")

    def ruled_out(self, successes: list[Record]) -> list[Record]:
        """The successes that this run's certificates say cannot exist."""
        return [each for each in self.certified_among(successes) if self.violation(each) is None]


def example_key(record: Record) -> tuple[str, Label | None]:
    """The text and the class that it must keep. One text can occur with two labels."""
    return record.text, record.prediction if record.label is None else record.label


def rank(run: ReportedRun) -> tuple[int, float, float]:
    """Of runs under one threat, the best has most texts, and then the tightest figure."""
    return len(run.records), run.certified or 0, -(run.attacked or 0)


class Evaluation:
    """One model's runs on one data set, or else a single log that fits no results.

    Attributes:
        own_runs: The runs that are not logs, sorted.
        certificates: The runs of `certify`, each followed by its parts.
        model: A summary's description of it.
        origin: The fingerprint of the `recipe` that trained it, and the `seed`. Later results
            also name the `method` and its `threat`.
        name, data: What the report calls the model and the data.
        group: Shared by the evaluations whose figures are averaged, as over training seeds.
        is_named: Whether the user chose that name.
        is_smoothed: Whether the model answers by a vote under noise, so that answers can differ.
    """

    def __init__(self, own_runs: list[OwnRun], log_name: str = "") -> None:
        self.runs: list[ReportedRun] = list(own_runs)
        self.own_runs = sorted(own_runs, key=lambda run: run.sort_key)
        self.certify_runs = [run for run in self.own_runs if run.command == "certify"]
        self.certificates = [each for run in self.certify_runs for each in (run, *run.by_attacker)]
        self.is_smoothed = any(run.confidence for run in own_runs)
        summary = self.own_runs[0].summary if own_runs else None
        self.model = summary["model"] if summary else None
        self.name = self.group = summary["model"]["name"] if summary else log_name
        if summary and summary["settings"].get("normalise"):
            self.name = self.group = f"{self.name} normalised"
        self.is_named = False
        self.flag = self.own_runs[0].flag if own_runs else None
        self.data = summary["data"]["name"] if summary else "its own rows"
        self.model_fingerprint = summary["model"]["fingerprint"] if summary else ""
        self.data_fingerprint = summary["data"]["fingerprint"] if summary else ""
        self.origin = summary["model"].get("origin") if summary else None

    @property
    def sorted_runs(self) -> list[ReportedRun]:
        return sorted(self.runs, key=lambda run: run.sort_key)

    def title(self, run: ReportedRun) -> str:
        """The run's name, with its threat where there are several."""
        threats = {each.threat_name for each in self.own_runs if not each.is_stock_attack}
        if not run.is_one_of_several and (run.is_stock_attack or len(threats) < 2):
            return run.name
        return f"{run.name} under {run.threat_name}"

    def certificates_of_model(self, evaluations: list["Evaluation"]) -> list[OwnRun]:
        """On any data. A text that one attacker breaks can be certified against another."""
        same = (each for each in evaluations if each.model_fingerprint == self.model_fingerprint)
        return [run for other in same for run in other.certificates]

    def ruled_out(self, successes: list[Record], evaluations: list["Evaluation"]) -> list[Record]:
        """The successes that any certificate of this model says cannot exist."""
        runs = self.certificates_of_model(evaluations)
        broken = {id(record) for run in runs for record in run.ruled_out(successes)}
        return [record for record in successes if id(record) in broken]
