"""A linear teacher, which labels the pieces of texts that a TextCNN is then trained on.

A max-pooled network soon learns its training texts by heart. Random pieces of them are new each
time, but a piece need not have its text's label. The teacher, which has seen the training rows and
nothing else, supplies one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from ...kernels.batch import offsets_of
from ...support.arrays import Array

_BUCKETS = 4_194_301  # A prime.
_LEAST_TEXTS = 4
_INVERSE_PENALTY = 10.0
_HASH_MULTIPLIER = 2_654_435_761
# Scores are multiplied by this, because the L2 penalty leaves the probabilities too near uniform.
_SHARPNESS = 1.5


class LinearTeacher:
    """Logistic regression on the TF-IDF of words and pairs of words, given as slots."""

    def __init__(self, texts: Sequence[Array], classes: Array, balanced: bool = False) -> None:
        found = _hashed(texts)
        least = min(_LEAST_TEXTS, 1 + len(texts) // 1000)
        common = np.bincount(found.indices, minlength=_BUCKETS) >= least
        self._column = np.where(common, np.cumsum(common), 0)
        self._columns = int(common.sum())
        counts = self._counts(found)
        self._weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
        with threadpool_limits(1):  # The same teacher, whatever the number of threads.
            weights = "balanced" if balanced else None
            self._linear = LogisticRegression(
                C=_INVERSE_PENALTY, max_iter=300, class_weight=weights
            )
            self._linear.fit(self._weighting.transform(counts), classes)

    def _counts(self, found: Any) -> Any:
        """The result of `_hashed`, cut down to the features that enough training texts have."""
        shape = (found.shape[0], self._columns + 1)  # Column 0 gathers the rare features.
        return csr_matrix((found.data, self._column[found.indices], found.indptr), shape)[:, 1:]

    @staticmethod
    def pieces(texts: Sequence[Array], least: float, rng: np.random.Generator) -> list[Array]:
        """From each text, a random span of at least the fraction `least` of its words."""
        lengths = np.array([len(text) for text in texts])
        sizes = np.ceil(rng.uniform(least, 1, len(texts)) * lengths).astype(int)
        starts = rng.integers(lengths - sizes + 1)
        return [
            text[start : start + size]
            for text, start, size in zip(texts, starts, sizes, strict=True)
        ]

    def probabilities(self, texts: Sequence[Array]) -> Array:
        """[texts, classes]."""
        features = self._weighting.transform(self._counts(_hashed(texts)))
        scores = self._linear.decision_function(features)
        if scores.ndim == 1:  # With two classes, scikit-learn gives only the difference.
            scores = np.stack([-scores, scores], axis=1) / 2
        return softmax(_SHARPNESS * scores, axis=1).astype(np.float32)


def _hashed(texts: Sequence[Array]) -> Any:
    """A sparse matrix [texts, buckets] of the counts of words and of pairs of words."""
    keys = []
    for text in texts:
        words = text.astype(np.int64)
        pairs = (words[:-1] + 1) * _HASH_MULTIPLIER + words[1:]
        keys.append(np.concatenate([words, pairs]))
    columns = np.concatenate(keys) % _BUCKETS
    found = csr_matrix(
        (np.ones(len(columns), np.float32), columns, offsets_of(keys)), (len(texts), _BUCKETS)
    )
    found.sum_duplicates()
    return found
