"""Writing files so that a crash loses nothing."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError
from . import OWN_MARK

_LOCK = ".lock"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file under another name, and put it in place only once it is whole.

    A file that is there keeps its permissions and owner, and a symbolic link stays a link to it.
    """
    if path.exists() and not path.is_file():  # A pipe or a device has no content to lose.
        with path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{OWN_MARK}.partial")
    earlier = target.stat() if target.exists() else None
    partial.unlink(missing_ok=True)
    try:
        with open(partial, "xb", opener=_open_privately if earlier else None) as file:
            if earlier:
                _copy_access(earlier, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _copy_access(earlier: os.stat_result, path: Path) -> None:
    """As far as the system allows: only root gives a file away, and some disks have no modes."""
    with suppress(OSError, AttributeError):  # Windows has no `chown`.
        os.chown(path, -1, earlier.st_gid)
        os.chown(path, earlier.st_uid, -1)
    with suppress(OSError):
        path.chmod(stat.S_IMODE(earlier.st_mode))


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_output(path: Path, content: str | bytes) -> None:
    """Write a file whose name the user chose."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
        raise InputError(f"{path} is read-only, so it was left as it is. Write to another file.")
    make_folder(path.parent)
    encoded = content if isinstance(content, bytes) else content.encode(errors="backslashreplace")
    write_atomically(path, encoded)


def not_ours(path: Path) -> InputError:
    """The refusal of a folder in which a name that we need is taken."""
    return InputError(
        f"{path.parent} already has a {path.name} that is not from this run. "
        "Choose another --out, or move that file away."
    )


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, (json.dumps(value, indent=1) + "\n").encode())


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another place."
        ) from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder for this process. The system frees the lock when the process dies."""
    from filelock import FileLock, Timeout

    make_folder(folder)
    path = folder / _LOCK
    # Our own lock is an empty file. Locking one with content could empty or delete it.
    if path.is_symlink() or path.is_dir() or (path.exists() and path.stat().st_size):
        raise not_ours(path)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    try:
        yield
    finally:
        lock.release()
