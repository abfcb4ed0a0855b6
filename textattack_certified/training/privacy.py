"""What stays out of a model's files: the user's folders, and the data's rare words.

Those may be passwords or surnames. The model reads one as it reads a word that it never met.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from ..support.arrays import Array
from ..support.huggingface import load_pretrained
from ..synonyms.graph import table_words
from ..synonyms.vectors import load_vectors
from ..threats import wordnet
from ..threats.joint import joined
from ..threats.model import ThreatModel
from ..threats.words import fold_case, splitter

# A word that fewer rows than this have is rare.
LEAST_ROWS = 5
# Data of a few texts, each repeated, has nothing else to learn from. So repeats do count for a word
# that more than this share of the distinct rows have.
_TELLING_SHARE = 0.1


def with_short_paths(source: Any) -> Any:
    """A recipe's value, with each path in it cut to its last part. Other names stay whole."""
    if isinstance(source, list):
        return list(map(with_short_paths, source))
    if not isinstance(source, str):
        return source
    prefix = match.group() if (match := re.match("hf:|encoder:", source)) else ""
    path = source.removeprefix(prefix)
    if "," in source and not os.path.exists(path):
        return ",".join(with_short_paths(part.strip()) for part in source.split(","))
    if os.path.isabs(path) or os.path.exists(path):
        path = os.path.basename(os.path.abspath(path))
    return prefix + path


def private_words(
    rows: Iterable[str], threat: ThreatModel, pretrained: str | Mapping[str, Array]
) -> frozenset[str]:
    """In lower case, the words that few rows have, and that no vocabulary from elsewhere knows.

    `pretrained` is a recipe's `vectors` or its `encoder`.
    """
    words, rare = _rare_words(rows, threat.marks)
    for attacker in without_words(threat, frozenset(rare)).attackers:
        rare -= table_words(attacker.table)
        if attacker.rules and (version := attacker.rules.wordnet):
            rare = {word for word in rare if not wordnet.synonyms(word, version)}
    if rare and pretrained != "random":
        rare -= _with_own_vector(pretrained, words | table_words(threat.table))
    return frozenset(rare)


def _rare_words(rows: Iterable[str], marks: bool) -> tuple[set[str], set[str]]:
    """All the rows' words, and the rare ones. Rows with the same words count as one."""
    # A transformation is asked about words as TextAttack splits them, whatever the model does.
    splitters = {splitter(), splitter(marks)}
    seen = set()
    with_repeats: Counter[str] = Counter()
    distinct: Counter[str] = Counter()
    for row in rows:
        tokens = set(chain.from_iterable(each.split(row) for each in splitters))
        words = frozenset(map(fold_case, tokens))
        with_repeats.update(words)
        if hash(words) not in seen:
            seen.add(hash(words))
            distinct.update(words)
    rare = {
        word
        for word, count in distinct.items()
        if (with_repeats[word] if count > _TELLING_SHARE * len(seen) else count) < LEAST_ROWS
    }
    return set(distinct), rare


def _with_own_vector(source: str | Mapping[str, Array], words: set[str]) -> set[str]:
    """A Hugging Face model has pieces for any word, so it knows only those that are one piece."""
    known, _ = load_vectors(source, words)
    if not isinstance(source, str) or source == "glove" or Path(source).is_file():
        return set(known)
    _, tokenizer = load_pretrained(source)
    pieces = tokenizer([f" {word}" for word in known], add_special_tokens=False)["input_ids"]
    return {
        word
        for word, ids in zip(known, pieces, strict=True)
        if len(ids) == 1 and tokenizer.decode(ids).strip() == word
    }


def without_words(threat: ThreatModel, private: frozenset[str]) -> ThreatModel:
    """The threat as if no transformation had been asked about these words.

    A text that has one of them is then not certified until the transformation is given again.
    """
    attackers = []
    for attacker in threat.attackers:
        table = attacker.table
        if table.asked is not None:
            listed = {*table.asked, *table.synonyms, *table.uncovered}
            gone = {word for word in listed if fold_case(word) in private}
            table = replace(
                table,
                synonyms={word: new for word, new in table.synonyms.items() if word not in gone},
                asked=table.asked - gone,
                uncovered=table.uncovered - gone,
            )
        attackers.append(replace(attacker, table=table))
    return joined(attackers)
