"""profman accepts the keys of the installed Hermes's defaults, example config and manual.

The keys are extracted here with a YAML parser, independently of profman's reader.
"""

import json
import os
import re
from contextlib import suppress

import pytest
import yaml

from profman import Profman, ProfmanError
from profman.checks.config import check_config
from profman.findings import filter_errors
from profman.formats import keypath
from profman.planning import config_keys
from profman.planning.draft import Draft
from profman.store import installation
from profman.store.root import Root
from tests.support import get_finding_codes

PRINT_DEFAULTS = (
    "import json; from hermes_cli.config import DEFAULT_CONFIG; print(json.dumps(DEFAULT_CONFIG))"
)
PRINT_TABLES = """
import json, toolsets
from hermes_cli import auth, plugins, tools_config
from providers import list_providers
print(json.dumps({
    "toolsets": sorted(toolsets.TOOLSETS),
    "usual_toolsets": sorted(tools_config._get_platform_tools({}, "cli")),
    "hook_events": sorted(plugins.VALID_HOOKS),
    "providers": {
        row.id: [row.inference_base_url, row.api_key_env_vars]
        for row in auth.PROVIDER_REGISTRY.values()
    },
    "aliases": {alias: row.name for row in list_providers() for alias in row.aliases},
}))
"""
SECTIONS_WITHOUT_DEFAULTS = (
    *("custom_providers", "fallback_model", "mcp_servers", "model_aliases", "platform_toolsets"),
    *("platforms", "plugins", "image_gen", "video_gen", "session_reset", "timeouts"),
)
NOT_KEYS = {("agent", "max_turnz"), ("browser", "cdpUrl")}
"""The manual's example of a typo, and a key of another product that Hermes can import."""
LISTS_OF_OTHER_FILES = {("hooks",), ("mcp_servers",), ("platforms",), ("plugins",)}
"""The manual also shows manifests, in which these sections of config.yaml are lists."""
NO_VALUE = None


def run_python(hermes, program):
    result = hermes("-c", program, program="python")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def list_settings(yaml_text, sections):
    with suppress(yaml.YAMLError):
        data = yaml.safe_load(yaml_text)
        if isinstance(data, dict) and data.keys() & sections:
            leaves = keypath.list_leaves(data, lists=False)
            return [(path, value) for path, value in leaves if path[0] in sections]
    return []


def list_example_settings(code_directory, sections):
    """Return the active settings, and those of each top-level block that is commented out."""
    text = (code_directory / "cli-config.yaml.example").read_text()
    settings = list_settings(text, yaml.safe_load(text).keys())
    for block in re.findall(r"(?m)^# \w+:.*\n(?:#  .*\n)*", text):
        settings += list_settings(re.sub(r"(?m)^# ", "", block), sections)
    section = ""
    for line in text.splitlines():
        if match := re.fullmatch(r"(\w+):", line):
            section = match[1]
        elif match := re.fullmatch(r'  # ([a-z_]+: (?:"[^"]*"|\S+))(?: +#.*)?', line):
            settings += list_settings(f"{section}:\n  {match[1]}", sections)
    return settings


def list_manual_settings(code_directory, sections):
    settings = []
    for page in sorted((code_directory / "apps/docs/content/en").rglob("*.md*")):
        text = page.read_text()
        for block in re.findall(r"(?ms)^ *```ya?ml[^\n]*\n(.*?)^ *```", text):
            if not re.search(r"(?m)^(name|version|services):", block):
                settings += [
                    (path, value)
                    for path, value in list_settings(block, sections)
                    if not (path in LISTS_OF_OTHER_FILES and isinstance(value, list))
                ]
        names = re.findall(r"hermes config set ([a-z_]+(?:\.\w+)+) ", text)
        if "developer-guide" not in page.parts:
            names += re.findall(r"`([a-z_]+(?:\.\w+)+)`", text)
        paths = {tuple(name.split(".")) for name in names} - NOT_KEYS
        settings += [(path, NO_VALUE) for path in paths if path[0] in sections]
    return settings


