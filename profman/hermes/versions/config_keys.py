"""Hermes's config keys with their types.

Most come from a real Hermes's defaults. The rows here add the keys that have no default, and state
the types and ranges that a default cannot show.
"""

import re
from collections.abc import Callable
from typing import Any

from profman.hermes.config_schema import ANY_NAME, UNBOUNDED, KeySchema, is_unlimited
from profman.hermes.effort import EFFORTS
from profman.hermes.providers import API_MODE_ALIASES, API_MODES
from profman.hermes.rules import Tables

_Row = tuple[Any, ...]
"""The positional arguments of `KeySchema`: kind, choices, minimum, maximum, is_inferred, is_open."""
_TEXT = ("text",)
_BOOLEAN = ("boolean",)
_LIST = ("list",)
_ANY = ("any",)
_OPEN: _Row = ("section", (), None, None, False, True)
_COUNT = ("integer", (), 1, UNBOUNDED)
_SECONDS = ("number", (), 0, UNBOUNDED)
_FRACTION = ("number", (), 0, 1)
_EFFORT = ("text", EFFORTS)
_MODE = ("text", API_MODES)
_BUILT_IN_VALUES = {
    "display.busy_input_mode": "interrupt queue steer",
    "display.resume_display": "full minimal off",
    "human_delay.mode": "off natural custom typing fixed",
    "logging.level": "debug info warning warn error critical",
    "terminal.backend": "local docker ssh modal daytona singularity vercel_sandbox",
    "terminal.modal_mode": "auto direct managed sandbox function",
    "updates.non_interactive_local_changes": "stash discard",
}
"""Another value is a warning, since a plugin or a newer Hermes may accept it."""
_SUGGESTED_VALUES = {
    "agent.service_tier": "normal default standard fast priority auto cold flex off none on",
    "context.engine": "compressor default",
    "dashboard.theme": "default midnight ember mono cyberpunk rose",
    "display.skin": "default ares mono slate daylight poseidon sisyphus charizard",
    "memory.provider": "builtin honcho mem0 hindsight holographic openviking retaindb supermemory",
    "stt.elevenlabs.model_id": "scribe_v1 scribe_v2",
    "stt.provider": "local local_command groq openai mistral xai elevenlabs deepinfra",
    "tts.provider": "edge elevenlabs openai xai minimax mistral gemini neutts kittentts piper",
}
"""The user may define more names, so only a near miss is reported."""
_EFFORT_KEYS = (
    "agent.reasoning_effort",
    "agent.reasoning_overrides.*",
    "delegation.reasoning_effort",
)
_ENTRY_PREFIXES = ("providers.*.", "custom_providers.*.")


def _build_rows(row: _Row, names: str, prefix: str = "") -> dict[str, _Row]:
    """Map each of the space-separated `names`, with `prefix` prepended, to `row`."""
    return dict.fromkeys((prefix + name for name in names.split()), row)


def _build_endpoint_rows(prefix: str) -> dict[str, _Row]:
    return _build_rows(_TEXT, "provider model base_url api_key", prefix) | {
        f"{prefix}api_mode": _MODE
    }


def _build_extra_body_rows(prefix: str) -> dict[str, _Row]:
    return {
        f"{prefix}extra_body": _OPEN,
        f"{prefix}extra_body.temperature": ("number", (), 0, 2),
        f"{prefix}extra_body.top_p": _FRACTION,
        f"{prefix}extra_body.max_tokens": ("integer",),
    }


