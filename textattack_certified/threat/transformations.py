"""Synonym tables from TextAttack transformations."""

import runpy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..support.console import note
from ..support.errors import InputError, brief, excerpt
from ..support.interop import import_textattack
from .table import SynonymTable
from .words import recase

# Gives the words, as spelled, of the texts that the table is for.
WordSource = Callable[[], Iterable[str]]


def table_from_file(path: Path, words: WordSource | None) -> SynonymTable:
    """Run a Python file that defines `transformation` and, if it likes, `constraints`."""
    import_textattack()
    try:
        defined = runpy.run_path(str(path))
    except Exception as error:
        raise InputError(f"Running {path} failed ({brief(error)}). Correct the file.") from None
    if "transformation" not in defined:
        raise InputError(f"{path} must define `transformation`, a TextAttack word swap.")
    return table_of(defined["transformation"], defined.get("constraints", ()), path.name, words)


def table_of(
    transformation: Any, constraints: Sequence[Any], name: str, words: WordSource | None
) -> SynonymTable:
    textattack = import_textattack()
    swaps = list(_word_swaps(transformation))
    distance = textattack.constraints.semantics.WordEmbeddingDistance
    applied = [c for c in constraints if type(c) is distance and not c.cased]
    if ignored := [type(c).__name__ for c in constraints if c not in applied]:
        note(f"Not applying {', '.join(ignored)}: certificates also cover the swaps they forbid.")

    vocabularies = [_vocabulary(swap) for swap in swaps]
    asked = None
    if all(vocabulary is not None for vocabulary in vocabularies):
        spellings = sorted({w for v in vocabularies for w in v or () if w == w.lower()})
    elif words is None:
        raise InputError(
            f"{name} can only be asked about particular words. Give texts with --data, or --word."
        )
    else:
        spellings = sorted(asked := frozenset(words()))

    entries, altered = [], set()
    for word in spellings:
        offered = [new for swap in swaps for new in _ask(swap, word, as_stored=asked is None)]
        kept = [new for new in offered if all(_allows(c, word, new) for c in applied)]
        entries.append((word, kept))
        if asked is not None and any(recase(new, word).lower() != new.lower() for new in kept):
            altered.add(word.lower())
    table = SynonymTable.build(name, entries, strict=False)
    return replace(table, asked=asked, uncovered=table.uncovered | altered)


def _word_swaps(transformation: Any) -> Iterator[Any]:
    """The swaps that make up a transformation, if each looks at one word and nothing else."""
    known = import_textattack().transformations
    kind = type(transformation)
    if kind is known.CompositeTransformation:
        for part in transformation.transformations:
            yield from _word_swaps(part)
        return
    if not isinstance(transformation, known.WordSwap) or any(
        getattr(kind, method) is not getattr(known.WordSwap, method)
        for method in ("_get_transformations", "__call__")
    ):
        raise InputError(
            f"{kind.__name__} may depend on a word's context, so no table can cover it. Use a "
            "WordSwap that defines _get_replacement_words(word) and nothing else."
        )
    if not transformation.deterministic:
        raise _random(transformation)
    yield transformation


def _random(swap: Any) -> InputError:
    return InputError(
        f"{type(swap).__name__} is random, so no table can cover it. "
        "Use one that gives all of a word's replacements every time."
    )


def _vocabulary(swap: Any) -> Iterable[str] | None:
    """Every word that a stock embedding swap knows. Of any other swap that cannot be known."""
    textattack = import_textattack()
    if type(swap) is not textattack.transformations.WordSwapEmbedding:
        return None
    if type(swap.embedding) is textattack.shared.WordEmbedding:
        if swap.embedding.nn_matrix is None:
            raise InputError(
                "TextAttack's WordEmbedding cannot swap without an nn_matrix. Pass one."
            )
        return swap.embedding._word2index
    if type(swap.embedding) is textattack.shared.GensimWordEmbedding:
        return swap.embedding.keyed_vectors.key_to_index
    return None


def _ask(swap: Any, word: str, as_stored: bool) -> list[str]:
    try:
        if as_stored:  # Before re-casing, which the threat model does for each spelling.
            embedding = swap.embedding
            near = embedding.nearest_neighbours(embedding.word2index(word), swap.max_candidates)
            return [embedding.index2word(index) for index in near]
        first, *again = (list(swap._get_replacement_words(word)) for _ in range(3))
    except Exception as error:
        if as_stored and isinstance(error, KeyError):
            return []
        raise InputError(
            f"{type(swap).__name__} failed on {excerpt(word)} ({brief(error)}). Correct it, or "
            "install the data that it needs."
        ) from None
    if any(set(answer) != set(first) for answer in again):
        raise _random(swap)
    return first


def _allows(constraint: Any, word: str, new: str) -> bool:
    """False only where a `WordEmbeddingDistance` forbids the swap however it is cased."""
    if new.upper().lower() != new.lower():
        return True
    try:
        pair = [constraint.embedding.word2index(w.lower()) for w in (word, new)]
    except KeyError:
        return bool(constraint.include_unknown_words)
    if constraint.min_cos_sim:
        return not constraint.get_cos_sim(*pair) < constraint.min_cos_sim
    return not constraint.get_mse_dist(*pair) > constraint.max_mse_dist
