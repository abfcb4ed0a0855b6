"""One GPU against the CPU: their verdicts, and the speed of training, bounds, votes and an audit.

Nothing is downloaded. The texts are random, and the transformer starts from random weights. Without
a GPU, the same code runs at a small size on the CPU. The exit status is 1 if the two disagree.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
import transformers

import textattack_certified as tac
from textattack_certified.textcnn.kernels.network import TorchNetwork

from .common import seconds, show


class Size(NamedTuple):
    words: int
    reviews: int
    review_words: int
    sentences: int
    layers: int
    width: int
    votes: int


# IMDB's size, and BERT base's.
FULL = Size(16_000, 25_000, 230, 4_000, 12, 768, 5_000)
SMALL = Size(400, 600, 40, 300, 1, 64, 300)
SENTENCE_WORDS = 12
COMPARED_SENTENCES = 8
COMPARED_VOTES = 100
SYNONYMS = 4


class Corpus:
    """Words come in groups of synonyms. A text's class tilts it towards even or odd groups."""

    def __init__(self, size: Size) -> None:
        spellings = map("".join, product(ascii_lowercase, repeat=3))
        self.words = np.array(list(islice(spellings, size.words)))
        groups = self.words.reshape(-1, SYNONYMS).tolist()
        self.table = {word: [x for x in group if x != word] for group in groups for word in group}
        self._rng = np.random.default_rng(0)

    def rows(self, count: int, length: int) -> list[tuple[str, int]]:
        group = np.arange(len(self.words)) // SYNONYMS
        rows = []
        for label in (0, 1):
            weights = np.where(group % 2 == label, 1 + 8 / length**0.5, 1) / (1 + group)
            drawn = self._rng.choice(self.words, (count // 2, length), p=weights / weights.sum())
            rows += [(" ".join(words), label) for words in drawn]
        return rows


def save_bert(folder: Path, corpus: Corpus, size: Size) -> None:
    folder.mkdir()
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *corpus.words]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    transformers.BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=size.width,
        num_hidden_layers=size.layers,
        num_attention_heads=size.width // 64,
        intermediate_size=4 * size.width,
    )
    torch.manual_seed(0)
    transformers.BertForSequenceClassification(config).save_pretrained(folder)


def compared(model: Any, rows: list, device: str, **options: Any) -> dict[str, Any]:
    """Certify on both. A text that one leaves `unknown` or `abstained` contradicts nothing."""
    found: dict[str, Any] = {}
    times = {}
    for each in ("cpu", device):

        def certify(data: list = rows, on: str = each) -> None:
            found[on] = tac.certify(model, data, device=on, progress=False, **options)

        certify(rows[:1])  # It compiles kernels, and moves the model.
        times[each] = seconds(certify)
    pairs = [(x.verdict, y.verdict) for x, y in zip(*found.values(), strict=True)]
    different = [set(pair) for pair in pairs if pair[0] != pair[1]]
    return {
        "seconds": times[device],
        "cpu_seconds": times["cpu"],
        "verdicts": Counter(verdict for _, verdict in pairs),
        "other_verdicts": len(different),
        "contradictions": sum(pair.isdisjoint({"unknown", "abstained"}) for pair in different),
    }


def textcnn(folder: Path, corpus: Corpus, size: Size, device: str) -> Iterator[dict[str, Any]]:
    rows = corpus.rows(size.reviews, size.review_words)
    options = {"synonyms": corpus.table, "vectors": "random", "epochs": 3, "eibc_steps": 200}
    options |= {"data": rows, "progress": False}
    on_cpu = tac.train("eibc-ibp", out=folder / "cpu", device="cpu", **options)
    with patch.object(TorchNetwork, "uses_kernels", False):  # As on any GPU.
        model = tac.train("eibc-ibp", out=folder / "device", device=device, **options)
    epoch, cpu_epoch = model.history[-1], on_cpu.history[-1]
    yield {
        "part": "a TextCNN's epoch",
        "seconds": epoch["seconds"],
        "cpu_seconds": cpu_epoch["seconds"],
        "held_out_certified": epoch["certified_accuracy"],
        "cpu_held_out_certified": cpu_epoch["certified_accuracy"],
    }
    rows = corpus.rows(size.reviews // 5, size.review_words)
    for bound in ("ibp", "window", "exact"):
        figures = compared(model, rows, device, bound=bound)
        # Both work in float64, so no verdict may differ.
        yield {"part": f"the bound {bound}", **figures, "contradictions": figures["other_verdicts"]}


def transformer(folder: Path, corpus: Corpus, size: Size, device: str) -> Iterator[dict[str, Any]]:
    bert = folder / "bert"
    save_bert(bert, corpus, size)
    options = {"synonyms": corpus.table, "encoder": str(bert), "epochs": 2, "held_out": 0}
    options |= {"data": corpus.rows(size.sentences, SENTENCE_WORDS), "progress": False}
    rows = corpus.rows(COMPARED_SENTENCES, SENTENCE_WORDS)
    for recipe in ("unit-substitution", "unit-gaussian"):
        model = tac.train(recipe, out=folder / recipe, device=device, **options)
        yield {"part": f"{recipe}'s epoch", "seconds": model.history[-1]["seconds"]}
        figures = compared(model, rows, device, votes=COMPARED_VOTES)
        took = seconds(lambda model=model: model.certify(rows[0][0], votes=size.votes))
        yield {"part": f"{recipe}'s votes", **figures, "votes_a_second": size.votes / took}
    audit = {"bound": "exhaustive", "max_swaps": 1, "synonyms": corpus.table}
    yield {"part": "a one-swap audit", **compared(tac.load(f"hf:{bert}"), rows, device, **audit)}


def run(size: Size, device: str) -> int:
    """Print each part's figures, and count the verdicts that contradict the CPU's."""
    corpus = Corpus(size)
    contradictions = 0
    with TemporaryDirectory() as folder:
        for family in (textcnn, transformer):
            for figures in family(Path(folder), corpus, size, device):
                show(device=device, **figures)
                contradictions += figures.get("contradictions", 0)
    return contradictions


def main() -> None:
    if torch.cuda.is_available():
        where = f"This ran on {torch.cuda.get_device_name()}"
        contradictions = run(FULL, "cuda")
    else:
        where = "There is no GPU, so this ran small and on the CPU, and says nothing of a GPU"
        contradictions = run(SMALL, "cpu:0")
    print(f"{where}. {contradictions} verdicts contradict the CPU's.")
    sys.exit(bool(contradictions))


if __name__ == "__main__":
    main()
