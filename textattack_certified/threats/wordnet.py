"""WordNet's synonyms as TextAttack gets them from NLTK, read straight from WordNet's files."""

import hashlib
from collections.abc import Iterator
from functools import cache, lru_cache

from ..support.errors import InputError
from . import nltk_data
from .words import fold_case, splitter

_HOW_TO_GET = nltk_data.how_to_get("wordnet")
_PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# The endings that NLTK replaces to find a word's lemmas. A test holds the two readers equal.
_REPLACED = {
    "n": "s: ses:s ves:f xes:x zes:z ches:ch shes:sh men:man ies:y",
    "v": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "a": "er: est: er:e est:e",
    "s": "er: est: er:e est:e",
    "r": "",
}
_ENDINGS = {key: [tuple(x.split(":")) for x in pairs.split()] for key, pairs in _REPLACED.items()}


@cache
def _file(name: str) -> bytes:
    content = nltk_data.read("wordnet", name)
    if content is None:
        raise InputError(f"This needs WordNet, which is not installed. {_HOW_TO_GET}")
    return content


@cache
def installed_fingerprint() -> str:
    """Of WordNet's files, and of the rules that find an inflected word's lemmas."""
    digest = hashlib.sha256()
    for part in _PARTS_OF_SPEECH.values():
        for name in (f"index.{part}", f"data.{part}", f"{part}.exc"):
            digest.update(_file(name))
    digest.update(repr(sorted(_ENDINGS.items())).encode())
    digest.update(bytes([0]))  # Only one ending is replaced. Early releases of NLTK went on.
    return digest.hexdigest()[:16]


def synonyms(word: str, fingerprint: str) -> tuple[str, ...]:
    """What `WordSwapWordNet` offers, as spelled, under the WordNet that has this fingerprint."""
    if fingerprint != installed_fingerprint():
        raise InputError(
            "The installed WordNet is not the one that this threat was made with. Install that "
            "one, or name the threat again with --threat."
        )
    return _lemma_names(fold_case(word))


@lru_cache(maxsize=400_000)
def _lemma_names(word: str) -> tuple[str, ...]:
    return tuple(sorted({name for sense in _senses(word) for name in _names_of(*sense)}))


def _senses(word: str) -> Iterator[tuple[str, int]]:
    """Each as its part of speech, and its offset in that part's file."""
    for key, part in _PARTS_OF_SPEECH.items():
        lemmas = _lines(f"index.{part}")
        if irregular := _lines(f"{part}.exc").get(word):
            forms = irregular.split()
        else:
            forms = [word[: -len(old)] + new for old, new in _ENDINGS[key] if word.endswith(old)]
        for form in filter(lemmas.__contains__, [word, *forms]):
            _, count, *fields = lemmas[form].split()
            yield from ((part, int(offset)) for offset in fields[-int(count) :])


@cache
def _lines(name: str) -> dict[str, str]:
    """The rest of each line, by its first field. The lines of the licence start with a space."""
    lines = (line.partition(" ") for line in _file(name).decode().splitlines())
    return {first: rest for first, _, rest in lines if first}


@cache
def _names_of(part: str, offset: int) -> list[str]:
    """A sense's lemmas that are one word. An adjective may be marked, as in `galore(ip)`."""
    senses = _file(f"data.{part}")
    if not senses.startswith(b"%08d " % offset, offset):
        raise InputError(f"The installed WordNet is damaged. Delete it. {_HOW_TO_GET}")
    _, _, _, count, *fields = senses[offset : senses.find(b"|", offset)].decode().split()
    names = (name.partition("(")[0] for name in fields[: 2 * int(count, 16) : 2])
    return [name for name in names if "_" not in name and len(splitter().split(name)) == 1]
