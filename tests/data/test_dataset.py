"""One reader for every source."""

import csv
import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import textattack_certified as tac
from textattack_certified.data.dataset import Dataset
from textattack_certified.labels import Labels
from textattack_certified.tabular import json_files

ROWS = [
    ("a fine, moving film", 1),
    ('the "twist" is dull', 0),
    ("NA", 0),
    ("a café; lovely", 1),
    ("null", 0),
]
COMMAS = '"a fine, moving film",1\n"the ""twist"" is dull",0\nNA,0\na café; lovely,1\nnull,0\n'


def read(source, **columns):
    labels = Labels([0, 1])
    return [
        (e.text, e.label if e.label is None else labels.index(e.label))
        for e in Dataset(source, **columns)
    ]


def written(tmp_path, name, content, encoding="utf-8"):
    (tmp_path / name).write_bytes(
        content if isinstance(content, bytes) else content.encode(encoding)
    )
    return tmp_path / name


def frame(rows):
    return pd.DataFrame(rows, columns=["text", "label"])


def test_shared_files_give_the_same_records(inputs, fragile):
    expected = list(tac.certify(fragile, inputs / "same-data" / "clean.csv"))
    assert len(expected) == 6
    for path in sorted((inputs / "same-data").iterdir()):
        assert list(tac.certify(fragile, path)) == expected, path.name


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("two-text-columns.csv", ["'premise' or 'hypothesis'", "--text-column"]),
        ("unclosed-quote.csv", ["line 3 opens a quote that never closes"]),
        ("unknown-label.csv", ["line 4", "'2'", "'0', '1'"]),
        ("synonyms-phrase.json", ["'very good'", "not a single word"]),
    ],
)
def test_shared_files_are_refused(inputs, fragile, cli, name, words):
    source = ["--text", "great", "--synonyms"] if name.endswith("json") else ["--data"]
    message = cli("certify", fragile, *source, inputs / "refused" / name, status=2).stderr
    assert all(word in message for word in words)


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.csv", " Text , LABEL \n" + COMMAS, "utf-8-sig"),
        ("a.csv", "sep=,\nExport,\nMarch 2026,\n,\ntext,label\n" + COMMAS + "\n,\n", "cp1252"),
        ("a.csv", "Bewertung,Klasse\n" + COMMAS.replace("\n", "\r"), "utf-16"),
        ("a.csv", "text,label,,\n" + COMMAS.replace("\n", ".0,,\r\n"), "utf-16-be"),
        ("a.txt", COMMAS, "utf-8"),
        ("a.csv", "text,label\n" + COMMAS.replace("NA,", "text,label\nNA,"), "utf-32"),
        ("a.dat", frame(ROWS).to_csv(sep="|"), "utf-8"),
        ("a.csv", frame(ROWS).to_csv(header=False), "utf-8"),
        ("a.tsv", "".join(f"{label}\t{text}\n" for text, label in ROWS), "utf-8"),
        *(
            ("a.json", frame(ROWS).to_json(orient=o), "utf-8")
            for o in ("columns", "split", "index", "values", "table")
        ),
        (
            "a.json",
            json.dumps({"text": [t for t, _ in ROWS], "label": [bool(c) for _, c in ROWS]}),
            "utf-16",
        ),
        (
            "a",
            "\n\n".join(json.dumps({"Sentence": t, "id": 7, "Label": f"{c} "}) for t, c in ROWS),
            "utf-8",
        ),
        ("a.jsonl", "\n".join(map(json.dumps, ROWS)), "utf-8"),
        ("a.json", json.dumps(ROWS).removesuffix("]") + ",\n]\n", "utf-8"),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
def test_other_spellings(tmp_path, name, content, encoding):
    assert read(written(tmp_path, name, content, encoding)) == ROWS


