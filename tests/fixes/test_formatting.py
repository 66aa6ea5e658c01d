"""Test the formatting of fixes, and check that no other module writes a command line."""

import ast
import re
import sys
from pathlib import Path

import pytest

import profman
from profman.cli.fixes import merge_fixes, starts_with_command
from profman.cli.main import build_command
from profman.cli.overview import OVERVIEW
from profman.findings import Finding
from profman.fixes.commands import Operation, VerbatimCommand
from profman.fixes.fix import (
    Fix,
    build_external_fix,
    build_fix,
    build_repair_fix,
    chain_fixes,
)
from profman.fixes.formatting import format_flag, format_parts
from profman.setting_specs import SETTING_SPECS

PACKAGE_DIRECTORY = Path(profman.__file__).parent


@pytest.fixture(scope="module")
def syntax_trees():
    trees = {}
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        trees[path.relative_to(PACKAGE_DIRECTORY).as_posix()] = ast.parse(path.read_bytes())
    return trees


@pytest.fixture
def posix_platform(monkeypatch):
    if sys.platform == "win32":
        monkeypatch.setattr(sys, "platform", "linux")


def list_cli_flags(operation):
    """Return the flags of the CLI command for `operation`. Fail if there is no such command."""
    words = operation.name.lower().split("_")
    command = build_command(*words)
    if len(words) == 2:
        command = command.commands[words[1]]
    assert command.name == words[-1]
    flags = {flag for parameter in command.params for flag in parameter.opts}
    return flags | {"--help"}


def list_command_lines(tree):
    """Return the strings in `tree`, other than docstrings, that contain a profman command."""
    # "does not let profman create a model" is prose.
    pattern = re.compile(rf"(?<!let )\bprofman (--|({'|'.join(OVERVIEW)})\b)")
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    command_lines = []
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=str(text)) if node not in docstrings and pattern.search(text):
                command_lines.append(text)
            case ast.JoinedStr(values=[ast.Constant(value="profman "), *_]):
                command_lines.append(ast.unparse(node))
            case ast.Call(func=ast.Name(id="join_shell_args"), args=[ast.Constant("profman"), *_]):
                command_lines.append(ast.unparse(node))
    return command_lines


def create_finding(profile, fix):
    return Finding("key-inert", "warning", "The key has no effect.", fix, profile)


@pytest.mark.parametrize(
    ("operation", "arguments", "options", "expected"),
    [
        (Operation.CHECK, [], {"fix": True}, "check p --fix"),
        (Operation.ROUTE_SET, [], {"local_only": False}, "route set p --no-local-only"),
        (Operation.ROUTE_SET, [], {"top_k": 0, "min_p": 1}, "route set p --top-k 0 --min-p 1"),
        (Operation.ROUTE_SET, [], {"base_url": "${URL}"}, "route set p --base-url '${URL}'"),
        (Operation.AUX_SET, ["vision"], {"model": "m"}, "aux set p vision --model m"),
        (Operation.CONFIG_SET, ["a[0]", ""], {}, "config set p 'a[0]' ''"),
        (Operation.ASK, ["Hello"], {}, 'ask p "Hello"'),
        (Operation.ASK, ["$HOME"], {}, "ask p '$HOME'"),
    ],
)
def test_build_fix_formats_command(posix_platform, operation, arguments, options, expected):
    assert build_fix(operation, *arguments, profile="p", **options) == f"profman {expected}"


def test_build_external_fix_quotes_for_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert build_external_fix("tar", "C:\\a", "b c", "$d's") == "tar C:\\a \"b c\" '$d''s'"


def test_format_parts_adds_home_only_to_profman_commands(posix_platform):
    fix = chain_fixes([build_external_fix("ollama", "pull", "m"), build_repair_fix("p")])
    expected = "ollama pull m && profman --home '/a b' check p --fix"
    assert format_parts(fix.parts, "/a b") == expected


@pytest.mark.parametrize(
    "command", [VerbatimCommand("list"), VerbatimCommand("--home /a list", has_home=True)]
)
def test_format_parts_names_home_once_in_verbatim_command(posix_platform, command):
    assert format_parts([command], "/a") == "profman --home /a list"


def test_starts_with_command_is_true_only_if_first_part_is_command():
    command = build_fix(Operation.LIST)
    assert starts_with_command(Fix(t"{command} (or add --json)"))
    assert not starts_with_command(Fix(t"Run {command}"))
    assert not starts_with_command("profman cannot repair this.")


@pytest.mark.parametrize(
    ("operation", "arguments", "expected"),
    [
        (Operation.CONFIG_SET, ["k", "v"], ["config set a b k v"]),
        (Operation.CONFIG_SET, ["KEY"], ["config set a KEY", "config set b KEY"]),
        (Operation.CONFIG_EDIT, [], ["config edit a", "config edit b"]),
    ],
)
def test_merge_fixes_combines_profiles_where_accepted(operation, arguments, expected):
    findings = [create_finding(n, build_fix(operation, *arguments, profile=n)) for n in "aba"]
    assert merge_fixes(findings) == [f"profman {text}" for text in expected]


def test_merge_fixes_keeps_command_for_other_profile():
    findings = [create_finding(name, build_repair_fix("c")) for name in "ab"]
    assert merge_fixes(findings) == ["profman check c --fix"]


@pytest.mark.parametrize("operation", Operation)
def test_every_operation_has_cli_command_with_home_flag(operation):
    assert "--home" in list_cli_flags(operation)


def test_options_in_source_exist_in_cli(syntax_trees):
    used_options = set()
    for node in (node for tree in syntax_trees.values() for node in ast.walk(tree)):
        match node:
            case ast.Call(func=ast.Name(id="build_fix"), args=[ast.Attribute(attr=name), *_]):
                operation = Operation[name]
            case ast.Call(func=ast.Attribute(attr="build_fix")):
                operation = Operation.ROUTE_SET
            case _:
                continue
        names = {keyword.arg for keyword in node.keywords} - {"profile", None}
        used_options |= {(operation, name) for name in names}
    assert (Operation.CHECK, "fix") in used_options
    # Some callers pass a setting by its name, with `**`.
    used_options |= {(Operation.ROUTE_SET, name) for name in SETTING_SPECS}
    for operation, name in used_options:
        assert format_flag(name) in list_cli_flags(operation), operation


@pytest.mark.parametrize(
    "source",
    [
        'fix = "Run `profman models`."',
        'fix = t"profman check {name}"',
        'fix = f"profman {verb} set"',
        'fix = join_shell_args("profman", "list")',
    ],
)
def test_list_command_lines_detects_profman_command_in_source(source):
    assert len(list_command_lines(ast.parse(source))) == 1


def test_only_presentation_layer_contains_command_lines(syntax_trees):
    violations = []
    for path, tree in syntax_trees.items():
        if not path.startswith("cli/") and path != "fixes/formatting.py":
            violations += [(path, text) for text in list_command_lines(tree)]
    assert violations == []
