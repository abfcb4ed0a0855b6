"""Serves the model.onnx beside this file. It needs onnxruntime alone.

    import predictor
    predictor.predict(["A good film", "A dull plot"])

The model's certificates hold for these answers: texts are read by the same rules, and the same
weights are evaluated in float64. Pass texts as they are. A certificate says nothing about what
cleaning or cutting a text would do, or about the model in a lower precision.
"""

import json
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from ...threats.typos import Edit, any_edit
from ...threats.words import fold_case

UNKNOWN = 0


class Predictor:
    """A token is read in lower case: as itself, else as a word that it is a typo of, else as 0."""

    def __init__(self, path: str | Path) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        metadata = self._session.get_modelmeta().custom_metadata_map
        stored = {key: json.loads(value) for key, value in metadata.items()}
        self.labels = stored["labels"]
        self.fingerprint = stored["fingerprint"]
        self.split = re.compile(stored["token_pattern"]).findall
        self._known = {word: row for row, word in enumerate(stored["words"], UNKNOWN + 1)}
        corrected = stored["corrections"]["words"]
        self._rank = {word: rank for rank, word in enumerate(corrected)}
        self._edits = [Edit(**edit) for edit in stored["corrections"]["edits"]]
        self._undoing = any_edit("".join(set("".join(corrected))))
        self._longest = max(map(len, corrected), default=-1) + 1
        self.row = lru_cache(maxsize=100_000)(self._row)

    def _row(self, token: str) -> int:
        """Of several words that a typo could stand for, the one listed first wins."""
        token = fold_case(token)
        if token in self._known or len(token) > self._longest:
            return self._known.get(token, UNKNOWN)
        near = {word for edit in self._undoing for word in edit.of(token)}
        for word in sorted(near & self._rank.keys(), key=self._rank.__getitem__):
            if any(token in edit.of(word) for edit in self._edits):
                return self._known[word]
        return UNKNOWN

    def logits(self, texts: Iterable[str]) -> np.ndarray:
        """[texts, classes]. Each text is run alone, so the others do not affect its answer."""
        if isinstance(texts, str):
            raise TypeError("Give a list of texts, such as [text].")
        found = []
        for text in texts:
            rows = np.fromiter(map(self.row, self.split(text)), np.int64)
            found.append(self._session.run(None, {"rows": rows})[0])
        return np.reshape(found, (len(found), len(self.labels)))


@cache
def load() -> Predictor:
    """The model. The first call reads its file, so a server may make that call as it starts."""
    return Predictor(Path(__file__).with_name("model.onnx"))


def predict(texts: Iterable[str]) -> list[Any]:
    """The label of each text."""
    return [load().labels[best] for best in load().logits(texts).argmax(axis=1)]


def predict_proba(texts: Iterable[str]) -> np.ndarray:
    """[texts, classes]: probabilities, in the order of `load().labels`."""
    logits = load().logits(texts)
    scores = np.exp(logits - logits.max(axis=1, keepdims=True))
    return scores / scores.sum(axis=1, keepdims=True)
