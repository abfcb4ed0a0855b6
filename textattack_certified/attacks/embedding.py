"""A synonym table served to TextAttack's stock `WordSwapEmbedding`."""

from textattack.shared import AbstractWordEmbedding
from textattack.transformations import WordSwapEmbedding

from ..threat.table import SynonymTable

_NO_VECTORS = "A synonym table has neighbours but no vectors, so it cannot measure distances."


class TableEmbedding(AbstractWordEmbedding):
    """A word's nearest neighbours are its synonyms. The word itself serves as its index."""

    def __init__(self, table: SynonymTable) -> None:
        self.table, self.name = table, table.name

    def word2index(self, word: str) -> str:
        if word not in self.table.synonyms:
            raise KeyError(word)
        return word

    def index2word(self, index: str) -> str:
        return index

    def nearest_neighbours(self, index: str, topn: int) -> tuple[str, ...]:
        return self.table.synonyms[index][:topn]

    def __getitem__(self, index: str) -> None:
        raise NotImplementedError(_NO_VECTORS)

    def get_mse_dist(self, a: str, b: str) -> float:
        raise NotImplementedError(_NO_VECTORS)

    def get_cos_sim(self, a: str, b: str) -> float:
        raise NotImplementedError(_NO_VECTORS)

    def extra_repr_keys(self) -> list[str]:
        return ["name"]


def word_swap(table: SynonymTable) -> WordSwapEmbedding:
    most = max(map(len, table.synonyms.values()), default=0)
    return WordSwapEmbedding(max_candidates=most, embedding=TableEmbedding(table))
