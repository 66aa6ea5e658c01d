"""The arguments and flags that several commands share, and their completion."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from profman.findings import ProfmanError
from profman.setting_specs import SETTING_SPECS, SettingSpec
from profman.store.root import Root
lazy from profman.store import templates


def _build_completer(choices: Callable[[typer.Context], Iterable[str]]) -> Callable[..., list[str]]:
    """Return a shell completion callback for `choices`. It returns no matches on an error."""

    def list_completions(ctx: typer.Context, incomplete: str) -> list[str]:
        with suppress(ProfmanError, OSError):
            return [choice for choice in choices(ctx) if choice.startswith(incomplete)]
        return []

    return list_completions


def _locate_root(ctx: typer.Context) -> Root:
    return Root.locate(ctx.params.get("home") or ctx.find_root().params.get("home"))


def _list_profile_names(ctx: typer.Context) -> list[str]:
    return _locate_root(ctx).list_profile_names()


def _list_profiles_or_keys(ctx: typer.Context) -> list[str]:
    has_profile = any(ctx.params.get(name) for name in ("arguments", "profile", "all_profiles"))
    return (
        list(_locate_root(ctx).rules.keys.iter_paths()) if has_profile else _list_profile_names(ctx)
    )


complete_profile = _build_completer(_list_profile_names)
complete_key = _build_completer(_list_profiles_or_keys)
complete_preset = _build_completer(lambda _: templates.list_templates("preset"))
complete_persona = _build_completer(lambda _: templates.list_templates("persona"))

_DEFAULT_PROFILE_HELP = "Default: the value of -p, else the active profile."
ProfileName = Annotated[str, Argument(metavar="PROFILE", autocompletion=complete_profile)]
ProfileOrActive = Annotated[
    str | None,
    Argument(metavar="[PROFILE]", help=_DEFAULT_PROFILE_HELP, autocompletion=complete_profile),
]
ProfileOption = Annotated[
    str | None,
    Option(
        "--profile",
        "-p",
        metavar="NAME",
        help="The profile, before or after the command.",
        autocompletion=complete_profile,
    ),
]
Verbose = Annotated[bool, Option("--verbose", help="Show every changed key and every note.")]
Debug = Annotated[bool, Option("--debug", help="Print debug logs to stderr, with secrets masked.")]
ProfileNames = Annotated[
    list[str] | None,
    Argument(metavar="[PROFILE]...", help="Names or globs.", autocompletion=complete_profile),
]
AllProfiles = Annotated[bool, Option("--all", help="Every profile.")]
Reveal = Annotated[bool, Option("--reveal", help="Print secrets.")]
NoAlias = Annotated[bool, Option("--no-alias", help="Do not create an alias script.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask for confirmation.")]
Home = Annotated[
    Path | None,
    Option(metavar="DIR", help="The root directory of your profiles. Default: Hermes's."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def declare_flag(*names: str, help: str) -> Any:
    """Return the parameter default that declares a boolean flag."""
    return Option(False, *names, help=help)


def declare_option(metavar: str, help_text: str, *names: str, complete: Any = None) -> Any:
    """Return the parameter default that declares an option whose default value is None."""
    return Option(None, *names, metavar=metavar, help=help_text, autocompletion=complete)


def _build_value_annotation(
    metavar: str, help: str, choices: Callable[[], Any] = tuple, kind: Any = str
) -> object:
    complete = _build_completer(lambda _: choices())
    return Annotated[kind | None, Option(metavar=metavar, help=help, autocompletion=complete)]


def _build_setting_annotation(spec: SettingSpec) -> object:
    choices = [choice for choice in spec.kind.schema.get("enum", ()) if choice]
    return _build_value_annotation(
        spec.kind.metavar, spec.help, lambda: choices, spec.kind.flag_type
    )


def _build_flag_annotation(name: str, help_text: str) -> object:
    return Annotated[bool, Option(name, help=help_text)]


FlagGroup = dict[str, object]

COMMON_FLAGS: FlagGroup = {
    "home": Home,
    "as_json": Json,
    "verbose": Verbose,
    "debug": Debug,
}
_MAX_TIMEOUT_SECONDS = 86_400
_TIMEOUT_HELP = "Timeout for a model reply. Default: the configured one."
_Timeout = Annotated[
    float | None, Option(min=0.1, max=_MAX_TIMEOUT_SECONDS, metavar="SECONDS", help=_TIMEOUT_HELP)
]
TIMEOUT_FLAGS: FlagGroup = {"wait": _Timeout}
WRITE_FLAGS: FlagGroup = {
    "dry_run": _build_flag_annotation("--dry-run", "Show the change, and save nothing."),
    "offline": _build_flag_annotation("--offline", "Skip the checks that need a server."),
    "force": _build_flag_annotation("--force", "Save even if a check fails."),
    "no_rehearse": _build_flag_annotation(
        "--no-rehearse", "Skip the rehearsal on an untested Hermes version."
    ),
}
ROUTE_FLAGS: FlagGroup = {
    "model": _build_value_annotation("NAME", "The model name on the server."),
    "base_url": _build_value_annotation(
        "URL", "The server's URL. Default: the profile's, then a local one."
    ),
    "provider": _build_value_annotation("NAME", "A Hermes provider name, such as openrouter."),
    "api_key_env": _build_value_annotation(
        "VARIABLE", "Copy the API key from this variable to .env.", lambda: os.environ
    ),
    "ask_key": _build_flag_annotation("--ask-key", "Type the API key at a hidden prompt."),
    "check_url": _build_value_annotation(
        "URL", "The URL that profman uses for checks, if it differs."
    ),
    "no_derive": _build_flag_annotation(
        "--no-derive", "Never derive an Ollama model with a larger context length."
    ),
    **{name: _build_setting_annotation(spec) for name, spec in SETTING_SPECS.items()},
    **TIMEOUT_FLAGS,
}
RUNTIME_FLAGS: FlagGroup = {
    "runtime": _build_value_annotation(
        "NAME", "hermes or standalone.", lambda: ("hermes", "standalone")
    )
}


OptionalProfile = Annotated[
    str | None, Argument(metavar="[PROFILE]", autocompletion=complete_profile)
]
OutputPath = Annotated[
    Path | None, Option("--output", "-o", metavar="PATH", help="The file to write.")
]
InputFile = Annotated[Path, Argument(metavar="FILE")]
