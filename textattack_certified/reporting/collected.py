"""The results of one run, read from its folder or from the folders of its shards."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ..results import (
    RECORDS,
    Record,
    Tally,
    identity,
    merge_records,
    read_records,
    read_summary,
)
from ..support.console import note
from ..support.errors import InputError
from ..support.files import damaged, differences
from ..threat.model import ThreatModel
from ..threat.table import TABLE, SynonymTable

if TYPE_CHECKING:
    import pandas


def unsharded_identity(summary: dict[str, Any]) -> dict[str, Any]:
    found = identity(summary)
    found["data"]["shard"] = (found["data"]["shard"] or "0/1").partition("/")[2]
    return found


class Results(Sequence[Record]):
    """A sequence of records, with the run's `summary`. Iterating streams them from the disk."""

    def __init__(self, *folders: str | os.PathLike[str]) -> None:
        if not folders:
            raise InputError("Results needs the folder of a run, or the folders of its shards.")
        self._folders = [Path(folder).absolute() for folder in folders]
        self._keeps_alive: Any = None
        first, *others = summaries = [read_summary(Path(folder)) for folder in folders]
        for folder, other in zip(folders[1:], others, strict=True):
            if changed := differences(unsharded_identity(first), unsharded_identity(other)):
                raise InputError(
                    f"{folder} and {folders[0]} differ in {', '.join(changed)}, so they are not "
                    "shards of one run. Read them one by one."
                )
        self.summary: dict[str, Any] = self._joined(summaries) if others else first

    def _joined(self, summaries: list[dict[str, Any]]) -> dict[str, Any]:
        first = summaries[0]
        seconds = {summary["data"]["shard"]: summary["seconds"] for summary in summaries}
        expected = int(unsharded_identity(first)["data"]["shard"])
        if len(seconds) < expected:
            note(f"Only {len(seconds)} of the run's {expected} shards are here.")
        shard = None if len(seconds) == expected else ", ".join(sorted(seconds))
        own = {"seconds": sum(seconds.values()), "data": first["data"] | {"shard": shard}}
        return first | Tally(self).figures(first["command"]) | own

    def __iter__(self) -> Iterator[Record]:
        # A generator holds on to `self`, and so to a temporary folder.
        yield from merge_records(read_records(folder / RECORDS) for folder in self._folders)

    def __len__(self) -> int:
        return self.summary["examples"]

    @cached_property
    def _records(self) -> list[Record]:
        return [record for record in self]  # noqa: C416 (list() would trust the summary's count)

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        return self._records[index]

    @property
    def clean_accuracy(self) -> float:
        return self.summary["clean_accuracy"]

    @property
    def certified_accuracy(self) -> float | None:
        """None unless these are results of `certify`."""
        return self.summary.get("certified_accuracy")

    @property
    def attack_accuracy(self) -> float | None:
        """None unless these are results of `attack`."""
        return self.summary.get("attack_accuracy")

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each record, and a column for each key of `records.jsonl`."""
        import pandas

        return pandas.DataFrame([record.to_dict() for record in self])

    def __repr__(self) -> str:
        return f"<Results of {self.summary['command']}: {headline(self.summary)}>"

    def _repr_html_(self) -> str:
        from .page import results_html

        return results_html(self.summary)


def all_records(results: Results) -> list[Record]:
    """The records in memory, if they are as many as the summary says."""
    if len(results._records) != len(results):
        raise damaged(
            results._folders[0] / RECORDS, "it does not have the summary's number of lines"
        )
    return results._records


def threat_of(results: Results) -> ThreatModel:
    """The threat model that the results hold for, from the copy of the table beside them."""
    path, described = results._folders[0] / TABLE, results.summary["threat_model"]
    try:
        table = SynonymTable.from_json(json.loads(path.read_bytes()))
    except (OSError, ValueError, KeyError, TypeError):
        raise damaged(path, "it is missing or cannot be read") from None
    if table.fingerprint != described["table_fingerprint"]:
        raise damaged(path, "it is not the table that the summary names")
    return ThreatModel.from_description(table, described)


def headline(summary: dict[str, Any]) -> str:
    parts = [f"{summary['examples']:,} texts"]
    if summary["labelled"]:
        parts.append(f"clean accuracy {summary['clean_accuracy']:.2%}")
    else:
        parts.append("no labels, so judged against the model's own predictions")
    for key, name in (("certified_accuracy", "certified"), ("attack_accuracy", "under attack")):
        if key in summary:
            parts.append(f"{name} {summary[key]:.2%}")
    return ", ".join(parts)
