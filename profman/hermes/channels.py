"""Find a profile's messaging tokens and ports, which two running profiles cannot share."""

import re
from collections.abc import Iterator
from typing import Any

from profman.findings import KeyPath
from profman.formats import keypath
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.hermes import secrets
from profman.hermes.rules import HermesRules
from profman.hermes.settings import Settings

_PLATFORM_BY_PREFIX = {
    "qq": "qqbot",
    "twilio": "sms",
    "hass": "homeassistant",
    "gateway_relay": "relay",
    "buzz": "buzz",
    "a2a": "a2a",
}
_SHARED_WITH_TOOLS = {
    "email": ("EMAIL_ADDRESS", "EMAIL_PASSWORD", "EMAIL_IMAP_HOST", "EMAIL_SMTP_HOST"),
    "sms": ("TWILIO_ACCOUNT_SID",),
    "homeassistant": ("HASS_TOKEN",),
}
"""The platforms whose credentials a tool also reads, with the variables that enable each."""
_ACCESS_VARIABLE = re.compile(r"_(ALLOW_ALL_USERS|ALLOWED_(USERS|CHATS)|HOME_(CHANNEL|ADDRESS))")
_TOKEN_VARIABLES = {
    **{name: f"{name.upper()}_BOT_TOKEN" for name in ("telegram", "discord", "slack")},
    **{name: f"{name.upper()}_TOKEN" for name in ("mattermost", "weixin")},
    "matrix": "MATRIX_ACCESS_TOKEN",
    "homeassistant": "HASS_TOKEN",
}
_PORT_VARIABLES = ("API_SERVER_PORT", "WEBHOOK_PORT", "A2A_PORT")
_POLICY = re.compile(r"ALLOW|_POLICY|MENTION|REACTIONS|FREE_RESPONSE|IGNORED|REPLY_|AUTO_THREAD")
_BOT_TOKEN = re.compile(r"(?i)(^|_)(token|app_secret|client_secret)$")


def is_channel_variable(rules: HermesRules, name: str) -> bool:
    """Return whether the variable `name` identifies a bot, or disables every bot's allowlist."""
    opens_every_bot = name == "GATEWAY_ALLOW_ALL_USERS"
    return opens_every_bot or bool(_find_platform(rules, name) and not _POLICY.search(name))


def is_access_variable(name: str) -> bool:
    """Return whether the variable `name` sets a bot's allowed users or its home channel."""
    return bool(_ACCESS_VARIABLE.search(name))


def list_channel_variables(settings: Settings) -> dict[str, str]:
    """Return the variables in `.env` that belong to messaging, each with its platform if known."""
    variables = {}
    for name in settings.dotenv:
        platform = _find_platform(settings.rules, name)
        is_messaging = platform and not _is_used_only_by_tools(settings, platform)
        if is_messaging or is_access_variable(name):
            variables[name] = platform
    return variables


def _find_platform(rules: HermesRules, variable: str) -> str:
    platform_by_prefix = {platform: platform for platform in rules.platforms} | _PLATFORM_BY_PREFIX
    for prefix in sorted(platform_by_prefix, key=len, reverse=True):
        if variable.startswith(prefix.upper().replace("-", "_") + "_"):
            return platform_by_prefix[prefix]
    return ""


def _is_used_only_by_tools(settings: Settings, platform: str) -> bool:
    if platform not in _SHARED_WITH_TOOLS:
        return False
    for section in list_platform_sections(settings):
        enabled = settings.get_value(*section, "enabled").value
        if section[-1] == platform and enabled is not None:
            return not enabled
    return not all(settings.dotenv.get(name) for name in _SHARED_WITH_TOOLS[platform])


def list_platform_sections(settings: Settings) -> Iterator[KeyPath]:
    """Yield the path of each config section that configures a messaging platform."""
    for parent_path in (("platforms",), ("gateway", "platforms"), ("gateway",), ()):
        parent = keypath.get_value(settings.config, parent_path)
        if not isinstance(parent, dict):
            continue
        has_only_platforms = parent_path[-1:] == ("platforms",)
        for name, section in parent.items():
            if not isinstance(section, dict):
                continue
            if has_only_platforms or name in settings.rules.platforms:
                yield (*parent_path, name)


def get_token_variable(settings: Settings, path: KeyPath) -> str | None:
    """Return the variable that the gateway reads for the platform token at `path`, if any."""
    is_token = path[-1] == "token" and path[:-1] in list_platform_sections(settings)
    return _TOKEN_VARIABLES.get(path[-2]) if is_token else None


def requires_inline_value(settings: Settings, path: KeyPath) -> bool:
    """Return whether the value at `path` cannot be moved to a variable.

    The gateway reads platform sections without expanding `${NAME}`.
    """
    is_in_platform_section = any(
        path[: len(section)] == section for section in list_platform_sections(settings)
    )
    return is_in_platform_section and not get_token_variable(settings, path)


def list_identity_paths(config: dict[Any, Any], section: KeyPath) -> list[KeyPath]:
    """Return the paths of the secrets and ports that are set in the platform `section`."""
    return [
        path
        for path, value in keypath.list_leaves(
            keypath.get_value(config, section), section, lists=False
        )
        if value not in (None, "")
        and (secrets.is_secret_path(path) or re.search(r"(^|_)port$", str(path[-1])))
    ]


def find_bot_tokens(settings: Settings) -> dict[str, str]:
    """Map each bot token and port to the variable or config key that sets it."""
    tokens = {
        value: name
        for name, value in settings.dotenv.items()
        if is_channel_variable(settings.rules, name)
        and _BOT_TOKEN.search(name)
        and name != "HASS_TOKEN"
    }
    for name in _PORT_VARIABLES:
        if port := settings.dotenv.get(name):
            tokens[f"port {port}"] = name
    for section in list_platform_sections(settings):
        if settings.get_value(*section, "enabled").value is not False:
            for path in list_identity_paths(settings.config, section):
                if _BOT_TOKEN.search(str(path[-1])):
                    tokens[settings.get_value(*path).text] = keypath.format_key_path(path)
    return {
        value: name
        for value, name in tokens.items()
        if value and not VARIABLE_REFERENCE.search(value)
    }
