"""Tables from TextAttack transformations, against what stock TextAttack makes with them."""

import itertools
import json
import random
from collections import Counter

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.reporting.collected import threat_of
from textattack_certified.smoothing.substitution import PerturbationSets
from textattack_certified.synonyms.sources import load_table
from textattack_certified.synonyms.transformations import spellings, table_of
from textattack_certified.threats.model import ThreatModel
from textattack_certified.threats.words import substitute

from ..toys import WORDS, every_string, keyword_model, random_model, random_text, slow_logits

pytestmark = pytest.mark.usefixtures("textattack")

SWAP_FILE = """
import random
from textattack.constraints.pre_transformation import RepeatModification
from textattack.transformations import WordSwap

class Swap(WordSwap):
    def _get_replacement_words(self, word):
        return %s

transformation = Swap()
constraints = [RepeatModification()]
"""
# What vector files and thesauri really hold besides plain words.
ODD_ANSWERS = ["bad.", "very good", "", "Good", "FINE", "fiLM", "'plot", "a/b", "SPLIT", "\u597d"]


def swap_from(answers):
    from textattack.transformations import WordSwap

    class Swap(WordSwap):
        def _get_replacement_words(self, word):
            return answers.get(word, [])

    return Swap()


def embedding_of(words, vectors, neighbours):
    from textattack.shared import WordEmbedding

    index = {word: number for number, word in enumerate(words)}
    return WordEmbedding(np.array(vectors), index, dict(enumerate(words)), np.array(neighbours))


def stock_strings(transformation, constraints, text):
    """All that a stock attack can make of a text, swapping each word at most once."""
    from textattack import Attack
    from textattack.constraints.pre_transformation import RepeatModification
    from textattack.goal_functions import UntargetedClassification
    from textattack.search_methods import GreedySearch
    from textattack.shared import AttackedText

    goal = UntargetedClassification(tac.Model(keyword_model([], [], {})).wrapper())
    attack = Attack(goal, [RepeatModification(), *constraints], transformation, GreedySearch())
    original = AttackedText(text)
    found, pending = {text}, [original]
    while pending:
        for new in attack.get_transformations(pending.pop(), original_text=original):
            if new.text not in found:
                found.add(new.text)
                pending.append(new)
    return found


def random_attack(rng):
    """A random transformation, and random constraints."""
    from textattack.constraints.pre_transformation import MinWordLength, StopwordModification
    from textattack.constraints.semantics import WordEmbeddingDistance
    from textattack.transformations import CompositeTransformation, WordSwapEmbedding

    words = WORDS + rng.sample(ODD_ANSWERS, rng.choice([0, 1, 3]))
    vectors = [[rng.gauss(0, 1), rng.gauss(0, 1)] for _ in words]
    neighbours = [[own, *rng.sample(range(len(words)), 2)] for own in range(len(words))]
    embedding = embedding_of(words, vectors, neighbours)
    spelled = [case(word) for word in WORDS for case in (str, str.upper, str.capitalize)]
    answers = {word: rng.sample(words + spelled[:9], rng.randint(0, 2)) for word in spelled}
    swaps = [WordSwapEmbedding(rng.randint(1, 2), embedding), swap_from(answers)]
    transformation = rng.choice([*swaps, swaps[0], CompositeTransformation(swaps)])

    limit = rng.choice(
        [{"max_mse_dist": rng.uniform(1, 5)}, {"min_cos_sim": rng.uniform(0.01, 0.5)}]
    )
    distance = WordEmbeddingDistance(
        embedding, include_unknown_words=rng.random() < 0.7, cased=rng.random() < 0.2, **limit
    )
    possible = [distance, distance, MinWordLength(4), StopwordModification({"plot", "i"})]
    return transformation, rng.sample(possible, rng.randint(0, 2))


def users_wrapper(rng, inner):
    """It pre-processes its texts, and passes on `.model` as TextAttack asks."""
    prepare = rng.choice([str.split, lambda t: t.split()[::-1], lambda t: t.split("F")[:1]])

    class PreProcessing(type(inner)):
        def __call__(self, texts):
            return inner([" ".join(prepare(text)) for text in texts])

    return PreProcessing(inner.model)


