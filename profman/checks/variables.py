"""Checks of variable references in the config, and of variables in `.env` that override it."""

import re
from collections.abc import Iterator

from profman.finding_codes import FindingCode
from profman.findings import Finding, KeyPath, Repair, build_error, build_note, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, build_repair_fix
from profman.formats import keypath
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.formats.text import format_list
from profman.hermes import layout, secrets, variables
from profman.profile import Profile

_REFERENCE_WITH_DEFAULT = re.compile(r"\$\{(\w+):?-[^}]*\}")
_MCP_BUILT_IN_VARIABLES = (
    "workspaceFolder",
    "workspaceFolderBasename",
    "userHome",
    "pathSeparator",
)


def check_variables(profile: Profile) -> Iterator[Finding]:
    keys_by_unset_variable: dict[str, list[str]] = {}
    for path, value in profile.references:
        is_mcp = path[0] == "mcp_servers"
        is_disabled = is_mcp and profile.settings.get_value(*path[:2], "enabled").value is False
        # A reference in a command may be intended for the shell.
        if is_disabled or secrets.is_prose_or_command(profile.config, path):
            continue
        yield from _check_reference_syntax(profile, path, value)
        for name in VARIABLE_REFERENCE.findall(value):
            is_set = profile.settings.get_variable(name).source or (
                is_mcp and name in _MCP_BUILT_IN_VARIABLES
            )
            if profile.dotenv.get(name) == "":
                yield _report_empty_variable(profile, name)
            elif name.isidentifier() and not is_set:
                keys_by_unset_variable.setdefault(name, []).append(keypath.format_key_path(path))
    for name, keys in keys_by_unset_variable.items():
        if source := profile.settings.find_secret_source(name):
            message = f"{name} may come from {source}, which profman does not run."
            yield build_note(FindingCode.NOT_CHECKED, message).with_subject(name)
            continue
        message = f"{name} is not in .env or the shell, so {format_list(keys, 3)} contains the unexpanded reference."
        fix = build_fix(Operation.CONFIG_SET, name, profile=profile.name)
        yield build_warning(FindingCode.VARIABLE_UNSET, message, fix).with_subject(name)
    yield from _check_shell_variables(profile)
    yield from _check_dotenv_overrides(profile)


def _report_empty_variable(profile: Profile, name: str) -> Finding:
    fix = build_fix(Operation.CONFIG_SET, name, profile=profile.name)
    return build_warning(FindingCode.VARIABLE_UNSET, f"{name} is empty in .env.", fix).with_subject(
        name
    )


def _check_shell_variables(profile: Profile) -> Iterator[Finding]:
    """Yield a finding for each variable of a route that is set only in the shell.

    Hermes 1.0 runs every chat in its gateway, which hides shell variables from named profiles.
    """
    if profile.rules.is_legacy or profile.settings.standalone:
        return
    for route in profile.routes.values():
        references = [route.url_reference, route.key_reference]
        for headers_key in ("default_headers", "extra_headers"):
            references.append(str(profile.settings.get_value("model", headers_key).raw_value))
        for name in dict.fromkeys(VARIABLE_REFERENCE.findall(" ".join(references))):
            is_supplied = name in profile.dotenv or profile.settings.find_secret_source(name)
            if not is_supplied and profile.settings.get_variable(name):
                yield (
                    _report_shell_variable(profile, name)
                    .with_location(profile.name, route.slot)
                    .with_subject(name)
                )


def _report_shell_variable(profile: Profile, name: str) -> Finding:
    fix = build_fix(Operation.CONFIG_SET, name, profile=profile.name)
    message = f"{name} is set only in this shell."
    if profile.name == layout.DEFAULT or profile.rules.is_assumed:
        return build_warning(
            FindingCode.VARIABLE_UNSET,
            f"{message} Hermes's gateway may not inherit the variable.",
            fix,
        )
    return build_error(
        FindingCode.VARIABLE_UNSET,
        f"{message} Hermes's gateway reads the variable only from .env.",
        fix,
    )


def _check_reference_syntax(profile: Profile, path: KeyPath, value: str) -> Iterator[Finding]:
    settings = profile.settings
    key = keypath.format_key_path(path)
    if str(path[-1]).lower().endswith("env"):
        return
    corrected = VARIABLE_REFERENCE.sub(r"${\1}", value)
    if name := variables.parse_unsupported_reference(settings, value):
        corrected = f"${{{name}}}"
        is_certain = bool(settings.get_variable(name))
    elif _REFERENCE_WITH_DEFAULT.search(value):
        corrected = _REFERENCE_WITH_DEFAULT.sub(r"${\1}", value)
        is_certain = False
    elif corrected == value or not settings.rules.is_legacy or path[0] == "mcp_servers":
        return
    else:
        is_certain = True
    message = f"Hermes treats {key} as a literal string. A variable is written {secrets.mask_text(corrected)}."
    if is_certain:
        repair = Repair(values_to_set={path: corrected})
        yield build_warning(
            FindingCode.VARIABLE_UNEXPANDED, message, build_repair_fix(profile.name), repair
        ).with_subject(path)
    else:
        fix = build_fix(
            Operation.CONFIG_SET,
            keypath.format_key_path(path),
            secrets.mask_text(corrected),
            profile=profile.name,
        )
        yield build_warning(FindingCode.VARIABLE_UNEXPANDED, message, fix).with_subject(path)


def _check_dotenv_overrides(profile: Profile) -> Iterator[Finding]:
    settings = profile.settings
    path_by_variable: dict[str, KeyPath] = {
        layout.get_terminal_variable(str(key)): ("terminal", key)
        for key in settings.get_value("terminal").mapping
    }
    path_by_variable["HERMES_TIMEZONE"] = ("timezone",)
    for variable, path in path_by_variable.items():
        config_value = settings.get_value(*path).text
        dotenv_value = profile.dotenv.get(variable, "")
        if config_value and dotenv_value and config_value.lower() != dotenv_value.lower():
            message = f"{variable} in .env differs from {keypath.format_key_path(path)}, and can override it."
            # Hermes's installer writes the other variables to .env, and they seldom matter.
            create_finding = build_warning if path[-1] in ("backend", "timezone") else build_note
            fix = build_fix(Operation.CONFIG_UNSET, variable, profile=profile.name)
            yield create_finding(FindingCode.SETTING_OVERRIDDEN, message, fix)
