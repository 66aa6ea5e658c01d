"""Classify a stored message by its shape: the few values that say what it does in a turn."""

import json
import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from profman.usage.turns import CONNECTION_FAILED, Failure, Outcome

ORDINARY_OPENING = "text"
"""Replaces the opening of a message that starts like none of `KNOWN_OPENINGS`."""

_SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_CONTINUATION_OPENINGS = (
    *_SUMMARY_OPENINGS,
    "[System: ",
    "[STILL IN PROGRESS",
    "[Your active task list",
    "Continue from the compressed",
    "You just executed tool calls",
    "Your previous turn indicated a tool",
)
"""The messages that Hermes writes in the user's role, so that the current turn continues."""
_NOTIFICATION_OPENINGS = ("[IMPORTANT: Background process", "[ASYNC DELEGATION")
_TURN_LIMIT_OPENING = "You've reached the maximum number"
_EMPTY_REPLIES = ("", "(empty)")
KNOWN_OPENINGS = (
    *_CONTINUATION_OPENINGS,
    *_NOTIFICATION_OPENINGS,
    _TURN_LIMIT_OPENING,
    *_EMPTY_REPLIES,
)

_USER_DISPLAY_KINDS = ("", "skill_invocation")
_CONTINUATION_DISPLAY_KINDS = ("steer", "model_switch", "personality_switch")
_COMPLETE_FINISH_REASONS = ("", "stop", "end_turn", "stop_sequence")
_FAILURE_BY_FINISH_REASON = {
    "length": Failure("truncated"),
    "content_filter": Failure("error", "content_policy_blocked"),
    "error": Failure("error"),
}
_FAILURE_BY_CODE = {
    "truncated": Failure("truncated"),
    "empty_response": Failure("empty"),
    "timeout": Failure("timeout"),
}
_ERROR_CODE = re.compile("[a-z_]{1,40}")


class Effect(Enum):
    """What a message does to the turn before it."""

    NONE = auto()
    STARTS_TURN = auto()
    STARTS_OTHER_RUN = auto()
    """The agent starts to work on something that the user did not send."""
    REPLIES = auto()
    CALLS_TOOLS = auto()
    CLOSES_IF_OPEN = auto()
    """A text that Hermes wrote itself: the answer of an open turn, or a notice after the turn."""


class MessageKind(NamedTuple):
    """The effect of a message, and the outcome of a turn that ends with it."""

    effect: Effect
    outcome: Outcome = "unknown"
    failure: Failure | None = None
    is_summary: bool = False


class Shape(NamedTuple):
    """The values that a shape joins with `|`. A false flag is an empty string."""

    role: str
    finish_reason: str
    display_kind: str
    is_copy: str
    has_summary: str
    is_from_platform: str
    text: str
    """The metadata of a failed turn, or else the opening of the message."""


@lru_cache(maxsize=1024)
def classify_message(shape_text: str) -> MessageKind:
    """Return the kind of the messages whose shape is `shape_text`."""
    shape = Shape(*shape_text.split("|", len(Shape._fields) - 1))
    is_summary = bool(shape.has_summary) or shape.text.startswith(_SUMMARY_OPENINGS)
    # A summary can be merged into a new message of the user.
    if shape.is_copy or (is_summary and not shape.is_from_platform):
        kind = MessageKind(Effect.NONE)
    elif shape.text.startswith(_TURN_LIMIT_OPENING) and shape.role == "user":
        kind = _build_failed_reply(Failure("turn_limit"))
    elif shape.role == "user":
        kind = MessageKind(_get_user_effect(shape, is_summary))
    else:
        kind = _classify_reply(shape)
    return kind._replace(is_summary=is_summary)


def _get_user_effect(shape: Shape, is_summary: bool) -> Effect:
    is_continuation = shape.text.startswith(_CONTINUATION_OPENINGS) and not is_summary
    if is_continuation or shape.display_kind in _CONTINUATION_DISPLAY_KINDS:
        return Effect.NONE
    is_notification = shape.text.startswith(_NOTIFICATION_OPENINGS)
    if is_notification or shape.display_kind not in _USER_DISPLAY_KINDS:
        return Effect.STARTS_OTHER_RUN
    return Effect.STARTS_TURN


def _classify_reply(shape: Shape) -> MessageKind:
    if shape.display_kind == "failed_turn":
        return _build_failed_reply(_parse_failure(shape.text))
    if shape.finish_reason == "tool_calls":
        return MessageKind(Effect.CALLS_TOOLS)
    if shape.finish_reason == "interrupted":
        return MessageKind(Effect.REPLIES, "interrupted")
    if shape.finish_reason not in _COMPLETE_FINISH_REASONS:
        return _build_failed_reply(_FAILURE_BY_FINISH_REASON.get(shape.finish_reason))
    if shape.text in _EMPTY_REPLIES:
        return _build_failed_reply(Failure("empty"))
    effect = Effect.REPLIES if shape.finish_reason else Effect.CLOSES_IF_OPEN
    return MessageKind(effect, "completed")


def _build_failed_reply(failure: Failure | None) -> MessageKind:
    return MessageKind(Effect.REPLIES, failure.kind if failure else "unknown", failure)


def _parse_failure(error_metadata: str) -> Failure | None:
    """Return the failure in the metadata of a `failed_turn` message, or None if it has no code."""
    try:
        metadata = json.loads(error_metadata)
        code = metadata["error_surface"]["code"]
        is_valid = _ERROR_CODE.fullmatch(code)
    except ValueError, LookupError, TypeError:
        return None
    if not is_valid:
        return None
    # Hermes gives the code `timeout` to every connection error, even if the server is down.
    if code == "timeout" and not re.search("(?i)timed? ?out|stale", str(metadata.get("error"))):
        return Failure("error", CONNECTION_FAILED)
    return _FAILURE_BY_CODE.get(code) or Failure("error", code)
