"""Build the fields of a slot's requests, other than the model, the messages and the tools."""

from profman.findings import KeyPath
from profman.formats import urls
from profman.hermes.effort import clamp_effort, parse_effort
from profman.hermes.endpoints import Endpoint
from profman.hermes.providers import CUSTOM
from profman.hermes.route import DELEGATE, Slot
from profman.hermes.settings import DEFAULT_SOURCE, ProviderEntry, Settings, Source, SourcedValue

Fields = dict[str, SourcedValue]
_OLLAMA_PORT = 11434


def build_main_fields(
    settings: Settings, endpoint: Endpoint, model: str, *, one_shot: bool = False
) -> Fields:
    """Return the request fields of the main slot. `one_shot` selects those of `hermes -z`."""
    effort = _get_agent_effort(settings, model, one_shot)
    fields = _build_base_fields(settings, endpoint, model, effort, one_shot)
    return fields | _get_entry_fields(settings, endpoint, model)


def build_delegate_fields(
    settings: Settings,
    endpoint: Endpoint,
    model: str,
    parent: tuple[Endpoint, str],
    *,
    one_shot: bool = False,
) -> Fields:
    """Return the delegate's request fields. `parent` is the main slot's endpoint and model."""
    parent_endpoint, parent_model = parent
    inherits_endpoint = endpoint is parent_endpoint
    effort = _get_effort(settings, ("delegation", "reasoning_effort"))
    effort = effort or _get_agent_effort(settings, parent_model, one_shot)
    if endpoint.entry and not inherits_endpoint:
        fields = _build_named_entry_fields(settings, endpoint, model, effort, one_shot)
        entry_path = endpoint.entry.path
        max_tokens = settings.get_first_value(
            entry_path, "max_output_tokens", "max_tokens"
        ).to_positive_number()
        if max_tokens and supports_max_tokens_key(settings):
            fields["max_tokens"] = max_tokens
        fields |= get_extra_body_fields(settings, entry_path)
    elif endpoint.llamacpp_status and not inherits_endpoint:
        # No provider entry applies to a discovered llama.cpp server.
        fields = _build_base_fields(settings, endpoint, model, effort, one_shot)
    else:
        fields = _build_base_fields(settings, endpoint, model, effort, one_shot)
        fields |= _get_entry_fields(settings, endpoint, model)
        if inherits_endpoint:
            fields |= _get_entry_fields(settings, parent_endpoint, parent_model)
    if not settings.rules.is_legacy:
        fields |= _list_delegate_overrides(settings)
    return fields


def _list_delegate_overrides(settings: Settings) -> Fields:
    """Return the fields of `delegation.request_overrides`, flat or under `extra_body`."""
    path = ("delegation", "request_overrides")
    fields = {
        str(name): settings.get_value(*path, name)
        for name in settings.get_value(*path).mapping
        if name not in ("extra_body", "extra_headers")
    }
    return fields | get_extra_body_fields(settings, path)


def build_fallback_fields(
    settings: Settings,
    slot: Slot,
    endpoint: Endpoint,
    model: str,
    parent: tuple[Endpoint, str],
    *,
    one_shot: bool = False,
) -> Fields:
    """Return a fallback's request fields. `parent` is the main slot's endpoint and model."""
    # Hermes rereads the effort for a fallback, so `hermes -z` sends it too.
    effort = _get_agent_effort(settings, model, one_shot=False)
    inherits_fields = settings.rules.is_legacy
    if endpoint.entry:
        fields = _build_named_entry_fields(settings, endpoint, model, effort, one_shot)
        if not inherits_fields:
            fields |= _get_prefixed_entry_fields(settings, slot, endpoint.entry, model)
    else:
        fields = _build_base_fields(settings, endpoint, model, effort, one_shot)
        if not inherits_fields and not endpoint.llamacpp_status:
            fields |= _get_entry_fields(settings, endpoint, model)
    if inherits_fields:
        fields |= _get_entry_fields(settings, *parent)
    if slot.is_fallback_of(DELEGATE):
        # The overrides outlast the switch, but a flat one yields to the fallback's own entry.
        for name, override in _list_delegate_overrides(settings).items():
            is_from_entry = name in fields and fields[name].source.is_in_extra_body
            if override.source.is_in_extra_body or not is_from_entry:
                fields[name] = override
    return fields


def _get_prefixed_entry_fields(
    settings: Settings, slot: Slot, entry: ProviderEntry, model: str
) -> Fields:
    """Return the `extra_body` of the `entry` that a fallback names, if it writes `custom:NAME`."""
    has_prefix = settings.get_value(*slot.section, "provider").text.lower().startswith(f"{CUSTOM}:")
    if has_prefix and (not entry.model or entry.has_model(model)):
        return get_extra_body_fields(settings, entry.path)
    return {}


def get_extra_body_fields(settings: Settings, parent_path: KeyPath) -> Fields:
    """Return the fields of the `extra_body` in the section at `parent_path`."""
    section = settings.get_value(*parent_path, "extra_body")
    return {
        str(name): SourcedValue(value, Source((*section.source.path, name)))
        for name, value in section.mapping.items()
    }


def find_effort_override_path(settings: Settings, model: str) -> KeyPath | None:
    """Return the path of the item of `agent.reasoning_overrides` for `model`, if there is one.

    An exact match precedes a match of the normalized names.
    """
    section = ("agent", "reasoning_overrides")
    names = settings.get_value(*section).mapping
    if model in names:
        return (*section, model)
    for name in names:
        if _normalize_model_name(name) == _normalize_model_name(model):
            return (*section, name)
    return None


def _normalize_model_name(name: object) -> str:
    return str(name).rpartition("/")[2].replace(".", "-")


