"""Build the `HermesRules` of a Hermes version from its installed tables, or else from the bundled ones.

`.ci/hermes_tables.py` and `tests/real/prompt_sizes.py` generate `tables/`.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from profman.hermes.rules import (
    BASELINE_DEFAULTS,
    LEGACY_DEFAULTS,
    CapabilityCatalog,
    HermesRules,
    Tables,
)
from profman.hermes.versions import config_keys, ignored_keys, personas, providers, releases
from profman.hermes.versions.releases import BASELINE, LEGACY


def build_rules(
    version: str, installed: Tables | None = None, *, is_ahead: bool = False
) -> HermesRules:
    """Return the rules for the release `version`, which is empty if it is unknown.

    Each table in `installed` replaces the bundled one. `is_ahead` is true if the code has changes
    since the release.
    """
    installed_tables = {name: table for name, table in (installed or {}).items() if table}
    config_version = installed_tables.get("defaults", {}).get("_config_version")
    if type(config_version) is not int:
        config_version = 0
    is_legacy = releases.is_legacy(version, config_version)
    nearest_release = LEGACY if is_legacy else BASELINE
    defaults = LEGACY_DEFAULTS if is_legacy else BASELINE_DEFAULTS
    is_later_release = releases.parse_release(version) > releases.parse_release(nearest_release)
    if config_version > defaults.config_version and not is_later_release:
        version = nearest_release  # the reported version is stale
        is_ahead = True
    tables = _load_table_file(nearest_release) | installed_tables
    create_key_tree = partial(config_keys.create_key_tree, is_legacy=is_legacy)
    return HermesRules(
        version=version or nearest_release,
        is_legacy=is_legacy,
        defaults=defaults._replace(config_version=config_version or defaults.config_version),
        providers=providers.create_providers(tables, is_legacy=is_legacy),
        default_toolsets=tuple(tables["usual_toolsets"]),
        hook_events=tuple(tables["hook_events"]),
        task_timeouts=_get_task_timeouts(tables),
        file_lists=_merge_file_lists(installed_tables.get("file_lists", {})),
        load_catalog=partial(CapabilityCatalog, tables, create_key_tree),
        prompt_sizes=_load_table_file("prompt-sizes")[nearest_release],
        ignored_keys=ignored_keys.LEGACY_KEYS if is_legacy else ignored_keys.BASELINE_KEYS,
        stock_personas=personas.STOCK_DIGESTS,
        persona_triggers=personas.LEGACY_TRIGGERS if is_legacy else personas.BASELINE_TRIGGERS,
        isolates_delegate_key="delegate_key_isolation" in tables.get("features", ()),
        is_untested=is_ahead or version != nearest_release,
        is_ahead=is_ahead,
        is_later_release=is_later_release and not is_legacy,
    )


@cache
def get_default_rules() -> HermesRules:
    """Return the baseline rules, for use when no Hermes installation is found."""
    return replace(build_rules(BASELINE), is_assumed=True)


def add_plugins(
    rules: HermesRules,
    provider_plugins: Sequence[Tables],
    load_plugins: Callable[[], Sequence[Tables]],
) -> HermesRules:
    """Return `rules` with a profile's plugins. `load_plugins` returns all of them, when needed."""
    return replace(
        rules,
        providers=providers.add_plugin_providers(rules.providers, provider_plugins),
        load_catalog=partial(_load_extended_catalog, rules.catalog, load_plugins),
    )


def _load_extended_catalog(
    catalog: CapabilityCatalog, load_plugins: Callable[[], Sequence[Tables]]
) -> CapabilityCatalog:
    return _extend_catalog(catalog, json.dumps(load_plugins()))


@lru_cache(maxsize=16)
def _extend_catalog(catalog: CapabilityCatalog, plugins_json: str) -> CapabilityCatalog:
    """Return `catalog` with the tables in `plugins_json`. Cached, so that profiles share key trees."""
    tables = dict(catalog.tables)
    for plugin in json.loads(plugins_json):
        for name, additions in plugin.items():
            tables[name] = {**additions, **tables.get(name, {})}
    return replace(catalog, tables=tables)


@cache
def _load_table_file(name: str) -> dict[str, Any]:
    file = Path(__file__).parent / f"tables/{name}.json"
    tables: dict[str, Any] = json.loads(file.read_bytes())
    return tables


def _merge_file_lists(installed: Mapping[str, list[str]]) -> dict[str, frozenset[str]]:
    """Extend the baseline's lists, since a file that another release wrote may still be on disk."""
    return {
        name: frozenset(path.casefold() for path in (*paths, *installed.get(name, ())))
        for name, paths in _load_table_file(BASELINE)["file_lists"].items()
    }


def _get_task_timeouts(tables: Tables) -> dict[str, float]:
    return {
        key.split(".")[1]: seconds
        for key, seconds in tables["defaults"].items()
        if key.startswith("auxiliary.") and key.endswith(".timeout") and seconds
    }
