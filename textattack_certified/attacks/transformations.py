"""A threat model as a TextAttack transformation."""

from collections.abc import Hashable

from textattack.shared import AbstractWordEmbedding
from textattack.transformations import WordSwap, WordSwapEmbedding

from ..models.base import Classifier
from ..threats.model import ThreatModel
from ..threats.table import SynonymTable

_REMEMBERED_CHARACTERS = 20_000_000
_NO_VECTORS = "A synonym table has neighbours but no vectors, so it cannot measure distances."


class TableEmbedding(AbstractWordEmbedding):
    """A word's nearest neighbours are its synonyms. The word itself serves as its index."""

    def __init__(self, table: SynonymTable) -> None:
        self.table = table
        self.name = table.name

    def word2index(self, word: str) -> str:
        if not self.table.of(word):
            raise KeyError(word)
        return word

    def index2word(self, index: str) -> str:
        return index

    def nearest_neighbours(self, index: str, topn: int) -> tuple[str, ...]:
        return self.table.of(index)[:topn]

    def __getitem__(self, index: str) -> None:
        raise NotImplementedError(_NO_VECTORS)

    def get_mse_dist(self, a: str, b: str) -> float:
        raise NotImplementedError(_NO_VECTORS)

    def get_cos_sim(self, a: str, b: str) -> float:
        raise NotImplementedError(_NO_VECTORS)

    def extra_repr_keys(self) -> list[str]:
        return ["name"]


class SpelledSwap(WordSwap):
    """Gives a transformation's recorded answers again, exactly as they were spelled."""

    def __init__(self, table: SynonymTable) -> None:
        super().__init__()
        self.table = table

    def _get_replacement_words(self, word: str) -> list[str]:
        return list(self.table.of(word))


def word_swap(table: SynonymTable) -> WordSwap:
    """The stock `WordSwapEmbedding`, wherever its way of casing swaps is the table's."""
    if table.as_spelled:
        return SpelledSwap(table)
    most = max((len(table.of(key)) for key in table.synonyms), default=0)
    return WordSwapEmbedding(max_candidates=most, embedding=TableEmbedding(table))


class ThreatSwap(WordSwap):
    """Gives a word's candidates under a threat model that is more than a table.

    A word has hundreds of typos, and a TextCNN reads most of them alike. Given a `model`, one
    swap stands for all that share its reading, and none is given that reads as the word itself.
    """

    def __init__(self, threat: ThreatModel, model: Classifier | None = None) -> None:
        super().__init__()
        self.threat = threat
        self.name = threat.name
        self._model = model
        self._distinct: dict[str, list[str]] = {}
        self._characters = 0

    def _get_replacement_words(self, word: str) -> list[str]:
        if self._model is None:
            return self.threat.candidates(word)
        if word not in self._distinct:
            if self._characters > _REMEMBERED_CHARACTERS:
                self._distinct.clear()
                self._characters = 0
            first: dict[Hashable, str] = {}
            for swap in (word, *self.threat.candidates(word)):
                first.setdefault(self._model.word_key(swap), swap)
            self._distinct[word] = list(first.values())[1:]
            self._characters += sum(map(len, first.values()))
        return self._distinct[word]

    def extra_repr_keys(self) -> list[str]:
        return ["name"]


def transformation_of(threat: ThreatModel, model: Classifier | None = None) -> WordSwap:
    if threat.is_table and not threat.table.is_turkish:
        return word_swap(threat.table)
    return ThreatSwap(threat, model)
