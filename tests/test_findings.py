"""Tests of `profman.findings`."""

from dataclasses import replace

import pytest

from profman.findings import (
    ProfmanError,
    Repair,
    build_error,
    build_warning,
    deduplicate_by_cause,
    get_exit_code,
)


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ([], 0),
        (["model-missing"], 1),
        (["model-missing", "usage"], 2),
        (["server-unreachable", "server-busy"], 3),
        (["server-unreachable", "model-missing"], 1),
    ],
)
def test_get_exit_code_depends_only_on_errors(codes, expected):
    errors = [build_error(code, "message") for code in codes]
    assert get_exit_code([build_warning("usage", "message"), *errors]) == expected


def test_deduplicate_by_cause_merges_slots_unless_repairable():
    error = build_error("model-missing", "message")
    findings = [error.with_location("p", "main"), error.with_location("p", "delegate")]
    assert deduplicate_by_cause(findings) == findings[:1]
    repairable = [replace(finding, repair=Repair()) for finding in findings]
    assert deduplicate_by_cause(repairable) == repairable


def test_with_location_keeps_existing_profile():
    finding = build_error("usage", "message").with_location("a").with_location("b", "main")
    assert (finding.profile, finding.slot) == ("a", "main")


def test_profman_error_excludes_warnings_from_code_and_message():
    error = ProfmanError(
        build_warning("key-inert", "a"),
        build_error("usage", "b"),
        build_error("model-missing", "c"),
    )
    assert (error.code, str(error)) == ("usage", "b; c")
