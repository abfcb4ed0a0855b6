"""A model for pairs of texts reads the two apart. On the two joined, it is another model."""

import re
from collections.abc import Sequence

from ..models.base import Classifier
from ..support.errors import InputError

_PAIR_CLASS = re.compile(r"entail|contradict|duplicate|equivalent|paraphrase", re.IGNORECASE)
_PAIR_COLUMN = re.compile(
    r"premise|hypothesis|query|passage|(sentence|question|text)[ _]?[12ab]|question", re.IGNORECASE
)
_HEADING_COLUMN = re.compile(r"title|subject|headline|heading|summary", re.IGNORECASE)


def refuse_joined_pair(model: Classifier, columns: Sequence[str]) -> None:
    """Raise `InputError` if the text is these `columns` joined, and they may be meant as a pair.

    A model of ours reads one text, however that was made. Of any other, the classes or the columns
    can show that it reads pairs. If it could, and its classes have no names, only a title with its
    body is taken for one text.
    """
    if len(columns) < 2 or not model.external:
        return
    classes = [model.labels.name(index) for index in range(len(model.labels))]
    is_pair = any(map(_PAIR_CLASS.search, classes)) or any(map(_PAIR_COLUMN.fullmatch, columns))
    unnamed = all(name.removeprefix("LABEL_").isdigit() for name in classes)
    may_be_pair = model.takes_pairs and unnamed and not any(map(_HEADING_COLUMN.search, columns))
    if is_pair or may_be_pair:
        raise InputError(
            f"{model.name} may read the columns {' and '.join(columns)} as a pair of texts, and "
            "on the two joined it would be another model. Name them with --pair. If it does read "
            "one text, join them into one column as you do in use, and give that column."
        )
