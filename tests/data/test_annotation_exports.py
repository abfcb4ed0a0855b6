"""What annotation tools export gives the labels that the annotators chose, or a refusal."""

import json

import pandas as pd
import pytest

from textattack_certified import InputError
from textattack_certified.synonyms.sources import load_table

from .test_data_formats import pairs
from .test_dataset import written

pytestmark = pytest.mark.usefixtures("flags")

SOUP = "The soup arrived hot and tasted wonderful."
WAIT = "We waited an hour for a cold dinner."
FOUR = [
    (SOUP, "positive"),
    ("The bread was stale and the butter was missing.", "negative"),
    (WAIT, "negative"),
    ("Every dish was fresh and the staff were kind.", "positive"),
]


@pytest.mark.parametrize("text_column", [None, "text"])
def test_shared_exports(inputs, text_column):
    def read(name):
        return pairs(inputs / "exports" / name, text_column=text_column)

    for name in ("doccano.jsonl", "spacy-cats.jsonl", "label-studio.json"):
        assert read(name) == FOUR
    assert read("prodigy-textcat.jsonl") == [(SOUP, "POSITIVE"), (WAIT, "NEGATIVE")]
    for name, format_name in (("weka.arff", "ARFF"), ("chat-messages.jsonl", "chat transcripts")):
        with pytest.raises(InputError, match=format_name):
            read(name)
    table = load_table(inputs / "exports" / "openthesaurus.txt")
    assert (table.of("frostig"), table.of("Brühe")) == (("kalt", "kühl"), ("Suppe", "Eintopf"))


def lines(tmp_path, records):
    return written(tmp_path, "a.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def with_texts(fields):
    return [{"text": f"text number {row}", **each} for row, each in enumerate(fields)]


def choice(*labels, question="sentiment", kind="choices", **fields):
    return {"result": [{"from_name": question, "type": kind, "value": {kind: labels}}], **fields}


def tasks(*annotations, **fields):
    return [
        {"id": row, "data": {"text": f"text number {row}"}, "annotations": each, **fields}
        for row, each in enumerate(annotations)
    ]


OPTIONS = [{"id": "A", "text": "The first class"}, {"id": "B", "text": "The second class"}]
# Each export, with the label of each of its texts that is read.
EXPORTS = {
    "Prodigy's choices": (
        with_texts(
            {"options": OPTIONS, "accept": chosen, "answer": answer}
            for chosen, answer in [
                (["A"], "accept"),
                (["A"], "reject"),
                (["B"], "accept"),
                (["B"], "ignore"),
                ([], "accept"),
            ]
        ),
        {0: "A", 2: "B", 4: None},
    ),
    "doccano": (with_texts({"labels": x} for x in (["A"], [], [2])), {0: "A", 1: None, 2: 2}),
    "cats": (
        with_texts({"cats": {"A": a, "B": b}} for a, b in [(True, False), (0, 1), (0.0, 0.0)]),
        {0: "A", 1: "B", 2: None},
    ),
    "one of cats": (with_texts({"cats": {"SPAM": x}} for x in (1.0, 0.0)), {0: 1, 1: 0}),
    "Label Studio": (
        tasks(
            [choice("A"), choice("A")],
            [choice("A", was_cancelled=True), choice("B")],
            [choice("A", was_cancelled=True)],
            [],
            [choice("A"), choice("B", ground_truth=True)],
            [choice("A", last_action="rejected")],
            [choice(["A", "a"], kind="taxonomy")],
            predictions=[choice("C")],
        ),
        {0: "A", 1: "B", 2: None, 3: None, 4: "B", 5: None, 6: "A/a"},
    ),
    "one task": (tasks([choice("A")]), {0: "A"}),
    "Label Studio's JSON-MIN": (
        with_texts({"sentiment": x, "annotator": 1} for x in ("A", {"choices": ["B"]})),
        {0: "A", 1: "B"},
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_other_shapes(tmp_path, name):
    records, labels = EXPORTS[name]
    expected = [(f"text number {row}", label) for row, label in labels.items()]
    path = lines(tmp_path, records)
    assert pairs(path) == pairs(path, text_column="text") == expected
    assert pairs(pd.read_json(path, lines=True)) == expected
    assert len(pairs(path, label_column="none")) == len(records)


def test_prodigys_answers_about_one_label_are_asked_about(tmp_path):
    answers = ["accept", "reject", "ignore"]
    records = with_texts({"label": "SPAM", "answer": answer} for answer in answers)
    pd.DataFrame(records).to_csv(tmp_path / "a.csv")
    for path in (lines(tmp_path, records), tmp_path / "a.csv"):
        with pytest.raises(InputError, match="only about 'SPAM'.*--label-column answer"):
            pairs(path)
        found = pairs(path, label_column="answer", label_map="accept=spam,reject=ham")
        assert [label for _, label in found] == ["spam", "ham"]


def test_label_studios_questions_are_told_apart(tmp_path):
    path = lines(tmp_path, tasks([choice("A"), choice("food", question="topic")]))
    with pytest.raises(InputError, match="sentiment and topic. Pick one with --label-column"):
        pairs(path)
    assert pairs(path, label_column="topic") == [("text number 0", "food")]


def test_an_annotation_outranks_the_label_that_a_task_was_imported_with(tmp_path):
    records = tasks([choice("A")], [])
    for record in records:
        record["data"]["label"] = "B"
    assert [label for _, label in pairs(lines(tmp_path, records))] == ["A", None]


TURNS = [{"role": "user", "content": "a fine film"}, {"role": "assistant", "content": "good"}]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (with_texts([{"label": ["A"]}, {"label": ["A", "B"]}]), "line 2: .*several labels"),
        (with_texts({"label": x} for x in ("A", "B", "A#B")), "'A#B' is several labels"),
        (with_texts([{"label": '{"choices": ["A", "B"]}'}]), r"several labels \('A', 'B'\)"),
        (with_texts([{"label": [[0, 4, "ORG"]]}]), "not one word or number"),
        (with_texts([{"cats": {"A": 1.0, "B": 1.0}}]), "several labels"),
        (with_texts([{"cats": {"A": 0.7, "B": 0.3}}]), "Give one class 1"),
        (with_texts([{"accept": ["A", "B"], "answer": "accept"}]), "several labels"),
        (tasks([choice("A")], [choice("A"), choice("B")]), "line 2: .*several labels"),
        (tasks([{"result": [7]}]), "no Label Studio task"),
        ([{"messages": TURNS}], "chat transcripts"),
        ([TURNS, TURNS], "chat transcripts"),
        ([{"id": 1, "conversations": [{"from": "human", "value": "hi"}]}] * 2, "chat transcripts"),
    ],
    ids=range(12),
)
def test_what_is_not_one_label_is_refused(tmp_path, records, message):
    with pytest.raises(InputError, match=message):
        pairs(lines(tmp_path, records))
