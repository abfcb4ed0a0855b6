"""Hugging Face classifiers of many kinds, each against the `transformers` pipeline."""

import contextlib
import io
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import textattack_certified as tac
from textattack_certified.blackbox.loading import external_classifier

WORDS = "<pad> <unk> <eos> a the good fine bad poor film plot is".split()
TABLE = {"good": ["fine"], "bad": ["poor"]}
LONG_TEXT = " ".join(np.random.default_rng(0).choice(WORDS[3:], 600))
TEXTS = ["a good film", "the plot is bad", "a bad plot", "good", "a <eos> film", LONG_TEXT]

# Large initial weights make the scores differ from text to text.
SHARED = {"vocab_size": len(WORDS), "initializer_range": 0.5}
BERT = SHARED | {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}
GPT = SHARED | {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 64, "eos_token_id": 2}
XLNET = SHARED | {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 16, "pad_token_id": 0}
BART = {"vocab_size": len(WORDS), "d_model": 16, "init_std": 0.5, "max_position_embeddings": 64}
for side in ("encoder", "decoder"):
    BART |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 16}

# The model type, its settings, the tokenizer's settings, and the most tokens that it can take.
CLASSIFIERS = {
    "bert": ("bert", BERT, {}, 512),
    "left-padding": ("bert", BERT, {"padding_side": "left"}, 512),
    "left-truncation": ("bert", BERT, {"truncation_side": "left", "model_max_length": 9}, 512),
    "xlnet": ("xlnet", XLNET, {}, None),
    "camembert": ("camembert", BERT | {"max_position_embeddings": 514}, {}, 512),
    "mpnet": ("mpnet", BERT | {"max_position_embeddings": 66}, {}, 64),
    "gpt2-no-pad": ("gpt2", GPT, {"pad_token": None}, 64),
    "gpt2-pad-in-tokenizer-only": ("gpt2", GPT, {"pad_token": "<eos>"}, 64),
    "bart": ("bart", BART | {"pad_token_id": 0}, {"ends_texts": True}, 64),
}


def make_tokenizer(words=WORDS, ends_texts=False, **settings):
    backend = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    if ends_texts:
        backend.post_processor = processors.TemplateProcessing(
            single="$A <eos>", special_tokens=[("<eos>", 2)]
        )
    defaults = {"unk_token": "<unk>", "eos_token": "<eos>", "pad_token": "<pad>"}
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_input_names=["input_ids", "attention_mask"],
        **defaults | settings,
    )


def make_model(family="bert", settings=BERT, head="AutoModelForSequenceClassification", **more):
    torch.manual_seed(0)
    return getattr(hf, head).from_config(hf.AutoConfig.for_model(family, **settings, **more))


def saved(folder, model, tokenizer=None):
    model.save_pretrained(folder)
    (tokenizer or make_tokenizer()).save_pretrained(folder)
    return f"hf:{folder}"


def pipeline_of(name, **options):
    return hf.pipeline("text-classification", name.removeprefix("hf:"), device="cpu", **options)


def pipeline_scores(pipeline, texts, **options):
    names = pipeline.model.config.id2label.values()
    rows = []
    for answer in pipeline(texts, top_k=None, **options):
        by_name = {entry["label"]: entry["score"] for entry in answer}
        rows.append([by_name[name] for name in names])
    return np.array(rows)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("bert"), make_model())


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_any_classifier_gives_its_pipelines_scores(tmp_path, kind):
    family, settings, tokenizer_settings, limit = CLASSIFIERS[kind]
    name = saved(tmp_path, make_model(family, settings), make_tokenizer(**tokenizer_settings))
    pipeline = pipeline_of(name)
    cut = {"truncation": True, "max_length": limit} if limit else {}
    expected = pipeline_scores(pipeline, TEXTS, **cut)
    assert np.ptp(expected[:, 0]) > 0.001

    for given in (name, pipeline_of(name, **cut), (pipeline.model, pipeline.tokenizer)):
        classifier = external_classifier(given)
        assert classifier.scores(TEXTS) == pytest.approx(expected, abs=1e-5)
        assert classifier.max_words == (None if kind == "left-truncation" else limit)
        unread = 0 if limit is None else 600 - limit + (kind == "bart")
        assert [classifier.unread_words(text) for text in TEXTS] == [0] * 5 + [unread]
    predicted = [record.prediction for record in tac.predict(name, TEXTS)]
    assert predicted == expected.argmax(axis=1).tolist()
    certified = tac.certify(
        name, ["a good film", LONG_TEXT], synonyms=TABLE, bound="smoothing", votes=4
    )
    assert [record.details["draws"] for record in certified] == [4, 4]


