"""The field's formats, and files that are easy to misread: each is read whole, or refused."""

import json
import re
from itertools import product
from pathlib import Path

import openpyxl
import pytest

import textattack_certified as tac
from textattack_certified.data.dataset import Dataset
from textattack_certified.data.selection import Selection, check_same_class_numbers
from textattack_certified.labels import Labels

from .test_dataset import written

pytestmark = pytest.mark.usefixtures("flags")

TEXTS = ["a warm and clever film", "the plot drags badly", "a fine cast", "a bad script"]
SHORT = ["a fine film", "dull plot", "good one"]
SENTIMENTS = ["positive", "negative"] * 2
INTENTS = ["give_praise", "find_fault"] * 2


def pairs(source, **options):
    return [(example.text, example.label) for example in Dataset(source, **options)]


def targets(source, labels, **options):
    return [item.target for item in Selection(Dataset(source, **options), labels)]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title.replace("_", " "))
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "options", "texts", "labels", "said"),
    [
        (
            "label-space-text.txt",
            {},
            [TEXTS[0], "the plot drags , and the jokes fall flat", *TEXTS[2:]],
            [1, 0, 1, 0],
            "a label, a space and a text",
        ),
        ("fasttext.txt", {}, TEXTS, SENTIMENTS, "fastText"),
        (
            "semicolon.txt",
            {},
            ["i feel good", "i feel low", "i feel great", "i feel bad"],
            ["joy", "sadness"] * 2,
            "'joy' (2)",
        ),
        ("dataset.py", {}, ["a good film", "the plot is bad"], [1, 0], "Read 2 texts"),
        ("one-column-header.csv", {}, SHORT, [None] * 3, "1 header (line 1)"),
        ("unknown-header.csv", {}, SHORT, ["happy", "sad", "happy"], "column 'Mood'"),
        ("textid.csv", {}, SHORT, [None] * 3, "Not read: column 'textID'"),
        ("total.csv", {}, ["a fine film", "the plot is dull"] * 3, [1, 0] * 3, "total (line 8)"),
        (
            "stray-quotes.tsv",
            {},
            ['"great film', "awful plot", 'loved it"', "ok then", "nice one"],
            [1, 0, 1, 0, 1],
            "Read 5 texts",
        ),
        (
            "late-label.jsonl",
            {},
            [*(f"a fine film {row}" for row in range(201)), "dull plot"],
            [None] * 201 + [0],
            "201 without a label",
        ),
        ("formula-text.xlsx", {}, ["Good one a fine film", "Bad one dull plot"], [1, 0], "'raw'"),
        ("formula-label.xlsx", {}, SHORT[:2], [1, 0], "'stars'"),
        *(
            (name, options, [text, "a fine film", "the plot is dull"], [1, 1, 0], said)
            for name, options, text, said in [
                ("cp1252-cree.csv", {"encoding": "cp1252"}, "créé hier", "cp1252"),
                ("cp1252-cree.csv", {}, "créé hier", "cp1252"),
                ("macroman.csv", {"encoding": "mac-roman"}, "it’s “good”", "mac-roman"),
            ]
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_shared_files_are_read(inputs, capsys, name, options, texts, labels, said):
    assert pairs(inputs / "misread" / name, **options) == list(zip(texts, labels, strict=True))
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("class-title-body.csv", "--text-column 2,3"),
        ("pairs.tsv", "'question' or 'sentence' could be the text"),
        ("category-rating.csv", "'category' or 'rating' could be the label"),
        ("spill.csv", "line 4"),
        ("macroman.csv", "give --encoding"),
    ],
)
def test_shared_files_are_refused(inputs, fragile, cli, name, message):
    path = inputs / "misread" / name
    result = cli("predict", fragile, "--data", path, "--label-map", "ham=0,spam=1", status=2)
    assert message in result.stderr


