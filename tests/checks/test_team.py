"""Tests of `profman.checks.team`."""

import pytest

from profman.simulator import SimulatedModel
from tests.helpers.teams import (
    TEAM,
    build_delegation,
    build_entries,
    create_router,
    read_target_names,
)
from tests.support import (
    assert_rejected,
    get_finding_text,
)

pytestmark = pytest.mark.usefixtures("team_members")


def test_set_team_rejects_standalone_target(offline, home):
    offline.set_route("coder", runtime="standalone")
    with assert_rejected("standalone-only", home):
        offline.set_delegate("router", to=TEAM)


def test_set_team_rejects_target_without_model(offline, home):
    home.create_profile("coder", {"display": {"skin": "mono"}})
    with assert_rejected("model-unset", home):
        offline.set_delegate("router", to=TEAM)


def test_rejected_key_has_fix_for_target(pm, home, serve):
    server = serve(SimulatedModel("m", num_ctx=65536), key="sk-expected-0123456789")
    home.create_local_profile("coder", server.url, "m")
    with assert_rejected("key-rejected", home) as rejection:
        pm.set_delegate("router", to=TEAM)
    assert "profman route set coder --ask-key" in get_finding_text(rejection.value, "key-rejected")


def test_missing_target_has_fix_that_removes_it(pm, cli, home, ollama):
    entries = [*build_entries(*TEAM), {"name": "absent"}]
    create_router(home, ollama.url, delegation=build_delegation(entries))
    (finding,) = [finding for finding in pm.check("router").findings if finding.level == "error"]
    assert finding.code == "delegate-orphaned"
    assert cli(*finding.fix.split()[1:]).code == 0
    assert read_target_names(home) == TEAM


@pytest.mark.parametrize("existing_names", [TEAM, []])
def test_several_missing_targets_have_one_fix(pm, cli, home, ollama, existing_names):
    entries = [*build_entries(*existing_names), {"name": "absent"}, {"name": "removed"}]
    create_router(home, ollama.url, delegation=build_delegation(entries))
    findings = pm.check("router").findings
    (fix,) = {str(finding.fix) for finding in findings if finding.level == "error"}
    assert cli(*fix.split()[1:]).code == 0
    assert pm.check("router").ok
