"""Compute the prompt size at which Hermes compresses a conversation."""

from profman.findings import KeyPath
from profman.hermes import fields
from profman.hermes.route import DELEGATE, MAIN, Route
from profman.hermes.settings import DEFAULT_SOURCE, UNSET, Settings, Source, SourcedValue

RATIO: KeyPath = ("compression", "threshold")
TOKEN_LIMIT: KeyPath = ("compression", "threshold_tokens")
DELEGATE_TOKEN_LIMIT: KeyPath = ("delegation", "compression_threshold_tokens")
ENABLED: KeyPath = ("compression", "enabled")
ENGINE: KeyPath = ("context", "engine")
MIN_DELEGATE_TOKEN_LIMIT = 16_000
"""Hermes ignores a lower `DELEGATE_TOKEN_LIMIT`."""

_MODEL_RATIOS: KeyPath = ("compression", "model_thresholds")
_DEFAULT_RATIO = 0.5
_LARGE_CONTEXT_LENGTH = 512_000
_MIN_RATIO = 0.75
"""The minimum ratio for a context length below `_LARGE_CONTEXT_LENGTH`."""
_MIN_THRESHOLD = 64_000
_SMALL_CONTEXT_RATIO = 0.85
"""The ratio that replaces `_MIN_THRESHOLD` where the context length is too small for it."""
_GATEWAY_RATIO = 0.85
_BUILT_IN_MODEL_RATIOS = {"trinity-large-thinking": 0.75}
_PROVIDERS_WITH_OWN_RULES = ("gemini", "openai-codex")
"""The providers for which Hermes changes the ratio or reserves output tokens, by model."""
_SERVER_SOURCE = Source(location="depends on the model's context length")


def compute_threshold(
    settings: Settings, route: Route, context_length: int | None = None
) -> SourcedValue:
    """Return the prompt size in tokens at which Hermes first compresses a conversation on `route`.

    `context_length` is the server's, and is used if the profile configures none. The source of
    the result is the key that decides it. The value is None if compression is disabled or the
    size is unknown, and the source is also empty if Hermes holds no conversation on `route`.
    """
    if route.standalone or route.slot.role not in ("main", "delegate", "fallback"):
        return UNSET
    if source := _find_disabling_source(settings):
        return SourcedValue(None, source)
    limits = _list_token_limits(settings, route)
    input_length = get_input_length(settings, route, context_length)
    if not input_length or route.provider in _PROVIDERS_WITH_OWN_RULES:
        return _choose_certain_limit(route, limits)
    ratio = _get_ratio(settings, route, get_context_length(settings, route, context_length))
    threshold = _apply_ratio(input_length, ratio.value, is_legacy=settings.rules.is_legacy)
    is_ratio_decisive = threshold == int(input_length * ratio.value)
    source = ratio.source if is_ratio_decisive else DEFAULT_SOURCE
    return min([*limits, SourcedValue(threshold, source)], key=lambda limit: limit.value)


def compute_gateway_threshold(route: Route, context_length: int | None = None) -> int:
    """Return the prompt size at which the gateway compresses before a turn, or 0 if none is known.

    No key changes it. In Hermes 1.0, every turn of the main slot runs in a gateway.
    """
    if route.slot != MAIN or route.rules.is_legacy:
        return 0
    return int((route.context or context_length or 0) * _GATEWAY_RATIO)


def get_context_length(settings: Settings, route: Route, default: int | None = None) -> int:
    """Return the context length that compression assumes for `route`, or 0 if it is unknown."""
    context_length = route.context or default or 0
    num_ctx: int | None = settings.get_model_field("ollama_num_ctx").to_positive_number().value
    if num_ctx and route.slot in (MAIN, DELEGATE) and not settings.rules.is_legacy:
        return min(context_length, num_ctx)
    return context_length


def get_input_length(settings: Settings, route: Route, context_length: int | None = None) -> int:
    """Return the token count to which Hermes applies the ratio, or 0 if it is unknown.

    Hermes 0.19 subtracts `model.max_tokens`. No version subtracts a value in an `extra_body`.
    """
    total = get_context_length(settings, route, context_length)
    reserved: int = fields.get_native_max_tokens(settings).value or 0
    return total - reserved if reserved < total else total


