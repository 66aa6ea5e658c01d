"""Estimate the token count of each part of Hermes's first request."""

import json
from typing import Any, NamedTuple

from profman.hermes import deferral, soul, toolsets
from profman.hermes.prefix import PromptPrefix
from profman.hermes.route import DELEGATE, Route
from profman.hermes.settings import Settings

CHARACTERS_PER_TOKEN = 4.5
DEFAULT_PROMPT_TOKENS = 12_000
"""The token count of the first request with Hermes's default toolsets."""

# The labels of the parts that are not toolsets.
BASE_PROMPT = "Hermes's own text"
GUIDANCE = "guidance for the model family"
PERSONA = "persona"
SKILLS = "skill index"
MEMORIES = "memories"
REMAINDER = "other text and tools"

_UNMEASURED_TOOL_CHARACTERS = 1200
_DEFERRED_TOOL_CHARACTERS = 90
_SKILL_LINE_CHARACTERS = 90
_SKILLS_HEADING_CHARACTERS = 1500
_BUNDLED_SKILL_COUNT = 43
_USER_MESSAGE_CHARACTERS = 200
_PARENT_ONLY_TOOLSETS = ("delegation", "clarify", "memory", "code_execution", "cronjob")
_GUIDED_FAMILIES = {
    "tool_use_enforcement": "gpt codex gemini gemma grok glm qwen deepseek muse",
    "execution_guidance": "gpt codex grok deepseek kimi qwen glm minimax mimo mistral muse",
}
"""By key of `agent`: Hermes adds that block by default if a model's name has one of the words."""
_LEGACY_GUIDED_FAMILIES = _GUIDED_FAMILIES | {"execution_guidance": "gpt codex grok"}


class PromptAssets(NamedTuple):
    """What a profile's directory adds to the prompt."""

    skill_count: int = 0
    memory_characters: int = 0
    awaits_bundled_skills: bool = False
    """Whether Hermes will copy its bundled skills to the profile on first use."""
    prefix: PromptPrefix | None = None
    """The real start of the profile's first request, if it is known."""


def estimate_token_count(characters: float) -> int:
    return round(characters / CHARACTERS_PER_TOKEN)


def count_request_characters(body: dict[str, Any]) -> int:
    """Return the character count of the messages and tools in the chat request `body`."""
    message_size = sum(len(str(message.get("content"))) for message in body.get("messages", ()))
    tool_size = sum(len(json.dumps(tool, ensure_ascii=False)) for tool in body.get("tools", ()))
    return message_size + tool_size


def estimate_prefix_tokens(prefix: PromptPrefix) -> int:
    return estimate_token_count(count_request_characters(prefix._asdict()))


def estimate_toolset_tokens(settings: Settings, names: list[str]) -> dict[str, int | None]:
    """Return the estimated token count of each toolset in `names`.

    The count is None for an MCP server or a plugin, whose tools are known only at run time.
    """
    deferred_tools = set(deferral.list_deferred_tools(settings))
    token_counts: dict[str, int | None] = dict.fromkeys(names)
    for name in names:
        if settings.rules.toolsets.get(name):
            characters = _count_toolset_characters(settings, name, deferred_tools)
            token_counts[name] = estimate_token_count(characters)
    return token_counts


def list_uncounted_sources(settings: Settings, assets: PromptAssets) -> tuple[str, ...]:
    """Return the MCP servers and enabled plugins that `estimate_prompt_parts` does not count."""
    if settings.standalone or (assets.prefix and not assets.prefix.omitted):
        return ()
    sources = [f"MCP server {name}" for name in toolsets.list_enabled_mcp_servers(settings)]
    disabled_plugins = toolsets.parse_names(settings.get_value("plugins", "disabled").value)
    for name in toolsets.parse_names(settings.get_value("plugins", "enabled").value):
        if name not in disabled_plugins:
            sources.append(f"plugin {name}")
    return tuple(sources)


