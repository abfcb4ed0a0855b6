"""Synonym tables from TextAttack transformations, whose answers are taken as TextAttack does."""

import pickle
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..support.console import note
from ..support.errors import InputError, brief, excerpt
from ..support.interop import import_textattack
from ..threats.table import SynonymTable
from ..threats.words import fold_case, has_chinese, splitter
from .entries import table_of_answers
from .graph import casings

# Gives the words, as spelled, of the texts that the table is for.
WordSource = Callable[[], Iterable[str]]


def table_defined(defined: dict[str, Any], path: Path, words: WordSource | None) -> SynonymTable:
    """The table of a Python file that defines `transformation` and, if it likes, `constraints`."""
    if "transformation" not in defined:
        raise InputError(
            f"{path} must define `transformation`, a TextAttack word swap. A file that defines "
            "`attack` is for --threat."
        )
    return table_of(defined["transformation"], defined.get("constraints", ()), path.name, words)


def table_of(
    transformation: Any, constraints: Sequence[Any], name: str, words: WordSource | None
) -> SynonymTable:
    """Every swap that an attack with this transformation and these constraints can make.

    A stock embedding swap is expanded over its vocabulary. Any other is asked about `words`.
    """
    swaps = list(_word_swaps(transformation))
    applied = [constraint for constraint in constraints if shrinks_tables(constraint)]
    if ignored := [type(c).__name__ for c in constraints if c not in applied]:
        note(f"Not applying {', '.join(ignored)}: certificates also cover the swaps they forbid.")

    vocabularies = [_vocabulary(swap) for swap in swaps]
    as_spelled = any(vocabulary is None for vocabulary in vocabularies)
    if not as_spelled:
        known = {word for vocabulary in vocabularies for word in vocabulary or ()}
        spellings = sorted(word for word in known if word == fold_case(word))
    elif words is not None:
        spellings = sorted(set(words()))
    else:
        raise InputError(
            f"{name} can only be asked about particular words. Make a table of its answers for "
            "your texts with `synonyms FILE.py --data SRC --export TABLE`, or give one `--word`."
        )

    answers: dict[str, list[str]] = {word: [] for word in spellings}
    for swap in swaps:
        limits = [constraint for constraint in applied if constraint.check_compatibility(swap)]
        offers = _replacements(swap, spellings) if as_spelled else _neighbours(swap, spellings)
        for word, offered in offers.items():
            answers[word] += [
                new for new in offered if not any(_forbids(limit, word, new) for limit in limits)
            ]
    return table_of_answers(name, answers, as_spelled=as_spelled)


def is_stock(instance: Any, stock_class: type) -> bool:
    """Whether an object is of this very class, with none of its methods replaced."""
    replaced = (callable(getattr(stock_class, name, None)) for name in vars(instance))
    return type(instance) is stock_class and not any(replaced)


def _word_swaps(transformation: Any) -> Iterator[Any]:
    """The swaps that make up a transformation, if each looks at one word and nothing else."""
    stock = import_textattack().transformations
    kind = type(transformation)
    if kind is stock.CompositeTransformation:
        for part in transformation.transformations:
            yield from _word_swaps(part)
        return
    if (
        not isinstance(transformation, stock.WordSwap)
        or kind.__call__ is not stock.WordSwap.__call__
        or kind._get_transformations is not stock.WordSwap._get_transformations
        or "_get_transformations" in vars(transformation)
    ):
        raise InputError(
            f"{kind.__name__} may depend on a word's context, so no table can cover it. Use a "
            "WordSwap that defines _get_replacement_words(word) and nothing else."
        )
    if not transformation.deterministic:
        raise _is_random(transformation)
    yield transformation


def _is_random(swap: Any) -> InputError:
    return InputError(
        f"{type(swap).__name__} is random, so no table can cover it. Use one that gives all of a "
        "word's replacements every time, and draws no random numbers."
    )