def test_columns_and_sheets_are_chosen_by_whole_numbers(tmp_path):
    rows = [["stars", "story"], [5, "a fine film"], [1, "dull plot"]]
    book = workbook(tmp_path / "a.xlsx", First=[["text"], ["good one"]], Second=rows)
    expected = [("a fine film", 5), ("dull plot", 1)]
    assert pairs(book, text_column=2, label_column=1, sheet=2) == expected
    lines = written(tmp_path, "a.txt", "5 a fine film\n1 dull plot\n")
    assert pairs(lines, label_column=1) == expected
    with pytest.raises(tac.InputError, match="no column is called '0'"):
        pairs(book, text_column=0, sheet=2)


@pytest.mark.parametrize("columns", ["2,3", ["2", "3"], [2, 3]])
def test_columns_are_joined(inputs, columns):
    found = pairs(inputs / "misread" / "class-title-body.csv", text_column=columns)
    assert [label for _, label in found] == [1, 2, 1, 2]
    assert found[3][0] == "Runner breaks record She took two seconds off her own best time."


def test_minus_one_is_no_label_unless_it_is_a_class(inputs, capsys):
    folder = inputs / "misread"
    assert targets(folder / "hidden-label.csv", Labels([0, 1])) == [1, 0, None]
    assert "-1 is taken as no label" in capsys.readouterr().err
    assert targets(folder / "minus-one.jsonl", Labels([0, 1])) == [None, None]
    assert targets(folder / "hidden-label.csv", Labels([-1, 0, 1])) == [2, 1, 0]


def test_minus_one_is_asked_about_where_it_could_be_a_class(textattack):
    def always_one(texts):
        return [[0, 1] for _ in texts]

    rows = list(zip(TEXTS, [1, -1, 1, -1], strict=True))
    options = {"synonyms": {"fine": ["good"]}, "fewest": True, "min_certified": 0.9}
    sources = [rows, named(["neg", "pos"], [1, -1]), textattack.datasets.Dataset(rows)]
    for source, part in product(sources, [{}, {"sample": 1}, {"shard": "0/2"}]):
        with pytest.raises(tac.InputError, match="--label-map=-1=0"):
            tac.certify(always_one, source, **options, **part)
    with pytest.raises(tac.GateError, match="50.00%"):
        tac.certify(always_one, rows, label_map="-1=0", **options)
    for label_map in ("-1=", {-1: None}):
        assert targets(rows, Labels([0, 1]), label_map=label_map) == [1, None, 1, None]
    with pytest.raises(tac.InputError, match="--label-map=-1=2"):
        targets(list(zip(SHORT, [0, 1, -1], strict=True)), Labels([0, 1, 2]))


def test_training_asks_about_minus_one_beside_two_classes(tmp_path):
    def classes(labels, **options):
        rows = list(zip(TEXTS, labels, strict=True))
        folder = tmp_path / str(len(set(labels)))
        return tac.train("demo", data=rows, epochs=1, out=folder, **options).labels

    assert classes([1, -1, 1, -1]) == [-1, 1]
    with pytest.raises(tac.InputError, match="--label-map=-1=-1"):
        classes([1, -1, 0, 1])
    assert classes([1, -1, 0, 1], label_map="-1=-1") == [-1, 0, 1]


@pytest.mark.parametrize("labels", [[1, 0, 1, 0], [1, -1, 1, -1], SENTIMENTS, INTENTS], ids=str)
@pytest.mark.parametrize(
    "layout",
    [
        *(f"{{label}}{mark}{{text}}" for mark in (" ", "\t", ",", ": ", " ||| ", " => ", "::")),
        *(f"{{text}}{mark}{{label}}" for mark in (" ", "\t", ";", " | ", "@", " ### ", " - ")),
        "__label__{label} {text}",
        "__label__{label}\t{text}",
        "__label__{label} , {text}",
        "{text} __label__{label}",
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "test", "a.csv"])
def test_a_label_before_or_after_the_text(tmp_path, name, layout, labels):
    rows = list(zip(TEXTS, labels, strict=True))
    content = "".join(layout.format(text=text, label=label) + "\n" for text, label in rows)
    assert pairs(written(tmp_path, name, content)) == rows


