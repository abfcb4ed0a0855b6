"""Finding a named file: in the user's data folder, then the cache, then at its publisher."""

import os
from dataclasses import dataclass
from pathlib import Path

from .console import note
from .errors import InputError, brief

DATA_VARIABLE = "TEXTATTACK_CERTIFIED_DATA"
CACHE_VARIABLE = "TEXTATTACK_CERTIFIED_CACHE"
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Remote:
    """A published file. `checksum` reads `sha256:...` or `md5:...`."""

    url: str
    checksum: str | None = None


def cache_folder() -> Path:
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "textattack-certified"


def find_local(*names: str) -> Path | None:
    """The first of these relative paths that the data folder, or else the cache, holds."""
    own = os.environ.get(DATA_VARIABLE)
    folders = [Path(own), cache_folder()] if own else [cache_folder()]
    paths = (folder / name for folder in folders for name in names)
    return next((path for path in paths if path.exists()), None)


def download(remote: Remote, name: str, *, put_at: str, instead: str) -> Path:
    """Fetch a file into the cache as `name`.

    If that fails, the message asks for the file `put_at` and offers `instead`.
    """
    import pooch

    target = cache_folder() / name
    if not target.exists():
        note(f"Downloading {remote.url}")
    pooch.get_logger().setLevel("ERROR")
    try:
        fetch = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=1 << 20)
        pooch.retrieve(remote.url, remote.checksum, target.name, target.parent, downloader=fetch)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {remote.url} ({brief(error)}). Put the file {put_at} in a folder "
            f"and set {DATA_VARIABLE} to that folder, or {instead}, which needs no download."
        ) from None
    return target
