"""--flag, --threshold, --normalise and --search evasion, on models that are no filters."""

import json

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import textattack_certified as tac
from textattack_certified.data.demo import demo_rows

ROWS = [(row["text"], row["label"]) for row in demo_rows("demo-spam:test")][:60]
SPAM = sum(label == "spam" for _, label in ROWS)


@pytest.fixture(scope="module")
def tfidf():
    rows = demo_rows("demo-spam:train")
    model = make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(2, 4)), LogisticRegression()
    )
    return model.fit([row["text"] for row in rows], [row["label"] for row in rows])


def by_length(texts):
    """Three classes. The second's probability is a tenth of the text's length."""
    return [[0.6 - len(text) * 0.06, len(text) / 10, 0.4 - len(text) * 0.04] for text in texts]


def test_the_figures_are_one_sided():
    rows = [("aaaaaaa", 1), ("aaaaaa", 1), ("a", 1), ("aa", 0), ("a", 2), ("aaaaaaaa", 2)]
    results = tac.certify(by_length, rows, flag=1, normalise=True)
    verdicts = "certified certified misclassified passed passed misclassified"
    assert [record.verdict for record in results] == verdicts.split()
    found = results.summary["filter"]
    assert (found["recall"], found["certified_recall"]) == (2 / 3, 2 / 3)
    assert found["false_alarms"] == 1 / 3
    assert found["intervals"]["false_alarms"] == pytest.approx([0.0615, 0.7923], abs=1e-4)


@pytest.mark.parametrize("threshold", [0.15, 0.5, 0.75])
def test_a_text_is_flagged_just_where_its_probability_reaches_the_threshold(threshold):
    texts = ["a" * length for length in range(1, 10)]
    results = tac.predict(by_length, texts, flag=1, threshold=threshold)
    assert [each.prediction == 1 for each in results] == [len(t) / 10 >= threshold for t in texts]
    assert results[-1].details["probability"] == pytest.approx(0.9)


def test_a_textcnn_keeps_its_own_proofs_at_a_threshold(robust, tmp_path):
    asked = {"flag": "negative", "threshold": 0.9, "sample": 40}
    results = tac.certify(robust, "demo:test", out=tmp_path / "own", max_swaps=1, **asked)
    plain = tac.certify(robust, "demo:test", bound="exhaustive", max_swaps=1, **asked)
    assert [each.verdict for each in results] == [each.verdict for each in plain]
    probabilities = tac.load(robust).predict_proba([each.text for each in results])[:, 0]
    assert [each.prediction == "negative" for each in results] == list(probabilities >= 0.9)
    assert results.summary["verdicts"]["certified"] and tac.check(tmp_path / "own")


def test_a_multi_label_model_is_asked_about_one_label():
    def model(texts):
        return [{"rude": 0.9 * ("fool" in t), "threat": 0.8 * ("else" in t)} for t in texts]

    texts = ["pay or else, fool", "you fool", "hello"]
    flagged = {
        flag: [each.prediction == flag for each in tac.predict(model, texts, flag=flag)]
        for flag in ("rude", "threat")
    }
    assert flagged == {"rude": [True, True, False], "threat": [True, False, False]}


def test_the_tricks_break_an_ordinary_filter_and_not_ours(tfidf, spam_filter, tmp_path):
    broken = tac.attack(tfidf, ROWS, search="evasion", flag="spam", out=tmp_path / "a")
    found = broken.summary["filter"]
    assert found["recall"] == 1 and found["attacked_recall"] == 0
    assert found["tricks"]["padding"] == found["tricks"]["styled letters"] == 0
    assert found["tricks"]["case"] == 1
    counterexamples = [each.counterexample for each in broken if each.counterexample]
    assert list(tfidf.predict(counterexamples)) == ["harmless"] * SPAM
    assert tac.check(tmp_path / "a", model=tfidf)

    ours = tac.attack(spam_filter, ROWS, search="evasion")
    report = tac.Report(broken, ours, tac.certify(spam_filter, ROWS))
    assert [row["left"] for row in report.tricks if row["trick"] == "combined"] == [0, 1]
    assert [(row["attacked"], row["certified"]) for row in report.rows[1:]] == [(1, 1), (None, 1)]
    report.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "Tricks against models" in page and "False alarms by text length" in page


def test_tricks_are_combined_where_none_works_alone():
    def model(texts):
        return [
            [0.5 - n / 5, 0.5 + n / 5] for n in (("x" in t) + (len(t) < 99) - 0.5 for t in texts)
        ]

    (record,) = tac.attack(model, [("x y", 1)], search="evasion", flag=1)
    assert record.details["tricks"] == [] and "padding" in record.details["used"]
    assert len(record.details["used"]) == 2


