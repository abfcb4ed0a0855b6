"""The set of strings that a certificate speaks about."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, filterfalse
from typing import Any, ClassVar

from ..support.errors import InputError, excerpt
from ..support.files import fingerprint
from ..support.pairs import CHANGES, FIRST, SECOND, texts_of
from .rules import MAX_EDITED_LENGTH, Rules
from .swaps import Swap, fewest_swaps, swaps_between
from .table import SynonymTable
from .words import Splitter, fold_case, has_chinese, has_marks, recase, recase_turkish, splitter

# Raise this with any change that can alter a verdict for the same model, table and text, such as a
# fix of soundness. Records that were decided under another version are then decided again.
RULES_VERSION = 3
# How the reason starts when a text has a word that a transformation's table knows nothing about.
NEVER_ASKED = "the transformation was never asked about"
FIXED_TEXT = "it changes the text of the pair that the threat leaves alone"

_COLUMN_MARKER = "<SPLIT>"
_BRACKETED = re.compile(r"<([^\s<>]+)>")


@dataclass(frozen=True, eq=False)
class ThreatModel:
    """Any word may become one of its candidates, once, at up to `max_swaps` positions.

    They are its synonyms in `table` and what `rules` add, unless `rules` spare the word.
    With `marks`, combining marks stay inside words, where TextAttack would split at them.
    Over pairs, `change` says which of the two texts has `words`. The cap is for the whole pair.
    """

    # Whether the attacker also disguises characters. See `evasion/model.py`.
    disguises: ClassVar[bool] = False
    table: SynonymTable
    max_swaps: int | None = None
    marks: bool = False
    rules: Rules | None = None
    change: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        cap = self.max_swaps
        if cap is not None and (not isinstance(cap, int) or cap < 0):
            raise InputError(f"The cap on swaps must be a whole number, 0 or more, not {cap}.")

    @classmethod
    def of(cls, table: SynonymTable, max_swaps: int | None = None) -> "ThreatModel":
        return cls(table, max_swaps, table.needs_marks)

    @property
    def attackers(self) -> tuple["ThreatModel", ...]:
        """Those whom a text must survive one by one. Only a `JointThreat` has more than itself."""
        return (self,)

    @property
    def typo_rules(self) -> list[Rules]:
        """The rules of the attackers that make typos."""
        return [each.rules for each in self.attackers if each.rules and each.rules.edits]

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def is_table(self) -> bool:
        """Whether `table` and `max_swaps` say all that there is to say."""
        return self.rules is None

    @property
    def wordnet_rules(self) -> list[Rules]:
        """The rules of each attacker who may write WordNet's synonyms, which no table lists."""
        return [each.rules for each in self.attackers if each.rules and each.rules.wordnet]

    @property
    def chosen_cap(self) -> int | None:
        """The cap that the user asked for, which a recipe's own is not."""
        return None if self.rules and self.rules.max_swaps == self.max_swaps else self.max_swaps

    def capped(self, max_swaps: int | None) -> "ThreatModel":
        """The same with another cap, if one is given. A recipe's own cap can only be lowered."""
        if max_swaps is None or max_swaps == self.max_swaps:
            return self
        changed = replace(self, max_swaps=max_swaps)
        if self.rules and self.rules.max_swaps is not None and self.rules.max_swaps < max_swaps:
            return replace(self, max_swaps=self.rules.max_swaps)
        return changed

    def split_with(self, marks: bool) -> "ThreatModel":
        """The same for a model whose way of splitting words, which is part of it, is `marks`."""
        if self.table.needs_marks and not marks:
            raise InputError(
                f"{self.name} has words with combining marks, at which this model splits words. "
                "Train a model with that table."
            )
        return self if marks == self.marks else replace(self, marks=marks)

    def on_pairs(self, change: str) -> "ThreatModel":
        if change not in CHANGES:
            raise InputError(f"--change is one of {', '.join(CHANGES)}, and not {excerpt(change)}.")
        if self.disguises:
            raise InputError(f"{self.name} disguises one text, and cannot take pairs. Swap words.")
        return replace(self, change=change)

    def varied(self, table: SynonymTable | None, max_swaps: int | None) -> "ThreatModel":
        """The same way of splitting words, with another table or cap where one is given."""
        if table is None or (table is self.table and self.is_table):
            return self.capped(max_swaps)
        return ThreatModel(table, self.chosen_cap).split_with(self.marks).capped(max_swaps)

    @property
    def words(self) -> Splitter:
        if not self.change:
            return splitter(self.marks)
        from .pairs import pair_splitter  # Other runs need not trust this.

        return pair_splitter(self.marks, self.change)

    def splitter(self, punctuation: str) -> Splitter:
        """The same words, and each of these punctuation marks as a token that no swap changes."""
        return splitter(self.marks, punctuation)

    @cached_property
    def changes_fingerprint(self) -> str:
        """Of all that decides what a word may become."""
        changes = self.table.fingerprint
        if self.rules:
            changes = fingerprint([changes, self.rules.to_json()])
        return fingerprint([changes, self.change]) if self.change else changes

    def describe(self) -> dict[str, Any]:
        """The `threat_model` entry of a summary or of a model's config."""
        rule = "textattack+marks" if self.marks else "textattack"
        described: dict[str, Any] = {
            "table": self.name,
            "table_fingerprint": self.changes_fingerprint,
            "words": rule,
            "max_swaps": self.max_swaps,
            "fingerprint": fingerprint([rule, self.changes_fingerprint, self.max_swaps]),
        }
        if self.table.phrases_left_out:
            described["phrases_left_out"] = self.table.phrases_left_out
        if self.change:
            described["change"] = self.change
        if self.rules:
            described["rules"] = self.rules.describe()
        return described

    def more_to_store(self) -> dict[str, Any]:
        """What a folder needs of an attacker beside its table, its rules and its cap."""
        return {}

    def without_typos(self) -> "ThreatModel":
        """This one attacker, left with its swaps of whole words."""
        return replace(self, rules=self.rules and replace(self.rules, edits=()))

    def spares(self, token: str) -> bool:
        """Whether the attacker's rules leave this token alone."""
        return bool(self.rules and (self.rules.spares(token) or not self.words.is_word(token)))

    def can_change(self, word: str) -> bool:
        return self.max_swaps != 0 and bool(self.candidates(word, most=1))

    def candidates(self, word: str, most: int | None = None) -> list[str]:
        """What can be written in the place of the token `word`, cased as TextAttack cases it.

        `most` gives only the first so many. A long word has tens of thousands of typos.
        """
        if self.spares(word):
            return []
        found = self._synonyms(word)
        for changes in self.rules.changes(word) if self.rules else ():
            found += changes
            if most is not None and len(set(found)) > most:
                break
        distinct = dict.fromkeys(found)
        distinct.pop(word, None)
        return list(distinct)[:most]

    def _synonyms(self, word: str) -> list[str]:
        """An attack of TextAttack's looks a word up in lower case alone, and knows no Turkish."""
        table = self.table
        synonyms = table.synonyms.get(table.key(word), ()) if self.rules else table.of(word)
        if table.as_spelled or not synonyms:
            return list(synonyms)
        casers = (recase, recase_turkish) if table.is_turkish and not self.rules else (recase,)
        return [cased(new, word) for cased in casers for new in synonyms]

    def count(self, text: str, enough: float = math.inf) -> int:
        """How many strings the text stands for, itself included.

        If that is more than `enough`, so is the result, but it may fall short of the whole count.
        """
        sizes = []
        single_swaps = 0
        for word in self.words.split(text):
            if size := len(self.candidates(word)):
                sizes.append(size)
                single_swaps += size
            if single_swaps > enough:
                break
        if self.max_swaps is None or self.max_swaps >= len(sizes):
            return math.prod(n + 1 for n in sizes)
        # Entry k counts the strings with exactly k swaps among the words seen so far.
        with_swaps = [1] + [0] * self.max_swaps
        for n in sizes:
            for swaps in range(self.max_swaps, 0, -1):
                with_swaps[swaps] += n * with_swaps[swaps - 1]
        return sum(with_swaps)

    def swaps(self, original: str, changed: str) -> list[Swap] | None:
        """The fewest swaps that make `changed`, whatever the cap. None if no swaps make it."""
        swaps = swaps_between(original, changed, self.words)
        if swaps is not None and all(swap.new in self.candidates(swap.old) for swap in swaps):
            return swaps
        if self.rules is None:
            return None
        return fewest_swaps(original, changed, self.words, self.candidates)

    def violation(self, original: str, changed: str) -> str | None:
        """How `changed` leaves the threat model around `original`, or None if it lies inside."""
        swaps = self.swaps(original, changed)
        if swaps is None:
            for swap in swaps_between(original, changed, self.words) or ():
                if swap.new not in self.candidates(swap.old):
                    source = "in the table" if self.is_table else f"a change of {self.name}"
                    return f"{excerpt(swap.old)} -> {excerpt(swap.new)} is not {source}"
            fixed = {FIRST: 1, SECOND: 0}.get(self.change or "")
            if fixed is not None and texts_of(original)[fixed] != texts_of(changed)[fixed]:
                return FIXED_TEXT
            return "more than single words were changed"
        if self.max_swaps is not None and len(swaps) > self.max_swaps:
            return f"{len(swaps)} swaps are more than the cap of {self.max_swaps}"
        return self.beyond_distance(original, changed)

    def beyond_distance(self, original: str, changed: str) -> str | None:
        """How `changed` passes the attacker's limit on edit distance, if it has one and does."""
        limit = self.rules.max_distance if self.rules else None
        if limit is None:
            return None
        from rapidfuzz.distance import Levenshtein

        if (distance := Levenshtein.distance(original, changed)) > limit:
            return f"an edit distance of {distance} is more than the limit of {limit}"
        return None

    def reason_not_covered(self, text: str) -> str | None:
        """Why TextAttack might make strings of this text that word-for-word swaps do not cover.

        The reason is `reason_beyond_words`, or else one that holds for one of its words alone.
        """
        if reason := self.reason_beyond_words(text):
            return reason
        words = self.words.split(text)
        if self.rules and self.rules.edits and max(map(len, words), default=0) > MAX_EDITED_LENGTH:
            return f"the typos of a word of over {MAX_EDITED_LENGTH} characters are too many"
        if self._needs_each_word_checked(words):
            for word in words:
                if reason := self._reason_word_not_covered(word):
                    return reason
        return None

    def reason_beyond_words(self, text: str) -> str | None:
        """The part of `reason_not_covered` that is about the text as a whole."""
        if has_chinese(text):
            return "TextAttack segments texts with Chinese characters anew after each swap"
        if "<" in text and self._can_hold_marker(text):
            return f"TextAttack cuts a text short at {_COLUMN_MARKER}"
        if not self.marks and not self.rules and has_marks(text):
            for word in filter(has_marks, splitter(marks=True).split(text)):
                if self.table.of(word):
                    return (
                        f"{excerpt(word)} has synonyms, and is written with a combining accent, "
                        "at which it is split in two; save the texts in Unicode's form NFC"
                    )
        return None

    def _can_hold_marker(self, text: str) -> bool:
        if _COLUMN_MARKER in text:
            return True
        marker = _COLUMN_MARKER[1:-1]
        swaps = [new for word in _BRACKETED.findall(text) for new in self.candidates(word)]
        if self.table.asked is not None and not self.table.as_spelled:
            # A table of format 1 does not say how the transformation cased its answers.
            return fold_case(marker) in map(fold_case, swaps)
        return marker in swaps

    def _needs_each_word_checked(self, words: Sequence[str]) -> bool:
        """Most tables cover every word, and most texts have none of the exceptions."""
        if self.marks or self.table.asked is not None or self._counts_changed_words:
            return True
        if self.rules and self.rules.crossover:
            return True
        return not self._irregular.isdisjoint(chain.from_iterable(map(self.table.keys_of, words)))

    @property
    def _counts_changed_words(self) -> bool:
        """A recipe's cap counts words that differ, and `Dr` to `Dr.` keeps the word as it is."""
        return bool(self.rules and self.rules.wordnet and self.rules.max_swaps is not None)

    @cached_property
    def _irregular(self) -> frozenset[str]:
        """Keys whose swaps might not be single words: re-casing is only safe in ASCII."""
        entries = self.table.synonyms.items()
        non_ascii = {key for key, synonyms in entries if not "".join(synonyms).isascii()}
        return self.table.uncovered | non_ascii

    def _reason_word_not_covered(self, word: str) -> str | None:
        table = self.table
        if self._counts_changed_words and [word] in map(self.words.split, self.candidates(word)):
            return f"TextAttack's cap would not count a swap of {excerpt(word)}"
        if self.rules and self.rules.spares(word) and splitter().is_word(word):
            return None
        if self.rules and self.rules.crossover:
            for new in filterfalse(self.words.is_word, self.candidates(word)):
                return f"a crossover could tear apart the swap {excerpt(word)} -> {excerpt(new)}"
        if table.asked is not None and word not in table.asked:
            return f"{NEVER_ASKED} {excerpt(word)}; give its file to --synonyms"
        if not self._irregular.isdisjoint(table.keys_of(word)):
            stays_one_word = all(
                self.words.is_word(new) and not has_chinese(new) for new in self._synonyms(word)
            )
            if self._is_uncovered(word) or not stays_one_word:
                return f"a swap of {excerpt(word)} changes how the text splits into words"
        parts = splitter().split(word) if self.marks else [word]
        if parts != [word] and any(
            self.candidates(part, 1) or self._is_uncovered(part) for part in parts
        ):
            return f"TextAttack would swap a part of {excerpt(word)}"
        return None

    def _is_uncovered(self, word: str) -> bool:
        return not self.table.uncovered.isdisjoint(self.table.keys_of(word))
