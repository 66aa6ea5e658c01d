"""Tests of `profman.planning.team_routes`."""

import pytest

from tests.helpers.teams import TEAM
from tests.support import get_finding_codes, get_finding_text

pytestmark = pytest.mark.usefixtures("team_members")

DELEGATION = """\
delegation:
  backend: profile_routes
  backends:
    profile_routes:
      profiles:
        # about coder
        - name: coder
        # about critic
        - name: critic
          description: Mine.
          label: strict
          api_key: sk-0123456789abcdefghijklmn
        - name: writer
"""


@pytest.fixture
def config_path(home, team_members):
    path = home.get_directory("router") / "config.yaml"
    path.write_text(path.read_text() + DELEGATION)
    return path


def test_narrowing_team_reports_dropped_values_and_comment(offline, config_path):
    text = get_finding_text(offline.set_delegate("router", to=TEAM), "delegate-description")
    assert "description: Mine.; label: strict" in text
    assert "# about critic" in text
    assert "0123456789abcdef" not in text
    assert "about critic" not in config_path.read_text()


def test_dropping_generated_route_has_no_warning(offline):
    offline.set_delegate("router", to=[*TEAM, "critic"])
    assert get_finding_codes(offline.set_delegate("router", to=TEAM)) == []


def test_comment_moves_with_reordered_route(offline, config_path):
    offline.set_delegate("router", to=["writer", "coder"])
    assert "# about coder\n        - name: coder" in config_path.read_text()


def test_comment_is_deleted_and_restored_with_route(offline, config_path):
    offline.delete("critic")
    assert "about critic" not in config_path.read_text()
    offline.rename("coder", "dev")
    offline.restore("critic")
    assert "# about critic\n        - name: critic" in config_path.read_text()
