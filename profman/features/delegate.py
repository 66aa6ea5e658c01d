"""`delegate set` and `delegate clear`."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.formats.text import format_list
from profman.hermes.route import DELEGATE
from profman.pipeline.commit import Changed, edit_profiles
from profman.pipeline.context import Context, feature
from profman.pipeline.slot_setup import set_up_slot
from profman.pipeline.team_setup import read_target_descriptions, set_up_team
from profman.planning.delegate_slot import remove_delegate
from profman.planning.draft import Draft
from profman.request import Request
from profman.setup_options import Setup


@feature
def set_delegate(
    context: Context, /, name: str, *, to: str | Sequence[str] | None = None, **setup: Unpack[Setup]
) -> Changed:
    """Set the model, or the team of profiles, to which a profile delegates tasks.

    Args:
        name: The profile name.
        to: The profile whose main route is copied to the delegate, or a list of profiles, of which
            the model selects one for each task. A list cannot be combined with `setup`.
        **setup: Route and tuning options, such as `model` and `temperature`. See `Setup`.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if `name` or `to` does not exist; `usage` or `value-invalid`
            for invalid options; `cycle` if the delegation would be circular; `model-unset` if `to`
            has no model; for a list, `plugin-missing` without the plugin `advanced-delegation`, and
            `intent-not-carried` without Hermes 1.0; the code of any config check or route probe
            that fails, such as `model-missing` or `server-unreachable`.
    """
    if to is None or isinstance(to, str):
        plan = partial(_plan_delegate, context, to, setup)
    else:
        plan = partial(_plan_team, context, list(to), setup)
    return edit_profiles(context, f"delegate set {name}", [name], plan)


def _plan_delegate(context: Context, source_name: str | None, setup: Setup, draft: Draft) -> None:
    source = None if source_name is None else context.root.read_profile(source_name)
    set_up_slot(
        context.optional_servers,
        draft,
        DELEGATE,
        Request.from_options(setup, source_profile=source),
    )


def _plan_team(context: Context, names: list[str], setup: Setup, draft: Draft) -> None:
    if not Request.from_options(setup).is_empty:
        options = format_list(option for option, value in setup.items() if value is not None)
        message = f"{options} cannot be set for several targets, which have their own settings."
        raise create_error(FindingCode.USAGE, message, "Change a target with `route set`.")
    set_up_team(draft, read_target_descriptions(context.root, names))


@feature
def clear_delegate(context: Context, name: str) -> Changed:
    """Remove the delegate or the team of a profile.

    Args:
        name: The profile name.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `file-unparsable` if one of
            its files cannot be parsed; the code of any config check that fails.
    """
    return edit_profiles(context, f"delegate clear {name}", [name], remove_delegate)
