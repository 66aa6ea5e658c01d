"""Providers, platforms, toolsets and keys that plugins add to the rules."""

import pytest

from profman.hermes import auxiliary_tasks
from profman.store import installation
from tests.fake_checkout import PROVIDER
from tests.support import get_finding_codes

PLUGIN_FILES = {
    "plugins/newco/plugin.yaml": "name: newco\nkind: model-provider",
    "plugins/newco/__init__.py": "from .profile import profile",
    "plugins/newco/profile.py": PROVIDER,
    "plugins/birds/pigeon/plugin.yaml": (
        "name: pigeon\nconfig_keys: [memory.loft]\nprovides_tools: [fly]"
    ),
    "plugins/birds/pigeon/names.py": 'TOOLSET = "flying"',
    "plugins/birds/pigeon/__init__.py": (
        "from .names import TOOLSET\n"
        "def register(ctx):\n"
        ' ctx.register_tool(name="fly", toolset=TOOLSET)\n'
        ' ctx.register_platform(name="pigeon")\n'
        ' ctx.register_auxiliary_task("homing")\n'
    ),
}


def get_profile_rules(home, plugins_section):
    directory = home.create_profile("p", {"plugins": plugins_section}, files=PLUGIN_FILES)
    config_bytes = (directory / "config.yaml").read_bytes()
    return installation.find_installation(home.path).get_profile_rules(directory, config_bytes)


@pytest.mark.parametrize("name", ["pigeon", "birds/pigeon"])
def test_enabled_plugin_adds_platform_toolset_key_and_task_to_rules(home, name):
    rules = get_profile_rules(home, {"enabled": [name]})
    assert "pigeon" in rules.platforms
    assert rules.toolsets["flying"] == ["fly"]
    assert rules.keys.lookup_key(("memory", "loft", "height"))
    assert "homing" in auxiliary_tasks.list_task_names(rules)


def test_provider_plugin_loads_without_being_enabled(home):
    rules = get_profile_rules(home, {})
    assert rules.providers[rules.providers.get_canonical_name("nc")].url == "https://n.example"
    assert "pigeon" not in rules.platforms


def test_disabled_plugin_adds_no_rules(home):
    rules = get_profile_rules(home, {"enabled": ["pigeon"], "disabled": ["newco", "pigeon"]})
    assert "newco" not in rules.providers
    assert "flying" not in rules.toolsets


def test_check_and_clone_accept_provider_of_plugin(offline, home):
    config = {"model": {"default": "m", "provider": "nc"}}
    home.create_profile("p", config, "NEWCO_KEY=made-up\n", files=PLUGIN_FILES)
    assert get_finding_codes(offline.check("p")) == []
    assert offline.load("p").routes["main"].base_url == "https://n.example"
    assert offline.create("copy", clone_from="p").saved