def _build_entry_rows(prefix: str) -> dict[str, _Row]:
    return {
        **_build_endpoint_rows(prefix),
        **_build_extra_body_rows(prefix),
        **_build_rows(_TEXT, "name api url default_model key_env api_key_env ssl_ca_cert", prefix),
        **_build_rows(_COUNT, "context_length max_tokens max_output_tokens", prefix),
        **_build_rows(
            _SECONDS, "request_timeout_seconds stale_timeout_seconds rate_limit_delay", prefix
        ),
        **_build_rows(_BOOLEAN, "enabled discover_models", prefix),
        **_build_rows(
            _ANY, "ssl_verify models models.* apiKey baseUrl apiMode keyEnv defaultModel", prefix
        ),
        **_build_rows(_SECONDS, "timeout_seconds stale_timeout_seconds", f"{prefix}models.*."),
        f"{prefix}models.*.context_length": _COUNT,
        f"{prefix}transport": _TEXT,
        f"{prefix}extra_headers.*": _TEXT,
    }


def _build_explicit_rows() -> dict[str, _Row]:
    return {
        "model": _ANY,
        **_build_endpoint_rows("model."),
        **_build_rows(
            _TEXT, "default name api api_base key_env auth_mode openai_runtime", "model."
        ),
        **_build_rows(_COUNT, "context_length max_tokens ollama_num_ctx", "model."),
        **_build_rows(_BOOLEAN, "supports_vision persist_switch_by_default", "model."),
        **_build_rows(_OPEN, "aliases entra", "model."),
        **_build_rows(_TEXT, "default_headers.* extra_headers.*", "model."),
        "model.lmstudio_load_mode": ("text", ("explicit", "jit")),
        **_build_rows(_TEXT, "provider base_url api_base unauthorized_dm_behavior"),
        **_build_rows(_COUNT, "context_length max_turns agent.max_turns delegation.max_iterations"),
        **_build_rows(_COUNT, "terminal.timeout delegation.max_concurrent_children"),
        **dict.fromkeys((*_EFFORT_KEYS, "auxiliary.*.reasoning_effort"), _EFFORT),
        **_build_endpoint_rows("delegation."),
        **_build_entry_rows("providers.*."),
        **_build_rows(
            _LIST, "custom_providers toolsets agent.disabled_toolsets platform_toolsets.*"
        ),
        **_build_entry_rows("custom_providers.*."),
        "fallback_providers": _LIST,
        **_build_endpoint_rows("fallback_providers.*."),
        **_build_rows(_TEXT, "key_env api_key_env", "fallback_providers.*."),
        "fallback_model": _ANY,
        **_build_endpoint_rows("fallback_model."),
        **_build_endpoint_rows("auxiliary.*."),
        **_build_extra_body_rows("auxiliary.*."),
        **_build_rows(_TEXT, "key_env api_key_env", "auxiliary.*."),
        "auxiliary.*.timeout": _SECONDS,
        "auxiliary.*.context_length": _COUNT,
        "auxiliary.*.fallback_chain": _LIST,
        **_build_rows(_FRACTION, "compression.threshold compression.target_ratio"),
        "cron.output_retention": ("integer",),
        "kanban.max_in_progress": _COUNT,
        "approvals.mode": ("text", ("manual", "smart", "off")),
        "timezone": ("zone",),
        "hooks": _OPEN,
        **_build_rows(
            _TEXT, "agent.system_prompt agent.prefill_messages_file browser.cloud_provider"
        ),
        **_build_rows(
            _ANY, "tool_use_enforcement verify_on_stop intent_ack_continuation", "agent."
        ),
        **_build_rows(
            _TEXT, "ssh_host ssh_user ssh_key sandbox_dir env_type sudo_password", "terminal."
        ),
        **_build_rows(_COUNT, "terminal.ssh_port terminal.lifetime_seconds code_execution.timeout"),
        **_build_rows(
            _BOOLEAN, "docker_persist_across_processes docker_orphan_reaper", "terminal."
        ),
        **_build_rows(("integer", (), 0), "memory.nudge_interval skills.creation_nudge_interval"),
        **_build_rows(
            ("integer", (), 0), "code_execution.max_tool_calls session_reset.idle_minutes"
        ),
        "session_reset": _OPEN,
        "session_reset.at_hour": ("integer", (), 0, 23),
        **_build_rows(_TEXT, "session_reset.mode display.tool_progress dashboard.font"),
        **_build_rows(_TEXT, "display.background_process_notifications"),
        **_build_rows(
            _BOOLEAN, "busy_ack_detail cleanup_progress long_running_notifications", "display."
        ),
        **_build_rows(_BOOLEAN, "agent.verbose browser.use_gateway web.use_gateway worktree"),
        **_build_rows(_BOOLEAN, "group_sessions_per_user thread_sessions_per_user require_mention"),
        **_build_rows(_BOOLEAN, "always_log_local filter_silence_narration stt_echo_transcripts"),
        **_build_rows(_ANY, "multiplex_profiles profile_routes reset_triggers"),
        **_build_rows(
            _LIST, "skills.disabled plugins.enabled plugins.disabled known_plugin_toolsets.*"
        ),
        **_build_rows(_OPEN, "agent.personalities skills.config skills.platform_disabled plugins"),
        **_build_rows(_OPEN, "image_gen video_gen display.platforms display.platforms.* gateway"),
        **_build_rows(_OPEN, "moa.presets moa.presets.default tts stt model_aliases clarify"),
        **_build_rows(_OPEN, "platforms.* mcp_servers.*"),
        **_build_rows(_BOOLEAN, "platforms.*.enabled mcp_servers.*.enabled"),
        **_build_rows(_TEXT, "command url headers.* env.*", "mcp_servers.*."),
        "mcp_servers.*.args": _LIST,
    }


