"""Read the defaults, providers, platforms, toolsets and hook events of an installed Hermes.

A table is empty where the source does not have the expected shape. The bundled one then applies.
"""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from profman.store.hermes_code import manual
from profman.store.hermes_code.cache import Tables
from profman.store.hermes_code.evaluator import (
    UNKNOWN,
    UNKNOWN_KEYS,
    EvaluatedInstance,
    ParsedModule,
    SourceTree,
)

_CHOICE_CONSTANTS = {
    "terminal.backend": ("agent.terminal_env_registry", "BUILTIN_BACKEND_NAMES"),
    "agent.reasoning_effort": ("hermes_constants", "VALID_REASONING_EFFORTS"),
}
_FILE_LIST_CONSTANTS = {
    "credential_paths": ("PROFILE_CREDENTIAL_PATHS",),
    "credential_names": ("_EXPORT_CREDENTIAL_FILES", "HOME_CREDENTIAL_DIRS"),
    "history_paths": ("_CLONE_ALL_HISTORY_EXCLUDE_ROOT",),
    "process_paths": ("_CLONE_ALL_STRIP",),
    "installation_paths": ("_CLONE_ALL_DEFAULT_EXCLUDE_ROOT",),
    "machine_paths": ("PM_RUNTIME_ROOT_DIRS",),
    "cloned_paths": ("_CLONE_SUBDIR_FILES",),
}
_ROOT_KEY_CONSTANTS = ("_EXTRA_KNOWN_ROOT_KEYS", "_SCHEMA_DEFINED_DICT_KEYS")


def read_tables(code_directory: Path, plugin_directory: Path) -> tuple[Tables, list[Path]]:
    """Return the tables, and the paths that they depend on."""
    tree = SourceTree(code_directory)
    provider_files = sorted(plugin_directory.glob("model-providers/*/__init__.py"))
    tables = {
        **_read_defaults(tree),
        **_read_choices(tree),
        **_read_provider_registry(tree),
        **read_provider_plugins([tree.load_file(file) for file in provider_files]),
        **_read_toolsets(tree),
        "runtime_keys": dict.fromkeys(sorted(_list_runtime_keys(tree)), True),
        "open_sections": _create_table(
            tree.load_module("hermes_cli.config").get_value("_OPEN_DICT_TOP_LEVEL_KEYS")
        ),
        "file_lists": _read_file_lists(tree),
        "features": _read_features(tree),
        "platforms": _read_platforms(tree, plugin_directory),
        "moved_providers": _create_table(_list_migrated_feature_values(tree, "providers")),
        "hook_events": _create_table(
            tree.load_module("hermes_cli.plugins").get_value("VALID_HOOKS")
        ),
    }
    tables["documented"] = _read_documented_keys(code_directory, tables)
    sources = [
        *tree.modules,
        plugin_directory / "model-providers",
        plugin_directory / "platforms",
        code_directory / manual.EXAMPLE,
        code_directory / manual.MANUAL,
        code_directory / "install-stamp.json",
    ]
    return tables, sources


def list_strings(values: Any) -> list[str]:
    """Return the strings in a collection, or an empty list for any other value."""
    if not isinstance(values, list | tuple | set | frozenset | dict):
        return []
    return [value for value in values if isinstance(value, str) and value != UNKNOWN_KEYS]


def _create_table(names: Any) -> dict[str, bool]:
    return dict.fromkeys(sorted(list_strings(names)), True)


def _get_text(fields: dict[str, Any], name: str, default: str = "") -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else default


def _get_mapping(module: ParsedModule, name: str) -> dict[Any, Any]:
    value = module.get_value(name)
    return value if isinstance(value, dict) else {}


def _list_instances(values: Any) -> list[dict[str, Any]]:
    if not isinstance(values, list | tuple):
        return []
    return [value.fields for value in values if isinstance(value, EvaluatedInstance)]


def _read_defaults(tree: SourceTree) -> Tables:
    config = _get_mapping(tree.load_module("hermes_cli.config_defaults"), "DEFAULT_CONFIG")
    leaves = sorted(_list_leaves(config), key=lambda leaf: leaf[0])
    return {
        "defaults": {key: value for key, value in leaves if _is_json(value)},
        "computed": {key: True for key, value in leaves if not _is_json(value)},
    }


def _list_leaves(section: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        if isinstance(value, dict) and value and not any("." in str(key) for key in value):
            yield from _list_leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_json, value))
    return value is None or isinstance(value, str | int | float)


