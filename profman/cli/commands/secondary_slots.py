"""The `fallback` commands (`add`, `list`, `clear`) and `aux` commands (`set`, `list`, `clear`)."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from profman.cli import render
from profman.cli.options import (
    ROUTE_FLAGS,
    WRITE_FLAGS,
    FlagGroup,
    ProfileOrActive,
    complete_profile,
)
from profman.cli.output import print_line, print_table
from profman.cli.registry import Invocation, register_command
from profman.features import secondary_slots, show
from profman.features.show import Shown
from profman.findings import Report
from profman.hermes import auxiliary_tasks
from profman.planning.secondary_slot import SETTINGS_BY_ROLE
from profman.setting_specs import SETTING_SPECS

_ProfileAndTasks = Annotated[
    list[str] | None,
    Argument(
        metavar="[PROFILE] [TASK]...",
        help="A task is a name such as compression.",
        autocompletion=complete_profile,
    ),
]

_Owner = Annotated[
    str,
    Option(
        "--for",
        metavar="SLOT",
        help="Whose fallbacks: main (the default) or delegate.",
        autocompletion=lambda: ["main", "delegate"],
        show_default=False,
    ),
]


def _split_profile_and_tasks(
    invocation: Invocation, args: list[str] | None
) -> tuple[str, list[str]]:
    tasks = auxiliary_tasks.list_task_names(invocation.selector.root.rules)
    return invocation.selector.split_profile(args or [], "an auxiliary task", tasks.__contains__)


def _get_role_flags(role: str) -> FlagGroup:
    """Return `ROUTE_FLAGS` without the settings that a slot of `role` does not support."""
    return {
        name: flag
        for name, flag in ROUTE_FLAGS.items()
        if name not in SETTING_SPECS or name in SETTINGS_BY_ROLE[role]
    }


def _render_slots(empty_message: str, result: Shown) -> None:
    rows = [
        (slot, route.model, route.base_url or route.provider)
        for slot, route in result.routes.items()
    ]
    if rows:
        print_table([("FOR", "MODEL", "SERVER"), *rows])
    else:
        print_line(empty_message.format(result.name))
    render.print_findings_to_stderr(result)


_render_fallbacks = partial(_render_slots, "{} has no fallback in this chain.")
_render_tasks = partial(_render_slots, "No auxiliary task of {} has a dedicated model.")


@register_command(
    "fallback add",
    render.render_changed,
    "fallback add nemo --model llama3.1:8b",
    _get_role_flags("fallback"),
    WRITE_FLAGS,
)
def run_fallback_add(
    invocation: Invocation, profile: ProfileOrActive = None, owner: _Owner = "main"
) -> Report:
    """Append a model to the fallback chain."""
    return secondary_slots.add_fallback(
        invocation.options, invocation.selector.select_one(profile), for_=owner, **invocation.setup
    )


@register_command("fallback list", _render_fallbacks, "fallback list nemo")
def run_fallback_list(
    invocation: Invocation, profile: ProfileOrActive = None, owner: _Owner = "main"
) -> Report:
    """List the fallbacks, in the order that Hermes tries them."""
    slot = secondary_slots.parse_fallback_owner(owner)
    return show.show_fallbacks(invocation.options, invocation.selector.select_one(profile), slot)


@register_command("fallback clear", render.render_changed, "fallback clear nemo", WRITE_FLAGS)
def run_fallback_clear(
    invocation: Invocation, profile: ProfileOrActive = None, owner: _Owner = "main"
) -> Report:
    """Remove every fallback of the main model, or of the delegate."""
    return secondary_slots.clear_fallbacks(
        invocation.options, invocation.selector.select_one(profile), for_=owner
    )


@register_command(
    "aux set",
    render.render_changed,
    "aux set nemo compression --model llama3.1:8b",
    _get_role_flags("auxiliary"),
    WRITE_FLAGS,
)
def run_aux_set(invocation: Invocation, arguments: _ProfileAndTasks = None) -> Report:
    """Choose the model for auxiliary tasks. Default: all text tasks."""
    return secondary_slots.set_aux(
        invocation.options, *_split_profile_and_tasks(invocation, arguments), **invocation.setup
    )


@register_command("aux list", _render_tasks, "aux list nemo")
def run_aux_list(invocation: Invocation, profile: ProfileOrActive = None) -> Report:
    """List the auxiliary tasks that have a dedicated model."""
    return show.show_role(invocation.options, invocation.selector.select_one(profile), "auxiliary")


@register_command("aux clear", render.render_changed, "aux clear nemo", WRITE_FLAGS)
def run_aux_clear(invocation: Invocation, arguments: _ProfileAndTasks = None) -> Report:
    """Reset auxiliary tasks to the main model. Default: all tasks."""
    return secondary_slots.clear_aux(
        invocation.options, *_split_profile_and_tasks(invocation, arguments)
    )