def test_a_text_without_tokens_has_no_prediction(bert):
    for given in (bert, pipeline_of(bert)):
        scores = external_classifier(given).scores(["", "a film", " "])
        assert np.isnan(scores).any(axis=1).tolist() == [True, False, True]


def test_a_pipeline_is_called_as_it_was_made(bert):
    short = pipeline_of(bert, truncation=True, max_length=2)
    expected = pipeline_scores(short, TEXTS)
    assert external_classifier(short).scores(TEXTS) == pytest.approx(expected, abs=1e-6)

    class Censoring(hf.TextClassificationPipeline):
        def preprocess(self, text, **options):
            return super().preprocess(text.replace("bad", "good"), **options)

    censoring = external_classifier(Censoring(model=short.model, tokenizer=short.tokenizer))
    assert (censoring.scores(["a bad film"]) == censoring.scores(["a good film"])).all()


def test_a_pair_runs_without_dropout_and_is_left_as_it_was(bert):
    model = make_model().train()
    model.bert.embeddings.eval()
    modes = [module.training for module in model.modules()]
    expected = external_classifier(bert).scores(TEXTS)
    for pair in ((model, make_tokenizer()), [make_tokenizer(), model]):
        assert external_classifier(pair).scores(TEXTS) == pytest.approx(expected, abs=1e-6)
    assert [module.training for module in model.modules()] == modes


def test_one_output_is_a_logit_split_at_zero(textattack, tmp_path, capsys):
    model = make_model(num_labels=1).eval()
    tokenizer = make_tokenizer(model_max_length=8)
    texts = TEXTS[:4]

    def logits():
        inputs = tokenizer(texts, padding=True, return_tensors="pt")
        return model(**inputs).logits.detach()[:, 0]

    # Every logit is near zero, where one that was read as a probability would give class 0.
    model.classifier.weight.data /= 100
    model.classifier.bias.data -= logits().mean()
    expected = (logits() > 0).int().tolist()
    assert set(expected) == {0, 1}
    name = saved(tmp_path, model, tokenizer)
    stock_wrapper = textattack.models.wrappers.HuggingFaceModelWrapper(model, tokenizer)
    for given in (name, pipeline_of(name), (model, tokenizer), stock_wrapper):
        assert [record.prediction for record in tac.predict(given, texts)] == expected
        assert "logit" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"problem_type": "multi_label_classification", "num_labels": 3}, "multi-label"),
        ({"problem_type": "regression", "num_labels": 1}, "regression"),
        ({"head": "AutoModelForTokenClassification"}, "tagger"),
        ({"head": "AutoModelForQuestionAnswering"}, "question-answering"),
    ],
)
def test_other_heads_are_refused_by_name(textattack, tmp_path, settings, message):
    model = make_model(**settings)
    tokenizer = make_tokenizer()
    for given in (
        saved(tmp_path, model),
        (model, tokenizer),
        hf.TextClassificationPipeline(model=model, tokenizer=tokenizer),
        textattack.models.wrappers.HuggingFaceModelWrapper(model, tokenizer),
    ):
        with pytest.raises(tac.InputError, match=message):
            tac.predict(given, TEXTS)


def test_a_model_that_lacks_a_part_is_refused(tmp_path):
    headless = make_model(head="AutoModel")
    masked = make_model(head="AutoModelForMaskedLM")
    make_model().save_pretrained(tmp_path / "no-tokenizer")
    too_many_words = make_tokenizer([*WORDS, "zork"])
    extractor = hf.FeatureExtractionPipeline(model=headless, tokenizer=make_tokenizer())
    for given, message in (
        (saved(tmp_path / "headless", headless), "no trained classification layer"),
        ((headless, make_tokenizer()), "one score for each class"),
        ((masked, make_tokenizer()), "one score for each class"),
        (extractor, "not a text classifier"),
        (f"hf:{tmp_path / 'no-tokenizer'}", "has no tokenizer"),
        (make_model(), r"bare BertForSequenceClassification.*\(model, tokenizer\)"),
        ((make_model(), too_many_words), "the tokenizer is the model's own"),
    ):
        with pytest.raises(tac.InputError, match=message):
            tac.predict(given, ["a zork"])