_KINDS = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "text",
    list: "list",
    dict: "section",
}
_MAY_BE_FRACTIONAL = re.compile(r"timeout|seconds|interval|hours|cpu|pct|_s$")


def create_key_tree(tables: Tables, *, is_legacy: bool) -> KeySchema:
    """Return the root of the config schema, built from `tables` and the rows of this module."""
    root = KeySchema("section")
    rows = _build_explicit_rows() | dict.fromkeys(tables["platforms"], _OPEN)
    if not is_legacy:
        rows |= {f"{entry}key_cmd": _TEXT for entry in _ENTRY_PREFIXES}
        rows |= {f"{entry}capabilities": _OPEN for entry in _ENTRY_PREFIXES}
    for path, row in rows.items():
        parent, name = _get_or_create_parent(root, path)
        previous = parent.children.get(name)
        parent.children[name] = KeySchema(*row)
        parent.children[name].children = previous.children if previous else {}
    for path, default in tables["defaults"].items():
        _add_default(root, path, default)
    for path in (*tables.get("computed", {}), *tables.get("runtime_keys", {})):
        parent, name = _get_or_create_parent(root, path)
        parent.children.setdefault(name, KeySchema("any"))
    for task in tables.get("plugin_tasks", {}):
        _get_or_create_parent(root, f"auxiliary.{task}.provider")
    _add_choices(root, tables)
    for path, accepts in _get_alternative_validators(is_legacy).items():
        _get_or_create_key(root, path).alternative_validator = accepts
    root.children["model"].is_closed = True
    del root.children["auxiliary"].children[ANY_NAME]  # each real task has a copy of its keys
    for path, samples in tables.get("documented", {}).items():
        _add_documented_key(root, path, samples)
    for name in tables.get("open_sections", {}):
        root.children.setdefault(name, KeySchema("any")).is_open = True
    return root


def _add_default(root: KeySchema, path: str, default: Any) -> None:
    parent, name = _get_or_create_parent(root, path)
    kind = _KINDS.get(type(default), "any")
    if kind == "integer" and _MAY_BE_FRACTIONAL.search(name):
        kind = "number"
    key = parent.children.setdefault(
        name, KeySchema(kind, is_inferred=True, is_open=kind == "section")
    )
    key.default = default


