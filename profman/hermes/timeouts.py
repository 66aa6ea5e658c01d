"""Find the timeouts that apply to the requests of a slot."""

import re

from profman.findings import KeyPath
from profman.formats import urls
from profman.hermes.endpoints import Endpoint
from profman.hermes.route import DELEGATE, MAIN, Slot
from profman.hermes.settings import DEFAULT_SOURCE, Settings, SourcedValue

DEFAULT_PROBE_TIMEOUT = 300
_DEFAULT_TASK_TIMEOUT = 30
_MIN_COMPRESSION_TIMEOUT = 300
_DEFAULT_REQUEST_TIMEOUT = 1800
_DEFAULT_STALE_TIMEOUT = 180
_SLOW_MODEL_STALE_TIMEOUT = 600
_LOCAL_STALE_TIMEOUT = 900
_SLOW_MODEL_PATTERN = re.compile(
    r"(^|/)(nemotron-3-(ultra|super)|deepseek-(r1|reasoner|v4)|o[13]\b(?!-mini))"
)


def get_timeouts(
    settings: Settings, slot: Slot, endpoint: Endpoint, model: str
) -> dict[KeyPath, SourcedValue]:
    """Return each timeout of `slot`, by the path of the key that sets it for `model` only."""
    if slot.section[0] == "auxiliary":
        path = (*slot.section, "timeout")
        return {path: _get_task_timeout(settings, slot.section[1])}
    provider = endpoint.provider
    if slot == DELEGATE and endpoint.entry and settings.get_value("delegation", "provider"):
        provider = settings.get_value("delegation", "provider").text
    if endpoint.llamacpp_status and slot != MAIN:
        provider = settings.get_value(*slot.section, "provider").text or provider
    timeouts = _get_provider_timeouts(settings, provider, endpoint.url.text.rstrip("/"), model)
    return {("providers", provider, "models", model, key): value for key, value in timeouts.items()}


def get_terminal_timeout(settings: Settings) -> SourcedValue:
    configured = settings.get_value("terminal", "timeout").to_positive_number(float)
    return configured or SourcedValue(DEFAULT_PROBE_TIMEOUT, DEFAULT_SOURCE)


def _get_task_timeout(settings: Settings, task: str) -> SourcedValue:
    """Return the timeout of the auxiliary `task`, raised to Hermes's minimum for compression."""
    timeout = settings.get_value("auxiliary", task, "timeout").to_positive_number(float)
    if not timeout:
        default = settings.rules.task_timeouts.get(task, _DEFAULT_TASK_TIMEOUT)
        timeout = SourcedValue(default, DEFAULT_SOURCE)
    if task == "compression" and timeout.value < _MIN_COMPRESSION_TIMEOUT:
        return SourcedValue(_MIN_COMPRESSION_TIMEOUT, DEFAULT_SOURCE)
    return timeout


def _get_provider_timeouts(
    settings: Settings, provider: str, url: str, model: str
) -> dict[str, SourcedValue]:
    """Return the request timeout and the stale timeout, by the per-model key that sets each."""
    section = ("providers", provider)

    def get_timeout(model_key: str, provider_key: str, default: SourcedValue) -> SourcedValue:
        model_timeout = settings.get_value(*section, "models", model, model_key).to_positive_number(
            float
        )
        return (
            model_timeout
            or settings.get_value(*section, provider_key).to_positive_number(float)
            or default
        )

    default_request = SourcedValue(_DEFAULT_REQUEST_TIMEOUT, DEFAULT_SOURCE)
    if settings.standalone:
        default_request = get_terminal_timeout(settings)
        default_stale = default_request
    elif urls.is_private(url):
        configured = settings.get_value("agent", "local_stream_stale_timeout").to_positive_number(
            float
        )
        default_stale = configured or SourcedValue(_LOCAL_STALE_TIMEOUT, DEFAULT_SOURCE)
    elif _SLOW_MODEL_PATTERN.search(model.lower()):
        default_stale = SourcedValue(_SLOW_MODEL_STALE_TIMEOUT, DEFAULT_SOURCE)
    else:
        default_stale = SourcedValue(_DEFAULT_STALE_TIMEOUT, DEFAULT_SOURCE)
    request = get_timeout("timeout_seconds", "request_timeout_seconds", default_request)
    stale = get_timeout("stale_timeout_seconds", "stale_timeout_seconds", default_stale)
    return {"timeout_seconds": request, "stale_timeout_seconds": stale}
