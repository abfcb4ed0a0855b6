"""A pretrained teacher labels more texts, and the student learns from them."""

import json

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.blackbox.huggingface.classifier import HuggingFaceClassifier
from textattack_certified.data.demo import demo_rows
from textattack_certified.labels import Labels
from textattack_certified.training.distillation.answer_cache import cached_answers
from textattack_certified.training.distillation.teachers import (
    EncoderTeacher,
    ask_teacher,
    with_taught_texts,
)
from textattack_certified.training.distillation.unlabelled import mixes, unlabelled_texts
from textattack_certified.training.recipe import load_recipe
from textattack_certified.training.stages import LabelledTexts, TrainingData

from ..toys import tiny_encoder

ROWS = LabelledTexts(
    ["good film", "a great plot", "bad film", "a dull plot"], np.array([1, 1, 0, 0])
)
HELD_OUT = LabelledTexts(["a good cast"], np.array([1]))
DATA = TrainingData(ROWS, HELD_OUT, Labels(["negative", "positive"]), threat=None)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTATTACK_CERTIFIED_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "teachers"


def classifier(folder, names):
    tiny_encoder(folder, "bert", len(names))
    config = json.loads((folder / "config.json").read_text())
    config["id2label"] = dict(enumerate(names))
    config["label2id"] = {name: number for number, name in enumerate(names)}
    (folder / "config.json").write_text(json.dumps(config))
    return f"hf:{folder}"


def texts_file(folder, texts):
    path = folder / "more.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return str(path)


def chosen(**settings):
    return unlabelled_texts(load_recipe("demo", {"teacher": "hf:any", **settings}), DATA)


def test_the_student_learns_words_that_only_the_teacher_knows(tmp_path, monkeypatch):
    def knows_two_words(self, texts):
        return np.array([[0.02, 0.98] if "zork" in text else [0.98, 0.02] for text in texts])

    monkeypatch.setattr(HuggingFaceClassifier, "bulk_scores", knows_two_words)
    teacher = classifier(tmp_path / "teacher", ["negative", "positive"])
    more = [f"the {word} film number {n}" for word in ("zork", "quux") for n in range(150)]
    settings = {"teacher": teacher, "unlabelled": texts_file(tmp_path, more), "epochs": 3}
    model = tac.train("demo", out=tmp_path / "model", **settings)

    asked = [("the zork film", "positive"), ("the quux film", "negative")]
    results = tac.certify(model, asked, out=tmp_path / "results")
    assert [record.verdict for record in results] == ["certified", "certified"]
    assert not tac.check(tmp_path / "results").failures
    training = json.loads((tmp_path / "model" / "config.json").read_text())["training"]
    assert training["data"]["teacher"]["texts"] == 300
    assert training["data"]["rows"] + training["data"]["held_out"] == len(
        list(demo_rows("demo:train"))
    )
    card = (tmp_path / "model" / "README.md").read_text()
    assert "300 texts, model-labelled by `hf:teacher`" in card


def test_a_teachers_classes_are_matched_by_name(tmp_path):
    texts = ["good", "a bad plot"]
    backwards = classifier(tmp_path / "backwards", ["POSITIVE", "NEGATIVE"])
    answers, _ = ask_teacher(backwards, texts, DATA)
    own = tac.load(backwards).predict_proba(texts)
    np.testing.assert_allclose(answers, own[:, ::-1], atol=1e-6)
    assert np.abs(own - own[:, ::-1]).min() > 1e-4


@pytest.mark.parametrize("names", [["spam", "ham"], ["negative", "neutral", "positive"]])
def test_a_teacher_of_other_classes_is_refused(tmp_path, names):
    with pytest.raises(tac.InputError, match=r"teacher's classes are .*label_map="):
        ask_teacher(classifier(tmp_path / "teacher", names), ["good"], DATA)


def test_an_encoder_gets_a_head_that_fits_the_rows(encoder):
    teacher = EncoderTeacher(encoder, DATA)
    assert teacher.probabilities(ROWS.texts).argmax(axis=1).tolist() == ROWS.classes.tolist()
    texts = ["good", "a very dull plot and a bad film"]
    alone = np.concatenate([teacher._encode([text]) for text in texts])
    np.testing.assert_allclose(teacher._encode(texts), alone, atol=1e-5)


