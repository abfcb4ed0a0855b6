"""Scores mean classes: estimators, scores with their names, and bare ones that may be sorted."""

import numpy as np
import pandas
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import textattack_certified as tac

TEXTS = ["lovely warm bread", "stale cold toast", "plain ordinary rice"]
AUDIT = {"bound": "exhaustive", "max_swaps": 1}


def fitted(classes, estimator=None):
    pipeline = make_pipeline(CountVectorizer(), estimator or MultinomialNB())
    return pipeline.fit(TEXTS[: len(classes)], classes)


@pytest.mark.parametrize("classes", [["tasty", "nasty"], [2, 1, 3], [1, -1], [True, False]])
def test_an_estimator_and_its_methods_follow_its_classes(classes):
    bayes, svm = fitted(classes), fitted(classes, LinearSVC())
    without_scores = fitted(classes, OutputCodeClassifier(LinearSVC(), code_size=5, random_state=0))
    methods = (bayes.predict_proba, bayes.predict_log_proba, svm.decision_function)
    for model in (bayes, svm, without_scores, *methods):
        for labels in (None, classes):
            results = tac.predict(model, list(zip(TEXTS, classes, strict=False)), labels=labels)
            assert [(r.label, r.prediction) for r in results] == [(c, c) for c in classes]


def test_an_estimator_answers_as_its_predict_does_and_not_by_its_highest_score():
    model = fitted([1, 0], FixedThresholdClassifier(LogisticRegression(), threshold=0.6))
    swapped = "lovely cold bread"
    assert model.predict_proba([swapped]).argmax() == 1 and model.predict([swapped]) == [0]
    results = tac.certify(
        model, [TEXTS[0], "lovely cold rice"], synonyms={"warm": ["cold"]}, **AUDIT
    )
    assert [record.counterexample for record in results] == [swapped, None]
    assert tac.check(results, model=model).confirmed.total() == 2


def test_labels_rename_numbered_classes_and_no_others():
    assert tac.predict(fitted([1, -1]), TEXTS[:1], labels=["no", "yes"])[0].prediction == "yes"
    for classes, labels in ((["t", "n"], ["tasty", "nasty"]), ([1, 2], [0, 1])):
        with pytest.raises(tac.InputError, match="label_map"):
            tac.predict(fitted(classes), TEXTS, labels=labels)


def test_an_estimator_that_is_no_classifier_of_texts_is_refused():
    several = fitted(np.array([[1, 0], [1, 1], [0, 1]]), OneVsRestClassifier(MultinomialNB()))
    for model, message in (
        (several, "several labels"),
        (make_pipeline(CountVectorizer(), MultinomialNB()), "Fit it"),
        (fitted([0, 1])[-1], "with a list of texts failed"),
    ):
        with pytest.raises(tac.InputError, match=message):
            tac.predict(model, TEXTS)


def best_first(text):
    good = 0.5 + 0.3 * ("good" in text) - 0.4 * ("poor" in text) + 0.001 * len(text)
    return sorted([("bad", 1 - good), ("good", good)], key=lambda pair: -pair[1])


def fasttext(text):
    names, scores = zip(*best_first(text), strict=True)
    return tuple(f"__label__{name}" for name in names), np.array(scores)


NAMED = {
    "dictionaries": lambda texts: [dict(best_first(text)) for text in texts],
    "pairs": lambda texts: list(map(best_first, texts)),
    "fastText, text by text": lambda texts: list(map(fasttext, texts)),
    "fastText, a list at once": lambda texts: tuple(
        map(list, zip(*map(fasttext, texts), strict=True))
    ),
    "pipeline": lambda texts: [
        [{"label": name, "score": score} for name, score in best_first(text)] for text in texts
    ],
    "zero-shot": lambda texts: [
        {"sequence": text, "labels": fasttext(text)[0], "scores": fasttext(text)[1]}
        for text in texts
    ],
    "frame": lambda texts: pandas.DataFrame([dict(best_first(text)) for text in texts]),
}


@pytest.mark.parametrize("form", NAMED)
def test_scores_are_matched_by_their_names(form, capsys):
    data = [("a good film", "good"), ("a poor film", "bad")]
    for labels in (None, ["good", "bad"]):
        results = tac.certify(
            NAMED[form], data, labels=labels, synonyms={"good": ["poor"]}, **AUDIT
        )
        assert [record.prediction for record in results] == ["good", "bad"]
        assert [record.verdict for record in results] == ["falsified", "certified"]
    assert "sorted" not in capsys.readouterr().err


def test_a_tie_goes_to_the_class_that_is_listed_first():
    assert (
        tac.predict(lambda texts: [{"b": 0.5, "a": 0.5}] * len(texts), ["x"])[0].prediction == "b"
    )


@pytest.mark.parametrize(
    "row",
    [
        lambda text: dict(best_first(text)[:1]),
        lambda text: {"a": 0.6, ("b" if text == "a" else "c"): 0.3},
    ],
)
def test_scores_for_only_some_classes_are_refused(row):
    with pytest.raises(tac.InputError, match="every class"):
        tac.predict(lambda texts: list(map(row, texts)), ["good"])


def test_a_top_label_with_its_score_is_not_two_classes():
    with pytest.raises(tac.InputError, match="pipeline itself"):
        tac.predict(lambda texts: [{"label": 1, "score": 0.9}] * len(texts), ["good"])


def test_bare_scores_that_may_be_sorted_are_called_that_and_pass_no_gate(capsys):
    def ranked(texts):
        return [fasttext(text)[1] for text in texts]

    def in_order(texts):
        return [[score for _, score in sorted(best_first(text))] for text in texts]

    options = {"synonyms": {"poor": ["good"]}, **AUDIT}
    tac.certify(in_order, [("a poor film", 0)], **options)
    assert "sorted" not in capsys.readouterr().err
    tac.certify(ranked, [("a poor film", 0)], **options)
    assert "may be sorted" in capsys.readouterr().err
    with pytest.raises(tac.InputError, match="may be sorted"):
        tac.certify(ranked, [("a poor film", 0)], min_certified=1, **options)
