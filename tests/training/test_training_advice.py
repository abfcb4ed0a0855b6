"""What training tells its user: skewed classes, a linear baseline and the model card."""

from collections import Counter

import numpy as np
import pytest
from huggingface_hub import ModelCard

import textattack_certified as tac
from textattack_certified.labels import Labels
from textattack_certified.models.storage import read_config
from textattack_certified.stock.named import load_threat
from textattack_certified.training import baseline as baseline_module
from textattack_certified.training.balance import note_skew
from textattack_certified.training.baseline import baseline
from textattack_certified.training.recipe import load_recipe
from textattack_certified.training.stages import Batches, LabelledTexts, Step, TrainingData

from ..toys import PLAIN_REVIEWS

QUICK = {"epochs": 1, "eibc_steps": 2}
# "so so" is negative three times in four, and is all that a positive row ever says.
SKEWED = [("so so", "positive")] * 20 + [("so so", "negative")] * 60 + [("bad", "negative")] * 320


@pytest.mark.parametrize("lengths", [None, list(range(100))])
def test_a_balanced_epoch_gives_each_class_an_equal_part(lengths):
    classes = np.repeat([0, 1, 2, 3], [80, 10, 5, 5])
    batches = Batches(100, 8, 0, lengths, classes)
    seen = set()
    for epoch in range(30):
        steps = [Step(epoch, index, 0, None) for index in range(batches.per_epoch)]
        rows = np.concatenate([batches[step] for step in steps])
        assert np.bincount(classes[rows]).tolist() == [25] * 4
        assert set(Counter(rows[rows >= 90].tolist()).values()) == {5}
        seen.update(rows.tolist())
    assert len(seen) == 100


@pytest.mark.parametrize("teacher", [False, True])
def test_balancing_saves_a_rare_class_and_is_suggested(tmp_path, capsys, teacher):
    for balanced, answer in ((False, "negative"), (True, "positive")):
        settings = {"balance_classes": balanced, "teacher": teacher, "eibc_steps": 2}
        model = tac.train("demo", data=SKEWED, out=tmp_path / answer, **settings)
        assert model.certify("so so", answer).verdict == "certified"
        assert ("'positive' has 5.0% of the rows" in capsys.readouterr().err) != balanced


def test_a_smoothed_model_is_balanced_too(unit_settings, tmp_path):
    settings = unit_settings | {"data": SKEWED, "held_out": 0, "balance_classes": True}
    model = tac.train("unit-substitution", out=tmp_path, **settings)
    assert model.predict("so so").prediction == "positive"
    assert "smoothed transformer" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(
    ("counts", "warns"),
    [([50, 50], False), ([70, 30], False), ([80, 20], True), ([9, 9, 1], False)],
)
def test_only_skewed_data_is_warned_of(capsys, counts, warns):
    numbers = range(len(counts))
    note_skew(np.repeat(numbers, counts), Labels(numbers))
    assert ("balance_classes=True" in capsys.readouterr().err) == warns


def test_an_unbalanced_run_resumes_a_checkpoint_that_lacks_the_key():
    assert "balance_classes" not in load_recipe("demo").identity()
    assert load_recipe("demo", {"balance_classes": True}).identity()["balance_classes"]


def data_of(train, held_out):
    parts = [LabelledTexts(texts, np.arange(len(texts)) % 2) for texts in (train, held_out)]
    return TrainingData(*parts, Labels([0, 1]), load_threat("starter"))


def test_the_baseline_learns_from_the_training_rows_alone(monkeypatch):
    data = data_of(["bad film", "good film"] * 20, ["Bad", "GOOD", "bad", "bad", "bad"])
    assert baseline(data, False) == {"clean_accuracy": 0.8, "majority_accuracy": 0.6, "rows": 40}
    monkeypatch.setattr(baseline_module, "_MOST_CHARACTERS", 90)
    assert baseline(data, False)["rows"] == 10
    assert baseline(data_of(["!", "?"], ["a"]), False) is None
    assert baseline(data_of(["a", "b"], []), False) is None


def test_the_card_has_the_data_the_threat_and_the_figures(tmp_path, capsys):
    rows = [(text, f"<b>`{label}`") for text, label in PLAIN_REVIEWS]
    tac.train("demo", data=rows, threat="starter,inner-typos", max_swaps=2, out=tmp_path, **QUICK)
    assert "logistic regression, which has no certificate, gets 100.0%" in capsys.readouterr().err
    config = read_config(tmp_path)
    card = ModelCard((tmp_path / "README.md").read_text())
    assert card.data.pipeline_tag == "text-classification"
    for expected in (
        "`starter`: Up to 2 of a text's words may each become a synonym from the table.",
        "`inner-typos`: Up to 2 of a text's words may each become a typo of one edit",
        "a character replaced by an ASCII letter, but not at the first or last character",
        "`` <b>`positive` ``",
        "on 648 rows",
        f"| Clean accuracy | {config['training']['history'][-1]['clean_accuracy']:.1%} |",
        "| Clean accuracy of a TF-IDF logistic regression | 100.0% |",
        "textattack-certified check results",
        config["fingerprint"],
    ):
        assert expected in card.text


def test_a_card_is_replaced_until_it_is_edited(tmp_path, capsys):
    def train(seed):
        tac.train("demo", data=SKEWED, out=tmp_path, seed=seed, overwrite=True, **QUICK)
        return card.read_text()

    card = tmp_path / "README.md"
    assert "seed 1" in train(1) and "seed 2" in train(2)
    for own in (card.read_text() + "My notes.\n", "# My project\n"):
        card.write_text(own)
        assert train(3) == own and "is yours" in capsys.readouterr().err
