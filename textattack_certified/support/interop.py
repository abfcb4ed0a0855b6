"""The one place that starts TextAttack, whose import is slow and can crash on a new machine."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import (
    AbstractContextManager,
    contextmanager,
    nullcontext,
    redirect_stdout,
    suppress,
)
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace

from .downloads import Remote, cache_lock, download
from .errors import InputError
from .files.writing import write_atomically

STOP_WORDS = Remote(
    "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/stopwords.zip"
)
# If TA_CACHE_DIR is set, importing TextAttack overwrites these variables with it.
_CACHE_VARIABLES = ("HF_HOME", "XDG_CACHE_HOME", "PYTORCH_TRANSFORMERS_CACHE")
# These modules read them once, when they are imported. TextAttack imports all three.
_CACHE_READERS = ("huggingface_hub.constants", "transformers.utils.hub", "datasets.config")


@contextmanager
def _caches_left_in_place() -> Iterator[None]:
    """Keep TextAttack's import from moving other libraries' caches, here or in a child process."""
    before = {name: os.environ.get(name) for name in _CACHE_VARIABLES}
    if "TA_CACHE_DIR" in os.environ:
        for module in _CACHE_READERS:
            import_module(module)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _has_stop_words() -> bool:
    import nltk.corpus

    try:
        nltk.corpus.stopwords.ensure_loaded()
    except LookupError:
        return False
    return True


def ensure_stop_words() -> None:
    """Download NLTK's stop words into this environment, if it has none and they can be had.

    Nothing else is ever put in their place: a stock recipe attacks every word that the list lacks,
    so a shorter one would void the certificates against that recipe.
    """
    if _has_stop_words():
        return
    corpora = Path(sys.prefix) / "nltk_data" / "corpora"
    with suppress(InputError, OSError):
        # Our own attacks do without them, so a machine without a network is not kept waiting.
        archive = download(STOP_WORDS, "nltk/stopwords.zip", put_at="", instead="", retries=0)
        corpora.mkdir(parents=True, exist_ok=True)
        with cache_lock(corpora / "stopwords"):
            write_atomically(corpora / "stopwords.zip", archive.read_bytes())


def _stop_words_optional() -> AbstractContextManager[object]:
    """TextAttack's import reads them for its augmenters. Without them, it gets an empty list."""
    if _has_stop_words():
        return nullcontext()
    from unittest.mock import patch

    return patch("nltk.corpus.stopwords", SimpleNamespace(words=lambda language: []))


@cache
def import_textattack() -> ModuleType:
    """The `textattack` module, imported quietly, with or without NLTK's stop words."""
    if "textattack" not in sys.modules:
        ensure_stop_words()
    # Its first start prints to standard output, which is for our results alone.
    with redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with _caches_left_in_place(), _stop_words_optional():
            import textattack
    return textattack
