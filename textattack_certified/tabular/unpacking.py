"""The bytes of a user's file, compressed or not, with a limit on what it unpacks to.

xopen and zipfile do the unpacking. Neither has such a limit.
"""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO

from ..support.errors import InputError, brief
from ..support.limits import MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_BLOCK = 1 << 20


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a file, unpacked if it is gzip, bzip2, xz, zstd, or a zip of one file."""
    try:
        with ExitStack() as stack:
            _check_stream(path, file_stamp(path))
            file = stack.enter_context(_open_stream(path))[1]
            if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
                archive = stack.enter_context(zipfile.ZipFile(path))
                file = stack.enter_context(_open_only_member(archive, path))
            yield file
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check its name and folder.") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a readable file.") from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise _damaged(path, error) from None


def file_stamp(path: Path) -> tuple[int, ...]:
    """Numbers that change when a file is written or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def check_unpacked_size(path: Path, unpacked: int, packed: int) -> None:
    """Refuse a file of which `packed` bytes unpack to `unpacked`, if that is past the limit."""
    if unpacked > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed):
        raise InputError(
            f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB and to more than "
            f"{MAX_UNPACKED_RATIO} times its size, which is the limit. If it is the right file, "
            "save it without compression."
        )


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is damaged ({brief(error)}). Copy or fetch it again.")


@contextmanager
def _open_stream(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file as it is stored, and unpacked. They are one object if it is not compressed."""
    from xopen import xopen

    # Given no name, xopen goes by the content. Browsers unpack files and leave them named .gz.
    with (
        path.open("rb") as named,
        open(named.fileno(), "rb", closefd=False) as packed,
        xopen(packed, "rb", threads=0) as unpacked,
    ):
        yield packed, unpacked


@lru_cache(maxsize=32)
def _check_stream(path: Path, stamp: tuple[int, ...]) -> None:
    """A stream does not state its size, so it is unpacked and counted, once for each `stamp`."""
    with _open_stream(path) as (packed, unpacked):
        while unpacked is not packed:
            try:
                if not unpacked.read(_BLOCK):
                    return
            except Exception as error:  # Each decompressor has its own type of error.
                raise _damaged(path, error) from None
            check_unpacked_size(path, unpacked.tell(), packed.tell())


def _open_only_member(archive: zipfile.ZipFile, path: Path) -> IO[bytes]:
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members)} files. Unpack it and name the one to read.")
    # zipfile never returns more than the size that the archive states.
    check_unpacked_size(path, members[0].file_size, path.stat().st_size)
    try:
        return archive.open(members[0])
    except RuntimeError as error:  # It has a password, or an unknown method of compression.
        raise InputError(f"Cannot unpack {path} ({brief(error)}). Unpack it first.") from None
