"""Tests of `profman.cli.profile_selection`."""

import pytest

from profman.cli.profile_selection import ProfileSelector
from profman.store.root import Root
from tests.support import assert_rejected


def test_select_one_ignores_case_but_rejects_different_names(home):
    selector = ProfileSelector(Root.locate(home.path), "a", is_write=False)
    assert selector.select_one("A") == "A"
    with assert_rejected("usage"):
        selector.select_one("b")


@pytest.mark.parametrize("is_write", [False, True])
def test_select_one_reports_active_profile_only_for_write(home, capsys, is_write):
    home.create_profile("default")
    assert ProfileSelector(Root.locate(home.path), None, is_write).select_one() == "default"
    assert ("Using the active profile" in capsys.readouterr().err) == is_write