def get_supports_reasoning_path(model: str) -> KeyPath:
    """Return the path of the key that, if false, disables Hermes 1.0's default effort."""
    return "model_overrides", CUSTOM, model, "supports_reasoning"


def supports_max_tokens_key(settings: Settings) -> bool:
    """Return whether the runtime sends `model.max_tokens`, which Hermes 1.0 ignores."""
    return settings.standalone or settings.rules.is_legacy


def _get_effort(settings: Settings, path: KeyPath) -> SourcedValue:
    configured = settings.get_value(*path)
    if configured.mapping and not settings.rules.is_legacy:
        is_off = configured.mapping.get("enabled") is False
        return configured._replace(value="none" if is_off else configured.mapping.get("effort"))
    return configured._replace(value=parse_effort(configured.value))


def _get_agent_effort(settings: Settings, model: str, one_shot: bool) -> SourcedValue:
    if one_shot and settings.rules.is_legacy:
        return SourcedValue()
    path = find_effort_override_path(settings, model)
    override = _get_effort(settings, path) if path else SourcedValue()
    return override or _get_effort(settings, ("agent", "reasoning_effort"))


def get_native_max_tokens(settings: Settings, one_shot: bool = False) -> SourcedValue:
    """Return the `max_tokens` that the runtime reads from its own key or variable."""
    if not supports_max_tokens_key(settings):
        return SourcedValue()
    reads_variable = not (settings.standalone or one_shot)
    override = (
        settings.get_variable("HERMES_MAX_TOKENS").to_positive_number()
        if reads_variable
        else SourcedValue()
    )
    return override or settings.get_model_field("max_tokens").to_positive_number()


def _build_base_fields(
    settings: Settings, endpoint: Endpoint, model: str, effort: SourcedValue, one_shot: bool
) -> Fields:
    """Return the fields that Hermes derives from its config keys, excluding any `extra_body`."""
    fields = {"max_tokens": get_native_max_tokens(settings, one_shot), "reasoning_effort": effort}
    if endpoint.provider == CUSTOM and not settings.standalone:
        default = SourcedValue(settings.rules.defaults.max_tokens, DEFAULT_SOURCE)
        fields["max_tokens"] = fields["max_tokens"] or default
        fields |= _build_custom_url_fields(settings, endpoint.url.text, effort)
        if not settings.rules.is_legacy:
            effort = fields["reasoning_effort"]
            fields["reasoning_effort"] = _adapt_effort(settings, endpoint.url.text, model, effort)
    elif endpoint.provider == "auto":
        del fields["reasoning_effort"]
    return {name: value for name, value in fields.items() if value}


def _build_custom_url_fields(settings: Settings, url: str, effort: SourcedValue) -> Fields:
    fields = {}
    if context_length := settings.get_model_field("ollama_num_ctx").to_positive_number():
        fields["options"] = context_length._replace(value={"num_ctx": context_length.value})
    elif not effort:
        fields["reasoning_effort"] = SourcedValue(settings.rules.defaults.effort, DEFAULT_SOURCE)
    if effort.value == "ultra" and not settings.rules.is_legacy:
        fields["reasoning_effort"] = effort._replace(value="max")
    if effort.value == "none" and (settings.rules.is_legacy or _is_ollama_url(url)):
        fields["think"] = effort._replace(value=False)
    return fields


def _adapt_effort(settings: Settings, url: str, model: str, effort: SourcedValue) -> SourcedValue:
    """Return `effort` clamped to the levels configured for `model`, or unset if it accepts none."""
    is_reasoning_disabled = settings.get_value(*get_supports_reasoning_path(model)).value is False
    unsupported = settings.get_value("model_overrides", CUSTOM, model, "unsupported_params").value
    if is_reasoning_disabled and effort.source == DEFAULT_SOURCE:
        return SourcedValue()
    if isinstance(unsupported, list) and "reasoning_effort" in unsupported:
        return SourcedValue()
    declared = settings.get_model_setting(url, model, "reasoning_efforts").value
    if not isinstance(declared, list):
        return effort
    return effort._replace(value=clamp_effort(effort.value, declared))


def _is_ollama_url(url: str) -> bool:
    origin = urls.parse_origin(url)
    return bool(origin and (origin[2] == _OLLAMA_PORT or "ollama" in origin[1].split(".")))


def _build_named_entry_fields(
    settings: Settings, endpoint: Endpoint, model: str, effort: SourcedValue, one_shot: bool
) -> Fields:
    """Return the base fields of a slot that selects a provider entry by name.

    Hermes 0.19 omits the fields that it adds for a custom URL.
    """
    fields = {"max_tokens": get_native_max_tokens(settings, one_shot)}
    if not settings.rules.is_legacy:
        fields |= _build_base_fields(settings, endpoint, model, effort, one_shot)
    return {name: value for name, value in fields.items() if value}


def find_exclusive_entry(settings: Settings, endpoint: Endpoint) -> ProviderEntry | None:
    """Return the entry named by `endpoint` if Hermes 1.0 sends its `extra_body` and no other."""
    entry = endpoint.entry
    if settings.rules.is_legacy or not entry:
        return None
    return entry if settings.get_value(*entry.path, "extra_body").mapping else None


def _get_entry_fields(settings: Settings, endpoint: Endpoint, model: str) -> Fields:
    """Return the `extra_body` of the provider entry that applies to `model` at `endpoint`."""
    entry = find_exclusive_entry(settings, endpoint)
    if entry is None:
        entry = settings.find_extra_body_entry(endpoint.url.text, model)
    if entry and endpoint.provider == CUSTOM:
        return get_extra_body_fields(settings, entry.path)
    return {}
