"""Neither `check` nor `report` can be talked into agreeing with edited records or shards."""

import json
import random
import shutil

import pytest

import textattack_certified as tac
from textattack_certified.results import read_records
from textattack_certified.results.figures import FigureCounter

from ..toys import keyword_model, saved
from .test_check import edit_json, forge, restate

WORDS = ["good", "nice", "awful", "poor", "plain"]
TABLE = {"good": ["fine"], "nice": ["awful"], "poor": ["fine"]}
ROWS = [(f"{WORDS[n % 5]} film {n}", [1, 0, 1, None][n % 4]) for n in range(24)]
LAYOUTS = {
    "whole": ({}, 1),
    "sample": ({"sample": 12}, 1),
    "shards": ({}, 3),
    "shards of a sample": ({"sample": 12}, 2),
}
REFUSED = (tac.SoundnessError, tac.InputError)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    toys = [keyword_model(negative, ["good"], TABLE) for negative in (["awful", "poor"], ["fine"])]
    return [saved(toy, tmp_path_factory.mktemp("model")) for toy in toys]


def run(command, model, root, count=1, rows=ROWS, **options):
    options |= {"search": "greedy"} if command == "attack" else {}
    folders = [root / str(number) for number in range(count)]
    for number, folder in enumerate(folders):
        getattr(tac, command)(model, rows, shard=f"{number}/{count}", out=folder, **options)
    return folders


def lines_of(folder):
    return [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]


def write(folder, records):
    (folder / "records.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))


def edited(record, rng):
    changes = [
        {"text": record["text"] + " too"},
        {"index": record["index"] + rng.choice([-1, 1])},
        {"label": rng.choice([each for each in (0, 1, None) if each != record["label"]])},
        {"prediction": 1 - record["prediction"]},
        {"error": "it crashed"},
        {"unread_words": 3},
    ]
    if "verdict" in record:
        verdict = rng.choice([each for each in tac.Verdict if each != record["verdict"]])
        changes += [{"verdict": verdict}, {"verdict": verdict, "counterexample": None}] * 2
    return record | rng.choice(changes)


def change_records(folders, foreign, rng):
    """One record is changed. Half of the time, the summary's figures are made to agree."""
    folder = rng.choice(folders)
    records = lines_of(folder)
    at = rng.randrange(len(records))
    others = [each for source in (*folders, *foreign) for each in lines_of(source)]
    other = rng.choice([each for each in others if each != records[at]])
    replacements = [[edited(records[at], rng)]] * 3 + [[], [records[at]] * 2, [other]]
    records[at : at + 1] = rng.choice(replacements)
    write(folder, records)
    if rng.random() < 0.5:
        counter = FigureCounter(read_records(folder / "records.jsonl"))
        edit_json(folder / "summary.json", lambda s: s.update(counter.figures(s)))
    return folders


def change_summary(folders, foreign, rng):
    changes = [
        lambda s: s.update(clean_accuracy=0.987),
        lambda s: s.update(certified_accuracy=0.987),
        lambda s: s.update(examples=s["examples"] - 1),
        lambda s: s.update(unread={"texts": 1, "words": 1}),
        lambda s: s.update(coverage={"toy": {"changeable_texts": 99}}),
        lambda s: s["predictions"].update({"1": 99}),
        lambda s: s["data"].update(sample=s["examples"] - 1, seed=0),
        lambda s: s["settings"].update(confidence=0.5),
    ]
    edit_json(rng.choice(folders) / "summary.json", rng.choice(changes))
    return folders


def change_shards(folders, foreign, rng):
    """A shard is lost, or its records or its folder give way to those of another shard or run."""
    at = rng.randrange(len(folders))
    kept = folders[:at] + folders[at + 1 :]
    other = rng.choice([*kept, foreign[at]])
    if kept and rng.random() < 0.6:
        return kept + rng.choice([[], [shutil.copytree(other, folders[at].with_name("copy"))]])
    write(folders[at], lines_of(other))
    return folders


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("command", ["certify", "attack", "predict"])
def test_every_change_is_noticed(textattack, models, tmp_path, command, layout):
    options, count = LAYOUTS[layout]
    honest = run(command, models[0], tmp_path / "honest", count, **options)
    foreign = run(command, models[1], tmp_path / "foreign", count, **options)
    examples = options.get("sample", len(ROWS))
    for given in (honest, honest[::-1], [*honest, shutil.copytree(honest[0], tmp_path / "twin")]):
        assert tac.check(given).confirmed.total() == examples
        assert [row["examples"] for row in tac.Report(*given).rows] == [examples]

    rng = random.Random(f"{command} {layout}")
    for trial in range(40):
        root = shutil.copytree(tmp_path / "honest", tmp_path / str(trial))
        change = rng.choice([change_records, change_records, change_summary, change_shards])
        given = change([root / folder.name for folder in honest], foreign, rng)
        with pytest.raises(REFUSED):
            tac.check(given, model=models[0])
        with pytest.raises(REFUSED):
            tac.Report(*given)


def test_results_do_not_believe_a_summary_that_the_records_contradict(models, tmp_path):
    (folder,) = run("certify", models[0], tmp_path)
    edit_json(folder / "summary.json", lambda s: s.update(certified_accuracy=1.0))
    with pytest.raises(tac.InputError, match="gives certified_accuracy as 1.0"):
        tac.Results(folder)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"model": 1}, "model"),
        ({"synonyms": {"good": ["nice"]}}, "table"),
        ({"rows": ROWS[::-1]}, "data.fingerprint"),
        ({"bound": "ibp"}, "settings.bound"),
    ],
)
def test_shards_of_two_runs_are_refused(models, tmp_path, options, named):
    own = run("certify", models[0], tmp_path / "own", 2)
    options = options | {"model": models[options.get("model", 0)]}
    other = run("certify", root=tmp_path / "other", count=2, **options)
    with pytest.raises(tac.InputError, match=f"differ in .*{named}"):
        tac.check([own[0], other[1]])
    with pytest.raises(tac.InputError, match="2 shards, and only 0/2 of that run is here"):
        tac.Report(own[0], other[1])


