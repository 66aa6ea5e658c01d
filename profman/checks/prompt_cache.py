"""Check whether Hermes's own side requests evict the main model's cached prompt."""

from collections.abc import Iterator

from profman.finding_codes import FindingCode
from profman.findings import Finding, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import keypath
from profman.hermes import titles
from profman.hermes.route import MAIN
from profman.profile import Profile


def check_title_requests(profile: Profile) -> Iterator[Finding]:
    """Yield a warning if titles go to the main model, whose server caches only one prompt."""
    model = profile.routes[MAIN].model
    if not titles.is_title_sent_to(profile.settings, model):
        return
    message = (
        f"After the first turn of a chat, Hermes asks {model} for a title. "
        "That replaces the cached prompt, so the next turn reads all of it again."
    )
    key = keypath.format_key_path(titles.get_request_switch(profile.rules))
    fix = build_fix(Operation.CONFIG_SET, key, "false", profile=profile.name)
    yield build_warning(FindingCode.CACHE_LOST, message, fix)