def test_the_manuals_formats_read_as_it_says(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
    expected = {
        "CSV": [("fine, moving", 1)],
        "TSV": [('"so" dull', 0)],
        "Label, then": [("a fine film", 1), ("a dull plot", 0)],
        "Text, then": [("a fine film", "joy"), ("a dull plot", "sadness")],
        "fastText": [("a fine film", "pos"), ("a dull plot", "neg")],
        "TREC": [("Who wrote it ?", "HUM"), ("When was it made ?", "NUM")],
        "Plain text": [("a fine film", None), ("a dull plot", None)],
        "JSON Lines": [("a fine film", 1), ("a dull plot", None)],
        "JSON |": [("a fine film", 1), ("a dull plot", 0)],
    }
    for title, rows in expected.items():
        lines = re.search(rf"^\| {re.escape(title)}.*?`(.+?)`<br>`(.+?)`", manual, re.MULTILINE)
        content = "\n".join(lines.groups()).replace("⇥", "\t")
        assert pairs(written(tmp_path, "data", content)) == rows, title


def test_trec(tmp_path):
    content = "DESC:manner How do kites fly ?\nNUM:date When did the bridge open , and why ?\n"
    path = written(tmp_path, "train_5500.label", content)
    texts = ["How do kites fly ?", "When did the bridge open , and why ?"]
    assert pairs(path) == [(texts[0], "DESC"), (texts[1], "NUM")]
    assert pairs(path, label_column="fine") == [(texts[0], "DESC:manner"), (texts[1], "NUM:date")]


def test_texts_keep_their_own_commas(tmp_path):
    rows = [(", and so warm", 1), ("dull, slow", 0), ("fine, fast", 1)]
    for name, layout in (("a.txt", "__label__{1} {0}\n"), ("a.csv", "{1} {0}\n")):
        assert pairs(written(tmp_path, name, "".join(layout.format(*r) for r in rows))) == rows


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_first_word_that_names_a_class_is_not_left_in_the_text(tmp_path, name):
    path = written(tmp_path, name, "sport the home side won\nworld the talks ended\n")
    labels = Labels(["sport", "world"])
    with pytest.raises(tac.InputError, match="--label-column 1"):
        targets(path, labels)
    assert pairs(path, label_column="1") == [
        ("the home side won", "sport"),
        ("the talks ended", "world"),
    ]
    assert targets(path, labels, label_column="none") == [None, None]


@pytest.mark.parametrize(
    "lines",
    [
        ["10 out of 10", "a fine film", "2 hours too long", "dull, and slow"],
        ["well-made film", "so-so plot", "far-off land", "top-notch cast"],
        ["@ann a fine film #films", "@bo dull plot #films", "@cy good one #films"],
        ["see it - twice", "it is dull - very dull", "a fine film"],
    ],
    ids=range(4),
)
def test_prose_is_not_split(tmp_path, lines):
    assert pairs(written(tmp_path, "a.txt", "\n".join(lines))) == [(line, None) for line in lines]


@pytest.mark.parametrize(
    ("name", "content", "labels"),
    [
        ("a.csv", "tweet_id,text\n17,{}\n17,{}\n4,{}\n", [None] * 3),
        ("a.csv", "ID,Review\n1,{}\n2,{}\n3,{}\n", [None] * 3),
        ("a.csv", "customer_comments\n{}\n{}\n{}\n", [None] * 3),
        ("a.csv", "text,label\n{},1\n{},0\n{},1\nGrand total,2\n", [1, 0, 1]),
        ("a.csv", "id;text;label\n1;{};1\n2;{};0\n3;{};1\nTOTAL:;;2\n", [1, 0, 1]),
        ("a.csv", "text,label,\n{},1,7\n{},0,8\n{},1,9\n", [1, 0, 1]),
        ("a.csv", "text,label,why\n{},1,it is so warm\n{},0,it is too slow\n{},1,\n", [1, 0, 1]),
        ("a.csv", "text,label\n{},１\n{},0\n{},+1\n", [1, 0, 1]),
        ("a.csv", "text,label\n{},'+1\n{},0\n{},1\n", [1, 0, 1]),
        ("a.tsv", "index\tsentence\n0\t{}\n1\t{}\n2\t{}\n", [None] * 3),
        ("a.txt", "label text\n1 {}\n0 {}\n1 {}\n", [1, 0, 1]),
    ],
    ids=range(11),
)
def test_ids_headers_and_totals_are_not_data(tmp_path, name, content, labels):
    items = Selection(Dataset(written(tmp_path, name, content.format(*SHORT))), Labels([0, 1]))
    assert [(item.text, item.target) for item in items] == list(zip(SHORT, labels, strict=True))


def test_a_spreadsheets_tsv_may_have_a_line_break_in_a_text(tmp_path):
    content = 'id\ttext\tlabel\n1\t"a fine\nfilm"\t1\n2\t"a ""dull"" plot"\t0\n'
    assert pairs(written(tmp_path, "a.tsv", content)) == [("a fine\nfilm", 1), ('a "dull" plot', 0)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "__label__a one\n__label__a __label__b two\n", "line 2: .* several labels"),
        ("a.txt", "1 a fine film\n0 dull plot\nand slow\n1 good one\n", "line 3"),
        ("a.txt", "1. a fine film\n2. dull plot\n3. good one\n", "--label-column none"),
        ("a.txt", "HUM:ind Who ?\nNUM:date When ?\nWhy ?\n", "line 3"),
        ("a.csv", "title,text,label\nA hit,a fine film,1\nA flop,dull plot,0\n", "--text-column"),
        ("a.csv", "sentence1,sentence2,label\na b,c d,1\ne f,g h,0\n", "--text-column"),
        ("a.csv", "review,sentiment,stars\na fine film,pos,5\ndull plot,neg,1\n", "--label-column"),
        ("a.csv", "label,text\n1,a fine film\n0,dull, and slow\n", "line 3"),
        ("a.csv", "Meinung\na fine film\ndull plot\n", "could be a header"),
        ("a.csv", "text,label\n,1\n,0\n", "every text is empty"),
        ("a.csv", "text,label\na fine film\0,1\ndull plot,0\n", "line 2: there is a NUL"),
        ("a.csv", "a b,1\nc d,0\ntext,label\ne f,1\n", "line 3 is a header below rows of data"),
        ("a.csv", "label,text\n1,a b\ntext,label\ne f,1\n", "line 3 is a header among"),
        ("a.csv", "Superb,neutral\n" + "a b,pos\nc d,neg\n" * 2, "could be a header"),
        ("a.py", "data = []\n", "defines no 'dataset'"),
        ("a.py", "dataset = 1 / 0\n", "ZeroDivisionError"),
    ],
    ids=range(16),
)
def test_what_could_be_misread_is_refused(tmp_path, name, content, message):
    with pytest.raises(tac.InputError, match=message):
        pairs(written(tmp_path, name, content))


