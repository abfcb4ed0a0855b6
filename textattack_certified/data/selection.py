"""The rows of a data set that one run works on."""

from array import array
from collections.abc import Iterator
from itertools import islice

from ..labels import Label, Labels
from ..support.errors import InputError
from ..support.sampling import DataFingerprint, Sampler, parse_shard
from .dataset import Dataset, Example
from .item import Item
from .matching import LabelMatcher


class Selection:
    """The rows that a run decides, with their labels turned into the model's classes.

    Building one reads the whole source, so that a bad row is refused before any work is done. Later
    passes read it again, and raise an `InputError` in place of the first row that has changed.
    """

    def __init__(
        self,
        dataset: Dataset,
        labels: Labels,
        sample: int | None = None,
        seed: int = 0,
        shard: str | None = None,
    ) -> None:
        self._dataset = dataset
        self._shard, self._shards = parse_shard(shard)
        self._matcher = LabelMatcher(dataset, labels)
        self._row_hashes = array("q")
        sampler = Sampler(sample, seed)
        fingerprint = DataFingerprint()
        spellings: dict[str, Label] = {}
        for example in dataset:
            row, text, target = self._item(example)
            if target is not None and example.label is not None:
                spellings.setdefault(str(labels.values[target]), dataset.spellings[example.label])
            fingerprint.add(text, target)
            self._row_hashes.append(hash((text, target)))
            sampler.offer(row)
        self._matcher.finish()

        rows = len(self._row_hashes)
        self._chosen = sampler.chosen()
        selected = rows if self._chosen is None else len(self._chosen)
        self._count = len(range(self._shard, selected, self._shards))
        self.description = {
            "name": dataset.name,
            "columns": dataset.describe_columns() | {"spellings": spellings},
            "fingerprint": str(fingerprint),
            "rows": rows,
            "sample": sample,
            "seed": None if sample is None else seed,
            "shard": None if self._shards == 1 else f"{self._shard}/{self._shards}",
        }

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        return islice(self._sampled(), self._shard, None, self._shards)

    def texts(self) -> Iterator[str]:
        """The texts of the whole sample, so that every shard asks about the same words."""
        return (item.text for item in self._sampled())

    def check_unchanged(self) -> None:
        """Raise an `InputError` if the source no longer holds the rows that it did at first.

        A pass cannot see a change to a row that it has already read, so a run calls this last.
        """
        if self._dataset.may_have_changed():
            for _ in self._unchanged_items():
                pass

    def _item(self, example: Example) -> Item:
        return Item(example.row, example.text, self._matcher.target(example))

    def _sampled(self) -> Iterator[Item]:
        for item in self._unchanged_items():
            if self._chosen is None or item.row in self._chosen:
                yield item

    def _unchanged_items(self) -> Iterator[Item]:
        hashes = iter(self._row_hashes)
        try:
            for example in self._dataset:
                item = self._item(example)
                if hash((item.text, item.target)) != next(hashes, None):
                    raise InputError(f"{self._dataset.where(example.place)} is not as it was.")
                yield item
            if next(hashes, None) is not None:
                raise InputError("It has fewer rows than it had.")
        except InputError as error:  # The first pass raised none, so this too is due to a change.
            raise InputError(
                f"{self._dataset.name} changed during the run, which is stopped. {error} "
                "Restore the data to resume, or start again with another --out."
            ) from None
