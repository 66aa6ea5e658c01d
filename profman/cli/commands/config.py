"""The `config` commands: `show`, `get`, `set`, `unset` and `edit`."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument

from profman.cli import json_output, output, render
from profman.cli.options import (
    TIMEOUT_FLAGS,
    WRITE_FLAGS,
    AllProfiles,
    ProfileOrActive,
    Reveal,
    complete_key,
    declare_flag,
    declare_option,
)
from profman.cli.output import print_line, style_text
from profman.cli.profile_selection import create_ambiguity_error
from profman.cli.registry import Invocation, mask_in_debug_log, prompt_secret, register_command
from profman.features import config
from profman.features.config import ConfigValue
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, Report, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import yamldump
from profman.formats.secrettext import is_secret_name
from profman.hermes.layout import CONFIG
from profman.setting_specs import SETTING_SPECS
lazy from profman.cli.editor import edit_copy
lazy from profman.features import show
lazy from profman.planning.config_keys import is_variable


def _render_config_value(result: ConfigValue) -> None:
    if isinstance(result.value, dict | list):
        print_line(yamldump.dump_yaml(result.value))
    else:
        value = result.value
        print_line(value if isinstance(value, str) else json.dumps(json_output.to_json_data(value)))
    render.print_findings_to_stderr(result)
    if result.source == "default":
        print_line(style_text("(not set; this is Hermes's default)", dim=True), err=True)


def _select_profiles(
    invocation: Invocation, args: list[str], trailing_count: int, all_profiles: bool = False
) -> list[str]:
    """Return the profiles named before the last `trailing_count` of `args`: KEY, or KEY VALUE."""
    *profiles, key = args[: len(args) - trailing_count + 1]
    has_selection = profiles or all_profiles or invocation.selector.option_value
    if not has_selection and invocation.selector.is_profile(key):
        if _is_key(invocation, key):
            raise create_ambiguity_error(key, "a config key")
        raise _create_missing_argument_error(trailing_count)
    return invocation.selector.select_many(profiles, all_profiles)


def _is_key(invocation: Invocation, argument: str) -> bool:
    top_level_keys = invocation.selector.root.rules.keys.children
    return "." in argument or is_variable(argument) or argument in top_level_keys


def _create_missing_argument_error(required_count: int) -> ProfmanError:
    if required_count == 1:
        return create_error(
            FindingCode.USAGE, "The argument KEY is required.", build_fix(Operation.CONFIG_SHOW)
        )
    return create_error(
        FindingCode.USAGE,
        "The arguments KEY and VALUE are required.",
        build_fix(Operation.CONFIG_SET, "KEY", "VALUE", profile="PROFILE"),
    )


def _require_profile(invocation: Invocation, pattern: str) -> None:
    root = invocation.selector.root
    if not all(map(root.has_profile, root.select_profiles([pattern]))):
        (missing,) = root.create_missing_profile_error(pattern).findings
        fix = "If that argument is a config key, specify the profile with -p NAME."
        if spec := SETTING_SPECS.get(pattern.replace("-", "_")):
            fix = build_fix(Operation.ROUTE_SET, **{spec.name: "VALUE"})
        raise ProfmanError(replace(missing, fix=fix))


def _resolve_value_argument(
    invocation: Invocation, args: list[str], all_profiles: bool
) -> list[str]:
    """Return `args` ending in KEY and VALUE. Split KEY=VALUE, or prompt for an omitted secret."""
    *leading, last = args
    if len(leading) > 1:
        return args
    if leading:
        if all_profiles or invocation.selector.option_value or _is_key(invocation, leading[0]):
            return args
        _require_profile(invocation, leading[0])
    if "=" in last:
        return [*leading, *last.split("=", 1)]
    if last.isupper() or is_secret_name(last):
        return [*args, prompt_secret(last)]
    raise _create_missing_argument_error(required_count=2)


@register_command("config show", _render_config_value, "config show nemo")
def run_config_show(
    invocation: Invocation, profile: ProfileOrActive = None, reveal: Reveal = False
) -> Report:
    """Print the keys that differ from Hermes's defaults. With --verbose, all that are set."""
    name = invocation.selector.select_one(profile)
    return config.show_config(
        invocation.options, name, reveal=reveal, defaults=output.settings.verbose
    )


