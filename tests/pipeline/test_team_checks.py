"""Tests of `profman.pipeline.team_checks`."""

import pytest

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
    list_chat_requests,
)

pytestmark = pytest.mark.usefixtures("team_members")

HOSTED_URL = "https://llm.example.org/v1"


def test_set_team_probes_every_target(pm, ollama):
    pm.set_delegate("router", to=TEAM)
    assert {body["model"] for body in list_chat_requests(ollama)} == {"roomy", "plain"}


@pytest.mark.parametrize(
    ("model", "code"), [("absent", "model-missing"), ("thinker:30b", "window-too-small")]
)
def test_broken_target_fails_set_and_check_of_parent(pm, home, ollama, model, code):
    pm.set_delegate("router", to=TEAM)
    home.create_local_profile("writer", ollama.url, model)
    with assert_rejected(code, home):
        pm.set_delegate("router", to=TEAM)
    errors = [finding for finding in pm.check("router").findings if finding.level == "error"]
    assert [(error.profile, error.slot, error.code) for error in errors] == [
        ("router", "delegate to writer", code)
    ]
    assert get_finding_codes(pm.check(["router", "writer"]), "error") == [code]

    snapshot = home.take_snapshot()
    assert not pm.check("router", fix=True).ok
    assert home.take_snapshot() == snapshot


def test_set_config_checks_new_target(pm, home):
    pm.set_delegate("router", to=TEAM)
    with assert_rejected("delegate-orphaned", home):
        pm.set_config("router", "delegation.backends.profile_routes.profiles[0].name", "absent")


def test_broken_target_does_not_block_other_edits_of_parent(pm, home):
    pm.set_delegate("router", to=TEAM)
    home.create_profile("writer", "model: [")
    assert get_finding_codes(pm.check("router")) == ["file-unparsable"]
    assert pm.set_route("router", temperature=0.5).saved


def test_local_only_parent_rejects_hosted_target(offline, home):
    offline.set_route("router", local_only=True)
    offline.set_delegate("router", to=TEAM)
    with assert_rejected("not-local", home):
        offline.set_route("coder", model="m", base_url=HOSTED_URL)
    with assert_rejected("not-local", home):
        offline.add_fallback("coder", model="m", base_url=HOSTED_URL)
    offline.set_route("critic", model="m", base_url=HOSTED_URL)
    with assert_rejected("not-local", home):
        offline.set_delegate("router", to=["coder", "critic"])


def test_local_only_parent_rejects_hosted_target_of_nested_team(offline, home):
    offline.set_route("router", local_only=True)
    offline.set_delegate("router", to=TEAM)
    install_plugin(home, "coder")
    assert offline.set_delegate("coder", to=["router", "critic"]).saved
    with assert_rejected("not-local", home):
        offline.set_route("critic", model="m", base_url=HOSTED_URL)
    offline.set_delegate("coder", to=["router", "writer"])
    offline.set_route("critic", model="m", base_url=HOSTED_URL)
    with assert_rejected("not-local", home):
        offline.set_delegate("coder", to=["writer", "critic"])


def test_check_reports_hosted_target_of_mutual_team(offline, home, ollama):
    offline.set_route("router", local_only=True)
    offline.set_delegate("router", to=TEAM)
    offline.set_route("critic", model="m", base_url=HOSTED_URL)
    entries = [{"name": "router"}, *build_entries("critic")]
    create_router(home, ollama.url, "coder", build_delegation(entries))
    assert "through coder to critic" in get_finding_text(offline.check("router"), "not-local")
    assert offline.set_route("router", temperature=0.5).saved
