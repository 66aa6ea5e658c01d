"""Tests of `profman`."""

import pytest

import profman
from profman import api


def test_getattr_returns_public_names_of_api():
    assert profman.Profman is api.Profman
    assert profman.split_reply is api.split_reply
    assert profman.__all__ == api.__all__


@pytest.mark.parametrize("name", ["absent", "Absent", "_absent"])
def test_getattr_rejects_unknown_name(name):
    with pytest.raises(AttributeError, match=name):
        getattr(profman, name)
