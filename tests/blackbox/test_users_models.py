"""A user's function or wrapper is taken as given: only called, and never taken for another."""

import json

import numpy as np
import pandas
import pytest
import torch

import textattack_certified as tac
from textattack_certified.blackbox.loading import external_classifier
from textattack_certified.blackbox.smoothed import SmoothedBlackBox
from textattack_certified.labels import Labels
from textattack_certified.models.base import Classifier
from textattack_certified.synonyms.entries import build_table
from textattack_certified.threats.model import ThreatModel

from ..synonyms.test_transformations import SWAP_FILE
from ..toys import keyword_model

TABLE = {"good": ["fine"]}


def certify_vote(model, data, **options):
    return tac.certify(model, data, bound="smoothing", **options)


def film_probabilities(texts):
    return np.array([[0.1, 0.9] if "film" in text else [0.9, 0.1] for text in texts])


def predictions(model, texts=("a film", "a plot"), **options):
    return [record.prediction for record in tac.predict(model, list(texts), **options)]


class Awful(Classifier):
    """Stands for a model of ours. A text is `down` if it has the word "awful"."""

    kind = family = "toy"

    def __init__(self):
        table = build_table("own", [("good", ["fine", "awfully"])])
        super().__init__(Labels(["down", "up"]), ThreatModel.of(table))
        self.asked = 0

    def scores(self, texts):
        self.asked += len(texts)
        return np.array([[1.0, 0.0] if "awful" in text.split() else [0.0, 1.0] for text in texts])


class Stemming:
    """It pre-processes the texts, and passes on `.model` as TextAttack requires."""

    def __init__(self, model):
        self.model = model

    def __call__(self, texts):
        return self.model.scores([text.replace("ly ", " ") for text in texts])


def test_verdicts_are_about_the_wrapper_and_not_its_model(textattack):
    wrapper = Stemming(Awful())
    assert predictions(wrapper, ["a good film", "a awfully film"]) == ["up", "down"]

    attacked = tac.attack(wrapper, ["a good film"], search="greedy")
    assert attacked[0].counterexample == "a awfully film"
    assert attacked.summary["threat_model"]["table"] == "own"

    # The vote is about the wrapper too: one draw in three is "awfully", which it calls `down`.
    certified = certify_vote(wrapper, ["a good film"], votes=600)
    assert certified.summary["model"]["kind"] == "smoothed-black-box"
    assert certified[0].details["votes"] == pytest.approx(400, abs=40)


def test_a_subclass_of_our_wrapper_is_the_users(textattack):
    from textattack_certified.attacks.wrapper import Wrapper

    class AlwaysDown(Wrapper):
        def __call__(self, texts):
            return np.tile([1.0, 0.0], (len(texts), 1))

    record = tac.smooth(AlwaysDown(Awful()), synonyms=TABLE).certify("a good film")
    assert (record.prediction, record.verdict) == ("down", "certified")


def test_a_wrapper_around_a_textcnns_wrapper_is_the_users(textattack):
    table = {"good": ["fine", "awfully"]}
    inner = tac.Model(keyword_model(["awful"], ["good", "fine", "film"], table)).wrapper()

    class StemmingWrapper(textattack.models.wrappers.ModelWrapper):
        model = inner.model

        def __call__(self, texts):
            return inner([text.replace("ly ", " ") for text in texts])

    assert tac.certify(inner, ["a good film"])[0].details["proof"]
    (record,) = certify_vote(StemmingWrapper(), ["a good film"], synonyms=table, votes=600)
    assert "proof" not in record.details
    assert record.details["votes"] == pytest.approx(400, abs=40)
    attacked = tac.attack(StemmingWrapper(), ["a good film"], synonyms=table, search="greedy")
    assert attacked[0].counterexample == "a awfully film"


def test_class_names_are_borrowed_only_where_they_fit():
    class ThreeClasses(Stemming):
        def __call__(self, texts):
            return np.tile([0.0, 0.0, 1.0], (len(texts), 1))

    assert predictions(ThreeClasses(Awful())) == [2, 2]
    assert predictions(Stemming(Awful()), labels=["no", "yes"]) == ["yes", "yes"]


