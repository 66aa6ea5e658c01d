"""Tests of `profman.pipeline.saving`."""

from unittest.mock import Mock

import pytest

from profman.pipeline.saving import save_plan
from profman.store.plan import MoveStep, Plan, WriteStep
from profman.store.root import Root


@pytest.fixture
def rescan_profiles(monkeypatch):
    rescan_profiles = Mock()
    monkeypatch.setattr("profman.store.gateway.rescan_profiles", rescan_profiles)
    return rescan_profiles


def test_save_plan_writes_file_without_gateway_rescan(home, rescan_profiles):
    path = home.create_profile("p", "a: 1\n") / "config.yaml"
    save_plan(Root.locate(home.path), Plan("edit", ["p"], [WriteStep(path, b"a: 1\n", b"a: 2\n")]))
    assert home.read_config("p") == {"a": 2}
    rescan_profiles.assert_not_called()


def test_save_plan_rescans_gateway_after_failed_move(home, monkeypatch, rescan_profiles):
    step = MoveStep(home.create_profile("a"), home.get_directory("b"))
    monkeypatch.setattr("profman.pipeline.saving.execute_plan", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        save_plan(Root.locate(home.path), Plan("rename", steps=[step]))
    rescan_profiles.assert_called_once()
