"""Find and load presets and personas. User-defined templates override the built-in ones."""

import fnmatch
import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

lazy from platformdirs import user_config_path

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import keypath
from profman.formats.text import format_list, format_suggestion
from profman.setting_specs import SETTING_SPECS
from profman.store import files
lazy from profman.request import Persona, Preset, SecondarySlotOptions
lazy from profman.store.schemas import read_preset


class _TemplateKind(NamedTuple):
    built_in_directory: str
    user_directory: str
    suffix: str


type _PresetChain = dict[Path, dict[str, Any]]
"""The explicit keys of a preset and of each that it extends, by resolved path."""

_KINDS = {
    "preset": _TemplateKind("presets", "presets", ".toml"),
    "persona": _TemplateKind("presets/personas", "personas", ".md"),
}
_MAX_LISTED_TEMPLATES = 20
_MISSING_CODES = {"preset": FindingCode.PRESET_MISSING, "persona": FindingCode.PERSONA_MISSING}
_LIST_OPERATIONS = {"preset": Operation.PRESET_LIST, "persona": Operation.PERSONA_LIST}


@cache
def get_bundled_directory(directory: str) -> Path:
    """Return the bundled data `directory`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / directory if (package / directory).is_dir() else package.parent / directory


def get_user_directory(kind: str) -> Path:
    """Return the directory of the user-defined templates of `kind`: `preset` or `persona`."""
    base = os.environ.get("PROFMAN_CONFIG_DIR") or user_config_path("profman", appauthor=False)
    return Path(base) / _KINDS[kind].user_directory


def list_templates(kind: str) -> dict[str, list[Path]]:
    """Return the files of each template of `kind` by name, in order of precedence."""
    built_in, _, suffix = _KINDS[kind]
    paths_by_name: dict[str, list[Path]] = {}
    for directory in (get_user_directory(kind), get_bundled_directory(built_in)):
        for file_name in fnmatch.filter(_list_file_names(directory), f"[!.]*{suffix}"):
            name = file_name[: -len(suffix)].lower()
            paths_by_name.setdefault(name, []).append(directory / file_name)
    return dict(sorted(paths_by_name.items()))


def _list_file_names(directory: Path) -> list[str]:
    try:
        return os.listdir(directory)
    except OSError:
        return []


def find_template(kind: str, name: str, visited_paths: tuple[Path, ...] = ()) -> Path:
    """Return the file of the template `name`, which is a template name or a path.

    `visited_paths` is the chain of presets that extend it. A relative path starts at the last of
    them. Raise `ProfmanError` if no template has that name.
    """
    extending_path = visited_paths[-1] if visited_paths else None
    if name.endswith(_KINDS[kind].suffix):
        base_directory = extending_path.parent if extending_path else Path()
        return base_directory / Path(name).expanduser()
    paths_by_name = list_templates(kind)
    paths = paths_by_name.get(name.strip().lower())
    if not paths:
        suggestion = format_suggestion(name, paths_by_name)
        names = format_list(paths_by_name, _MAX_LISTED_TEMPLATES)
        message = f"There is no {kind} {name!r}.{suggestion} Available {kind}s: {names}."
        raise create_error(_MISSING_CODES[kind], message, build_fix(_LIST_OPERATIONS[kind]))
    if paths[0] == extending_path:
        return paths[-1]  # a user-defined preset may extend the built-in one that it overrides
    return paths[0]


def read_preset_values(name: str) -> dict[str, Any]:
    """Return the keys of preset `name`, with inherited ones. Raise `ProfmanError` on a cycle."""
    return _merge_presets(_read_preset_chain(find_template("preset", name)))


def _read_preset_chain(path: Path, visited_paths: tuple[Path, ...] = ()) -> _PresetChain:
    """Return the explicit keys of the preset at `path`, and then of those that it extends."""
    path = path.resolve()
    if path in visited_paths:
        cycle = " → ".join(preset_path.stem for preset_path in (*visited_paths, path))
        raise create_error(
            FindingCode.CYCLE,
            f"Preset inheritance is circular: {cycle}.",
            "Remove one `extends`.",
        )
    explicit = read_preset(path)
    if explicit.get("persona", "").endswith(".md"):
        explicit["persona"] = str(path.parent / Path(explicit["persona"]).expanduser())
    chain = {path: explicit}
    if explicit.get("extends"):
        visited_paths = (*visited_paths, path)
        base_path = find_template("preset", explicit["extends"], visited_paths)
        chain |= _read_preset_chain(base_path, visited_paths)
    return chain


def _merge_presets(chain: _PresetChain) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for explicit in reversed(chain.values()):
        config = flatten_config(values.get("config", {})) | flatten_config(
            explicit.get("config", {})
        )
        values = values | explicit | {"config": config}
    return values


def load_preset(name: str, *, with_persona: bool = True) -> Preset:
    """Load the preset `name`, and its persona if `with_persona` is true."""
    path = find_template("preset", name)
    chain = _read_preset_chain(path)
    values = _merge_presets(chain)
    return Preset(
        path.stem.lower(),
        {setting: values[setting] for setting in SETTING_SPECS if setting in values},
        values["config"],
        load_persona(values["persona"]) if with_persona and values.get("persona") else None,
        values.get("thinks", False),
        SecondarySlotOptions.from_table(values, SecondarySlotOptions()),
        built_in=frozenset(values.keys() - _list_user_keys(chain)),
    )


def _list_user_keys(chain: _PresetChain) -> set[str]:
    """Return the keys that the user-defined presets at the start of `chain` set."""
    built_in_directory = get_bundled_directory("presets").resolve()
    keys: set[str] = set()
    for path, explicit in chain.items():
        if path.parent == built_in_directory:
            break
        keys.update(explicit)
    return keys


def flatten_config(config: dict[str, Any]) -> dict[str, Any]:
    """Return `config` by dotted key. Nested tables and a quoted "agent.verbose" are equivalent."""
    return {
        keypath.format_key_path((*keypath.parse_key_path(path[0]), *path[1:])): value
        for path, value in keypath.list_leaves(config, lists=False)
    }


def load_persona(name: str) -> Persona:
    path = find_template("persona", name)
    return Persona(files.read_text(path), path.stem.lower())
