"""Tests of `profman.archives.teams`."""

import pytest

from profman import Profman
from tests.helpers.teams import (
    TEAM,
    read_target_names,
)
from tests.support import (
    Home,
    get_finding_codes,
    get_finding_text,
)

pytestmark = pytest.mark.usefixtures("team_members")


def test_import_of_all_profiles_follows_renamed_default(pm, home, ollama, tmp_path):
    home.create_local_profile("default", ollama.url, "plain")
    pm.set_delegate("router", to=["default", "coder"])
    receiver = Home(tmp_path / "other/root")
    other = Profman(receiver.path)
    result = other.import_archive(pm.export_all().path, "general", alias=False)
    assert read_target_names(receiver) == ["general", "coder"]
    assert get_finding_codes(result) == ["import-runs-code"]
    assert get_finding_codes(other.check("router")) == []


def test_import_of_parent_alone_reports_its_targets(pm, home):
    pm.set_delegate("router", to=TEAM)
    exported = pm.export("router")
    assert "delegates to coder, writer" in get_finding_text(exported, "export-withheld")
    pm.delete("writer")
    result = pm.import_archive(exported.path, "copy")
    assert read_target_names(home, "copy") == TEAM
    assert "no profile writer" in get_finding_text(result, "delegate-orphaned")
    assert "of coder." in get_finding_text(result, "delegate-keys-shared")