def test_invisible_characters_are_shown(cli, tmp_path):
    model = tmp_path / "model.py"
    model.write_text(
        "def model(texts):\n    return [[1.0, 0] if '\\u200b' in t else [0, 1.0] for t in texts]"
    )
    arguments = "--text", "ab", "--threat", "hidden-characters", "--out", tmp_path / "out"
    printed = cli("certify", model, *arguments).stdout
    cli("report", tmp_path / "out", "--out", tmp_path / "page.html")
    for shown in (printed, (tmp_path / "page.html").read_text()):
        assert "a\\u200bb\\u200b" in shown and "\u200b" not in shown


def test_behind_the_normaliser_certified_equals_clean(tfidf, tmp_path):
    bare = tac.certify(tfidf, ROWS[:8], threat="hidden-characters")
    assert bare.certified_accuracy == 0 and bare.summary["verdicts"]["falsified"]
    results = tac.certify(tfidf, ROWS, threat="hidden-characters", normalise=True, out=tmp_path)
    assert results.certified_accuracy == results.clean_accuracy == 1
    assert tac.check(tmp_path, model=tfidf)
    attacked = tac.attack(
        tfidf, ROWS[:8], search="evasion", threat="hidden-characters", normalise=True
    )
    assert attacked.attack_accuracy == 1
    assert tac.certify(tfidf, ROWS[:8], threat="evasion", normalise=True).certified_accuracy == 0


def test_a_random_model_is_not_certified_behind_the_normaliser():
    rng = np.random.default_rng(0)

    def model(texts):
        return [[share, 1 - share] for share in rng.uniform(0.1, 0.2, len(texts))]

    assert tac.certify(model, ["a text"], normalise=True)[0].verdict == "unknown"


def test_no_proof_about_words_is_taken_for_one_about_disguise(robust, tmp_path):
    results = tac.certify(robust, "demo:test", sample=10, threat="starter,evasion", out=tmp_path)
    assert results.summary["threats"]["starter"]["verdicts"]["certified"]
    assert results.certified_accuracy == 0 and tac.check(tmp_path)
    with pytest.raises(tac.InputError, match="train a filter"):
        tac.train("demo", threat="evasion", out=tmp_path / "model")
    with pytest.raises(tac.InputError, match="train a filter"):
        tac.smooth(by_length, threat="evasion")


def test_bad_characters_is_aimed_at_the_harmless_class(textattack):
    def model(texts):
        return [[0.2, 0.8] if "prize" in text else [0.9, 0.1] for text in texts]

    results = tac.attack(model, [("prize", 1), ("hello", 0)], recipe="bad-characters", flag=1)
    assert [record.verdict for record in results] == ["falsified", "passed"]
    assert tac.normalise(results[0].counterexample) == "prize"


@pytest.mark.parametrize(
    ("limits", "status", "said"),
    [
        ("--min-recall 0.5 --max-false-alarms 0.5", 0, "certified recall 50.00%"),
        ("--min-recall 0.6", 1, "Certified recall is 50.00% (1 of 2)"),
        ("--max-false-alarms 0.4", 1, "False alarms are 50.00% (1 of 2)"),
        ("--min-certified 0.1", 2, "Use --min-recall"),
    ],
)
def test_the_gate(limits, status, said, cli, spam_filter, tmp_path):
    texts = ["You have won a cash prize. Call now to claim.", "See you at lunch"]
    rows = [
        json.dumps({"text": t, "label": label}) for t in texts for label in ("spam", "harmless")
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(rows))
    arguments = "--data", tmp_path / "rows.jsonl", "--out", tmp_path / "out", *limits.split()
    assert said in " ".join(cli("certify", spam_filter, *arguments, status=status).output.split())
    assert (tmp_path / "out" / "summary.json").exists() == (status < 2)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"min_recall": 0.5}, "Name it with flag="),
        ({"threshold": 0.5}, "Name it with flag="),
        ({"flag": 1, "threshold": 50}, "between 0 and 1"),
        ({"flag": "spam"}, "one of the model's classes"),
        ({"flag": 1, "max_false_alarms": 0.1}, "labelled as harmless"),
        ({"flag": 0, "min_recall": 0.1}, "needs texts labelled"),
    ],
)
def test_a_question_without_an_answer_is_refused(options, remedy):
    with pytest.raises(tac.InputError, match=remedy):
        tac.certify(by_length, [("aaaaaaa", 1)], normalise=True, **options)
