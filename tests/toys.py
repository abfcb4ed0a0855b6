"""Small models, tables and texts, and slow but obvious ways to get the truth about them."""

import itertools
import random
import subprocess
import sys
from pathlib import Path

import numpy as np

from textattack_certified.labels import Labels
from textattack_certified.models.saving import save_model
from textattack_certified.synonyms.entries import build_table
from textattack_certified.textcnn.kernels.shape import Convolutions
from textattack_certified.textcnn.kernels.weights import Weights
from textattack_certified.textcnn.model import TextCNN
from textattack_certified.textcnn.reading import IndexedVocabulary
from textattack_certified.threats.model import ThreatModel
from textattack_certified.threats.words import substitute

# "straße" comes back from upper case as "strasse". The last three words have no vector.
KNOWN = ["good", "bad", "fine", "film", "plot", "don't", "well-made", "straße", "strasse", "i", "!"]
WORDS = [*KNOWN[:-1], "zork", "quux", "blorb"]
GAPS = [" ", " ", ", ", "! ", " '", "/", "\n", " -- ", "\u2019"]
# Few and plain enough for a random one-layer transformer to learn in seconds.
PLAIN_REVIEWS = [
    (frame.format(word) + end, label)
    for end in ["", ".", "!"] * 8
    for frame in ("the film is {}", "a {} film", "what a {} plot", "{}", "this story was very {}")
    for label, words in (("positive", "good great lovely"), ("negative", "bad awful dull"))
    for word in words.split()
]
BIN = Path(sys.executable).parent
COMMAND = [sys.executable, "-m", "textattack_certified"]


def random_table(rng):
    entries = [(word, rng.sample(WORDS, rng.choice([0, 1, 2, 3]))) for word in WORDS]
    return build_table("toy", entries)


def random_text(rng, most=6):
    case = [str, str, str.upper, str.capitalize, lambda word: word[0] + word[1:].upper()]
    words = [rng.choice(case)(rng.choice(WORDS)) for _ in range(rng.randint(0, most))]
    return "".join(word + rng.choice(GAPS) for word in words)


def model_from(tensors, shape, words, table, punctuation=""):
    weights = Weights(shape, {name: np.asarray(t, np.float32) for name, t in tensors.items()})
    labels = Labels(range(len(tensors["output.bias"])))
    return TextCNN(weights, IndexedVocabulary(words), labels, ThreatModel.of(table), punctuation)


def random_model(seed, classes=2):
    rng, normal = random.Random(seed), np.random.default_rng(seed).normal
    shape = Convolutions(rng.choice([(1,), (3,), (2, 3, 4), (1, 5)]), rng.choice([2, 5, 35]))
    size, projection, hidden = rng.choice([3, 6]), rng.choice([4, 33]), rng.choice([4, 9])
    tensors = {
        "embedding": normal(size=size) + rng.choice([0.1, 1]) * normal(size=(len(KNOWN) + 1, size))
    }
    for name, outputs, inputs, biases in (
        ("project", projection, size, projection),
        ("filters", shape.terms, projection, shape.features),
        ("hidden", hidden, shape.features, hidden),
        ("output", classes, hidden, classes),
    ):
        tensors[f"{name}.weight"] = normal(size=(outputs, inputs)) / inputs**0.5
        tensors[f"{name}.bias"] = normal(size=biases) * 0.2
    model = model_from(tensors, shape, KNOWN, random_table(rng), "!")
    # Centre the logits, so that every class occurs and swaps matter.
    tensors["output.bias"] -= np.mean(
        [slow_logits(model, random_text(rng)) for _ in range(8)], axis=0
    )
    return model_from(tensors, shape, KNOWN, model.threat.table, "!")


def slow_logits(model, text):
    """The definition of the model, in float64 and plain loops."""
    t = {name: array.astype(np.float64) for name, array in model.weights.tensors.items()}
    words, shape = model.vocabulary.words, model.weights.shape
    rows = [words.index(w.lower()) + 1 if w.lower() in words else 0 for w in model.tokens(text)]
    vectors = np.maximum(t["embedding"][rows] @ t["project.weight"].T + t["project.bias"], 0)
    blocks = iter(t["filters.weight"].reshape(-1, shape.filters, vectors.shape[1]))
    features = []
    for width, bias in zip(shape.widths, t["filters.bias"].reshape(-1, shape.filters), strict=True):
        padded = np.pad(vectors, (((width - 1) // 2, width // 2), (0, 0)))
        outputs = sum(padded[k : k + len(rows)] @ next(blocks).T for k in range(width)) + bias
        features.append(outputs.max(axis=0, initial=0))
    hidden = np.maximum(t["hidden.weight"] @ np.concatenate(features) + t["hidden.bias"], 0)
    return t["output.weight"] @ hidden + t["output.bias"]


def every_string(threat, text):
    spans = threat.words.spans(text)
    options = [threat.candidates(text[a:b]) for a, b in spans]
    most = len(spans) if threat.max_swaps is None else threat.max_swaps
    for swaps in range(most + 1):
        for places in itertools.combinations(range(len(spans)), swaps):
            for words in itertools.product(*(options[place] for place in places)):
                yield substitute(text, spans, dict(zip(places, words, strict=True)))


def worst_margin(model, threat, text, own):
    logits = np.array([slow_logits(model, string) for string in every_string(threat, text)])
    return (logits[:, own] - np.delete(logits, own, axis=1).max(axis=1)).min()


def tiny_encoder(folder, family, classes=None):
    """A random one-layer encoder whose vocabulary splits most words into several pieces."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    from textattack_certified.data.demo import demo_rows
    from textattack_certified.synonyms.transformations import spellings

    letters = "abcdefghijklmnopqrstuvwxyz"
    common = sorted({w.lower() for w in spellings(r["text"] for r in demo_rows("demo:train"))})
    pieces = [
        "[CLS]",
        "[PAD]",
        "[SEP]",
        "[UNK]",
        *".,!",
        *letters,
        *(f"##{c}" for c in letters),
        *common,
    ]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = (
        normalizers.Lowercase(),
        pre_tokenizers.BertPreTokenizer(),
    )
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token="[PAD]",
        model_max_length=38,
        model_input_names=["input_ids", "attention_mask"],
    ).save_pretrained(folder)

    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=40,
        pad_token_id=1,
        num_labels=classes or 2,
        **{"hidden_dim" if family == "distilbert" else "intermediate_size": 32},
    )
    torch.manual_seed(0)
    kind = transformers.AutoModelForSequenceClassification if classes else transformers.AutoModel
    kind.from_config(config).save_pretrained(folder)
    return str(folder)


def run(*command, **options):
    """Run a program that must succeed, and return all that it printed."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=900, **options
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr


def saved(model, folder):
    save_model(model, folder, {"history": []})
    return folder


def keyword_model(negative, others, table):
    """Class 0 if the text has a word of `negative`, and otherwise class 1."""
    words = [*negative, *others]
    tensors = {
        "embedding": [[0]] + [[float(word in negative)] for word in words],
        "output.weight": [[2], [0]],
        "output.bias": [0, 1],
    }
    for layer in ("project", "filters", "hidden"):
        tensors |= {f"{layer}.weight": [[1]], f"{layer}.bias": [0]}
    table = build_table("toy", table.items())
    return model_from(tensors, Convolutions((1,), 1), words, table)
