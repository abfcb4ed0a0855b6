"""Whether a folder holds the rows that its run was over."""

from collections.abc import Sequence
from typing import cast

from ..results.consistency import is_sample
from ..results.summary import DataDescription
from ..support.sampling import Sampler, parse_shard


def foreign_row(data: DataDescription, indices: list[int]) -> int | None:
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
