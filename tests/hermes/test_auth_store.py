"""Tests of `profman.hermes.auth_store`."""

import json

import pytest

from profman.hermes.auth_store import parse_pools, remove_oauth_grants
from tests.helpers.clones import API_KEY_ENTRY, AUTH_STORE


def test_remove_oauth_grants_keeps_only_api_keys():
    filtered = remove_oauth_grants(json.dumps(AUTH_STORE).encode())
    assert filtered.is_incomplete
    assert json.loads(filtered.content) == {
        "credential_pool": {"openrouter": [API_KEY_ENTRY]},
        "providers": {},
    }


def test_remove_oauth_grants_reports_store_without_grants_as_complete():
    content = json.dumps({"credential_pool": {"openrouter": [API_KEY_ENTRY]}}).encode()
    assert not remove_oauth_grants(content).is_incomplete


@pytest.mark.parametrize("content", [b"{", b"[]", b"\xff"])
def test_auth_store_yields_no_credentials_if_invalid(content):
    assert parse_pools(content) == {}
    assert remove_oauth_grants(content) == (None, True)


def test_remove_oauth_grants_reports_top_level_grant():
    content = b'{"credential_pool":{"a":[{"access_token":"k"}]},"tokens":{"refresh_token":"r"}}'
    assert remove_oauth_grants(content).is_incomplete