def test_label_map(tmp_path, capsys):
    path = written(tmp_path, "a.csv", "text,stars\na fine film,5\ndull plot,1\ngood one,4.0\n")
    for label_map in ("1=0,4=1,5=1", ["1=0", "4=1,5=1"], {1: 0, "4": 1, 5: 1}):
        assert [label for _, label in pairs(path, label_map=label_map)] == [1, 0, 1]
    assert [label for _, label in pairs(path, label_map="1=5,5=1,9=0")] == [1, 5, 4]
    assert "renames '9', which no text has" in capsys.readouterr().err
    for label_map, message in (("1", "FROM=TO"), (["1=0", "1=1"], "both '0' and '1'")):
        with pytest.raises(tac.InputError, match=message):
            pairs(path, label_map=label_map)


def test_sheets(tmp_path, capsys):
    notes = [["These reviews were written by a model."], ["Ask before sharing them."]]
    first = [["text", "label"], ["a fine film", 1]]
    second = [["text", "label"], ["dull plot", 0]]
    assert pairs(workbook(tmp_path / "a.xlsx", Read_me=notes, Data=first)) == [("a fine film", 1)]
    assert "The sheet is 'Data'. Not read: 'Read me'." in capsys.readouterr().err

    path = workbook(tmp_path / "b.xlsx", Read_me=notes, train=first, test=second)
    assert pairs(path, sheet="Test") == pairs(path, sheet=3) == [("dull plot", 0)]
    for sheet in (None, "dev"):
        with pytest.raises(tac.InputError, match="'Read me', 'train', 'test'") as refusal:
            pairs(path, sheet=sheet)
        assert "--sheet" in str(refusal.value)


