"""Checking the folder of a run, or the folders of its shards."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..results import (
    RECORDS,
    SUMMARY,
    Record,
    Verdict,
    joint_record,
    read_records,
    records_by_attacker,
)
from ..results.consistency import MALFORMED, is_sample, recount
from ..results.shards import Shards
from ..results.summary import FIRST_RULES, is_smoothed
from ..runs.coverage import coverage_of
from ..support.console import progress
from ..support.errors import InputError, brief
from ..support.label_values import Label
from ..support.pairs import Pair
from ..support.sampling import Sampler, parse_shard
from ..threats.model import RULES_VERSION, ThreatModel
from ..threats.stored import read_threat
from .caps import AttackerJudge
from .judges import ModelSource, NotThisModel, checker_for
from .outcome import Outcome
from .verdicts import refutation_of_harmless

if TYPE_CHECKING:
    from ..results.types import DataDescription, Summary

_NO_TREE = "certified by a search whose tree was not stored; certify them again"
_TEXTS_TRUSTED = "the sample's texts and labels, since these results have no checksum"
_WORTH_PROCESSES = 1000  # Fewer records are checked before processes would have started.
_RECORDS_AT_ONCE = 100
_VERDICTS_OF: dict[str, set[Verdict | None]] = {
    "predict": {None},
    "certify": set(Verdict),
    "attack": {verdict for verdict in Verdict if verdict is not Verdict.CERTIFIED},
}

Judges = list[AttackerJudge]


def check_run(shards: Shards, model: ModelSource, sample: int | None, seed: int) -> Outcome:
    """The summaries are held against all records, sampled or not."""
    first_folder, first = next(iter(shards.items()))
    if first["rules_version"] > RULES_VERSION:
        raise InputError(
            f"{first_folder} is from a later version of textattack-certified. Upgrade it."
        )
    Sampler(sample, seed)  # It refuses a bad size.
    outcome = Outcome()
    indices: dict[Path, list[int]] = {folder: [] for folder in shards}
    try:
        _, faults = recount(shards, lambda record, folder: indices[folder].append(record.index))
        outcome.examples = sum(map(len, indices.values()))
        for folder, index, reason in faults:
            outcome.failures.append((index, reason + f" (in {folder})" * (len(shards) > 1)))
        for folder, summary in shards.items():
            _check_folder(folder, summary, indices[folder], model, Sampler(sample, seed), outcome)
    except (InputError, NotThisModel) as error:
        index = next(iter(indices[first_folder]), None)
        outcome.failures.append((index, f"neither it nor any other can be confirmed: {error}"))
    except MALFORMED as error:
        outcome.failures.append((None, f"{SUMMARY} or {RECORDS} is malformed ({brief(error)})"))
    return outcome


def _judges(threat: ThreatModel, summary: Summary, model: ModelSource) -> tuple[Judges, list[str]]:
    """One for each verdict of a record, and what they trust."""
    checker = checker_for(summary, threat, model)
    # An attack's record has one verdict, however many attackers there are.
    attackers = threat.attackers if summary["command"] == "certify" else (threat,)
    return [AttackerJudge(attacker, checker.judge_under) for attacker in attackers], checker.trusted


def _check_folder(
    folder: Path,
    summary: Summary,
    indices: list[int],
    model: ModelSource,
    sampler: Sampler,
    outcome: Outcome,
) -> None:
    threat = read_threat(folder, summary["threat_model"])
    judges, trusted = _judges(threat, summary, model)
    if "checksum" not in summary and is_sample(summary["data"]):
        trusted = [*trusted, _TEXTS_TRUSTED]
    outcome.trusted += [each for each in trusted if each not in outcome.trusted]
    if reason := _wrong_coverage(folder, summary, threat):
        outcome.failures.append((None, reason))
    if (foreign := _foreign_row(summary["data"], indices)) is not None:
        outcome.failures.append((foreign, "it is not a row of the run's sample and shard"))
    for index in indices:
        sampler.offer(index)
    chosen = sampler.chosen()
    if chosen is not None and len(chosen) < len(indices):
        outcome.unchecked["not in the sample"] += len(indices) - len(chosen)
    count = len(indices if chosen is None else chosen)
    records = (
        each for each in read_records(folder / RECORDS) if chosen is None or each.index in chosen
    )
    found: Iterator[Outcome] = (_check_records(summary, judges, [each]) for each in records)
    if count >= _WORTH_PROCESSES and isinstance(model, Path) and not is_smoothed(summary):
        from .workers import in_processes

        batches = iter(lambda: list(islice(records, _RECORDS_AT_ONCE)), [])
        found = in_processes(partial(_own_checker, folder, summary, model), batches)
    with progress("check", count) as advance:
        for part in found:
            outcome.confirmed += part.confirmed
            outcome.unchecked += part.unchecked
            outcome.failures += part.failures
            advance(part.examples)


def _wrong_coverage(folder: Path, summary: Summary, threat: ThreatModel) -> str | None:
    if "coverage" in summary and summary["rules_version"] == RULES_VERSION:
        texts = (record.text for record in read_records(folder / RECORDS))
        if (counted := coverage_of(threat, texts)) != summary["coverage"]:
            return f"{SUMMARY} gives coverage as {summary['coverage']}, and {RECORDS} as {counted}"
    return None


def _own_checker(folder: Path, summary: Summary, model: Path) -> Callable[[list[Record]], Outcome]:
    """Each process reads the threat and the model for itself."""
    judges, _ = _judges(read_threat(folder, summary["threat_model"]), summary, model)
    return partial(_check_records, summary, judges)


def _check_records(summary: Summary, judges: Judges, records: list[Record]) -> Outcome:
    outcome = Outcome(len(records))
    for record in records:
        _check_record(record, summary, judges, outcome)
    return outcome


def _foreign_row(data: DataDescription, indices: list[int]) -> int | None:
    """The first index that the described sample and shard do not have, if there is one."""
    rows: Sequence[int] = range(data["rows"])
    if is_sample(data):
        sampler = Sampler(data["sample"], cast(int, data["seed"]))
        for row in rows:
            sampler.offer(row)
        rows = sorted(sampler.chosen() or ())
    shard, shards = parse_shard(data["shard"])
    own = set(rows[shard::shards])
    return next((index for index in indices if index not in own), None)


def _check_record(record: Record, summary: Summary, judges: Judges, outcome: Outcome) -> None:
    def reason_against(claimed: Record) -> str | None:
        if claimed.verdict not in _VERDICTS_OF[summary["command"]]:
            return f"{summary['command']} makes no such record"
        if isinstance(claimed.text, Pair) != bool(judges[0].threat.change):
            return "a run's records are all of pairs, or all of single texts"
        try:
            flag, classes = summary["settings"].get("flag"), summary["model"]["labels"]
            aimed_at = claimed.prediction if claimed.label is None else claimed.label
            if claimed.verdict and flag is not None and aimed_at not in (flag, None):
                return refutation_of_harmless(claimed, classes, flag, judges[0].judge)
            if "outside_threat" in claimed.details:
                return _refutation_outside(claimed, summary, judges)
            return _refutation(claimed, classes, judges)
        except MALFORMED as error:
            return f"it is malformed ({brief(error)})"

    if _lacks_its_tree(record, summary):
        # The root of the search may do. If not, all that can be confirmed is the prediction.
        reason = reason_against(replace(record, details=record.details | {"tree": {}}))
        if reason and not (reason := reason_against(replace(record, verdict=Verdict.UNKNOWN))):
            outcome.unchecked[_NO_TREE] += 1
            return
    else:
        reason = reason_against(record)
    if reason:
        outcome.failures.append((record.index, f"{_claim(record)}, but {reason}"))
    else:
        outcome.confirmed[_claim(record)] += 1


def _refutation(record: Record, classes: list[Label], judges: Judges) -> str | None:
    """Under several attackers, each one's verdict must hold, and the record's follow from them."""
    if len(judges) == 1:
        return judges[0].refutation(record, classes)
    by_attacker = records_by_attacker(record)
    if list(by_attacker) != [judge.threat.name for judge in judges]:
        return "it does not have a verdict under each attacker"
    if joint_record(by_attacker) != record:
        return "its verdict does not follow from those under each attacker"
    for (name, claimed), judge in zip(by_attacker.items(), judges, strict=True):
        if reason := judge.refutation(claimed, classes):
            return f"under {name}, {reason}"
    return None


def _refutation_outside(record: Record, summary: Summary, judges: Judges) -> str | None:
    """A stock recipe's success may leave the threat model, if its record says so."""
    if summary["command"] != "attack" or "recipe" not in summary["settings"]:
        return "only a stock recipe may leave the threat model"
    return judges[0].refutation_outside(record, summary["model"]["labels"])


def _lacks_its_tree(record: Record, summary: Summary) -> bool:
    """Under the first version of the rules, the search left only its number of nodes."""
    searched = record.details.keys() >= {"proof", "nodes"} and "tree" not in record.details
    return (
        searched and record.verdict is Verdict.CERTIFIED and summary["rules_version"] == FIRST_RULES
    )


def _claim(record: Record) -> str:
    if record.verdict is Verdict.CERTIFIED and "proof" in record.details:
        return f"certified by {record.details['proof']}"
    if record.verdict is Verdict.CERTIFIED and "votes" in record.details:
        return "certified by smoothing"
    return record.verdict.value if record.verdict else "predicted"
