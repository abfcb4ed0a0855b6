"""A TextCNN is its stored weights evaluated in float64. This file is that definition.

embedding -> project -> ReLU -> filters -> ReLU -> max over positions -> hidden -> ReLU -> output
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...support.arrays import Array

LAYERS = ("project", "filters", "hidden", "output")
# For each position of a text, the rows of the embedding that can stand there.
Choices = Sequence[tuple[int, ...]]


def relu(values: Array) -> Array:
    return np.maximum(values, 0)


class Network:
    """The convolution is written word by word, since a swap changes one word.

    A filter's output at a position is its bias plus one *term* from each word of its window. A word
    lies in several windows, so it has terms [reach, features]. Here `reach` is the greatest width,
    and a feature is one filter of any width. Row j of the terms of the word at position p goes to
    position p + j - `back`.

    Attributes:
        filters: [reach, features, projection]. Times a word's vector, it gives that word's terms.
    """

    def __init__(self, tensors: Mapping[str, Array], widths: Sequence[int]) -> None:
        self.embedding = tensors["embedding"]
        self.weight = {name: tensors[f"{name}.weight"].astype(np.float64) for name in LAYERS}
        self.bias = {name: tensors[f"{name}.bias"].astype(np.float64) for name in LAYERS}
        self.widths = widths
        self.back = max(widths) // 2
        # The stored matrix has a row for each width, offset and filter, in that order. A window of
        # width w at position t starts at t - (w - 1) // 2. Narrow filters are padded with zeros.
        blocks = iter(np.split(self.weight["filters"], sum(widths)))
        size = len(self.bias["filters"]) // len(widths)
        self.filters = np.zeros((max(widths), size * len(widths), len(self.bias["project"])))
        for index, width in enumerate(widths):
            for offset in range(width):
                row = self.back + (width - 1) // 2 - offset
                self.filters[row, index * size : (index + 1) * size] = next(blocks)

    def layer(self, name: str, inputs: Array) -> Array:
        return inputs @ self.weight[name].T + self.bias[name]

    def vectors(self, rows: Sequence[int]) -> Array:
        """[words, projection]: what the filters read for these rows of the embedding."""
        return relu(self.layer("project", self.embedding[list(rows)].astype(np.float64)))

    def terms(self, vectors: Array) -> Array:
        """[words, reach, features] from [words, projection]."""
        return np.tensordot(vectors, self.filters, axes=(1, 2))

    def convolve(self, terms: Sequence[Array] | Array) -> Array:
        """[positions, features] from each position's terms. Beyond the text there are none."""
        reach = max(self.widths)
        sums = np.tile(self.bias["filters"], (len(terms) + reach, 1))
        for position, word_terms in enumerate(terms):
            sums[position : position + reach] += word_terms
        return sums[self.back : self.back + len(terms)]

    def logits(self, rows: Sequence[int]) -> Array:
        """[classes] for one text, which is given as a row of the embedding for each token."""
        distinct = list(set(rows))
        terms = dict(zip(distinct, self.terms(self.vectors(distinct)), strict=True))
        features = pool(self.convolve([terms[row] for row in rows]))
        return self.layer("output", relu(self.layer("hidden", features)))


def at_threshold(tensors: Mapping[str, Array], flag: int, probability: float) -> dict[str, Array]:
    """The weights of two classes, in which `flag` leads just where it had that probability."""
    first, second = tensors["output.bias"].astype(np.float64)
    shift = np.log(probability / (1 - probability)) * (1 if flag else -1)
    return {**tensors, "output.bias": np.array([first + shift, second])}


def pool(sums: Array) -> Array:
    """[features]: the ReLU, and then the maximum over positions. An empty text pools to zero.

    It never falls when an input rises, so it turns bounds on its inputs into bounds on its outputs.
    """
    return sums.max(axis=0, initial=0)


def allowance(network: Network) -> float:
    """The most that rounding can move a margin or a bound on it. Not finite if a weight is not.

    A sum of n rounded products is off by at most about n * 2**-53 times the sum of their sizes, in
    any order (Higham, Accuracy and Stability of Numerical Algorithms, section 3.1). ReLU, minimum
    and maximum enlarge no error. So a margin is off by at most the layers' summed n, times 2**-53,
    times twice the largest logit of the network run on absolute values. Radii and chords enlarge
    the sizes, and the model's own evaluation errs too: a factor of 32 covers them.
    """
    sizes = {"embedding": np.abs(network.embedding).max(axis=0, keepdims=True)}
    for name in LAYERS:
        sizes[f"{name}.weight"] = np.abs(network.weight[name])
        sizes[f"{name}.bias"] = np.abs(network.bias[name]) + 1e-25  # This covers underflow.
    # One word that is as large as any in each dimension, repeated to fill the widest window.
    with np.errstate(all="ignore"):
        largest = Network(sizes, network.widths).logits([0] * max(network.widths)).max()
    lengths = sum(weight.shape[1] for weight in network.weight.values())
    summands = lengths + 2 * len(network.weight["filters"]) + 16
    return float(32 * summands * 2.0**-53 * 2 * largest)
