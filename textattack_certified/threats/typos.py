"""Edits of one character in a word, as TextAttack's character swaps make them."""

from dataclasses import dataclass
from string import ascii_letters
from typing import Literal

from .words import fold_case

# TextAttack's neighbouring keys. The map is not symmetric: z has s, but s has no c.
_KEYS = (
    "q:was w:qeasd e:wsdfr r:edfgt t:rfghy y:tghju u:yhjki i:ujklo o:iklp p:ol a:qwszx s:qweadzx "
    "d:werfcxs f:ertgvcd g:rtyhbvd h:tyugjbn j:yuikmnh k:uiolmj l:iopk z:asx x:sdzc c:xdfv v:cfgb "
    "b:vghn n:bhjm m:njk"
)
KEYBOARD = dict(entry.split(":") for entry in _KEYS.split())


@dataclass(frozen=True)
class Edit:
    """One kind of edit, at every place in a word and with every letter that it could draw.

    Attributes:
        kind: `insert` writes a letter before a character, and `append` after the last one.
            `keyboard` substitutes a neighbouring key. `transpose` swaps two neighbours.
        skip_first: The first character is not edited, and nothing is inserted before it.
        skip_last: The same for the last character.
        letters: What `substitute`, `insert` and `append` may write.
        min_length: A shorter word is not edited in this way.
    """

    kind: Literal["substitute", "keyboard", "insert", "append", "delete", "transpose"]
    skip_first: bool = False
    skip_last: bool = False
    letters: str = ascii_letters
    min_length: int = 1

    def of(self, word: str) -> list[str]:
        """The edited strings. They may repeat, or equal the word. None of them is empty."""
        if len(word) < self.min_length:
            return []
        places = range(self.skip_first, len(word) - self.skip_last)
        cuts = [(word[:at], word[at], word[at + 1 :]) for at in places]
        letters = self.letters
        match self.kind:
            case "substitute":
                return [f"{head}{new}{tail}" for head, _, tail in cuts for new in letters]
            case "keyboard":
                return [f"{head}{new}{tail}" for head, old, tail in cuts for new in _keys_near(old)]
            case "insert":
                return [f"{head}{new}{old}{tail}" for head, old, tail in cuts for new in letters]
            case "append":
                return [word + new for new in letters]
            case "delete":
                return [head + tail for head, _, tail in cuts if head or tail]
            case "transpose":
                return [f"{head}{tail[0]}{old}{tail[1:]}" for head, old, tail in cuts[:-1]]
        raise ValueError(f"there is no edit {self.kind!r}")


def _keys_near(character: str) -> str:
    keys = KEYBOARD.get(fold_case(character), "")
    return keys.upper() if character.isupper() else keys


def any_edit(letters: str = ascii_letters) -> tuple[Edit, ...]:
    """One edit of any kind, anywhere. Transpositions, which cost a distance of 2, come last."""
    return (
        Edit("delete"),
        Edit("substitute", letters=letters),
        Edit("insert", letters=letters),
        Edit("append", letters=letters),
        Edit("transpose"),
    )
