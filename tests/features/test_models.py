"""Tests of `profman.features.models`."""

import pytest

from tests.helpers.model_servers import start_server_with_profiles


@pytest.fixture
def server_with_profiles(pm, home, serve, monkeypatch):
    return start_server_with_profiles(pm, home, serve, monkeypatch)


def test_models_lists_profiles_and_load_state_of_each_model(pm, server_with_profiles):
    rows = {row.name: (row.used_by, row.loaded) for row in pm.models().models}
    assert (rows["old-ctx64k"], rows["new"]) == ((["a"], True), ([], False))
