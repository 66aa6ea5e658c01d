"""Tests of `profman.checks.delegation`."""

import pytest

from profman.simulator import SimulatedModel
from tests.helpers.teams import (
    TEAM,
    build_delegation,
    build_entries,
    create_router,
    install_plugin,
)
from tests.support import (
    assert_rejected,
    get_finding_codes,
    get_finding_text,
)

pytestmark = pytest.mark.usefixtures("team_members", "later_hermes")


def create_model_map(home, url, options, **other_keys):
    section = {"options": options, **other_keys}
    create_router(
        home, url, delegation={"backend": "model_map", "backends": {"model_map": section}}
    )


@pytest.mark.parametrize(
    ("is_installed", "command"),
    [(False, "install advanced-delegation --enable"), (True, "enable advanced-delegation")],
)
def test_set_team_requires_plugin_in_that_profile(pm, home, is_installed, command):
    if is_installed:
        install_plugin(home, "critic", enable=False)
    with assert_rejected("plugin-missing", home) as rejection:
        pm.set_delegate("critic", to=TEAM)
    assert f"hermes -p critic plugins {command}" in get_finding_text(
        rejection.value, "plugin-missing"
    )


def test_enabled_plugin_without_files_is_missing(pm, home, ollama):
    extra = {
        "delegation": build_delegation(build_entries(*TEAM)),
        "plugins": {"enabled": ["advanced-delegation"]},
    }
    home.create_local_profile("p", ollama.url, "roomy", extra=extra)
    assert get_finding_codes(pm.check("p")) == ["plugin-missing"]
    with assert_rejected("plugin-missing", home):
        pm.set_delegate("p", to=TEAM)


def test_fix_for_ignored_delegate_keeps_team(pm, cli, home, ollama):
    delegation = build_delegation(build_entries(*TEAM))
    create_router(home, ollama.url, delegation=delegation | {"model": "absent"})
    (finding,) = [finding for finding in pm.check("router").findings if finding.level != "note"]
    assert finding.code == "delegate-unused"
    assert cli(*finding.fix.split()[1:]).code == 0
    assert home.read_config("router")["delegation"] == delegation


@pytest.mark.parametrize(
    ("delegation", "expected"),
    [
        (build_delegation(["coder", {"name": "writer"}]), "profiles[0], which has no name"),
        (build_delegation(build_entries("coder", "coder")), "repeats the name coder"),
        (build_delegation("coder"), "is not a list"),
        (build_delegation(build_entries("coder"), default="codr"), "Did you mean coder?"),
    ],
)
def test_check_reports_invalid_profile_route(offline, home, ollama, delegation, expected):
    create_router(home, ollama.url, delegation=delegation)
    assert expected in get_finding_text(offline.check("router"), "delegate-route-invalid")


def test_check_reports_invalid_and_unavailable_model_map_options(pm, home, ollama):
    valid = {"name": "a", "description": "A.", "model": "roomy", "base_url": ollama.url}
    create_model_map(home, ollama.url, [valid], default="a")
    assert get_finding_codes(pm.check("router")) == []
    options = [valid | {"model": "absent"}, valid | {"description": ""}, valid | {"base_url": ""}]
    create_model_map(home, ollama.url, options)
    result = pm.check("router")
    assert get_finding_codes(result, "error") == ["model-missing"]
    text = get_finding_text(result, "delegate-route-invalid")
    assert "options[1], which has no description" in text
    assert "options[2], which has neither provider nor base_url" in text


def test_model_map_rejects_delegate_and_survives_team(pm, home, ollama):
    options = [{"name": "a", "description": "A.", "model": "roomy", "base_url": ollama.url}]
    create_model_map(home, ollama.url, options)
    with assert_rejected("setting-overridden", home):
        pm.set_delegate("router", model="plain")
    assert "still model_map" in get_finding_text(pm.clear_delegate("router"), "delegate-limits")
    pm.set_delegate("router", to=TEAM)
    assert home.read_config("router")["delegation"]["backends"]["model_map"] == {"options": options}


def test_model_map_option_is_probed_on_its_own_server_or_alias(pm, home, ollama, serve):
    other = serve(SimulatedModel("remote", num_ctx=65536))
    route = {"model": "remote", "base_url": other.url}
    options = [
        {"name": "a", "description": "A.", **route},
        {"name": "b", "description": "B.", "model": "Far"},
    ]
    create_model_map(home, ollama.url, options)
    pm.set_config("router", "model_aliases.far", {"provider": "custom", **route})
    assert get_finding_codes(pm.check("router")) == []
    targets = pm.show("router").delegation_targets
    assert [(target.model, target.base_url) for target in targets] == [("remote", other.url)] * 2


def test_model_map_option_without_key_would_get_parent_key(pm, cli, home, ollama, serve):
    other = serve(SimulatedModel("remote", num_ctx=65536))
    create_model_map(
        home,
        ollama.url,
        [{"name": "a", "description": "A.", "model": "remote", "base_url": other.url}],
    )
    config = home.read_config("router")
    config["model"]["api_key"] = "${KEY}"
    home.create_profile("router", config, env="KEY=sk-parent-0123456789abcdef\n")
    assert get_finding_codes(pm.check("router")) == ["key-leak"]
    assert "sk-parent" not in str(other.requests)
    assert pm.check("router", fix=True).ok
