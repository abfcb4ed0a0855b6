"""Synonym tables in the field's formats, as people save them, and those that must be refused."""

import csv
import gzip
import io
import json
import random

import openpyxl
import pandas as pd
import pytest

from textattack_certified import InputError
from textattack_certified.runs.advice import note_coverage
from textattack_certified.synonyms.files import export_table
from textattack_certified.synonyms.sources import load_table
from textattack_certified.threats.model import ThreatModel

pytestmark = pytest.mark.usefixtures("flags")

TABLE = {"good": ["fine", "nice"], "bad": ["poor"]}


@pytest.fixture
def read(tmp_path):
    def load(content, name="t.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_table(tmp_path / name, **options)

    return load


def swaps(table):
    return {word: list(synonyms) for word, synonyms in table.synonyms.items() if synonyms}


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


ABSURD = {"absurd": ["ridiculous", "silly", "great"], "good": ["fine", "nice", "bad"]}
SAMPLES = {
    "table-plain.csv": ABSURD,
    "table-index.csv": ABSURD,
    "table-id-header.csv": {"absurd": ["great"], "good": ["bad"]},
    "table-solr.txt": {"absurd": ["great", "silly"], "film": ["movie"], "movie": ["film"]},
    "table-mythes.dat": {"bad": ["great"]},
    "table-one.jsonl": {"good": ["fine"]},
    "table-space-pairs.txt": {"good": ["fine"], "bad": ["poor"]},
    "table.xlsx": {"good": ["fine"]},
}


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_tables(inputs, name, capsys):
    assert swaps(load_table(inputs / "misread" / name)) == SAMPLES[name]
    assert f"Read {name} as " in capsys.readouterr().err


SPELLINGS = [
    "0,good,fine,nice\n1,bad,poor\n",
    "1.0\tgood\tfine\tnice\n2.0\tbad\tpoor\n",
    "1.\tgood\tfine\tnice\n2.\tbad\tpoor\n",
    "#1,good,fine,nice\n#2,bad,poor\n",
    '"0,good,fine,nice"\n"1,bad,poor"\n',
    ",0,1,2\n0,good,fine,nice\n1,bad,poor,\n",
    ",0,1\ngood,fine,nice\nbad,poor,\n",
    ",synonyms\ngood,fine,nice\nbad,poor\n",
    "0,1,2\ngood,fine,nice\nbad,poor,\n",
    ",,good,fine,nice\n,,bad,poor\n",
    "Wort;Synonyme\ngood;fine, nice\nbad;poor\n",
    "ID,Lemma,Alternatives\n1,good,fine|nice\n2,bad,poor\n",
    "source,word,synonyms\nroget,good,fine;nice\nroget,bad,poor\n",
    "word1,word2,score\ngood,fine,0.9\ngood,nice,0.8\nbad,poor,1\n",
    "word,synonyms,,note\ngood,fine,nice,ok\nword,synonyms,,note\nbad,poor,,\n",
    "word,synonym_1,Unnamed: 2\ngood,fine,nice\nbad,poor,\n",
    "word,synonyms\ngood,\"['fine', 'nice']\"\nbad,['poor']\n",
    'word,synonyms\ngood,"fine\nnice"\nbad,poor\n',
    "My table\nExported on:,2024-01-31\n\nword,synonyms\ngood,fine,nice\nbad,poor\n",
    "| word | synonyms |\n|---|---|\n| good | fine, nice |\n| bad | poor |\n",
    "'good','fine','nice'\n\ufeffbad,poor\u00a0\n",
    "good\tfine\t0.9\ngood\tnice\t8e-1\nbad\tpoor\t1\n",
    "word,synonym,alternative\ngood,fine,nice\nbad,poor,\n",
    "word,synonyms\n0,good,fine;nice\n1,bad,poor\n",
    "1. good: fine, nice\n2. **bad** (adj): poor\n",
    "good (adj)\tfine\tnice\n<b>bad</b>\tpoor\n",
    "good fine\ngood   nice\n# a comment, or two\nbad poor\n",
    "word synonym\ngood fine\ngood nice\nbad poor\n",
    "good fine 0.9\ngood nice 0.8\nbad poor 0.7\n",
    "good: fine, nice\nbad: [poor]\n",
    "```text\ngood fine\ngood nice\nbad poor\n```\n",
    "good -> fine; nice\nbad \u2192 poor\n",
    "# Solr\ngood=>fine\r\ngood => nice,\r\n\r\nbad, very bad => poor\r\n",
    "good ||| fine\ngood|||nice\nbad ||| poor ||| 0.5\n",
    "good ||| fine ||| nice\nbad ||| poor\n",
    "[JJ] ||| good ||| fine ||| PPDB2.0Score=3.5 p(e|f)=1 ||| 0-0 ||| Equivalence\n"
    "[JJ] ||| good ||| nice ||| a=1\n[X] ||| bad ||| poor\n[X] ||| not bad ||| good\n",
    "UTF-8\ngood|2\n(adj)|fine|bad (antonym)\n(adj)|nice (similar term)|good\nbad|1\n-|poor\n",
    "good|1\n(adj) fine|nice\n#1|1\n|first\nbad|1\n|poor\n",
    '{"word": "good", "synonyms": ["fine", "nice"]}\n\n{"id": 2, "term": "bad", "synonym": "poor"}',
    '{"good": ["fine", "nice"]}\n{"bad": "poor"}\n',
    '["good", ["fine", "nice"]]\n["bad", "poor"]\n',
    '[{"word": "good", "synonyms": "fine, nice"}, {"word": "bad", "synonyms": ["poor"]}]',
    '[["good", "fine"], ["good", "nice"], ["bad", "poor"]]',
    '{"good": [["fine", 0.9], ["nice", 0.8]], "bad": {"poor": 0.7}}',
    gzip.compress(b"good,fine,nice\nbad,poor\n"),
    workbook(Sheet=[[], [None, 0, "good", "fine", "nice"], [None, 1, "bad", "poor"]]),
    workbook(
        Notes=[["Made for a test", "today"]],
        First=[["word", "synonyms"], ["good", "fine, nice"]],
        Second=[["Synonym", "Word"], ["poor", "bad"]],
    ),
]


@pytest.mark.parametrize("content", SPELLINGS, ids=range(len(SPELLINGS)))
def test_spellings_of_one_table(read, content):
    assert swaps(read(content)) == TABLE


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,one\n2,two\n", {"1": ["one"], "2": ["two"]}),
        ("0,vital,key,substitute\n", {"vital": ["key", "substitute"]}),
        ("w1,w2,w3\nw4,w5\n", {"w1": ["w2", "w3"], "w4": ["w5"]}),
        ("no,nope,nay\nbad,poor\n", {"no": ["nope", "nay"], "bad": ["poor"]}),
        ("a,b\nword,substitute\n", {"a": ["b"], "word": ["substitute"]}),
        ("good\tfine\n=>\tarrow\nu.s.\tusa\n1,000\tgrand\n", {"good": ["fine"]}),
        ('{"key": "vital", "substitute": ["proxy"]}', {"key": ["vital"], "substitute": ["proxy"]}),
        ('{"word": "good", "synonyms": ["fine"]}', {"good": ["fine"]}),
        (workbook(Sheet=[[True, "real"], ["one", 1.0]]), {"true": ["real"], "one": ["1"]}),
        ("KOI8-R\nда|1\n|ага\n".encode("koi8-r"), {"да": ["ага"]}),
        ("ISO8859-1\ncafé|1\n|bar\n", {"café": ["bar"]}),
    ],
    ids=range(11),
)
def test_entries_that_look_like_something_else(read, content, expected):
    assert swaps(read(content)) == expected


