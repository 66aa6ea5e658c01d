"""Check `FindingCode` against the manual and against the source that uses it."""

import ast
import json
import re
from pathlib import Path

import pytest

import profman
from profman.finding_codes import FindingCode
from profman.findings import Finding, get_exit_code

PACKAGE_DIRECTORY = Path(profman.__file__).parent
FINDING_CONSTRUCTORS = {"Finding", "error", "warning", "note", "refuse"}


@pytest.fixture(scope="module")
def source_nodes():
    paths = set(PACKAGE_DIRECTORY.rglob("*.py")) - {PACKAGE_DIRECTORY / "finding_codes.py"}
    return [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]


def test_finding_code_members_equal_documented_codes():
    page = (PACKAGE_DIRECTORY.parent / "docs/troubleshooting.md").read_text(encoding="utf-8")
    first_cells = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    assert set(FindingCode) == set(re.findall(r"`(.*?)`", " ".join(first_cells)))


def test_finding_code_member_names_match_values():
    for name, code in FindingCode.__members__.items():
        assert code == name.lower().replace("_", "-")


def test_source_uses_every_finding_code_member(source_nodes):
    used_names = set()
    for node in source_nodes:
        match node:
            case ast.Attribute(value=ast.Name(id="FindingCode")):
                used_names.add(node.attr)
    assert used_names == set(FindingCode.__members__)


def test_source_has_no_finding_code_as_string_literal(source_nodes):
    # A code of one word, such as `usage`, is also an ordinary string.
    hyphenated_codes = {code for code in FindingCode if "-" in code}
    literals = []
    for node in source_nodes:
        match node:
            case ast.Constant(value=str(text)) if text in hyphenated_codes:
                literals.append(text)
            case ast.Call(
                func=ast.Name(id=name) | ast.Attribute(attr=name),
                args=[ast.Constant() | ast.JoinedStr(), _, *_],
            ) if name in FINDING_CONSTRUCTORS:
                literals.append(ast.unparse(node))
    assert literals == []


def test_finding_code_prints_and_serializes_as_string():
    code = FindingCode.KEY_LEAK
    assert f"{code}" == "key-leak"
    assert repr(code) == "'key-leak'"
    assert json.dumps(code) == '"key-leak"'


def test_finding_accepts_plain_string_code():
    finding = Finding("usage", "error", "Invalid argument.")
    assert finding in {Finding(FindingCode.USAGE, "error", "Invalid argument.")}
    assert get_exit_code([finding]) == 2
