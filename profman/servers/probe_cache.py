"""A cache of recent successful probes, so that a save does not repeat slow requests."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from profman.facts import Reply, TokenRates
from profman.formats import urls
from profman.formats.thinking import Split
from profman.hermes.effort import EFFORTS
from profman.servers.probe_session import ProbeSession
from profman.setting_specs import BODY_FIELDS

_MAX_AGE_SECONDS = 3600
_KEY_LENGTH = 32
_TEXT_PLACEHOLDER = "…"
_GRADED_EFFORTS = set(EFFORTS) - {"none"}


@dataclass(frozen=True)
class AnswerProbeEntry:
    """A successful answer probe. The text of the reply is not stored."""

    has_thinking: bool
    thinking_source: str
    thinking_disabled: bool

    @classmethod
    def from_json(cls, data: Any) -> Self:
        return cls(
            has_thinking=bool(data["split"]["thinking"]),
            thinking_source=data["split"]["source"],
            thinking_disabled=data["hurried"],
        )

    def to_json(self) -> dict[str, Any]:
        split = self._build_split()
        return {
            "split": {"answer": split.answer, "thinking": split.thinking, "source": split.source},
            "hurried": self.thinking_disabled,
        }

    def build_reply(self) -> Reply:
        """Return a finished reply with placeholders for the answer and the thinking."""
        return Reply(self._build_split(), finish_reason="stop")

    def _build_split(self) -> Split:
        thinking = _TEXT_PLACEHOLDER if self.has_thinking else ""
        return Split(answer=_TEXT_PLACEHOLDER, thinking=thinking, source=self.thinking_source)


@dataclass(frozen=True)
class ToolProbeEntry:
    """A successful tool probe, with the measurements of the same session."""

    rates: TokenRates
    thinking_disabled: bool
    load_seconds: float
    gpu_share: float | None

    @classmethod
    def from_json(cls, data: Any) -> Self:
        return cls(
            rates=_parse_rates(data["rates"]),
            thinking_disabled=data["hurried"],
            load_seconds=data["load_seconds"],
            gpu_share=data["gpu_share"],
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "rates": _serialize_rates(self.rates),
            "hurried": self.thinking_disabled,
            "load_seconds": self.load_seconds,
            "gpu_share": self.gpu_share,
        }


class ProbeCache:
    """The probe results of the last hour, by key. An entry with an empty key is not stored."""

    def __init__(self, stored: Any = None) -> None:
        """Load the unexpired records of `stored`, the `records` of a previous command."""
        self.records: dict[str, Any] = {}
        """The entries in their stored JSON form."""
        self.is_reuse_enabled = False
        """If False, every lookup misses, but new results are still stored."""
        if isinstance(stored, dict):
            self.records = {key: record for key, record in stored.items() if _is_recent(record)}

    def get_answer_entry(self, key: str) -> AnswerProbeEntry | None:
        return self._get_entry(key, AnswerProbeEntry.from_json)

    def get_tool_entry(self, key: str) -> ToolProbeEntry | None:
        return self._get_entry(key, ToolProbeEntry.from_json)

    def get_rates(self, key: str) -> TokenRates | None:
        return self._get_entry(key, _parse_rates)

    def put_answer_entry(self, key: str, entry: AnswerProbeEntry) -> None:
        self._put_record(key, entry.to_json())

    def put_tool_entry(self, key: str, entry: ToolProbeEntry) -> None:
        self._put_record(key, entry.to_json())

    def put_rates(self, key: str, rates: TokenRates) -> None:
        self._put_record(key, _serialize_rates(rates))

    def remove_entry(self, key: str) -> None:
        self.records.pop(key, None)

    def _get_entry[Entry](self, key: str, parse: Callable[[Any], Entry]) -> Entry | None:
        """Return the entry for `key`, or None if it is missing or malformed, or reuse is off."""
        if not self.is_reuse_enabled or key not in self.records:
            return None
        try:
            return parse(self.records[key]["proved"])
        except LookupError, TypeError:
            return None

    def _put_record(self, key: str, data: Any) -> None:
        if key:
            self.records[key] = {"time": time.time(), "proved": data}


def build_answer_key(session: ProbeSession) -> str:
    """Return the key of the answer probe, which depends on every request field."""
    return _build_key(session, session.fields)


def build_tools_key(session: ProbeSession) -> str:
    """Return the key of the tool probe, which ignores sampling, max_tokens and the effort level."""
    fields = {
        name: value
        for name, value in session.fields.items()
        if name not in (*BODY_FIELDS, "max_tokens") and str(value) not in _GRADED_EFFORTS
    }
    return _build_key(session, {"tools": fields})


def build_rates_key(session: ProbeSession) -> str:
    """Return the key of the model's latest rates, which depends on no request field."""
    return _build_key(session, {"rates": True})


def _build_key(session: ProbeSession, fields: dict[str, Any]) -> str:
    """Return a digest of the server, the model and `fields`.

    It is empty unless the server reports its version, the model's digest and the context length.
    """
    model = session.model
    server = session.server
    if not (server.version_id and model.digest and model.served_context_length):
        return ""
    url = server.endpoint.url
    origin = urls.parse_origin(url)
    port_or_url = origin[2] if origin and urls.is_loopback(url) else url
    headers = server.endpoint.headers
    parts = [
        port_or_url,
        headers,
        server.version_id,
        model.name,
        model.digest,
        model.served_context_length,
    ]
    text = json.dumps([parts, fields], sort_keys=True, default=str, skipkeys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_KEY_LENGTH]


def _parse_rates(data: Any) -> TokenRates:
    return TokenRates(read=data[0], write=data[1], sample_tokens=data[2])


def _serialize_rates(rates: TokenRates) -> list[float | None]:
    return [rates.read, rates.write, rates.sample_tokens]


def _is_recent(record: Any) -> bool:
    if not isinstance(record, dict) or "proved" not in record:
        return False
    timestamp = record.get("time")
    return isinstance(timestamp, float) and 0 <= time.time() - timestamp < _MAX_AGE_SECONDS
