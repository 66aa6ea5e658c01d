"""Tests of `profman.fixes.fix`."""

import copy
import json
import pickle

import pytest

from profman.fixes.commands import Operation
from profman.fixes.fix import (
    Fix,
    build_fix,
    build_repair_fix,
    chain_fixes,
    is_repair_fix,
)


def test_fix_retains_commands_of_template():
    command = build_fix(Operation.LIST)
    fix = Fix(t"See all {2}: {command}")
    assert fix == "See all 2: profman list"
    assert fix.parts[-1:] == command.parts


def test_fix_rejects_format_spec():
    with pytest.raises(ValueError, match="does not support a format"):
        Fix(t"{1000:,}")


def test_chain_fixes_rejects_prose():
    with pytest.raises(ValueError, match="not a single command"):
        chain_fixes([Fix("Start the server.")])


def test_fix_retains_parts_when_pickled_or_copied():
    fix = build_repair_fix("p")
    for duplicate in (pickle.loads(pickle.dumps(fix)), copy.deepcopy(fix)):
        assert json.dumps(duplicate) == '"profman check p --fix"'
        assert duplicate.parts == fix.parts


def test_is_repair_fix_accepts_only_repair_command():
    repair = build_repair_fix("p")
    assert is_repair_fix(repair)
    assert not is_repair_fix(build_fix(Operation.CHECK, profile="p", fix=True, offline=True))
    assert not is_repair_fix(Fix(t"Run {repair}"))
