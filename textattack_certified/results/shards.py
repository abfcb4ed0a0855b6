"""Which folders of results make one run."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..support.errors import InputError
from ..support.files import differences, sha256
from ..support.sampling import parse_shard
from . import RECORDS
from .summary import identity, read_summary

if TYPE_CHECKING:
    from .types import Summary

# The folders of a run, each with its summary. A run that was not sharded has one.
Shards = dict[Path, "Summary"]


def shard_count(summary: Summary) -> int:
    return parse_shard(summary["data"].get("shard"))[1]


def unsharded_identity(summary: Summary) -> dict[str, Any]:
    """What all shards of one run share."""
    shared = identity(summary)
    shared["data"]["shard"] = shard_count(summary)
    return shared


def read_shards(folders: Iterable[Path]) -> Shards:
    """One folder for each shard, in an order that is not the arguments'. A copy counts once."""
    summaries = {folder: read_summary(folder) for folder in sorted(folders)}
    if not summaries:
        raise InputError("Give the folder of a run, or the folders of its shards.")
    first_folder, first = next(iter(summaries.items()))
    by_number: dict[int, Path] = {}
    for folder, summary in summaries.items():
        if changed := differences(unsharded_identity(first), unsharded_identity(summary)):
            raise InputError(
                f"{folder} and {first_folder} differ in {', '.join(changed)}, so they are not "
                "shards of one run. Read them one by one."
            )
        twin = by_number.setdefault(parse_shard(summary["data"].get("shard"))[0], folder)
        if twin != folder and sha256(twin / RECORDS) != sha256(folder / RECORDS):
            raise InputError(
                f"{folder} and {twin} hold different records of the same rows. Give one of them."
            )
    return {folder: summaries[folder] for _, folder in sorted(by_number.items())}


def are_all_there(shards: Shards) -> bool:
    return len(shards) == shard_count(next(iter(shards.values())))


def require_all(shards: Shards) -> None:
    """Raise `InputError` unless the folders hold the whole run."""
    if are_all_there(shards):
        return
    folder, summary = next(iter(shards.items()))
    here = ", ".join(str(each["data"]["shard"]) for each in shards.values())
    remedy = "Give them all, made with the same model, threat, data and settings"
    if not summary["model"].get("identified", True):
        remedy += ". To shard a model that is a Python object, define it in a model.py"
    raise InputError(
        f"{folder} is from a run of {shard_count(summary)} shards, and only {here} of that run "
        f"{'is' if len(shards) == 1 else 'are'} here. {remedy}."
    )
