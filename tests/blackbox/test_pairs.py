"""Pairs of texts, against a pipeline and a plain enumeration that know nothing of our strings."""

import csv
import json
from contextlib import chdir

import pytest
import transformers

import textattack_certified as tac
from textattack_certified.stock.named import load_threat
from textattack_certified.support.pairs import SEPARATOR

from ..stock.parts import threat_or_skip
from ..toys import BIN, every_string, run
from .varied import NAMES, TABLE, texts, varied_classifier

PAIRS = list(zip(texts(24, 2), texts(24, 3), strict=True))
AUDIT = {"synonyms": TABLE, "bound": "exhaustive", "max_swaps": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs") / "nli"
    varied_classifier(folder)
    return folder


@pytest.fixture(scope="module")
def pipeline(folder):
    return transformers.pipeline("text-classification", str(folder), device="cpu")


@pytest.fixture(scope="module")
def answer(pipeline):
    return lambda pair: pipeline({"text": pair[0], "text_pair": pair[1]})["label"]


@pytest.fixture(scope="module")
def rows(answer):
    return [(pair, answer(pair)) for pair in PAIRS]


@pytest.fixture
def file(rows, tmp_path):
    with (tmp_path / "pairs.csv").open("w", newline="") as out:
        lines = [(label, second, first) for (first, second), label in rows]
        csv.writer(out).writerows([("label", "hypothesis", "premise"), *lines])
    return tmp_path / "pairs.csv"


def variants(pair, change, cap):
    """Each pair within the cap, with its number of swaps."""
    threat = load_threat(TABLE)
    firsts = every_string(threat, pair[0]) if change != "second" else pair[:1]
    for first in firsts:
        for second in every_string(threat, pair[1]) if change != "first" else pair[1:]:
            words = zip(" ".join(pair).split(), f"{first} {second}".split(), strict=True)
            if (swaps := sum(old != new for old, new in words)) <= cap:
                yield (first, second), swaps


@pytest.mark.parametrize("form", ["name", "pipeline", "objects", "function", "wrapper"])
def test_every_form_of_model_gets_a_true_pair(form, folder, pipeline, rows, textattack):
    def function(pairs):
        found = pipeline([{"text": a, "text_pair": b} for a, b in pairs], top_k=None)
        return [{each["label"]: each["score"] for each in scores} for scores in found]

    objects = pipeline.model, pipeline.tokenizer
    wrapper = textattack.models.wrappers.HuggingFaceModelWrapper(*objects)
    forms = {"name": f"hf:{folder}", "objects": objects, "wrapper": wrapper}
    model = (forms | {"pipeline": pipeline, "function": function})[form]
    results = tac.predict(model, rows, labels=NAMES if form == "wrapper" else None)
    assert [(tuple(each.text), each.correct) for each in results] == [(p, True) for p in PAIRS]
    assert {label for _, label in rows} == set(NAMES)
    assert [label for _, label in rows] != [pipeline(" ".join(p))[0]["label"] for p in PAIRS]


def test_our_wrapper_passes_on_a_pair(folder, rows, textattack):
    found = tac.load(f"hf:{folder}").wrapper()(PAIRS).argmax(1)
    assert [NAMES[index] for index in found] == [label for _, label in rows]


@pytest.mark.parametrize(("change", "cap"), [(None, 1), ("first", 2), ("both", 1), ("both", 2)])
def test_verdicts_are_those_of_an_enumeration(folder, rows, answer, change, cap):
    results = tac.certify(f"hf:{folder}", rows, **AUDIT | {"max_swaps": cap}, change=change)
    for record, (pair, label) in zip(results, rows, strict=True):
        inside = dict(variants(pair, change or "second", cap))
        breaking = [each for each in inside if answer(each) != label]
        assert record.verdict == ("falsified" if breaking else "certified")
        if breaking:
            assert tuple(record.counterexample) in breaking
        else:
            assert record.details["strings"] == len(inside)
    assert {record.verdict for record in results} == {"certified", "falsified"}
    assert tac.check(results).confirmed.total() == len(rows)


def test_the_fewest_swaps(folder, rows, answer):
    results = tac.certify(f"hf:{folder}", rows[:10], synonyms=TABLE, fewest=True, change="both")
    for record, (pair, label) in zip(results, rows, strict=False):
        breaking = [swaps for each, swaps in variants(pair, "both", 8) if answer(each) != label]
        assert record.details["breaking_swaps"] == min(breaking, default=None)
    tac.check(results)


def test_several_attackers_store_pairs(folder, rows):
    results = tac.certify(
        f"hf:{folder}", rows[:3], threat="starter,inner-typos", bound="exhaustive", max_swaps=1
    )
    found = [each["counterexample"] for r in results for each in r.details["threats"].values()]
    assert any(found) and all(len(pair) == 2 for pair in filter(None, found))
    tac.check(results)


@pytest.mark.parametrize("change", ["first", "second"])
@pytest.mark.parametrize(
    "how", [{"search": "greedy"}, {"search": "genetic"}, {"recipe": "deepwordbug"}], ids=str
)
def test_an_attack_changes_only_the_chosen_text(folder, rows, answer, how, change):
    threat = {"threat": threat_or_skip(how["recipe"])} if "recipe" in how else {"synonyms": TABLE}
    results = tac.attack(f"hf:{folder}", rows, change=change, **how, **threat)
    fixed = int(change == "first")
    broken = [record for record in results if record.counterexample]
    assert broken and not results.summary["errors"]
    for record in broken:
        assert record.counterexample[fixed] == record.text[fixed]
        assert answer(record.counterexample) != answer(record.text)
        assert "outside_threat" not in record.details
    tac.check(results)


def test_the_commands(cli, folder, file, rows, tmp_path):
    (tmp_path / "table.json").write_text(json.dumps(TABLE))
    given = [f"hf:{folder}", "--data", file, "--pair", "premise,hypothesis"]
    threat = ["--synonyms", tmp_path / "table.json", "--max-swaps", 1]
    assert "100.00%" in cli("predict", *given).stdout
    audit = ["certify", *given, *threat, "--bound", "exhaustive", "--out", tmp_path / "c"]
    assert "second text" in cli(*audit).stdout
    assert "threat" in cli(*audit, "--change", "both", status=2).stderr
    cli("attack", *given, *threat, "--search", "greedy", "--out", tmp_path / "a")
    cli("check", tmp_path / "c")
    lines = list(map(json.loads, (tmp_path / "c" / "records.jsonl").read_text().splitlines()))
    assert [tuple(line["text"]) for line in lines] == PAIRS

    files = ["--out", tmp_path / "r.html", "--counterexamples", tmp_path / "more.csv"]
    cli("report", tmp_path / "c", tmp_path / "a", *files)
    assert "the second text&#39;s words" in (tmp_path / "r.html").read_text()
    more = tac.predict(f"hf:{folder}", tmp_path / "more.csv", pair=["premise", "hypothesis"])
    broken = [line["counterexample"] for line in lines if line["counterexample"]]
    assert more.clean_accuracy == 0 and all(pair in [each.text for each in more] for pair in broken)


def test_check_refuses_a_change_to_the_fixed_text(folder, rows, tmp_path):
    tac.certify(f"hf:{folder}", rows, **AUDIT, out=tmp_path)
    lines = list(map(json.loads, (tmp_path / "records.jsonl").read_text().splitlines()))
    next(line for line in lines if line["counterexample"])["counterexample"][0] = "a film."
    (tmp_path / "records.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    with pytest.raises(tac.SoundnessError, match="the threat leaves alone"):
        tac.check(tmp_path)


def test_textattacks_own_data_set(folder, rows, textattack):
    numbered = [(pair, NAMES.index(label)) for pair, label in rows]
    columns = ("premise", "hypothesis")
    dataset = textattack.datasets.Dataset(numbered, input_columns=columns, label_names=NAMES)
    assert [tuple(each.text) for each in tac.predict(f"hf:{folder}", dataset)] == PAIRS
    joined = tac.predict(lambda batch: [[1, 0, 0]] * len(batch), dataset, text_column="premise")
    assert joined[0].text == PAIRS[0][0]


def test_the_stock_command_breaks_nothing_certified_for_it(folder, rows, forked_python, tmp_path):
    threat_or_skip("pwws")
    numbered = [(pair, NAMES.index(label)) for pair, label in rows[:8]]
    (tmp_path / "data.py").write_text(
        "import nltk, textattack\n"
        "nltk.download = print  # The recipe would ask NLTK's server for other languages.\n"
        f"dataset = textattack.datasets.Dataset({numbered}, ('premise', 'hypothesis'))"
    )
    given = ["--model-from-huggingface", folder, "--dataset-from-file", "data.py", "-n", 8]
    attack = [BIN / "textattack", "attack", *given, "--recipe", "pwws", "--log-to-csv", "log.csv"]
    run(forked_python, *attack, cwd=tmp_path)
    audit = {"threat": "pwws", "bound": "exhaustive", "max_swaps": 1}
    with chdir(tmp_path):
        both = tac.certify(f"hf:{folder}", rows[:8], **audit, change="both")
        _, logged = tac.Report(both, "log.csv").rows
        assert logged["examples"] == 8 and logged["attacked"] < logged["clean"] == 1
        assert logged["outside"] < 8 * (1 - logged["attacked"])
        second = tac.Report(tac.certify(f"hf:{folder}", rows[:8], **audit), "log.csv")
        assert second.rows[1]["outside"] > logged["outside"]


def test_a_log_that_breaks_a_certified_pair_is_an_alarm(rows, tmp_path):
    results = tac.certify(lambda batch: [[0, 1]] * len(batch), [(("a: b", "good"), 1)], **AUDIT)
    text = "[[[[Premise]]]]: a: b<SPLIT>[[[[Hypothesis]]]]: [[{}]]"
    (tmp_path / "log.csv").write_text(
        "original_text,perturbed_text,original_output,ground_truth_output,result_type\n"
        f"{text.format('good')},{text.format('fine')},1,1,Successful\n"
    )
    with pytest.raises(tac.SoundnessError, match="broke 1 certified"):
        tac.Report(results, tmp_path / "log.csv")


@pytest.mark.parametrize(
    "options",
    [
        {"bound": "smoothing"},
        {"normalise": True},
        {"threat": "evasion"},
    ],
    ids=str,
)
def test_methods_without_pairs_say_so_before_they_start(folder, rows, tmp_path, options):
    with pytest.raises(tac.InputError, match="take pairs"):
        tac.certify(f"hf:{folder}", rows, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_our_own_models_and_training_refuse_pairs(cli, robust, spam_filter, file, rows, tmp_path):
    given = ["--data", file, "--pair", "3,2"]
    for model in (robust, spam_filter):
        assert "cannot take pairs" in cli("certify", model, *given, status=2).stderr
    assert "take pairs" in cli("train", "demo", *given, "--out", tmp_path / "m", status=2).stderr
    with pytest.raises(tac.InputError, match="take pairs"):
        tac.train("demo", data=rows, out=tmp_path / "m")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--pair", "premise"], "two different columns"),
        (["--pair", "premise,premise"], "two different columns"),
        (["--pair", "premise,hypotesis"], "hypothesis"),
        (["--pair", "3,2", "--text-column", "3"], "Leave out one"),
        (["--pair", "3,2", "--change", "last"], "first, second, both"),
        (["--text-column", "3", "--change", "first"], "Name their two columns"),
        (["--text-column", "3,2"], "Name them with --pair"),
        ([], "--pair"),
    ],
)
def test_bad_options(cli, folder, file, options, message):
    audit = ["--synonyms", "starter", "--fewest"]
    result = cli("certify", f"hf:{folder}", "--data", file, *audit, *options, status=2)
    assert message in result.stderr


def test_a_text_cannot_move_the_border_between_the_two(folder):
    tricky = f"good{SEPARATOR}film"
    with pytest.raises(tac.InputError, match="keeps the two of a pair apart"):
        tac.predict(f"hf:{folder}", [((tricky, "bad"), "neutral")])
    assert tac.predict(f"hf:{folder}", [tricky])[0].text == tricky
