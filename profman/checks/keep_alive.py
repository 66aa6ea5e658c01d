"""Check that a server keeps a model for as long as the route's keep-alive specifies."""

from collections.abc import Iterator

from profman.facts import Model, Observation
from profman.finding_codes import FindingCode
from profman.findings import Finding, Repair, build_note, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, build_repair_fix
from profman.formats.durations import format_go_duration, parse_duration
from profman.hermes import keep_alive
from profman.hermes.route import MANAGED_ENTRIES, Route

_TOLERANCE_SECONDS = 30
"""The time that may pass between the last probe request and the observation of the expiry."""


def check_keep_alive(route: Route, model: Model, observation: Observation) -> Iterator[Finding]:
    """Yield a finding for each keep-alive field of `route` that may have no effect."""
    if route.is_hosted and keep_alive.OLLAMA_FIELD in route.body:
        message = "Hermes sends keep_alive to this hosted API, which may reject it."
        fix = _build_unset_fix(route, keep_alive.OLLAMA_FIELD)
        yield build_warning(FindingCode.FIELD_IGNORED, message, fix)
    for name, value in keep_alive.get_fields(route).items():
        duration = keep_alive.decode_field(name, value) or ""
        if name == model.traits.keep_alive_field:
            yield from _check_retention(model, observation, duration)
        elif route.slot in MANAGED_ENTRIES:  # another slot may only inherit the field
            yield from _check_foreign_field(route, model, name, duration)


def _check_retention(model: Model, observation: Observation, duration: str) -> Iterator[Finding]:
    """Compare `duration` with the time for which the server was observed to keep `model`."""
    traits = model.traits
    fix = traits.format_retention_advice(duration)
    observed = observation.retention_seconds
    expected = parse_duration(duration) or 0
    is_sufficient = observed is not None and observed + _TOLERANCE_SECONDS >= expected
    if traits.keep_alive_field in traits.ignored_fields:
        message = (
            f"This version of {traits.name} ignores {traits.keep_alive_field} in a request, "
            "so only `warm` applies it."
        )
        if observed is not None:
            message += f" Its keep-alive for the model is now {_format_observed(observed)}."
        if is_sufficient:
            is_equal = _format_observed(observed or 0) == duration
            yield build_note(FindingCode.FIELD_IGNORED, message, "" if is_equal else fix)
        else:
            yield build_warning(FindingCode.FIELD_IGNORED, message, fix)
    elif traits.keep_alive_caveat:
        message = f"The keep_alive was not verified: {traits.keep_alive_caveat}."
        yield build_note(FindingCode.NOT_CHECKED, message, fix)
    elif observed is not None and not is_sufficient and not observation.is_cached:
        message = (
            f"{traits.name} keeps the model for {_format_observed(observed)} "
            f"after a request with a keep_alive of {duration}."
        )
        yield build_warning(FindingCode.FIELD_IGNORED, message, fix)


def _check_foreign_field(route: Route, model: Model, name: str, duration: str) -> Iterator[Finding]:
    """Report the field `name`, which belongs to another kind of server than that of `model`."""
    traits = model.traits
    message = f"{traits.name} ignores {name} in a request."
    if traits.keep_alive_field and traits.keep_alive_field not in route.body:
        message += f" The server reads {traits.keep_alive_field}."
        repair = Repair(options_to_set={"keep_alive": duration})
        fix = build_repair_fix(route.profile)
        yield build_warning(FindingCode.FIELD_IGNORED, message, fix, repair)
    elif traits.keep_alive_field or traits.keeps_models_loaded:
        yield build_warning(FindingCode.FIELD_IGNORED, message, _build_unset_fix(route, name))
    else:
        yield build_note(FindingCode.NOT_CHECKED, f"This server is not known to support {name}.")


def _build_unset_fix(route: Route, name: str) -> str:
    return build_fix(Operation.CONFIG_UNSET, route.get_source(name).key, profile=route.profile)


def _format_observed(seconds: float) -> str:
    """Return `seconds` as a duration, rounded to minutes if it is a minute or more."""
    if seconds < 60:
        return format_go_duration(seconds)
    return format_go_duration(round(seconds / 60, 0) * 60)