def test_labels_name_only_classes_without_names(bert, tmp_path):
    numbered = [record.prediction for record in tac.predict(bert, TEXTS)]
    for given in (bert, pipeline_of(bert, truncation=True, max_length=512)):
        results = tac.predict(given, TEXTS, labels=np.array(["neg", "pos"]))
        assert [record.prediction for record in results] == [["neg", "pos"][n] for n in numbered]

    named = saved(tmp_path, make_model(id2label={0: "NEG", 1: "POS"}))
    assert tac.predict(named, [("a film", "pos")], labels=["neg", "pos"])[0].label == 1
    with pytest.raises(tac.InputError, match="without class names"):
        tac.predict(named, TEXTS, labels=["pos", "neg"])


def test_numbers_that_name_classes_are_not_class_numbers(tmp_path):
    name = saved(tmp_path / "model", make_model(id2label={0: "1", 1: "2", 2: "3"}))
    data = tmp_path / "stars.csv"
    data.write_text("text,label\na good film,1\na good film,2\na good film,3\n")
    stars = pipeline_of(name)("a good film")[0]["label"]
    correct = [record.correct for record in tac.predict(name, data)]
    assert correct == [label == stars for label in "123"]


def test_the_fingerprint_covers_all_that_decides_an_answer(bert, tmp_path):
    def fingerprint(name, labels=None):
        described = external_classifier(name, labels).describe()
        assert described["identified"]
        return described["fingerprint"]

    shutil.copytree(bert.removeprefix("hf:"), tmp_path / "moved")
    assert fingerprint(f"hf:{tmp_path / 'moved'}") == fingerprint(bert)

    retrained = make_model()
    retrained.classifier.bias.data += 1
    variants = [
        (retrained, make_tokenizer()),
        (make_model(hidden_act="relu"), make_tokenizer()),
        (make_model(id2label={0: "b", 1: "a"}), make_tokenizer()),
        (make_model(), make_tokenizer([*WORDS[:3], *reversed(WORDS[3:])])),
        (make_model(), make_tokenizer(ends_texts=True)),
        (make_model(), make_tokenizer(model_max_length=9)),
        (make_model(), make_tokenizer(truncation_side="left")),
    ]
    seen = [fingerprint(bert), fingerprint(bert, ["a", "b"])]
    for number, (model, tokenizer) in enumerate(variants):
        seen.append(fingerprint(saved(tmp_path / str(number), model, tokenizer)))
    assert len(set(seen)) == len(seen)


def test_the_same_weights_under_another_tokenizer_do_not_resume(bert, tmp_path):
    out = tmp_path / "results"
    first = tac.certify(bert, ["good"], synonyms=TABLE, bound="smoothing", out=out)
    assert list(tac.certify(bert, ["good"], synonyms=TABLE, bound="smoothing", out=out)) == list(
        first
    )
    other = saved(tmp_path / "other", make_model(), make_tokenizer([*WORDS[:3], *WORDS[:2:-1]]))
    with pytest.raises(tac.InputError, match="another model"):
        tac.certify(other, ["good"], synonyms=TABLE, bound="smoothing", out=out)
    name = json.loads((out / "summary.json").read_text())["model"]["name"]
    assert name == f"hf:{Path(bert).name}, smoothed"


def test_live_objects_are_unidentified_but_one_model_within_a_process(bert):
    pipeline = pipeline_of(bert, truncation=True, max_length=512)
    for given in (pipeline, (pipeline.model, pipeline.tokenizer)):
        first = tac.predict(given, TEXTS).summary["model"]
        assert first["identified"] is False
        assert tac.predict(given, TEXTS).summary["model"]["fingerprint"] == first["fingerprint"]


def test_a_data_sets_class_names_are_matched_by_name(textattack, tmp_path):
    import datasets

    name = saved(tmp_path, make_model(id2label={0: "NEGATIVE", 1: "POSITIVE"}))
    texts = TEXTS[:4]
    answers = [answer["label"].lower() for answer in pipeline_of(name)(texts)]
    for names in (["negative", "positive"], ["positive", "negative"]):
        numbers = [names.index(answer) for answer in answers]
        columns = datasets.Dataset.from_dict({"text": texts, "label": numbers})
        rows = list(zip(texts, numbers, strict=True))
        for data in (
            columns.cast_column("label", datasets.ClassLabel(names=names)),
            textattack.datasets.Dataset(rows, label_names=names),
        ):
            assert tac.predict(name, data).clean_accuracy == 1


