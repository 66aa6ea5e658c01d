"""Tests of `profman.fixes.commands`."""

import pytest

from profman.fixes.commands import Command, CommandChain, ExternalCommand, Operation


def test_equal_command_chains_are_deduplicated_in_set():
    chains = [
        CommandChain((Command(Operation.CHECK, (name,)), ExternalCommand("ollama", ("list",))))
        for name in "aab"
    ]
    assert len(set(chains)) == 2


def test_command_rejects_assignment():
    with pytest.raises(AttributeError):
        Command(Operation.CHECK).profiles = ("p",)
