"""Check for request fields that a server accepts but ignores, or resets when they are absent."""

from collections.abc import Iterator

from profman.checks.routes import REVALIDATE_REPAIR
from profman.facts import Model
from profman.finding_codes import FindingCode
from profman.findings import Finding, Repair, build_note, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, build_repair_fix
from profman.formats import keypath
from profman.formats.text import format_list
from profman.hermes import keep_alive
from profman.hermes.route import MANAGED_ENTRIES, Route
from profman.setting_specs import FIELD_ALIASES

_NON_OPENAI_FIELDS = ("top_k", "min_p", "repeat_penalty")


def check_request_fields(route: Route, model: Model) -> Iterator[Finding]:
    """Yield findings for the fields of `route` that the server of `model` does not apply."""
    yield from _check_ignored_fields(route, model)
    if route.slot in MANAGED_ENTRIES:
        yield from _check_reset_fields(route, model)
    nonstandard_fields = [name for name in _NON_OPENAI_FIELDS if name in route.body]
    if nonstandard_fields and not model.traits.has_known_sampling_behavior:
        message = f"This server is not known to support {format_list(nonstandard_fields)}."
        yield build_note(FindingCode.NOT_CHECKED, message)


def _check_ignored_fields(route: Route, model: Model) -> Iterator[Finding]:
    traits = model.traits
    keep_alive_fields = keep_alive.get_fields(route)
    for name, value in route.body.items():
        if name in keep_alive_fields:  # `check_keep_alive` reports these
            continue
        message = f"{traits.name} ignores {name} in a request."
        if name in traits.ignored_fields and not _is_alias_of_sent_field(route, name):
            key = keypath.format_key_path(route.get_source(name).path)
            unset_fix = build_fix(Operation.CONFIG_UNSET, key, profile=route.profile)
            yield build_warning(FindingCode.FIELD_IGNORED, message, unset_fix)
        elif name in traits.model_fields and model.sampling.get(name) != value:
            message += " This field applies only as a parameter of the model."
            if traits.supports_derived_models and route.required_context_length:
                fix = build_repair_fix(route.profile)
                yield build_warning(FindingCode.FIELD_IGNORED, message, fix, REVALIDATE_REPAIR)
            else:
                advice = f"Set {name} in the model's Modelfile, or add --context."
                yield build_warning(FindingCode.FIELD_IGNORED, message, advice)
        elif traits.uses_sampling_aliases and FIELD_ALIASES.get(name, name) not in route.body:
            message += f" The server reads {FIELD_ALIASES[name]}."
            fix = build_repair_fix(route.profile)
            yield build_warning(
                FindingCode.FIELD_IGNORED, message, fix, Repair(options_to_set={name: value})
            )


def _is_alias_of_sent_field(route: Route, name: str) -> bool:
    return any(alias == name and field in route.body for field, alias in FIELD_ALIASES.items())


def _check_reset_fields(route: Route, model: Model) -> Iterator[Finding]:
    """Yield a note for each unsent field whose model default the server replaces with 1.0."""
    for name in model.traits.reset_fields:
        model_default = model.sampling.get(name, 1)
        if name not in route.body and model_default != 1:
            message = (
                f"{model.traits.name} uses 1.0 if a request omits {name}, "
                f"and the model's default is {model_default:g}."
            )
            fix = route.build_fix(**{name: f"{model_default:g}"})
            yield build_note(FindingCode.SAMPLING_DIFFERS, message, fix)
