"""Input past a size limit is refused, by a process that has only 2 GB of memory."""

import bz2
import gzip
import lzma
import os
import subprocess
import sys
import zipfile

import pytest
from xopen import xopen

from textattack_certified.support.limits import MAX_TABLE_BYTES, MAX_TABLE_ITEMS

from .test_dataset import COMMAS, ROWS, read, written

# Each refusal is printed, and anything else ends the process. No refusal takes a tenth of the cap
# on processor time, which is there to end a reader that has started on the whole file.
READER = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from textattack_certified import InputError
from textattack_certified.data.dataset import Dataset
from textattack_certified.synonyms.sources import load_table
for path in sys.argv[1:]:
    try:
        load_table(path) if "synonyms." in path else list(Dataset(path))
    except InputError as error:
        print(error)
"""
MEGABYTE = b"a fine film,1\n" * (10**6 // 14)


def zipped(path, member, megabytes):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(member, "w") as file,
    ):
        for _ in range(megabytes):
            file.write(MEGABYTE)
    return path


def oversized_files(folder):
    """Each file with what its refusal says. Streams that follow one another unpack as one."""
    unpacked = "unpacks to more than 100 MB"
    too_many = "limit of 4,000,000"
    group = ",".join(f"w{number}" for number in range(1000))
    os.truncate(written(folder, "large-synonyms.json", "{"), 30 * MAX_TABLE_BYTES)
    nested = b'{"a": [' + b"[]," * MAX_TABLE_ITEMS + b"[]]}"
    return {
        written(folder, "a.csv.gz", gzip.compress(MEGABYTE) * 4000): unpacked,
        written(folder, "a.csv.bz2", bz2.compress(bytes(10**6)) * 4000): unpacked,
        written(folder, "a.csv.xz", lzma.compress(MEGABYTE, preset=0) * 4000): unpacked,
        zipped(folder / "a.zip", "a.csv", 110): unpacked,
        zipped(folder / "a.xlsx", "xl/sharedStrings.xml", 260): "250 MB for a workbook",
        written(folder, "a.json", b'[{"text": "' + b"a" * 250_000_000): "limit of 250,000,000",
        written(folder, "synonyms.json.gz", gzip.compress(MEGABYTE) * 4000): unpacked,
        written(folder, "synonyms.json", b'{"a": ["b"]' + b" " * 10**8 + b"}"): "100 MB",
        folder / "large-synonyms.json": "100 MB",
        written(folder, "nested-synonyms.json", nested): too_many,
        written(folder, "synonyms.tsv", b"a\tb\n" * MAX_TABLE_ITEMS): too_many,
        written(folder, "pairs-synonyms.txt", b"a b\n" * (MAX_TABLE_ITEMS - 1)): too_many,
        written(folder, "groups-synonyms.txt", "a => b\n" + f"{group}\n" * 100): too_many,
    }


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_limits_hold_under_a_cap_on_memory(tmp_path):
    files = oversized_files(tmp_path)
    result = subprocess.run([sys.executable, "-c", READER, *files], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for (path, expected), message in zip(files.items(), result.stdout.splitlines(), strict=True):
        assert path.name in message and expected in message


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_compression_goes_by_the_content(tmp_path, suffix):
    packed = tmp_path / f"a.csv{suffix}"
    with xopen(packed, "wb", threads=0) as file:
        file.write(COMMAS.encode())
    assert read(packed) == ROWS
    assert read(written(tmp_path, "misnamed.csv", packed.read_bytes())) == ROWS
    assert read(written(tmp_path, f"unpacked.csv{suffix}", COMMAS)) == ROWS
    with pytest.raises(ValueError, match="damaged"):
        read(written(tmp_path, f"cut.csv{suffix}", packed.read_bytes()[:-9]))
