"""The package has small folders and no import cycle, and requires just what it imports."""

import ast
import configparser
import graphlib
import re
import sys
from collections import Counter
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "textattack_certified"


def canonical(distribution):
    return re.sub(r"[-_.]+", "-", distribution).lower()


def setup():
    parser = configparser.ConfigParser()
    parser.read(ROOT / "setup.cfg")
    return parser


def imported_packages():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    extras = {
        key: value for key, value in setup()["options.extras_require"].items() if key != "dev"
    }
    lines = "\n".join([setup()["options"]["install_requires"], *extras.values()])
    declared = {canonical(name) for name in re.findall(r"^[\w.-]+", lines, re.MULTILINE)}
    providers = packages_distributions()
    undeclared = {
        name
        for name in set(imported_packages()) - sys.stdlib_module_names - {PACKAGE.name}
        if declared.isdisjoint(map(canonical, providers.get(name, [name])))
    }
    assert undeclared == set()


def test_every_requirement_is_imported():
    required = re.findall(r"^[\w.-]+", setup()["options"]["install_requires"], re.MULTILINE)
    providers = packages_distributions()
    used = {canonical(each) for name in imported_packages() for each in providers.get(name, [])}
    assert set(map(canonical, required)) - used == {"flair"}  # setup.cfg says why it has a floor.


def test_no_folder_has_more_than_a_dozen_source_files():
    files = [path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py"]
    counts = Counter(path.parent.relative_to(ROOT) for path in files)
    assert {folder: count for folder, count in counts.items() if count > 12} == {}


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph(PACKAGE.name, cache_dir=None)
    modules = {module for module in graph.modules if not graph.find_children(module)}
    imports = {name: graph.find_modules_directly_imported_by(name) & modules for name in modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(modules) > 100
