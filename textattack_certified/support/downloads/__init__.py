"""Finding a named file: in the user's data folder, then the cache, then at its publisher."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..console import note
from ..errors import InputError, brief
from ..files import cache_folder
from ..files.writing import make_folder

DATA_VARIABLE = "TEXTATTACK_CERTIFIED_DATA"
# The one archive that is unpacked to disk, TextAttack's word vectors, is a 481 MB download.
MAX_ARCHIVE_BYTES = 4_000_000_000


@dataclass(frozen=True)
class Remote:
    """A published file. `checksum` reads `sha256:...` or `md5:...`."""

    url: str
    checksum: str | None = None


def textattack_cache() -> Path:
    """Where TextAttack keeps its own downloads."""
    return Path(os.environ.get("TA_CACHE_DIR") or Path.home() / ".cache" / "textattack")


def model_cache(name: str) -> str | None:
    """The `cache_dir` that already holds a Hugging Face model, or None for Hugging Face's choice.

    With TA_CACHE_DIR set, a program that imports TextAttack itself keeps its models in that folder,
    and any other program in the usual one. A model that is in either is not fetched again.
    """
    if not os.environ.get("TA_CACHE_DIR") or Path(name).is_dir():
        return None
    from huggingface_hub import constants

    usual = Path.home() / ".cache" / "huggingface" / "hub"
    for folder in (constants.HF_HUB_CACHE, usual, textattack_cache(), textattack_cache() / "hub"):
        if Path(folder, f"models--{name.replace('/', '--')}", "snapshots").is_dir():
            return str(folder)
    return None


def find_local(*names: str) -> Path | None:
    """The first of these relative paths that the data folder, or else the cache, holds."""
    own = os.environ.get(DATA_VARIABLE)
    for name in names:
        if own and Path(own, name).exists():
            return Path(own, name)
    cached = (cache_folder() / name for name in names)
    return next((path for path in cached if path.exists()), None)


@contextmanager
def cache_lock(target: Path) -> Iterator[None]:
    """Wait until no other process is making `target`. The caller then looks whether it exists.

    The system frees the lock of a process that dies. TextAttack names its locks the same way, so
    its own commands wait for us, and we for them.
    """
    from filelock import FileLock, Timeout

    make_folder(target.parent)
    lock = FileLock(f"{target}.lock")
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        note(f"Waiting for another process, which is making {target}")
        held = lock.acquire()
    with held:
        yield


@contextmanager
def _work_folder(target: Path) -> Iterator[Path]:
    """An empty folder in which to make `target`, for the holder of its lock."""
    folder = target.with_name(f".{target.name}.partial")
    shutil.rmtree(folder, ignore_errors=True)  # A process that was killed leaves it behind.
    make_folder(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def download(remote: Remote, name: str, *, put_at: str, instead: str, retries: int = 3) -> Path:
    """Fetch a file into the cache as `name`, once however many processes ask for it.

    The file gets its name only when it is whole. If the download fails, the message asks for the
    file `put_at` and offers `instead`.
    """
    target = cache_folder() / name
    if target.exists():
        return target

    import pooch
    from requests import RequestException

    from .transfer import transfer

    pooch.get_logger().setLevel("ERROR")
    is_zip = target.suffix == ".zip"
    fetch = partial(transfer, retries=retries, needs_length=not (remote.checksum or is_zip))
    with cache_lock(target), _work_folder(target) as folder:
        if target.exists():
            return target
        try:
            pooch.retrieve(remote.url, remote.checksum, target.name, folder, downloader=fetch)
            if is_zip and not zipfile.is_zipfile(folder / target.name):
                raise ValueError("the server's answer is not a whole zip archive")
        except (RequestException, ValueError) as error:
            raise InputError(
                f"Could not download {remote.url} ({brief(error)}). Put the file {put_at} in a "
                f"folder and set {DATA_VARIABLE} to that folder, or {instead}, which needs no "
                "download."
            ) from None
        (folder / target.name).replace(target)
    return target


def unpack_folder(archive: Path, target: Path) -> None:
    """Unpack the folder of a zip archive that has `target`'s name. Hold `target`'s lock first."""
    try:
        with zipfile.ZipFile(archive) as content, _work_folder(target) as folder:
            # zipfile never writes more than the size that a member declares.
            size = sum(member.file_size for member in content.infolist())
            if size > MAX_ARCHIVE_BYTES:
                raise InputError(
                    f"{archive} unpacks to {size:,} bytes, past the limit of "
                    f"{MAX_ARCHIVE_BYTES:,}. It is not the published file: delete it and try again."
                )
            note(f"Unpacking {archive} into {target}")
            content.extractall(folder)
            (folder / target.name).rename(target)
    except (zipfile.BadZipFile, zlib.error, EOFError, FileNotFoundError):
        raise InputError(
            f"{archive} is not a zip archive of the folder {target.name}. Delete it and try again."
        ) from None
