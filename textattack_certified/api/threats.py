"""What a threat does to words, and `normalise`, which undoes hidden characters."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..data.dataset import checked_text
from ..filter.predictor import MAX_CHARACTERS
from ..stock.choice import ThreatChoice, ThreatSource
from ..support.errors import InputError
from ..threats.evasion.lookalikes import installed_normaliser
from ..threats.model import ThreatModel
from ..threats.words import fold_case

if TYPE_CHECKING:
    from torch import Tensor


class Threat:
    """The words that an attacker may change, and what each may become. `threat` makes one.

    It is the threat model that training, certifying and `check` use. `threat=` takes it.

    Example:
        >>> tac.threat("starter")
        <Threat 'starter'>
    """

    def __init__(self, model: ThreatModel) -> None:
        self.threat_model = model

    def words(self, text: str) -> list[str]:
        """The text's words, split as TextAttack splits them.

        Example:
            >>> tac.threat("starter").words("It isn't good, is it?")
            ['It', "isn't", 'good', 'is', 'it']
        """
        return self.threat_model.words.split(checked_text(text))

    def candidates(self, word: str) -> list[str]:
        """Each string that may take the word's place, cased as the attacker writes it.

        Example:
            >>> tac.threat({"good": ["fine", "nice"]}).candidates("Good")
            ['Fine', 'Nice']
        """
        return self.threat_model.candidates(checked_text(word, "The word"))

    def neighbours(self, vocabulary: Iterable[str]) -> "tuple[Tensor, Tensor]":
        """Each word's candidates as rows of an embedding, in the form that `EIBCLoss` takes.

        Args:
            vocabulary: The words in the order of their rows. A candidate is looked up as it is and
                then in lower case. One that has no row is left out.

        Returns:
            `rows` and `mask`, both [words, k]. `embedding[rows]` is the loss's `synonyms`. Where a
            word has fewer than k neighbours, `mask` is False and `rows` has the word's own.

        Example:
            >>> rows, mask = tac.threat({"good": ["fine"]}).neighbours(["fine", "good"])
            >>> rows.tolist(), mask.tolist()
            ([[0], [0]], [[False], [True]])
        """
        import torch

        words = list(vocabulary)
        row_of = {word: row for row, word in enumerate(words)}
        listed = isinstance(vocabulary, Mapping) and set(map(type, vocabulary.values())) == {int}
        if isinstance(vocabulary, str) or (listed and vocabulary != row_of):
            raise InputError("Give the vocabulary as a list of words, in the order of their rows.")
        found = []
        for row, word in enumerate(words):
            own = (
                row_of.get(new, row_of.get(fold_case(new), row)) for new in self.candidates(word)
            )
            found.append(sorted(set(own) - {row}))
        counts = np.array(list(map(len, found)), np.int64)
        mask = np.arange(counts.max(initial=0)) < counts[:, None]
        rows = np.indices(mask.shape, np.int64)[0]
        rows[mask] = [row for own in found for row in own]
        return torch.from_numpy(rows), torch.from_numpy(mask)

    def __repr__(self) -> str:
        return f"<Threat {self.threat_model.name!r}>"


def threat(source: ThreatSource, *, max_swaps: int | None = None) -> Threat:
    """A threat of changed words, to try an idea of your own against.

    Args:
        source: Anything that `certify` takes as `threat`, or a model's folder for its own. Of
            several attackers, a word has the candidates of all.
        max_swaps: Its cap, for when you pass it on as `threat=`.

    Example:
        >>> "godo" in tac.threat("typos").candidates("good")
        True
    """
    model = ThreatChoice(source, max_swaps=max_swaps).resolve()
    if any(attacker.disguises for attacker in model.attackers):
        raise InputError(
            f"{model.name} disguises whole texts, in more ways than can be listed. Give a threat "
            "that swaps words, such as jia2019 or typos."
        )
    return Threat(model)


def normalise(text: str) -> str:
    """Undo hidden characters. Printable ASCII stays as it is.

    Invisible characters are dropped, backspaces and overrides are carried out, text that is hidden
    in tag characters or variation selectors is spelled out, and look-alikes and styled letters
    become ASCII. Every string of the threat `hidden-characters` gives the same result as the text
    itself, so no such string changes the answer of a deterministic model that reads the result.

    It is for models of text in the Latin script, whose accents it keeps. In any other script, the
    letters that look like Latin ones become those.

    Args:
        text: The text, of at most 16 million characters.

    Example:
        >>> tac.normalise("fr\\u200bее ｐｒｉｚｅx\\b")
        'free prize'
    """
    return installed_normaliser()(checked_text(text, longest=MAX_CHARACTERS))
