"""Check that a server reports a model's tool calls under the names that the model gave."""

from collections.abc import Iterator

from profman.facts import Model
from profman.finding_codes import FindingCode
from profman.findings import Finding, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import keypath
from profman.hermes import deferral
from profman.hermes.route import Route
from profman.profile import Profile


def check_tool_names(profile: Profile, route: Route, model: Model) -> Iterator[Finding]:
    """Yield a warning if the tag that starts each call of `model` contains a Hermes tool's name."""
    if not route.runs_agent or deferral.CALL_TOOL not in model.tool_call_tag:
        return
    if not deferral.offers_call_tool(profile.settings):
        return
    message = (
        f"{route.model} starts each tool call with {model.tool_call_tag}, which {model.traits.name} "
        f"mistakes for Hermes's tool {deferral.CALL_TOOL}, so calls to other tools fail. "
        "Without tool search Hermes omits that tool, but defers none."
    )
    key = keypath.format_key_path((*deferral.TOOL_SEARCH, "enabled"))
    fix = build_fix(Operation.CONFIG_SET, key, "off", profile=profile.name)
    yield build_warning(FindingCode.TOOLS_MISNAMED, message, fix)
