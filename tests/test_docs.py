"""The manual's examples run, and its reference is whole."""

import gzip
import json
import os
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

import textattack_certified as tac
from textattack_certified.cli import application
from textattack_certified.data.demo import demo_rows
from textattack_certified.filter.recipe import FilterRecipe
from textattack_certified.stock import stop_words
from textattack_certified.synonyms.graph import table_words
from textattack_certified.synonyms.sources import load_table
from textattack_certified.textcnn.recipe import TextCNNRecipe
from textattack_certified.unit.recipe import GaussianRecipe, SubstitutionRecipe

from .toys import BIN, run

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "textattack_certified"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A comment on the line before a block says why it cannot run here, or that it needs NLTK's data.
BLOCK = re.compile(r"(?:<!-- (not run|needs NLTK).+ -->\n)?```(bash|python)\n((?s:.*?))```")
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
README_PATHS = re.split(r"^(?=## \d\.)", PAGES[0].read_text(), flags=re.MULTILINE)


def write_small_benchmark(folder):
    """Files that take the place of the downloads of SST-2, Jia's table and GloVe."""
    for part in ("sst2", "synonyms", "vectors"):
        (folder / part).mkdir(parents=True)
    for split, source in (("train", "demo:train"), ("validation", "demo:test")):
        rows = list(demo_rows(source))[:60]
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (folder / "sst2" / f"{split}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    table = load_table("starter")
    (folder / "synonyms" / "jia2019.json").write_text(json.dumps(dict(table.synonyms)))
    rng = np.random.default_rng(0)
    lines = [" ".join([word, *map(str, rng.normal(size=8))]) for word in sorted(table_words(table))]
    (folder / "vectors" / "glove.840B.300d.txt").write_text("\n".join(lines) + "\n")


@pytest.fixture(scope="module")
def installed(forked_python, tmp_path_factory):
    """The variables of a shell in which the package comes from its wheel, and not the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    source = folder / "source"
    shutil.copytree(PACKAGE, source / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.cfg", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    run(*pip, "wheel", *offline, "--no-build-isolation", "--wheel-dir", folder, source)
    site = folder / "site"
    run(*pip, "install", *offline, "--target", site, *folder.glob("*.whl"))
    shutil.rmtree(source)
    write_small_benchmark(folder / "data")
    variables = os.environ | {
        "PATH": os.pathsep.join([str(site / "bin"), str(BIN), os.environ["PATH"]]),
        "PYTHONPATH": str(site),
        "TEXTATTACK_CERTIFIED_DATA": str(folder / "data"),
    }
    where = "import textattack_certified as tac; print(tac.__file__)"
    for python in (sys.executable, forked_python):
        assert run(python, "-c", where, cwd=folder, env=variables).startswith(str(site))
    return variables


@pytest.fixture(scope="module")
def after_the_demo(installed, tmp_path_factory):
    """The demo runs in a new interpreter, as a user's first command does."""
    folder = tmp_path_factory.mktemp("manual")
    run("textattack-certified", "demo", cwd=folder, env=installed)
    return folder


@pytest.fixture
def run_examples(installed, after_the_demo, forked_python, tmp_path):
    """Runs a text's blocks in a copy of the demo's folder, and returns what they printed."""
    shutil.copytree(after_the_demo, tmp_path, dirs_exist_ok=True)
    # Shell functions that run the installed commands in forks.
    commands = ""
    for name in ("textattack-certified", "textattack"):
        script = shutil.which(name, path=installed["PATH"])
        commands += f'{name}() {{ {shlex.join([str(forked_python), script])} "$@"; }}\n'
    shells = [("python", [forked_python, "-c"], ""), ("bash", ["bash", "-e", "-c"], commands)]

    def run_all(text):
        output = ""
        for kind, program, prelude in shells:
            chosen = [block for block in blocks(text) if block[1] == kind]
            if any(need for need, _, _ in chosen):
                skip_without_stop_words()
            if script := "\n".join(code for _, _, code in chosen):
                output += run(*program, prelude + script, cwd=tmp_path, env=installed)
        return output

    return run_all


def test_the_wheel_has_every_file_of_the_package(installed):
    def files(folder):
        paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(folder) for path in paths if path.is_file()}

    shipped = files(Path(installed["PYTHONPATH"], PACKAGE.name))
    assert shipped == files(PACKAGE)
    assert Path("unit/recipes/paper/unit-substitution.toml") in shipped


def blocks(text):
    return [block for block in BLOCK.findall(text) if block[0] != "not run"]


def skip_without_stop_words():
    try:
        stop_words.english()
    except tac.InputError:
        pytest.skip("needs NLTK's stop words")


@pytest.mark.parametrize(
    "page", [page for page in PAGES[1:] if blocks(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, run_examples):
    run_examples(page.read_text())


@pytest.mark.parametrize(
    "text", README_PATHS, ids=["start", "filter", "audit", "train", "reproduce"]
)
def test_each_path_of_the_readme_runs_alone_and_prints_what_it_shows(text, run_examples):
    output = run_examples(text)
    assert "certified" in output
    for shown in re.findall(r"```text\n((?s:.*?))```", text):
        for line in shown.splitlines():
            assert line in output


def test_the_python_reference_is_current(textattack):
    reference = runpy.run_path(str(ROOT / "docs" / "reference.py"))
    assert reference["PAGE"].read_text() == reference["page"](), "Run: make reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#")
        for link in re.findall(r"\]\((?!http)(.+?)\)", FENCED.sub("", page.read_text()))
    ):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def names_in_code(page):
    """The whole words between backticks, so that `--votes` is not found inside `--max-votes`."""
    prose = FENCED.sub("", (ROOT / "docs" / page).read_text())
    return {
        word for code in re.findall(r"`([^`]+)`", prose) for word in re.findall(r"[\w-]+", code)
    }


def test_the_manual_has_every_command_and_option_and_no_other():
    documented = names_in_code("commands.md")
    commands = get_command(application()).commands
    parameters = [parameter for command in commands.values() for parameter in command.params]
    options = {option for each in parameters for option in (*each.opts, *each.secondary_opts)}
    options = {option for option in options if option.startswith("--")}
    assert set(commands) <= documented
    assert {name for name in documented if name.startswith("--")} - {"--multi_gpu"} == options


def test_the_manual_has_every_public_name_and_recipe_key():
    assert set(tac.__all__) - names_in_code("commands.md") == set()
    kinds = (TextCNNRecipe, SubstitutionRecipe, GaussianRecipe, FilterRecipe)
    keys = {key for kind in kinds for key in kind.model_fields}
    assert keys - names_in_code("recipes.md") == set()