def smoothed_class(wrapper, threat, sets, text):
    """The infinite vote, from every noisy copy of the text."""
    spans = threat.words.spans(text)
    draws = itertools.product(*(sets.of(text[start:stop]) for start, stop in spans))
    copies = [substitute(text, spans, dict(enumerate(words))) for words in draws]
    return int(np.bincount(wrapper(copies).argmax(1).numpy()).argmax())


def test_no_string_of_stock_textattack_breaks_a_certificate():
    seen = Counter()
    for seed in range(60):
        rng = random.Random(seed)
        model = random_model(seed)
        transformation, constraints = random_attack(rng)
        texts = [rng.choice(["", "", "<Good> "]) + random_text(rng, 2) for _ in range(4)]
        table = table_of(transformation, constraints, "random", lambda t=texts: spellings(t))
        wrapped = seed % 3 == 0
        wrapper = tac.Model(model).wrapper()
        subject = users_wrapper(rng, wrapper) if wrapped else wrapper
        options = (
            {"bound": "smoothing", "confidence": 1 - 1e-9, "max_votes": 300} if wrapped else {}
        )
        results = tac.certify(subject, texts, synonyms=table, **options)
        threat = threat_of(results)
        sets = PerturbationSets.build(threat.table)

        for record in results:
            if threat.reason_not_covered(record.text):
                assert record.verdict in ("unknown", "abstained")
                seen["not covered"] += 1
                continue
            strings = stock_strings(transformation, constraints, record.text)
            ours = set(every_string(threat, record.text))
            # A table gives STRASSE and straße each other's synonyms, and TextAttack does not.
            covers_more = constraints or "strasse" in record.text.casefold()
            assert strings <= ours and (covers_more or strings == ours)
            seen[record.verdict, wrapped] += len(strings) > 1
            if record.verdict == "certified" and wrapped:
                classes = {smoothed_class(subject, threat, sets, string) for string in strings}
                assert classes == {record.prediction}
            elif record.verdict == "certified":
                assert {slow_logits(model, s).argmax() for s in strings} == {record.prediction}
    kinds = ["not covered", ("certified", True), ("certified", False), ("falsified", False)]
    assert min(seen[kind] for kind in kinds) >= 8, seen


def test_a_neighbour_that_is_not_a_word_escapes_the_constraint():
    from textattack.constraints.semantics import WordEmbeddingDistance
    from textattack.transformations import WordSwapEmbedding

    model = tac.Model(keyword_model(["awful"], ["good", "fine"], {"good": ["fine"]}))
    verdicts = {}
    for far in ("awful.", "awful"):
        vectors, neighbours = [[0.0, 1], [0.1, 1], [2, 1]], [[0, 1, 2], [1, 0, 2], [2, 1, 0]]
        embedding = embedding_of(["good", "fine", far], vectors, neighbours)
        attack = (
            WordSwapEmbedding(2, embedding),
            [WordEmbeddingDistance(embedding, max_mse_dist=0.5)],
        )
        assert ("a awful. film" in stock_strings(*attack, "a good film")) == (far == "awful.")
        verdicts[far] = model.certify("a good film", synonyms=table_of(*attack, "t", None)).verdict
    assert verdicts == {"awful.": "unknown", "awful": "certified"}


def test_a_neighbour_that_is_the_words_own_key_changes_its_case(tmp_path):
    from textattack.transformations import WordSwapEmbedding

    swap = WordSwapEmbedding(1, embedding_of(["iphone"], [[1.0]], [[0, 0]]))
    table = load_table(swap)
    assert stock_strings(swap, [], "iPhone") == {"iPhone", "iphone"}
    (tmp_path / "t.json").write_text(json.dumps(table.to_json()))
    for each in (table, load_table(tmp_path / "t.json")):
        assert ThreatModel(each).candidates("iPhone") == ["iphone"] and not each.is_plain


