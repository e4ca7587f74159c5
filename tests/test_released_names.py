"""What the manual of commit 7dea183 names is still there. tests/format1/names.txt lists it."""

import importlib
import re
from pathlib import Path

import click
import pytest

from futexlab.cli.main import main
from futexlab.support import assets
from tests.catalogue import CATALOGUE

RELEASED = (Path(__file__).parent / "format1" / "names.txt").read_text().splitlines()


def released(kind):
    found = {line.partition(" ")[2] for line in RELEASED if line.startswith(f"{kind} ")}
    assert found
    return found


def usages(command, words=()):
    """Each command, alone and with each of its flags."""
    yield " ".join(words)
    for option in (p for p in command.params if isinstance(p, click.Option)):
        yield from (" ".join([*words, flag]) for flag in (*option.opts, *option.secondary_opts))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from usages(command.get_command(context, name), (*words, name))


def test_commands_and_flags():
    assert released("futexlab") - set(usages(main)) == set()


def test_make_targets_and_variables():
    makefile = (assets.root() / "Makefile").read_text()
    lists = re.findall(r"^(?:\.PHONY:|VARIABLES .=) (.*)", makefile, re.MULTILINE)
    assert released("make") - set(" ".join(lists).split()) == set()


def test_experiments_with_their_variants_and_options():
    found = set()
    for name, experiment in CATALOGUE.experiments.items():
        parts = *experiment.variants_of(CATALOGUE.variants), *(o.name for o in experiment.options)
        found |= {f"{name} {part}" for part in parts}
    assert released("experiment") - found == set()
    assert released("board") <= CATALOGUE.boards.keys()


@pytest.mark.parametrize("name", sorted(released("python")))
def test_python_names(name):
    module, _, attribute = name.rpartition(".")
    assert callable(getattr(importlib.import_module(module), attribute))
