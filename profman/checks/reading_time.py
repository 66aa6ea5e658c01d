"""Extrapolate a server's measured rates to a long prompt."""

from profman.facts import TokenRates

_CPU_READ_RATE = 100
_HALF_SPEED_POSITIONS = {"cpu": 4500, "gpu": 20_000}
"""The prompt position at which a token takes twice as long, as it attends to all earlier ones."""


def estimate_reading_seconds(rates: TokenRates, gpu_share: float | None, token_count: int) -> float:
    """Return the time that a server with `rates` takes to read `token_count` uncached tokens."""
    # The mean position of a token is half the length of the prompt.
    prompt_slowdown = estimate_slowdown(rates, gpu_share, token_count / 2)
    sample_slowdown = estimate_slowdown(rates, gpu_share, rates.sample_tokens / 2)
    return token_count / rates.read * prompt_slowdown / sample_slowdown


def estimate_slowdown(rates: TokenRates, gpu_share: float | None, position: float) -> float:
    """Return how many times longer a token takes at `position` than at the start of a prompt."""
    on_cpu = rates.read < _CPU_READ_RATE and not gpu_share
    return 1 + position / _HALF_SPEED_POSITIONS["cpu" if on_cpu else "gpu"]
