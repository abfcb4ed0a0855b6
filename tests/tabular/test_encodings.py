"""No file is read as other text than was written, whatever its encoding."""

import gzip
import random
import re
from collections import Counter

import pytest

from textattack_certified import InputError, certify
from textattack_certified.data.dataset import Dataset
from textattack_certified.synonyms.sources import load_table, reads_text
from textattack_certified.synonyms.vectors import load_vectors

from ..data.test_data_formats import pairs, workbook
from ..data.test_dataset import written
from ..synonyms.test_table_formats import swaps

pytestmark = pytest.mark.usefixtures("flags")

# Model-written words of reviews, for each language.
FRENCH = "très café créé été déçu naïve film génial œuvre scène drôle ennuyeux à voir rôle école"
GERMAN = "schön großartig Film müde langweilig für Bühne spät Ärger gut würde völlig süß böse"
SPANISH = "película pequeño buena acción aburrida guión años más música increíble mal también"
POLISH = "świetny nudny męczący śmieszny film gra aktorów źle różne piękna muzyka był żaden słaby"
CZECH = "skvělý příběh herci úžasný špatný film dobře nuda závěr hudba příliš dlouhý režie šťastný"
TURKISH = "başarılı güzel sıkıcı film çok oyuncu değil müzik kötü İyi hikâye yavaş harika ışık"
RUSSIAN = "хороший скучный фильм очень актёры сюжет Её плохо музыка и не советую длинный Отлично"
JAPANESE = "映画 面白い 退屈 最高 とても 音楽 です 物語 俳優 ひどい ストーリー ﾃｽﾄ 表現 なのに"
LANGUAGES = {
    "cp1252": [FRENCH, GERMAN, SPANISH],
    "cp1250": [POLISH, CZECH],
    "iso8859-2": [POLISH, CZECH],
    "cp1254": [TURKISH],
    "cp1251": [RUSSIAN],
    "mac-roman": [FRENCH, GERMAN, SPANISH],
    "shift-jis": [JAPANESE],
}
FILES = 100


def random_data(rng, words, encoding):
    """A file's content, and what it holds."""
    forms = ["{}", "{}", "{}."] if encoding == "iso8859-2" else ["{}", "{}", "{}.", "“{}”", "l’{}"]
    texts = [" ".join(rng.sample(words, rng.randint(1, 6))) for _ in range(rng.randint(1, 6))]
    rows = [(rng.choice(forms).format(text), rng.randint(0, 1)) for text in texts]
    return "text,label\n" + "".join(f"{text},{label}\n" for text, label in rows), rows


def random_table(rng, words, encoding):
    lower = [word for word in words if word == word.lower() and word != "ﾃｽﾄ"]
    chosen = rng.sample(lower, 2 * rng.randint(1, 5))
    table = {word: [synonym] for word, synonym in zip(chosen[::2], chosen[1::2], strict=True)}
    return "".join(f"{word},{synonym}\n" for word, (synonym,) in table.items()), table


def table_in(path, **options):
    return swaps(load_table(path, **options))


@pytest.mark.parametrize("encoding", LANGUAGES)
@pytest.mark.parametrize(("make", "read"), [(random_data, pairs), (random_table, table_in)])
def test_a_code_page_is_read_rightly_or_refused(tmp_path, encoding, make, read):
    """`pytest -s` shows the counts."""
    rng = random.Random(encoding)
    counts = Counter()
    while counts["right"] + counts["refused"] < FILES:
        content, expected = make(rng, rng.choice(LANGUAGES[encoding]).split(), encoding)
        if content.isascii():
            continue
        path = written(tmp_path, "a.csv", content, encoding)
        assert read(path, encoding=encoding) == expected
        try:
            assert read(path) == expected
            counts["right"] += 1
        except InputError as error:
            counts["refused"] += 1
            advised = re.search(r"give --encoding (\S+)\. ", str(error))[1]
            counts["advised rightly"] += path.read_bytes().decode(advised, "replace") == content
    print(f"\n{encoding}, {make.__name__}: {dict(counts)}")
    assert read is pairs or not counts["right"]


def test_a_refusal_shows_a_word_in_the_likeliest_encoding(tmp_path):
    rows = [*[("a fine film", 1)] * 5000, ("скучный и слишком длинный фильм", 0)]
    content = "text,label\n" + "".join(f"{text},{label}\n" for text, label in rows)
    path = written(tmp_path, "a.csv", content, "cp1251")
    with pytest.raises(InputError, match="has 'скучный'. If that is right, give --encoding cp1251"):
        pairs(path)
    assert pairs(path, encoding="cp1251") == rows
    for encoding, message in (("utf-8", "line 5002"), ("klingon", "no encoding 'klingon'")):
        with pytest.raises(InputError, match=message):
            pairs(path, encoding=encoding)


