"""The files of NLTK's corpora."""

import os
import sys
import zipfile
import zlib
from pathlib import Path

from ..support.errors import InputError


def how_to_get(corpus: str) -> str:
    return f"Run: python -m nltk.downloader {corpus} (or set NLTK_DATA to a folder that has it)."


def read(corpus: str, name: str) -> bytes | None:
    """The file that NLTK would read, if any. Importing NLTK takes a second, so it is asked last."""
    try:
        if place := _only_copy(corpus):
            folder = place if place.is_dir() else zipfile.Path(f"{place}.zip", f"{corpus}/")
            return (folder / name).read_bytes()
        import nltk.data

        with nltk.data.find(f"corpora/{corpus}/{name}").open() as file:
            return file.read()
    except (LookupError, FileNotFoundError):
        return None
    except (OSError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"NLTK's {corpus} cannot be read. {how_to_get(corpus)}") from None


def _only_copy(corpus: str) -> Path | None:
    """None if NLTK has a choice, or may look elsewhere. A program can change where it looks."""
    if "nltk" in sys.modules or os.name != "posix":
        return None
    places = {Path(folder, "corpora", corpus) for folder in default_folders()}
    copies = [place for place in places if os.path.isdir(place) or os.path.isfile(f"{place}.zip")]
    return copies[0] if len(copies) == 1 else None


def default_folders() -> list[str]:
    """What `nltk.data.path` starts as."""
    given = filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep))
    parents = ["~", sys.prefix, f"{sys.prefix}/share", f"{sys.prefix}/lib"]
    parents += ["/usr/share", "/usr/local/share", "/usr/lib", "/usr/local/lib"]
    return list(map(os.path.expanduser, [*given, *(f"{each}/nltk_data" for each in parents)]))
