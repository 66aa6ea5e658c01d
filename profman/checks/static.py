"""Run the static checks, which require no server."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
lazy import hashlib

from profman.checks.compression import check_compression
from profman.checks.config import check_config
from profman.checks.delegation import check_delegation_backend
from profman.checks.duplicates import check_duplicates
from profman.checks.extensions import check_extensions
from profman.checks.migrations import check_config_version
from profman.checks.routes import check_routes
from profman.checks.secondary_slots import check_secondary_slots
from profman.checks.toolsets import check_toolsets
from profman.checks.tuning import check_tuning
from profman.checks.variables import check_variables
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, Repair, build_error, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, build_repair_fix
from profman.formats import envfile
from profman.formats.secrettext import SecretEvidence
from profman.formats.text import BOM, format_list
from profman.hermes import channels, resolve, soul
from profman.hermes.layout import CONFIG, DOTENV, SOUL
from profman.hermes.route import MAIN, MANAGED_ENTRIES
from profman.hermes.rules import BASELINE_DEFAULTS, LEGACY_DEFAULTS
from profman.profile import Profile

_READABLE_BY_OTHERS = 0o044


def check_profile(profile: Profile) -> list[Finding]:
    """Run every static check on `profile`, and return the findings without duplicates."""
    findings: list[Finding] = []
    for check in _CHECKS:
        try:
            findings += check(profile)
        except ProfmanError as failure:
            findings += failure.findings
    return [finding.with_location(profile.name) for finding in dict.fromkeys(findings)]


def check_standalone_only(profile: Profile) -> Iterator[Finding]:
    """Yield a warning if `profile` is standalone, with a context length below Hermes's minimum."""
    route = profile.routes[MAIN]
    if route.standalone and route.context and route.context < profile.rules.min_context_length:
        message = f"Hermes is installed, but cannot start this profile with a context length of {route.context:,}."
        yield build_warning(
            FindingCode.STANDALONE_ONLY, message, route.build_fix(runtime="hermes")
        ).with_location(profile.name)


def check_shared_tokens(
    tokens: Iterable[tuple[str, dict[str, str]]],
) -> Iterator[tuple[list[str], Finding]]:
    """Yield the profile names and an error for each bot token that several profiles share.

    `tokens` pairs each profile name with its result of `get_bot_tokens`.
    """
    variables_by_token: dict[str, dict[str, str]] = {}
    for profile, profile_tokens in tokens:
        for value, name in profile_tokens.items():
            variables_by_token.setdefault(value, {})[profile] = name
    for variable_by_profile in variables_by_token.values():
        if len(variable_by_profile) > 1:
            last_profile = list(variable_by_profile)[-1]
            message = (
                f"{format_list(variable_by_profile)} have the same {variable_by_profile[last_profile]}, "
                "so their gateways compete for it."
            )
            fix = build_fix(
                Operation.CONFIG_UNSET, variable_by_profile[last_profile], profile=last_profile
            )
            yield list(variable_by_profile), build_error(FindingCode.TOKEN_SHARED, message, fix)


def get_bot_tokens(profile: Profile) -> dict[str, str]:
    """Return the variable name of each bot token, or an empty result if `profile` cannot be parsed."""
    try:
        return channels.find_bot_tokens(profile.settings)
    except ProfmanError:
        return {}


def compute_route_digest(profile: Profile) -> str:
    """Return a digest of the settings that a delegate copies from the main route of `profile`."""
    # The digest is stored, so fixed rules keep it stable across upgrades of Hermes and profman.
    baseline = replace(profile.rules, is_legacy=False, defaults=BASELINE_DEFAULTS)
    legacy = replace(profile.rules, is_legacy=True, defaults=LEGACY_DEFAULTS)
    route = resolve.resolve_main_route(replace(profile.settings, rules=baseline))
    legacy_route = resolve.resolve_main_route(replace(profile.settings, rules=legacy))
    copied_values = [
        route.endpoint_identity,
        route.base_url,
        legacy_route.body,
        legacy_route.context,
        legacy_route.max_turns,
    ]
    if route.is_discovered:  # Its URL and API key depend on the running server.
        body = profile.settings.get_value(*MANAGED_ENTRIES[MAIN], "extra_body").mapping
        copied_values = [route.model, body, route.effort, route.context, route.max_turns]
    return hashlib.sha256(
        json.dumps(copied_values, default=str, skipkeys=True).encode()
    ).hexdigest()[:8]


