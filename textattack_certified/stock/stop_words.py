"""NLTK's English stop words, which TextAttack's recipes never change."""

from ..support.errors import InputError
from ..threats.nltk_data import how_to_get, only_copy

# NLTK's English list has 179 words or more, and its early editions had 127.
_LEAST_STOP_WORDS = 127


def installed() -> frozenset[str] | None:
    """The English list that a stock recipe would find here, if any."""
    try:
        if folder := only_copy("stopwords"):
            lines = (folder / "english").read_text(encoding="utf-8-sig").splitlines()
            return frozenset(filter(str.strip, lines))
        from nltk.corpus import stopwords

        return frozenset(stopwords.words("english"))
    except (LookupError, OSError):
        return None


def english() -> frozenset[str]:
    """NLTK's English list. A short stand-in for it is refused."""
    words = installed() or frozenset()
    if len(words) < _LEAST_STOP_WORDS:
        found = f"only a stand-in of {len(words)} words is" if words else "they are not"
        raise InputError(
            f"This needs NLTK's stop words, and {found} installed. {how_to_get('stopwords')}"
        )
    return words