def get_configured_threshold(settings: Settings, route: Route) -> SourcedValue:
    """Return the threshold that the profile requests for `route` itself, even if it is ineffective."""
    if settings.standalone:
        return UNSET
    if settings.rules.is_legacy:
        threshold = compute_threshold(settings, route)
        return threshold if route.slot == MAIN and threshold.source.path == RATIO else UNSET
    if route.slot == MAIN:
        return settings.get_value(*TOKEN_LIMIT).to_positive_number()
    if route.slot == DELEGATE:
        return settings.get_value(*DELEGATE_TOKEN_LIMIT).to_positive_number()
    return UNSET


def _find_disabling_source(settings: Settings) -> Source:
    """Return the key that disables Hermes's own compressor or replaces it, if there is one."""
    enabled = settings.get_value(*ENABLED)
    if enabled and enabled.text.lower() not in ("true", "1", "yes"):
        return enabled.source
    engine = settings.get_value(*ENGINE)
    return Source() if engine.text in ("", "compressor") else engine.source


def _list_token_limits(settings: Settings, route: Route) -> list[SourcedValue]:
    """Return the configured upper bounds of the threshold. Hermes 0.19 starts with none."""
    if settings.rules.is_legacy:
        return []
    limits = []
    delegate_limit = settings.get_value(*DELEGATE_TOKEN_LIMIT)
    is_number = isinstance(delegate_limit.value, int | float)
    is_delegated = route.slot.owner == DELEGATE
    if is_delegated and is_number and delegate_limit.value >= MIN_DELEGATE_TOKEN_LIMIT:
        limits.append(delegate_limit.to_positive_number())
    limits.append(settings.get_value(*TOKEN_LIMIT).to_positive_number())
    # The model that writes the summary must be able to read the conversation.
    summary_length = settings.get_value("auxiliary", "compression", "context_length")
    limits.append(summary_length.to_positive_number())
    return [limit for limit in limits if limit]


def _choose_certain_limit(route: Route, limits: list[SourcedValue]) -> SourcedValue:
    """Return the lowest of `limits` if it decides at every context length that Hermes accepts."""
    lowest_threshold = _apply_ratio(route.min_context_length, _MIN_RATIO, is_legacy=False)
    certain_limits = [limit for limit in limits if limit.value <= lowest_threshold]
    unknown = SourcedValue(None, _SERVER_SOURCE)
    return min(certain_limits, key=lambda limit: limit.value, default=unknown)


def _get_ratio(settings: Settings, route: Route, context_length: int) -> SourcedValue:
    """Return the fraction of the input length at which Hermes compresses, before any floor."""
    built_in = _BUILT_IN_MODEL_RATIOS.get(route.model.lower().rpartition("/")[2])
    ratio = (
        _find_model_ratio(settings, route)
        or SourcedValue(built_in, DEFAULT_SOURCE)
        or settings.get_value(*RATIO).to_positive_number(float)
        or SourcedValue(_DEFAULT_RATIO, DEFAULT_SOURCE)
    )
    if context_length < _LARGE_CONTEXT_LENGTH and ratio.value < _MIN_RATIO:
        return SourcedValue(_MIN_RATIO, DEFAULT_SOURCE)
    return ratio._replace(value=min(ratio.value, 1))


def _find_model_ratio(settings: Settings, route: Route) -> SourcedValue:
    """Return the item of `compression.model_thresholds` that matches most of the model's name.

    Hermes reads the text before a key's first colon as a provider, so `qwen3:8b` matches nothing.
    """
    if settings.rules.is_legacy:
        return UNSET
    ratio_by_rank = {}
    for key, value in settings.get_value(*_MODEL_RATIOS).mapping.items():
        provider, colon, substring = str(key).partition(":")
        if not colon:
            substring = provider
        is_in_scope = not colon or provider.strip().lower() == route.provider
        if is_in_scope and substring in route.model and type(value) in (int, float):
            rank = (len(substring), colon, str(key))
            ratio_by_rank[rank] = settings.get_value(*_MODEL_RATIOS, key).to_positive_number(float)
    return ratio_by_rank[max(ratio_by_rank)] if ratio_by_rank else UNSET


def _apply_ratio(input_length: int, ratio: float, *, is_legacy: bool) -> int:
    """Return `ratio` of `input_length`, raised to Hermes's floor and kept below `input_length`."""
    small_context_threshold = int(input_length * _SMALL_CONTEXT_RATIO)
    floor = _MIN_THRESHOLD if is_legacy else min(_MIN_THRESHOLD, small_context_threshold)
    threshold = max(int(input_length * ratio), floor)
    return threshold if threshold < input_length else max(small_context_threshold, 1)
