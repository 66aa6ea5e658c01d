"""The assertion helpers of `tests.support` fail on a misspelt finding code."""

from types import SimpleNamespace

import pytest

from profman.findings import build_warning
from tests.support import get_finding_codes, get_finding_text

EMPTY_REPORT = SimpleNamespace(findings=[])


def test_negative_assertions_accept_documented_code():
    assert "key-leak" not in get_finding_codes(EMPTY_REPORT)
    assert not get_finding_text(EMPTY_REPORT, "key-leak")


def test_get_finding_codes_rejects_membership_test_of_undocumented_code():
    with pytest.raises(AssertionError, match="does not list code 'key-laek'"):
        assert "key-laek" not in get_finding_codes(EMPTY_REPORT)


def test_get_finding_codes_rejects_finding_with_undocumented_code():
    with pytest.raises(AssertionError, match="does not list code 'key-laek'"):
        get_finding_codes(SimpleNamespace(findings=[build_warning("key-laek", "Message.", "Fix.")]))


def test_get_finding_text_rejects_undocumented_code():
    with pytest.raises(AssertionError, match="does not list code 'key-laek'"):
        get_finding_text(EMPTY_REPORT, "key-laek")
