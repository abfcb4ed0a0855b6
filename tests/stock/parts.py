"""Stock TextAttack recipes without their downloads, and texts and models to try them on."""

import pickle
import random
from contextlib import ExitStack
from importlib import import_module
from pydoc import locate
from string import ascii_lowercase
from unittest.mock import patch

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.stock.named import load_threat
from textattack_certified.textcnn.model import TextCNN
from textattack_certified.textcnn.proofs.vocabulary import Corrections
from textattack_certified.textcnn.reading import IndexedVocabulary
from textattack_certified.threats.typos import any_edit

from ..toys import KNOWN, keyword_model, random_model

# WordNet has `Dr.` for doctor and `Mr.` for mister, and answers for `mice` and `running`.
AWKWARD = [
    *["good", "bad", "fine", "film", "plot", "doctor", "dr", "mice", "running", "mister"],
    *["the", "not", "very", "i", "a", "no", "don't", "it's", "o'clock", "a'b", "well-made"],
    *["x-ray", "a-1", "e_mail", "a@b", "3", "10", "1990s", "mp3", "café", "naïve", "straße"],
    *["\u0130stanbul", "\u212aelvin", "cafe\u0301", "split", "spli", "`hi`", "\u03a3\u03a3"],
]
GAPS = [" ", " ", " ", ", ", ". ", "! ", " '", "' ", "/", "\n", " -- ", "\u2019", "_ ", " (", ">"]
# The recipes' parts that need downloads. All of them only remove candidates.
_FILTERS = (
    "Google1BillionWordsLanguageModel",
    "LearningToWriteLanguageModel",
    "PartOfSpeech",
    "UniversalSentenceEncoder",
)
EMBEDDED = [*AWKWARD[:24], "café", "straße", "nice", "poor", "SPLIT", "u.s.", "bad.", "Film"]
EMBEDDED += [f"word{number}" for number in range(30)]


def threat_or_skip(name):
    try:
        return load_threat(name)
    except tac.InputError as error:
        if "nltk.downloader" not in str(error):
            raise
        pytest.skip(str(error))


def awkward_text(rng, most=6):
    cases = [str, str, str, str.upper, str.capitalize, lambda word: word[0] + word[1:].upper()]
    words = [rng.choice(cases)(rng.choice(AWKWARD)) for _ in range(rng.randint(1, most))]
    if rng.random() < 0.12:
        marker = rng.choice(["<SPLIT>", "<SPLI>", "<SPLTI>", "<SPLIt>", "<GOOD>", "\u597d"])
        words.insert(rng.randrange(len(words)), marker)
    return "".join(word + rng.choice(GAPS) for word in words)


def any_wrapper():
    return tac.Model(keyword_model([], [], {})).wrapper()


def stock_recipe(name, wrapper=None):
    """As TextAttack builds it, but with a constraint that allows all for each of `_FILTERS`."""
    from textattack.attack_args import ATTACK_RECIPE_NAMES
    from textattack.constraints import Constraint

    class AllowsAll(Constraint):
        def _check_constraint(self, *_):
            return True

    recipe = locate(ATTACK_RECIPE_NAMES[name])
    module = import_module(recipe.__module__)
    with ExitStack() as stack:
        stack.enter_context(patch("nltk.download"))
        for each in set(_FILTERS) & set(vars(module)):
            stack.enter_context(patch.object(module, each, lambda **_: AllowsAll(True)))
        return recipe.build(wrapper or any_wrapper())


def write_embedding(folder):
    """The five files of TextAttack's `paragramcf`, for `EMBEDDED`."""
    vectors = np.random.default_rng(0).normal(size=(len(EMBEDDED), 3))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    folder.mkdir(parents=True)
    np.save(folder / "paragram.npy", vectors)
    distances = -vectors @ vectors.T
    for odd in ("u.s.", "bad."):  # A word that has such a neighbour is not covered, so few do.
        distances[:, EMBEDDED.index(odd)] = 2
        distances[EMBEDDED.index("mister"), EMBEDDED.index(odd)] = -0.99
    np.save(folder / "nn.npy", np.argsort(distances, axis=1))
    index = {word: number for number, word in enumerate(EMBEDDED)}
    empty = {number: {} for number in index.values()}
    for name, content in (("wordlist.pickle", index), ("mse_dist.p", empty), ("cos_sim.p", empty)):
        (folder / name).write_bytes(pickle.dumps(content))


def reading_model(seed, punctuation="!", corrects=True):
    """A random TextCNN that corrects the typos of a few of its words."""
    model = random_model(seed)
    corrected = tuple(random.Random(seed).sample(KNOWN[:-1], 6))
    corrections = Corrections(corrected, any_edit(ascii_lowercase)) if corrects else None
    vocabulary = IndexedVocabulary(KNOWN, corrections)
    return TextCNN(model.weights, vocabulary, model.labels, model.threat, punctuation)