def _list_runtime_keys(tree: SourceTree) -> Iterator[str]:
    """Yield the keys that Hermes declares as read, although they have no default."""
    for name in _ROOT_KEY_CONSTANTS:
        yield from list_strings(tree.load_module("hermes_cli.config").get_value(name))
    runtime_keys = tree.load_module("hermes_cli.config_runtime_keys")
    yield from list_strings(runtime_keys.get_value("CORE_RUNTIME_KEYS"))
    entry_keys = tree.load_module("hermes_cli.config_providers").get_value("_KNOWN_PROVIDER_KEYS")
    for name in list_strings(entry_keys):
        yield f"providers.*.{name}"
        yield f"custom_providers.*.{name}"


def _read_documented_keys(code_directory: Path, tables: Tables) -> dict[str, list[Any]]:
    """Return the documented keys with their samples, except those implied by the default's type."""
    defaults = tables["defaults"]
    keys = {*defaults, *tables["runtime_keys"], *tables["open_sections"], *tables["platforms"]}
    documented = {}
    for key, samples in sorted(manual.read_documented_keys(code_directory, keys).items()):
        if key not in defaults:
            documented[key] = samples
        elif informative := [
            sample for sample in samples if _differs_from_default(sample, defaults[key])
        ]:
            documented[key] = informative
    return documented


def _differs_from_default(sample: Any, default: Any) -> bool:
    if type(sample) is not type(default):
        return default is not None
    if isinstance(sample, str):
        return sample not in ("", default)
    return isinstance(sample, int | float) and sample < 0


def _read_choices(tree: SourceTree) -> Tables:
    """Return the tables of allowed values, each by config key.

    `choices` are enforced by Hermes, `built_in_choices` may be extended by a plugin, and
    `suggested_choices` are the dashboard's menus, which are not exhaustive.
    """
    enforced = {}
    schema = tree.load_module("hermes_cli.config_schema")
    for node in schema.syntax.body:
        section = schema.get_class_values(node.name) if isinstance(node, ast.ClassDef) else {}
        for field in _list_instances(section.get("FIELDS")):
            path = [*list_strings(section.get("SECTION_PATH")), _get_text(field, "name")]
            enforced[".".join(path)] = sorted(list_strings(field.get("choices")))
    built_in = {
        key: sorted(list_strings(tree.load_module(module).get_value(name)))
        for key, (module, name) in _CHOICE_CONSTANTS.items()
    }
    if built_in["terminal.backend"]:
        built_in["terminal.backend"] += _list_migrated_feature_values(tree, "terminal_backend")
    menus = _get_mapping(tree.load_module("hermes_cli.web_server_config"), "_SCHEMA_OVERRIDES")
    suggested = {
        key: [option.lower() for option in list_strings(menu.get("options")) if option]
        for key, menu in menus.items()
        if isinstance(menu, dict) and not str(key).endswith(("model", "voice"))
    }
    tables = {"choices": enforced, "built_in_choices": built_in, "suggested_choices": suggested}
    return {
        name: {key: values for key, values in table.items() if values}
        for name, table in tables.items()
    }


def _read_provider_registry(tree: SourceTree) -> Tables:
    """Return the providers, in the order in which Hermes looks for an API key, and their aliases."""
    module = tree.load_module("hermes_cli.auth")
    rows = module.get_value("_REGISTRY_ROWS")
    if not isinstance(rows, list | tuple):
        rows = list(_get_mapping(module, "PROVIDER_REGISTRY").values())
    entries = [
        module.call_function("_api_key_provider", *row) if isinstance(row, tuple) else row
        for row in rows
    ]
    providers = {}
    if all(isinstance(entry, EvaluatedInstance) for entry in entries):
        for fields in _list_instances(entries):
            providers[_get_text(fields, "id")] = [
                _get_text(fields, "inference_base_url"),
                _list_key_variables(fields, list_strings(fields.get("api_key_env_vars"))),
                _get_text(fields, "base_url_env_var"),
            ]
    aliases = _get_mapping(module, "_PROVIDER_ALIASES")
    return {
        "providers": providers,
        "aliases": {
            alias: aliases[alias] for alias in list_strings(aliases) if _get_text(aliases, alias)
        },
    }


def _list_key_variables(fields: dict[str, Any], variables: list[str]) -> list[str]:
    return variables if _get_text(fields, "auth_type", "api_key") == "api_key" else []


def read_provider_plugins(modules: list[ParsedModule]) -> Tables:
    """Find each call `…Profile(name=…)`, by which a plugin declares a provider."""
    providers: dict[str, list[Any]] = {}
    aliases: dict[str, str] = {}
    for module in modules:
        for fields in _list_keyword_arguments(module, "Profile"):
            if not (name := _get_text(fields, "name")):
                continue
            variables = list_strings(fields.get("env_vars"))
            url_variables = [variable for variable in variables if variable.endswith("_URL")]
            key_variables = [variable for variable in variables if variable not in url_variables]
            providers[name] = [
                _get_text(fields, "base_url", _find_default_url(module)),
                _list_key_variables(fields, key_variables),
                next(iter(url_variables), ""),
            ]
            aliases |= dict.fromkeys(list_strings(fields.get("aliases")), name)
    return {"plugin_providers": providers, "plugin_aliases": aliases}


