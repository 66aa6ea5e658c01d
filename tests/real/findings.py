"""Assertions on findings that do not depend on the speed of this machine."""

from tests.support import FindingCodes, get_finding_codes

SPEED_DEPENDENT_CODES = FindingCodes(["wait-too-short", "first-turn-slow", "load-slow"])


def get_speed_independent_codes(report, level=None):
    """Return `codes(report, level)` without `SPEED_DEPENDENT_CODES`."""
    return FindingCodes(
        code for code in get_finding_codes(report, level) if code not in SPEED_DEPENDENT_CODES
    )
