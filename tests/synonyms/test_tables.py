"""Where synonym tables and word vectors come from."""

import json
import pickle
import zipfile

import numpy as np
import pytest

import textattack_certified as tac
from textattack_certified.support.downloads import Remote
from textattack_certified.synonyms import sources
from textattack_certified.synonyms.sources import load_table
from textattack_certified.synonyms.vectors import load_vectors

EXPECTED = {"good": ("fine", "nice"), "café": ("bistro",)}


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        (
            "a.json",
            '{"Good": ["fine"], "café": "bistro", "good": [" nice"], "...": ["x"]}',
            "utf-8-sig",
        ),
        ("a.tsv", "good\tfine\tnice\r\n\r\ncafé\tbistro\t\r\n", "utf-16"),
        ("a.tsv", "My table\nWord\tSynonyms\ngood\tfine, nice\ncafé\tbistro\n", "utf-8"),
        ("a.tsv", "synonyms\tword\tnote\nfine, nice\tgood\tok\nbistro\tcafé\tok\n", "utf-8"),
        ("a.csv", "word;synonym\ngood;fine\ngood;nice\ncafé;bistro\n", "utf-8"),
        ("a.csv", ',word,synonyms\n0,good,"fine,nice"\n1,café,bistro\n', "utf-8"),
    ],
)
def test_table_files_as_people_save_them(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    assert load_table(tmp_path / name).synonyms == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"great": ["very good"]}', "'very good'.* not a single word"),
        ("a.tsv", "a\tb\ngreat\tgood.\n", "line 2: 'good.'"),
        ("a.json", '{"a": ["b"],', "not valid JSON"),
        ("a.json", '{"a": [1]}', "list of words"),
        ("a.json", "{}", "no word a synonym"),
        ("a.txt", "good fine nice\n", "line 1: .*more than a pair"),
        ("a.json", json.dumps({"a": [f"w{i}" for i in range(1001)]}), "limit of 1,000"),
        ("a.json", '{"format_version": 99}', "later version"),
    ],
    ids=range(8),
)
def test_bad_tables_are_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(tac.InputError, match=message):
        load_table(tmp_path / name)


@pytest.mark.parametrize("suffix", [".json", ".tsv", ".csv"])
def test_export_reads_back(cli, tmp_path, suffix):
    shown = json.loads(
        cli("synonyms", "starter", "--export", tmp_path / f"t{suffix}", "--json").stdout
    )
    assert load_table(tmp_path / f"t{suffix}").fingerprint == shown["fingerprint"]
    assert "Fine, Nice" in cli("synonyms", tmp_path / f"t{suffix}", "--word", "Good").stdout


def test_textattacks_table_is_its_own_swap(textattack, server, monkeypatch):
    rng = np.random.default_rng(0)
    words = [f"w{i}" for i in range(30)] + ["a/b"]
    vectors = rng.normal(size=(len(words), 4)).astype(np.float32) * 0.35
    near = np.square(vectors[:, None] - vectors).sum(2).argsort(1)
    with zipfile.ZipFile(server.folder / "paragramcf", "w") as archive:
        for name, array in (("paragram.npy", vectors), ("nn.npy", near)):
            with archive.open(f"paragramcf/{name}", "w") as file:
                np.save(file, array)
        archive.writestr(
            "paragramcf/wordlist.pickle", pickle.dumps({w: i for i, w in enumerate(words)})
        )
        for name in ("mse_dist.p", "cos_sim.p"):
            archive.writestr(f"paragramcf/{name}", pickle.dumps({i: {} for i in range(len(words))}))
    monkeypatch.setattr(sources, "COUNTER_FITTED", Remote(f"{server.url}/paragramcf"))

    table = load_table("textattack")
    swap = textattack.transformations.WordSwapEmbedding(max_candidates=8)
    limit = textattack.constraints.semantics.WordEmbeddingDistance(max_mse_dist=0.5)
    for word in words[:-1]:
        text = textattack.shared.AttackedText(word)
        made = {t.text for t in limit.call_many([t for t in swap(text) if t.text != "a/b"], text)}
        assert set(table.of(word)) == made
    assert 0 < sum(map(len, table.synonyms.values())) < 8 * 30
    assert table.uncovered and table.asked is None
    assert load_table("textattack").fingerprint == table.fingerprint
    assert len(server.requests) == 1


def test_safers_table(cli, tmp_path):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(3000, 150))
    vectors[1] = vectors[0] + 0.05 * rng.normal(size=150)
    vectors[2999] = vectors[2]  # Not in the corpus.
    lines = [f"w{i} " + " ".join(f"{x:.3f}" for x in row) for i, row in enumerate(vectors)]
    (tmp_path / "v.txt").write_text("\n".join(lines))
    (tmp_path / "corpus.txt").write_text(" ".join(f"w{i}" for i in range(2999)))
    files = ["--data", tmp_path / "corpus.txt", "--vectors", tmp_path / "v.txt"]
    cli("synonyms", "safer", *files, "--export", tmp_path / "t.json")
    edges = {w: s for w, s in load_table(tmp_path / "t.json").synonyms.items() if s}
    assert edges == {"w0": ("w1",), "w1": ("w0",)}


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("good 1 2\nGood 9 9\n. . . 0 0\nхорошо 3 4.5\n", "utf-8"),
        ("3 2\r\nGood 9 9 \r\ngood 1 2 \r\nхорошо 3 4.5 \r\n", "utf-8-sig"),
        ("good\t1,0\t2,0\n\nХорошо\t3\t4,5", "utf-16"),
    ],
)
def test_vector_files(tmp_path, content, encoding):
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        archive.writestr("v.txt", content.encode(encoding))
    (tmp_path / "v.txt").write_bytes(content.encode(encoding))
    for name in ("v.txt", "v.zip"):
        words, vectors = load_vectors(str(tmp_path / name), {"good", "хорошо", "absent", "."})
        assert (words, vectors.tolist()) == (["good", "хорошо"], [[1, 2], [3, 4.5]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 1\n", "line 2"),
        ("a 1 nan\n", "finite"),
        ("3 2\na 1 2\n", "promises 3"),
        ("c 1 2", "none"),
    ],
)
def test_bad_vector_files(tmp_path, content, message):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(tac.InputError, match=message):
        load_vectors(str(tmp_path / "v.txt"), {"a", "b"})


def test_vectors_of_a_model_are_means_over_pieces(encoder):
    from textattack_certified.support.huggingface import load_pretrained

    model, tokenizer = load_pretrained(encoder)
    rows = model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids(["z", "##q"])]
    assert np.allclose(load_vectors(encoder, {"zq"})[1][0], rows.mean(0).detach())