def test_bare_quotes_in_a_tsv_join_no_rows(tmp_path):
    rows = [('"a quote that opens', 1), ('and closes"', 0), ('"both" here', 1)]
    content = "sentence\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows)
    assert read(written(tmp_path, "a.tsv", content)) == rows


def test_a_spreadsheets_cell_with_a_tab_and_a_line_break_is_one_text(tmp_path):
    content = 'text\tlabel\r\n"a fine\t1\nfilm"\t0\r\ndull\t0\r\n'
    assert read(written(tmp_path, "a.tsv", content)) == [("a fine\t1\nfilm", 0), ("dull", 0)]
    bare = [('"a fine', 1), ('film"', 0), ("dull", 0)]
    for ending in ("\n", "\r\n"):
        assert read(written(tmp_path, "a.tsv", ending.join(content.splitlines()))) == bare


def test_plain_lines_and_single_columns(tmp_path, cli, fragile):
    lines = ["good, very good", "bad, so bad", '[1] "quoted\x85 on', "null"]
    assert read(written(tmp_path, "a.txt", "\n".join(lines) + "\n\n")) == [(t, None) for t in lines]
    assert read(written(tmp_path, "a.csv", "text\n" + "\n".join(lines))) == [
        (t, None) for t in lines
    ]
    summary = json.loads(
        cli("predict", fragile, "--data", "-", "--json", stdin="text,label\n" + COMMAS).stdout
    )
    assert (summary["examples"], summary["labelled"]) == (5, 5)


def test_a_folder_for_each_class(tmp_path):
    for number, (text, label) in enumerate(ROWS):
        (tmp_path / str(label)).mkdir(exist_ok=True)
        written(tmp_path, f"{label}/{number}.txt", text + "\n")
    written(tmp_path, "0/.DS_Store", b"\0")
    assert sorted(read(tmp_path)) == sorted(ROWS)


def test_python_objects(textattack, tmp_path):
    import datasets

    hub = datasets.Dataset.from_pandas(frame(ROWS))
    sources = [
        ROWS,
        iter(ROWS),
        frame(ROWS),
        frame(ROWS).to_dict("records"),
        frame(ROWS).to_dict("list"),
    ]
    for source in (*sources, hub, hub.to_iterable_dataset(), textattack.datasets.Dataset(ROWS)):
        assert read(source) == ROWS
    assert read(["", "b"]) == read(pd.Series(["", "b"])) == [("", None), ("b", None)]
    hub.to_parquet(tmp_path / "test.parquet")
    assert read(f"hf:{tmp_path}:test") == ROWS
    with pytest.raises(tac.InputError, match="Could not load"):
        read(f"hf:{tmp_path}:absent")


def delimited(separator, encoding):
    def write(rows, path):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([("text", "label"), *rows])
        content = text.getvalue().encode(encoding)
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)

    return write


WRITERS = {
    "a.csv": delimited(",", "utf-8"),
    "b.csv.gz": delimited(";", "utf-8-sig"),
    "a.tsv": delimited("\t", "utf-16"),
    "a.json": lambda rows, path: frame(rows).to_json(path, orient="records", indent=1),
    "a.jsonl.gz": lambda rows, path: frame(rows).to_json(
        path, orient="records", lines=True, force_ascii=False
    ),
    "a.parquet": lambda rows, path: frame(rows).to_parquet(path),
    "a.xlsx": lambda rows, path: frame(rows).to_excel(path, startrow=1),
}
TEXTS = st.text("ab ,;|\t\n\"'=éж好😍\x85\u2028[]{}\\10", max_size=12) | st.sampled_from(
    ["NA", "null", "text", "1"]
)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=30)
@given(rows=st.lists(st.tuples(TEXTS, st.integers(0, 1)), min_size=1, max_size=8))
def test_random_tables_read_back(tmp_path, name, rows):
    # pandas saves such a text as a formula, which has no value until a spreadsheet computes it.
    assume(not (name.endswith("xlsx") and any(text.startswith("=") for text, _ in rows)))
    assume(any(text for text, _ in rows))
    WRITERS[name](rows, tmp_path / name)
    assert read(tmp_path / name) == rows


