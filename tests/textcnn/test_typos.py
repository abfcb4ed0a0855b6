"""A TextCNN under typos and WordNet: its corrections, its training, and its verdicts."""

import json
import random
import shutil
from string import ascii_lowercase

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.data.demo import demo_rows
from textattack_certified.results import read_records
from textattack_certified.results.figures import FigureCounter
from textattack_certified.stock.named import load_threat
from textattack_certified.textcnn.lexicon import Lexicon
from textattack_certified.textcnn.proofs.vocabulary import Corrections, Vocabulary
from textattack_certified.textcnn.reading import IndexedVocabulary
from textattack_certified.textcnn.training.attackers import Attackers, strongest
from textattack_certified.textcnn.training.corrections import choose_corrections
from textattack_certified.threats.typos import Edit, any_edit
from textattack_certified.training.recipe import load_recipe

from ..toys import keyword_model, saved

ROWS = [(row["text"], row["label"]) for row in demo_rows("demo:test")][:60]
EDITS = any_edit(ascii_lowercase)


def threat_or_skip(name):
    try:
        return load_threat(name)
    except tac.InputError as error:
        pytest.skip(str(error))


def test_a_token_is_itself_or_else_the_first_word_that_it_is_a_typo_of():
    words = ["first", "worst", "wrist", "don't"]
    vocabulary = IndexedVocabulary(words, Corrections(("worst", "first", "don't"), EDITS))
    tokens = ["FORST", "firts", "wrist", "wrisx", "dont", "worstt", "wrsot"]
    assert vocabulary.rows(tokens) == [2, 1, 3, 0, 4, 2, 0]


@pytest.mark.parametrize("seed", range(6))
def test_reading_one_token_equals_reading_from_the_list_of_all_typos(seed):
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices("abcA\u00e9'1", k=rng.randint(1, 4)))

    words = list(dict.fromkeys(word().lower() for _ in range(30)))
    inner = (Edit("insert", skip_first=True), Edit("keyboard"), Edit("delete", True, True))
    corrections = Corrections(tuple(rng.sample(words, 12)), EDITS if seed % 2 else inner)
    vocabulary = IndexedVocabulary(words, corrections)
    tokens = [word() for _ in range(400)]

    def defined_row(word):
        sources = (each for each in corrections.words if word in corrections.typos(each))
        read = word if word in words else next(sources, None)
        return 0 if read is None else words.index(read) + 1

    expected = [defined_row(token.lower()) for token in tokens]
    assert vocabulary.encode(tokens).tolist() == expected
    assert "_table" not in vars(vocabulary)  # Predicting never pays for the whole list.
    assert Vocabulary(words, corrections).rows(tokens) == expected
    assert any(vocabulary[token] and token.lower() not in words for token in tokens)


def test_a_telling_word_wins_its_typos_unless_they_can_be_forged():
    texts = [["awful", "lawful", "film"]] + [["awful", "worst", "film"]] * 30
    texts += [["first", "film"]] * 31
    classes = np.repeat([0, 1], 31)
    chosen = choose_corrections(texts, classes, load_threat("typos"), 10, left_out=set())
    assert chosen.words == ("awful", "film", "first", "worst", "lawful")


def test_each_attacker_gets_its_own_copy_of_a_text():
    vocabulary = IndexedVocabulary(["good", "food", "fine"])
    attackers = [load_threat("typos"), load_threat({"good": ["fine"]})]
    joint = Attackers(vocabulary, attackers, "")
    copies = joint.copies([joint.encode(["good", "fine"])])
    slots = joint.slots()
    for attacker, copy in zip(attackers, copies, strict=True):
        lexicon = Lexicon(vocabulary, attacker, "")
        for token, slot in zip(["good", "fine"], copy, strict=True):
            others = slots.others[slots.starts[slot] : slots.starts[slot + 1]]
            assert others.tolist() == sorted(lexicon.swap_rows(token).others)
    inner = load_threat("inner-typos")
    assert strongest([inner, *attackers], ["good", "fine"]) == attackers


@pytest.fixture(scope="module")
def hardened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typos") / "model"
    tac.train("demo", out=folder, threat="inner-typos,starter")
    return folder


def test_training_against_typos_makes_them_certifiable(hardened, robust):
    after = tac.certify(hardened, ROWS)
    before = tac.certify(robust, ROWS, threat="inner-typos,starter")
    assert after.certified_accuracy > 0.7 > 0.2 > before.certified_accuracy
    figures = after.summary["threats"]
    assert list(figures) == ["inner-typos", "starter"]
    assert after.certified_accuracy <= min(each["certified_accuracy"] for each in figures.values())
    broken = [record for record in before if record.verdict == "falsified"]
    assert {record.details["broken_by"] for record in broken} == {"inner-typos"}


def test_the_corrections_are_stored_with_the_model_and_used_by_the_wrapper(hardened):
    model = tac.load(hardened)
    clean, mistyped = model.wrapper()(["a terrible film", "a terrbile fiml"]).tolist()
    assert model.wrapper()(["a terrbile flim"]).tolist() == [clean] != [mistyped]
    assert json.loads((hardened / "config.json").read_text())["format_version"] == 2


def test_a_swap_that_adds_a_token_is_never_certified(tmp_path):
    threat = threat_or_skip("wordnet")
    model = keyword_model(["."], ["doctor"], {})
    model.punctuation = "."
    record = tac.load(saved(model, tmp_path)).certify("doctor", threat=threat)
    assert record.verdict == "unknown"
    assert "'Dr.'" in record.details["reason"]


