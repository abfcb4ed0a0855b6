"""Our attacks, and TextAttack's own commands on our models."""

import json
import random
import shutil

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.data.demo import demo_rows

from ..toys import BIN, random_model, random_text, run, slow_logits, tiny_encoder

pytestmark = pytest.mark.usefixtures("textattack")


@pytest.mark.parametrize(("seed", "cap"), [*((seed, None) for seed in range(8)), (1, 2), (4, 1)])
def test_genetic_is_the_stock_search(textattack, monkeypatch, seed, cap):
    from textattack_certified.attacks import GeneticAttack, genetic

    monkeypatch.setattr(genetic, "_QUERIES_BEFORE_SCORING_ALL", (0, 3, 32)[seed % 3])
    model, rng = random_model(seed, 2 + seed % 2), random.Random(seed)
    wrapper = tac.Model(model).wrapper()
    ours = GeneticAttack.build(wrapper, max_swaps=cap)
    ours.search_method.pop_size, ours.search_method.max_iters = 8, 5
    stock = textattack.Attack(
        textattack.goal_functions.UntargetedClassification(wrapper),
        ours.pre_transformation_constraints + ours.constraints,
        ours.transformation,
        textattack.search_methods.AlzantotGeneticAlgorithm(8, 5, post_crossover_check=bool(cap)),
    )
    for text in ("good plot " + random_text(rng, 12) for _ in range(3)):
        outcomes = []
        for attack in (ours, stock):
            np.random.seed(seed)
            result = attack.attack(text, int(slow_logits(model, text).argmax()))
            outcomes.append(
                (type(result), result.perturbed_text(), result.num_queries, np.random.rand())
            )
        assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("change", [None, "constraint", "wrapper"])
def test_scoring_single_swaps_at_once_spares_queries_and_changes_nothing(
    textattack, monkeypatch, change
):
    from textattack_certified.attacks import GeneticAttack, genetic, single_swaps, wrapper

    class Own(wrapper.Wrapper):
        pass

    monkeypatch.setattr(genetic, "_QUERIES_BEFORE_SCORING_ALL", 2)
    model, asked, outcomes = random_model(2), [], []
    text = "good plot " + " ".join(random_text(random.Random(seed)) for seed in range(8))
    monkeypatch.setattr(model, "tokens", lambda t: asked.append(t) or model.splitter.split(t))
    for _ in range(2):
        kind = Own if change == "wrapper" else wrapper.Wrapper
        attack = GeneticAttack.build(kind(model))
        attack.search_method.pop_size, attack.search_method.max_iters = 6, 12
        attack.goal_function.target_max_score = 1e-30  # Out of reach, so every iteration runs.
        if change == "constraint":
            short = textattack.constraints.pre_transformation.MinWordLength(5)
            attack.pre_transformation_constraints.append(short)
        asked.clear()
        np.random.seed(0)
        result = attack.attack(text, 0)
        outcomes.append((result.perturbed_text(), result.num_queries, np.random.rand(), len(asked)))
        monkeypatch.setattr(single_swaps.SingleSwaps, "of", lambda *_: None)
    at_once, plain = outcomes
    assert at_once[:3] == plain[:3]
    assert (at_once[3] < plain[3]) == (change is None)


def test_a_query_budget_is_kept(robust):
    from textattack_certified.attacks import GeneticAttack

    attack = GeneticAttack.build(tac.load(robust).wrapper())
    assert (attack.search_method.pop_size, attack.search_method.max_iters) == (60, 40)
    attack.goal_function.query_budget = 500
    assert attack.attack("a good film", np.int64(1)).num_queries == 500


@pytest.mark.parametrize("cap", [None, 1])
def test_attacks_lie_between_certified_and_clean(fragile, cap):
    rows = [(row["text"], int(row["label"] == "positive")) for row in demo_rows("demo:test")[:10]]
    certified = tac.certify(fragile, rows, max_swaps=cap)
    attacks = [
        tac.attack(fragile, rows, search=s, max_swaps=cap) for s in ("exact", "greedy", "genetic")
    ]
    assert attacks[0].attack_accuracy == certified.certified_accuracy
    for attacked in attacks:
        assert certified.certified_accuracy <= attacked.attack_accuracy < attacked.clean_accuracy
        assert attacked.summary["errors"] == 0
    assert all(row["broken_certificates"] == 0 for row in tac.Report(certified, *attacks).rows[1:])


@pytest.mark.parametrize("kind", ["fragile", "substitution", "gaussian"])
def test_awkward_texts(request, inputs, kind):
    model = tac.load(request.getfixturevalue(kind))
    lines = (inputs / "awkward-texts.jsonl").read_bytes().splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    searches = ["genetic", "greedy", "exact"] if kind == "fragile" else ["greedy"]
    # Without labels every text is attacked. Searching the 3,000-word text adds minutes and no trap.
    short = [text[:100] for text in texts]
    certified = tac.certify(model, short)
    budget = {"budget": 20} if kind == "fragile" else {}
    for results in (tac.predict(model, texts), tac.certify(model, texts, **budget)):
        assert [record.text for record in results] == texts
    for search in searches:
        for proof, record in zip(certified, tac.attack(model, short, search=search), strict=True):
            assert not (proof.verdict == "certified" and record.verdict == "falsified")
    doubtful = [r for r in certified if "<SPLIT>" in r.text or "\u597d" in r.text]
    assert len(doubtful) == 2 and all(record.verdict != "certified" for record in doubtful)


