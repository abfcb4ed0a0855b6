"""`attack --recipe`, and our own searches under threats that are more than a table."""

import json
import random
import runpy
import sys

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.results import read_records
from textattack_certified.results.figures import FigureCounter
from textattack_certified.stock.attack_recipes import STOCK_RECIPES
from textattack_certified.stock.named import load_threat
from textattack_certified.support.downloads import Remote
from textattack_certified.synonyms import sources

from ..stock.parts import awkward_text, reading_model, stock_recipe, threat_or_skip
from ..toys import keyword_model, random_text, saved

pytestmark = pytest.mark.usefixtures("textattack")

TEXTS = ["a good film", "Fine plot, bad film!", "don't, well-made", "the", "", "I zork good quux"]


@pytest.fixture(autouse=True)
def _nothing_is_fetched(monkeypatch, textattack):
    def refuse(*arguments, **_):
        raise ConnectionError(f"this test fetches nothing, and was asked for {arguments[0]}")

    monkeypatch.setattr("nltk.download", refuse)
    monkeypatch.setattr(textattack.shared.utils.install, "http_get", refuse)


@pytest.fixture
def toy(tmp_path):
    return saved(reading_model(2), tmp_path / "model")


@pytest.mark.parametrize("name", ["pwws", "deepwordbug", "pruthi"])
def test_a_recipe_breaks_no_certificate_and_stays_in_its_threat(name, tmp_path, cli):
    threat_or_skip(name)
    verdicts = set()
    for seed in range(4):
        model = saved(reading_model(seed), tmp_path / f"model{seed}")
        rng = random.Random(seed)
        texts = TEXTS + [awkward_text(rng, 3) for _ in range(10)]
        out = tmp_path / f"attack{seed}"
        attacked = tac.attack(model, texts, recipe=name, threat=name, out=out)
        assert attacked.summary["errors"] == 0
        for proof, record in zip(tac.certify(model, texts, threat=name), attacked, strict=True):
            verdicts.add((proof.verdict, record.verdict))
            assert "outside_threat" not in record.details or proof.verdict == "unknown"
        cli("check", out)
    assert {("certified", "unknown"), ("falsified", "falsified")} <= verdicts
    assert ("certified", "falsified") not in verdicts


def test_a_recipe_gives_what_textattack_gives(toy):
    threat_or_skip("pwws")
    stock = stock_recipe("pwws", tac.load(toy).wrapper())
    for record in tac.attack(toy, TEXTS[:3], recipe="pwws"):
        result = stock.attack(record.text, record.prediction)
        assert record.details["queries"] == result.num_queries
        succeeded = type(result).__name__ == "SuccessfulAttackResult"
        assert record.counterexample == (result.perturbed_text() if succeeded else None)


def test_a_recipe_that_is_no_threat_still_runs(tmp_path, cli):
    threat_or_skip("pwws")
    model = saved(keyword_model(["well"], [], {}), tmp_path / "model")
    results = tac.attack(model, ["a good film", "it is"], recipe="leap", out=tmp_path / "out")
    assert [record.verdict for record in results] == ["falsified", "unknown"]
    assert "outside_threat" in results[0].details
    assert results.summary["errors"] == 0
    cli("check", tmp_path / "out")


def test_shards_give_the_whole_run_and_leave_the_generators_alone(toy):
    threat_or_skip("deepwordbug")
    texts = [random_text(random.Random(seed)) for seed in range(20)]
    random.seed(1)
    whole = list(tac.attack(toy, texts, recipe="deepwordbug"))
    assert random.random() == random.Random(1).random()
    shards = [
        r for n in (0, 1) for r in tac.attack(toy, texts, recipe="deepwordbug", shard=f"{n + 1}/2")
    ]
    assert sorted(shards, key=lambda record: record.index) == whole
    assert list(tac.attack(toy, texts, recipe="deepwordbug", seed=1)) != whole


def rewrite(folder, change_record=None, change_settings=None):
    record = json.loads((folder / "records.jsonl").read_text())
    (folder / "records.jsonl").write_text(json.dumps(record | (change_record or {})) + "\n")
    summary = json.loads((folder / "summary.json").read_text())
    summary |= FigureCounter(read_records(folder / "records.jsonl")).figures({"command": "attack"})
    summary["settings"] = change_settings or summary["settings"]
    (folder / "summary.json").write_text(json.dumps(summary))


@pytest.mark.parametrize(
    ("forged", "settings", "cause"),
    [
        ({"counterexample": "a brad"}, None, "does not change the prediction"),
        ({"counterexample": "a sad"}, None, "lies inside"),
        ({"counterexample": None, "verdict": "unknown"}, None, "no counterexample"),
        ({"prediction": 0}, None, "does not give its prediction"),
        (None, {"search": "greedy", "seed": 0}, "only a stock recipe"),
    ],
)
def test_a_success_outside_the_threat_is_falsified_and_checked(
    tmp_path, cli, forged, settings, cause
):
    threat_or_skip("pruthi")
    model = saved(keyword_model(["bad", "sad"], [], {"bard": ["sad"]}), tmp_path / "model")
    results = tac.attack(model, ["a bard"], recipe="pruthi", out=tmp_path / "out")
    assert (results[0].counterexample, results.attack_accuracy) == ("a bad", 0)
    assert results[0].details["outside_threat"] == "'bard' -> 'bad' is not in the table"
    cli("check", tmp_path / "out")
    rewrite(tmp_path / "out", forged, settings)
    assert cause in " ".join(cli("check", tmp_path / "out", status=1).output.split())


