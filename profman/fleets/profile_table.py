"""Make one profile match its table in a fleet."""

from dataclasses import replace
from functools import partial
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import error
from profman.formats import envfile, urls
from profman.formats.text import listing
from profman.hermes import resolve, secrets
from profman.hermes.route import DELEGATE, MAIN, Slot
from profman.pipeline.secondary_setup import set_up_sides
from profman.pipeline.slot_setup import derive_again, set_up
from profman.planning import config_keys
from profman.planning.delegate_slot import is_as_requested, offer_toolset
from profman.planning.draft import Draft
from profman.planning.persona import set_persona
from profman.profile import Profile
from profman.request import OPTIONS, Persona, Request, Sides
from profman.store import templates
lazy from profman.servers.registry import Servers

Table = dict[str, Any]

PERSONA_KEYS = ("persona", "persona_file", "persona_text")


def match_table(
    draft: Draft, table: Table, servers: Servers | None, to: Profile | None = None
) -> None:
    """Make one profile match its table. `to` is the profile that it delegates to."""
    _provide(draft, table.get("variables", []))
    has_persona = any(key in table for key in PERSONA_KEYS)
    preset = (
        templates.preset(table["preset"], with_persona=not has_persona)
        if "preset" in table
        else None
    )
    request = Request.of(
        {k: v for k, v in table.items() if k in OPTIONS}, preset=preset, refit=False
    )
    if not request.is_empty:
        set_up(servers, draft, MAIN, _with_stored_key(draft, MAIN, request))
    if has_persona:
        own = Persona(table.get("persona_text", ""))
        set_persona(draft, templates.persona(table["persona"]) if "persona" in table else own)
    if to or ("delegate" in table and "delegate_to" not in table):
        options = {key: value for key, value in table.get("delegate", {}).items() if value != ""}
        request = _with_stored_key(draft, DELEGATE, Request.of(options, copy_of=to))
        if not is_as_requested(draft, request):
            set_up(servers, draft, DELEGATE, request)
    sides = Sides.of(table, preset.sides if preset else Sides())
    set_up_sides(servers, draft, sides, partial(_with_stored_key, draft))
    config_keys.set_raw(draft, table["config"])
    _derive(servers, draft, table.get("derived", {}))
    if to or "delegate" in table:
        offer_toolset(draft)


def _derive(servers: Servers | None, draft: Draft, bases: dict[str, str]) -> None:
    """Make the derived models that the raw keys name."""
    routes = resolve.routes(draft.settings).values() if bases else ()
    for route in (route for route in routes if route.model in bases):
        draft.state.derived_from[route.model] = bases[route.model]
        if servers:
            derive_again(servers, draft, draft.route(route.slot))


def _with_stored_key(draft: Draft, slot: Slot, request: Request) -> Request:
    """A profile's own key for this server beats the shell's, which may be another profile's."""
    route = resolve.routes(draft.settings).get(slot)
    if not (variable := request.api_key_env) or not route or not route.has_key or route.strays:
        return request
    url = draft.settings.expand(request.base_url)
    moves = url and not urls.same_server(urls.complete(url), route.base_url)
    provider = draft.rules.providers.canonical(request.provider.lower())
    if moves or (not url and provider in draft.rules.providers and provider != route.provider):
        return request
    # The key stands under another name if this one was taken, is a provider's, or is `capture`'s.
    stored_as = envfile.referenced(route.key_reference)
    other_names = (variable.partition("_FOR_")[0], secrets.OWN_PREFIX)
    if stored_as in draft.dotenv and (stored_as.startswith(other_names) or route.hosted):
        return replace(request, api_key_env=stored_as, prefers_stored_key=True)
    return replace(request, prefers_stored_key=True)


def own_variable(variable: str, profile: str) -> str:
    """The name in the shell of a variable whose value differs from profile to profile."""
    return f"{variable}_FOR_{profile.upper().replace('-', '_')}"


def _provide(draft: Draft, variables: list[str]) -> None:
    """Copy to `.env` what it lacks. A value that it has beats the shell's."""
    shell, missing = draft.base.environ, []
    for name in (name for name in variables if not draft.dotenv.get(name)):
        if value := shell.get(own_variable(name, draft.name)) or shell.get(name):
            draft.set_variable(name, value)
        else:
            missing.append(name)
    if missing:
        message = f"The fleet says that it needs {listing(missing, 20)}, which neither .env nor the shell has."
        draft.findings.append(
            error(FindingCode.VARIABLE_UNSET, message, "Export what is missing, and apply again.")
        )
