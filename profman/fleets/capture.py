"""`capture`: write a fleet file from existing profiles."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from profman import setting_specs
from profman.facts import ENABLE_THINKING_PATH
from profman.features.personas import has_template_persona
from profman.features.results import Written, write_file
from profman.finding_codes import FindingCode
from profman.findings import Finding, KeyPath, ProfmanError, build_note
from profman.fleets.capture_config import capture_raw_config
from profman.fleets.capture_routes import (
    capture_delegate,
    capture_route,
    capture_secondary_slots,
    capture_team,
)
from profman.fleets.fleet_file import is_server_specific_key, list_slot_tables
from profman.fleets.profile_table import Table, apply_table, format_profile_variable
from profman.formats import envfile, keypath, secrettext, tomlfile
from profman.formats.keypath import MISSING
from profman.formats.text import format_list
from profman.hermes import deferral, delegation, fields, layout, soul, toolsets, variables
from profman.hermes.route import DELEGATE, MAIN, MANAGED_ENTRIES
from profman.hermes.settings import MODEL_FIELD_PATHS, SourcedValue
from profman.pipeline.context import Context, Names, PathLike, feature, to_name_list
from profman.pipeline.workspace import attribute_errors_to_profile
from profman.planning import managed_keys
from profman.planning.draft import Draft
from profman.planning.routing import DELEGATE_KEYS
from profman.profile import Profile
from profman.store import descriptions, templates
from profman.store.secret_index import read_secret_index

_MAX_LISTED_NAMES = 100
_MAX_SETTING_DIGITS = 4
"""The maximum length of a numeric setting in `.env`. A longer number may be an ID or a secret."""


@feature
def capture_fleet(context: Context, names: Names = "*", output: PathLike | None = None) -> Written:
    """Generate a fleet file from existing profiles. Secrets are omitted.

    Args:
        names: A profile name, a glob such as `"*"`, or a sequence of either.
        output: The path to write. By default, the text is only returned.

    Returns:
        The TOML text, its path, and the variables that each profile needs.

    Raises:
        ProfmanError: `profile-missing` if a name or glob matches no profile; `file-unparsable` if a
            profile cannot be parsed; `file-exists` if `output` has different content and `force` is
            not set.
    """
    tables: dict[str, Table] = {}
    profiles: dict[str, Profile] = {}
    findings: list[Finding] = []
    index = read_secret_index(context.root)
    for name in context.root.select_profiles(to_name_list(names)):
        with attribute_errors_to_profile(name):
            profiles[name] = index.attach_secrets(context.root.read_profile(name))
            tables[name] = _capture_profile(context, profiles[name], findings)
    if not tables:
        raise context.root.create_missing_profile_error("*")
    renamed = _disambiguate_key_variables(tables, profiles)
    required_variables: dict[str, list[str]] = {}
    for name, profile in profiles.items():
        needed = variables.list_required_variables(profile.settings, profile.routes)
        if not needed:
            continue
        required_variables[name] = [renamed.get((name, variable), variable) for variable in needed]
        variable_list = format_list(required_variables[name], _MAX_LISTED_NAMES)
        message = f"On another machine, the profile requires {variable_list}."
        findings.append(build_note(FindingCode.VARIABLE_UNSET, message).with_location(name))
    header = "".join(
        f"# {name} needs: {', '.join(filter(str.isprintable, needed))}\n"
        for name, needed in required_variables.items()
    )
    defaults = _extract_defaults(list(tables.values()))
    document = {"format": tomlfile.FORMAT, "defaults": defaults, "profiles": tables}
    text = header + tomlfile.dump_toml({key: value for key, value in document.items() if value})
    written = write_file(context, text, Path(output) if output else None, findings)
    return replace(written, variables=required_variables)


def _disambiguate_key_variables(
    tables: dict[str, Table], profiles: dict[str, Profile]
) -> dict[tuple[str, str], str]:
    """Rename each `api_key_env` in `tables` whose value differs between profiles.

    One shell variable cannot contain two API keys. Return the new names by profile and old name.
    """
    slots = [
        (name, slot)
        for name, table in tables.items()
        for slot in list_slot_tables(table)
        if "api_key_env" in slot
    ]
    values: dict[str, set[str]] = {}
    for name, slot in slots:
        variable = slot["api_key_env"]
        values.setdefault(variable, set()).add(profiles[name].dotenv[variable])
    renamed = {}
    for name, slot in slots:
        variable = slot["api_key_env"]
        if len(values[variable]) > 1:
            slot["api_key_env"] = format_profile_variable(variable, name)
            renamed[name, variable] = slot["api_key_env"]
    return renamed


def _get_reproducible_settings(profile: Profile) -> dict[str, SourcedValue]:
    """Return the configured settings of `profile` that `apply` would reproduce unchanged."""
    route = profile.routes[MAIN]
    configured = setting_specs.get_configured_settings(profile.settings, route)
    timeout = configured.get("timeout", SourcedValue(0))
    dotenv_timeout = profile.dotenv.get("TERMINAL_TIMEOUT", timeout.text)
    if timeout.value > route.timeout or dotenv_timeout != timeout.text:
        configured.pop("timeout", None)
    is_in_entry = route.get_source("max_tokens").is_in_extra_body or not route.supports_extra_body
    native_values = [route.max_tokens]
    if not fields.supports_max_tokens_key(profile.settings):
        native_values.append(None)
    if profile.get("model.max_tokens") not in native_values or not is_in_entry:
        configured.pop("max_tokens", None)
    if profile.rules.is_legacy and profile.get("model.max_tokens"):
        configured.pop("compress_at", None)  # the ratio depends on a key that may be written later
    option_value = configured.get("toolsets", SourcedValue("")).text
    if route.standalone or not _reproduces_toolsets(profile, option_value):
        configured.pop("toolsets", None)
    inherited = profile.state.main.inherited
    return {
        name: value
        for name, value in configured.items()
        if inherited.get(name, MISSING) != value.value
    }


def _reproduces_toolsets(profile: Profile, option_value: str) -> bool:
    """Return whether `toolsets = option_value` writes the lists that `profile` has."""
    settings = profile.settings
    has_delegate = DELEGATE in profile.routes
    if deferral.is_on_demand(settings):
        deferred = deferral.extend_deferred_tools(settings, [], has_delegate=has_delegate)
        if set(deferred) != set(deferral.list_deferred_tools(settings)):
            return False
    if option_value == toolsets.ON_DEMAND:
        return True
    written = toolsets.parse_toolsets_option(settings, option_value, has_delegate=has_delegate)
    return bool(written == profile.get("platform_toolsets.cli"))


def _get_chosen_values(profile: Profile, configured: dict[str, SourcedValue]) -> Table:
    """Return the values of `configured`, without a `max_tokens` that a preset supplied.

    In a fleet file, that value would count as the user's choice.
    """
    values = {name: value.value for name, value in configured.items()}
    if not profile.settings.standalone and managed_keys.has_preset_max_tokens(profile):
        values.pop("max_tokens", None)
    return values


def _capture_profile(context: Context, profile: Profile, findings: list[Finding]) -> Table:
    """Return the fleet table of `profile`. Append notes on omitted values to `findings`."""
    state = profile.state
    table, covered = _capture_main_slot(profile, findings)
    delegate = capture_delegate(context, profile)
    if delegate:
        table |= delegate
        covered += [*DELEGATE_KEYS, MANAGED_ENTRIES[DELEGATE]]
        covered += map(keypath.parse_key_path, state.delegate.written)
    if team := capture_team(context, profile):
        table |= team
        covered += [delegation.BACKEND, delegation.TEAM_PROFILES]
    secondary_table, secondary_paths = capture_secondary_slots(profile)
    table |= secondary_table
    raw, omitted = capture_raw_config(profile, covered + secondary_paths)
    for secret in profile.inline_secrets:
        if any(secret.path[: len(prefix)] == prefix for prefix in secondary_paths):
            omitted.append(keypath.format_key_path(secret.path))
    persona_table, is_persona_omitted = _capture_persona(profile)
    table |= persona_table
    if is_persona_omitted:
        omitted.append(layout.SOUL)
    if omitted:
        names = format_list(omitted, _MAX_LISTED_NAMES)
        message = (
            f"These values were not captured, because they are secret, invalid or unused: {names}."
        )
        findings.append(
            build_note(FindingCode.CAPTURE_LEFT_OUT, message).with_location(profile.name)
        )
    raw_values = [value for _, value in keypath.list_leaves(raw)]
    derived = {name: base for name, base in state.derived_from.items() if name in raw_values}
    if derived:
        table["derived"] = derived
    table = _capture_metadata(profile, table) | table
    if raw:
        table["config"] = raw
    return _add_preset(profile, table, findings)


def _capture_main_slot(profile: Profile, findings: list[Finding]) -> tuple[Table, list[KeyPath]]:
    """Return the runtime, main route and tuning as a table, and the config paths it covers."""
    route = profile.routes[MAIN]
    state = profile.state
    route_table = capture_route(profile, MAIN)
    configured = _get_reproducible_settings(profile) if route_table else {}
    table: Table = {"runtime": state.runtime, **route_table}
    table |= _get_chosen_values(profile, configured)
    covered = [value.source.path for value in configured.values() if value.source.path]
    if "toolsets" in configured:
        covered.append(toolsets.CLI)
    if "max_tokens" in configured:
        covered.append(("model", "max_tokens"))
    if route_table:
        covered += _list_route_paths(profile, route_table)
    if table.get("timeout") == route.timeout:
        covered.append(route.get_source("timeout").path or ("terminal", "timeout"))
    raised_timeouts = _list_raised_timeouts(profile) if state.preset else []
    if raised_timeouts:
        covered += raised_timeouts
        message = (
            "The model's timeouts were not captured, since `apply` adjusts them to each machine."
        )
        findings.append(
            build_note(FindingCode.CAPTURE_LEFT_OUT, message).with_location(profile.name)
        )
    return table, covered


def _list_route_paths(profile: Profile, route_table: Table) -> list[KeyPath]:
    """Return the config paths that applying the main `route_table` would write."""
    route = profile.routes[MAIN]
    paths = [
        route.get_source(name).path
        for name, value in profile.state.main.inherited.items()
        if name in route.body and route.body[name] == value
    ]
    paths += [
        *MODEL_FIELD_PATHS["default"],
        *MODEL_FIELD_PATHS["provider"],
        *MODEL_FIELD_PATHS["base_url"],
    ]
    if isinstance(profile.config.get("model"), str):
        paths.append(("model",))
    if "api_key_env" in route_table:
        paths.append(("model", "api_key"))
    paths += [(*MANAGED_ENTRIES[MAIN], "base_url"), (*MANAGED_ENTRIES[MAIN], "default_model")]
    return paths


def _capture_persona(profile: Profile) -> tuple[Table, bool]:
    """Return the persona keys of `profile`, and whether its persona had to be omitted."""
    if has_template_persona(profile):
        return {"persona": profile.state.persona}, False
    persona = profile.persona
    if "{{name}}" in persona or any(
        secrettext.find_definite_secrets(persona, profile.stored_secrets)
    ):
        return {}, True
    if soul.is_stock_persona(profile.rules, persona):
        return {}, False
    return {"persona_text": persona}, False


def _capture_metadata(profile: Profile, table: Table) -> Table:
    """Return the description of `profile`, and the required variables that `table` does not name."""
    named = {slot.get("api_key_env") for slot in list_slot_tables(table)}
    referenced = variables.list_referenced_variables(profile.settings, profile.routes)
    needed = [
        name
        for name in variables.list_required_variables(profile.settings, profile.routes)
        if profile.dotenv.get(name) and name not in named and envfile.VARIABLE_NAME.fullmatch(name)
        if name in referenced or not _is_plain_setting(name, profile.dotenv[name])
    ]
    description = descriptions.read_description(profile.path)
    metadata: Table = {}
    if not profile.contains_secret(description) and description:
        metadata["description"] = description
    if needed:
        metadata["variables"] = needed
    return metadata


def _is_plain_setting(name: str, value: str) -> bool:
    """Return whether a variable is a non-secret setting, like those in Hermes's default `.env`.

    No profile depends on these flags and numbers.
    """
    is_small_number = value.isdigit() and len(value) <= _MAX_SETTING_DIGITS
    is_switch = value.lower() in ("true", "false") or is_small_number
    return not secrettext.is_secret_name(name) and (is_switch or name.startswith("TERMINAL_"))


def _list_raised_timeouts(profile: Profile) -> list[KeyPath]:
    """Return the paths of the timeouts that a save raised above `terminal.timeout`."""
    configured = profile.settings.get_value("terminal", "timeout").value
    timeout_paths = profile.routes[MAIN].timeouts_by_path
    return [
        path
        for path in timeout_paths
        if profile.settings.get_value(*path).value not in (None, configured)
    ]


def _add_preset(profile: Profile, table: Table, findings: list[Finding]) -> Table:
    """Return `table` with the name of the preset, unless applying it would change `profile`."""
    preset = profile.state.preset
    if not preset:
        return table
    if preset in templates.list_templates("preset"):
        # Without `sampling`, a preset would restore a temperature that was removed in favour of
        # the model's default.
        for overrides in ({}, {"sampling": "model"}):
            candidate = {"preset": preset} | overrides | table
            with suppress(ProfmanError):
                preset_settings = () if overrides else templates.load_preset(preset).settings
                if _is_reproduced_by(profile, candidate, preset_settings):
                    return candidate
    message = f"The preset {preset} is missing, or no longer matches. Its values were captured."
    findings.append(build_note(FindingCode.CAPTURE_LEFT_OUT, message).with_location(profile.name))
    return table


def _is_reproduced_by(profile: Profile, table: Table, preset_settings: Container[str]) -> bool:
    """Return whether applying `table` leaves the config and persona of `profile` unchanged."""
    # No server is queried here, so the values that it would supply are filled in.
    inherited = {
        name: value
        for name, value in profile.state.main.inherited.items()
        if name not in preset_settings
    }
    draft = Draft(profile)
    apply_table(draft, {"config": {}} | inherited | table, None)
    if _is_disabled_by_template(profile):
        draft.remove_keys(("agent", "reasoning_effort"))
    return draft.config == profile.config and draft.persona == profile.contents[layout.SOUL]


def _is_disabled_by_template(profile: Profile) -> bool:
    """Return whether a preset disabled thinking in `profile` through a chat template argument."""
    route = profile.routes[MAIN]
    return not route.effort and keypath.get_value(route.body, ENABLE_THINKING_PATH) is False


def _extract_defaults(tables: list[Table]) -> Table:
    """Remove the values that all `tables` share, and return them as the defaults table."""
    if len(tables) < 2:
        return {}
    # A table's server replaces all default server keys, so those keys only move together.
    has_one_server = len({(table.get("provider"), table.get("base_url")) for table in tables}) == 1
    server_keys = () if has_one_server else ("api_key_env", "check_url")
    defaults = _pop_common_items(tables, ("config", "delegate_to", "delegate", *server_keys))
    configs = [table.get("config", {}) for table in tables]
    server_config_keys = () if has_one_server else tuple(filter(is_server_specific_key, configs[0]))
    common_config = _pop_common_items(configs, server_config_keys)
    if common_config:
        defaults["config"] = common_config
    for table in tables:
        if table.get("config") == {}:
            del table["config"]
    return defaults


def _pop_common_items(tables: list[Table], excluded_keys: tuple[str, ...]) -> Table:
    """Remove and return the items that all `tables` share, except for `excluded_keys`."""
    common = {}
    for key, value in tables[0].items():
        if key in excluded_keys:
            continue
        if all(key in table and keypath.is_strictly_equal(table[key], value) for table in tables):
            common[key] = value
    for table in tables:
        for key in common:
            del table[key]
    return common