@pytest.fixture(scope="module")
def samples(inputs, tmp_path_factory):
    """The folder of the sample models."""
    folder = tmp_path_factory.mktemp("samples")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.argv", ["make_models.py", str(folder)])
        runpy.run_path(str(inputs / "models" / "make_models.py"))
    return folder


@pytest.mark.parametrize(
    "kind", ["bert", "xlnet", "camembert", "gpt2-no-pad", "gpt2-pad-in-tokenizer-only"]
)
def test_the_sample_models_give_their_pipelines_predictions(inputs, samples, kind):
    name = f"hf:{samples / kind}"
    pipeline = pipeline_of(name)
    cut = {"truncation": True, "max_length": 512} if "bert" in kind else {}
    for data in ("two.csv", "long.txt"):
        for record in tac.predict(name, inputs / "models" / data):
            (answer,) = pipeline(record.text, **cut)
            assert f"LABEL_{record.prediction}" == answer["label"]
            assert record.details["probability"] == pytest.approx(answer["score"], abs=2e-6)


@pytest.mark.parametrize(
    ("kind", "data", "status", "message"),
    [
        ("gpt2-pad-in-tokenizer-only", "two.csv", 0, "certified"),
        ("one-logit", "two.csv", 0, "read as a logit"),
        ("named-by-stars", "stars.csv", 0, "certified"),
        ("multi-label", "two.csv", 2, "is a multi-label classifier"),
        ("tagger", "two.csv", 2, "is a tagger"),
        ("no-tokenizer", "two.csv", 2, "has no tokenizer"),
    ],
)
def test_the_sample_models_on_the_command_line(cli, inputs, samples, kind, data, status, message):
    files = ["--data", inputs / "models" / data, "--synonyms", inputs / "models" / "table.tsv"]
    output = cli(
        "certify", f"hf:{samples / kind}", *files, "--bound", "smoothing", status=status
    ).output
    assert message in " ".join(output.split())


def test_the_sample_labels_are_read_as_class_names(inputs, samples):
    results = tac.predict(f"hf:{samples / 'named-by-stars'}", inputs / "models" / "stars.csv")
    (answer,) = pipeline_of(f"hf:{samples / 'named-by-stars'}")("a good film")
    assert [record.label for record in results] == [2, 3]
    assert [record.prediction for record in results] == [int(answer["label"])] * 2


@pytest.fixture(scope="module")
def sample_calls(textattack, inputs, samples, robust):
    """What the sample program prints for each of its calls."""
    printed = io.StringIO()
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(printed):
        patch.setattr("sys.argv", ["calls.py", str(robust), str(samples)])
        runpy.run_path(str(inputs / "models" / "calls.py"))
    return dict(line.split(" ", 1) for line in printed.getvalue().splitlines() if " " in line)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("array-labels", "-> [(None, 'pos', None)]"),
        ("named-attack", "-> [('pos', 'pos', 'unknown')]"),
        ("one-sigmoid", "-> [(None, 1, None)]"),
        ("class-names", "-> [('positive', 'positive', None), ('negative', 'negative', None)]"),
        ("class-order", "-> [(1, 1, None), (0, 0, None)]"),
        ("label-names", "-> [('positive', 'positive', None)]"),
    ],
)
def test_the_sample_calls_that_work(sample_calls, call, expected):
    if "Could not load the Hugging Face model 'distilbert/" in sample_calls[call]:
        pytest.skip("needs DistilBERT for SST-2 from the Hugging Face Hub")
    assert sample_calls[call] == expected


def test_the_sample_call_with_a_pipeline(sample_calls, samples):
    (answer,) = pipeline_of(f"hf:{samples / 'bert'}")("a film")
    assert sample_calls["pipeline"] == f"-> [(None, {answer['label'][-1]}, None)]"


@pytest.mark.parametrize(
    ("call", "remedy"), [("transposed", "return scores.T"), ("bare-model", "(model, tokenizer)")]
)
def test_the_sample_calls_that_are_refused(sample_calls, call, remedy):
    assert sample_calls[call].startswith("RAISED InputError") and remedy in sample_calls[call]