def test_the_summary_holds_the_settings_and_resuming_compares_them(toy, tmp_path, counter_fitted):
    threat_or_skip("pruthi")
    for _ in range(2):
        settings = tac.attack(toy, TEXTS[:1], recipe="iga", out=tmp_path / "out").summary[
            "settings"
        ]
    assert (settings["recipe"], settings["population"], settings["iterations"]) == ("iga", 60, 20)
    assert settings["transformations"][0]["max_candidates"] == 50
    with pytest.raises(tac.InputError, match="recipe"):
        tac.attack(toy, TEXTS[:1], recipe="pruthi", out=tmp_path / "out")
    settings = tac.attack(toy, TEXTS[:1]).summary["settings"]
    assert (settings["search"], settings["population"], settings["iterations"]) == (
        "genetic",
        60,
        40,
    )


def test_a_users_model_needs_no_table_for_a_recipe():
    threat_or_skip("pwws")

    def model(texts):
        return np.array([[0.9, 0.1] if "bad" in text.split() else [0.2, 0.8] for text in texts])

    results = tac.attack(model, ["a bard"], recipe="pruthi")
    assert results.summary["threat_model"]["table"] == "pruthi"
    assert results[0].counterexample == "a bad"
    with pytest.raises(tac.InputError, match="gradient"):
        tac.attack(model, ["a bard"], recipe="a2t")


def test_recipes_that_cannot_run_say_why(toy, cli):
    def refusal(*options):
        data = ["--data", "demo:test", "--label-column", "none"]
        return " ".join(cli("attack", toy, *data, "--recipe", *options, status=2).stderr.split())

    for name, recipe in STOCK_RECIPES.items():
        if recipe.not_run:
            assert recipe.not_run in refusal(name)
    assert "nearest valid name is 'pwws'" in refusal("pws")
    assert "--search does not apply" in refusal("pwws", "--search", "greedy")
    assert "--max-swaps does not apply" in refusal("pwws", "--max-swaps", 1)


def test_missing_downloads_are_named(toy, monkeypatch, server, tmp_path, counter_fitted):
    threat_or_skip("pruthi")
    with pytest.raises(tac.InputError, match="could not build faster-alzantot.*learning-to-write"):
        tac.attack(toy, TEXTS, recipe="faster-alzantot")
    monkeypatch.setitem(sys.modules, "tensorflow_hub", None)
    with pytest.raises(tac.InputError, match=r"\[tfhub\]"):
        tac.attack(toy, TEXTS, recipe="textfooler")
    monkeypatch.setenv("TA_CACHE_DIR", str(tmp_path / "empty"))
    monkeypatch.setattr(sources, "COUNTER_FITTED", Remote(f"{server.url}/paragramcf"))
    with pytest.raises(tac.InputError, match="paragramcf.zip"):
        tac.attack(toy, TEXTS, recipe="iga")


def test_the_stand_in_for_the_stop_words_is_refused(toy, monkeypatch):
    from nltk.corpus import stopwords

    stopwords.ensure_loaded()
    monkeypatch.setattr(stopwords, "words", lambda language: ["a", "the"])
    with pytest.raises(tac.InputError, match="stand-in.*nltk.downloader stopwords"):
        tac.attack(toy, TEXTS, recipe="deepwordbug")


@pytest.mark.parametrize("names", ["inner-typos", "wordnet", "deepwordbug", "pwws,pruthi,starter"])
def test_our_searches_stay_inside_any_threat(names, tmp_path, cli):
    threat = threat_or_skip(names)
    broken = dict.fromkeys(["exact", "greedy", "genetic"], 0)
    # The first is broken by a typo of `plot` or a synonym of `good`, and the second reads stops.
    for seed, toy in enumerate([keyword_model(["pot", "well"], [], {}), reading_model(1, "!.")]):
        model = saved(toy, tmp_path / f"model{seed}")
        texts = [*TEXTS[:2], "Doctor don't, good"]
        proofs = tac.certify(model, texts, threat=threat)
        for search in broken:
            out = tmp_path / f"{search}{seed}"
            found = tac.attack(model, texts, search=search, threat=threat, out=out)
            assert found.summary["errors"] == 0
            cli("check", out)
            for proof, record in zip(proofs, found, strict=True):
                broken[search] += record.verdict == "falsified"
                assert (proof.verdict, record.verdict) != ("certified", "falsified")
                assert search != "exact" or proof.counterexample == record.counterexample
                if record.counterexample and "," in names:
                    assert record.details["broken_by"] in names.split(",")
    assert min(broken.values()) > 0


