"""`route set`: change a profile's model, server, API key or tuning."""

from functools import partial
from typing import Unpack

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.hermes.route import MAIN
from profman.pipeline.commit import Changed, edit_profiles
from profman.pipeline.context import Context, Names, feature
from profman.pipeline.slot_setup import set_up_slot
from profman.request import Request
from profman.setup_options import Setup


@feature
def set_route(context: Context, /, names: Names, **setup: Unpack[Setup]) -> Changed:
    """Change the main route or the tuning of one or more profiles.

    Args:
        names: A profile name, a glob such as `"*"`, or a sequence of either.
        **setup: Route and tuning options, such as `model` and `temperature`. See `Setup`.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `usage` if no option is given; `profile-missing` if the profile does not
            exist; `value-invalid` or `provider-unknown` for an invalid option; the code of any
            config check or route probe that fails, such as `model-missing` or `server-unreachable`.
    """
    request = Request.from_options(setup)
    if request.is_empty:
        raise create_error(
            FindingCode.USAGE,
            "No route or tuning option was given.",
            "Add a flag such as --model or --temperature.",
        )
    edit = partial(set_up_slot, context.optional_servers, slot=MAIN, request=request)
    return edit_profiles(context, "route set {}", names, edit)
