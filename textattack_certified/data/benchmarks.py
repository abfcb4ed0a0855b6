"""The four benchmarks, fetched from their publishers and kept as gzipped JSON Lines."""

import csv
import gzip
import json
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..support.downloads import Remote, cache_lock, download, find_local
from ..support.errors import InputError, nearest
from ..support.files import cache_folder
from ..support.files.writing import write_atomically

Pairs = Iterator[tuple[str, int]]


@dataclass(frozen=True)
class Split:
    """A part of a benchmark. `parse` takes the split's name and the downloaded files."""

    files: tuple[Remote, ...]
    parse: Callable[[str, list[Path]], Pairs]
    rows: int


def _imdb(split: str, files: list[Path]) -> Pairs:
    reviews = []
    with tarfile.open(files[0]) as archive:
        for member in archive:
            review = re.fullmatch(rf"[^/]+/{split}/(neg|pos)/(\d+)_[^/]+", member.name)
            if review and (file := archive.extractfile(member)):
                label = int(review[1] == "pos")
                reviews.append((label, int(review[2]), file.read().decode()))
    return ((text, label) for label, _, text in sorted(reviews))


def _sst2(split: str, files: list[Path]) -> Pairs:
    member = "SST-2/train.tsv" if split == "train" else "SST-2/dev.tsv"
    with zipfile.ZipFile(files[0]) as archive:
        content = archive.read(member).decode()
    for line in content.strip("\n").split("\n")[1:]:
        text, label = line.rsplit("\t", 1)
        yield text, int(label)


def _yelp(split: str, files: list[Path]) -> Pairs:
    for label, path in enumerate(files):
        with path.open(encoding="utf-8") as lines:
            for line in lines:
                yield line.rstrip("\n"), label


def _agnews(split: str, files: list[Path]) -> Pairs:
    with files[0].open(encoding="utf-8", newline="") as lines:
        for label, title, body in csv.reader(lines):
            yield f"{title} {body}", int(label) - 1


_GITHUB = "https://raw.githubusercontent.com"
_IMDB = Remote(
    "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
    "md5:7c2ac02c03563afcf9b574c7e56c153a",
)
_SST2 = Remote(
    "https://dl.fbaipublicfiles.com/glue/data/SST-2.zip", "md5:9f81648d4199384278b86e315dac217c"
)


def _yelp_split(part: str, rows: int) -> Split:
    # These files follow a branch and have no published checksum, so their rows are counted.
    stem = f"{_GITHUB}/shentianxiao/language-style-transfer/master/data/yelp/sentiment.{part}"
    return Split((Remote(f"{stem}.0"), Remote(f"{stem}.1")), _yelp, rows)


def _agnews_split(part: str, md5: str, rows: int) -> Split:
    url = f"{_GITHUB}/mhjabreel/CharCnn_Keras/master/data/ag_news_csv/{part}.csv"
    return Split((Remote(url, f"md5:{md5}"),), _agnews, rows)


SPLITS = {
    "imdb:train": Split((_IMDB,), _imdb, 25_000),
    "imdb:test": Split((_IMDB,), _imdb, 25_000),
    "sst2:train": Split((_SST2,), _sst2, 67_349),
    "sst2:validation": Split((_SST2,), _sst2, 872),
    "yelp:train": _yelp_split("train", 444_101),
    "yelp:validation": _yelp_split("dev", 63_483),
    "yelp:test": _yelp_split("test", 126_670),
    "agnews:train": _agnews_split("train", "b1a00f826fdfbd249f79597b59e1dc12", 120_000),
    "agnews:test": _agnews_split("test", "d52ea96a97a2d943681189a97654912d", 7_600),
}


def is_benchmark(source: str) -> bool:
    """Whether `source` starts with a benchmark's name, whatever split it asks for."""
    benchmarks = {name.partition(":")[0] for name in SPLITS}
    return source.partition(":")[0] in benchmarks


def benchmark_file(source: str) -> Path:
    """The file of a split such as `imdb:test`, which is downloaded and converted on first use."""
    benchmark, _, part = source.partition(":")
    relative = f"{benchmark}/{part}.jsonl.gz"
    if found := find_local(relative):
        return found
    if source not in SPLITS:
        raise InputError(f"There is no data set '{source}'. {nearest(source, SPLITS)}")
    target = cache_folder() / relative
    with cache_lock(target):
        if not target.exists():
            lines = _published_lines(source, relative)
            write_atomically(target, gzip.compress("".join(lines).encode(), compresslevel=3))
    return target


def _published_lines(source: str, relative: str) -> list[str]:
    """A split's examples as JSON Lines. Each archive has passed its checksum when it is opened."""
    benchmark, _, part = source.partition(":")
    split = SPLITS[source]
    files = [
        download(
            remote,
            f"{benchmark}/published/{remote.url.rpartition('/')[2]}",
            put_at=f"{relative} (gzipped JSON Lines with text and label)",
            instead="give --data a file of your own",
        )
        for remote in split.files
    ]
    examples = list(split.parse(part, files))
    if len(examples) != split.rows:
        raise InputError(
            f"The download of {source} has {len(examples):,} rows and not {split.rows:,}. "
            f"Delete {files[0].parent} and try again, or give --data a file of your own."
        )
    return [json.dumps({"text": text, "label": label}) + "\n" for text, label in examples]
