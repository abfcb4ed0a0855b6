"""The four benchmarks, fetched from their publishers and kept as gzipped JSON Lines."""

import csv
import gzip
import json
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..support.downloads import Remote, cache_folder, download, find_local
from ..support.errors import InputError, nearest
from ..support.files import make_folder, replacing

Pairs = Iterator[tuple[str, int]]


@dataclass(frozen=True)
class Split:
    """`parse` takes the split's name and the downloaded files."""

    files: tuple[Remote, ...]
    parse: Callable[[str, list[Path]], Pairs]
    rows: int


def _imdb(split: str, files: list[Path]) -> Pairs:
    reviews = []
    with tarfile.open(files[0]) as archive:
        for member in archive:
            parts = member.name.split("/")
            wanted = len(parts) == 4 and parts[1] == split and parts[2] in ("neg", "pos")
            if wanted and (file := archive.extractfile(member)):
                number = int(parts[3].split("_")[0])
                reviews.append((int(parts[2] == "pos"), number, file.read().decode()))
    return ((text, label) for label, _, text in sorted(reviews))


def _sst2(split: str, files: list[Path]) -> Pairs:
    with zipfile.ZipFile(files[0]) as archive:
        content = archive.read(f"SST-2/{'train' if split == 'train' else 'dev'}.tsv").decode()
    for line in content.strip("\n").split("\n")[1:]:
        text, label = line.rsplit("\t", 1)
        yield text, int(label)


def _yelp(split: str, files: list[Path]) -> Pairs:
    for label, path in enumerate(files):
        with path.open(encoding="utf-8") as lines:
            yield from ((line.rstrip("\n"), label) for line in lines)


def _agnews(split: str, files: list[Path]) -> Pairs:
    with files[0].open(encoding="utf-8", newline="") as lines:
        yield from ((f"{title} {body}", int(label) - 1) for label, title, body in csv.reader(lines))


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
    return source.partition(":")[0] in {name.partition(":")[0] for name in SPLITS}


def benchmark_file(source: str) -> Path:
    benchmark, _, part = source.partition(":")
    relative = f"{benchmark}/{part}.jsonl.gz"
    if found := find_local(relative):
        return found
    if source not in SPLITS:
        raise InputError(f"There is no data set '{source}'. {nearest(source, SPLITS)}")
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
    lines = [json.dumps({"text": text, "label": label}) for text, label in split.parse(part, files)]
    if len(lines) != split.rows:
        raise InputError(
            f"The download of {source} has {len(lines):,} rows and not {split.rows:,}. "
            f"Delete {files[0].parent} and try again, or give --data a file of your own."
        )
    target = cache_folder() / relative
    make_folder(target.parent)
    with replacing(target) as file:
        file.write(gzip.compress("\n".join([*lines, ""]).encode(), compresslevel=3))
    return target