def _add_choices(root: KeySchema, tables: Tables) -> None:
    for path, names in (_BUILT_IN_VALUES | _SUGGESTED_VALUES).items():
        key = _get_or_create_key(root, path)
        key.known_values = tuple(names.split())
        key.lists_all_built_in_values = path in _BUILT_IN_VALUES
    for path, values in tables.get("suggested_choices", {}).items():
        if root.lookup_exact_key(tuple(path.split("."))) is None:
            continue
        key = _get_or_create_key(root, path)
        if key.choices:
            key.other_values += tuple(values)
        else:
            key.known_values = tuple(dict.fromkeys([*key.known_values, *values]))
    for path, values in tables.get("built_in_choices", {}).items():
        if path in _EFFORT_KEYS:
            for effort_path in _EFFORT_KEYS:
                _get_or_create_key(root, effort_path).other_values += tuple(values)
        else:
            _get_or_create_key(root, path).known_values = tuple(values)
    for path, values in tables.get("choices", {}).items():
        _get_or_create_key(root, path).choices = tuple(values)
    _get_or_create_key(root, "terminal.backend").other_values += tuple(
        tables.get("plugin_names", {})
    )


def _add_documented_key(root: KeySchema, path: str, samples: list[Any]) -> None:
    """Extend the schema to accept `path` and its `samples`, preserving existing definitions."""
    key = root
    names = tuple(path.split("."))
    for index, name in enumerate(names):
        child = key.children.get(name) or key.children.get(ANY_NAME)
        if child is None:
            if key.get_child(name) or _is_documentation_error(root, key, names[index:], samples):
                return
            if key.kind not in ("section", "any"):
                key.other_types += (dict,)
            child = key.children[name] = KeySchema("any", is_only_documented=True)
        key = child
    if path == "terminal.backend":
        return  # the examples include the backends of plugins
    for sample in samples:
        if key.choices or key.known_values or isinstance(sample, str | int):
            key.other_values += (sample,)
        else:
            key.other_types += (type(sample),)


def _is_documentation_error(
    root: KeySchema, parent: KeySchema, names: tuple[str, ...], samples: list[Any]
) -> bool:
    """Return whether the manual's `names` under `parent` do not denote a config key."""
    if names[0] == ANY_NAME or parent is root.children["auxiliary"]:  # a task that was removed
        return True
    if parent is root or (samples and len(names) == 1):
        return False
    is_misindented_section = root.lookup_exact_key(names[:1]) and root.lookup_key(names)
    return bool(is_misindented_section)


def _get_alternative_validators(is_legacy: bool) -> dict[str, Callable[[Any], bool]]:
    forms: dict[str, Callable[[Any], bool]] = {"fallback_providers": _is_mapping}
    if not is_legacy:
        forms |= dict.fromkeys(("agent.max_turns", "max_turns"), is_unlimited)
        forms |= dict.fromkeys(("model.default", *_EFFORT_KEYS), _is_mapping)
        prefixes = ("model.", "delegation.", *_ENTRY_PREFIXES)
        forms |= {f"{prefix}api_mode": _is_api_mode_alias for prefix in prefixes}
    return forms


def _is_mapping(value: Any) -> bool:
    return isinstance(value, dict)


def _is_api_mode_alias(value: Any) -> bool:
    return str(value).lower() in API_MODE_ALIASES


def _get_or_create_key(root: KeySchema, path: str) -> KeySchema:
    """Return the key at the dotted `path`, creating it as a text key if it is missing."""
    parent, name = _get_or_create_parent(root, path)
    return parent.children.setdefault(name, KeySchema("text"))


def _get_or_create_parent(root: KeySchema, path: str) -> tuple[KeySchema, str]:
    """Return the parent key and the last name of the dotted `path`, creating missing sections."""
    *parents, name = path.split(".")
    for parent in parents:
        if parent not in root.children:
            # A named auxiliary task starts with a copy of the wildcard task's keys.
            shared = root.children.get(ANY_NAME, KeySchema("section")).children
            copies = {name: KeySchema(**vars(key)) for name, key in shared.items()}
            root.children[parent] = KeySchema("section", children=copies, is_open=root.is_open)
        root = root.children[parent]
    return root, name
