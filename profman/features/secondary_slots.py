"""`fallback` and `aux`: configure fallback models and the models for auxiliary tasks."""

from functools import partial
from typing import Unpack

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.hermes.route import DELEGATE, MAIN, Slot
from profman.pipeline.commit import Changed, edit_profiles
from profman.pipeline.context import Context, Names, feature, to_name_list
from profman.pipeline.slot_setup import set_up_slot
from profman.planning import fallback_chain, secondary_slot
from profman.planning.draft import Draft
from profman.request import Request
from profman.setup_options import Setup


def parse_fallback_owner(name: str) -> Slot:
    """Return the slot `name`. Raises `usage` unless it is one that has fallbacks."""
    for slot in (MAIN, DELEGATE):
        if slot == name:
            return slot
    message = f"Fallbacks are for main or delegate, not for {name!r}."
    raise create_error(FindingCode.USAGE, message)


def _format_summary(action: str, name: str, owner: Slot) -> str:
    summary = f"fallback {action} {name}"
    return summary if owner == MAIN else f"{summary} --for {owner}"


@feature
def add_fallback(
    context: Context, /, name: str, *, for_: str = "main", **setup: Unpack[Setup]
) -> Changed:
    """Append a fallback to a profile, or update the one that has the same model and server.

    Args:
        name: The profile name.
        for_: Whose fallbacks to change: `"main"` or `"delegate"`.
        **setup: Route and tuning options, such as `model` and `temperature`. See `Setup`.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `usage` or `value-invalid`
            for invalid options; `intent-not-carried` if Hermes would not use an option; the code of
            any config check or route probe that fails, such as `model-missing`.
    """
    owner = parse_fallback_owner(for_)
    plan = partial(_plan_fallback, context, owner, setup)
    return edit_profiles(context, _format_summary("add", name, owner), [name], plan)


def _plan_fallback(context: Context, owner: Slot, setup: Setup, draft: Draft) -> None:
    request = Request.from_options(setup)
    slot = fallback_chain.find_or_add_fallback_slot(draft, owner, request)
    set_up_slot(context.optional_servers, draft, slot, request)


@feature
def clear_fallbacks(context: Context, name: str, *, for_: str = "main") -> Changed:
    """Remove all fallbacks of a profile's main model or delegate.

    Args:
        name: The profile name.
        for_: Whose fallbacks to change: `"main"` or `"delegate"`.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `file-unparsable` if one of
            its files cannot be parsed; the code of any config check that fails.
    """
    owner = parse_fallback_owner(for_)
    plan = partial(fallback_chain.clear_fallbacks, owner=owner)
    return edit_profiles(context, _format_summary("clear", name, owner), [name], plan)


@feature
def set_aux(context: Context, /, name: str, tasks: Names = (), **setup: Unpack[Setup]) -> Changed:
    """Set the model for auxiliary tasks of a profile.

    Args:
        name: The profile name.
        tasks: One or more task names. Defaults to all tasks that process text.
        **setup: Route and tuning options, such as `model` and `temperature`. See `Setup`.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `usage` for an unknown task;
            `usage` or `value-invalid` for invalid options; the code of any config check or route
            probe that fails, such as `model-missing` or `server-unreachable`.
    """
    plan = partial(_plan_tasks, context, to_name_list(tasks), setup)
    return edit_profiles(context, f"aux set {name}", [name], plan)


def _plan_tasks(context: Context, tasks: list[str], setup: Setup, draft: Draft) -> None:
    for slot in secondary_slot.list_task_slots(draft, tasks):
        set_up_slot(context.optional_servers, draft, slot, Request.from_options(setup))


@feature
def clear_aux(context: Context, name: str, tasks: Names = ()) -> Changed:
    """Reset auxiliary tasks of a profile to the main model.

    Args:
        name: The profile name.
        tasks: One or more task names. Defaults to all tasks.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `usage` for an unknown task;
            the code of any config check that fails.
    """
    plan = partial(secondary_slot.clear_tasks, tasks=to_name_list(tasks))
    return edit_profiles(context, f"aux clear {name}", [name], plan)
