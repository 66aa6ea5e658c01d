"""Tests of `profman.formats.urls`."""

import pytest

from profman.formats import urls
from tests.support import assert_rejected


@pytest.mark.parametrize(
    ("raw_url", "expected"),
    [
        ("11434", "http://localhost:11434/v1"),
        ("0.0.0.0:8000/v1/chat/completions", "http://localhost:8000/v1"),
        ("http://lab.lan:11434/api/chat", "http://lab.lan:11434/v1"),
        ("llm.example.org", "https://llm.example.org/v1"),
    ],
)
def test_normalize_base_url_expands_short_forms(raw_url, expected):
    assert urls.normalize_base_url(raw_url) == expected


@pytest.mark.parametrize(
    "url", ["", "ftp://lab.lan", "lab.lan:99999", "http://me:pw@lab.lan", "http://lab.lan?a=1"]
)
def test_normalize_base_url_rejects_invalid_url(url):
    with assert_rejected("url-invalid"):
        urls.normalize_base_url(url)


def test_is_same_server_equates_loopback_aliases_and_default_ports():
    assert urls.is_same_server("http://localhost:1/v1", "http://[::1]:1")
    assert urls.is_same_server("https://lab.lan", "https://lab.lan:443/v1")
    assert not urls.is_same_server("http://localhost:1", "http://localhost:2")
    assert not urls.is_same_server("", "")


def test_is_in_domain_matches_whole_labels():
    assert urls.is_in_domain("https://api.example.org", "example.org")
    assert not urls.is_in_domain("https://myexample.org", "example.org")
