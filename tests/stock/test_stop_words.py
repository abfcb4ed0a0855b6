"""A certificate against a stock recipe holds under the stop words that the recipe finds here."""

import nltk.corpus
import pytest

import textattack_certified as tac
from textattack_certified.stock import stop_words
from textattack_certified.support import interop

from .parts import threat_or_skip


def model(texts):
    return [[0.9, 0.1] if "not" in text.split() else [0.1, 0.9] for text in texts]


@pytest.mark.parametrize(
    ("installed", "verdict"), [(None, "certified"), (frozenset(["it", "is"]), "falsified")]
)
def test_a_stored_threat_spares_no_word_that_the_installed_list_lacks(
    tmp_path, monkeypatch, installed, verdict
):
    options = {"bound": "exhaustive", "max_swaps": 1}
    threat = threat_or_skip("deepwordbug")
    first = tac.certify(model, ["it is not good"], threat=threat, out=tmp_path, **options)
    assert first[0].verdict == "certified"
    monkeypatch.setattr(stop_words, "installed", lambda: installed)
    again = tac.certify(model, ["it is not good"], threat=tmp_path, **options)
    assert again[0].verdict == verdict
    assert tac.check(again, model=model).confirmed.total() == 1


def test_the_empty_list_that_lets_textattack_start_is_gone_afterwards(monkeypatch):
    missing = nltk.corpus.LazyCorpusLoader("no-such-corpus", nltk.corpus.WordListCorpusReader, ".*")
    monkeypatch.setattr(nltk.corpus, "stopwords", missing)
    with interop._stop_words_optional():
        assert nltk.corpus.stopwords.words("english") == []
    assert stop_words.installed() is None