def test_a_large_json_list(tmp_path):
    rows = [(f"{n} " + "word " * (n % 700), n % 2) for n in range(1500)]
    for indent in (None, 2):
        assert (
            read(written(tmp_path, "a.json", frame(rows).to_json(orient="records", indent=indent)))
            == rows
        )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\na, b,1\n", "line 2: found 3 fields"),
        ("a.csv", "text,label\na b,1\nc d,0\nTotal\n", "line 4: found 1 fields"),
        ("a.csv", "text,class,target\na b,1,0\n", "label_column="),
        ("a.csv", 'text,label\n"a" b,1\n', "line 2 has text after a closing quote"),
        ("a.csv", "text,label\n", "holds no texts"),
        ("a.csv", "", "holds no texts"),
        (
            "a.csv",
            b"text,label\n" + "é,1\n".encode() * 9999 + b"\xe9,1\n",
            "line 10001: this is not utf-8",
        ),
        (
            "a.jsonl",
            '{"text": "a"}\n{"text": "b"\n{"text": "c"}\n',
            "line 2: this is not valid JSON",
        ),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"label": 0}\n', "line 2: the text is missing"),
        ("a.jsonl", '{"text": "a", "label": [[1]]}\n{"text": "a"}', "line 1: the label"),
        ("a.json", '[{"text": "a"},', "not valid JSON"),
        ("a.json", '[["a b", 1], ["c d", 0], ["e f"]]', "record 3: found 1 fields"),
        ("a.csv.gz", gzip.compress(b"text\n" + b"a\n" * 999)[:-9], "damaged"),
        ("a.parquet", b"PAR1 and nothing else", "damaged"),
        ("a.xlsx", b"PK\x03\x04 and nothing else", "damaged"),
        ("a.txt", "a" * 1_000_001, "limit of 1,000,000"),
        ("a.txt", "a" * 16_000_001, "limit of 16,000,000"),
    ],
    ids=range(17),
)
def test_refusals_name_the_cause(tmp_path, name, content, message):
    with pytest.raises(tac.InputError, match=message):
        read(written(tmp_path, name, content))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_json_values_of_several_lines(tmp_path, ending):
    records = [json.dumps({"text": text, "label": label}, indent=1) for text, label in ROWS]
    content = "\n".join(records).replace("\n", ending)
    assert read(written(tmp_path, "a.json", content)) == ROWS
    with pytest.raises(tac.InputError, match="line 10: this is not valid JSON .* line 11, col"):
        read(written(tmp_path, "a.json", content.replace('"NA",', '"NA"')))


def test_a_json_document_is_limited_and_json_lines_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr(json_files, "MAX_JSON_CHARACTERS", 100)
    as_lines = frame(ROWS).to_json(orient="records", lines=True)
    assert read(written(tmp_path, "a.json", as_lines)) == ROWS
    with pytest.raises(tac.InputError, match="limit of 100 characters"):
        read(written(tmp_path, "a.json", frame(ROWS).to_json(orient="records", indent=1)))


def test_options_settle_ambiguity(tmp_path):
    path = written(tmp_path, "a.csv", "title,story,stars,y1\nA b,c d,5,1\nE f,g h,1,0\n")
    assert read(path, text_column=" Story", label_column="4") == [("c d", 1), ("g h", 0)]
    assert read(path, text_column="title", label_column="none") == [("A b", None), ("E f", None)]


def test_label_spellings():
    labels = Labels.found_in(["Positive", "negative", "positive ", 10, 9.0, "9"], "data")
    assert labels.values == [9.0, 10, "negative", "Positive"]
    assert [labels.index(label) for label in (" POSITIVE", "10.0", "9.000e+00")] == [3, 1, 0]
