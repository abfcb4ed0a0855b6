"""No text is cut or joined in a way that the user's own model would not."""

import json

import pytest

import textattack_certified as tac

from .test_huggingface import BERT, make_model, make_tokenizer, pipeline_of, pipeline_scores, saved

TEXT = "a " * 12 + "good"
AUDIT = {"synonyms": {"good": ["poor"]}, "bound": "exhaustive", "max_swaps": 1}


def unread(results):
    return [record.details.get("unread_words", 0) for record in results]


@pytest.fixture(scope="module")
def declares_less(tmp_path_factory):
    """Its tokenizer declares 8 tokens, and the model takes 16."""
    model = make_model(max_position_embeddings=16)
    return saved(tmp_path_factory.mktemp("short"), model, make_tokenizer(model_max_length=8))


def test_a_text_is_read_as_far_as_a_pipeline_reads_it(declares_less):
    pipeline = pipeline_of(declares_less)
    ((whole, _),) = pipeline_scores(pipeline, [TEXT])
    assert abs(whole - pipeline_scores(pipeline, [TEXT], truncation=True)[0, 0]) > 1e-3
    for model in (declares_less, pipeline, (pipeline.model, pipeline.tokenizer)):
        (record,) = tac.predict(model, [TEXT])
        assert record.details == {"probability": pytest.approx(max(whole, 1 - whole), abs=1e-5)}
        assert tac.certify(model, [TEXT], **AUDIT)[0].details["queries"] == 2


def test_a_model_that_computes_its_positions_is_not_cut_at_its_declared_length(tmp_path):
    settings = BERT | {"max_position_embeddings": 8, "num_key_value_heads": 2, "pad_token_id": 0}
    name = saved(tmp_path, make_model("llama", settings))
    (record,) = tac.predict(name, [TEXT])
    expected = pipeline_scores(pipeline_of(name), [TEXT]).max()
    assert record.details == {"probability": pytest.approx(expected, abs=1e-5)}


def test_a_pipeline_that_cannot_take_a_string_has_no_answer_for_it(declares_less, capsys):
    options = AUDIT | {"synonyms": {"good": ["so-so"]}}  # It is three tokens.
    results = tac.certify(pipeline_of(declares_less), [TEXT * 2, "a a a " + TEXT], **options)
    assert [record.verdict for record in results] == ["abstained", "unknown"]
    assert "truncation=True" in capsys.readouterr().err


def test_records_and_summaries_count_the_words_past_the_cut(textattack, declares_less):
    pipeline = pipeline_of(declares_less, truncation=True)
    wrapper = textattack.models.wrappers.HuggingFaceModelWrapper(pipeline.model, pipeline.tokenizer)
    texts = ["a good film", "a " * 7 + "good", TEXT, f"{TEXT} {TEXT}"]
    cut_at_8 = [0, 0, 5, 18]
    for model, expected in (
        (pipeline, cut_at_8),
        (wrapper, cut_at_8),
        (declares_less, [0, 0, 0, 10]),
    ):
        results = tac.certify(model, texts, **AUDIT)
        assert unread(results) == unread(tac.predict(model, texts)) == expected
        counts = {"texts": sum(map(bool, expected)), "words": sum(expected)}
        assert results.summary["unread"] == counts
    smoothed = tac.smooth(pipeline, synonyms={"good": ["fine"]})
    assert unread(tac.certify(smoothed, texts, votes=4)) == cut_at_8


@pytest.mark.parametrize("kind", ["substitution", "gaussian"])
def test_a_unit_model_counts_the_words_past_its_cut(kind, request):
    model = tac.load(request.getfixturevalue(kind))
    room = model._classifier.encoder.max_text_tokens
    assert unread(tac.predict(model, ["good " * room, "good " * (room + 7)], votes=4)) == [0, 7]


@pytest.mark.parametrize(
    ("classes", "columns", "refused"),
    [
        (["contradiction", "entailment"], ["title", "body"], True),
        (["no", "yes"], ["premise", "hypothesis"], True),
        (["LABEL_0", "LABEL_1"], ["left", "right"], True),
        (["LABEL_0", "LABEL_1"], ["title", "body"], False),
        (["negative", "positive"], ["pros", "cons"], False),
    ],
)
def test_columns_are_not_joined_for_a_model_that_may_read_pairs(
    tmp_path, classes, columns, refused
):
    name = saved(tmp_path, make_model(id2label=dict(enumerate(classes))))
    data = tmp_path / "data.jsonl"
    data.write_text(json.dumps(dict(zip(columns, ["a good film", "a bad plot"], strict=True))))
    smoothed = tac.smooth(name, synonyms={"good": ["fine"]})
    for model in (name, pipeline_of(name), smoothed):
        if refused:
            with pytest.raises(tac.InputError, match="pair"):
                tac.predict(model, data, text_column=columns)
        else:
            assert tac.predict(model, data, text_column=columns)[0].text == "a good film a bad plot"
