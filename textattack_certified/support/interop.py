"""The one place that starts TextAttack, whose import is slow and can crash on a new machine."""

import os
import sys
import warnings
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from types import ModuleType

from .console import note
from .downloads import Remote, download
from .errors import InputError

STOP_WORDS = Remote(
    "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/stopwords.zip"
)
_STAND_IN = "a an and are as at be but by for from in is it of on or that the this to was with"


def textattack_cache() -> Path:
    return Path(os.environ.get("TA_CACHE_DIR") or Path.home() / ".cache" / "textattack")


def _has_stop_words() -> bool:
    """Look where NLTK does, without the seconds that importing it takes."""
    chosen = [folder for folder in os.environ.get("NLTK_DATA", "").split(os.pathsep) if folder]
    system = [
        Path(root, middle)
        for root in (sys.prefix, "/usr", "/usr/local")
        for middle in ("share", "lib")
    ]
    folders = [
        *map(Path, chosen),
        *(p / "nltk_data" for p in (Path.home(), Path(sys.prefix), *system)),
    ]
    names = ("corpora/stopwords/english", "corpora/stopwords.zip")
    return any((folder / name).is_file() for folder in folders for name in names)


def ensure_stop_words(*, online: bool) -> None:
    """Without NLTK's stop words `import textattack` fails, also under TextAttack's own command.

    They go inside this environment only, where a list in the user's home folder outranks them.
    No certificate and none of our attacks uses them.
    """
    if _has_stop_words():
        return
    corpora = Path(sys.prefix) / "nltk_data" / "corpora"
    try:
        corpora.mkdir(parents=True, exist_ok=True)
        if online and (archive := _published_stop_words()):
            (corpora / "stopwords.zip").write_bytes(archive.read_bytes())
            return
        (corpora / "stopwords").mkdir(exist_ok=True)
        (corpora / "stopwords" / "english").write_text(_STAND_IN.replace(" ", "\n") + "\n")
        outcome = "a short stand-in is now in this environment's nltk_data folder"
    except OSError as error:
        outcome = f"a stand-in could not be written to {corpora} ({error.strerror})"
    note(
        f"TextAttack needs NLTK's stop words, which are not installed; {outcome}. "
        "For the real list, run: python -m nltk.downloader stopwords"
    )


def _published_stop_words() -> Path | None:
    try:
        return download(STOP_WORDS, "nltk/stopwords.zip", put_at="", instead="")
    except InputError:
        return None


@cache
def import_textattack() -> ModuleType:
    if "textattack" not in sys.modules:
        ensure_stop_words(online=True)
    try:
        # Its first start prints to standard output, which is for our results alone.
        with redirect_stdout(sys.stderr), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import textattack
    except LookupError:
        raise InputError(
            "TextAttack cannot start without NLTK's stop words. "
            "Run: python -m nltk.downloader stopwords"
        ) from None
    return textattack
