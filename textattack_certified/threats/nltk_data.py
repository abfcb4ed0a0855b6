"""Finding one of NLTK's corpora without importing NLTK, which takes a second."""

import os
import sys
import zipfile
from importlib.resources.abc import Traversable
from pathlib import Path


def how_to_get(corpus: str) -> str:
    return f"Run: python -m nltk.downloader {corpus} (or set NLTK_DATA to a folder that has it)."


def only_copy(corpus: str) -> Traversable | None:
    """Its folder, or None if NLTK must be asked: it has a choice, or may be looking elsewhere."""
    if "nltk" in sys.modules or os.name != "posix":
        return None
    places = {Path(folder, "corpora", corpus) for folder in default_folders()}
    copies = [each for each in places if os.path.isdir(each) or zipfile.is_zipfile(f"{each}.zip")]
    if len(copies) != 1:
        return None
    return copies[0] if copies[0].is_dir() else zipfile.Path(f"{copies[0]}.zip", f"{corpus}/")


def default_folders() -> list[str]:
    """What `nltk.data.path` starts as."""
    given = filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep))
    parents = ["~", sys.prefix, f"{sys.prefix}/share", f"{sys.prefix}/lib"]
    parents += ["/usr/share", "/usr/local/share", "/usr/lib", "/usr/local/lib"]
    return list(map(os.path.expanduser, [*given, *(f"{each}/nltk_data" for each in parents)]))