def _find_default_url(module: ParsedModule) -> str:
    """Return the constant `…DEFAULT_BASE_URL`, for a provider whose URL is computed at run time."""
    for statement in module.syntax.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(str(url))):
                if name.endswith("DEFAULT_BASE_URL"):
                    return url
    return ""


def _list_keyword_arguments(module: ParsedModule, suffix: str) -> Iterator[dict[str, Any]]:
    """Yield the keyword arguments of each call to a name that ends with `suffix`."""
    for node in ast.walk(module.syntax):
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name.endswith(suffix):
                yield {
                    keyword.arg: module.evaluate_expression(keyword.value)
                    for keyword in node.keywords
                    if keyword.arg
                }


def _list_migrated_feature_values(tree: SourceTree, field: str) -> list[str]:
    """Return a field of the features that moved to plugins, which Hermes installs when in use."""
    features = tree.load_module("hermes_cli.left_core_migration.rows").get_value("LEFT_CORE")
    names = []
    for fields in _list_instances(features):
        names += list_strings(fields.get(field)) or list_strings([fields.get(field)])
    return names


def _read_platforms(tree: SourceTree, plugin_directory: Path) -> dict[str, bool]:
    members = tree.load_module("gateway.config").get_class_values("Platform")
    built_in = list_strings(list(members.values()))
    if not built_in:
        return {}
    bundled = [path.parent.name for path in plugin_directory.glob("platforms/*/plugin.yaml")]
    return _create_table(
        {*built_in, *bundled, *_list_migrated_feature_values(tree, "platform")} - {"local"}
    )


def _read_file_lists(tree: SourceTree) -> dict[str, list[str]]:
    """Return the lists of paths that Hermes's own clone, export and import use."""
    module = tree.load_module("hermes_cli.profiles")
    file_lists = {}
    for name, constants in _FILE_LIST_CONSTANTS.items():
        paths = {
            path for constant in constants for path in list_strings(module.get_value(constant))
        }
        if paths:
            file_lists[name] = sorted(paths)
    return file_lists


def _read_features(tree: SourceTree) -> dict[str, bool]:
    """Return the features added after the baseline, each detected by a function that it defines."""
    delegation = tree.load_module("agent.subagents.config")
    is_isolated = delegation.has_function("_complete_url_override")
    return {"delegate_key_isolation": True} if is_isolated else {}


def _read_toolsets(tree: SourceTree) -> Tables:
    module = tree.load_module("tools.toolsets")
    if module.get_value("TOOLSETS") is UNKNOWN:
        module = tree.load_module("toolsets")
    definitions = _get_mapping(module, "TOOLSETS")
    toolsets = {
        name: sorted(_resolve_toolset(definitions, name)) for name in list_strings(definitions)
    }
    if not toolsets:
        return {}
    former_names = _get_mapping(module, "_LEGACY_TOOLSET_MAP")
    for name in list_strings(former_names):
        toolsets.setdefault(name, sorted(list_strings(former_names[name])))
    optional = list_strings(module.get_value("_DEFAULT_OFF_TOOLSETS"))
    moved = _list_migrated_feature_values(tree, "toolsets")
    return {
        "toolsets": dict(sorted(toolsets.items())),
        "usual_toolsets": _create_table(_list_default_toolsets(module, toolsets)),
        "plugin_toolsets": _create_table({*optional, *moved} - toolsets.keys()),
    }


def _list_default_toolsets(module: ParsedModule, toolsets: dict[str, list[str]]) -> list[str]:
    """Return the configurable toolsets that `hermes-cli` covers and that are on by default."""
    rows = module.get_value("CONFIGURABLE_TOOLSETS")
    if not isinstance(rows, list):
        return []
    configurable = {name for row in rows for name in list_strings(row)[:1]}
    enabled = configurable - set(list_strings(module.get_value("_DEFAULT_OFF_TOOLSETS")))
    cli_tools = set(toolsets.get("hermes-cli", ()))
    return [name for name in enabled if toolsets.get(name) and cli_tools >= set(toolsets[name])]


def _resolve_toolset(definitions: dict[Any, Any], name: str) -> set[str]:
    """Return the tools of the toolset `name` and of those that it includes."""
    tools: set[str] = set()
    names = [name]
    for current in names:
        definition = definitions.get(current)
        if isinstance(definition, dict):
            tools.update(list_strings(definition.get("tools")))
            names += [
                included
                for included in list_strings(definition.get("includes"))
                if included not in names
            ]
    return tools
