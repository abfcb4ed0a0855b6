"""A log belongs to the model whose answers it shows, and counts only the answers that changed."""

from itertools import permutations

import pytest

import textattack_certified as tac
from textattack_certified.models.saving import save_model

from ..checking.test_check import forge
from ..toys import keyword_model, tiny_encoder

TABLE = {"good": ["fine"]}
ROWS = [("a good film", 1), ("a good cast", 1)]
HEADER = (
    "original_text,perturbed_text,original_output,perturbed_output,ground_truth_output,result_type"
)
BROKEN = "a [[good]] film,a [[fine]] film,1,0,1,Successful"
HELD = "a [[good]] cast,a [[good]] cast,1,1,1,Failed"


def log_of(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([HEADER, *rows]) + "\n")
    return path


def keywords(folder, *negative, seed=0):
    save_model(keyword_model(list(negative), ["good"], TABLE), folder, {"recipe": {"seed": seed}})
    return folder


@pytest.fixture(scope="module")
def robust_run(tmp_path_factory):
    return tac.certify(keywords(tmp_path_factory.mktemp("a") / "robust", "awful"), ROWS)


@pytest.fixture(scope="module")
def frail(tmp_path_factory):
    return keywords(tmp_path_factory.mktemp("b") / "frail", "fine")


def constant(texts):
    return [[0.1, 0.9]] * len(texts)


def certified_function():
    return tac.certify(constant, ROWS, synonyms=TABLE, bound="exhaustive", max_swaps=1)


def log_rows(report):
    return [row for row in report.rows if "log" in row["run"]]


def test_a_success_that_changed_no_answer_is_a_failure(tmp_path):
    rows = ["a [[good]] film,a [[fine]] film,1,1,1,Successful", HELD]
    report = tac.Report(certified_function(), log_of(tmp_path / "kuleshov.csv", *rows))
    assert [(row["attacked"], row["broken_certificates"]) for row in log_rows(report)] == [(1, 0)]
    assert "1 logged successes left the answer as it was" in report.notes[0]


def test_a_failure_that_changed_the_answer_is_a_success(tmp_path):
    """A targeted attack fails where it reaches another class than its target."""
    log = log_of(tmp_path / "log.csv", BROKEN.replace("Successful", "Failed"))
    with pytest.raises(tac.SoundnessError, match="broke 1 certified"):
        tac.Report(certified_function(), log)


def test_a_correct_text_that_was_skipped_is_neither_wrong_nor_robust(robust_run, tmp_path):
    log = log_of(tmp_path / "log.csv", "a good film,a good film,1,1,1,Skipped", HELD)
    report = tac.Report(robust_run, log)
    assert [(row["clean"], row["attacked"]) for row in log_rows(report)] == [(1, 0.5)]
    assert "1 texts could not be attacked" in report.notes[0]


def test_a_log_goes_with_the_model_that_gives_its_answers_in_any_order(robust_run, frail, tmp_path):
    broken = log_of(tmp_path / "broken.csv", BROKEN, HELD)
    held = log_of(tmp_path / "held.csv", "a [[good]] film,a [[fine]] film,1,1,1,Failed")
    for order in permutations([robust_run, tac.predict(frail, ROWS), broken, held]):
        report = tac.Report(*order)
        found = {row["run"]: row["model"] for row in log_rows(report)}
        assert found == {"log broken.csv": "frail", "log held.csv": "robust"} and not report.notes


@pytest.mark.parametrize(("new", "would_break"), [("fine", True), ("zork", False)])
def test_another_models_log_is_no_attack_on_this_one(robust_run, tmp_path, new, would_break):
    report = tac.Report(robust_run, log_of(tmp_path / "log.csv", BROKEN.replace("fine", new)))
    assert [row["model"] for row in log_rows(report)] == ["log.csv"]
    assert "gives other answers" in report.notes[1]
    assert ("would break 1 certificate" in report.notes[1]) == would_break


