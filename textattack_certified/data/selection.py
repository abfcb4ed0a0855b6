"""The rows of a data set that one run works on."""

import hashlib
import heapq
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..labels import Labels
from ..support.errors import InputError
from .reader import Dataset, Example


class Item(NamedTuple):
    """An example whose label has become a class of the model."""

    row: int
    text: str
    target: int | None


def parse_shard(shard: str | None) -> tuple[int, int]:
    """`I/N`. Counting from 0 or from 1 both work, because N/N is taken as 0/N."""
    match = re.fullmatch(r"([0-9]+)/([1-9][0-9]*)", "0/1" if shard is None else str(shard))
    if not match or int(match[1]) > int(match[2]):
        raise InputError(
            f"--shard needs I/N with I no more than N, such as 0/4, and not '{shard}'."
        )
    return int(match[1]) % int(match[2]), int(match[2])


class Sampler:
    """Keeps the `size` rows with the lowest lottery numbers.

    A row's number depends on the seed and its index alone, so every command picks the same rows,
    and a smaller sample lies inside a larger one.
    """

    def __init__(self, size: int | None, seed: int) -> None:
        if size is not None and (not isinstance(size, int) or size < 1):
            raise InputError(f"--sample needs a whole number, 1 or more, and not {size}.")
        self._size, self._seed, self._heap = size, seed, list[tuple[int, int]]()

    def offer(self, row: int) -> None:
        if self._size is not None:
            digest = hashlib.blake2b(f"{self._seed}:{row}".encode(), digest_size=8).digest()
            push = heapq.heappush if len(self._heap) < self._size else heapq.heappushpop
            push(self._heap, (-int.from_bytes(digest), row))

    def chosen(self) -> set[int] | None:
        """None stands for every row."""
        return None if self._size is None else {row for _, row in self._heap}


class Selection:
    """Building one reads the whole source, so that a bad row is refused before any work is done."""

    def __init__(
        self,
        dataset: Dataset,
        labels: Labels,
        sample: int | None = None,
        seed: int = 0,
        shard: str | None = None,
    ) -> None:
        self._dataset, self._labels, self._classes = dataset, labels, dict[Any, int]()
        self._shard, self._shards = parse_shard(shard)
        sampler, digest, rows = Sampler(sample, seed), hashlib.sha256(), 0
        for example in dataset:
            row, text, target = self._item(example)
            digest.update(f"{target} {len(text)} {text}".encode(errors="surrogatepass"))
            sampler.offer(row)
            rows += 1
        self._chosen = sampler.chosen()
        selected = rows if self._chosen is None else len(self._chosen)
        self._count = len(range(self._shard, selected, self._shards))
        self.description = {
            "name": dataset.name,
            "fingerprint": digest.hexdigest()[:16],
            "rows": rows,
            "sample": sample,
            "seed": None if sample is None else seed,
            "shard": None if self._shards == 1 else f"{self._shard}/{self._shards}",
        }

    def _item(self, example: Example) -> Item:
        label = example.label
        if label is not None and label not in self._classes:
            self._classes[label] = self._labels.index(label, self._dataset.where(example.place))
        return Item(example.row, example.text, self._classes.get(label))

    def texts(self) -> Iterator[str]:
        """The texts of the whole sample, so that every shard asks about the same words."""
        return (example.text for example in self._sampled())

    def _sampled(self) -> Iterator[Example]:
        return (e for e in self._dataset if self._chosen is None or e.row in self._chosen)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        for number, example in enumerate(self._sampled()):
            if number % self._shards == self._shard:
                yield self._item(example)
