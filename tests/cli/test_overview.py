"""Tests of `profman.cli.overview`."""

import importlib
import pkgutil

from profman.cli import commands
from profman.cli.overview import COMMANDS_BY_SECTION, OVERVIEW
from profman.cli.registry import COMMANDS


def test_overview_names_module_of_every_registered_command():
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    registered = {
        (command.path[0], command.function.__module__.rpartition(".")[2]) for command in COMMANDS
    }
    assert registered == {(name, module) for name, (module, _) in OVERVIEW.items()}


def test_overview_lists_no_command_in_two_sections():
    names = [name for section in COMMANDS_BY_SECTION.values() for name in section]
    assert len(names) == len(set(names))
