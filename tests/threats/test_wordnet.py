"""WordNet and the stop words are found and read as NLTK finds and reads them."""

import json
import os
import random
import sys
import warnings
import zipfile

import nltk.corpus
import pytest

from textattack_certified.threats import wordnet
from textattack_certified.threats.words import splitter

from ..stock.parts import threat_or_skip
from ..toys import run


def test_every_kind_of_word_has_the_synonyms_that_nltk_gives():
    fingerprint = threat_or_skip("wordnet").rules.wordnet
    theirs = nltk.corpus.wordnet
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns that it has no other languages.
        theirs.ensure_loaded()
    assert theirs.MORPHOLOGICAL_SUBSTITUTIONS == wordnet._ENDINGS
    lemmas = random.Random(0).sample(sorted(set(theirs.all_lemma_names())), 2500)
    endings = {pair for pairs in wordnet._ENDINGS.values() for pair in pairs}
    inflected = [x.removesuffix(new) + old for x in lemmas for old, new in endings]
    irregular = [word for forms in theirs._exception_map.values() for word in forms]
    for word in [*lemmas, *inflected, *irregular, "dogsss", "Galore", "s", "1", ""]:
        names = {name for sense in theirs.synsets(word) for name in sense.lemma_names()}
        words = [name for name in names if "_" not in name and len(splitter().split(name)) == 1]
        assert wordnet.synonyms(word, fingerprint) == tuple(sorted(words)), word


def test_wordnet_has_the_fingerprint_that_stored_threats_have():
    assert threat_or_skip("wordnet").rules.wordnet == "878e5418bfbd8c2c"


STOP_WORDS = """
import json, sys
from textattack_certified.stock import stop_words
from textattack_certified.threats import nltk_data

ours, folders, imported = stop_words.installed(), nltk_data.default_folders(), "nltk" in sys.modules
import nltk.corpus
assert folders == nltk.data.path and ours == set(nltk.corpus.stopwords.words("english"))
print(json.dumps([sorted(ours), imported]))
"""


@pytest.mark.parametrize(
    ("copies", "expected"),
    [
        (["folder"], [["a", "folder"], False]),
        (["zip"], [["a", "zip"], False]),
        (["zip", "folder"], [["a", "folder"], True]),
    ],
)
def test_nltk_is_imported_only_to_choose_between_copies(copies, expected, tmp_path):
    for kind in copies:
        corpora = tmp_path / kind / "corpora"
        corpora.mkdir(parents=True)
        if kind == "zip":
            with zipfile.ZipFile(corpora / "stopwords.zip", "w") as archive:
                archive.writestr("stopwords/", "")
                archive.writestr("stopwords/english", "a\r\n\r\nzip\r\n")
        else:
            (corpora / "stopwords").mkdir()
            (corpora / "stopwords" / "english").write_text("a\nfolder\n")
    folders = os.pathsep.join(str(tmp_path / kind) for kind in copies)
    variables = os.environ | {"NLTK_DATA": folders, "HOME": str(tmp_path)}
    program = f"import sys; sys.prefix = {str(tmp_path)!r}\n{STOP_WORDS}"
    printed = run(sys.executable, "-c", program, env=variables)
    assert json.loads(printed.splitlines()[-1]) == expected


def test_a_damaged_wordnet_is_named(tmp_path):
    (tmp_path / "corpora" / "wordnet").mkdir(parents=True)
    program = (
        f"import sys; sys.prefix = {str(tmp_path)!r}\n"
        "from textattack_certified.threats import wordnet\n"
        "try: wordnet.installed_fingerprint()\n"
        "except wordnet.InputError as error: print(error)"
    )
    variables = os.environ | {"NLTK_DATA": str(tmp_path), "HOME": str(tmp_path)}
    assert "damaged" in run(sys.executable, "-c", program, env=variables)
