"""The request fields that carry a route's keep-alive: Ollama's `keep_alive` and LM Studio's `ttl`."""

import math
import re
from typing import Any

from profman.formats.durations import FOREVER, format_go_duration, parse_duration
from profman.hermes.route import Route
from profman.hermes.settings import SourcedValue

OLLAMA_FIELD = "keep_alive"
LM_STUDIO_FIELD = "ttl"
FIELDS = (OLLAMA_FIELD, LM_STUDIO_FIELD)
MAX_DAYS = 24
SUGGESTED_DURATION = "2h"
FOREVER_TTL = (2**31 - 1) // 1000
"""LM Studio documents no infinite `ttl`. This is the longest delay of a JavaScript timer."""
_MAX_SECONDS = MAX_DAYS * 86_400
_GO_DURATION = re.compile(r"(?:[0-9]+(?:\.[0-9]+)?[hms])+")


def normalize_keep_alive(value: Any) -> str | None:
    """Return the duration `value` in its canonical form, or None if it is invalid or out of range."""
    seconds = parse_duration(value)
    if not seconds or _MAX_SECONDS < seconds < math.inf:
        return None
    return format_go_duration(seconds)


def encode_field(name: str, duration: str) -> Any:
    """Return the value of the request field `name` for the canonical `duration`."""
    if name == LM_STUDIO_FIELD:
        return FOREVER_TTL if duration == FOREVER else parse_duration(duration)
    return -1 if duration == FOREVER else duration


def decode_field(name: str, value: Any) -> str | None:
    """Return the canonical duration that a server reads from the field `name`, or None."""
    if type(value) in (int, float):
        is_forever = value == FOREVER_TTL if name == LM_STUDIO_FIELD else value < 0
        return FOREVER if is_forever else normalize_keep_alive(max(value, 0))
    if name == LM_STUDIO_FIELD or not isinstance(value, str):
        return None
    if not _GO_DURATION.fullmatch(value.removeprefix("-")):
        return None
    return FOREVER if value.startswith("-") else normalize_keep_alive(value)


def get_fields(route: Route) -> dict[str, Any]:
    """Return the request fields of `route` that contain a valid keep-alive."""
    if route.is_hosted:
        return {}
    return {name: route.body[name] for name in FIELDS if decode_field(name, route.body.get(name))}


def get_keep_alive(route: Route) -> SourcedValue:
    """Return the canonical duration that `route` sends, or an unset value."""
    for name, value in get_fields(route).items():
        return SourcedValue(decode_field(name, value), route.get_source(name))
    return SourcedValue()