def test_answers_are_taken_as_spelled_whatever_the_other_rows():
    swap = swap_from({"US": ["America"], "Nice": ["awful"], "divide": ["SPLIT"]})
    model = tac.Model(keyword_model(["america", "awful"], ["good", "us"], {"good": ["fine"]}))
    alone = tac.certify(model, ["good for us"], synonyms=swap)
    together = tac.certify(model, ["good for us", "the US", "Nice film"], synonyms=swap)
    assert alone[0] == together[0] and alone[0].verdict == "certified"
    assert [record.counterexample for record in together[1:]] == ["the America", "awful film"]
    assert tac.attack(model, ["Nice film"], search="greedy", synonyms=swap)[0].counterexample == (
        "awful film"
    )
    cut_short = model.certify("so <divide> awful", synonyms=swap)
    assert cut_short.verdict == "unknown" and "<SPLIT>" in cut_short.details["reason"]


@pytest.mark.parametrize("kind", ["substitution", "gaussian"])
def test_a_swap_of_case_alone_is_a_change_to_a_smoothed_model(request, kind):
    """Neither model's table has this word, so it reaches the tokenizer as it is spelled."""
    model = tac.load(request.getfixturevalue(kind))
    text = "the film is good Apple"
    assert model.certify(text, synonyms=swap_from({})).verdict == "certified"
    record = model.certify(text, synonyms=swap_from({"Apple": ["apple"]}))
    assert record.verdict == "unknown" and record.details["threshold"] == 1


def test_a_word_never_asked_about_is_unknown(cli, tmp_path):
    swap = tmp_path / "swap.py"
    swap.write_text(SWAP_FILE % '{"good": ["fine"], "zork": ["awful", "great"]}.get(word, [])')
    model = tac.train("demo", out=tmp_path / "m", synonyms=swap, epochs=3)
    assert json.loads((tmp_path / "m" / "config.json").read_text())["format_version"] == 2
    assert model.certify("the film is good").verdict == "certified"
    unseen = model.certify("the film is zork")
    assert unseen.verdict == "unknown" and "never asked about 'zork'" in unseen.details["reason"]
    assert model.certify("the film is zork", synonyms=swap).verdict == "falsified"
    refusal = cli("synonyms", tmp_path / "m", "--export", tmp_path / "t.tsv", status=2)
    assert "only JSON" in refusal.stderr
    cli("synonyms", tmp_path / "m", "--export", tmp_path / "t.json")
    assert model.certify("the film is zork", synonyms=tmp_path / "t.json").verdict == "unknown"
    assert load_table(tmp_path / "t.json").fingerprint == model._classifier.threat.table.fingerprint


def test_a_transformations_table_of_format_1_still_opens(tmp_path, capsys):
    content = {"format_version": 1, "name": "old.py", "uncovered": ["odd"]}
    content |= {"synonyms": {"divide": ["split"]}, "asked": ["Divide", "divide", "odd"]}
    (tmp_path / "t.json").write_text(json.dumps(content))
    threat = ThreatModel(load_table(tmp_path / "t.json"))
    assert "give its .py file" in capsys.readouterr().err
    assert threat.candidates("Divide") == ["Split"] and not threat.reason_not_covered("Divide")
    assert all(map(threat.reason_not_covered, ["<divide>", "DIVIDE", "odd"]))


STOCK = "from textattack.transformations import *\ntransformation = "


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (SWAP_FILE % '[f"w{random.randrange(10**9)}"]', "is random"),
        (SWAP_FILE % '["fine"] + ["bad"] * (random.random() < 1e-9)', "is random"),
        ("calls = iter(range(9))" + SWAP_FILE % '[f"w{next(calls)}"]', "is random"),
        (STOCK + "WordSwapRandomCharacterInsertion(random_one=False)", "is random"),
        (STOCK + "WordInnerSwapRandom()", "context"),
        (SWAP_FILE % "[]" + "transformation._get_transformations = print", "context"),
        (SWAP_FILE % "[1]", "not all strings"),
        ("x = 1", "must define `transformation`"),
        ("1 / 0", "ZeroDivisionError"),
    ],
    ids=range(9),
)
def test_transformations_that_no_table_covers(tmp_path, code, message):
    (tmp_path / "swap.py").write_text(code)
    with pytest.raises(tac.InputError, match=message):
        load_table(tmp_path / "swap.py", lambda: ["good"])
