"""Invariants of the source code. The import rules are in `pyproject.toml`."""

import ast
import dataclasses
import inspect
import pickle
import subprocess
import sys
import typing

import pytest

import profman
from tests.support import PROJECT

METHODS = {
    name: method
    for name, method in vars(profman.Profman).items()
    if inspect.isfunction(method) and not name.startswith("_")
}
RUN_AND_LIST_MODULES = (
    "import sys; from profman.cli.main import run_cli; "
    "assert run_cli(sys.argv[1:]) == 0; print(*sys.modules)"
)


def collect_profman_types(hint, collected):
    """Add the profman classes in `hint` and in their public fields to `collected`, and return it."""
    for argument in typing.get_args(hint):
        collect_profman_types(argument, collected)
    if inspect.isclass(hint) and hint.__module__.startswith("profman") and hint not in collected:
        collected.add(hint)
        fields = dataclasses.fields(hint) if dataclasses.is_dataclass(hint) else ()
        hidden = {field.name for field in fields if not field.repr}
        for name, inner in typing.get_type_hints(hint).items():
            if name not in hidden:
                collect_profman_types(inner, collected)
    return collected


@pytest.mark.parametrize("name", METHODS)
def test_method_return_types_are_exported(name):
    returned = collect_profman_types(typing.get_type_hints(METHODS[name])["return"], set())
    assert returned
    assert {kind.__name__ for kind in returned} - set(profman.__all__) == set()


@pytest.mark.parametrize("name", profman.__all__)
def test_type_hints_of_exports_reference_only_exports(name):
    exported = getattr(profman, name)
    hints = typing.get_type_hints(exported)
    assert hints.keys() >= inspect.get_annotations(exported).keys()
    assert {kind.__name__ for kind in collect_profman_types(exported, set())} - set(
        profman.__all__
    ) == set()


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "list",
        "show liam",
        "use liam",
        "config get liam agent.max_turns",
        "config set liam agent.max_turns 40",
        "export liam",
        "history",
    ],
)
def test_quick_command_imports_neither_httpx_nor_schemas(liam, command):
    arguments = [sys.executable, "-X", "utf8", "-c", RUN_AND_LIST_MODULES, *command.split()]
    process = subprocess.run(arguments, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stderr
    loaded = process.stdout.split()
    assert "profman.cli.main" in loaded
    assert {"httpx", "profman.store.schemas"} & set(loaded) == set()


def test_package_has_no_function_level_imports():
    inner = {
        f"{path.relative_to(PROJECT)}:{node.lineno}"
        for path in PROJECT.glob("profman/**/*.py")
        for function in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert inner == set(), "move the import to module level, as a `lazy` import if it is slow"


@pytest.mark.parametrize("dump", [pickle.dumps, dataclasses.asdict], ids=["pickle", "asdict"])
def test_profile_serialization_omits_shell_variables(pm, liam, monkeypatch, dump):
    monkeypatch.setenv("UNRELATED", "marker-in-the-shell")
    pm.check("liam")
    profile = pm.load("liam")
    assert "plain" in str(dump(profile.routes["main"]))
    assert "marker-in-the-shell" not in str(dump(profile))


def test_every_module_has_test_file_with_matching_name():
    package = PROJECT / "profman"
    modules = [path for path in package.rglob("*.py") if path.name != "__init__.py"]
    test_files = [
        PROJECT / "tests" / path.parent.relative_to(package) / f"test_{path.name}"
        for path in modules
    ]
    assert len(test_files) > 200
    assert [path for path in test_files if not path.exists()] == []
