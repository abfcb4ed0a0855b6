"""The rows of a data set that one run works on, with their labels matched to a model's classes."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from ..labels import Label, Labels, is_missing_mark, label_key
from ..support.console import note
from ..support.errors import InputError, excerpt
from ..support.sampling import DataFingerprint, Sampler, parse_shard
from .dataset import Dataset, Example
from .item import Item

_PAIRS_SHOWN = 10
_FEW_LINES = 4
# A source is read only once if its items fit in about this much memory.
_KEPT_BYTES = 50_000_000
_BYTES_IN_AN_ITEM = 200


class Selection:
    """The rows that a run decides, with their labels turned into the model's classes.

    Building one reads the whole source, so that a bad row is refused before any work is done. Later
    passes read a large or touched one again, and raise an `InputError` at a row that has changed.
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
        self._matcher = _LabelMatcher(dataset, labels)
        self._row_hashes = array("q")
        sampler = Sampler(sample, seed)
        fingerprint = DataFingerprint()
        spellings: dict[str, Label] = {}
        kept = []
        size = 0
        for example in dataset:
            row, text, target = item = self._item(example)
            size += len(text) + _BYTES_IN_AN_ITEM
            if size <= _KEPT_BYTES:
                kept.append(item)
            if target is not None and example.label is not None:
                spellings.setdefault(str(labels.values[target]), dataset.spellings[example.label])
            fingerprint.add(text, target)
            self._row_hashes.append(hash((text, target)))
            sampler.offer(row)
        self._matcher.finish()

        rows = len(self._row_hashes)
        self._kept = kept if len(kept) == rows else None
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
        kept = None if self._dataset.may_have_changed() else self._kept
        for item in kept or self._unchanged_items():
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


class _LabelMatcher:
    """Gives each example's class, and after the first pass says what it had to assume."""

    def __init__(self, dataset: Dataset, labels: Labels) -> None:
        self._dataset = dataset
        self._labels = labels
        self._names: dict[Label, str] = dict(enumerate(dataset.class_names))
        self._by_name = labels.must_match_by_name(dataset.class_names)
        self._targets: dict[Label, int | None] = {}
        self._lines = 0
        # How often the first and the last word of a line name each class.
        self._end_words: dict[int, Counter[int]] = {0: Counter(), -1: Counter()}

    def target(self, example: Example) -> int | None:
        """The model's class for the example's label, or None if it has no label."""
        label = example.label
        if label is None:
            if self._dataset.may_hide_labels:
                self._track_end_words(example.text.split())
            return None
        if label not in self._targets:
            self._targets[label] = self._match(label, self._dataset.where(example.place))
        return self._targets[label]

    def _match(self, label: Label, where: str) -> int | None:
        if is_missing_mark(label) and label not in self._labels:
            return None
        if self._by_name:
            label = self._names.get(label, label)
        return self._labels.index(label, where)

    def _track_end_words(self, words: list[str]) -> None:
        self._lines += 1
        for end, classes in self._end_words.items():
            if len(words) > 1 and words[end] in self._labels:
                classes[self._labels.index(words[end])] += 1

    def finish(self) -> None:
        """Call this once every example has been through `target`."""
        for end, classes in self._end_words.items():
            is_chance = len(classes) == 1 and self._lines < _FEW_LINES
            if classes.total() > 0.9 * self._lines and not is_chance:
                side, column = ("begin", 1) if end == 0 else ("end", 2)
                raise InputError(
                    f"{self._dataset.name}: the lines {side} with the model's labels. If "
                    f"those are the texts' labels, pass --label-column {column}. If each line is "
                    "one text, pass --label-column none."
                )
        found = set(self._targets.values())
        if None in found and 1 < len(found) <= len(self._labels):
            absent = min(set(range(len(self._labels))) - found)
            name = self._labels.values[absent]
            raise InputError(
                f"{self._dataset.name} has the label -1, which the model lacks, and no text of its "
                f"class {excerpt(name)}. If -1 is that class, pass --label-map=-1={name}. If it "
                "marks a text that has no label, pass --label-map=-1= with nothing after it."
            )
        if None in found:
            note("  The model has no class -1, so -1 is taken as no label.")
        if self._names and not self._by_name:
            note(
                "  The model does not have the data's class names, so they are matched by number: "
                f"{self._pairs()}. If that is wrong, give --label-map."
            )
        elif self._labels.names and (pairs := self._pairs()):
            note(f"  The model's names for the labels: {pairs}.")

    def _pairs(self) -> str:
        """Each label that the model has another name for, with that name."""
        pairs = []
        for label, target in self._targets.items():
            ours = str(self._names.get(label, label))
            if target is not None and ours.casefold() != self._labels.name(target).casefold():
                pairs.append(f"{excerpt(ours)} is {excerpt(self._labels.name(target))}")
        return ", ".join(sorted(pairs)[:_PAIRS_SHOWN])


def check_same_class_numbers(datasets: Sequence[Dataset]) -> None:
    """Refuse to pool data sets that give one class name different numbers."""
    first_seen: dict[str, int] = {}
    for dataset in datasets:
        for number, name in enumerate(dataset.class_names):
            if (earlier := first_seen.setdefault(label_key(name), number)) != number:
                raise InputError(
                    f"The class {excerpt(name)} has the number {number} in {dataset.name}, and "
                    f"{earlier} in an earlier source. Number each class with --label-map NAME=N."
                )
