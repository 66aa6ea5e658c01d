"""List the changes that would shorten a profile's first request, each with its cost."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from profman.findings import KeyPath
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import keypath
from profman.hermes import deferral, prompt, toolsets
from profman.hermes.prompt import PromptAssets
from profman.hermes.route import DELEGATE, MAIN
from profman.profile import Profile


class PromptReduction(NamedTuple):
    """A change that removes `token_count` tokens from the prompt."""

    description: str
    cost: str
    """A clause that says what the user loses."""
    fix: str
    token_count: int


def list_prompt_reductions(profile: Profile, assets: PromptAssets) -> list[PromptReduction]:
    """Return the reductions for the main route of `profile`, the largest first."""
    assets = assets._replace(prefix=None)
    tokens_by_part = _estimate_parts(profile, assets, {})
    reductions = [
        PromptReduction(
            "Removing the skills",
            "the model loses them",
            "Remove the skills that this profile does not need.",
            tokens_by_part.get(prompt.SKILLS, 0),
        ),
        PromptReduction(
            "A short persona",
            "the model gets fewer instructions",
            build_fix(Operation.PERSONA_EDIT, profile=profile.name),
            tokens_by_part.get(prompt.PERSONA, 0),
        ),
    ]
    for reduction, changes in _iter_config_changes(profile):
        remaining_tokens = sum(_estimate_parts(profile, assets, changes).values())
        removed_tokens = sum(tokens_by_part.values()) - remaining_tokens
        reductions.append(reduction._replace(token_count=removed_tokens))
    return sorted(reductions, key=lambda reduction: -reduction.token_count)


def _iter_config_changes(profile: Profile) -> Iterator[tuple[PromptReduction, dict[KeyPath, Any]]]:
    """Yield each reduction that is a config change, without its token count, and that change."""
    settings = profile.settings
    if settings.standalone:
        return
    route = profile.routes[MAIN]
    has_delegate = DELEGATE in profile.routes

    def build_reduction(option_value: str, cost: str) -> PromptReduction:
        fix = route.build_fix(toolsets=option_value)
        return PromptReduction(f"`--toolsets {option_value}`", cost, fix, 0)

    lean = toolsets.parse_toolsets_option(settings, "lean", has_delegate=has_delegate)
    if set(toolsets.list_enabled_toolsets(settings)) <= set(lean):
        none = toolsets.parse_toolsets_option(settings, "none", has_delegate=has_delegate)
        yield build_reduction("none", "the model has no tools"), {toolsets.CLI: none}
    else:
        cost = "the model loses MCP servers and all but the file and shell tools"
        yield build_reduction("lean", cost), {toolsets.CLI: lean}
        if not settings.rules.is_legacy:
            current = deferral.list_deferred_tools(settings)
            deferred = deferral.extend_deferred_tools(settings, current, has_delegate=has_delegate)
            changes: dict[KeyPath, Any] = {deferral.TOOL_SEARCH: {"defer": deferred}}
            cost = "a small model may not find the tools that load on demand"
            yield build_reduction(toolsets.ON_DEMAND, cost), changes
    guidance_key = (
        "agent",
        "tool_use_enforcement" if settings.rules.is_legacy else "execution_guidance",
    )
    key_name = keypath.format_key_path(guidance_key)
    fix = build_fix(Operation.CONFIG_SET, key_name, "false", profile=profile.name)
    cost = "the model gets less advice on using tools"
    yield PromptReduction(f"Turning off {key_name}", cost, fix, 0), {guidance_key: False}


def _estimate_parts(
    profile: Profile, assets: PromptAssets, changes: Mapping[KeyPath, Any]
) -> dict[str, int]:
    """Return the prompt parts that `profile` would have with the config `changes`."""
    config = dict(profile.config)
    for (section, key), value in changes.items():
        current = config.get(section)
        config[section] = {**(current if isinstance(current, dict) else {}), key: value}
    settings = profile.build_settings(
        profile.name, config, profile.dotenv, profile.state, key_hosts={}
    )
    return prompt.estimate_prompt_parts(settings, profile.routes[MAIN], profile.persona, assets)
