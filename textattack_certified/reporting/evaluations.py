"""A report's runs, grouped into studies: one model on one data set, under any threats.

Runs are listed in the order in which they were given. Whatever is computed from them takes them in
the order of `Run.sort_key`, so that it does not depend on the order of the arguments.
"""

import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from ..labels import Label
from ..results import Record, records_by_attacker
from ..results.figures import FigureCounter
from ..results.summary import Summary, identity
from ..synonyms.entries import build_table
from ..threat.model import ThreatModel
from .collected import Results, threat_of

# For a log that fits no results: it has TextAttack's own rules for words, and no table.
NO_TABLE = ThreatModel(build_table("not recorded", []))


@dataclass(eq=False)
class Run:
    """One row of a report.

    Attributes:
        results: None for a stock TextAttack log.
        attacker: In one of another run's `parts`, the number of its attacker.
        threat_name: What the report calls the run's threat, its cap aside.
    """

    name: str
    command: str
    records: list[Record]
    results: Results | None = None
    attacker: int | None = None
    threat_name: str = NO_TABLE.name

    @property
    def is_log(self) -> bool:
        return self.results is None

    @property
    def summary(self) -> dict[str, Any]:
        return self.results.summary if self.results is not None else {}

    @property
    def settings(self) -> dict[str, Any]:
        return self.summary.get("settings", {})

    @property
    def recipe(self) -> str | None:
        return self.settings.get("recipe")

    @property
    def is_unconfined(self) -> bool:
        """Whether this is an attack that no threat model of ours held back."""
        return self.is_log or self.recipe is not None

    @property
    def confidence(self) -> float | None:
        """None unless the model's answers in this run were votes."""
        return self.settings.get("confidence")

    @property
    def described(self) -> dict[str, Any]:
        """The summary's description of the threat. A log has none."""
        described = self.summary.get("threat_model", {})
        return described if self.attacker is None else described["attackers"][self.attacker]

    @cached_property
    def threat(self) -> ThreatModel | None:
        return None if self.results is None else threat_of(self.results)

    @property
    def threat_key(self) -> tuple[str | None, int | None]:
        """Equal for runs whose attackers may do the same."""
        return self.described.get("table_fingerprint"), self.max_swaps

    @property
    def max_swaps(self) -> int | None:
        return self.described.get("max_swaps")

    @property
    def chosen_cap(self) -> int | None:
        """The cap that the user asked for, which a recipe's own is not."""
        has_rules = "rules" in self.described or "attackers" in self.described
        return self.threat.chosen_cap if has_rules and self.threat else self.max_swaps

    @property
    def cap(self) -> float:
        """`chosen_cap` as a number to compare: infinite where there is none."""
        return math.inf if self.chosen_cap is None else self.chosen_cap

    @property
    def threat_and_cap(self) -> str:
        cap = self.chosen_cap
        return self.threat_name if cap is None else f"{self.threat_name}, max swaps {cap}"

    @cached_property
    def parts(self) -> list["Run"]:
        """Of certificates against several attackers, those against each one."""
        if self.command != "certify" or "attackers" not in self.described or not self.threat:
            return []
        by_attacker = [records_by_attacker(record) for record in self.records]
        parts = []
        for number, attacker in enumerate(self.threat.attackers):
            records = [each[attacker.name] for each in by_attacker]
            part = Run(self.name, self.command, records, self.results, number)
            part.threat = attacker
            parts.append(part)
        return parts

    @cached_property
    def sort_key(self) -> tuple[str, str]:
        if self.results is None:
            return self.name, ""
        names = [self.summary["model"]["name"], self.summary["data"]["name"]]
        return self.name, json.dumps(
            [identity(cast(Summary, self.summary)), names, self.figures], sort_keys=True
        )

    @cached_property
    def figures(self) -> dict[str, Any]:
        """A summary's figures, counted from the records themselves."""
        return dict(FigureCounter(self.records).figures(self.command))

    @cached_property
    def by_example(self) -> dict[tuple[str, Label | None], Record]:
        return {example_key(record): record for record in self.records}


def example_key(record: Record) -> tuple[str, Label | None]:
    """The text and the class that it must keep. One text can occur with two labels."""
    return record.text, record.prediction if record.label is None else record.label


def merit(run: Run) -> tuple[int, float, float]:
    """Of runs under one threat, the best has most texts, and then the tightest figure."""
    figures = run.figures
    return (
        len(run.records),
        figures.get("certified_accuracy", 0),
        -figures.get("attack_accuracy", 0),
    )


@dataclass(eq=False)
class Study:
    """One model's runs on one data set.

    Attributes:
        model: A summary's description of it. A log that fits no model has only a name there.
        name, data: What the report calls the model and the data.
        family: Shared by the studies whose figures are averaged, as over training seeds.
    """

    model: dict[str, Any]
    name: str
    data: str
    runs: list[Run] = field(default_factory=list)
    family: str = ""

    @property
    def sorted_runs(self) -> list[Run]:
        return sorted(self.runs, key=lambda run: run.sort_key)

    @property
    def own_runs(self) -> list[Run]:
        """The runs that are not logs."""
        return [run for run in self.sorted_runs if not run.is_log]

    def of(self, command: str) -> list[Run]:
        return [run for run in self.sorted_runs if run.command == command]

    @property
    def certificates(self) -> list[Run]:
        """The runs of `certify`, each followed by its parts."""
        return [each for run in self.of("certify") for each in (run, *run.parts)]

    @property
    def data_fingerprint(self) -> str | None:
        return next((run.summary["data"]["fingerprint"] for run in self.own_runs), None)

    @property
    def votes(self) -> bool:
        """Whether the model answers by a vote under noise, so that two answers can differ."""
        return any(run.confidence for run in self.runs)

    def threat_for(self, run: Run | None = None) -> ThreatModel:
        """The threat model that says what the words of this run's texts are."""
        threats = (each.threat for each in (run, *self.own_runs) if each)
        return next(filter(None, threats), NO_TABLE)

    def title(self, run: Run) -> str:
        """The run's name, with its threat where the study has several."""
        threats = {each.threat_name for each in self.own_runs if not each.is_unconfined}
        if run.attacker is None and (run.is_unconfined or len(threats) < 2):
            return run.name
        return f"{run.name} under {run.threat_name}"
