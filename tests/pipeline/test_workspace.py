"""Tests of `profman.pipeline.workspace`."""

import pytest

from profman.pipeline.workspace import Workspace, run_for_each_profile
from profman.store.root import Root
from tests.support import assert_rejected


@pytest.fixture
def workspace(home):
    for name in "ab":
        home.create_profile(name, "timezone: UTC\n")
    return Workspace(Root.locate(home.path))


def test_finish_plans_only_edited_profiles_without_writing(workspace, home):
    workspace.open_draft(" A ").set_value(("timezone",), "CET")
    workspace.open_draft("b")
    _, plan, _ = workspace.build_plan("edit")
    assert plan.profiles == ["a"]
    assert workspace.read_profile("a").config == {"timezone": "CET"}
    assert home.read_config("a") == {"timezone": "UTC"}


def test_add_profile_rejects_name_of_unsaved_profile(workspace):
    base = workspace.read_profile("a")
    workspace.add_profile("new", base)
    with assert_rejected("profile-exists"):
        workspace.add_profile("NEW", base)


def test_run_for_each_profile_collects_every_failure(workspace):
    with assert_rejected("profile-exists") as caught:
        run_for_each_profile(["a", "unused", "b"], workspace.require_unused_name)
    assert [finding.profile for finding in caught.value.findings] == ["a", "b"]
