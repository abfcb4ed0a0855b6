"""A model's classes, and the spellings that name them."""

import math
import re
from collections.abc import Iterable, Sequence

from .support.errors import InputError, excerpt
from .support.limits import MAX_CLASSES

Label = bool | int | float | str

_WHOLE_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,17})([.,]0{1,2}|\.0*)?([eE]\+?00?)?")


def whole_number(text: str) -> int | None:
    """The integer that `1`, `+1`, `1.0`, `1,0` or `1e+00` spells. Codes such as `007` stay text."""
    text = text.strip().replace("\u2212", "-")
    return int(re.split("[.,eE]", text)[0]) if _WHOLE_NUMBER.fullmatch(text) else None


def _key(label: Label) -> str:
    """What two spellings of one label have in common."""
    text = " ".join(str(label).split())
    number = whole_number(text)
    return text.casefold() if number is None else str(number)


class Labels:
    """Class i is spelled `values[i]`. A Hugging Face model also has `names` for its numbers."""

    def __init__(self, values: Sequence[Label], names: Sequence[str] = ()) -> None:
        self.values = list(values)
        self._names = list(names)
        self._index = {_key(name): index for index, name in enumerate(names)}
        self._index |= {_key(value): index for index, value in enumerate(values)}
        for word, digit in (("false", "0"), ("true", "1")):
            if len(values) == 2 and (word in self._index) != (digit in self._index):
                index = self._index.get(word, self._index.get(digit, 0))
                self._index |= {word: index, digit: index}

    @classmethod
    def found_in(cls, labels: Iterable[Label], source: str) -> "Labels":
        """The classes of some training data, sorted, each as it was first spelled."""
        first: dict[str, Label] = {}
        for label in labels:
            first.setdefault(_key(label), label)
        if len(first) < 2:
            only = f"only the label {excerpt(next(iter(first.values())))}" if first else "no labels"
            raise InputError(
                f"{source} has {only}; training needs at least two classes. "
                "Add rows of another class, or pick the right column with --label-column."
            )
        if len(first) > MAX_CLASSES:
            raise InputError(
                f"{source} has {len(first):,} different labels, past the limit of "
                f"{MAX_CLASSES:,}. Pick the right column with --label-column."
            )

        def order(key: str) -> tuple[float, str]:
            number = whole_number(key)
            return (math.inf if number is None else number), key

        return cls([first[key] for key in sorted(first, key=order)])

    def __len__(self) -> int:
        return len(self.values)

    def index(self, label: Label, where: str = "") -> int:
        index = self._index.get(_key(label))
        if index is None:
            known = ", ".join(map(excerpt, (self.values + self._names)[:30]))
            raise InputError(
                f"{where + ': the' if where else 'The'} label {excerpt(label)} is not one of the "
                f"model's, which are {known}. Correct it, or pick another --label-column."
            )
        return index