def both_needed(texts):
    """Class 0 takes `poor` and `flm` together, and each alone comes nearer."""
    scores = [0.1 + 0.3 * ("poor" in text) + 0.3 * ("flm" in text) for text in texts]
    return np.array([[score, 1 - score] for score in scores])


def test_attackers_are_tried_alone_and_share_a_query_budget(textattack):
    from textattack_certified.attacks import GeneticAttack, GreedyAttack

    class Own(textattack.models.wrappers.ModelWrapper):
        model = None
        __call__ = staticmethod(both_needed)

    apart = [{"good": ["poor"]}, "inner-typos"]
    for recipe in (GreedyAttack, GeneticAttack):
        attack = recipe.build(Own(), threat=apart)
        attack.search_method.pop_size = 4
        attack.search_method.max_iters = 2
        assert type(attack.attack("good film", 1)).__name__ == "FailedAttackResult"
        assert "flm" in attack.attack("poor film", 1).perturbed_text()
        attack.goal_function.query_budget = 40
        assert attack.attack("good film", 1).num_queries == 40


def test_our_crossover_moves_a_swap_whole(monkeypatch):
    from textattack_certified.attacks import GeneticAttack

    threat = threat_or_skip("wordnet")
    model = reading_model(0, "!.")
    asked = set()
    scores = model.scores
    monkeypatch.setattr(model, "scores", lambda texts: asked.update(texts) or scores(texts))
    attack = GeneticAttack.build(tac.Model(model).wrapper(), threat=threat)
    attack.search_method.pop_size = 10
    attack.search_method.max_iters = 4
    attack.goal_function.target_max_score = 1e-30
    text = "doctor mister good doctor film"
    np.random.seed(0)
    attack.attack(text, int(scores([text]).argmax()))
    assert any("Dr." in each for each in asked)
    assert [each for each in asked if threat.violation(text, each)] == []


def test_the_screen_changes_nothing_under_typos(monkeypatch):
    from textattack_certified.attacks import GeneticAttack, genetic, single_swaps

    monkeypatch.setattr(genetic, "_QUERIES_BEFORE_SCORING_ALL", 0)
    build_screen = single_swaps.SingleSwaps.of
    screens = []
    outcomes = []
    for make in (
        lambda *parts: screens.append(build_screen(*parts)) or screens[-1],
        lambda *_: None,
    ):
        monkeypatch.setattr(single_swaps.SingleSwaps, "of", make)
        attack = GeneticAttack.build(tac.Model(reading_model(2)).wrapper(), threat="typos")
        attack.search_method.pop_size = 6
        attack.search_method.max_iters = 6
        attack.goal_function.target_max_score = 1e-30
        np.random.seed(0)
        result = attack.attack("good plot! I don't, well-made Film bad zork", 0)
        outcomes.append((result.perturbed_text(), result.num_queries))
    assert screens[0] is not None
    assert outcomes[0] == outcomes[1]


def test_a_models_attack_file_keeps_to_its_threat(tmp_path, textattack):
    model = keyword_model(["bad"], ["good"], {"good": ["bad"]})
    model.threat = load_threat(["inner-typos", model.threat])
    folder = saved(model, tmp_path / "model")
    wrapper = runpy.run_path(str(folder / "model.py"))["model"]
    dataset = textattack.datasets.Dataset([("a bard, don't", 1), ("Good!", 1), ("film", 1)])
    options = textattack.AttackArgs(
        num_examples=3, log_to_csv=str(tmp_path / "log.csv"), silent=True
    )
    for name in ("attack", "greedy", "exact"):
        attack = runpy.run_path(str(folder / "attack.py"))[name](wrapper)
        results = textattack.Attacker(attack, dataset, options).attack_dataset()
        assert [each.perturbed_text() for each in results[:2]] == ["a bad, don't", "Bad!"]
        assert type(results[2]).__name__ == "FailedAttackResult"


def test_the_benchmark_counts_broken_certificates(tmp_path, monkeypatch, capsys):
    from benchmarks import stock_attacks

    threat_or_skip("pwws")
    honest = saved(keyword_model(["zork"], [], {}), tmp_path / "honest")
    other = saved(keyword_model(["bad"], [], {}), tmp_path / "other")
    texts = ["A bard", "a well-made café", "o'clock 1990s", "the"]
    tac.certify(honest, texts, threat="pwws,deepwordbug,pruthi", out=tmp_path / "out")
    monkeypatch.setattr(sys, "argv", ["", str(honest), str(tmp_path / "out")])
    stock_attacks.main()
    shown = capsys.readouterr().out
    assert shown.count('"broken": 0') == shown.count('"with_accents": 1') == 3
    sys.argv[1] = str(other)
    with pytest.raises(SystemExit, match="of 12 certified texts were broken"):
        stock_attacks.main()
