"""Tests of `profman.planning.toolset_selection`."""

import random

import pytest

from profman import ProfmanError
from profman.hermes import deferral, toolsets

LEAN_TOOLS = {"read_file", "write_file", "patch", "search_files", "terminal"}
DISABLED_TOOL_SEARCHES = [False, {"enabled": "off"}, {"enabled": False, "defer": ["patch"]}]


def get_tools(pm, name="liam"):
    """Return the enabled tools and the eager tools of the profile `name`."""
    settings = pm.load(name).settings
    return toolsets.list_enabled_tools(settings), deferral.list_eager_tools(settings)


def test_on_demand_keeps_every_tool_and_shortens_prompt(pm, liam):
    enabled, _ = get_tools(pm)
    default_tokens = pm.show("liam").prompt_tokens
    pm.set_route("liam", toolsets="on-demand")
    assert get_tools(pm) == (enabled, LEAN_TOOLS)
    assert pm.show("liam").prompt_tokens < default_tokens / 2.5
    assert not pm.set_route("liam", toolsets="on-demand").saved


@pytest.mark.parametrize("previous", ["lean", "none"])
def test_on_demand_restores_tools_after_shorthand(pm, liam, previous):
    enabled, _ = get_tools(pm)
    pm.set_route("liam", toolsets=previous)
    pm.set_route("liam", toolsets="on-demand")
    assert get_tools(pm) == (enabled, LEAN_TOOLS)


def test_on_demand_does_not_enable_toolsets_that_user_omitted(pm, liam):
    pm.set_route("liam", toolsets="file,web")
    pm.set_route("liam", toolsets="on-demand")
    enabled, eager = get_tools(pm)
    assert "terminal" not in enabled
    assert "web_search" in enabled - eager


@pytest.mark.parametrize("tool_search", [False, {"enabled": "off"}])
def test_on_demand_enables_tool_search(pm, home, ollama, tool_search):
    create_profile_with_tool_search(home, ollama, tool_search)
    pm.set_route("liam", toolsets="on-demand")
    assert get_tools(pm)[1] == LEAN_TOOLS


@pytest.mark.parametrize("has_defaults", [True, False])
def test_leaving_on_demand_keeps_names_that_user_deferred(pm, liam, has_defaults):
    defaults = pm.load("liam").rules.default_deferred_tools if has_defaults else []
    pm.set_config("liam", "tools.tool_search.defer", [*defaults, "patch"])
    pm.set_route("liam", toolsets="on-demand")
    pm.set_route("liam", toolsets="all")
    assert pm.get_config("liam", "tools.tool_search.defer").value == [*defaults, "patch"]


def test_delegation_tool_stays_eager_in_either_order(pm, liam):
    pm.set_route("liam", toolsets="on-demand")
    pm.set_delegate("liam", model="roomy")
    assert get_tools(pm)[1] == {*LEAN_TOOLS, "delegate_task"}
    assert not pm.set_route("liam", toolsets="on-demand").saved
    pm.clear_delegate("liam")
    assert get_tools(pm)[1] == LEAN_TOOLS


def test_on_demand_is_rejected_on_legacy_hermes(pm, liam, old_hermes):
    with pytest.raises(ProfmanError, match=r"requires Hermes 1\.0"):
        pm.set_route("liam", toolsets="on-demand")


@pytest.mark.parametrize("seed", range(4))
def test_captured_fleet_reproduces_tools_after_random_changes(offline, home, liam, tmp_path, seed):
    generator = random.Random(seed)
    values = ["on-demand", "lean", "all", "none", "file,web", "on-demand,file,memory"]
    for value in [*generator.choices(values, k=3), *["on-demand"][: seed % 2]]:
        offline.set_route("liam", toolsets=value)
    fleet_path = tmp_path / "fleet.toml"
    text = offline.capture().text
    assert "tool_search" not in text
    fleet_path.write_text(text.replace("profiles.liam", "profiles.twin"))
    offline.apply(fleet_path)
    assert get_tools(offline, "twin") == get_tools(offline)


def create_profile_with_tool_search(home, ollama, tool_search):
    extra = {"tools": {"tool_search": tool_search}}
    home.create_local_profile("liam", ollama.url, "plain", extra=extra)


def get_tool_search(pm):
    return pm.load("liam").config.get("tools", {}).get("tool_search")


def create_toolsets_preset(tmp_path, value):
    path = tmp_path / "tools.toml"
    path.write_text(f'toolsets = "{value}"\n')
    return str(path)


@pytest.mark.parametrize("tool_search", DISABLED_TOOL_SEARCHES)
def test_leaving_on_demand_restores_disabled_tool_search(offline, home, ollama, tool_search):
    create_profile_with_tool_search(home, ollama, tool_search)
    offline.set_route("liam", toolsets="on-demand")
    offline.apply_preset("fast", "liam")
    offline.set_route("liam", toolsets="on-demand,file,web")
    assert deferral.is_on_demand(offline.load("liam").settings)
    offline.set_route("liam", toolsets="all")
    assert get_tool_search(offline) == (tool_search or {"enabled": False})
    assert offline.load("liam").state.replaced_by_on_demand == {}


@pytest.mark.parametrize("tool_search", DISABLED_TOOL_SEARCHES)
def test_reverting_on_demand_preset_restores_disabled_tool_search(
    offline, home, ollama, tmp_path, tool_search
):
    create_profile_with_tool_search(home, ollama, tool_search)
    offline.apply_preset(create_toolsets_preset(tmp_path, "on-demand"), "liam")
    offline.apply_preset("fast", "liam")
    assert get_tool_search(offline) == (tool_search or {"enabled": False})


@pytest.mark.parametrize("tool_search", DISABLED_TOOL_SEARCHES)
def test_leaving_on_demand_restores_tool_search_after_preset_interrupted_it(
    offline, home, ollama, tmp_path, tool_search
):
    create_profile_with_tool_search(home, ollama, tool_search)
    offline.set_route("liam", toolsets="on-demand")
    offline.apply_preset(create_toolsets_preset(tmp_path, "lean"), "liam")
    offline.apply_preset("fast", "liam")
    assert deferral.is_on_demand(offline.load("liam").settings)
    offline.set_route("liam", toolsets="all")
    assert get_tool_search(offline) == (tool_search or {"enabled": False})


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("enabled", "on", {"enabled": "on"}),
        ("threshold_pct", 20, {"threshold_pct": 20, "enabled": False}),
    ],
)
def test_leaving_on_demand_keeps_later_edit(offline, home, ollama, key, value, expected):
    create_profile_with_tool_search(home, ollama, False)
    offline.set_route("liam", toolsets="on-demand")
    offline.set_config("liam", f"tools.tool_search.{key}", value)
    offline.set_route("liam", toolsets="all")
    assert get_tool_search(offline) == expected


def test_leaving_on_demand_keeps_default_tool_search(offline, liam):
    offline.set_route("liam", toolsets="on-demand")
    offline.set_route("liam", toolsets="all")
    assert get_tool_search(offline) is None
