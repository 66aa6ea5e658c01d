"""Have a server read a prompt prefix, and test whether it serves the prefix from its cache."""

from typing import NamedTuple

from profman.facts import Reply, TokenRates
from profman.hermes.prefix import PromptPrefix
from profman.servers.probe_cache import build_rates_key
from profman.servers.probe_session import ProbeSession
from profman.servers.read_rate_probe import probe_read_rate

_MIN_TIMEOUT_SECONDS = 4 * 3600
"""A CPU can take an hour for a prompt, which is the reason to warm it."""
_MAX_UNCACHED_SHARE = 0.25
_MAX_UNCACHED_TOKENS = 64
"""The user's message, the template's text after it, and an incomplete cache block."""
_NEGLIGIBLE_SECONDS = 0.25


class RateSample(NamedTuple):
    """The rates of a loaded model, and the share of it in GPU memory."""

    rates: TokenRates
    gpu_share: float | None


def measure_rates(session: ProbeSession) -> RateSample | None:
    """Return the model's rates, or None if measuring them could evict a prefix that is cached."""
    registry = session.registry
    registry.probe_cache.is_reuse_enabled = True
    if rates := registry.probe_cache.get_rates(build_rates_key(session)):
        return RateSample(rates, None)
    is_unloaded = session.server.is_loaded(session.model) is False
    if session.model.traits.caches_one_prompt and not is_unloaded:
        return None
    load = registry.load_model(session.route)
    read_rate = probe_read_rate(session, load.served_context_length)
    rates = TokenRates(read_rate.tokens_per_second, None, read_rate.sample_tokens)
    return RateSample(rates, load.gpu_share)


def send_prefix(session: ProbeSession, prefix: PromptPrefix, user_message: str) -> Reply:
    """Send `prefix` and `user_message` with the route's fields, and generate one token."""
    session.timeout = max(session.timeout, _MIN_TIMEOUT_SECONDS)
    messages = [*prefix.messages, {"role": "user", "content": user_message}]
    request = {"messages": messages, "max_tokens": 1}
    if prefix.tools:
        request["tools"] = prefix.tools
    return session.send_request(request)


def detect_cache_hit(first: Reply, repeated: Reply, cold_seconds: float | None) -> bool | None:
    """Return whether the server had cached the prefix of `repeated`, which followed `first`.

    `cold_seconds` is the predicted time to read the prefix, if there is a prediction. The result
    is None if the times cannot tell, since `first` may have been a hit too.
    """
    if repeated.cached_tokens:
        uncached_tokens = repeated.prompt_tokens - repeated.cached_tokens
        tolerance = max(repeated.prompt_tokens * _MAX_UNCACHED_SHARE, _MAX_UNCACHED_TOKENS)
        return uncached_tokens <= tolerance
    # Some proxies report 0 cached tokens even for a hit, so the times decide.
    reference_seconds = max(first.first_token_seconds, cold_seconds or 0)
    if repeated.first_token_seconds <= reference_seconds * _MAX_UNCACHED_SHARE:
        return True
    if cold_seconds is None or repeated.first_token_seconds < _NEGLIGIBLE_SECONDS:
        return None
    return False
