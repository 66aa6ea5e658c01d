"""Presets: apply, list, show and save them."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

from profman import setting_specs
from profman.features.personas import has_template_persona
from profman.features.results import Items, Written, list_templates, write_file
from profman.finding_codes import FindingCode
from profman.findings import Report, build_note, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import keypath, tomlfile
from profman.formats.text import format_list
from profman.hermes import layout
from profman.hermes.route import MAIN, MANAGED_ENTRIES
from profman.pipeline.commit import Changed, edit_profiles
from profman.pipeline.context import Context, Names, feature
from profman.pipeline.secondary_setup import set_up_secondary_slots
from profman.pipeline.slot_setup import set_up_slot
from profman.planning.draft import Draft
from profman.request import Request, SecondarySlotOptions
from profman.setup_options import Setup
from profman.store import templates


@dataclass(kw_only=True)
class PresetView(Report):
    """A preset's name, file path and values."""

    name: str
    path: str
    values: dict[str, Any]


@feature
def apply_preset(context: Context, /, preset: str, names: Names, **setup: Unpack[Setup]) -> Changed:
    """Apply a preset to one or more profiles.

    Args:
        preset: The name or path of the preset.
        names: A profile name, a glob such as `"*"`, or a sequence of either.
        **setup: Route and tuning options, which override the preset's values. See `Setup`.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `preset-missing` or `profile-missing` if an input does not exist;
            `value-invalid` for an invalid option; the code of any config check or route probe that
            fails, such as `model-missing` or `server-unreachable`.
    """
    # `_plan_preset` edits a draft of each profile. `commit_change` then validates,
    # probes and saves the drafts.
    loaded_preset = templates.load_preset(preset)
    request = Request.from_options(setup, preset=loaded_preset)
    plan = partial(_plan_preset, context, request, loaded_preset.secondary_slots)
    return edit_profiles(context, f"preset apply {preset} {{}}", names, plan)


def _plan_preset(
    context: Context, request: Request, secondary_slots: SecondarySlotOptions, draft: Draft
) -> None:
    """Set up the main slot, and then the preset's fallbacks and auxiliary tasks."""
    set_up_slot(context.optional_servers, draft, MAIN, request)
    set_up_secondary_slots(context.optional_servers, draft, secondary_slots)


@feature
def list_presets(context: Context) -> Items:
    """List the built-in and user-defined presets.

    Returns:
        One item for each preset. A preset that cannot be read also has a warning.

    Raises:
        ProfmanError: `disk-error` if a preset directory cannot be read.
    """
    return list_templates(
        "preset", lambda name: templates.read_preset_values(name).get("description", "")
    )


@feature
def show_preset(context: Context, name: str) -> PresetView:
    """Return the values of a preset.

    Args:
        name: The name or path of the preset.

    Returns:
        The preset's file path and non-empty values, including inherited ones.

    Raises:
        ProfmanError: `preset-missing` if it does not exist; `file-unparsable` or `file-invalid` if
            its file is invalid; `cycle` if it inherits from itself.
    """
    values = {
        key: value
        for key, value in templates.read_preset_values(name).items()
        if key != "format" and value not in ({}, "")
    }
    return PresetView(name=name, path=str(templates.find_template("preset", name)), values=values)


@feature
def save_preset(
    context: Context, name: str, *, source: str, description: str | None = None
) -> Written:
    """Save the tuning of a profile's main route as a user-defined preset.

    Args:
        name: The name of the new preset.
        source: The profile to read.
        description: The description of the preset. Defaults to one that names `source`.

    Returns:
        The path and the TOML text of the preset, with notes on the omitted settings.

    Raises:
        ProfmanError: `name-invalid` if `name` is invalid; `profile-missing` if `source` does not
            exist; `file-exists` if a different preset has that name and `force` is not set.
    """
    name = name.strip().lower()
    if not layout.NAME.fullmatch(name):
        raise create_error(
            FindingCode.NAME_INVALID,
            f"Invalid preset name {name!r}: use only letters, digits, _ and -.",
            "Choose another name.",
        )
    profile = context.root.read_profile(source)
    route = profile.routes[MAIN]
    raw_config = {}
    omitted = []
    for field_name, value in setting_specs.get_extra_fields(route).items():
        path = (*MANAGED_ENTRIES[MAIN], "extra_body", field_name)
        if tomlfile.is_serializable(value) and not profile.contains_secret(value, path):
            raw_config[keypath.format_key_path(path)] = value
        else:
            omitted.append(field_name)
    preset: dict[str, Any] = {
        "format": tomlfile.FORMAT,
        "description": description or f"Saved from {profile.name}",
    }
    if has_template_persona(profile):
        preset["persona"] = profile.state.persona
    preset |= setting_specs.get_configured_values(profile.settings, route)
    if raw_config:
        preset["config"] = raw_config
    findings = []
    if omitted:
        message = f"These fields were not saved, because they are secret or empty: {format_list(omitted)}."
        findings.append(build_note(FindingCode.CAPTURE_LEFT_OUT, message))
    if any(route.slot.role in ("fallback", "auxiliary") for route in profile.routes.values()):
        message = (
            "The profile's fallbacks and auxiliary tasks were not saved. To print them as TOML:"
        )
        findings.append(
            build_note(
                FindingCode.CAPTURE_LEFT_OUT,
                message,
                build_fix(Operation.CAPTURE, profile=profile.name),
            )
        )
    file = templates.get_user_directory("preset") / f"{name}.toml"
    return write_file(context, tomlfile.dump_toml(preset), file, findings)
