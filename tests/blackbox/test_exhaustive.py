"""`--bound exhaustive` against plain loops, and on models whose answers cannot be relied on."""

import json
import random
import tracemalloc
import zlib

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.blackbox.audit import countdown, string_search
from textattack_certified.stock.named import load_threat
from textattack_certified.synonyms.sources import load_table
from textattack_certified.threats.model import ThreatModel

from ..toys import every_string, random_table, random_text
from .test_huggingface import make_model, make_tokenizer, pipeline_of, saved

TABLE = {
    "good": ["fine", "bad"],
    "bad": ["poor", "zork", "quux"],
    "film": ["plot"],
    "a": ["the"],
}
WORDS = "a the good fine bad poor film plot is".split()
TEXTS = [" ".join(random.Random(seed).choices(WORDS, k=2 + seed % 5)) for seed in range(40)]


def certify(model, texts, cap=1, synonyms=TABLE, **options):
    return tac.certify(
        model, texts, synonyms=synonyms, max_swaps=cap, bound="exhaustive", **options
    )


def by_margin(margin):
    """A model from a function of a text and its batch."""
    return lambda texts: [[-10.0, margin(text, texts) - 10.0] for text in texts]


def hashed(texts):
    """Three classes with no pattern that a search could follow. One string in 25 is not class 0."""
    digests = (zlib.crc32(text.encode()) for text in texts)
    return [[2.0, (digest % 1000) / 490, (digest // 1000 % 1000) / 490] for digest in digests]


def fewest_by_enumeration(classify, threat, text):
    strings = list(every_string(threat, text))
    classes = classify(strings)
    broken = (string for string, found in zip(strings, classes, strict=True) if found != classes[0])
    return min((len(threat.swaps(text, string)) for string in broken), default=None)


@pytest.mark.parametrize("cap", [0, 1, 2, 3, None])
def test_a_function_without_a_pattern_is_decided_as_by_enumeration(cap, monkeypatch):
    monkeypatch.setattr(string_search, "_LIKELY_STRINGS", 3)
    monkeypatch.setattr(string_search, "_GREEDY_STEP_STRINGS", 2)
    rng = random.Random(0)
    table = random_table(rng)
    texts = [random_text(rng) + "film" for _ in range(40)]
    threat = ThreatModel.of(table, cap)
    fewest = certify(hashed, texts, cap, table, fewest=True)
    plain = fewest if cap is None else certify(hashed, texts, cap, table)
    for record, other in zip(fewest, plain, strict=True):
        breaking = fewest_by_enumeration(lambda s: np.argmax(hashed(s), 1), threat, record.text)
        assert record.verdict == other.verdict == ("falsified" if breaking else "certified")
        assert record.details["breaking_swaps"] == breaking
        if breaking:
            assert record.details["safe_swaps"] == breaking - 1
        else:
            assert other.details["strings"] == threat.count(record.text)
    assert cap == 0 or {record.verdict for record in plain} == {"certified", "falsified"}
    assert tac.check(fewest, model=hashed).confirmed.total() == len(texts)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A random BERT whose bias puts half of the texts in each class."""
    model = make_model().eval()
    tokenizer = make_tokenizer()
    logits = model(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits.detach()
    model.classifier.bias.data -= logits.mean(dim=0)
    return saved(tmp_path_factory.mktemp("tiny"), model)


@pytest.mark.parametrize("form", ["name", "pipeline", "pair", "wrapper"])
def test_a_transformer_is_decided_as_by_a_loop_over_its_pipeline(tiny, form, request):
    pipeline = pipeline_of(tiny)
    model = {"name": tiny, "pipeline": pipeline, "pair": (pipeline.model, pipeline.tokenizer)}
    if form == "wrapper":
        wrappers = request.getfixturevalue("textattack").models.wrappers
        model[form] = wrappers.HuggingFaceModelWrapper(pipeline.model, pipeline.tokenizer)
    threat = ThreatModel.of(load_table(TABLE), 2)
    results = certify(model[form], TEXTS[:20], 2, fewest=True, device="cpu")

    def classify(strings):
        return [answer["label"] for answer in pipeline(strings)]

    expected = [fewest_by_enumeration(classify, threat, text) for text in TEXTS[:20]]
    assert [record.details["breaking_swaps"] for record in results] == expected
    assert [r.verdict for r in results] == ["falsified" if n else "certified" for n in expected]
    assert {None, 1} <= set(expected)


def test_texts_share_batches_and_no_record_depends_on_that(tiny):
    model = tac.load(tiny)
    batches = []
    model._classifier._model.register_forward_hook(lambda _, __, out: batches.append(out.logits))
    together = certify(model, TEXTS, 2)
    shared = len(batches)
    for record in together:
        alone = model.certify(record.text, synonyms=TABLE, max_swaps=2, bound="exhaustive")
        assert (alone.counterexample, alone.details) == (record.counterexample, record.details)
    assert shared < (len(batches) - shared) / 2


def test_strings_with_the_same_tokens_are_asked_about_once(tiny):
    (record,) = certify(tiny, ["zork zork"], 2, {"zork": ["quux", "blorb"]})
    assert (record.details["strings"], record.details["queries"]) == (9, 1)


def test_a_users_code_never_gets_two_texts_in_one_batch():
    batches = []

    def model(texts):
        batches.append({text.split()[-1] for text in texts} & {"one", "two"})
        return [[0.0, 1.0]] * len(texts)

    certify(model, ["good film one", "good film two"], 2)
    assert max(map(len, batches)) == 1


def test_the_likeliest_pair_comes_first():
    table = {f"w{i}": [f"w{i}s{j}" for j in range(8)] for i in range(20)}
    model = by_margin(lambda text, _: 3 - 2 * ("w7s5" in text) - 2 * ("w15s6" in text))
    (record,) = certify(model, [" ".join(table)], 2, table)
    assert {"w7s5", "w15s6"} <= set(record.counterexample.split())
    assert record.details["queries"] <= 1 + 160 + 8


@pytest.mark.parametrize(("budget", "safe"), [(1, 0), (8, 0), (9, 1), (32, 1), (33, 2), (64, 2)])
def test_past_the_budget_a_text_is_unknown_with_the_cap_that_was_proved(budget, safe):
    results = certify(by_margin(lambda *_: 1), ["good good good good"], 3, budget=budget)
    (record,) = results
    assert (record.verdict, record.details["safe_swaps"]) == ("unknown", safe)
    assert record.details["queries"] <= budget
    assert "--budget" in record.details["reason"]
    assert tac.check(results).confirmed == {"unknown": 1}


def test_a_text_past_the_budget_can_still_be_broken():
    model = by_margin(lambda text, _: 4.5 - text.count("bad"))
    (record,) = certify(model, ["good " * 30], 10, budget=400, fewest=True)
    assert record.verdict == "falsified"
    assert (record.details["safe_swaps"], record.details["breaking_swaps"]) == (1, 5)


def test_memory_does_not_grow_with_the_strings(monkeypatch):
    monkeypatch.setattr(string_search, "_REMEMBERED_INPUTS", 200)
    monkeypatch.setattr(string_search, "_LIKELY_STRINGS", 50)
    peaks = []
    for cap in (3, 3, 7):
        tracemalloc.start()
        (record,) = certify(by_margin(lambda *_: 1), ["good " * 9], cap)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert record.details["strings"] == 16_867
    assert peaks[2] - peaks[1] < 50 * 16_000  # Keeping a string, or its digest, takes 100 bytes.


UNRELIABLE = {
    "noise": (lambda text, _: 5 + random.gauss(0, 1e-3), "random"),
    "noise on one string": (lambda text, _: 5 - ("fine" in text) * (1 + random.random()), "random"),
    "flips in a batch": (lambda text, batch: 1 - 2 * ("fine" in text and len(batch) > 1), "batch"),
    "narrow": (lambda text, batch: 1e-3 + 1e-3 * (len(batch) > 1), "batch"),
    "padding": (lambda text, batch: 1 - 0.1 * (max(map(len, batch)) - len(text)), "batch"),
    "nan": (lambda text, _: np.nan if "fine" in text else 1, "not numbers"),
}


@pytest.mark.parametrize("name", UNRELIABLE)
def test_an_unreliable_model_is_not_certified(name):
    margin, reason = UNRELIABLE[name]
    (record,) = certify(by_margin(margin), ["good film"], fewest=True)
    assert (record.verdict, record.details["safe_swaps"]) == ("unknown", 0)
    assert reason in record.details["reason"]


def test_a_model_that_seldom_flips_at_random_certifies_nothing():
    rng = random.Random(0)
    results = certify(by_margin(lambda *_: 1 if rng.random() < 0.9 else -1), TEXTS)
    assert {record.verdict for record in results} == {"unknown"}


@pytest.mark.parametrize("scale", [0.01, 10], ids=["narrow", "wide"])
def test_a_string_that_flips_only_alone_is_a_counterexample(scale):
    model = by_margin(lambda text, batch: scale * (2 * len(batch) - 3) if "fine" in text else 1)
    assert certify(model, ["good film"])[0].counterexample == "fine film"


@pytest.mark.parametrize("margin", [lambda _, batch: 3 + 1e-3 * len(batch), lambda *_: 0])
def test_rounding_at_a_wide_margin_and_a_steady_tie_are_certified(margin):
    assert certify(by_margin(margin), ["good film"])[0].verdict == "certified"


def test_a_text_without_scores_or_outside_the_threat_model_is_not_certified():
    model = by_margin(lambda text, _: np.nan if "plot" in text else 1)
    results = certify(model, ["a plot", "good <SPLIT> is"])
    assert [record.verdict for record in results] == ["abstained", "unknown"]
    assert tac.check(results, model=model).confirmed.total() == 2


def test_every_typo_is_asked_about():
    asked = set()
    model = by_margin(lambda text, _: asked.add(text) or 1)
    (record,) = certify(model, ["don't go"], 1, None, threat="typos")
    assert record.verdict == "certified"
    threat = load_threat("typos")
    assert asked >= {f"{typo} go" for typo in threat.candidates("don't")}
    assert asked >= {f"don't {typo}" for typo in threat.candidates("go")}


def test_of_several_attackers_the_one_with_the_fewest_swaps_counts(tmp_path):
    tables = {"slow": {"good": ["fine"]}, "quick": {"good": ["bad"]}, "weak": {"film": ["plot"]}}
    for name, table in tables.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(table))
    model = by_margin(lambda text, _: 5 - 2 * text.count("fine") - 3 * text.count("bad"))
    threat = [tmp_path / f"{name}.json" for name in tables]
    results = certify(model, ["good good good film"], 3, None, threat=threat, fewest=True)
    (record,) = results
    assert (record.details["safe_swaps"], record.details["breaking_swaps"]) == (1, 2)
    assert record.counterexample.count("bad") == 2
    assert tac.check(results, model=model).confirmed == {"falsified": 1}


def test_the_strings_are_counted_first_and_the_time_left_is_shown(capsys, monkeypatch):
    monkeypatch.setattr(countdown, "_SECONDS_TO_FIRST_NOTE", 0)
    certify(hashed, ["good film", "good " * 9], 2, budget=100)
    first, second, *_ = (line for line in capsys.readouterr().err.splitlines() if "strings" in line)
    assert "up to 106 strings" in first and "1 of 2 texts" in first
    assert " left" in second


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cap": None}, "max_swaps="),
        ({"budget": 0}, "budget="),
        ({"votes": 10}, "votes="),
        ({"device": "nowhere"}, "device="),
    ],
)
def test_bad_options_are_refused(tiny, options, message):
    for model in (tiny, hashed):
        with pytest.raises(tac.InputError, match=message):
            certify(model, ["good"], **options)


MODEL_FILE = """
import json
from pathlib import Path

print("loading")
BAD = json.loads(Path(__file__).with_name("words.json").read_text())


def model(texts):
    return [[1.0, 0.0] if any(word in text for word in BAD) else [0.0, 1.0] for text in texts]
"""


def test_a_model_file_resumes_and_shards_until_what_it_loads_changes(cli, tmp_path):
    (tmp_path / "model.py").write_text(MODEL_FILE)
    (tmp_path / "words.json").write_text('["poor"]')
    (tmp_path / "table.json").write_text(json.dumps(TABLE))
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    command = ["certify", tmp_path / "model.py", "--data", tmp_path / "texts.txt", "--json"]
    command += ["--synonyms", tmp_path / "table.json", "--bound", "exhaustive", "--max-swaps", 1]
    assert json.loads(cli(*command, "--out", tmp_path / "all").stdout)["verdicts"]["falsified"]
    whole = list(tac.Results(tmp_path / "all"))

    records = tmp_path / "all" / "records.jsonl"
    records.write_bytes(records.read_bytes()[:1000])
    (tmp_path / "all" / "summary.json").unlink()
    assert "Resuming" in cli(*command, "--out", tmp_path / "all").stderr
    for shard in "01":
        cli(*command, "--shard", f"{shard}/2", "--out", tmp_path / shard)
    assert list(tac.Results(tmp_path / "all")) == whole
    assert list(tac.Results(tmp_path / "0", tmp_path / "1")) == whole
    assert "not at hand" in cli("check", tmp_path / "all").stdout
    assert "own code" in cli("check", tmp_path / "all", "--model", tmp_path / "model.py").stdout

    (tmp_path / "words.json").write_text('["poor", "quux"]')
    assert "another model" in cli(*command, "--out", tmp_path / "all", status=2).stderr
    command[1] = f"{command[1]}^other"
    assert "no model called 'other'" in cli(*command, status=2).stderr


def test_a_smoothed_figure_is_called_that_with_the_models_own_beside_it():
    model = by_margin(lambda text, _: 1 if "fine" in text else -1)
    table = {"good": ["fine", "nice", "great"], "fine": ["good"], "nice": ["good"]}
    results = tac.certify(model, [("fine", 1), ("is", 0)], synonyms=table, bound="smoothing")
    assert (results.clean_accuracy, results.summary["unsmoothed_accuracy"]) == (0.5, 1.0)
    assert "smoothed accuracy 50.00% (unsmoothed model 100.00%)" in repr(results)


@pytest.mark.parametrize("options", [{}, {"max_swaps": 1}, {"votes": 10}, {"bound": "exact"}])
def test_a_model_from_elsewhere_is_never_smoothed_unasked(tiny, options, tmp_path):
    choices = 'bound="exhaustive".*bound="smoothing"'
    for model in (tiny, hashed):
        with pytest.raises(tac.InputError, match=choices):
            tac.certify(model, ["good"], out=tmp_path / "out", **options)
    with pytest.raises(tac.InputError, match=choices):
        tac.load(tiny).certify("good", **options)
    assert not (tmp_path / "out").exists()
