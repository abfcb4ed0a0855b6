"""Every public name describes its arguments, and has an example that runs."""

import doctest
import inspect
import re
import shutil

import pytest

import textattack_certified as tac

ATTACKS = ["ExactAttack", "ExactSearch", "GeneticAttack", "GreedyAttack"]


@pytest.fixture(scope="module")
def workplace(tmp_path_factory, substitution):
    """What the examples assume: a finished demo, and a smoothed model in runs/unit."""
    from typer.testing import CliRunner

    from textattack_certified.cli import application

    folder = tmp_path_factory.mktemp("examples")
    done = CliRunner().invoke(application(), ["demo", "--out", str(folder / "runs" / "demo")])
    assert done.exit_code == 0, done.output
    shutil.copytree(substitution, folder / "runs" / "unit")
    return folder


def public(name):
    from textattack_certified import attacks

    assert attacks.__all__ == ATTACKS
    return getattr(attacks if name in ATTACKS else tac, name)


@pytest.mark.parametrize("name", tac.__all__ + ATTACKS)
def test_examples_run(name, workplace, monkeypatch):
    monkeypatch.chdir(workplace)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(public(name), name, globs={"tac": tac}):
        runner.run(example)
    assert runner.tries > 0
    assert runner.failures == 0


@pytest.mark.parametrize("name", tac.__all__ + ATTACKS)
def test_arguments_are_described(name):
    thing = public(name)
    functions = [thing]
    if inspect.isclass(thing):
        members = [getattr(thing, each) for each in vars(thing) if not each.startswith("_")]
        inherited = {each for base in thing.__mro__[1:] for each in vars(base)} - {"build"}
        functions = [f for f in members if inspect.isfunction(f) and f.__name__ not in inherited]
    for function in functions:
        if function.__name__ == "under":  # The package's own way in, with a threat model.
            continue
        described = set(re.findall(r"\w+", function.__doc__))
        assert set(inspect.signature(function).parameters) - {"self"} - described == set()