def estimate_prompt_parts(
    settings: Settings, route: Route, persona: str, assets: PromptAssets
) -> dict[str, int]:
    """Return the estimated token count of each part of the first request on `route`.

    If `assets` has the real prefix, the part `REMAINDER` corrects the sum to its size.
    """
    if settings.standalone:
        return {PERSONA: estimate_token_count(len(persona) + _USER_MESSAGE_CHARACTERS)}
    toolset_names = toolsets.list_enabled_toolsets(settings)
    if route.slot.owner == DELEGATE:
        toolset_names = [name for name in toolset_names if name not in _PARENT_ONLY_TOOLSETS]
    characters = {BASE_PROMPT: _count_base_characters(settings, toolset_names)}
    if toolset_names:
        characters[GUIDANCE] = _count_guidance_characters(settings, route.model)
    if "skills" in toolset_names:
        characters[SKILLS] = _count_skill_index_characters(settings, assets)
    if route.slot.owner != DELEGATE:
        persona_characters = min(len(persona), soul.get_character_limit(route.context))
        system_prompt = settings.get_value("agent", "system_prompt").text
        characters[PERSONA] = persona_characters + len(system_prompt)
        if settings.get_value("memory", "memory_enabled").value is not False:
            characters[MEMORIES] = assets.memory_characters
    token_counts = {part: estimate_token_count(count) for part, count in characters.items()}
    for name, token_count in estimate_toolset_tokens(settings, toolset_names).items():
        token_counts[name] = token_count or 0
    if assets.prefix and route.slot.owner != DELEGATE:
        token_counts[REMAINDER] = estimate_prefix_tokens(assets.prefix) - sum(token_counts.values())
    return token_counts


def _count_toolset_characters(settings: Settings, name: str, deferred_tools: set[str]) -> int:
    sizes = settings.rules.prompt_sizes
    tools = settings.rules.toolsets[name]
    characters = 0
    for tool in tools:
        size = sizes["tools"].get(tool, _UNMEASURED_TOOL_CHARACTERS)
        characters += min(size, _DEFERRED_TOOL_CHARACTERS) if tool in deferred_tools else size
    if not deferred_tools.issuperset(tools):
        characters += sizes["toolset_text"].get(name, 0)
    return characters


def _count_base_characters(settings: Settings, toolset_names: list[str]) -> int:
    sizes = settings.rules.prompt_sizes["text"]
    characters = sizes["with no tools"]
    if toolset_names:
        characters += sizes["with any tool"]
    tools = toolsets.collect_tools(settings, toolset_names)
    if not tools.isdisjoint(deferral.list_deferred_tools(settings)):
        characters += sizes["tool_search"]
    return characters


def _count_guidance_characters(settings: Settings, model: str) -> int:
    is_legacy = settings.rules.is_legacy
    characters = 0
    for key, families in (_LEGACY_GUIDED_FAMILIES if is_legacy else _GUIDED_FAMILIES).items():
        # In 0.19, one key controls both blocks.
        value = settings.get_value("agent", "tool_use_enforcement" if is_legacy else key).value
        if _is_guidance_enabled(value, model, families.split()):
            characters += settings.rules.prompt_sizes["text"][key]
    return characters


def _is_guidance_enabled(value: object, model: str, default_families: list[str]) -> bool:
    """Return whether the config `value`, a switch or a list of families, applies to `model`."""
    word = str(value).lower()
    if word in ("true", "always", "yes", "on"):
        return True
    if word in ("false", "never", "no", "off"):
        return False
    families = toolsets.parse_names(value) if isinstance(value, list) else default_families
    return any(family.lower() in model.lower() for family in families)


def _count_skill_index_characters(settings: Settings, assets: PromptAssets) -> int:
    skill_count = assets.skill_count
    if assets.awaits_bundled_skills and not settings.rules.is_legacy:
        skill_count = max(skill_count, _BUNDLED_SKILL_COUNT)
    skill_tools = toolsets.collect_tools(settings, ["skills"])
    if not skill_count or skill_tools.issubset(deferral.list_deferred_tools(settings)):
        return 0
    return _SKILLS_HEADING_CHARACTERS + skill_count * _SKILL_LINE_CHARACTERS
