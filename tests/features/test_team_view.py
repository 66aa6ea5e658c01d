"""Tests of `profman.features.team_view`."""

import pytest

from tests.helpers.teams import (
    TEAM,
    build_delegation,
    build_entries,
    create_router,
)

pytestmark = pytest.mark.usefixtures("team_members")


def test_show_and_list_name_targets(offline, ollama):
    offline.set_delegate("router", to=TEAM)
    shown = offline.show("router")
    assert shown.delegation_backend == "profile_routes"
    assert [
        (target.name, target.model, target.base_url) for target in shown.delegation_targets
    ] == [("coder", "roomy", ollama.url), ("writer", "plain", ollama.url)]
    assert {row.name: row.delegate for row in offline.profiles().profiles}[
        "router"
    ] == "coder, writer"


def test_delegate_show_draws_team_as_tree(cli, home, ollama):
    entries = [*build_entries("coder"), {"name": "absent"}]
    create_router(home, ollama.url, delegation=build_delegation(entries, default="coder"))
    result = cli("delegate", "show", "router")
    assert result.out.splitlines() == [
        "router (delegation.backend: profile_routes)",
        f"├── coder (default): roomy at {ollama.url}",
        "│   Writes code.",
        "└── absent: no model",
    ]
    assert "[delegate-orphaned]" in result.err


def test_delegate_show_draws_model_map_options(cli, home, ollama):
    option = {"name": "deep", "description": "Thinks.", "model": "roomy", "base_url": ollama.url}
    delegation = {"backend": "model_map", "backends": {"model_map": {"options": [option]}}}
    create_router(home, ollama.url, delegation=delegation)
    assert f"└── deep: roomy at {ollama.url}\n    Thinks." in cli("delegate", "show", "router").out
