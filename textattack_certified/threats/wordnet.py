"""WordNet, read through NLTK as TextAttack reads it."""

import hashlib
import warnings
from functools import cache, lru_cache
from typing import Any

from ..support.errors import InputError
from .words import fold_case, splitter

_PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv")


def how_to_get(corpus: str) -> str:
    return f"Run: python -m nltk.downloader {corpus} (or set NLTK_DATA to a folder that has it)."


@cache
def _wordnet() -> Any:
    from nltk.corpus import wordnet

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # It warns that it has no other languages.
            wordnet.ensure_loaded()
    except LookupError:
        raise InputError(
            f"This needs WordNet, which is not installed. {how_to_get('wordnet')}"
        ) from None
    return wordnet


@cache
def installed_fingerprint() -> str:
    """Of WordNet's files, and of the rules by which this NLTK finds an inflected word's lemmas."""
    wordnet = _wordnet()
    digest = hashlib.sha256()
    for part in _PARTS_OF_SPEECH:
        for name in (f"index.{part}", f"data.{part}", f"{part}.exc"):
            with wordnet.abspath(name).open() as file:
                digest.update(file.read())
    digest.update(repr(sorted(wordnet.MORPHOLOGICAL_SUBSTITUTIONS.items())).encode())
    strips_endings_repeatedly = bool(wordnet.synsets("dogsss"))
    digest.update(bytes([strips_endings_repeatedly]))
    return digest.hexdigest()[:16]


def synonyms(word: str, fingerprint: str) -> tuple[str, ...]:
    """What `WordSwapWordNet` offers, as spelled, under the WordNet that has this fingerprint."""
    if fingerprint != installed_fingerprint():
        raise InputError(
            "The installed WordNet, or NLTK's way of reading it, is not the one that this threat "
            "was made with. Install that one, or name the threat again with --threat."
        )
    return _lemma_names(fold_case(word))


@lru_cache(maxsize=400_000)
def _lemma_names(word: str) -> tuple[str, ...]:
    names = {name for synset in _wordnet().synsets(word) for name in synset.lemma_names()}
    split = splitter().split
    return tuple(sorted(name for name in names if "_" not in name and len(split(name)) == 1))
