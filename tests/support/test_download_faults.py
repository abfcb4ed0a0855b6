"""Downloads from a loopback server that stalls and drops, by many processes at once."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from textattack_certified import InputError
from textattack_certified.models.loading import find_model
from textattack_certified.support import console, downloads
from textattack_certified.support.downloads import Remote, download, transfer
from textattack_certified.support.files import cache_folder
from textattack_certified.synonyms import sources
from textattack_certified.synonyms.entries import build_table

from .test_downloads import zipped

CONTENT = bytes(range(250)) * 12_000
SENT_BEFORE_A_FAULT = 300_000


class Unreliable(BaseHTTPRequestHandler):
    """Each request meets the next of `server.faults`. Once they are used up, it succeeds."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        fault = server.faults.pop(0) if server.faults else None
        if fault == "replaced":
            server.content = server.content[::-1]
            server.version = '"second"'
        start = 0
        if server.resumes and self.headers.get("If-Range") == server.version:
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        server.starts.append(start)
        if isinstance(fault, int):
            return self.send_error(fault)

        body = server.content[start:]
        self.send_response(206 if start else 200)
        self.send_header("ETag", server.version)
        if fault != "no length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if fault in (None, "replaced") else body[:SENT_BEFORE_A_FAULT])
        if fault == "stall":
            server.stalled.set()
            server.finished.wait()


@pytest.fixture
def web(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTATTACK_CERTIFIED_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(transfer, "_PAUSE_SECONDS", 0)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Unreliable)
    server.url = f"http://127.0.0.1:{server.server_port}/file"
    server.content = CONTENT
    server.version = '"first"'
    server.resumes = True
    server.faults = []
    server.starts = []
    server.stalled = threading.Event()
    server.finished = threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.finished.set()
    server.shutdown()
    server.server_close()


def fetch(web, name="file.bin"):
    return download(Remote(web.url), name, put_at=name, instead="do without")


def cached_files():
    return [p.name for p in cache_folder().rglob("*") if p.is_file() and p.suffix != ".lock"]


def python(script, *arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])} | variables
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def test_the_size_comes_first_and_then_progress(web, monkeypatch, capsys):
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LOG_LINES", -1)
    fetch(web)
    first, *others = capsys.readouterr().err.splitlines()
    assert first == f"Downloading {web.url} (3 MB)"
    assert any("1 of 3" in line for line in others) and "3 of 3" in others[-1]


@pytest.mark.parametrize("resumes", [True, False])
def test_a_download_survives_stalls_and_drops(web, monkeypatch, capsys, resumes):
    monkeypatch.setattr(transfer, "_TIMEOUT_SECONDS", 1)
    web.resumes = resumes
    web.faults = ["drop", "stall", 503]
    assert fetch(web).read_bytes() == CONTENT
    assert (web.starts[-1] > SENT_BEFORE_A_FAULT) == resumes
    assert capsys.readouterr().err.count("Trying again") >= 3


def test_a_download_goes_on_while_it_gains(web):
    web.faults = ["drop"] * 8
    assert fetch(web).read_bytes() == CONTENT


def test_two_versions_of_a_file_are_never_joined(web):
    web.faults = ["drop", "replaced"]
    assert fetch(web).read_bytes() == CONTENT[::-1]


@pytest.mark.parametrize(
    ("name", "faults"),
    [("a.bin", ["drop"] * 4), ("a.bin", [404]), ("a.bin", ["no length"]), ("a.zip", ["no length"])],
)
def test_a_failed_download_leaves_no_file(web, name, faults):
    web.content = zipped({"a": CONTENT})
    web.resumes = False
    web.faults = list(faults)
    with pytest.raises(InputError, match="Could not download .* do without"):
        fetch(web, name)
    assert len(web.starts) == len(faults)
    assert cached_files() == []
    assert fetch(web, name).read_bytes() == web.content


FETCH = """
import sys
from textattack_certified.support.downloads import Remote, download
download(Remote(sys.argv[1]), "file.bin", put_at="", instead="")
"""


def test_a_killed_download_holds_no_lock_and_is_cleared_away(web):
    web.faults = ["stall"]
    with python(FETCH, web.url) as process:
        assert web.stalled.wait(120)
        process.kill()
    assert downloads.find_local("file.bin") is None
    assert fetch(web).read_bytes() == CONTENT
    assert cached_files() == ["file.bin"]