def test_the_results_of_shards_are_joined_as_their_folders_are(models):
    shards = [tac.certify(models[0], ROWS, shard=f"{number}/2") for number in (0, 1)]
    assert tac.Report(*shards).rows == tac.Report(tac.certify(models[0], ROWS)).rows
    for reader in (tac.check, tac.Report):
        with pytest.raises(tac.InputError, match="only 1/2 of that run"):
            reader(shards[1])


def test_a_new_checksum_does_not_make_a_sample_of_chosen_rows(models, tmp_path):
    (folder,) = run("certify", models[0], tmp_path, sample=12)
    kept = [record for record in lines_of(folder) if record["verdict"] == "certified"]
    write(folder, kept)
    restate(folder, data=tac.certify(models[0], ROWS, sample=len(kept)).summary["data"])
    with pytest.raises(tac.SoundnessError, match="not a row of the run's sample"):
        tac.check(folder)


def test_a_new_checksum_does_not_hide_a_text_that_no_shard_had(models, tmp_path):
    folders = run("predict", models[0], tmp_path, 2)
    forge(folders[1], bool, lambda record: record.update(text=record["text"] + "!"))
    for reader in (tac.check, lambda given: tac.Report(*given)):
        with pytest.raises(REFUSED, match="not those of the data's fingerprint"):
            reader(folders)


def test_a_new_checksum_does_not_hide_a_coverage_or_a_verdict_that_cannot_be(models, tmp_path):
    (folder,) = run("certify", models[0], tmp_path)
    counts = dict.fromkeys(["changeable_texts", "changeable_words", "sampled_words"], 24)
    restate(folder, coverage={"toy": counts})
    forge(folder, bool, lambda record: record.pop("verdict"))
    with pytest.raises(tac.SoundnessError, match="gives coverage.*certify makes no such record"):
        tac.check(folder)


def test_a_summary_without_a_checksum_counted_unlabelled_texts_as_correct(models, tmp_path):
    (folder,) = run(
        "certify", models[0], tmp_path, rows=[("good", 0), ("good", None)] * 2, sample=3
    )
    summary = json.loads((folder / "summary.json").read_text())
    del summary["checksum"], summary["coverage"]
    summary["clean_accuracy"] = (3 - summary["labelled"]) / 3
    (folder / "summary.json").write_text(json.dumps(summary | {"rules_version": 2}))
    assert "no checksum" in tac.check(folder).trusted[-1]
    assert tac.Results(folder).clean_accuracy == 0
    for change in ({"rules_version": 3}, {"rules_version": 2, "clean_accuracy": 1.0}):
        (folder / "summary.json").write_text(json.dumps(summary | change))
        with pytest.raises(tac.InputError, match="is damaged"):
            tac.Results(folder)


def test_attackers_in_another_order_are_another_run(models, tmp_path):
    first = run("certify", models[0], tmp_path / "a", 2, threat="starter,inner-typos")
    second = run("certify", models[0], tmp_path / "b", 2, threat="inner-typos,starter")
    with pytest.raises(tac.InputError, match="differ in order or names of attackers"):
        tac.check([first[0], second[1]])
    (first[0] / "summary.json").unlink()
    with pytest.raises(tac.InputError, match="another order or names of attackers"):
        run("certify", models[0], tmp_path / "a", 2, threat="inner-typos,starter")
