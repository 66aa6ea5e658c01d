"""The `--json` format: the fields of each result type, and their conversion to JSON data."""

import dataclasses
import math
from typing import Any

from profman.findings import Report

_TURN_STATS_FIELDS = (
    "turn_count",
    "truncated_count",
    "empty_count",
    "timeout_count",
    "error_count",
    "turn_limit_count",
    "interrupted_count",
    "unknown_count",
    "compression_count",
    "logged_count",
    "fallback_count",
    "median_first_token_seconds",
)
# A key is the name under which `profman` exports a type, or `DemoResult`. Each field is an attribute of
# that type with the same name. Keys are names because importing every type slows quick commands.
JSON_FIELDS: dict[str, tuple[str, ...]] = {
    "Answer": (
        "findings",
        "answer",
        "thinking",
        "status",
        "salvaged",
        "turns",
        "tool_calls",
        "prompt_tokens",
        "completion_tokens",
    ),
    "Calibration": (
        "findings",
        "tasks",
        "traps",
        "max_tokens",
        "timeout",
        "verdict",
        "speed",
        "changes",
        "applied",
        "saved",
    ),
    "Candidate": (
        "name",
        "model",
        "passed",
        "runs",
        "blank",
        "looping",
        "ran_out",
        "thinking_tokens",
        "seconds",
        "memory",
        "tasks",
        "complete",
        "earlier",
        "switch",
    ),
    "Change": ("profile", "key", "old", "new"),
    "ChangeStats": ("number", "time", "summary", "turn_count", "failure_count"),
    "Changed": (
        "findings",
        "profiles",
        "changes",
        "verified",
        "speed",
        "models",
        "saved",
        "dry_run",
    ),
    "Checked": (
        "findings",
        "profiles",
        "verified",
        "speed",
        "changes",
        "offline",
        "dry_run",
        "fail_on",
    ),
    "Comparison": ("findings", "profile", "candidates", "clear"),
    "ConfigValue": ("findings", "key", "value", "source"),
    "DayStats": ("date", "turn_count", "failure_count"),
    "DemoResult": ("findings", "simulated", "commands"),
    "DelegationTarget": ("name", "description", "default", "model", "provider", "base_url"),
    "Diagnosis": ("findings", "steps", "verdict", "cause", "fix", "speed"),
    "Difference": ("findings", "changes"),
    "Earlier": ("time", "passed", "runs", "seconds", "changed"),
    "Exported": ("findings", "path", "profiles", "files", "variables", "dry_run"),
    "Finding": ("code", "level", "message", "fix", "profile", "slot"),
    "History": ("findings", "records"),
    "Item": ("name", "description", "path", "own"),
    "Items": ("findings", "items"),
    "Measurement": ("task", "tokens", "seconds", "outcome", "ran_out_at", "runs", "failures"),
    "ModelRow": (
        "name",
        "server",
        "base_url",
        "thinks",
        "tools",
        "trained",
        "served",
        "hermes",
        "reason",
        "size",
        "loaded",
        "used_by",
    ),
    "Models": ("findings", "models"),
    "PersonaView": ("findings", "name", "text"),
    "PresetView": ("findings", "name", "path", "values"),
    "ProfileRow": (
        "name",
        "active",
        "runtime",
        "model",
        "provider",
        "base_url",
        "preset",
        "delegate",
        "tuning_lost",
        "display_name",
    ),
    "ProfileStats": ("name", *_TURN_STATS_FIELDS, "slots", "tasks", "days", "changes"),
    "Profiles": ("findings", "profiles"),
    "Pruned": ("findings", "models", "removed"),
    "Record": (
        "number",
        "time",
        "summary",
        "profiles",
        "models",
        "undoes",
        "redoes",
        "undone",
        "changes",
    ),
    "Report": ("findings",),
    "RouteView": (
        "model",
        "provider",
        "base_url",
        "check_url",
        "api_key",
        "api_mode",
        "request",
        "one_shot_request",
        "context",
        "compress_at",
        "timeout",
        "max_turns",
        "sources",
    ),
    "Shown": (
        "findings",
        "name",
        "path",
        "runtime",
        "hermes",
        "preset",
        "persona",
        "delegate_to",
        "delegation_backend",
        "delegation_targets",
        "toolsets",
        "prompt_tokens",
        "routes",
    ),
    "SlotStats": (
        "slot",
        "model",
        *_TURN_STATS_FIELDS,
        "max_first_token_seconds",
        "median_thinking_tokens",
        "max_thinking_tokens",
        "median_prompt_tokens",
        "max_prompt_tokens",
        "context",
    ),
    "Speed": (
        "profile",
        "slot",
        "prompt_tokens",
        "read_rate",
        "write_rate",
        "first_turn_seconds",
        "uncounted",
    ),
    "Stats": ("findings", "since", "profiles"),
    "Step": ("question", "status", "detail"),
    "TaskStats": ("task", "model", "request_count"),
    "Unused": ("name", "base_url"),
    "Warmed": ("findings", "prompt_tokens", "seconds", "profiles"),
    "WarmedProfile": (
        "name",
        "model",
        "interface",
        "directory",
        "origin",
        "prompt_tokens",
        "seconds",
        "cached_seconds",
        "cached_tokens",
        "cached",
        "idle_seconds",
        "stays_loaded",
    ),
    "Written": ("findings", "text", "path", "variables", "dry_run"),
}


def serialize_report(report: Report) -> dict[str, Any]:
    """Return the object that `--json` prints for `report`."""
    return {"ok": report.ok, **to_json_data(report)}


def to_json_data(value: Any) -> Any:
    """Return `value` as JSON data. A scalar that JSON lacks, such as a date, becomes a string.

    Raises `TypeError` for a dataclass that is not in `JSON_FIELDS`.
    """
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, dict):
        return {str(key): to_json_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_data(item) for item in value]
    if not dataclasses.is_dataclass(value):
        return str(value)
    type_name = type(value).__name__
    if type_name not in JSON_FIELDS:
        raise TypeError(f"JSON_FIELDS has no entry for the type {type_name}.")
    return {name: to_json_data(getattr(value, name)) for name in JSON_FIELDS[type_name]}
