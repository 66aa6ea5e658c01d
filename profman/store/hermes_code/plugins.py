"""Read what the active plugins of a profile add: providers, platforms, toolsets and config keys."""

import fnmatch
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
lazy import ast
lazy import hashlib

from profman.findings import ProfmanError
from profman.formats import keypath, yamltree
from profman.formats.text import decode_utf8
from profman.store.hermes_code import cache
from profman.store.hermes_code.cache import Tables
lazy from profman.store.hermes_code import evaluator, tables

_MANIFESTS = ("plugin.yaml", "plugin.yml", "plugin.json")
_PROVIDER_CATEGORY = "model-providers"
_SKIPPED_DIRECTORIES = ("tests", "test", "node_modules", "venv", "__pycache__")
_MARKERS = (b"Profile(", b"toolset", b"register_platform", b"register_auxiliary_task")
"""A module that contains none of these declares nothing, and is not parsed."""
_TABLES_BY_DIGEST: dict[bytes, Tables] = {}


class Plugin(NamedTuple):
    """A plugin that is installed in a profile."""

    directory: Path
    key: str
    """The path under `plugins/`."""
    manifest: dict[str, Any]

    @property
    def names(self) -> set[str]:
        return {self.key, str(self.manifest.get("name") or self.key)}

    @property
    def is_provider(self) -> bool:
        is_in_category = self.directory.parent.name == _PROVIDER_CATEGORY
        return is_in_category or self.manifest.get("kind") == "model-provider"


def read_active_plugins(plugins: list[Plugin], config_bytes: bytes | None) -> list[Tables]:
    """Return the tables of each of `plugins` that the profile's config activates."""
    config = _parse_mapping(config_bytes or b"") if plugins else {}
    return [
        cache.get_tables(partial(_read_plugin, plugin), plugin.directory)
        for plugin in plugins
        if _is_active(plugin, config)
    ]


def list_plugins(directory: Path, category: str = "") -> Iterator[Plugin]:
    try:
        names = sorted(name for name in os.listdir(directory) if not name.startswith((".", "_")))
    except OSError:
        return
    for name in names:
        manifest = _read_manifest(directory / name)
        if manifest is not None or category == f"{_PROVIDER_CATEGORY}/":
            yield Plugin(directory / name, category + name, manifest or {})
        elif not category:
            yield from list_plugins(directory / name, f"{name}/")


def _read_manifest(directory: Path) -> dict[str, Any] | None:
    for name in _MANIFESTS:
        with suppress(OSError, ValueError):
            content = (directory / name).read_bytes()
            if name != "plugin.json":
                return _parse_mapping(content)
            extension = keypath.get_value(
                json.loads(content), ("extensions", "com.nousresearch.hermes")
            )
            return extension if isinstance(extension, dict) else {}
    return None


@lru_cache(maxsize=64)
def _parse_mapping(content: bytes) -> dict[Any, Any]:
    with suppress(ProfmanError):
        if isinstance(data := yamltree.load_yaml(decode_utf8(content, "YAML"), "YAML"), dict):
            return data
    return {}


def _is_active(plugin: Plugin, config: dict[Any, Any]) -> bool:
    def is_listed(list_name: str) -> bool:
        entries = keypath.get_value(config, ("plugins", list_name))
        return isinstance(entries, list) and any(name in entries for name in plugin.names)

    if is_listed("disabled"):
        return False
    is_memory_provider = keypath.get_value(config, ("memory", "provider")) == plugin.directory.name
    return plugin.is_provider or is_memory_provider or is_listed("enabled")


def _read_plugin(plugin: Plugin) -> tuple[Tables, list[Path]]:
    """Return the tables of `plugin`, and the paths that they depend on.

    Hermes installs a copy of a plugin into each profile, so equal copies are parsed only once.
    """
    directories, contents = _read_source_files(plugin.directory)
    relative_contents = [
        (file.relative_to(plugin.directory), data) for file, data in contents.items()
    ]
    digest = hashlib.sha256(
        repr((plugin.key, plugin.manifest, relative_contents)).encode()
    ).digest()
    if digest not in _TABLES_BY_DIGEST:
        tree = evaluator.SourceTree(plugin.directory)
        files = [
            file for file, data in contents.items() if any(marker in data for marker in _MARKERS)
        ]
        _TABLES_BY_DIGEST[digest] = _read_declarations(plugin, list(map(tree.load_file, files)))
    manifests = [plugin.directory / name for name in _MANIFESTS]
    return _TABLES_BY_DIGEST[digest], [*manifests, *directories, *contents]


def _read_source_files(plugin_directory: Path) -> tuple[list[Path], dict[Path, bytes]]:
    """Return the directories of a plugin, and the content of each Python file in them."""
    directories = []
    contents = {}
    for directory, subdirectories, names in plugin_directory.walk():
        subdirectories[:] = sorted(
            name for name in subdirectories if name not in _SKIPPED_DIRECTORIES and name[0] != "."
        )
        directories.append(directory)
        for name in sorted(fnmatch.filter(names, "*.py")):
            with suppress(OSError):
                contents[directory / name] = (directory / name).read_bytes()
    return directories, contents


def _read_declarations(plugin: Plugin, modules: list[evaluator.ParsedModule]) -> Tables:
    config_keys = tables.list_strings(plugin.manifest.get("config_keys"))
    tasks = _list_registered_names(modules, "register_auxiliary_task")
    platforms = _list_registered_names(modules, "register_platform")
    if plugin.manifest.get("kind") == "platform" and not platforms:
        platforms = [str(plugin.manifest.get("name") or plugin.directory.name)]
    result: Tables = {
        "plugin_names": dict.fromkeys([plugin.directory.name, *sorted(plugin.names)], True),
        "runtime_keys": {key: True for key in config_keys if "." in key.strip(".")},
        "plugin_tasks": dict.fromkeys(tasks, True),
        "platforms": {name.removesuffix("-platform"): True for name in platforms},
        "toolsets": _read_toolsets(modules, plugin),
    }
    if plugin.is_provider:
        result |= tables.read_provider_plugins(modules)
    return result


def _list_registered_names(modules: list[evaluator.ParsedModule], method: str) -> list[str]:
    """Return the first argument, or the keyword `name` or `key`, of each call to `method`."""
    names = []
    for module in modules:
        for node in ast.walk(module.syntax):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == method:
                named = [
                    keyword.value for keyword in node.keywords if keyword.arg in ("name", "key")
                ]
                names += [
                    module.evaluate_expression(argument) for argument in [*node.args, *named][:1]
                ]
    return tables.list_strings(names)


def _read_toolsets(modules: list[evaluator.ParsedModule], plugin: Plugin) -> dict[str, list[str]]:
    """Return the tools of each toolset that `modules` register.

    The manifest does not group its tools, so they are known only if there is one toolset.
    """
    values = [
        module.evaluate_expression(node.value)
        for module in modules
        for node in ast.walk(module.syntax)
        if isinstance(node, ast.keyword) and node.arg == "toolset"
    ]
    names = sorted(set(tables.list_strings(values)))
    tools = tables.list_strings(plugin.manifest.get("provides_tools"))
    return dict.fromkeys(names, tools if len(names) == 1 else [])
