"""Texts for a teacher to label: sentences from files, and mixes of the training rows."""

import re
from collections.abc import Iterator

import numpy as np

from ...data.dataset import Dataset
from ...support.errors import InputError
from ...support.sampling import Sampler
from ...threats.words import fold_case, splitter
from ..recipe import StudentRecipe
from ..stages import LabelledTexts, TrainingData

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|<br ?/?>|\n")
_EVALUATION_SPLIT = re.compile(r":(test|validation)(\[.*\])?$")
# The share of mixes whose second row comes from any class. Those show where one class ends.
_ACROSS_CLASSES = 0.25


def unlabelled_texts(
    recipe: StudentRecipe, data: TrainingData, encoding: str | None = None
) -> list[str]:
    """Each text once. None has the words of a training row or of a held-out row."""
    found = _sample(_sentences(recipe, encoding), recipe.max_unlabelled)
    if recipe.unlabelled and not found:
        raise InputError(
            f"{', '.join(_sources(recipe))}: no sentence has at most "
            f"{recipe.max_sentence_words} words. Raise max_sentence_words."
        )
    found += mixes(data.train, recipe.mixed_texts, np.random.default_rng(recipe.seed))
    if not found:
        return []
    distinct = {_words_of(text): text for text in found}
    for text in ("", *data.train.texts, *data.held_out.texts):
        distinct.pop(_words_of(text), None)
    return list(distinct.values())


def _words_of(text: str) -> str:
    return " ".join(splitter().split(fold_case(text)))


def _sources(recipe: StudentRecipe) -> list[str]:
    return [recipe.unlabelled] if isinstance(recipe.unlabelled, str) else recipe.unlabelled or []


def unlabelled_rows(recipe: StudentRecipe, encoding: str | None) -> Iterator[str]:
    """The whole texts that the sentences are taken from."""
    for source in _sources(recipe):
        if _EVALUATION_SPLIT.search(source):
            raise InputError(
                f"Training on {source}, even without its labels, would flatter every figure "
                "measured on it. Give 'unlabelled' a training split or a file."
            )
        for example in Dataset(source, label_column="none", encoding=encoding):
            yield example.text


def _sentences(recipe: StudentRecipe, encoding: str | None) -> Iterator[str]:
    for row in unlabelled_rows(recipe, encoding):
        for sentence in _SENTENCE_END.split(row):
            if 0 < len(sentence.split()) <= recipe.max_sentence_words:
                yield sentence.strip()


def _sample(sentences: Iterator[str], size: int) -> list[str]:
    """The same for every seed, and inside any larger one, so that cached answers serve again."""
    listed = list(sentences)
    sampler = Sampler(size, seed=0)
    for row in range(len(listed)):
        sampler.offer(row)
    return [listed[row] for row in sorted(sampler.chosen() or ())]


def mixes(rows: LabelledTexts, count: int, rng: np.random.Generator) -> list[str]:
    """Texts that start as one row does and end as another does, mostly one of the same class."""
    words = [text.split() for text in rows.texts]
    members = {each: np.flatnonzero(rows.classes == each) for each in np.unique(rows.classes)}
    made = []
    for first in rng.integers(len(words), size=count):
        if rng.random() < _ACROSS_CLASSES:
            second = rng.integers(len(words))
        else:
            second = rng.choice(members[rows.classes[first]])
        start = words[first][: round(rng.uniform(0.2, 1) * len(words[first]))]
        end = words[second][round(rng.uniform(0, 0.8) * len(words[second])) :]
        made.append(" ".join(start + end))
    return made