def check_delegate_link(profile: Profile, target: Profile | None) -> Iterator[Finding]:
    """Yield a warning if `target`, the source of the delegate, is missing or has changed."""
    name = profile.state.delegate_to
    if target is None:
        message = f"The delegate was copied from {name}, which no longer exists."
        yield build_warning(
            FindingCode.DELEGATE_ORPHANED,
            message,
            build_fix(Operation.DELEGATE_CLEAR, profile=profile.name),
        )
    elif compute_route_digest(target) != profile.state.delegate_digest:
        message = f"{name} has changed since the delegate was copied from it."
        yield build_warning(
            FindingCode.DELEGATE_OUTDATED, message, build_repair_fix(profile.name), Repair()
        )


def _check_persona(profile: Profile) -> Iterator[Finding]:
    if profile.state.runtime == "standalone" or not profile.persona:
        return
    if soul.is_persona_scanned(profile.rules, profile.manifest):
        for trigger in soul.find_injection_matches(profile.rules, profile.persona):
            message = (
                f"{SOUL}, line {trigger.line}: Hermes classifies {trigger.description} as prompt injection, "
                "and drops the whole file."
            )
            yield build_error(FindingCode.PERSONA_BLOCKED, message, "Reword that line of SOUL.md.")
    max_length = soul.get_character_limit(profile.routes[MAIN].context)
    if len(profile.persona) > max_length:
        message = f"Hermes truncates {SOUL} to {max_length:,} characters."
        yield build_warning(FindingCode.PERSONA_LONG, message, "Shorten the persona.")
    settings = profile.settings
    from_variable = settings.get_variable("HERMES_EPHEMERAL_SYSTEM_PROMPT")
    style = settings.get_value("display", "personality")
    has_style = not profile.rules.is_legacy and style.text not in ("", "none", "default")
    extra_prompt = from_variable or (
        style if has_style else settings.get_value("agent", "system_prompt")
    )
    if extra_prompt and not soul.is_stock_persona(profile.rules, profile.persona):
        message = f"{extra_prompt.source} is added after {SOUL}, and can override it."
        fix = build_fix(Operation.CONFIG_UNSET, extra_prompt.source.key, profile=profile.name)
        yield build_warning(FindingCode.PERSONA_OVERRIDDEN, message, fix)


def _check_dotenv_bom(profile: Profile) -> Iterator[Finding]:
    dotenv = profile.get_text(DOTENV)
    is_first_variable_hidden = dotenv.startswith(BOM) and envfile.VARIABLE_NAME.match(dotenv, 1)
    if is_first_variable_hidden and profile.rules.is_legacy:
        message = f"{DOTENV} starts with a byte-order mark, so Hermes ignores its first variable."
        yield build_warning(
            FindingCode.ENV_BOM,
            message,
            build_repair_fix(profile.name),
            Repair(repair_action="remove mark"),
        )


def _check_files(profile: Profile) -> Iterator[Finding]:
    dotenv = profile.get_text(DOTENV)
    for line in envfile.find_unparsable_lines(dotenv):
        message = f"{DOTENV}, line {line} is not NAME=value, and is ignored."
        yield build_warning(
            FindingCode.ENV_UNREADABLE, message, "Rewrite that line as NAME=value."
        ).with_subject(DOTENV)
    has_inline_secrets = any(
        inline_secret.span.evidence > SecretEvidence.APPEARANCE
        for inline_secret in profile.inline_secrets
    )
    for file, has_secrets in ((DOTENV, profile.dotenv), (CONFIG, has_inline_secrets)):
        if has_secrets and (profile.modes.get(file) or 0) & _READABLE_BY_OTHERS:
            message = f"{file} contains secrets, and other users can read it."
            yield build_warning(
                FindingCode.FILE_MODE,
                message,
                build_repair_fix(profile.name),
                Repair(repair_action="hide files"),
            )


_CHECKS = (
    check_config,
    _check_files,
    check_duplicates,
    check_routes,
    check_tuning,
    check_compression,
    check_secondary_slots,
    check_toolsets,
    check_variables,
    check_extensions,
    check_delegation_backend,
    check_config_version,
    _check_persona,
    _check_dotenv_bom,
)