@pytest.mark.parametrize(
    ("content", "table_format", "expected"),
    [
        ("film, movie\n", None, {"film": ["movie"]}),
        ("film, movie\n", "Solr", {"film": ["movie"], "movie": ["film"]}),
        ("film movie\n", "groups", {"film": ["movie"], "movie": ["film"]}),
        ("good fine nice\nbad poor\n", "spaces", TABLE),
        ("film;movie (ugs.)\n", "openthesaurus", {"film": ["movie"], "movie": ["film"]}),
        ("film;movie\n", "csv", {"film": ["movie"]}),
        ("17;good;fine,nice\n4;bad;poor\n", "indexed", TABLE),
        ("1,one,single\n", "rows", {"1": ["one", "single"]}),
        ("vital,key,substitute\n", "rows", {"vital": ["key", "substitute"]}),
        ("x,good,fine,nice\ny,bad,poor\n", "indexed", TABLE),
        ("word,synonyms\n1,good,fine;nice\n2,bad,poor\n", "indexed", TABLE),
    ],
)
def test_a_named_format_settles_the_reading(read, content, table_format, expected):
    assert swaps(read(content, table_format=table_format)) == expected


REFUSED = [
    ("0,good,fine\n1,bad,poor\n2,big,large\nsad,blue\n", "line 1: .*--table-format indexed"),
    ("".join(f"{n},a,b\n" for n in range(2000)) + "sad,blue\n", "line 2001: .*indexed"),
    ("1,one,single\n2,two,pair\n", "line 1: .*--table-format indexed"),
    ("0,zero,nil\n1,one,single\n", "line 1: .*--table-format indexed"),
    ("mp3,audio,song\nmp4,video,clip\n", "line 1: .*--table-format indexed"),
    ("9f1c22ab,good,fine,nice\n0be4a7d1,bad,poor\n", "line 1: .*--table-format indexed"),
    ("No.,mot,autres\n1,good,fine,nice\n2,bad,poor\n", "line 2: .*--table-format indexed"),
    ("entry,candidate\ngood,fine\n", "line 1: .*a header or an entry"),
    ("Suppe;Brühe;Eintopf\nkalt;kühl\n", "--table-format openthesaurus"),
    ("a -> b\nc -> d\ne <-> f\n", "line 3: expected"),
    ("a => b\ne <=> f\n", "line 2: expected"),
    ("word,synonyms\n1,good,fine\n", "line 2: .*--table-format indexed"),
    ("vital,key,substitute\ngood,fine,nice\n", "line 1: .*a header or an entry"),
    ("0,good,fine\n#REF!,bad,poor\n2,big,large\n", "--table-format indexed"),
    ("id,synonyms\n1,fine\n", "line 1: no column is named word"),
    ("a\tb\nc\t" + ",".join(f"w{n}" for n in range(30_000)), "'c' has 30,000 .*limit of 1,000"),
    ("id,a,b,c\n1,good,fine,x\n", "line 2: .*--table-format indexed"),
    ("good,fine,1\nbad,poor,2\n", "line 1: .*only numbers"),
    ("adj,good,fine\nnoun,film,movie\n", "line 1: .*parts of speech"),
    ("word,synonyms,note\ngood,fine,nice,ok\n", "line 2: .*longer than the header"),
    ("word\tsynonyms\ngood, great\tfine\n", "line 2: expected"),
    ("a,b\nc,d\ngood: fine, nice\n", "line 3: expected"),
    ("a,b\n,fine\n", "line 2: expected"),
    ("a\tb\nbad poor\n", "line 2: expected"),
    ("good fine\nbad\tpoor\n", "line 1: .*a title or an entry"),
    ("good fine\nbad very poor\n", "line 2: .*--table-format spaces"),
    ("a => b\nc => d => e\n", "line 2: expected"),
    ("a => b\nc =>\n", "line 2: expected"),
    ("a => b\nc;d\n", "line 2: expected"),
    ("a => b\nusa, united states\n", "line 2: 'united states'.*--skip-phrases"),
    ("a ||| b\nc ||| d\ne f\n", "line 3: expected"),
    ("a: b\nc: d\n - e\n", "line 3: expected"),
    ("UTF-8\nbad|2\n(adj)|poor\ngood|1\n(adj)|fine\n", "line 2: .*fewer meanings"),
    ("UTF-8\nbad|1\n(adj)|poor\n(adj)|evil\n", "line 4: expected"),
    ("UTF-8\nbad|2\n(adj)|poor\n", "line 2: .*cut short"),
    ('{"a": ["b"]}\n\n{"word": "c"}\n', "line 3: the fields"),
    ('{"a": ["b"]}\n{"x": "c", "y": ["d"]}\n', "line 2: the fields"),
    ('{"a": ["b"]}\n{"word": null, "synonyms": ["d"]}\n', "line 2: expected a word"),
    ('{"a": ["b"]}\n{"c": ["d"\n', "not valid JSON.*line 3"),
    ('{"a": ["b"],\n "c": ["d e"]}', "line 2: 'd e'"),
    ('{"word": ["good", "bad"], "synonyms": ["fine", "poor"]}', "expected a word, not"),
    ('[["a", "b"], ["c", "d", "e"]]', "entry 2: expected"),
    ("[" * 100_000, "not valid JSON"),
    (workbook(Sheet=[["a", "b"], ["c", "=B1"]]), "row 2 .*cell B2"),
    (workbook(Sheet=[["a", "b"], ["#N/A", "d"]]), "row 2 .*cell A2"),
    (workbook(One=[["word", "synonyms"], ["a", "b"]], Two=[["c", "d"]]), "sheet 'Two'"),
    (workbook(Sheet=[["a", "b"]])[:300], "cannot be opened"),
    (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
    (pd.DataFrame({"word": ["a"], "synonyms": ["b"]}).to_parquet(), "Save it as text"),
    ("", "no word a synonym"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=range(len(REFUSED)))
def test_what_is_not_understood_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_options_that_cannot_be_followed_are_refused(read):
    with pytest.raises(InputError, match="nearest valid name is 'solr'"):
        read("a,b\n", table_format="solar")
    for content, table_format in (("a,b\n", "xlsx"), (workbook(Sheet=[["a", "b"]]), "solr")):
        with pytest.raises(InputError, match=f"not in the format {table_format}"):
            read(content, table_format=table_format)
    with pytest.raises(InputError, match="no encoding"):
        read("a,b\n", encoding="latin-99")
    with pytest.raises(InputError, match="--table-format is for a table's file"):
        load_table("starter", table_format="solr")
    with pytest.raises(InputError, match="--table-format is for a table's file"):
        load_table(TABLE, table_format="solr")
    with pytest.raises(InputError, match="--skip-phrases is for"):
        load_table("starter", skip_phrases=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("starter --sample 5", "are for --data"),
        ("starter --text-column 2", "are for --data"),
        ("starter --data demo:test", "Leave out --data"),
        ("starter --encoding cp1252", "--encoding is for"),
        ("safer --data demo:test --table-format solr", "are for a file"),
    ],
)
def test_the_synonyms_command_drops_no_option(cli, arguments, message):
    assert message in cli("synonyms", *arguments.split(), status=2).stderr


def test_a_given_encoding_is_used(cli, tmp_path):
    (tmp_path / "t.csv").write_bytes("cafe,café\n".encode("mac-roman"))
    shown = cli("synonyms", tmp_path / "t.csv", "--encoding", "mac-roman", "--word", "cafe")
    assert shown.stdout == "cafe: café\n"


def test_the_reading_is_stated(read, capsys):
    read("Thesaurus\n0,good,fine,nice\n1,very bad,awful\n2,u.s.,usa\n")
    said = capsys.readouterr().err
    assert "separated by commas, one way. Words: 1; swaps: 2." in said
    assert "Not reading the rows' numbers" in said and "titles above the table: 1" in said
    assert "keys that are not words: 2, such as 'very bad'" in said


@pytest.mark.parametrize(("key", "word"), [("cafe\u0301", "café"), ("ﬁne", "fine"), ("ｏｋ", "ok")])
def test_a_key_in_a_special_form_also_matches_the_usual_one(read, key, word):
    table = read(f"{key},bar\n")
    assert set(table.of(key)) == set(table.of(word)) == {"bar"}


def test_openthesaurus(read):
    lines = "kalt;kühl;frostig (ugs.; (sehr) selten)\ngern(e);(sich) freudig\n"
    expected = {
        "kalt": ["kühl", "frostig"],
        "kühl": ["kalt", "frostig"],
        "frostig": ["kalt", "kühl"],
        "gern": ["freudig", "gerne"],
        "freudig": ["gern", "gerne"],
        "gerne": ["gern", "freudig"],
    }
    assert swaps(read(f"# OpenThesaurus - German Thesaurus in text format\n{lines}")) == expected
    assert swaps(read(lines, "openthesaurus.txt")) == expected
    with pytest.raises(InputError, match="'im Nu'.*--skip-phrases"):
        read("im Nu;schnell;rasch\n", "openthesaurus.txt")


def test_phrases_are_left_out_on_request_counted_and_recorded(cli, tmp_path):
    path = tmp_path / "t.txt"
    path.write_text("good => fine, very good, first rate\nGood => very good\nall right => o.k.\n")
    assert "--skip-phrases" in cli("synonyms", path, status=2).stderr
    shown = cli("synonyms", path, "--skip-phrases", "--json", "--export", tmp_path / "t.json")
    assert "not one word: 2, such as 'very good'" in shown.stderr
    assert json.loads(shown.stdout)["phrases_left_out"] == 2
    stored = load_table(tmp_path / "t.json")
    assert (swaps(stored), stored.phrases_left_out) == ({"good": ["fine"]}, 2)
    assert load_table({"good": ["fine", "very good"]}, skip_phrases=True).phrases_left_out == 1


def test_results_record_the_phrases_left_out(cli, robust, tmp_path):
    (tmp_path / "t.tsv").write_text("good\tfine\tvery good\n")
    table = ["--synonyms", tmp_path / "t.tsv", "--skip-phrases"]
    cli("certify", robust, "--data", "demo:test", "--sample", 2, *table, "--out", tmp_path / "r")
    summary = json.loads((tmp_path / "r" / "summary.json").read_text())
    assert summary["threat_model"]["phrases_left_out"] == 1


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json"])
@pytest.mark.parametrize("entries", [{"1": ["one", "single"]}, {"word": ["synonyms"], "a": ["b"]}])
def test_exports_of_entries_that_look_like_a_layout(tmp_path, suffix, entries):
    export_table(load_table(entries), tmp_path / f"t{suffix}")
    assert swaps(load_table(tmp_path / f"t{suffix}")) == entries


@pytest.mark.parametrize(("word", "is_warned"), [("good", False), ("gut", True)])
def test_a_table_that_opens_almost_no_word_is_warned_of(capsys, word, is_warned):
    threat = ThreatModel.of(load_table({word: ["fine"]}))
    note_coverage(threat, ["this is a good film"] * 10)
    assert ("synonyms for only 0 of the 50 words" in capsys.readouterr().err) == is_warned


WORDS = (
    "good fine nice bad poor film movie café naïve don't well-made 2 10 one no id word term key "
    "source similar original substitute true null NA n a score note"
).split()
EXTRA_COLUMNS = {
    "id": lambda rng, number: 100 + number,
    "pos": lambda rng, number: rng.choice(["adj", "noun"]),
    "score": lambda rng, number: round(rng.random(), 3),
    "checked by": lambda rng, number: rng.choice(["Ann", "", 'the "old" list, page 3']),
}


def random_table(rng):
    """Its first word is no column's name: a first row such as `term,substitute` is a header."""
    words = ["good", *rng.sample(WORDS[1:], rng.randint(1, 8))]
    table = {}
    for word in map(str.lower, words):
        table[word] = rng.sample([other for other in WORDS if other != word], rng.randint(1, 4))
    return table


def random_records(rng, table, join):
    word = rng.choice(["word", "Word", "term", "headword", "lemma"])
    synonyms = rng.choice(["synonyms", "Synonyms", "substitutes", "similar", "alternatives"])
    extras = rng.sample(sorted(EXTRA_COLUMNS), rng.randint(0, 3))
    names = rng.sample([word, synonyms, *extras], 2 + len(extras))
    records = []
    for number, (key, listed) in enumerate(table.items()):
        record = {name: EXTRA_COLUMNS[name](rng, number) for name in extras}
        record |= {word: key, synonyms: join(listed)}
        records.append({name: record[name] for name in names})
    return records


def random_rows(rng, table):
    if rng.random() < 0.5:
        records = random_records(rng, table, rng.choice([",", ", ", ";", "|"]).join)
        rows = [list(records[0]), *(list(record.values()) for record in records)]
    else:
        rows = [[word, *synonyms] for word, synonyms in table.items()]
        if rng.random() < 0.5:
            rows = [[number, *row] for number, row in enumerate(rows)]
    return rng.choice([[], [["Synonyms for reviews"], []]]) + rows


def random_file(rng, table):
    kind = rng.choice(["rows"] * 6 + ["xlsx", "json", "jsonl", "solr", "mythes", "ppdb", "pairs"])
    pairs = [(word, synonym) for word, synonyms in table.items() for synonym in synonyms]
    if kind == "xlsx":
        return workbook(Sheet=random_rows(rng, table))
    if kind == "rows":
        text = io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
        writer = csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=quoting)
        writer.writerows(random_rows(rng, table))
        lines = text.getvalue().splitlines()
    elif kind == "json":
        content = rng.choice([table, random_records(rng, table, list)])
        lines = json.dumps(content, indent=rng.choice([None, 2])).splitlines()
    elif kind == "jsonl":
        lines = [json.dumps(r, ensure_ascii=False) for r in random_records(rng, table, list)]
    elif kind == "solr":
        lines = [f"{word} => {', '.join(synonyms)}" for word, synonyms in table.items()]
    elif kind == "mythes":
        lines = ["UTF-8"]
        for word, synonyms in table.items():
            lines += [f"{word}|{len(synonyms)}", *(f"(noun)|{synonym}" for synonym in synonyms)]
    else:
        forms = ["[X] ||| {} ||| {} ||| a=1", "{} ||| {}"] if kind == "ppdb" else ["{} {}"]
        form = rng.choice(forms)
        lines = [form.format(*pair) for pair in pairs]
    ending = rng.choice(["\n", "\r\n", "\r"])
    text = ending.join(lines) + rng.choice(["", ending, ending * 2])
    return text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))


def test_a_table_in_a_random_dialect_is_read_whole_or_refused(read):
    trials = 500
    refused = 0
    for seed in range(trials):
        rng = random.Random(seed)
        table = random_table(rng)
        content = random_file(rng, table)
        try:
            assert swaps(read(content, "t.csv")) == table, (seed, content)
        except InputError:
            refused += 1
    assert refused <= 0.05 * trials
