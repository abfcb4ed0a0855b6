"""The kernel cache, on a toy package that has the real `compiling.py`."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from textattack_certified.kernels import compiling

CALLEE = """
from .kernels.compiling import jit

@jit(inline="always")
def step():
    return {step}
"""
CALLER = """
from .callee import step
from .kernels.compiling import kernel

@kernel
def advance(value):
    return value + step()
"""
PROGRAM = """
from toy.caller import advance
{before}
print(*[advance(value) for value in {values}], sum(advance.stats.cache_misses.values()))
"""


class Toy:
    def __init__(self, root, cache):
        self.root = root
        self.cache = cache
        package = root / "toy"
        for folder in ("kernels", "support"):
            (package / folder).mkdir(parents=True)
        shutil.copy(compiling.__file__, package / "kernels")
        (package / "support" / "files.py").write_text(
            f"import pathlib\ndef cache_folder(): return pathlib.Path({str(cache)!r})"
        )
        (package / "caller.py").write_text(CALLER)
        self.set_step(1)

    def set_step(self, step):
        (self.root / "toy" / "callee.py").write_text(CALLEE.format(step=step))

    def start(self, values=(1,), before="", **variables):
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
        command = [sys.executable, "-B", "-c", PROGRAM.format(values=values, before=before)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.root, env=environment, text=True, **pipes)

    def run(self, *arguments, **keywords):
        """The results, and then the number of signatures that had to be compiled."""
        return self.start(*arguments, **keywords).communicate()[0].strip()

    def entries(self):
        return sorted(self.cache.glob("kernels/*/*"))


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path / "checkout", tmp_path / "cache")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache for kernels that this process compiles."""
    monkeypatch.setattr(compiling.numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("TEXTATTACK_CERTIFIED_CACHE", str(tmp_path))
    return tmp_path / "kernels"


def double(value):
    return 2 * value


def compiles_needed(values=(3,)):
    """How many signatures of `double` a new process would have to compile."""
    compiled = compiling.jit(double)
    assert [repr(compiled(value)) for value in values] == [repr(2 * value) for value in values]
    return sum(compiled.stats.cache_misses.values())


def test_a_caller_is_compiled_again_when_a_callee_in_another_file_changes(toy, tmp_path):
    assert toy.run() == "2 1"
    assert Toy(tmp_path / "another-checkout", toy.cache).run() == "2 0"
    toy.set_step(5)
    assert toy.run() == "6 1"


def test_nothing_is_kept_once_the_source_changes_under_a_running_process(toy):
    assert toy.run(before="open('toy/callee.py', 'a').write('# edited')") == "2 1"
    assert not toy.entries()


def test_processes_that_compile_at_once_keep_their_signatures_apart(toy):
    first = toy.start((1, 0.5))
    second = toy.start((0.5, 1))
    assert first.communicate()[0].split()[:2] == ["2", "1.5"]
    assert second.communicate()[0].split()[:2] == ["1.5", "2"]
    assert toy.run((1, 0.5)) == "2 1.5 0"
    assert len(toy.entries()) == 2


@pytest.mark.parametrize("damage", ["emptied", "cut", "one bit", "exchanged"])
def test_a_damaged_cache_costs_one_compile(cache, damage):
    assert compiles_needed((3, 0.25)) == 2
    paths = sorted(cache.glob("*/*"))
    contents = [path.read_bytes() for path in paths]
    for path, own, other in zip(paths, contents, contents[::-1], strict=True):
        middle = len(own) // 2
        flipped = own[:middle] + bytes([own[middle] ^ 1]) + own[middle + 1 :]
        kinds = {"emptied": b"", "cut": own[:middle], "one bit": flipped, "exchanged": other}
        path.write_bytes(kinds[damage])
    assert compiles_needed((3, 0.25)) == 2
    assert compiles_needed((3, 0.25)) == 0


def test_an_unwritable_cache_costs_a_compile(cache):
    cache.write_text("A plain file, where the folder should be.")
    assert [compiles_needed(), compiles_needed()] == [1, 1]


def test_a_full_disk_costs_a_compile_and_leaves_no_file(cache, monkeypatch):
    def write_half(path, content):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert compiles_needed() == 1
    assert not list(cache.glob("*/*"))


def test_numbas_variable_chooses_the_folder(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(compiling.numba.config, "CACHE_DIR", str(tmp_path / "chosen"))
    assert [compiles_needed(), compiles_needed()] == [1, 0]
    assert list((tmp_path / "chosen").rglob("double-*"))
    assert not cache.exists()


def test_only_the_latest_versions_are_kept(cache):
    old = [cache / f"{age:032x}" for age in range(20)]
    for age, folder in enumerate([*old, cache / "not-ours"]):
        folder.mkdir(parents=True)
        os.utime(folder, (1000 - age, 1000 - age))
    compiles_needed()
    assert [folder for folder in old if folder.exists()] == old[: compiling.KEPT_VERSIONS - 1]
    assert (cache / "not-ours").exists()
    assert compiles_needed() == 0


def test_kernels_use_nothing_of_ours_that_the_key_leaves_out():
    """numba freezes callees and constants into a kernel, so their files must be in the key."""
    checked = 0
    for path in compiling.KERNEL_FILES:
        tree = ast.parse(path.read_text())
        origins = {
            alias.asname or alias.name: path.parents[node.level - 1].joinpath(
                *node.module.split(".")
            )
            for node in tree.body
            if isinstance(node, ast.ImportFrom) and node.level and node.module
            for alias in node.names
        }
        for function in tree.body:
            decorators = [ast.unparse(d) for d in getattr(function, "decorator_list", [])]
            if not any(name.startswith(("jit", "njit", "kernel")) for name in decorators):
                continue
            checked += 1
            nodes = [node for statement in function.body for node in ast.walk(statement)]
            for name in origins.keys() & {n.id for n in nodes if isinstance(n, ast.Name)}:
                assert origins[name].with_suffix(".py") in compiling.KERNEL_FILES, (path, name)
    assert checked > 30
