"""Tests of `profman.features.undo_review`."""

import pytest

from tests.helpers.teams import (
    TEAM,
    read_target_names,
)
from tests.support import (
    assert_rejected,
    get_finding_codes,
)

pytestmark = pytest.mark.usefixtures("team_members")


def test_undo_rejects_removal_of_later_target(offline, home):
    offline.rename("coder", "dev")
    offline.set_delegate("router", to=["dev", "writer"])
    with assert_rejected("delegate-orphaned", home):
        offline.undo("dev")
    offline.undo()
    assert offline.undo().saved


def test_undo_warns_of_restored_route_to_missing_profile(offline, home):
    offline.set_delegate("router", to=TEAM)
    offline.clear_delegate("router")
    offline.delete("coder")
    assert get_finding_codes(offline.undo("router")) == ["delegate-orphaned"]
    assert read_target_names(home) == TEAM
