"""WordNet's synonyms as TextAttack gets them from NLTK, read straight from WordNet's files."""

import hashlib
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache
from zipfile import BadZipFile

from ..support.errors import InputError
from .nltk_data import how_to_get, only_copy
from .words import fold_case, splitter

_HOW_TO_GET = how_to_get("wordnet")
_DAMAGED = f"The installed WordNet is damaged. Delete it. {_HOW_TO_GET}"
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
    try:
        if folder := only_copy("wordnet"):
            return (folder / name).read_bytes()
        import nltk.data

        with nltk.data.find(f"corpora/wordnet/{name}").open() as file:
            return file.read()
    except LookupError:
        raise InputError(f"This needs WordNet, which is not installed. {_HOW_TO_GET}") from None
    except (OSError, BadZipFile, zlib.error):
        raise InputError(_DAMAGED) from None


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
    names: set[str] = set()
    for part in _parts():
        for lemma in part.lemmas_of(word):
            names.update(part.synonyms_of(lemma))
    return tuple(sorted(names))


class _PartOfSpeech:
    def __init__(self, key: str, name: str) -> None:
        self._lemmas = _by_first_field(f"index.{name}")
        self._irregular = _by_first_field(f"{name}.exc")
        self._senses = _file(f"data.{name}")
        self._endings = _ENDINGS[key]
        self._inflections = tuple(old for old, _ in self._endings)
        self.synonyms_of = cache(self._synonyms_of)

    def lemmas_of(self, word: str) -> Iterator[str]:
        forms = [word]
        if word in self._irregular:
            forms += self._irregular[word].split()
        elif word.endswith(self._inflections):
            forms += [word[: -len(old)] + new for old, new in self._endings if word.endswith(old)]
        return filter(self._lemmas.__contains__, forms)

    def _synonyms_of(self, lemma: str) -> list[str]:
        """Those that are one word. The lemma's line ends with the offset of each of its senses."""
        _, count, *fields = self._lemmas[lemma].split()
        names = {name for offset in fields[-int(count) :] for name in self._names(int(offset))}
        return [name for name in names if name.isalnum() or _is_one_word(name)]

    def _names(self, offset: int) -> list[str]:
        """A sense's lemmas. An adjective may be marked, as in `galore(ip)`."""
        if not self._senses.startswith(b"%08d " % offset, offset):
            raise InputError(_DAMAGED)
        line = self._senses[offset : self._senses.find(b"|", offset)].decode()
        _, _, _, count, rest = line.split(maxsplit=4)
        fields = 2 * int(count, 16)
        return [name.partition("(")[0] for name in rest.split(maxsplit=fields)[:fields:2]]


@cache
def _parts() -> list[_PartOfSpeech]:
    return [_PartOfSpeech(key, name) for key, name in _PARTS_OF_SPEECH.items()]


def _by_first_field(name: str) -> dict[str, str]:
    """The rest of each line of a file. The lines of the licence start with a space."""
    lines = (line.partition(" ") for line in _file(name).decode().splitlines())
    return {first: rest for first, _, rest in lines if first}


def _is_one_word(name: str) -> bool:
    return "_" not in name and len(splitter().split(name)) == 1
