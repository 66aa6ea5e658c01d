"""Collect the config keys that Hermes's example config and manual show, with sample values."""

import re
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from profman.findings import ProfmanError
from profman.formats import yamltree
from profman.formats.near_misses import find_near_misses

EXAMPLE = "cli-config.yaml.example"
MANUAL = "apps/docs/content/en"

_DEVELOPER_GUIDE = "developer-guide"
_YAML_BLOCK = re.compile(r"(?ms)^ *```ya?ml[^\n]*\n(.*?)^ *```")
_VALUE = r""""[^"]*"|'[^']*'|\[.*?\]|\{.*\}|[^\s#]\S*"""
_YAML_LINE = re.compile(rf"( *)(- +)?([a-z_][\w-]*):(?: +({_VALUE}))?(?: +#.*| *)")
_ANY_KEY = re.compile(r"( *)(?:- +)?\S+:(?: |$)")
_MENTION = re.compile(r"(?:`|config set +)([a-z_]+(?:\.[a-z_][a-z0-9_]*)+)(?:`|:? +([^\s`]+))")
_FILE_EXTENSION = re.compile(
    r"\.(py|md|json|jsonl|ya?ml|log|db|ts|m?js|com|sh|pid|lock|sock|toml)$"
)
_WORD = re.compile(r"[a-z][a-z0-9_-]{0,23}")
_FREE_TEXT_KEY = re.compile(r"[._](model|default|name|api_key|url|description|token|secret)$")
_NO_SAMPLE = None


def read_documented_keys(code_directory: Path, declared_keys: Set[str]) -> dict[str, list[Any]]:
    """Return each dotted key in the sections of `declared_keys`, with samples of its values.

    A sample is a number, a boolean, a short word, or else the empty value of its type.
    """
    keys: dict[str, list[Any]] = {}
    sections = {key.partition(".")[0] for key in declared_keys}
    for key, text in _find_keys(code_directory, declared_keys):
        if key.partition(".")[0] in sections:
            samples = keys.setdefault(key, [])
            sample = _NO_SAMPLE if _FREE_TEXT_KEY.search(key) else _create_sample(text)
            if sample is not _NO_SAMPLE and repr(sample) not in map(repr, samples):
                samples.append(sample)
    return keys


def _find_keys(code_directory: Path, declared_keys: Set[str]) -> Iterator[tuple[str, str]]:
    yield from _find_yaml_keys(_read_text(code_directory / EXAMPLE))
    for page in sorted((code_directory / MANUAL).rglob("*.md*")):
        text = _read_text(page)
        for block in _YAML_BLOCK.findall(text):
            yield from _find_yaml_keys(block)
        if _DEVELOPER_GUIDE in page.parts:
            continue  # its dotted names are those of modules and RPC methods
        for key, value in _MENTION.findall(text):
            if key in declared_keys or not (
                _FILE_EXTENSION.search(key)
                or _is_module_name(code_directory, key)
                or _is_example_of_typo(key, declared_keys)
            ):
                yield key, value


def _is_example_of_typo(key: str, declared_keys: Set[str]) -> bool:
    section, _, name = key.rpartition(".")
    prefix = f"{section}."
    siblings = (other.removeprefix(prefix) for other in declared_keys if other.startswith(prefix))
    return bool(find_near_misses(name, siblings))


def _read_text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(encoding="utf-8", errors="replace")
    return ""


def _is_module_name(code_directory: Path, key: str) -> bool:
    """Return whether `key` starts with the name of a Python module, as in `agent.retry.run`."""
    package, module, *_ = key.split(".")
    return any((code_directory / package / name).exists() for name in (module, f"{module}.py"))


def _find_yaml_keys(text: str) -> Iterator[tuple[str, str]]:
    """Yield each dotted key in the YAML `text`, with the text of its value.

    Keys are nested by indentation, since a YAML parser would skip commented-out examples.
    """
    parents: list[tuple[int, str]] = []
    for raw_line in text.splitlines():
        line = re.sub(r"^( *)# ?", r"\1", raw_line)
        match = _YAML_LINE.fullmatch(line)
        if not match:
            if line == raw_line and (other := _ANY_KEY.match(line)):
                parents = [parent for parent in parents if parent[0] < len(other[1])]
                parents.append((len(other[1]), "*"))
            continue
        indent, dash, name, value = match.groups(default="")
        column = len(indent) + len(dash)
        # A list may be indented as far as its key.
        parent_limit = len(indent) + 1 if dash else column
        parents = [parent for parent in parents if parent[0] < parent_limit]
        if dash:
            parents.append((len(indent) + 1, "*"))
        yield ".".join([*(parent for _, parent in parents), name]), value
        if not value or value.startswith(("|", ">", "{", "[")):
            parents.append((column, name))


@cache
def _create_sample(text: str) -> Any:
    try:
        value = yamltree.load_yaml(text, "sample")
    except ProfmanError:
        return _NO_SAMPLE
    if isinstance(value, bool | int | float):
        return value
    if isinstance(value, str) and _WORD.fullmatch(value):
        return value
    if isinstance(value, str | list | dict) and not text.startswith(("<", "|", ">", "$", "…", ".")):
        return type(value)()
    return _NO_SAMPLE
