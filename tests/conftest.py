"""Keeps the tests away from the user's caches and from the network, and builds shared models."""

import atexit
import gc
import os
import shutil
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from textattack_certified.support.interop import _has_stop_words

from . import forks

_SCRATCH = Path(tempfile.mkdtemp(prefix="tac-tests-"))
atexit.register(shutil.rmtree, _SCRATCH, ignore_errors=True)
# With this marker, TextAttack's first import does not try its downloads.
(_SCRATCH / "post_install_check_3").touch()
_HF_HOME = Path(os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface"))
os.environ.setdefault("HF_HUB_CACHE", str(_HF_HOME / "hub"))
# Every process of the tests shares these kernels, and so do later runs on the same source.
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".numba_cache"))
os.environ |= {
    "TA_CACHE_DIR": str(_SCRATCH),
    "TEXTATTACK_CERTIFIED_CACHE": str(_SCRATCH / "ours"),
    "HF_DATASETS_OFFLINE": "1",
    "HF_DATASETS_CACHE": str(_SCRATCH / "datasets"),
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# WordNet and the real stop words. The tests that need them skip where NLTK finds none.
_NLTK_DATA = Path(__file__).parents[2] / "shared" / "data" / "nltk_data"
if _NLTK_DATA.is_dir():
    os.environ["NLTK_DATA"] = str(_NLTK_DATA)
elif not _has_stop_words():  # TextAttack's own command needs a list, and ours would download one.
    import nltk

    _FOLDER = _SCRATCH / "nltk_data" / "corpora" / "stopwords"
    _FOLDER.mkdir(parents=True)
    (_FOLDER / "english").write_text("a\nthe\n")
    os.environ["NLTK_DATA"] = str(_SCRATCH / "nltk_data")
    nltk.data.path.append(os.environ["NLTK_DATA"])
for _name in ("TEXTATTACK_CERTIFIED_DATA", "TEXTATTACK_CERTIFIED_DEBUG"):
    os.environ.pop(_name, None)
_ENVIRONMENT = dict(os.environ)
# The libraries keep 600,000 objects, and each full search for cycles visits them all.
gc.set_threshold(50_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def textattack():
    from textattack_certified.support.interop import import_textattack

    return import_textattack()


@pytest.fixture(scope="session")
def forked_python():
    """Use it in place of `sys.executable` for a program that imports torch or TextAttack."""
    with forks.stand_in(_ENVIRONMENT) as program:
        yield program


@pytest.fixture(scope="session")
def inputs():
    folder = Path(__file__).parents[2] / "shared" / "inputs"
    if not folder.is_dir():
        pytest.skip("needs the sample files in ../shared/inputs")
    return folder


def _trained(factory, recipe, **settings):
    import textattack_certified as tac

    folder = factory.mktemp("models") / "model"
    tac.train(recipe, out=folder, **settings)
    return folder


@pytest.fixture(scope="session")
def robust(tmp_path_factory):
    """The folder of the demo's model."""
    return _trained(tmp_path_factory, "demo")


@pytest.fixture(scope="session")
def fragile(tmp_path_factory):
    """The folder of an ordinary model, with the labels 0 and 1."""
    from textattack_certified.data.demo import demo_rows

    rows = [(row["text"], int(row["label"] == "positive")) for row in demo_rows("demo:train")]
    return _trained(tmp_path_factory, "demo", method="normal", epochs=3, data=rows)


@pytest.fixture(scope="session")
def spam_filter(tmp_path_factory):
    """The folder of a filter for the demo's messages."""
    return _trained(tmp_path_factory, "filter", data="demo-spam:train", flag="spam")


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from .toys import tiny_encoder

    return tiny_encoder(tmp_path_factory.mktemp("bert"), "bert")


@pytest.fixture(scope="session")
def unit_settings(encoder):
    from textattack_certified.synonyms.graph import mutual_top
    from textattack_certified.synonyms.sources import load_table

    from .toys import PLAIN_REVIEWS

    return {
        "data": PLAIN_REVIEWS[100:],
        "synonyms": mutual_top(load_table("starter"), 3),
        "encoder": encoder,
        "epochs": 4,
        "learning_rate": 3e-3,
        "embedding_rate": 1e-2,
        "max_held_out": 10,
        "held_out_votes": 50,
        "precision": "float32",
    }


@pytest.fixture(scope="session")
def substitution(tmp_path_factory, unit_settings):
    return _trained(tmp_path_factory, "unit-substitution", **unit_settings)


@pytest.fixture(scope="session")
def gaussian(tmp_path_factory, unit_settings):
    return _trained(
        tmp_path_factory, "unit-gaussian", eibc_steps=100, sigma=0.1, gamma=0.2, **unit_settings
    )


@pytest.fixture
def cli():
    """Runs a command in this process."""
    from typer.testing import CliRunner

    from textattack_certified.cli import application

    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(application(), list(map(str, arguments)), input=stdin)
        assert result.exit_code == status, result.output
        assert "Traceback" not in result.output
        return result

    return run


@pytest.fixture
def flags():
    """Messages name the command line's flags, and not Python's keywords."""
    from textattack_certified.support.keywords import on_command_line

    with on_command_line():
        yield


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback web server over `server.folder`, and an empty cache to download into."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            web.requests.append(self.path)

    folder = tmp_path / "served"
    folder.mkdir()
    monkeypatch.setenv("TEXTATTACK_CERTIFIED_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    web = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
    web.folder, web.url, web.requests = folder, f"http://127.0.0.1:{web.server_port}", []
    threading.Thread(target=web.serve_forever, args=(0.02,), daemon=True).start()
    yield web
    web.shutdown()
    web.server_close()


@pytest.fixture
def counter_fitted(textattack, tmp_path_factory, monkeypatch):
    """TextAttack's cache holds a small embedding in the place of its counter-fitted vectors."""
    from .stock.parts import write_embedding

    cache = tmp_path_factory.getbasetemp() / "counter-fitted"
    if not cache.exists():
        write_embedding(cache / "word_embeddings" / "paragramcf")
    monkeypatch.setenv("TA_CACHE_DIR", str(cache))
    monkeypatch.setenv("TEXTATTACK_CERTIFIED_CACHE", str(cache / "ours"))
    monkeypatch.setattr(textattack.shared.utils.install, "TEXTATTACK_CACHE_DIR", str(cache))
    monkeypatch.setattr(textattack.shared.utils, "GLOBAL_OBJECTS", {})
