"""Teams in fleet files: `apply`, drift and `capture`."""

import pytest

from tests.helpers.fleets import write_fleet
from tests.helpers.teams import (
    TEAM,
    build_delegation,
    build_entries,
    create_router,
    install_plugin,
    read_target_names,
    read_team_section,
)
from tests.support import (
    assert_rejected,
    get_finding_codes,
    get_finding_text,
)

pytestmark = pytest.mark.usefixtures("team_members")

FLEET = """\
[profiles.front]
clone_from = "router"
delegate_to = ["fast", "coder"]

[profiles.fast]
runtime = "hermes"
model = "plain"
description = "Answers quickly."
"""


def test_apply_creates_parent_and_targets(pm, home):
    assert get_finding_codes(pm.apply(write_fleet(FLEET))) == []
    expected = [{"name": "fast", "description": "Answers quickly."}, *build_entries("coder")]
    assert read_team_section(home, "front")["profiles"] == expected
    assert pm.apply("fleet.toml", check=True).ok

    pm.apply(write_fleet(FLEET.replace("Answers quickly.", "New.")))
    assert read_team_section(home, "front")["profiles"][0]["description"] == "New."


def test_apply_without_plugin_has_fix_for_new_parent(pm, cli, home):
    fleet = write_fleet(
        FLEET.replace('clone_from = "router"', 'runtime = "hermes"\nmodel = "plain"')
    )
    with assert_rejected("plugin-missing", home) as rejection:
        pm.apply(fleet)
    fix = "profman create front && hermes -p front plugins install advanced-delegation --enable"
    assert fix in get_finding_text(rejection.value, "plugin-missing")
    assert cli("create", "front").code == 0
    install_plugin(home, "front")
    assert pm.apply(fleet).saved


def test_apply_without_plugin_has_fix_for_clone_source(pm, home):
    with assert_rejected("plugin-missing", home) as rejection:
        pm.apply(write_fleet(FLEET.replace('"router"', '"critic"')))
    assert "hermes -p critic plugins install" in get_finding_text(rejection.value, "plugin-missing")


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("[]", "file-invalid"),
        ('["coder", 1]', "file-invalid"),
        ('["coder", "writer"]\ndelegate.temperature = 0.5', "file-invalid"),
        ('["coder", "absent"]', "profile-missing"),
        ('["coder", "router"]', "cycle"),
    ],
)
def test_apply_rejects_invalid_team(pm, home, value, code):
    with assert_rejected(code, home):
        pm.apply(write_fleet(f"[profiles.router]\ndelegate_to = {value}\n"))


def test_default_team_omits_each_profile_itself(pm, home):
    for name in TEAM:
        install_plugin(home, name)
    tables = '[profiles.coder]\n[profiles.writer]\n[profiles.critic]\ndelegate_to = ""\n'
    pm.apply(write_fleet(f'[defaults]\ndelegate_to = ["coder", "writer"]\n{tables}'))
    assert read_target_names(home, "coder") == ["writer"]
    assert read_target_names(home, "writer") == ["coder"]
    assert "delegation" not in home.read_config("critic")


def test_changed_team_is_drift(pm):
    pm.apply(write_fleet(FLEET))
    assert "fleet-managed" in get_finding_codes(pm.set_delegate("front", to=TEAM))
    assert get_finding_codes(pm.apply("fleet.toml", check=True)) == ["fleet-drift"]


@pytest.mark.parametrize("description", ["Writes code.", "Mine."])
def test_captured_team_is_reproduced(pm, home, ollama, description):
    entries = [{"name": "coder", "description": description}, *build_entries("writer")]
    delegation = build_delegation(entries, default="writer")
    create_router(home, ollama.url, delegation=delegation)
    pm.set_route("router", toolsets="lean")
    text = pm.capture(output="captured.toml").text
    assert ('delegate_to = ["coder", "writer"]' in text) == (description != "Mine.")
    assert pm.apply("captured.toml", check=True).ok
    pm.unset_config("router", "delegation")
    pm.apply("captured.toml")
    assert home.read_config("router")["delegation"] == delegation
