"""A model's classes, and the spellings that name them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from .support.errors import InputError, excerpt
from .support.label_values import Label, whole_number
from .support.limits import MAX_CLASSES

FASTTEXT_PREFIX = "__label__"
_NUMBER_OR_TRUTH = re.compile(r"-?[0-9]+|true|false")
_SHORTEST_ABBREVIATION = 3


class ChosenNumber(int):
    """A -1 that the user gave to --label-map, and so called a class."""


def label_key(label: Label) -> str:
    """What all spellings of one label have in common, whatever their case, spaces or format."""
    text = unicodedata.normalize("NFKC", str(label))
    text = " ".join(text.split()).removeprefix(FASTTEXT_PREFIX)
    number = whole_number(text)
    return text.casefold() if number is None else str(number)


def is_missing_mark(label: Label | None) -> bool:
    """Whether this is -1, which GLUE and `datasets` write where a label is withheld."""
    return label is not None and label_key(label) == "-1"


def plain_value(value: Any) -> Any:
    """A NumPy or torch scalar as the Python value that it holds. Anything else as it is."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def number_if_whole(text: str) -> Label:
    """A label from a source that does not tell numbers from text."""
    number = whole_number(text)
    return text.strip() if number is None else number


class Labels:
    """The classes of a model. Class i is spelled `values[i]`, and `index` is the inverse.

    A Hugging Face model numbers its classes and also has `names` for them, and data may use either.
    Where the names are themselves other numbers, such as stars from 1 to 5, a number in the data
    could mean two classes. The names then replace the class numbers.
    """

    def __init__(
        self, values: Iterable[Any], names: Iterable[Any] = (), others: Iterable[Label] = ()
    ) -> None:
        """`others` are further spellings of the first class."""
        self.others = list(others)
        self.values: list[Label] = [plain_value(value) for value in values]
        self.names = [str(name) for name in names]
        self._has_class_numbers = all(_NUMBER_OR_TRUTH.fullmatch(label_key(v)) for v in self.values)
        if any(whole_number(name) not in (None, i) for i, name in enumerate(self.names)):
            self.values = [number_if_whole(name) for name in self.names]
            self.names = []
            self._has_class_numbers = False

        self._index = dict.fromkeys(map(label_key, self.others), 0)
        self._index |= {label_key(name): index for index, name in enumerate(self.names)}
        self._index |= {label_key(value): index for index, value in enumerate(self.values)}
        if len(self.values) == 2:
            for word, digit in (("false", "0"), ("true", "1")):
                if word in self._index:
                    self._index.setdefault(digit, self._index[word])
                elif digit in self._index:
                    self._index[word] = self._index[digit]

    @classmethod
    def one_against(cls, flag: Label, others: Iterable[Label]) -> "Labels":
        """Two classes: all the `others` as one, and then `flag`."""
        return cls([f"not {flag}", flag], others=others)

    @classmethod
    def found_in(cls, labels: Iterable[Label], source: str) -> "Labels":
        """The classes of some training data, sorted, each as it was first spelled."""
        first: dict[str, Label] = {}
        for label in labels:
            first.setdefault(label_key(label), label)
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
        if isinstance(first.get("-1"), ChosenNumber):
            first["-1"] = -1
        elif "-1" in first and len(first) > 2:  # Beside one other label, it can only be a class.
            raise InputError(
                f"{source}: the label -1 could be a class, or mark a text that has no label. If it "
                "is a class, pass --label-map=-1=-1. If not, remove those rows."
            )

        def order(key: str) -> tuple[float, str]:
            number = whole_number(key)
            return (math.inf if number is None else number), key

        return cls([first[key] for key in sorted(first, key=order)])

    def __len__(self) -> int:
        return len(self.values)

    def __contains__(self, label: Label) -> bool:
        return label_key(label) in self._index

    def index(self, label: Label, where: str = "") -> int:
        """The class that `label` spells. `where` says in an error where the label was found."""
        if label not in self:
            known = ", ".join(map(excerpt, [*self.values, *self.names][:30]))
            raise InputError(
                f"{where + ': the' if where else 'The'} label {excerpt(label)} is not one of the "
                f"model's, which are {known}. Correct it, rename it with --label-map FROM=TO, or "
                "pick another --label-column."
            )
        return self._index[label_key(label)]

    def name(self, index: int) -> str:
        """The most telling spelling of a class."""
        return str((self.names or self.values)[index])

    def must_match_by_name(self, names: Sequence[str]) -> bool:
        """Whether a data set whose class i is called `names[i]` is matched by those names.

        If not, its class numbers are used. That takes a model with numbered classes that lacks one
        of the names, and has none of them, nor an abbreviation of one, under another number.
        """
        if not self._has_class_numbers or all(name in self for name in names):
            return True
        for number, name in enumerate(names):
            alike = [i for i, own in enumerate(self.names) if _are_alike(name, own)]
            if alike and number not in alike:
                return True
        return False


def _are_alike(first: str, second: str) -> bool:
    """Whether two class names are equal, or one abbreviates the other as `neg` does `NEGATIVE`."""
    short, long = sorted((label_key(first), label_key(second)), key=len)
    return short == long or (len(short) >= _SHORTEST_ABBREVIATION and long.startswith(short))
