"""Can the tests fail? Weaken a guarantee by changing one line, and see whether a test notices.

Each `[[mutation]]` of `benchmarks/mutations/*.toml` has a `file` of the package, the `old` text
that occurs once in it, the `new` text, and the `tests` that must catch the change. The changes are
made one at a time in a temporary copy of the project. The exit status is 1 unless all are caught.
"""

import argparse
import gc
import importlib.util
import multiprocessing
import os
import shutil
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = "textattack_certified"
# These take seconds to import, so each run is forked from a process that has them. None of them
# imports the package. The tests' settings come first: they keep the others off the network.
PRELOADED = ("tests.conftest", "scipy.stats", "numba", "torch", "textattack")
# Any other status means that the tests did not run, which catches nothing.
OUTCOMES = {pytest.ExitCode.TESTS_FAILED: "caught", pytest.ExitCode.OK: "survived"}


@dataclass(frozen=True)
class Mutation:
    file: str
    old: str
    new: str
    tests: list[str]

    def __str__(self) -> str:
        return f"{self.file}: {self.old!r} -> {self.new!r}"

    def mutated(self, source: str) -> str:
        if source.count(self.old) != 1:
            raise ValueError(f"{self.file} has {self.old!r} {source.count(self.old)} times.")
        return source.replace(self.old, self.new)


def read_mutations() -> list[Mutation]:
    mutations = []
    for path in sorted((ROOT / "benchmarks" / "mutations").glob("*.toml")):
        entries = tomllib.loads(path.read_text(encoding="utf-8"))["mutation"]
        mutations += [Mutation(**entry) for entry in entries]
    return mutations


@contextmanager
def copy_of_project() -> Iterator[Path]:
    """A temporary copy, which is the working folder and the first place that imports look in."""
    with TemporaryDirectory(prefix="mutate-") as folder, chdir(folder):
        for name in (PACKAGE, "tests"):
            shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", folder)
        sys.path.insert(0, folder)
        os.environ["PYTHONPATH"] = folder
        os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".numba_cache"))  # The tests' kernels.
        yield Path(folder)


@contextmanager
def applied(mutation: Mutation, project: Path) -> Iterator[None]:
    path = project / PACKAGE / mutation.file
    source = path.read_text(encoding="utf-8")
    _rewrite(path, mutation.mutated(source))
    try:
        yield
    finally:
        _rewrite(path, source)


def _rewrite(path: Path, source: str) -> None:
    """Python would reuse the bytecode of a file of the same size, written in the same second."""
    path.write_text(source, encoding="utf-8")
    Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)


def run_tests(tests: Sequence[str], log: Path) -> int | None:
    """pytest's exit status, from a process of its own that imports the package anew."""

    def run() -> None:
        with log.open("w") as output:
            os.dup2(output.fileno(), sys.stdout.fileno())
            os.dup2(output.fileno(), sys.stderr.fileno())
        sys.exit(pytest.main(["-x", "-q", "--tb=line", "-p", "no:cacheprovider", *tests]))

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    return process.exitcode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="*", help="only mutations whose file or text has one of these"
    )
    parser.add_argument("--tests", nargs="+", help="run these, and not each mutation's own")
    parser.add_argument("--verbose", action="store_true", help="show pytest's output")
    arguments = parser.parse_args()
    wanted = arguments.only or [""]
    mutations = [each for each in read_mutations() if any(part in str(each) for part in wanted)]
    if not mutations:
        parser.error("no mutation matches")
    for mutation in mutations:
        try:
            mutation.mutated((ROOT / PACKAGE / mutation.file).read_text(encoding="utf-8"))
        except ValueError as error:
            sys.exit(f"{error} Update its entry in benchmarks/mutations.")

    outcomes: Counter[str] = Counter()
    with copy_of_project() as project:
        for module in PRELOADED:
            importlib.import_module(module)
        gc.freeze()  # No run then searches their objects for cycles.
        log = project / "pytest.log"
        named_tests = sorted({test for mutation in mutations for test in mutation.tests})
        if run_tests(arguments.tests or named_tests, log) != pytest.ExitCode.OK:
            sys.exit(f"{log.read_text()}\nThe tests must pass before any mutation.")

        for mutation in mutations:
            with applied(mutation, project):
                status = run_tests(arguments.tests or mutation.tests, log)
            outcome = OUTCOMES.get(status, "not run")
            outcomes[outcome] += 1
            print(f"{outcome:8}  {mutation}", flush=True)
            if arguments.verbose or outcome == "not run":
                print(log.read_text(), flush=True)
    print(f"{outcomes['caught']} of {len(mutations)} mutations were caught.")
    sys.exit(outcomes["caught"] < len(mutations))


if __name__ == "__main__":
    main()