@pytest.mark.parametrize("given", [None, "cp1252", "cp1251", "shift-jis", "utf-16"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_is_read_as_it_is(tmp_path, encoding, given):
    path = written(tmp_path, "a.csv", "good,başarılı,素敵\n", encoding)
    assert table_in(path, encoding=given) == {"good": ["başarılı", "素敵"]}


@pytest.mark.parametrize("given", [None, "cp1252"])
@pytest.mark.parametrize("read", [pairs, table_in])
@pytest.mark.parametrize(
    "content",
    [
        "a,b\nnaïve,déjà\nd,e\udce9\n",
        "a,b\nc,d\nnaïve,café\udc92\n",
        "a,b\nc,d\n" + "面白い" * 9 + "\udcff,e\n",
    ],
    ids=range(3),
)
def test_a_bad_byte_in_utf8_is_named_by_its_line(tmp_path, content, read, given):
    path = written(tmp_path, "a.csv", content.encode(errors="surrogateescape"))
    with pytest.raises(InputError, match="line 3: this is not utf-8") as refusal:
        read(path, encoding=given)
    assert "--encoding" not in str(refusal.value)


@pytest.mark.parametrize("read", [pairs, table_in])
@pytest.mark.parametrize("bad_lines", [1, 8])
def test_a_file_that_mixes_utf8_with_a_code_page_is_refused_by_its_line(tmp_path, read, bad_lines):
    content = "naïve,b\nc,d\n" + "e,caf\udce9\n" * bad_lines
    with pytest.raises(InputError, match="line 3"):
        read(written(tmp_path, "a.csv", content.encode(errors="surrogateescape")))


def test_a_bad_unit_of_utf16_is_named_by_its_line(tmp_path):
    content = "text\na b\nc \ud83d d\n".encode("utf-16", "surrogatepass")
    with pytest.raises(InputError, match="line 3: this is not utf-16 text, after 'c '"):
        pairs(written(tmp_path, "a.csv", content))


@pytest.mark.parametrize("encoding", ["utf-16-le", "iso-2022-jp"])
def test_a_given_encoding_is_used_for_bytes_that_pass_for_ascii(tmp_path, encoding):
    path = written(tmp_path, "a.csv", "да,ага\n", encoding)
    assert path.read_bytes().isascii()
    assert table_in(path, encoding=encoding) == {"да": ["ага"]}


def test_a_folder_may_mix_utf8_with_one_code_page(tmp_path):
    for label, encoding in (("a", "utf-8"), ("b", "cp1250")):
        (tmp_path / label).mkdir()
        written(tmp_path, f"{label}/1.txt", "świetny film", encoding)
    with pytest.raises(InputError, match=r"b.1\.txt is not UTF-8.*--encoding"):
        pairs(tmp_path)
    assert pairs(tmp_path, encoding="cp1250") == [("świetny film", "a"), ("świetny film", "b")]


@pytest.mark.parametrize("legacy", ["data.csv", "table.csv"])
def test_one_option_serves_the_data_or_the_table(tmp_path, legacy):
    def scores(texts):
        return [[1, 0] if "sıkıcı" in text else [0, 1] for text in texts]

    files = {"data.csv": "text,label\nçok başarılı,1\n", "table.csv": "başarılı,sıkıcı\n"}
    data, table = (
        written(tmp_path, name, content, "cp1254" if name == legacy else "utf-8")
        for name, content in files.items()
    )
    with pytest.raises(InputError, match=f"{legacy} is not UTF-8.*--encoding"):
        certify(scores, data, synonyms=table, fewest=True)
    (record,) = certify(scores, data, synonyms=table, fewest=True, encoding="cp1254")
    assert record.counterexample == "çok sıkıcı"


def test_standard_input(cli, fragile):
    content = "text,label\nświetny film,1\n".encode("cp1250")
    refusal = cli("predict", fragile, "--data", "-", stdin=content, status=2).stderr
    assert "standard input is not UTF-8" in refusal
    shown = cli("predict", fragile, "--data", "-", "--encoding", "cp1250", stdin=content)
    assert "The encoding is cp1250" in shown.stderr


def test_vectors_in_a_code_page_are_refused_without_an_option_that_they_lack(tmp_path):
    path = written(tmp_path, "v.txt", "świetny 1 2\n", "cp1250")
    with pytest.raises(InputError, match="Save the file as UTF-8") as refusal:
        load_vectors(str(path), {"świetny"})
    assert "--encoding" not in str(refusal.value)


def test_which_sources_an_encoding_may_apply_to(tmp_path):
    text = written(tmp_path, "a.csv.gz", gzip.compress(b"text,label\nfine,good\n"))
    book = workbook(tmp_path / "a.xlsx", Data=[["text", "label"], ["fine", "good"]])
    data = [text, book, ["a fine film"], "demo:test"]
    assert [Dataset(each, encoding="cp1250").reads_text for each in data] == [True, *[False] * 3]
    tables = [text, book, {"fine": ["good"]}, "starter"]
    assert list(map(reads_text, [*tables, "pwws", tmp_path])) == [True, *[False] * 5]
    assert all(load_table(each, encoding="cp1250").of("fine") for each in tables)