def test_a_sheet_is_refused_for_anything_but_a_workbook(tmp_path):
    for source in (written(tmp_path, "a.csv", "text\na b\n"), SHORT, "demo:test"):
        with pytest.raises(tac.InputError, match="--sheet is for a workbook"):
            pairs(source, sheet="Data")


def test_a_formula_without_a_saved_value_is_refused(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Data=[["text", "label"], ["a b", 1], ["c d", "=1-B2"]])
    with pytest.raises(tac.InputError, match="row 3: cell B3 has a formula but no saved value"):
        pairs(path)


def named(names, labels):
    import datasets

    features = {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=names)}
    columns = {"text": TEXTS[: len(labels)], "label": labels}
    return datasets.Dataset.from_dict(columns, features=datasets.Features(features))


def test_class_names_are_matched_by_name(textattack, tmp_path, capsys):
    upside_down = named(["positive", "negative"], [0, 1, -1])
    upside_down.to_parquet(tmp_path / "test.parquet")
    rows = [(TEXTS[0], 0), (TEXTS[1], 1), (TEXTS[2], -1)]
    theirs = textattack.datasets.Dataset(rows, label_names=["positive", "negative"])
    for labels in (Labels(["negative", "positive"]), Labels([0, 1], ["NEGATIVE", "POSITIVE"])):
        for source in (upside_down, tmp_path / "test.parquet", theirs):
            assert targets(source, labels) == [1, 0, None]
        assert targets(f"hf:{tmp_path}:test[:2]", labels) == [1, 0]

    swapped = textattack.datasets.Dataset(
        rows[:2], label_names=["positive", "negative"], label_map={0: 1, 1: 0}
    )
    assert targets(swapped, labels) == targets(swapped, Labels([0, 1])) == [1, 0]
    assert "matched by number" in capsys.readouterr().err

    abbreviated = named(["pos", "neg"], [0, 1])
    with pytest.raises(tac.InputError, match="'pos' is not one of the model's"):
        targets(abbreviated, labels)
    assert targets(abbreviated, labels, label_map="pos=positive,neg=negative") == [1, 0]


def test_training_does_not_pool_classes_that_are_numbered_differently(tmp_path):
    named(["neg", "pos"], [1, 0]).to_parquet(tmp_path / "a.parquet")
    named(["pos", "neg"], [0, 1]).to_parquet(tmp_path / "b.parquet")
    datasets = [Dataset(tmp_path / "a.parquet"), Dataset(tmp_path / "b.parquet")]
    check_same_class_numbers([datasets[0], datasets[0]])
    with pytest.raises(tac.InputError, match="'pos' has the number 0"):
        check_same_class_numbers(datasets)


def test_a_command_first_says_what_it_read(tmp_path, cli, fragile):
    content = "Export\nid;title;body;mood\n1;Café;a fine film;good\n\n2;Long;dull plot;bad\n"
    path = written(tmp_path, "a.csv", content, "cp1252")
    options = "--text-column title --text-column body --label-map good=1 --label-map bad=0".split()
    result = cli("predict", fragile, "--data", path, *options, "--encoding", "cp1252", "--json")
    assert json.loads(result.stdout)["labelled"] == 2
    assert result.stderr.splitlines()[:5] == [
        f"Read 2 texts from {path}: the text is columns 'title', 'body', and the label is "
        "column 'mood'.",
        "  Labels: '1' (1), '0' (1).",
        "  Passed over: 1 title row (line 1), 1 header (line 2), 1 empty row (line 4).",
        "  Not read: column 'id'.",
        "  The encoding is cp1252.",
    ]
