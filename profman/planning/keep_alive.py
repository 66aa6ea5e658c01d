"""Write a slot's keep-alive to the request field that its server reads."""

from profman.facts import Model, is_cloud_name
from profman.finding_codes import FindingCode
from profman.formats import urls
from profman.formats.durations import FOREVER
from profman.formats.keypath import MISSING
from profman.hermes import keep_alive, titles
from profman.hermes.route import MAIN, Route, Slot
from profman.planning import entries, managed_keys
from profman.planning.desired_settings import DesiredSettings
from profman.planning.draft import Draft


def plan_keep_alive(
    draft: Draft, slot: Slot, desired: DesiredSettings, model: Model | None, *, has_entry: bool
) -> None:
    """Write the requested keep-alive, or else that of the slot's previous route.

    If no request field would have an effect, add a note with the reason instead.
    """
    route = draft.get_route(slot)
    current = keep_alive.get_keep_alive(route).text
    requested = (desired.defaults | desired.explicit).get("keep_alive")
    if not requested and (current or not desired.previous_keep_alive):
        return
    duration = requested or desired.previous_keep_alive
    if _is_hosted(route, model):
        _report_unset(draft, "the provider decides how long a hosted model stays loaded")
    elif model and not model.traits.keep_alive_field:
        if duration != current:
            _report_unsupported_server(draft, model, duration)
    elif not has_entry:
        entries.report_unsent_field(draft, route, "keep_alive")
    elif model:
        _write_field(draft, route, model.traits.keep_alive_field, duration)
        if requested and slot == MAIN and model.traits.caches_one_prompt:
            _stop_title_requests(draft, route)
    elif known_field := _find_configured_field(draft, route, desired):
        _write_field(draft, route, known_field, duration)
    elif requested:
        # `check --fix` corrects this field if the server turns out to read another one.
        _write_field(draft, route, keep_alive.OLLAMA_FIELD, duration)
    else:
        fix = route.build_fix(keep_alive=duration)
        _report_unset(draft, "its request field depends on the server, which was not queried", fix)


def _stop_title_requests(draft: Draft, route: Route) -> None:
    """Keep Hermes from evicting the cached prompt, unless the user has set that switch."""
    path = titles.get_request_switch(draft.rules)
    if draft.get_value(*path) is None and titles.is_title_sent_to(draft.settings, route.model):
        managed_keys.write_key(draft, path, False)
        message = (
            "Hermes will not ask the model for chat titles, "
            "since each such request would replace the cached prompt on this server."
        )
        draft.add_note(FindingCode.CACHE_LOST, message)


def _is_hosted(route: Route, model: Model | None) -> bool:
    """Return whether a vendor runs the model or, without a description `model`, might run it."""
    if model:
        return route.is_hosted or model.is_remote
    return route.may_charge or is_cloud_name(route.model)


def _find_configured_field(draft: Draft, route: Route, desired: DesiredSettings) -> str:
    """Return the keep-alive field that a route already sends to the server of `route`, or ""."""
    for other in (route, desired.source_route, *draft.base.routes.values()):
        if other and urls.is_same_server(other.base_url, route.base_url):
            for name in keep_alive.get_fields(other):
                return name
    return ""


def _write_field(draft: Draft, route: Route, name: str, duration: str) -> None:
    """Set the request field `name` to `duration`, and remove the field of any other server."""
    if keep_alive.decode_field(name, route.body.get(name)) != duration:
        entries.set_field(draft, route.slot, (name,), keep_alive.encode_field(name, duration))
        if (name, duration) == (keep_alive.LM_STUDIO_FIELD, FOREVER):
            message = f"LM Studio has no infinite ttl, so forever is {keep_alive.MAX_DAYS} days."
            draft.add_note(FindingCode.INTENT_NOT_CARRIED, message)
    route = draft.get_route(route.slot)
    for other_name in keep_alive.get_fields(route).keys() - {name}:
        managed_keys.write_key(draft, route.get_source(other_name).path, MISSING)


def _report_unsupported_server(draft: Draft, model: Model, duration: str) -> None:
    traits = model.traits
    if traits.keeps_models_loaded:
        reason = f"{traits.name} keeps an idle model loaded by default"
    else:
        reason = "no request field is known for it on this server"
    _report_unset(draft, reason, traits.format_retention_advice(duration))


def _report_unset(draft: Draft, reason: str, fix: str = "") -> None:
    draft.add_note(FindingCode.INTENT_NOT_CARRIED, f"The keep_alive was not set: {reason}.", fix)
