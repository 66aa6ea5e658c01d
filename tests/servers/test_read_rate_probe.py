"""Tests of `profman.servers.read_rate_probe`."""

import random
from dataclasses import dataclass, field
from itertools import takewhile
from types import SimpleNamespace

import pytest

from profman.facts import Reply
from profman.formats.thinking import split_reply
from profman.servers.probe_session import PROBE_MESSAGES
from profman.servers.read_rate_probe import probe_read_rate

CONTEXT_LENGTH = 65536
SHORT_TEMPLATE = "user {message} end assistant"
TEMPLATES = {
    "short": SHORT_TEMPLATE,
    "fixed text before the message": "example " * 200 + SHORT_TEMPLATE,
    "fixed text after the message": SHORT_TEMPLATE + " reminder" * 80,
}


def count_common_prefix(first, second):
    pairs = zip(first, second, strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


@dataclass
class PrefixCacheSession:
    """A mock session whose server caches `cache_size` prompts. Durations are computed, not timed."""

    read_rate: float
    template: str = SHORT_TEMPLATE
    cache_size: int = 1
    latency_seconds: float = 0.02
    reports_usage: bool = True
    reports_cached_tokens: bool = False
    extra_delays: dict[int, float] = field(default_factory=dict)
    """Additional seconds, by request index."""
    prompts: list[list[str]] = field(default_factory=list)
    read_counts: list[int] = field(default_factory=list)
    registry = SimpleNamespace(report_progress=lambda stage: None)
    route = SimpleNamespace(model="m")

    def measure_prompt(self, request):
        (message,) = request.get("messages", PROBE_MESSAGES)
        tokens = self.template.format(message=message["content"]).split()
        cached_prompts = self.prompts[::-1][: self.cache_size]
        prefix_lengths = [count_common_prefix(tokens, prompt) for prompt in cached_prompts]
        cached_tokens = max(prefix_lengths, default=0)
        read_count = len(tokens) - cached_tokens
        delay_seconds = self.latency_seconds + self.extra_delays.get(len(self.prompts), 0)
        self.prompts.append(tokens)
        self.read_counts.append(read_count)
        return Reply(
            split_reply(""),
            prompt_tokens=len(tokens) if self.reports_usage else 0,
            cached_tokens=cached_tokens if self.reports_cached_tokens else None,
            first_token_seconds=delay_seconds + read_count / self.read_rate,
        )


@pytest.fixture(autouse=True)
def seed_filler(monkeypatch):
    monkeypatch.setattr("profman.servers.read_rate_probe.random", random.Random(0))


def measure_read_rate(session):
    return probe_read_rate(session, CONTEXT_LENGTH).tokens_per_second


@pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)
@pytest.mark.parametrize("cache_size", [0, 1, 100])
@pytest.mark.parametrize("read_rate", [9, 120, 8000])
@pytest.mark.parametrize("reports_cached_tokens", [False, True])
def test_probe_read_rate_is_independent_of_template_and_cache(
    template, cache_size, read_rate, reports_cached_tokens
):
    session = PrefixCacheSession(
        read_rate, template, cache_size, reports_cached_tokens=reports_cached_tokens
    )
    rates = [measure_read_rate(session) for _ in range(2)]
    assert rates == pytest.approx([read_rate, read_rate], rel=0.05)


def test_probe_read_rate_excludes_request_latency():
    session = PrefixCacheSession(5000, latency_seconds=1)
    assert measure_read_rate(session) == pytest.approx(5000, rel=0.01)


def test_probe_read_rate_excludes_wait_for_cancelled_generation():
    session = PrefixCacheSession(9, extra_delays={0: 2})
    assert measure_read_rate(session) == pytest.approx(9, rel=0.05)


def test_probe_read_rate_counts_filler_if_server_reports_no_usage():
    session = PrefixCacheSession(9, reports_usage=False)
    assert measure_read_rate(session) == pytest.approx(9, rel=0.1)


def test_probe_read_rate_returns_lower_bound_if_reference_request_stalls():
    session = PrefixCacheSession(8000, extra_delays={1: 5})
    assert 6000 < measure_read_rate(session) <= 8000


def test_probe_read_rate_reads_few_tokens_on_slow_server():
    session = PrefixCacheSession(9, TEMPLATES["fixed text before the message"])
    session.measure_prompt({})
    measure_read_rate(session)
    assert sum(session.read_counts[1:]) <= 40


def test_probe_read_rate_limits_filler_to_half_of_context_length():
    session = PrefixCacheSession(8000)
    assert 256 < probe_read_rate(session, 512).sample_tokens < 280
