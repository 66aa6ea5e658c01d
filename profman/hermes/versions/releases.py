"""Parse Hermes version numbers, and classify a build as 0.19 or 1.0."""

import re

Release = tuple[int, ...]
LEGACY = "0.19.0"
BASELINE = "1.0.7"
BASELINE_COMMIT = "364f6582025d4c9c85690e1030924699f175b02d"
_FIRST_NEARER_TO_BASELINE = (0, 21, 3)
"""This release stopped sending `model.max_tokens`, and took over `provider: llamacpp`."""
_FIRST_CONFIG_VERSION_NEARER_TO_BASELINE = 44


def parse_release(version: str) -> Release:
    """Return the major, minor and patch numbers of `version`, or an empty tuple if it is invalid."""
    numbers = re.match(r"v?(\d{1,6})\.(\d{1,6})(?:\.(\d{1,6}))?", version)
    return tuple(int(number or 0) for number in numbers.groups()) if numbers else ()


def is_legacy(version: str, config_version: int = 0) -> bool:
    """Return whether the rules of 0.19 apply to a build. `version` may be stale or empty."""
    if config_version >= _FIRST_CONFIG_VERSION_NEARER_TO_BASELINE:
        return False
    return parse_release(version) < _FIRST_NEARER_TO_BASELINE