def test_an_error_is_recorded_and_not_robust(robust, monkeypatch, textattack):
    real = textattack.Attack.attack

    def failing(self, text, label):
        return 1 / 0 if "plot" in text.text else real(self, text, label)

    monkeypatch.setattr(textattack.Attack, "attack", failing)
    results = tac.attack(robust, ["a good plot", "a good film", "", "!!!"])
    assert "ZeroDivisionError" in results[0].details["error"]
    assert (results.attack_accuracy, results.summary["errors"]) == (0.75, 1)


def test_nothing_global_is_touched(robust, textattack):
    before = dict(vars(textattack.shared.AttackedText))
    np.random.seed(0)
    tac.attack(robust, ["a good film"])
    assert np.random.rand() == np.random.RandomState(0).rand()
    assert dict(vars(textattack.shared.AttackedText)) == before


def test_get_grad_is_the_derivative(textattack):
    model, text = random_model(3), "Good, bad film!"
    wrapper = tac.Model(model).wrapper()
    found = wrapper.get_grad(text)
    assert wrapper.tokenize([text]) == [["Good", "bad", "film", "!"]] and found["gradient"].any()
    own = int(wrapper([text]).argmax())
    for row, gradient in zip(found["ids"], found["gradient"], strict=True):
        losses = []
        for step in (2**-12, -(2**-11), 2**-12):
            model.weights.embedding[row, 0] += step
            logits = slow_logits(model, text)
            losses.append(np.logaddexp.reduce(logits) - logits[own])
        assert gradient[0] == pytest.approx((losses[0] - losses[1]) * 2**11, abs=1e-3)

    from textattack_certified.attacks.transformations import word_swap

    goal = textattack.goal_functions.UntargetedClassification(wrapper)
    search = textattack.search_methods.GreedyWordSwapWIR("gradient")
    assert (
        textattack.Attack(goal, [], word_swap(model.threat.table), search)
        .attack(text, own)
        .num_queries
        > 1
    )


def test_a_hugging_face_classifier(tmp_path, cli, encoder):
    name = "hf:" + tiny_encoder(tmp_path, "distilbert", classes=3)
    rows = [("a good film", None), ("a bad plot " * 30, None)]
    attacked = tac.attack(name, rows, search="greedy", synonyms="starter")
    assert attacked.summary["errors"] == 0 and all(r.details["queries"] > 5 for r in attacked)
    assert [r.prediction for r in attacked] == [r.prediction for r in tac.predict(name, rows)]
    smoothed = tac.certify(name, rows, synonyms="starter", bound="smoothing")
    assert (
        smoothed.summary["model"]["kind"] == "smoothed-black-box"
        and smoothed.certified_accuracy > 0
    )
    options = ["--data", "demo:test", "--label-column", "none", "--synonyms", "starter"]
    assert "TextCNNs alone" in cli("attack", name, *options, "--search", "exact", status=2).stderr
    assert (
        "no trained classification layer"
        in cli("attack", f"hf:{encoder}", *options, status=2).stderr
    )


DATASET = """import textattack
dataset = textattack.datasets.Dataset(%r, label_names=["negative", "positive"])
"""


@pytest.fixture
def stock(forked_python, tmp_path):
    """Runs TextAttack's command from elsewhere, on a copy of the folder."""

    def run_command(folder, command, *options, rows):
        shutil.copytree(folder, tmp_path / "moved")
        chosen = demo_rows("demo:test")[:rows]
        data = [(row["text"], int(row["label"] == "positive")) for row in chosen]
        (tmp_path / "data.py").write_text(DATASET % data)
        files = ["--model-from-file", "moved/model.py", "--dataset-from-file", "data.py"]
        arguments = [command, *files, "-n", rows, *options]
        return run(forked_python, BIN / "textattack", *arguments, cwd=tmp_path), data

    return run_command


@pytest.mark.parametrize("recipe", ["attack.py", "attack.py^exact"])
def test_the_stock_attack_and_its_log(stock, fragile, tmp_path, recipe):
    options = ["--attack-from-file", f"moved/{recipe}", "--log-to-csv", "log.csv"]
    output, data = stock(fragile, "attack", *options, rows=8)
    assert "WordSwapEmbedding" in output
    _, row = tac.Report(tac.certify(fragile, data), tmp_path / "log.csv").rows
    assert row["certified"] <= row["attacked"] < row["clean"] and row["outside"] == 0
    assert row["missed"] == 0 or recipe == "attack.py"


def test_the_stock_eval(stock, robust):
    output, data = stock(robust, "eval", rows=20)
    correct = tac.predict(
        robust, [(text, ["negative", "positive"][c]) for text, c in data]
    ).clean_accuracy
    assert f"Correct {round(20 * correct)}/20" in output


@pytest.mark.parametrize(
    ("kind", "recipe"), [("substitution", "attack.py"), ("gaussian", "attack.py^greedy")]
)
def test_the_stock_attack_on_smoothed_models(stock, request, tmp_path, kind, recipe):
    options = [
        "--attack-from-file",
        f"moved/{recipe}",
        "--query-budget",
        150,
        "--log-to-csv",
        "log.csv",
    ]
    output, _ = stock(request.getfixturevalue(kind), "attack", *options, rows=2)
    assert (
        "Accuracy under attack" in output
        and tac.Report(tmp_path / "log.csv").rows[0]["examples"] == 2
    )
