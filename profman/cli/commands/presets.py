"""The `preset` commands: `apply`, `list`, `show` and `save`."""

from typing import Annotated

from typer import Argument

from profman.cli import render
from profman.cli.options import (
    ROUTE_FLAGS,
    RUNTIME_FLAGS,
    WRITE_FLAGS,
    AllProfiles,
    ProfileNames,
    complete_preset,
    complete_profile,
    declare_option,
)
from profman.cli.output import print_table
from profman.cli.registry import Invocation, register_command
from profman.features import presets
from profman.features.presets import PresetView
from profman.findings import Report

PresetName = Annotated[
    str, Argument(metavar="PRESET", help="A name, or a .toml file.", autocompletion=complete_preset)
]


def _render_preset(result: PresetView) -> None:
    values = {**result.values, "file": result.path}
    print_table([(name, render.format_value(data)) for name, data in values.items()], header=False)


@register_command(
    "preset apply",
    render.render_changed,
    "preset apply reasoning nemo --model qwen3:8b",
    ROUTE_FLAGS,
    RUNTIME_FLAGS,
    WRITE_FLAGS,
)
def run_preset_apply(
    invocation: Invocation,
    preset: PresetName,
    profiles: ProfileNames = None,
    all_profiles: AllProfiles = False,
) -> Report:
    """Apply a preset to the specified profiles, or to the active profile. Flags override its values."""
    return presets.apply_preset(
        invocation.options,
        preset,
        invocation.selector.select_many(profiles, all_profiles),
        **invocation.setup,
    )


@register_command("preset list", render.render_items, "preset list")
def run_preset_list(invocation: Invocation) -> Report:
    """List the presets."""
    return presets.list_presets(invocation.options)


@register_command("preset show", _render_preset, "preset show reasoning")
def run_preset_show(invocation: Invocation, preset: PresetName) -> Report:
    """Show a preset's values, inherited ones included."""
    return presets.show_preset(invocation.options, preset)


@register_command(
    "preset save", render.render_write_result, "preset save mine --from nemo", WRITE_FLAGS
)
def run_preset_save(
    invocation: Invocation,
    name: Annotated[str, Argument(metavar="NAME")],
    source: str | None = declare_option(
        "PROFILE", "Default: the active profile.", "--from", complete=complete_profile
    ),
    description: str | None = declare_option("TEXT", "The preset's description."),
) -> Report:
    """Save a profile's settings as a user-defined preset."""
    return presets.save_preset(
        invocation.options,
        name,
        source=invocation.selector.select_one(source),
        description=description,
    )