def list_rejections(root, settings):
    """Return what `config set` refuses, or `check` calls a typo, of the paths and values."""
    rejections = set()
    for path, value in settings:
        name = ".".join(
            f'"{part}"' if re.search(r"[^\w-]", str(part)) else str(part) for part in path
        )
        config = {}
        keypath.set_value(config, path, value)
        profile = root.create_unsaved_profile("p", {"config.yaml": yaml.safe_dump(config).encode()})
        findings = [finding for finding in check_config(profile) if finding.code == "key-typo"]
        draft = Draft(root.create_unsaved_profile("p"))
        is_text = isinstance(value, str) or value is NO_VALUE
        try:
            config_keys.set_key(draft, name, value if is_text else json.dumps(value))
        except ProfmanError as error:
            findings += error.findings
        findings += filter_errors(draft.findings)
        if value is not NO_VALUE:
            findings += filter_errors(check_config(profile))
        rejections |= {f"{name}: {finding.message}" for finding in findings}
    return sorted(rejections)


@pytest.mark.parametrize("is_found", [True, False], ids=["installed", "not found"])
def test_config_schema_accepts_keys_and_values_documented_by_hermes(
    current_hermes, home, monkeypatch, is_found
):
    code_directory = installation.find_installation(home.path).code_directory
    if not is_found:
        monkeypatch.setenv("PATH", os.defpath)
    root = Root(home.path)
    assert root.rules.is_assumed != is_found
    defaults = run_python(current_hermes, PRINT_DEFAULTS)
    sections = {*defaults, *SECTIONS_WITHOUT_DEFAULTS}
    sources = {
        "defaults": list(keypath.list_leaves(defaults, lists=False)),
        "example": list_example_settings(code_directory, sections),
        "manual": list_manual_settings(code_directory, sections),
    }
    rejections = []
    for source, settings in sources.items():
        paths = {path for path, _ in settings}
        unknown = sorted(
            keypath.format_key_path(path) for path in paths if not root.rules.keys.lookup_key(path)
        )
        print(f"{source}: {len(paths)} keys, {len(unknown)} saved with a warning:", *unknown)
        assert len(paths) > 200
        rejections += list_rejections(root, {repr(item): item for item in settings}.values())
    assert rejections == [], "\n".join(rejections)


def test_hermes_default_config_produces_no_warning(hermes, home):
    defaults = run_python(hermes, PRINT_DEFAULTS)
    model = {"default": "m", "provider": "custom", "base_url": "http://127.0.0.1:1/v1"}
    home.create_profile("p", defaults | {"model": model})
    report = Profman(home.path, offline=True).check("p")
    assert get_finding_codes(report) == [], report.findings
    assert "key-unknown" not in get_finding_codes(report, "note")


def test_hermes_default_config_produces_no_warning_without_installation(
    current_hermes, home, monkeypatch
):
    defaults = run_python(current_hermes, PRINT_DEFAULTS)
    monkeypatch.setenv("PATH", os.defpath)
    home.create_profile("p", defaults)
    findings = check_config(Root(home.path).read_profile("p"))
    assert [finding for finding in findings if finding.level != "note"] == []


def test_rules_equal_tables_imported_from_hermes(hermes):
    rules = hermes.rules
    defaults = run_python(hermes, PRINT_DEFAULTS)
    expected = run_python(hermes, PRINT_TABLES)
    for path, value in keypath.list_leaves(defaults, lists=False):
        depth = next(n for n in range(len(path), 0, -1) if rules.keys.lookup_exact_key(path[:n]))
        assert (
            keypath.get_value(rules.keys.lookup_exact_key(path[:depth]).default, path[depth:])
            == value
        )
    assert rules.defaults.config_version == defaults["_config_version"]
    assert sorted(rules.default_toolsets) == expected["usual_toolsets"]
    assert sorted(rules.hook_events) == expected["hook_events"]
    assert set(expected["toolsets"]) <= set(rules.toolsets)
    assert set(expected["providers"]) <= set(rules.providers)
    assert {alias: rules.providers.get_canonical_name(alias) for alias in expected["aliases"]} == {
        alias: rules.providers.get_canonical_name(name)
        for alias, name in expected["aliases"].items()
    }
    if not rules.is_legacy:
        for name, (url, variables) in expected["providers"].items():
            assert rules.providers[name].url == url, name
            assert set(rules.providers[name].key_variables) <= set(variables), name