class Dropout(torch.nn.Module):
    """In training mode it gives any text class 1 with probability 0.6."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.drop = torch.nn.Dropout(0.4)

    def forward(self, ids):
        kept = self.drop(self.weight.expand(len(ids)))
        return torch.stack([torch.full_like(kept, 0.5), kept], dim=1)


@pytest.mark.parametrize("voting", [{"max_votes": 60}, {"votes": 60}])
def test_a_module_left_in_training_mode_gets_no_false_certificate(textattack, voting):
    torch.manual_seed(0)
    module = Dropout()
    wrapper = textattack.models.wrappers.PyTorchModelWrapper(module, lambda t: [[0]] * len(t))
    model = tac.smooth(wrapper, synonyms=TABLE)
    records = [model.certify("a good film", 0, seed=seed, **voting) for seed in range(30)]
    assert all(record.verdict != "certified" for record in records)
    assert module.training and module.drop.training


@pytest.mark.parametrize("once_for_a_call", [False, True])
def test_votes_are_independent_however_a_wrapper_is_random(once_for_a_call):
    """It is random on the data alone, so no trial beforehand could notice."""
    rng = np.random.default_rng(0)

    def wrapper(texts):
        coins = rng.random(1 if once_for_a_call else len(texts)) < 0.4
        is_first_class = coins & np.array(["film" in text for text in texts])
        return np.stack([is_first_class, ~is_first_class], axis=1).astype(float)

    smoothed = tac.smooth(wrapper, synonyms=TABLE)
    record = smoothed.certify("a good film", 0, votes=1000)
    assert record.verdict == "misclassified"
    assert record.details["votes"] == pytest.approx(400, abs=50)
    assert not tac.smooth(smoothed, synonyms=TABLE)._classifier.deterministic


def test_repeated_draws_are_evaluated_once_for_a_model_of_ours():
    base = Awful()
    smoothed = SmoothedBlackBox(base, base.threat, None)
    assert len(smoothed.votes("a good film", 0, "certify")(2000)) == 2000
    assert base.asked == 3


def test_an_attack_does_not_win_on_a_wrappers_own_noise(textattack, capsys):
    rng = np.random.default_rng(0)

    def wrapper(texts):
        return rng.normal([0, 1.5], size=(len(texts), 2))

    table = {"good": [f"w{number}" for number in range(20)]}
    rows = [(f"good {number}", 1) for number in range(20)]
    results = tac.attack(wrapper, rows, search="greedy", synonyms=table)
    assert results.summary["verdicts"]["falsified"] == 0
    assert any("not confirmed" in record.details.get("reason", "") for record in results)
    assert "The model is random" in capsys.readouterr().err


class Lookup:
    """The class of a text is the id that the tokenizer gives it."""

    def __init__(self, model, tokenizer):
        self.model = model
        self.tokenizer = tokenizer

    def __call__(self, texts):
        return self.model(torch.tensor([self.tokenizer(text) for text in texts]))


def identity_matrix():
    return torch.nn.Embedding.from_pretrained(torch.eye(2))


def test_a_wrapper_with_the_same_weights_is_refused_anothers_folder(tmp_path):
    first = Lookup(identity_matrix(), lambda text: 1)
    second = Lookup(first.model, lambda text: 0)
    rows = [("a good film", 1)]
    results = certify_vote(first, rows, synonyms=TABLE, out=tmp_path)
    assert results[0].verdict == "certified"
    assert results.summary["model"]["identified"] is False
    with pytest.raises(tac.InputError, match="out="):
        certify_vote(second, rows, synonyms=TABLE, out=tmp_path)
    assert certify_vote(second, rows, synonyms=TABLE)[0].verdict == "misclassified"


def test_an_unidentified_model_never_resumes(tmp_path):
    wrapper = Lookup(identity_matrix(), lambda text: 1)
    tac.predict(wrapper, ["a film"], out=tmp_path)
    with pytest.raises(tac.InputError, match="identif"):
        tac.predict(wrapper, ["a film"], out=tmp_path)


def test_only_one_unchanged_object_with_weights_counts_as_one_model():
    def fingerprint(model, labels=None):
        return external_classifier(model, labels).describe()["fingerprint"]

    wrapper = Lookup(identity_matrix(), lambda text: 1)
    seen = [fingerprint(wrapper)]
    assert fingerprint(wrapper) == seen[0]
    seen.append(fingerprint(wrapper, ["a", "b"]))
    seen.append(fingerprint(Lookup(wrapper.model, wrapper.tokenizer)))
    wrapper.tokenizer = lambda text: 0
    seen.append(fingerprint(wrapper))
    wrapper.model.weight[0, 0] = 2
    seen.append(fingerprint(wrapper))
    seen += [fingerprint(film_probabilities), fingerprint(film_probabilities)]
    assert len(set(seen)) == len(seen)


def test_shards_of_one_wrapper_join(tmp_path):
    wrapper = Lookup(identity_matrix(), lambda text: 1)
    folders = [tmp_path / "0", tmp_path / "1"]
    for number, folder in enumerate(folders):
        certify_vote(wrapper, ["good", "film"], synonyms=TABLE, shard=f"{number}/2", out=folder)
    assert len(tac.Results(*folders)) == 2


def test_a_smoothed_model_is_described_by_its_noise_and_its_weights_as_they_are():
    wrapper = Lookup(identity_matrix(), lambda text: 1)
    smoothed = tac.smooth(wrapper, synonyms=TABLE)._classifier
    before = smoothed.describe()
    assert before["noise"] == {
        "table_fingerprint": smoothed.threat.table.fingerprint,
        "max_words": None,
        "set_size": 100,
        "words": "textattack",
    }
    assert smoothed.describe() == before
    # This table has the same swaps, but its noise also lower-cases "Film".
    other_noise = tac.smooth(wrapper, synonyms=TABLE | {"film": []})._classifier
    assert other_noise.describe()["fingerprint"] != before["fingerprint"]
    wrapper.model.weight[0, 0] = 2
    assert smoothed.describe()["fingerprint"] != before["fingerprint"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda scores: scores.tolist(),
        lambda scores: np.log(scores),
        lambda scores: scores * 1e-30,
        lambda scores: (scores > 0.5).astype(int),
        lambda scores: scores.squeeze(),
        lambda scores: scores[:, None, :],
        lambda scores: pandas.DataFrame(scores),
        lambda scores: torch.tensor(scores, requires_grad=True).bfloat16(),
        lambda scores: list(torch.tensor(scores)),
        lambda scores: scores[:, 1:],
        lambda scores: scores[:, 1],
        lambda scores: scores[:, 1].squeeze(),
    ],
)
def test_scores_in_any_container_and_one_sigmoid_output(convert):
    def wrapper(texts):
        return convert(film_probabilities(texts))

    assert predictions(wrapper) == [1, 0]
    in_one_batch = external_classifier(wrapper).scores(["a film", "a plot"])
    assert in_one_batch.argmax(axis=1).tolist() == [1, 0]
    assert in_one_batch.sum(axis=1) == pytest.approx([1, 1])


def test_one_output_is_a_probability_for_every_text(capsys):
    def logit(texts):
        return [[3.0 if "film" in text else 0.25] for text in texts]

    assert predictions(logit, ["a plot"], labels=["no", "yes"]) == ["no"]
    assert "the probability of the class 'yes'" in capsys.readouterr().err
    with pytest.raises(tac.InputError, match="3 is not a probability.*return its sigmoid"):
        predictions(logit)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda texts: film_probabilities(texts).T, "transposed"),
        (lambda texts: np.ones((3, len(texts))), "transposed"),
        (lambda texts: np.ones((1, len(texts))), "transposed"),
        (lambda texts: [0.1, 0.9], r"For 3 texts .* shape \(2,\)"),
        (lambda texts: np.eye(len(texts)), r"shape \(3, 3\)"),
        (lambda texts: np.ones((len(texts), 0)), "shape"),
        (lambda texts: np.ones((len(texts), 5, 3)), "tagger"),
        (lambda texts: film_probabilities(texts).argmax(axis=1), "label id"),
        (lambda texts: [[True]] * len(texts), "label id"),
        (lambda texts: ["positive"] * len(texts), "labels such as 'positive'"),
        (lambda texts: [{"label": "a", "score": 1.0}] * len(texts), "the pipeline itself"),
        (lambda texts: [[0.5] * (n + 2) for n in range(len(texts))], "differ in length"),
        (lambda texts: None, "not scores"),
        (lambda texts: [[-2.0]] * len(texts), "logit"),
        (lambda text: text.lower(), "with a list of texts failed"),
        (torch.nn.Linear(2, 2), "with a list of texts failed"),
        ((torch.nn.Linear(2, 2), str.split), "A pair must be"),
        (7, "not a model"),
    ],
)
def test_what_gives_no_scores_is_refused(model, message):
    with pytest.raises(tac.InputError, match=message):
        certify_vote(model, [("a good film", 0), ("a plot", 0)], synonyms=TABLE)


def test_the_shape_is_checked_on_every_call():
    def wrapper(texts):
        return np.ones((len(texts), 3 if "a film" in texts else 2))

    with pytest.raises(tac.InputError, match=r"shape \(1, 3\)"):
        predictions(wrapper)


@pytest.mark.parametrize("container", [list, tuple, iter, np.array, pandas.Series, pandas.Index])
def test_labels_in_any_ordered_container(container):
    model = tac.smooth(film_probabilities, synonyms=TABLE, labels=container(["neg", "pos"]))
    assert json.dumps(model.labels) == '["neg", "pos"]'
    assert predictions(model) == ["pos", "neg"]


@pytest.mark.parametrize("container", [np.array, torch.tensor])
def test_numbers_as_labels(container):
    assert json.dumps(predictions(film_probabilities, labels=container([5, 7]))) == "[7, 5]"


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b", "c"], "3 names, and the model has 2"),
        (["Yes", "yes"], "twice"),
        ("ab", "is a str"),
        ({"a", "b"}, "in the order"),
        ({0: "a", 1: "b"}, "is a dict"),
        (np.eye(2), "a string or a number"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(tac.InputError, match=message):
        predictions(film_probabilities, labels=labels)


def test_an_attack_takes_class_names(textattack):
    rows = [("a good film", "pos")]
    table = {"film": ["plot"]}
    (record,) = tac.attack(film_probabilities, rows, synonyms=table, labels=["neg", "pos"])
    assert (record.prediction, record.counterexample) == ("pos", "a good plot")


@pytest.mark.parametrize("broken", [[np.nan, np.nan], [np.nan, 1.0], [np.nan]])
def test_nan_is_never_a_prediction(textattack, broken):
    def wrapper(texts):
        healthy = [0.75, 0.25][-len(broken) :]
        return [broken if "film" in text else healthy for text in texts]

    rows = [("a good film", 0)]
    predicted = tac.predict(wrapper, rows)
    assert predicted[0].prediction is None and predicted.clean_accuracy == 0
    for voting in ({"max_votes": 50}, {"votes": 50}):
        assert certify_vote(wrapper, rows, synonyms=TABLE, **voting)[0].verdict == "abstained"
    smoothed_twice = tac.smooth(tac.smooth(wrapper, synonyms=TABLE), synonyms=TABLE)
    assert smoothed_twice.certify("a good film", 0, votes=20).verdict == "abstained"

    assert tac.attack(wrapper, rows, synonyms=TABLE, search="greedy")[0].verdict == "abstained"
    into_nan = tac.attack(wrapper, ["a plot"], synonyms={"plot": ["film"]}, search="greedy")
    assert into_nan[0].verdict == "unknown"


def test_a_data_sets_class_names_are_matched_to_those_of_a_model_of_ours(textattack, robust):
    import datasets

    texts = ["a good film", "the plot is bad"]
    for names, numbers in ((["negative", "positive"], [1, 0]), (["positive", "negative"], [0, 1])):
        columns = datasets.Dataset.from_dict({"text": texts, "label": numbers})
        for data in (
            columns.cast_column("label", datasets.ClassLabel(names=names)),
            textattack.datasets.Dataset(list(zip(texts, numbers, strict=True)), label_names=names),
        ):
            labels = [record.label for record in tac.predict(robust, data)]
            assert labels == ["positive", "negative"]


@pytest.mark.parametrize("recipe", ["demo", "unit-substitution", "unit-gaussian"])
def test_a_model_trained_on_a_transformation_says_once_how_to_settle_new_words(
    textattack, cli, unit_settings, tmp_path, recipe
):
    swap = tmp_path / "swap.py"
    swap.write_text(SWAP_FILE % '{"good": ["great"]}.get(word, [])')
    settings = {"epochs": 3} if recipe == "demo" else unit_settings
    if recipe == "unit-gaussian":
        settings = settings | {"eibc_steps": 100, "sigma": 0.1}
    tac.train(recipe, out=tmp_path / "model", **settings | {"synonyms": swap})
    data = tmp_path / "texts.csv"
    data.write_text("text\nthe film is bad\nthe zork is bad\nthe quux is bad\n")

    shown = " ".join(cli("certify", tmp_path / "model", "--data", data).output.split())
    assert shown.count("2 texts are unknown") == shown.count("run again with --synonyms") == 1
    settled = cli("certify", tmp_path / "model", "--data", data, "--synonyms", swap, "--json")
    assert "never asked" not in settled.output
    assert json.loads(settled.stdout)["verdicts"]["certified"] == 3