def _vocabulary(swap: Any) -> Iterable[str] | None:
    """Every word that a stock embedding swap knows. Of any other swap that cannot be known."""
    textattack = import_textattack()
    if not is_stock(swap, textattack.transformations.WordSwapEmbedding):
        return None
    if is_stock(swap.embedding, textattack.shared.WordEmbedding):
        if swap.embedding.nn_matrix is None:
            raise InputError(
                "TextAttack's WordEmbedding cannot swap without an nn_matrix. Pass one."
            )
        return swap.embedding._word2index
    if is_stock(swap.embedding, textattack.shared.GensimWordEmbedding):
        return swap.embedding.keyed_vectors.key_to_index
    return None


def _neighbours(swap: Any, words: Sequence[str]) -> dict[str, list[str]]:
    """An embedding swap's answers before re-casing, which the threat model does as it does."""
    embedding = swap.embedding

    def neighbours(word: str) -> list[str]:
        try:
            near = embedding.nearest_neighbours(embedding.word2index(word), swap.max_candidates)
            return [embedding.index2word(index) for index in near]
        except KeyError:
            return []

    return {word: _ask(swap, neighbours, word) for word in words}


def _replacements(swap: Any, words: Sequence[str]) -> dict[str, list[str]]:
    """A swap's answers, if they are the same each time and it draws no random numbers.

    Its own `deterministic` cannot be believed: TextAttack's random insertions claim to be.
    """
    answers = {word: _ask(swap, swap._get_replacement_words, word) for word in words}
    before = _random_states(swap)
    for word in [*reversed(words), *words]:
        if set(_ask(swap, swap._get_replacement_words, word)) != set(answers[word]):
            raise _is_random(swap)
    if _random_states(swap) != before:
        raise _is_random(swap)
    return answers


def _random_states(swap: Any) -> bytes:
    """The states of the global generators, and of any that the swap holds."""
    generator_types = (random.Random, np.random.Generator, np.random.RandomState)
    own = [value for value in vars(swap).values() if isinstance(value, generator_types)]
    if any(isinstance(generator, random.SystemRandom) for generator in own):
        raise _is_random(swap)
    torch_state = sys.modules["torch"].get_rng_state().numpy()  # TextAttack has imported it.
    return pickle.dumps([random.getstate(), np.random.get_state(), torch_state, own])


def _ask(swap: Any, replacements_of: Callable[[str], Iterable[str]], word: str) -> list[str]:
    try:
        answer = list(replacements_of(word))
        if not all(isinstance(new, str) for new in answer):
            raise TypeError("its replacements are not all strings")
    except Exception as error:
        raise InputError(
            f"{type(swap).__name__} failed on {excerpt(word)} ({brief(error)}). Correct it, or "
            "install the data that it needs."
        ) from None
    return list(map(str, answer))


def shrinks_tables(constraint: Any) -> bool:
    """Only a constraint that looks at the two words, and at nothing else, can shrink a table."""
    distance = import_textattack().constraints.semantics.WordEmbeddingDistance
    return is_stock(constraint, distance) and not constraint.cased


def _forbids(constraint: Any, word: str, new: str) -> bool:
    """True only where a `WordEmbeddingDistance` rejects the swap, however it is cased.

    The constraint reads the new word back from the changed text. Of `awful.` it sees `awful`, so
    nothing is concluded about an answer that is not read back as it stands.
    """
    for spelling in casings(new):
        read_back = splitter().is_word(spelling) and not has_chinese(spelling)
        if not read_back or fold_case(spelling) != fold_case(new):
            return False
    try:
        pair = [constraint.embedding.word2index(fold_case(each)) for each in (word, new)]
    except KeyError:
        return not constraint.include_unknown_words
    if constraint.min_cos_sim and constraint.get_cos_sim(*pair) < constraint.min_cos_sim:
        return True
    limit = constraint.max_mse_dist
    return bool(limit and constraint.get_mse_dist(*pair) > limit)


def spellings(texts: Iterable[str]) -> set[str]:
    """Every word of the texts, as it is spelled there."""
    words = splitter()
    return {word for text in texts for word in words.split(text)}