def test_a_text_that_breaks_only_beyond_the_edit_distance_is_unknown(tmp_path):
    threat = threat_or_skip("deepwordbug")
    model = tac.load(saved(keyword_model(["awful"], [], {}), tmp_path))
    assert model.certify("awful " * 30, threat=threat).verdict == "falsified"
    beyond = model.certify("awful " * 31, threat=threat)
    assert beyond.verdict == "unknown"
    assert "distance of 31" in beyond.details["reason"]


def forge(folder, change):
    """Change the first falsified record, and make the summary agree. Returns its index."""
    lines = [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]
    forged = next(line for line in lines if line["verdict"] == "falsified")
    change(forged)
    (folder / "records.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    summary = json.loads((folder / "summary.json").read_text())
    summary |= FigureCounter(read_records(folder / "records.jsonl")).figures({"command": "certify"})
    (folder / "summary.json").write_text(json.dumps(summary))
    return forged["index"]


def certify_the_whole(line):
    line |= {"verdict": "certified", "counterexample": None, "proof": "window"}


def certify_each_part(line):
    for finding in line.get("threats", {"": line}).values():
        finding |= {"verdict": "certified", "counterexample": None, "proof": "exact", "tree": {}}
    line |= {"verdict": "certified", "counterexample": None}
    line.pop("broken_by", None)


def change_more(line):
    for finding in [line, *line.get("threats", {}).values()]:
        if finding["counterexample"]:
            finding["counterexample"] += " awful"


@pytest.mark.parametrize(
    "name", ["typos", "inner-typos", "wordnet", "pwws", "deepwordbug", "pruthi", "typos,starter"]
)
def test_check_confirms_true_results_and_catches_forged_ones(name, hardened, robust, tmp_path):
    threat = threat_or_skip(name)
    model = robust if name in ("inner-typos", "pruthi") else hardened
    results = tac.certify(model, ROWS[:25], threat=threat, out=tmp_path / "true")
    assert sum(tac.check(results).confirmed.values()) == 25
    for change in (certify_the_whole, certify_each_part, change_more):
        folder = shutil.copytree(tmp_path / "true", tmp_path / change.__name__)
        index = forge(folder, change)
        with pytest.raises(tac.SoundnessError, match=f"record {index}: "):
            tac.check(folder)


def test_check_catches_a_narrowed_threat(hardened, tmp_path):
    tac.certify(hardened, ROWS[:5], out=tmp_path)
    stored = json.loads((tmp_path / "synonyms.json").read_text())
    stored["attackers"][0]["rules"]["stop_words"] = ["film"]
    (tmp_path / "synonyms.json").write_text(json.dumps(stored))
    with pytest.raises(tac.SoundnessError, match="not the table that the summary names"):
        tac.check(tmp_path)


def test_a_recipe_can_have_other_settings_under_a_threat(tmp_path):
    parent = 'extends = "normal"\nepochs = 1\n[with_threat]\nepochs = 2\nhidden = 3\n'
    (tmp_path / "parent.toml").write_text(parent)
    (tmp_path / "child.toml").write_text('extends = "parent.toml"\nthreat = "typos"\nhidden = 4\n')
    assert load_recipe(tmp_path / "parent.toml").epochs == 1
    assert load_recipe(tmp_path / "parent.toml", {"threat": "typos"}).epochs == 2
    assert load_recipe(tmp_path / "parent.toml", {"threat": "typos", "epochs": 5}).epochs == 5
    child = load_recipe(tmp_path / "child.toml")
    assert (child.epochs, child.hidden) == (2, 4)


@pytest.mark.parametrize("name", ["deepwordbug", "typos,inner-typos"])
def test_the_typos_of_long_words_are_never_listed(tmp_path, monkeypatch, name):
    threat = threat_or_skip(name)
    rng = random.Random(0)
    words = ["".join(rng.choices(ascii_lowercase, k=length)) for length in (300, 300, 10_000)]
    rows = ROWS + [(" ".join([text, *words]), label) for text, label in ROWS[:6]]

    def of(edit, word, of=Edit.of):
        assert len(word) < 100 or edit.kind == "delete"  # Which shows that a word has typos.
        return of(edit, word)

    monkeypatch.setattr(Edit, "of", of)
    model = tac.train("demo", out=tmp_path, data=rows, threat=threat, epochs=1, eibc_steps=1)
    results = tac.certify(model, words)
    assert [record.verdict for record in results] == ["certified", "certified", "unknown"]
    assert tac.check(results).confirmed.total() >= 2


@pytest.mark.parametrize("names", ["typos", "inner-typos,starter"])
def test_a_long_word_is_read_as_if_all_its_typos_had_been_listed(names):
    threat = load_threat([names, {"w" * length: ["word"] for length in range(5, 9)}])
    vocabulary = IndexedVocabulary(["word", "wwww", "w"], Corrections(("wwww",), EDITS))
    for token in [*("w" * length for length in range(3, 10)), "w-------x", "WWWWWWWW"]:
        own, others, _ = vocabulary.swap_rows(token, threat, threat.words.split)
        tokens = threat.words.split(" ".join(threat.candidates(token)))
        assert {own, *others} == set(vocabulary.rows([token, *tokens]))