@pytest.mark.parametrize("other_row", [HELD, "a good cast,a good cast,0,0,1,Skipped"])
def test_a_false_certificate_raises_the_alarm_in_any_order(frail, tmp_path, other_row):
    """Once the break replays, it does not matter whose log found it."""
    tac.certify(frail, ROWS, out=tmp_path / "false")
    false = {"verdict": "certified", "counterexample": None}
    forge(tmp_path / "false", bool, lambda record: record.update(false))
    twin = tac.predict(keywords(tmp_path / "twin", "fine", "dull"), ROWS)
    log = log_of(tmp_path / "log.csv", BROKEN, other_row)
    for order in permutations([tmp_path / "false", twin, log]):
        with pytest.raises(tac.SoundnessError, match="broke 1 certified"):
            tac.Report(*order)


def test_a_break_that_cannot_be_replayed_is_never_hidden(frail, tmp_path):
    certified = certified_function()
    log = log_of(tmp_path / "log.csv", BROKEN, HELD)
    for order in permutations([certified, tac.predict(constant, ROWS), log]):
        with pytest.raises(tac.InputError, match="2 models.*broke 1 certified text"):
            tac.Report(*order)
    for order in permutations([certified, tac.predict(frail, ROWS), log]):
        assert "would break 1 certificate" in tac.Report(*order).notes[0]


def test_logs_that_share_only_a_name_keep_a_row_each(frail, tmp_path):
    logs = [
        log_of(tmp_path / "pwws" / "out" / "log.csv", BROKEN),
        log_of(tmp_path / "pruthi" / "out" / "log.csv", "a good film,a godo film,1,1,1,Failed"),
    ]
    means = tac.Report(tac.certify(frail, ROWS), *logs).means[1:]
    assert [(row["run"], row["seeds"], row["attacked"]) for row in means] == [
        ("log pwws/out/log.csv", 1, 0),
        ("log pruthi/out/log.csv", 1, 1),
    ]


@pytest.mark.parametrize(
    ("names", "rows", "expected"),
    [
        (["m-3/log.csv", "m-4/log.csv"], [BROKEN], [("log m-*/log.csv", 2)]),
        (["pwws3.csv", "pwws4.csv"], [BROKEN], [("log pwws*.csv", 2)]),
        (["a/log.csv", "b/log.csv"], [BROKEN], [("log a/log.csv", 1), ("log b/log.csv", 1)]),
        (["cap1.csv", "cap2.csv"], [BROKEN], [("log cap1.csv", 1), ("log cap2.csv", 1)]),
        (
            ["3.csv", "4.csv"],
            [BROKEN.replace("film", "cast")],
            [("log 3.csv", 1), ("log 4.csv", 1)],
        ),
    ],
    ids=["folders", "files", "other attacks", "other numbers", "other texts"],
)
def test_logs_are_seeds_only_if_nothing_else_differs(tmp_path, names, rows, expected):
    sources = []
    for seed, name, logged in zip((3, 4), names, ([BROKEN], rows), strict=True):
        model = keywords(tmp_path / f"model-{seed}", "fine", f"w{seed}", seed=seed)
        sources += [tac.certify(model, ROWS), log_of(tmp_path / name, *logged)]
    means = tac.Report(*sources).means
    assert [(row["run"], row["seeds"]) for row in means] == [("certify exact", 2), *expected]


def test_a_hugging_face_model_is_asked_again_too(tmp_path):
    model = "hf:" + tiny_encoder(tmp_path / "bert", "bert", classes=2)
    predicted = tac.predict(model, ["a good film"])
    own, changed = (r.prediction for r in tac.predict(model, ["a good film", "a fine film"]))
    for answer, name in ((changed, "hf:bert"), (1 - changed, "log.csv")):
        row = f"a [[good]] film,a [[fine]] film,{own},{answer},{own},Failed"
        (found,) = log_rows(tac.Report(predicted, log_of(tmp_path / "log.csv", row)))
        assert found["model"] == name