def test_an_encoder_teaches_mixes_of_the_rows(tmp_path, encoder, capsys):
    settings = {"teacher": f"encoder:{encoder}", "mixed_texts": 100, "epochs": 2, "beta_end": 0.8}
    tac.train("demo", out=tmp_path / "model", **settings)
    training = json.loads((tmp_path / "model" / "config.json").read_text())["training"]
    assert 50 < training["data"]["teacher"]["texts"] <= 100
    assert "The teacher gets" in capsys.readouterr().err


def test_each_text_is_asked_about_once_and_a_cut_run_keeps_its_answers(cache):
    asked = []

    def answer(texts):
        if len(asked) == 1024 and not asked_again:
            raise KeyboardInterrupt
        asked.extend(texts)
        return np.array([[len(text), int(text)] for text in texts])

    texts = [str(number) for number in range(1500, 0, -1)] * 2
    asked_again = False
    with pytest.raises(KeyboardInterrupt):
        cached_answers("one", texts, answer)
    asked_again = True
    assert cached_answers("one", texts, answer)[:, 1].tolist() == list(map(int, texts))
    assert sorted(asked) == sorted(set(texts))
    cached_answers("another", ["7"], answer)
    assert len(asked) == 1501

    (cache / "one.sqlite").write_bytes(b"damaged" * 100)
    with pytest.raises(tac.InputError, match=r"one\.sqlite.*Delete that file"):
        cached_answers("one", texts, answer)


def test_files_are_cut_into_sentences_less_those_of_the_rows(tmp_path):
    texts = ["It works. A good cast!<br /><br />Is it new? it WORKS", "Bad film.", "word " * 31]
    assert chosen(unlabelled=texts_file(tmp_path, texts)) == ["it WORKS", "Is it new?"]


def test_the_sample_of_sentences_is_the_same_for_every_seed(tmp_path):
    path = texts_file(tmp_path, [f"sentence {number}" for number in range(100)])
    few = chosen(unlabelled=path, max_unlabelled=10)
    assert len(few) == 10
    assert few == chosen(unlabelled=path, max_unlabelled=10, seed=5)
    assert set(few) < set(chosen(unlabelled=path, max_unlabelled=20))


def test_a_mix_starts_as_one_row_and_ends_as_another():
    rows = LabelledTexts(["a b c d e", "f g h i j", "v w x y z"], np.array([0, 0, 1]))
    made = mixes(rows, 400, np.random.default_rng(0))
    assert all(text[0] in "afv" and text[-1] in "ejz" for text in made)
    across = np.mean([(text[0] == "v") != (text[-1] == "z") for text in made])
    assert 0.05 < across < 0.2


def test_training_rows_keep_their_labels_beside_the_teachers():
    data = with_taught_texts(DATA, ["x", "y"], np.array([[0.25, 0.75], [0.5, 0.5]], np.float32))
    assert data.targets(np.array([4, 0, 5, 3])).tolist() == [
        [0.25, 0.75],
        [0, 1],
        [0.5, 0.5],
        [1, 0],
    ]


@pytest.mark.parametrize("source", ["imdb:test", "sst2:validation", "hf:some/name:test[:100]"])
def test_a_split_for_measuring_is_refused(source):
    with pytest.raises(tac.InputError, match="even without its labels"):
        chosen(unlabelled=source)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"teacher": "bert-base-uncased"}, "Give hf:NAME, encoder:NAME, true or false"),
        ({"teacher": "hf:any"}, "go together"),
        ({"mixed_texts": 10}, "go together"),
        ({"teacher": True, "unlabelled": "more.txt"}, "go together"),
    ],
)
def test_a_recipe_needs_both_a_teacher_and_its_texts(settings, message):
    with pytest.raises(tac.InputError, match=message):
        load_recipe("demo", settings)


def test_the_released_spellings_of_the_linear_teacher_still_work():
    spellings = [True, "true", "yes", 1, False, "no", 0]
    teachers = [load_recipe("demo", {"teacher": each}).teacher for each in spellings]
    assert teachers == [True] * 4 + [False] * 3
