"""Commonly set keys that Hermes ignores, each with the key or flag that has the intended effect."""

from profman.hermes.rules import IgnoredKey

_ENTRY_BODY = "extra_body of a provider entry"
_TOKEN_LIMITS = r"(agent\.|delegation\.)?max_tokens|model\.num_predict"
_COMMON_KEYS = {
    r"model\.(request_)?timeout(_seconds)?": IgnoredKey("providers.custom.request_timeout_seconds"),
    r"(model\.)?reasoning_effort": IgnoredKey(
        "agent.reasoning_effort", "effort", is_misplaced=True
    ),
    r"model\.max_turns": IgnoredKey("agent.max_turns", "max_turns", is_misplaced=True),
    r"delegation\.max_turns": IgnoredKey("delegation.max_iterations", "max_turns"),
    r"model\.keep_alive": IgnoredKey(_ENTRY_BODY, "keep_alive"),
    r"model\.options": IgnoredKey(_ENTRY_BODY),
    r"model\.extra_body": IgnoredKey(_ENTRY_BODY, is_misplaced=True),
    r"model\.(max_context_tokens|num_ctx|context_window)": IgnoredKey("model.context_length"),
    r"delegation\.(context_length|ollama_num_ctx)": IgnoredKey(
        "a provider entry's models.NAME.context_length", is_misplaced=True
    ),
    r"delegation\.(api_)?key_env": IgnoredKey("delegation.api_key: ${VARIABLE}"),
    r"mcp\.[^.]+": IgnoredKey("mcp_servers", is_misplaced=True),
    r"(model|agent)\.repetition_penalty": IgnoredKey(_ENTRY_BODY),
    r"delegate": IgnoredKey("delegation"),
    r"disabled_toolsets": IgnoredKey("agent.disabled_toolsets", is_misplaced=True),
    r"personality": IgnoredKey("SOUL.md"),
    r"auxiliary\.default": IgnoredKey("auxiliary.TASK.model"),
    r"compression\.summary_(model|provider|base_url)": IgnoredKey("auxiliary.compression"),
    r"context_compression": IgnoredKey("compression.threshold"),
    r"tools\.(file_ops|memory_read|memory_write)": IgnoredKey("platform_toolsets"),
}
BASELINE_KEYS = {_TOKEN_LIMITS: IgnoredKey(setting_name="max_tokens"), **_COMMON_KEYS}
LEGACY_KEYS = {_TOKEN_LIMITS: IgnoredKey("model.max_tokens", "max_tokens"), **_COMMON_KEYS}
