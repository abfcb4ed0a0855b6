"""The real download code, against a loopback server."""

import hashlib
import io
import tarfile
import zipfile
from dataclasses import replace

import pytest

from textattack_certified import InputError
from textattack_certified.data import benchmarks
from textattack_certified.data.dataset import Dataset
from textattack_certified.support import interop
from textattack_certified.support.downloads import Remote
from textattack_certified.synonyms import sources, vectors


def publish(server, real, content):
    """Serve `content` in the place of a real file, with the same kind of checksum."""
    name, kind = real.url.rpartition("/")[2], (real.checksum or "").partition(":")[0]
    (server.folder / name).write_bytes(content)
    checksum = f"{kind}:{hashlib.new(kind, content).hexdigest()}" if kind else None
    return Remote(f"{server.url}/{name}", checksum)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


REVIEWS = {
    "test/pos/0_9.txt": b"a fine one",
    "test/neg/1_2.txt": b"a dull one",
    "train/neg/0_1.txt": b"x",
}
PUBLISHED = {
    "imdb:test": [tarred({f"aclImdb/{name}": text for name, text in REVIEWS.items()})],
    "sst2:validation": [
        zipped({"SST-2/dev.tsv": "sentence\tlabel\na dull one\t0\na fine one\t1\n"})
    ],
    "yelp:validation": [b"a dull one\n", b"a fine one\n"],
    "agnews:test": [b'"1","a dull","one"\n"2","a","fine one"\n'],
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_benchmarks_download_once(server, monkeypatch, name):
    split = benchmarks.SPLITS[name]
    files = tuple(publish(server, *pair) for pair in zip(split.files, PUBLISHED[name], strict=True))
    monkeypatch.setitem(benchmarks.SPLITS, name, replace(split, files=files))
    with pytest.raises(InputError, match="has 2 rows"):
        Dataset(name)
    monkeypatch.setitem(benchmarks.SPLITS, name, replace(split, files=files, rows=2))
    for _ in range(2):
        assert [(e.text, e.label) for e in Dataset(name)] == [("a dull one", 0), ("a fine one", 1)]
    assert len(server.requests) == len(files)


def test_glove_downloads(server, monkeypatch):
    content = zipped({"glove.840B.300d.txt": "good 1 2\nbad 3 4\n"})
    monkeypatch.setattr(vectors, "GLOVE", publish(server, vectors.GLOVE, content))
    assert vectors.load_vectors("glove", {"bad"})[1].tolist() == [[3, 4]]


def test_the_data_folder_comes_before_the_download(server, monkeypatch, tmp_path):
    monkeypatch.setattr(sources, "JIA", publish(server, sources.JIA, b'{"a": ["published"]}'))
    assert sources.load_table("jia2019").of("a") == ("published",)
    (tmp_path / "synonyms").mkdir()
    (tmp_path / "synonyms" / "jia2019.json").write_text('{"a": ["own"]}')
    monkeypatch.setenv("TEXTATTACK_CERTIFIED_DATA", str(tmp_path))
    assert sources.load_table("jia2019").of("a") == ("own",)


@pytest.mark.parametrize("served", [b'{"a": ["tampered"]}', None])
def test_a_failed_download_says_what_to_do(server, monkeypatch, cli, served):
    if served:
        (server.folder / "table").write_bytes(served)
    monkeypatch.setattr(sources, "JIA", Remote(f"{server.url}/table", sources.JIA.checksum))
    for _ in range(2):  # Nothing bad is cached.
        message = cli("synonyms", "jia2019", status=2).stderr
        assert "synonyms/jia2019.json" in message and "--synonyms starter" in message


@pytest.mark.parametrize("reachable", [True, False])
def test_only_the_published_stop_words_go_into_the_environment(
    server, monkeypatch, tmp_path, reachable
):
    remote = publish(server, interop.STOP_WORDS, zipped({"stopwords/english": "the\n"}))
    monkeypatch.setattr(
        interop, "STOP_WORDS", remote if reachable else Remote(f"{server.url}/gone")
    )
    monkeypatch.setattr(interop, "_has_stop_words", lambda: False)
    monkeypatch.setattr("sys.prefix", str(tmp_path / "environment"))
    interop.ensure_stop_words()
    assert (tmp_path / "environment/nltk_data/corpora/stopwords.zip").is_file() == reachable
    assert (tmp_path / "environment").exists() == reachable


def test_a_hub_id_loads_a_model_folder(robust, monkeypatch):
    import textattack_certified as tac

    asked = []
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, **_: asked.append(name) or robust
    )
    assert tac.load("someone/reviews").labels == ["negative", "positive"]
    assert asked == ["someone/reviews"]
