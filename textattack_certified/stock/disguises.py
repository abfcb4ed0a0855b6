"""The names `hidden-characters`, `evasion` and `evasion+THREAT`."""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from ..support.errors import InputError, excerpt
from ..threats.evasion.model import (
    EVASION,
    HIDDEN_CHARACTERS,
    CharacterTables,
    Disguise,
    Evasion,
    HiddenCharacters,
    disguised,
)
from ..threats.model import ThreatModel

DISGUISES = (EVASION, HIDDEN_CHARACTERS)
MAX_EDITS = 100
_EDITS = re.compile(r"edits-([0-9]{1,9})")


def is_disguise(name: str) -> bool:
    """Whether it names a disguise, or the edits that come with one."""
    return name in DISGUISES or bool(_EDITS.fullmatch(name))


def word_changes_of(source: Any) -> Any:
    """What follows `evasion+`. Any other source is itself."""
    if isinstance(source, str) and not os.path.isfile(source):
        return re.sub(rf"^{EVASION}\s*\+\s*", "", source)
    return source


def named_disguise(
    source: Any, own: ThreatModel | None, load: Callable[[str], ThreatModel]
) -> Disguise | None:
    """None for any other source. A model's `own` threat lends its tables of characters."""
    if not isinstance(source, str):
        return None
    changes = word_changes_of(source)
    if changes == source and source not in DISGUISES:
        if _EDITS.fullmatch(source) and not os.path.exists(source):
            raise InputError(f"{source} comes with disguise. Write --threat {EVASION}+{source}.")
        return None
    characters = own.characters if isinstance(own, Disguise) else installed_characters()
    if changes == source:
        return disguised(Evasion if source == EVASION else HiddenCharacters, characters)
    if edits := _EDITS.fullmatch(changes):
        if not 1 <= int(edits[1]) <= MAX_EDITS:
            raise InputError(f"The K of edits-K is from 1 to {MAX_EDITS}, and not {edits[1]}.")
        return disguised(Evasion, characters, edits=int(edits[1]))
    words = load(changes) if changes else None
    if words is None or words.disguises or len(words.attackers) > 1:
        raise InputError(
            f"{excerpt(source)} is no threat. After {EVASION}+ comes one kind of word change: "
            "a synonym table, typos, a recipe such as pwws, or edits-K, as in edits-1."
        )
    return disguised(Evasion, characters, words)


@cache
def installed_characters() -> CharacterTables:
    from ..threats.evasion.lookalikes import installed_normaliser, installed_skeletons

    return CharacterTables(
        {"skeletons": installed_skeletons().content, "normaliser": installed_normaliser().content}
    )
