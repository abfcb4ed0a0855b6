"""`--fewest` against enumeration, and `check` on forged caps."""

import json
import random

import pytest

import textattack_certified as tac
from textattack_certified.results import read_records
from textattack_certified.results.figures import FigureCounter

from ..toys import every_string, keyword_model, random_model, random_text, saved, slow_logits


@pytest.mark.parametrize("bound", ["exact", "exhaustive"])
@pytest.mark.parametrize("cap", [None, 2])
def test_a_textcnn_agrees_with_enumeration(bound, cap, tmp_path):
    seen = set()
    for seed in range(6):
        model = random_model(seed, classes=2 + seed % 2)
        rng = random.Random(seed)
        texts = [random_text(rng, most=5) + "film" for _ in range(10)]
        folder = saved(model, tmp_path / str(seed))
        results = tac.certify(folder, texts, bound=bound, max_swaps=cap, fewest=True)
        threat = model.threat.capped(cap)
        for record in results:
            swaps = {
                len(threat.swaps(record.text, string)): None
                for string in every_string(threat, record.text)
            }
            breaking = min(
                (
                    len(threat.swaps(record.text, string))
                    for string in every_string(threat, record.text)
                    if slow_logits(model, string).argmax() != record.prediction
                ),
                default=None,
            )
            assert record.details["breaking_swaps"] == breaking
            assert record.details["safe_swaps"] == (breaking - 1 if breaking else max(swaps))
            seen.add(breaking)
        assert tac.check(results).confirmed.total() == len(texts)
    assert seen >= {None, 1, 2}


TABLE = {"bad": ["good"], "awful": ["good"], "film": ["plot"]}
ROWS = [("bad film", 0), ("bad awful bad film", 0), ("film film", 1), ("bad", 1)]


@pytest.fixture(scope="module")
def keywords(tmp_path_factory):
    model = keyword_model(["bad", "awful"], ["good", "film", "plot"], TABLE)
    return saved(model, tmp_path_factory.mktemp("keywords") / "model")


def caps(results):
    return [(r.details.get("safe_swaps"), r.details.get("breaking_swaps")) for r in results]


@pytest.mark.parametrize("bound", ["exact", "exhaustive"])
def test_the_summary_has_certified_accuracy_under_every_cap(keywords, bound):
    results = tac.certify(keywords, ROWS, bound=bound, fewest=True)
    assert caps(results) == [(0, 1), (2, 3), (2, None), (None, None)]
    assert results.summary["certified_by_cap"] == {"0": 0.75, "1": 0.5, "2": 0.5, "3": 0.25}
    for cap, share in results.summary["certified_by_cap"].items():
        assert tac.certify(keywords, ROWS, max_swaps=int(cap)).certified_accuracy == share


@pytest.mark.parametrize("bound", ["exact", "exhaustive"])
def test_an_attacker_who_cannot_break_a_text_does_not_limit_its_safe_cap(keywords, bound, tmp_path):
    tables = {"weak": {"awful": ["good"]}, "strong": TABLE}
    for name, table in tables.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(table))
    threat = [tmp_path / f"{name}.json" for name in tables]
    results = tac.certify(keywords, ["bad awful", "good"], threat=threat, bound=bound, fewest=True)
    assert caps(results) == [(1, 2), (0, None)]
    assert results[0].details["threats"]["weak.json"]["safe_swaps"] == 1
    assert tac.check(results).confirmed.total() == 2


def test_the_terminal_shows_the_caps(keywords, cli, tmp_path):
    assert "any 1 swap" in cli("certify", keywords, "--text", "bad awful", "--fewest").stdout
    (tmp_path / "texts.txt").write_text("bad awful\nbad film\n")
    shown = cli("certify", keywords, "--data", tmp_path / "texts.txt", "--fewest").stdout
    assert "1: 50.00%, 2: 0.00%" in shown


def forge(folder, index, changes):
    """Change a record, and make the summary agree with it."""
    path = folder / "records.jsonl"
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    lines[index] |= changes
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    summary = json.loads((folder / "summary.json").read_text())
    summary |= FigureCounter(read_records(path)).figures({"command": "certify"})
    (folder / "summary.json").write_text(json.dumps(summary))


LONGER = {"counterexample": "good plot", "breaking_swaps": 2, "safe_swaps": 1}
FORGERIES = [
    (0, {"breaking_swaps": 2}, "number of swaps"),
    (0, {"breaking_swaps": None}, "number of swaps"),
    (0, {"safe_swaps": 1}, "does not fit"),
    (0, LONGER, "proof of its safe_swaps"),
    (0, LONGER | {"tree": {}}, "proof of its safe_swaps|malformed"),
    (2, {"safe_swaps": 3}, "and not 2"),
    (3, {"safe_swaps": 0, "breaking_swaps": None}, "gets wrong"),
]


@pytest.mark.parametrize("bound", ["exact", "exhaustive"])
@pytest.mark.parametrize(("index", "changes", "message"), FORGERIES)
def test_check_refutes_a_forged_cap(keywords, tmp_path, bound, index, changes, message):
    tac.certify(keywords, ROWS, bound=bound, fewest=True, out=tmp_path)
    forge(tmp_path, index, changes)
    with pytest.raises(tac.SoundnessError, match=f"record {index}: .*({message})"):
        tac.check(tmp_path)


def test_check_counts_the_strings_again_and_says_what_it_trusts(keywords, tmp_path):
    tac.certify(keywords, ROWS, bound="exhaustive", max_swaps=1, out=tmp_path)
    outcome = tac.check(tmp_path)
    assert outcome.confirmed["certified by exhaustive"] == 2
    assert any("the model's answers" in each for each in outcome.trusted)
    forge(tmp_path, 2, {"strings": 2})
    with pytest.raises(tac.SoundnessError, match="record 2"):
        tac.check(tmp_path)


def test_a_count_of_strings_is_no_proof_in_another_kind_of_run(keywords, tmp_path):
    tac.certify(keywords, ROWS, out=tmp_path)
    claim = {"verdict": "certified", "counterexample": None, "proof": "exhaustive", "strings": 4}
    forge(tmp_path, 0, claim)
    with pytest.raises(tac.SoundnessError, match="record 0"):
        tac.check(tmp_path)