# Sixteen processes start cold. The derivation is replaced, so that none imports TextAttack.
SHARDS = """
import multiprocessing, os, sys
import pooch
from textattack_certified.data import benchmarks
from textattack_certified.support.downloads import transfer
from textattack_certified.support.downloads import Remote
from textattack_certified.synonyms import sources
from textattack_certified.synonyms.entries import build_table

def logged(name, function):
    def call(*arguments):
        os.write(1, f"{name}\\n".encode())
        return function(*arguments)
    return call

def derive():
    sources._unpack_counter_fitted()
    return build_table("textattack", [("good", ["fine"])])

def shard(number):
    start.wait()
    if number % 2:
        sources._unpack_counter_fitted()
    assert sources.load_table("textattack").of("good") == ("fine",)
    assert benchmarks.benchmark_file("yelp:test").is_file()

transfer._PAUSE_SECONDS = 0.2
sources.COUNTER_FITTED = Remote(sys.argv[1])
sources.unpack_folder = logged("unpack", sources.unpack_folder)
sources._derive = logged("derive", lambda *_: derive())
convert = logged("convert", lambda split, files: [("a text", 0)])
benchmarks.SPLITS["yelp:test"] = benchmarks.Split((Remote(sys.argv[1]),), convert, 1)
context = multiprocessing.get_context("fork")
start = context.Barrier(16)
shards = [context.Process(target=shard, args=(number,)) for number in range(16)]
for process in shards:
    process.start()
for process in shards:
    process.join()
sys.exit(any(process.exitcode for process in shards))
"""


def test_sixteen_processes_fetch_unpack_and_derive_once(web, tmp_path):
    web.content = zipped({"paragramcf/vectors": CONTENT})
    web.faults = ["drop"]
    with python(SHARDS, web.url, TA_CACHE_DIR=str(tmp_path / "ta")) as process:
        steps = process.stdout.read().split()
    assert process.returncode == 0
    assert sorted(steps) == ["convert", "derive", "unpack"]
    assert web.starts.count(0) == 2 and len(web.starts) == 3  # Two files, and one resumption.
    assert (tmp_path / "ta/word_embeddings/paragramcf/vectors").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("members", "message"),
    [({"vectors/a": b"0" * 2000}, "limit of 1,000"), ({"other/a": b"0"}, "the folder vectors")],
)
def test_a_wrong_archive_is_not_unpacked(tmp_path, monkeypatch, members, message):
    monkeypatch.setattr(downloads, "MAX_ARCHIVE_BYTES", 1000)
    (tmp_path / "a.zip").write_bytes(zipped(members))
    with pytest.raises(InputError, match=message):
        downloads.unpack_folder(tmp_path / "a.zip", tmp_path / "vectors")
    assert os.listdir(tmp_path) == ["a.zip"]


def test_a_table_cached_under_other_rules_is_derived_again(tmp_path, monkeypatch):
    for folder in ("cache", "own"):
        (tmp_path / folder / "synonyms").mkdir(parents=True)
        (tmp_path / folder / "synonyms/textattack.json").write_text(json.dumps({"a": [folder]}))
    derived = (build_table("t", [("a", [word])]) for word in ("first", "second"))
    monkeypatch.setattr(sources, "_derive", lambda *_: next(derived))
    monkeypatch.setenv("TEXTATTACK_CERTIFIED_CACHE", str(tmp_path / "cache"))
    for _ in range(2):
        assert sources.load_table("textattack").of("a") == ("first",)
    monkeypatch.setattr(sources, "_DERIVING_RULES", sources._DERIVING_RULES + 1)
    assert sources.load_table("textattack").of("a") == ("second",)
    monkeypatch.setenv("TEXTATTACK_CERTIFIED_DATA", str(tmp_path / "own"))
    assert sources.load_table("textattack").of("a") == ("second",)


def cached_model(hub):
    """Lay out a model's configuration as Hugging Face's cache holds it."""
    model = hub / "models--someone--model"
    (model / "snapshots" / ("0" * 40)).mkdir(parents=True)
    (model / "snapshots" / ("0" * 40) / "config.json").write_text('{"model_type": "bert"}')
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text("0" * 40)


AFTER_TEXTATTACK = """
import os
from textattack_certified.support.interop import import_textattack
before = dict(os.environ)
import_textattack()
import datasets, transformers
for name in ("HF_HOME", "XDG_CACHE_HOME", "PYTORCH_TRANSFORMERS_CACHE"):
    assert os.environ.get(name) == before.get(name), name
assert datasets.config.HF_CACHE_HOME == before["HF_HOME"]
print(transformers.AutoConfig.from_pretrained("someone/model").model_type)
"""


def test_textattacks_cache_folder_does_not_hide_a_cached_model(tmp_path, monkeypatch):
    assert os.environ["TA_CACHE_DIR"]
    cached_model(tmp_path / "hub")
    monkeypatch.delenv("HF_HUB_CACHE")
    with python(AFTER_TEXTATTACK, HF_HOME=str(tmp_path), HF_HUB_OFFLINE="1") as process:
        assert process.stdout.read() == "bert\n"


@pytest.mark.parametrize("place", ["home/.cache/huggingface/hub", "ta", "ta/hub"])
def test_caches_are_found_after_the_user_imports_textattack(tmp_path, monkeypatch, request, place):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("TEXTATTACK_CERTIFIED_CACHE")
    for name in ("TA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "ta"))
    cached_model(tmp_path / place)
    assert downloads.model_cache("someone/model") == str(tmp_path / place)
    assert downloads.model_cache("someone/other") is None
    from huggingface_hub.utils import reset_sessions

    request.addfinalizer(reset_sessions)  # A session that was opened offline stays so.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert find_model("someone/model").is_relative_to(tmp_path / place)
    assert cache_folder() == tmp_path / "home/.cache/textattack-certified"
