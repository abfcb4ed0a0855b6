"""The results of one run, read from its folder or from the folders of its shards."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, overload

from ..results import RECORDS, Record, for_users, read_records
from ..results.consistency import recount
from ..results.shards import Shards, are_all_there, read_shards, require_all, shard_count
from ..results.types import Summary
from ..runs.coverage import Coverage
from ..runs.journal import merge_records
from ..stock.wording import covered_changes
from ..support.console import note
from ..support.files import damaged
from ..threats.model import ThreatModel
from ..threats.stored import read_threat
from .wording import headline, is_more_than_a_table, threat_in_words

if TYPE_CHECKING:
    import pandas


class Results(Sequence[Record]):
    """The records of a finished run, in the order of the data's rows.

    Opening results reads every record once. An unfinished run, records that contradict their
    summary or its checksum, and folders that are not shards of one run all raise `InputError`.
    Where shards are missing, a note and `summary["data"]["shard"]` say so, and `check` and `Report`
    refuse the results. Opening results proves nothing about their verdicts: `check` does that.

    Iterating streams the records from the disk. Indexing reads them all into memory, once.

    Args:
        *folders: The `out` of a run, or the folders of its shards in any order.

    Example:
        >>> results = tac.Results("runs/demo/certify")
        >>> len(results), results.summary["command"], results[0].index
        (300, 'certify', 0)
    """

    def __init__(self, *folders: str | os.PathLike[str]) -> None:
        shards = read_shards(map(Path, folders))
        self._folders = [folder.absolute() for folder in shards]
        count = shard_count(next(iter(shards.values())))
        self._loaded: list[Record] | None = None
        self._summary = self._summarise(shards)
        if 1 < len(shards) < count:
            note(f"Only {len(shards)} of the run's {count} shards are here.")

    def _summarise(self, shards: Shards) -> Summary:
        """One summary for all the shards, with the figures of their records, if those agree."""
        loaded = self._loaded
        keep = None if loaded is None else lambda record, _: loaded.append(record)
        figures, faults = recount(shards, keep)
        for folder, index, why in faults:
            raise damaged(folder / RECORDS, why if index is None else f"record {index}: {why}")
        summary, *others = summaries = deepcopy(list(shards.values()))
        if others:
            names = ", ".join(str(each["data"]["shard"]) for each in summaries)
            summary["data"]["shard"] = None if are_all_there(shards) else names
            summary["seconds"] = sum(each["seconds"] for each in summaries)
            summary.pop("checksum", None)
            if "coverage" in summary:
                summary["coverage"] = _total_coverage(
                    each.get("coverage", {}) for each in summaries
                )
        return {**summary, **figures}

    @property
    def summary(self) -> Summary:
        """What `summary.json` holds. For shards, the figures are those of all their records.

        Example:
            >>> tac.Results("runs/demo/certify").summary["examples"]
            300
        """
        return self._summary

    def __len__(self) -> int:
        return self._summary["examples"]

    def __iter__(self) -> Iterator[Record]:
        if self._loaded is not None:
            return iter(self._loaded)
        return map(for_users, self._read())

    def _read(self) -> Iterator[Record]:
        count = 0
        for record in merge_records(read_records(folder / RECORDS) for folder in self._folders):
            count += 1
            yield record
        if count != len(self):
            where = " or ".join(str(folder / RECORDS) for folder in self._folders)
            raise damaged(where, "a record is repeated or missing")

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        if self._loaded is None:
            self._loaded = list(self)
        return self._loaded[index]

    @property
    def clean_accuracy(self) -> float | None:
        """The share of the labelled texts that the model gets right, or None if there are none.

        Example:
            >>> rows = [("A good film", "positive"), ("A good film", "negative")]
            >>> tac.predict("runs/demo/model", rows).clean_accuracy
            0.5
        """
        return self.summary["clean_accuracy"]

    @property
    def certified_accuracy(self) -> float | None:
        """The share of all texts that are `certified`, or None unless `certify` made the results.

        Without labels, it is the share whose prediction is proved stable. With a class to flag,
        read `summary["filter"]`: no harmless text is `certified`.

        Example:
            >>> tac.certify("runs/demo/model", [("A good film", "positive")]).certified_accuracy
            1.0
        """
        return self.summary.get("certified_accuracy")

    @property
    def attack_accuracy(self) -> float | None:
        """The share of all texts that are correct and survived, or None unless `attack` ran.

        Surviving an attack proves nothing.

        Example:
            >>> tac.Results("runs/demo/certify").attack_accuracy is None
            True
        """
        return self.summary.get("attack_accuracy")

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each record, and a column for each key of `records.jsonl`.

        Example:
            >>> list(tac.Results("runs/demo/certify").to_pandas().columns[:5])
            ['index', 'text', 'label', 'prediction', 'verdict']
        """
        import pandas

        return pandas.DataFrame([record.to_dict() for record in self])

    def __repr__(self) -> str:
        return f"<Results of {self.summary['command']}: {headline(self.summary)}>"

    def _repr_html_(self) -> str:
        from .page.templates import SYMBOLS, notebook_view

        summary = self.summary
        table = [["verdict", "texts"]]
        for verdict, count in summary["verdicts"].items():
            if count:
                table.append([f"{SYMBOLS[verdict]} {verdict}", f"{count:,}"])
        caption = f"{summary['command']} with {summary['model']['name']}: {headline(summary)}"
        if summary["command"] == "predict":
            return notebook_view(table, caption)
        remarks = [f"Threat model: {threat_in_words(summary)}.", *rules_in_words(self)]
        return notebook_view(table, caption, " ".join(remarks))


class FreshResults(Results):
    """The results of a run that has just counted its own records, so they are not read again.

    A `temporary` folder that holds them is deleted when they are no longer used.
    """

    def __init__(self, folder: Path, temporary: TemporaryDirectory[str] | None) -> None:
        super().__init__(folder)
        self._temporary = temporary

    def _summarise(self, shards: Shards) -> Summary:
        return next(iter(shards.values()))


class LoadedResults(Results):
    """The results of a whole run. They stay in memory, so that each record is parsed once."""

    def _summarise(self, shards: Shards) -> Summary:
        self._loaded = []
        summary = super()._summarise(shards)
        require_all(shards)
        return summary


def folders_of(results: Results) -> list[Path]:
    return results._folders


def records_of(results: Results) -> Iterator[Record]:
    """With each pair as one string, which is how threats take it."""
    return results._read()


def threat_of(results: Results) -> ThreatModel:
    """The threat model that the results hold for, from the copy of the table beside them."""
    return read_threat(results._folders[0], results.summary["threat_model"])


def rules_in_words(results: Results) -> list[str]:
    """Exactly what each attacker may do, where that is more than its table's name says."""
    described = results.summary["threat_model"]
    if not any(map(is_more_than_a_table, described.get("attackers", [described]))):
        return []
    threat = threat_of(results)
    pairs = zip(threat.attackers, covered_changes(threat), strict=True)
    return [
        f"{attacker.name}: {sentence}"
        for attacker, sentence in pairs
        if attacker.rules or attacker.disguises
    ]


def _total_coverage(shards: Iterable[Coverage]) -> Coverage:
    totals: dict[str, Counter[str]] = {}
    for coverage in shards:
        for name, counts in coverage.items():
            totals.setdefault(name, Counter()).update(counts)
    return {name: dict(counts) for name, counts in totals.items()}
