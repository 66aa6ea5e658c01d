"""Normalize a profile to a config shape, so that one Hermes trace verifies many profiles.

A shape is the digest of all the input of Hermes and of the requests expected of it. The digest
omits nothing: values that may vary are replaced in the profile itself, before Hermes runs it.
"""

import hashlib
from dataclasses import replace
from typing import Any

from profman.findings import KeyPath
from profman.formats import keypath, yamldump
from profman.hermes import toolsets
from profman.hermes.layout import CONFIG, SOUL
from profman.profile import Profile

_PERSONA = b"You are the subject of a test of profile settings.\n"
_REQUEST_FIELD_SECTIONS = {"extra_body", "request_overrides"}
_TURN_LIMITS = (("agent", "max_turns"), ("max_turns",), ("delegation", "max_iterations"))
_SUFFICIENT_TURN_COUNT = 5
_FIRST_MARKER_FRACTION = 0.3701
_FRACTION_DIGITS = 4


def replace_persona(profile: Profile) -> Profile:
    """Return `profile` with a fixed persona, which verifies only that SOUL.md is loaded."""
    return replace(profile, contents={**profile.contents, SOUL: _PERSONA}, manifest=None)


def generalize_values(copy: Profile) -> Profile:
    """Replace the turn limits and the fractional request fields of a sanitized `copy`.

    Each field gets a unique value that differs from every default, so a pass shows that Hermes sends the
    value of that specific key. The integer part stays, in case Hermes clamps the field's range.
    """
    config = keypath.copy_data(copy.config)
    fraction_paths = [
        path for path, value in keypath.list_leaves(config) if _is_fraction(path, value)
    ]
    for index, path in enumerate(fraction_paths):
        integer_part = keypath.get_value(config, path) // 1
        marker = integer_part + _FIRST_MARKER_FRACTION + index / 10**_FRACTION_DIGITS
        keypath.set_value(config, path, round(marker, _FRACTION_DIGITS))
    for path in _TURN_LIMITS:
        limit = keypath.get_value(config, path)
        if type(limit) is int and limit > _SUFFICIENT_TURN_COUNT:
            keypath.set_value(config, path, _SUFFICIENT_TURN_COUNT)
    text = yamldump.dump_yaml(config) + "\n"
    return replace(copy, contents={**copy.contents, CONFIG: text.encode()})


def compute_shape(copy: Profile) -> str:
    """Return the digest of the files of a sanitized `copy`, and of the requests expected of it."""
    expected_requests = [
        (route.slot, route.model, route.base_url, route.api_key, route.headers, route.one_shot_body)
        for route in copy.routes.values()
    ]
    parts = [
        sorted(copy.contents.items()),
        expected_requests,
        sorted(toolsets.list_enabled_tools(copy.settings)),
    ]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _is_fraction(path: KeyPath, value: Any) -> bool:
    is_request_field = not _REQUEST_FIELD_SECTIONS.isdisjoint(path)
    return is_request_field and type(value) is float and 0 < value % 1 < 1
