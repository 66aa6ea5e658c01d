"""Tests of `profman.cli.registry`."""

import io
from unittest.mock import Mock

from profman.cli.registry import prompt_secret
from tests.support import assert_rejected


def test_prompt_secret_reads_first_line_of_pipe(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(" first \nsecond\n"))
    assert prompt_secret("API key") == "first"


def test_prompt_secret_rejects_empty_pipe(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with assert_rejected("usage"):
        prompt_secret("API key")


def test_interrupted_command_exits_130_with_finding(cli, monkeypatch):
    monkeypatch.setattr(
        "profman.features.listing.list_profiles", Mock(side_effect=KeyboardInterrupt)
    )
    result = cli("list", "--json")
    assert (result.code, result.json["findings"][0]["code"]) == (130, "interrupted")