@register_command("config get", _render_config_value, "config get nemo agent.max_turns")
def run_config_get(
    invocation: Invocation,
    arguments: Annotated[list[str], Argument(metavar="[PROFILE] KEY", autocompletion=complete_key)],
    reveal: Reveal = False,
) -> Report:
    """Print the value of a config key or .env variable."""
    if len(arguments) > 2:
        raise create_error(
            FindingCode.USAGE,
            "`config get` takes at most one PROFILE and one KEY.",
            build_fix(Operation.CONFIG_GET, help=True),
        )
    (name,) = _select_profiles(invocation, arguments, 1)
    return config.get_config(invocation.options, name, arguments[-1], reveal=reveal)


@register_command(
    "config set",
    render.render_changed,
    "config set nemo agent.max_turns 40",
    TIMEOUT_FLAGS,
    WRITE_FLAGS,
    ignore_unknown_options=True,
)
def run_config_set(
    invocation: Invocation,
    arguments: Annotated[
        list[str], Argument(metavar="[PROFILE]... KEY VALUE", autocompletion=complete_key)
    ],
    all_profiles: AllProfiles = False,
    ask_key: bool = declare_flag(
        "--ask-key", help="With a new URL: type the API key for that server."
    ),
) -> Report:
    """Set a Hermes config key. VALUE is parsed as the key's type.

    Secrets and UPPERCASE_NAMES are written to .env. Omit VALUE to enter it at a hidden prompt.
    """
    for argument in arguments:
        if (
            re.fullmatch(r"--\S*|-[A-Za-z]", argument)
            and argument not in invocation.literal_arguments
        ):
            message = f"No such option: {argument.partition('=')[0]}"
            raise create_error(
                FindingCode.USAGE, message, build_fix(Operation.CONFIG_SET, help=True)
            )
    arguments = _resolve_value_argument(invocation, arguments, all_profiles)
    names = _select_profiles(invocation, arguments, 2, all_profiles)
    api_key = prompt_secret("API key") if ask_key else ""
    key, value = arguments[-2:]
    if key.isupper() or is_secret_name(key):
        mask_in_debug_log(value)
    return config.set_config(invocation.options, names, key, value, api_key=api_key)


@register_command(
    "config unset",
    render.render_changed,
    "config unset nemo agent.max_turns",
    TIMEOUT_FLAGS,
    WRITE_FLAGS,
)
def run_config_unset(
    invocation: Invocation,
    arguments: Annotated[
        list[str], Argument(metavar="[PROFILE]... KEY", autocompletion=complete_key)
    ],
    all_profiles: AllProfiles = False,
) -> Report:
    """Remove a config key or .env variable."""
    return config.unset_config(
        invocation.options, _select_profiles(invocation, arguments, 1, all_profiles), arguments[-1]
    )


@register_command(
    "config edit", render.render_changed, "config edit nemo", TIMEOUT_FLAGS, WRITE_FLAGS
)
def run_config_edit(
    invocation: Invocation,
    profile: ProfileOrActive = None,
    start: Path | None = declare_option(
        "PATH", "Start from this file, such as a rejected edit.", "--from"
    ),
) -> Report:
    """Edit config.yaml in $EDITOR, and check it before saving."""
    name = invocation.selector.select_one(profile)
    original = show.load_profile(invocation.options, name).get_text(CONFIG)
    return edit_copy(
        invocation,
        CONFIG,
        original,
        start,
        lambda text: config.replace_config(invocation.options, name, text, original=original),
        f"config edit {name} --from",
    )
