"""Which rows a run covers: those that `--sample` and `--shard` choose, and their fingerprint."""

import hashlib
import heapq
import re

from .errors import InputError


def parse_shard(shard: str | None) -> tuple[int, int]:
    """`I/N`. Counting from 0 or from 1 both work, because N/N is taken as 0/N."""
    match = re.fullmatch(r"([0-9]+)/([1-9][0-9]*)", "0/1" if shard is None else str(shard))
    if not match or int(match[1]) > int(match[2]):
        raise InputError(
            f"--shard needs I/N with I no more than N, such as 0/4, and not '{shard}'."
        )
    return int(match[1]) % int(match[2]), int(match[2])


class Sampler:
    """Keeps the `size` rows with the lowest hashes.

    A row's hash depends on the seed and its index alone, so every command picks the same rows,
    and a smaller sample lies inside a larger one.
    """

    def __init__(self, size: int | None, seed: int) -> None:
        if size is not None and (not isinstance(size, int) or size < 1):
            raise InputError(f"--sample needs a whole number, 1 or more, and not {size}.")
        self._size = size
        self._seed = seed
        self._heap: list[tuple[int, int]] = []

    def offer(self, row: int) -> None:
        if self._size is not None:
            digest = hashlib.blake2b(f"{self._seed}:{row}".encode(), digest_size=8).digest()
            push = heapq.heappush if len(self._heap) < self._size else heapq.heappushpop
            push(self._heap, (-int.from_bytes(digest), row))

    def chosen(self) -> set[int] | None:
        """None stands for every row."""
        return None if self._size is None else {row for _, row in self._heap}


class DataFingerprint:
    """A hash of a data set's texts and classes, in order. `str` gives what results record."""

    def __init__(self) -> None:
        self._digest = hashlib.sha256()

    def add(self, text: str, target: int | None) -> None:
        self._digest.update(f"{target} {len(text)} {text}".encode(errors="surrogatepass"))

    def __str__(self) -> str:
        return self._digest.hexdigest()[:16]
