"""`check` derives the threshold and the test again, for each kind of smoothed model."""

import shutil

import pytest

import textattack_certified as tac

from ..checking.test_check import forge
from ..toys import tiny_encoder

TEXTS = ["the film is good", "a dull plot", "a good film"]
VOTES_TRUSTED = "the recorded votes and predictions, which were not drawn again"
# One component that is too large for a set, so the draws of neighbours differ.
CHAIN = {f"w{i}": [f"w{i + 1}"] for i in range(300)}


@pytest.fixture(scope="module")
def hugging_face(tmp_path_factory):
    return "hf:" + tiny_encoder(tmp_path_factory.mktemp("hf"), "bert", classes=2)


def is_certified(record):
    return record["verdict"] == "certified"


@pytest.mark.parametrize("votes", [None, 200])
@pytest.mark.parametrize("kind", ["substitution", "gaussian", "hugging_face"])
def test_true_votes_are_confirmed_and_too_few_are_not(request, tmp_path, kind, votes):
    options = (
        {"synonyms": {"good": ["fine"]}, "bound": "smoothing"} if kind == "hugging_face" else {}
    )
    model = request.getfixturevalue(kind)
    results = tac.certify(model, TEXTS, votes=votes, out=tmp_path, **options)
    outcome = tac.check(tmp_path)
    assert outcome.confirmed.total() == len(TEXTS)
    assert outcome.confirmed["certified by smoothing"] == results.summary["verdicts"]["certified"]
    assert outcome.trusted[-1] == VOTES_TRUSTED
    assert tac.check(results, model=model).confirmed == outcome.confirmed

    index = forge(tmp_path, is_certified, lambda record: record.update(votes=record["draws"] // 2))
    with pytest.raises(tac.SoundnessError, match=f"record {index}: certified by smoothing, but"):
        tac.check(tmp_path)


@pytest.mark.parametrize("kind", ["substitution", "gaussian"])
def test_a_unit_models_threshold_is_derived_from_its_folder(request, tmp_path, kind):
    """The model has neither a set nor a vector for `zork`, so no votes can cover that swap."""
    model = shutil.copytree(request.getfixturevalue(kind), tmp_path / "model")
    out = tmp_path / "results"
    (record,) = tac.certify(model, TEXTS[:1], synonyms={"good": ["zork"]}, out=out)
    assert record.verdict == "unknown"
    moved = model.rename(tmp_path / "moved")
    assert tac.check(out, model=moved).confirmed == {"unknown": 1}

    forged = {"verdict": "certified", "threshold": 0.5, "votes": 500, "draws": 500}
    forge(out, bool, lambda record: record.update(forged))
    with pytest.raises(tac.SoundnessError, match="its proof fails"):
        tac.check(out, model=moved)


@pytest.mark.parametrize("smoothed_first", [False, True])
def test_a_hugging_face_models_threshold_is_derived_from_its_noise(
    hugging_face, tmp_path, smoothed_first
):
    """Each word's set shares 99 of 100 with its swap's, and the model reads 40 words."""
    model = tac.smooth(hugging_face, synonyms=CHAIN) if smoothed_first else hugging_face
    options = {} if smoothed_first else {"synonyms": CHAIN, "bound": "smoothing"}
    (record,) = tac.certify(model, ["w150 " * 200], out=tmp_path, **options)
    assert record.verdict == "certified"
    assert record.details["threshold"] == pytest.approx(0.5 + 1 - 0.99**40)
    assert tac.check(tmp_path).trusted == [VOTES_TRUSTED]
    assert tac.check(tmp_path, model=model).confirmed == {"certified by smoothing": 1}

    # These votes would pass a threshold of one half.
    forge(tmp_path, bool, lambda record: record.update(threshold=0.5, votes=13, draws=13))
    with pytest.raises(tac.SoundnessError, match="its proof fails"):
        tac.check(tmp_path)


def test_a_threshold_is_trusted_where_the_noise_came_from_another_table(hugging_face):
    model = tac.smooth(hugging_face, synonyms={"good": ["fine", "great"]})
    results = tac.certify(model, TEXTS, synonyms={"good": ["fine"]})
    assert "the recorded thresholds" in tac.check(results).trusted[-1]
    assert tac.check(results, model=model).trusted[-1] == VOTES_TRUSTED
