"""The tables of an installed Hermes replace the bundled ones."""

import os

import pytest
from pytest import param

from profman.hermes import auxiliary_tasks, versions
from profman.store import installation
from tests.fake_checkout import LATER_CONFIG, PROVIDER, write_files
from tests.support import CURRENT_HERMES_VERSION, get_finding_codes


def test_load_omits_delegate_key_if_hermes_defines_url_override(offline, home, checkout):
    delegation = {"model": "c", "base_url": "http://localhost:2/v1"}
    home.create_local_profile(
        "p", "http://localhost:1/v1", "m", extra={"delegation": delegation}, api_key="own-key"
    )
    assert offline.load("p").routes["delegate"].api_key == "own-key"
    write_files(checkout, {"agent/subagents/config.py": "def _complete_url_override(): pass"})
    assert not offline.load("p").routes["delegate"].has_key


def test_find_installation_prefers_installed_defaults_to_bundled_defaults(offline, home, checkout):
    write_files(checkout, LATER_CONFIG)
    home.create_profile("p")
    rules = installation.find_installation(home.path).rules
    assert offline.get_config("p", "novel.limit").value == 2048
    assert offline.get_config("p", "database.mode").value == "wal"
    assert offline.get_config("p", "auxiliary.juggler.retries").value == 2
    assert get_finding_codes(offline.set_config("p", "novel.path", "x")) == []
    assert sorted(auxiliary_tasks.list_task_names(rules)) == ["juggler", "vision"]
    assert rules.task_timeouts == {"juggler": 7, "vision": 9}
    assert rules.defaults.config_version == 69
    assert rules.keys.lookup_key(("database", "mode")).choices == ("delete", "wal")


def test_find_installation_prefers_installed_tables_to_bundled_tables(home, checkout):
    files = {
        "hermes_cli/auth.py": (
            "class Row:\n id: str\n inference_base_url: str\n api_key_env_vars: tuple\n"
            '_REGISTRY_ROWS = (Row("xai", "https://moved.example", ("X_KEY",)),)\n'
            '_PROVIDER_ALIASES = {"glm": "xai"}'
        ),
        "hermes_cli/plugins.py": 'VALID_HOOKS = {"on_juggle"}',
        "gateway/config.py": 'class Platform(Enum):\n LOCAL = "local"\n RADIO = "radio"',
        "plugins/model-providers/newco/__init__.py": PROVIDER,
        "plugins/platforms/pigeon/plugin.yaml": "name: pigeon",
        "tools/toolsets.py": 'TOOLSETS = {"a": {"tools": ["x"]}, "b": {"includes": ["a", "b"]}}',
    }
    write_files(checkout, files)
    rules = installation.find_installation(home.path).rules
    assert rules.providers["xai"].url == "https://moved.example"
    assert rules.providers["newco"].key_variables == ("NEWCO_KEY",)
    assert "deepseek" not in rules.providers
    assert [rules.providers.get_canonical_name(name) for name in ("glm", "nc")] == ["xai", "newco"]
    assert rules.hook_events == ("on_juggle",)
    assert rules.platforms == ("pigeon", "radio")
    assert rules.toolsets == {"a": ["x"], "b": ["x"]}


def test_set_config_does_not_report_key_as_inert_if_installed_hermes_defines_it(
    offline, home, checkout
):
    defaults = 'DEFAULT_CONFIG = {"agent": {"temperature": 1.0}, "model": {"keep_alive": ""}}'
    write_files(checkout, {"hermes_cli/config_defaults.py": defaults})
    home.create_profile("p", "model: {default: m}")
    assert "key-inert" not in get_finding_codes(offline.set_config("p", "agent.temperature", "0.5"))
    assert "key-inert" not in get_finding_codes(offline.set_config("p", "model.keep_alive", "1h"))


@pytest.mark.parametrize(
    "source",
    [
        param("def (:", id="syntax error"),
        param("DEFAULT_CONFIG = DEFAULT_CONFIG", id="cycle"),
        param("def f(): return f()\nDEFAULT_CONFIG = f()", id="recursion"),
        param("DEFAULT_CONFIG = [0] * 10_000_000_000", id="large list"),
        param("DEFAULT_CONFIG = open('marker', 'w')", id="side effect"),
    ],
)
def test_find_installation_uses_bundled_defaults_if_source_is_unreadable(home, checkout, source):
    write_files(checkout, {"hermes_cli/config_defaults.py": source})
    rules = installation.find_installation(home.path).rules
    assert rules.task_timeouts == versions.build_rules(CURRENT_HERMES_VERSION).task_timeouts
    assert not os.path.exists("marker")
