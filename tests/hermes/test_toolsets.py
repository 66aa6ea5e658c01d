"""Tests of `profman.hermes.toolsets`."""

from pathlib import Path

import pytest

from tests.helpers.local_configs import create_local_profile
from tests.support import assert_rejected


def test_set_delegate_adds_delegation_toolset(pm, home, liam):
    pm.set_config("liam", "platform_toolsets.cli", "file,terminal")
    pm.set_delegate("liam", model="roomy")
    assert home.read_config("liam")["platform_toolsets"]["cli"] == [
        "file",
        "terminal",
        "delegation",
    ]


def test_apply_adds_delegation_to_preset_toolsets_idempotently(pm, home, liam):
    Path("lean.toml").write_text('[config]\nplatform_toolsets.cli = ["file"]\n')
    Path("fleet.toml").write_text(
        '[profiles.liam]\npreset = "lean.toml"\ndelegate.model = "roomy"\n'
    )
    pm.apply("fleet.toml")
    assert home.read_config("liam")["platform_toolsets"]["cli"] == ["file", "delegation"]
    assert not pm.apply("fleet.toml").saved


def test_apply_adds_delegation_to_fleet_toolsets_idempotently(pm, home, liam):
    table = 'delegate.model = "roomy"\nconfig.platform_toolsets.cli = ["file"]\n'
    Path("fleet.toml").write_text(f"[profiles.liam]\n{table}")
    pm.apply("fleet.toml")
    assert home.read_config("liam")["platform_toolsets"]["cli"] == ["file", "delegation"]
    assert not pm.apply("fleet.toml").saved


@pytest.mark.parametrize(
    ("toolsets", "extra", "expected"),
    [
        ("lean", {}, ["file", "terminal"]),
        ("lean", {"delegation": {"model": "c"}}, ["file", "terminal", "delegation"]),
        ("lean", {"mcp_servers": {"git": {"command": "git"}}}, ["file", "terminal", "no_mcp"]),
        ("all", {"delegation": {"model": "c"}}, ["hermes-cli"]),
        ("none", {}, []),
        ("web, file,web", {}, ["web", "file"]),
        (["web"], {}, ["web"]),
        ("lean,web", {}, ["file", "terminal", "web"]),
        ("all,video", {}, ["hermes-cli", "video"]),
    ],
)
def test_set_route_expands_toolsets_option(offline, home, toolsets, extra, expected):
    create_local_profile(home, extra)
    offline.set_route("p", toolsets=toolsets)
    assert home.read_config("p")["platform_toolsets"]["cli"] == expected
    offline.capture(output="fleet.toml")
    assert offline.apply("fleet.toml", check=True).changes == []


def test_preset_and_set_delegate_leave_default_toolsets_unset(pm, home, liam):
    pm.create("nemo", clone_from="liam", preset="reasoning")
    assert "platform_toolsets" not in home.read_config("nemo")
    pm.set_route("nemo", toolsets="lean")
    pm.set_delegate("liam", to="nemo")
    assert "platform_toolsets" not in home.read_config("liam")
    with assert_rejected("usage", home):
        pm.set_delegate("liam", toolsets="lean")
