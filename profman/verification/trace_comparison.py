"""Compare the requests that Hermes sent in a trace with those that profman predicts."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from profman.checks.secondary_slots import is_route_used
from profman.facts import (
    TRACE_DELEGATE_PROMPT,
    TRACE_PROMPT,
    RecordedRequest,
)
from profman.finding_codes import FindingCode
from profman.findings import Finding, build_error, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import keypath, urls
from profman.formats.text import format_list
from profman.hermes import deferral, prompt, soul, toolsets
from profman.hermes.prompt import PromptAssets
from profman.hermes.route import DELEGATE, MAIN, Route
from profman.profile import Profile

_UPDATE_ADVICE = (
    "This Hermes version has a default that is unknown to profman, "
    "so `show` reports an incorrect value. Update profman."
)
_PROMPT_TOLERANCE = 1.3
_MIN_EXCESS_TOKENS = 500
_PERSONA_PREFIX_LENGTH = 80
_PROGRESS_FIELD = "return_progress"
"""Hermes asks llama.cpp for progress events with it, which does not change the reply."""


class TraceComparator:
    """Compares recorded requests with the routes of `copy`, a sanitized profile.

    `markers` and `servers` map the copy's secret markers and origins to the original's.
    """

    def __init__(
        self,
        copy: Profile,
        markers: Mapping[str, str],
        servers: Mapping[str, str],
        prompt_assets: PromptAssets,
    ) -> None:
        self.copy = copy
        self.markers = markers
        self.servers = servers
        self._prompt_assets = prompt_assets

    def can_trace(self, route: Route) -> bool:
        """Return whether `route` is a chat-completions route to a mock server."""
        is_recorded = urls.format_origin(route.base_url) in self.servers
        return is_recorded and route.api_mode == "chat_completions" and bool(route.model)

    @property
    def has_delegate(self) -> bool:
        route = self.copy.routes.get(DELEGATE)
        is_offered = toolsets.DELEGATE_TOOL in deferral.list_eager_tools(self.copy.settings)
        return bool(route and self.can_trace(route) and is_offered)

    @property
    def fallbacks(self) -> list[Route]:
        """The main slot's fallbacks that Hermes would try, up to the first that cannot be traced."""
        routes = [
            route
            for route in self.copy.routes.values()
            if route.slot.is_fallback_of(MAIN) and is_route_used(self.copy, route)
        ]
        # A provider's variable does not redirect a fallback.
        return list(
            takewhile(lambda route: self.can_trace(route) and not route.built_in_provider, routes)
        )

    @property
    def traced_routes(self) -> list[Route]:
        routes = [self.copy.routes[MAIN]]
        if self.has_delegate:
            routes.append(self.copy.routes[DELEGATE])
        return routes + self.fallbacks

    def find_differences(self, requests: Sequence[RecordedRequest]) -> Iterator[Finding]:
        """Yield the mismatches and key leaks in `requests`, which may be from an incomplete turn."""
        for route, request in self._match_requests(requests):
            if request is None:
                continue
            findings = list(self._compare_request(route, request))
            if route.slot == MAIN:
                findings += self._check_persona(request)
                findings += self._check_tools(request)
                findings += self._check_prompt_size(request)
            yield from (finding.with_location(route.profile, route.slot) for finding in findings)
        yield from dict.fromkeys(
            leak for request in requests for leak in self._find_key_leaks(request)
        )

    def find_missing_requests(
        self, requests: Sequence[RecordedRequest], output: str
    ) -> Iterator[Finding]:
        """Yield an error for each slot without a request. `output` is what Hermes printed."""
        for route, request in self._match_requests(requests):
            if request is not None:
                continue
            if route.slot == MAIN:
                message = (
                    f"In the rehearsal, Hermes sent no request. "
                    f"Its output was: {self._format_original_value(output)}"
                )
                command = build_fix(Operation.CONFIG_EDIT, profile=route.profile)
                fix = Fix(
                    t"A minimal profile works on this Hermes version. "
                    t"Correct the setting that the output reports: {command}"
                )
                yield build_error(FindingCode.REHEARSAL_DIFFERS, message, fix).with_location(
                    route.profile, MAIN
                )
                return
            message = f"In the rehearsal, Hermes never used {route.model}."
            command = build_fix(Operation.CONFIG_EDIT, profile=route.profile)
            fix = Fix(
                t"This Hermes version does not apply {keypath.format_key_path(route.slot.section)}. "
                t"Update profman, or change or "
                t"remove that section: {command}"
            )
            yield build_error(FindingCode.REHEARSAL_DIFFERS, message, fix).with_location(
                route.profile, route.slot
            )

    def _match_requests(
        self, requests: Sequence[RecordedRequest]
    ) -> Iterator[tuple[Route, RecordedRequest | None]]:
        """Yield each traced route with its first request."""
        first_requests: dict[tuple[str, str], RecordedRequest] = {}
        for request in requests:
            if request.trace_prompt == TRACE_PROMPT:
                first_requests.setdefault((request.url, request.model), request)
        chain_requests = iter(first_requests.values())
        delegate_requests = (
            request for request in requests if request.trace_prompt == TRACE_DELEGATE_PROMPT
        )
        for route in self.traced_routes:
            candidates = delegate_requests if route.slot == DELEGATE else chain_requests
            yield route, next(candidates, None)

    def _compare_request(self, route: Route, request: RecordedRequest) -> Iterator[Finding]:
        parts = [
            ("model", "model", request.model, route.model),
            ("URL", "base_url", request.url, route.base_url),
        ]
        if route.has_key and "authorization" not in map(str.lower, route.headers):
            key = request.headers.get("authorization", "").removeprefix("Bearer ")
            parts.append(("API key", "api_key", key, route.api_key))
        for label, name, sent, expected in parts:
            if sent != expected:
                fix = self._build_mismatch_fix(route, name, sent)
                message = self._format_mismatch(label, sent, expected)
                yield build_error(FindingCode.REHEARSAL_DIFFERS, message, fix)
        for name in route.one_shot_body | request.fields:
            value = request.body.get(name)
            expected_value = route.one_shot_body.get(name)
            if value == expected_value:
                continue
            message = self._format_mismatch(name, value, expected_value)
            if route.is_explicit(name):
                fix = self._build_mismatch_fix(route, name, value)
                yield build_error(FindingCode.REHEARSAL_DIFFERS, message, fix)
            # Other providers add provider-specific fields.
            elif route.supports_extra_body and name != _PROGRESS_FIELD:
                yield build_warning(FindingCode.REHEARSAL_DIFFERS, message, _UPDATE_ADVICE)

    def _build_mismatch_fix(self, route: Route, name: str, sent: object) -> str:
        """Return a fix that names the config key from which `sent` came, or else the ignored key."""
        source = route.get_source(name)
        for path, value in keypath.list_leaves(self.copy.config):
            is_competing = path[-1] == name and path != source.path
            if is_competing and sent in (value, self.copy.settings.expand_variables(str(value))):
                key = keypath.format_key_path(path)
                command = build_fix(Operation.CONFIG_UNSET, key, profile=route.profile)
                return Fix(
                    t"Hermes sent the value of {key}. Set both keys to the same value, or remove that key: {command}"
                )
        if not source.key:
            return _UPDATE_ADVICE
        advice = f"This Hermes version does not apply {source.key}. Update profman"
        if name in ("model", "base_url", "api_key"):
            command = route.build_fix(model="MODEL", base_url="URL")
            return Fix(t"{advice}, or set the route again: {command}")
        command = build_fix(Operation.CONFIG_UNSET, source.key, profile=route.profile)
        return Fix(t"{advice}, or remove the key and set {name} on the server: {command}")

    def _check_persona(self, request: RecordedRequest) -> Iterator[Finding]:
        persona = self.copy.persona.strip()
        if soul.is_stock_persona(self.copy.rules, persona):
            return
        prompt_text = "".join(str(message.get("content")) for message in request.messages)
        prefix = persona.splitlines()[0][:_PERSONA_PREFIX_LENGTH].strip()
        if prefix not in prompt_text:
            command = build_fix(Operation.PERSONA_EDIT, profile=self.copy.name)
            fix = Fix(
                t"Hermes drops a persona that resembles a prompt injection. Reword such lines: {command}"
            )
            message = "In the rehearsal, SOUL.md was not in the prompt."
            yield build_error(FindingCode.REHEARSAL_DIFFERS, message, fix)

    def _check_tools(self, request: RecordedRequest) -> Iterator[Finding]:
        expected = deferral.list_eager_tools(self.copy.settings) & toolsets.UNCONDITIONAL_TOOLS
        sent = request.tool_names & toolsets.UNCONDITIONAL_TOOLS
        if sent != expected:
            sent_names = format_list(sorted(sent)) or "none"
            expected_names = format_list(sorted(expected)) or "none"
            message = self._format_mismatch("main tools", sent_names, expected_names)
            yield build_warning(FindingCode.REHEARSAL_DIFFERS, message, _UPDATE_ADVICE)

    def _check_prompt_size(self, request: RecordedRequest) -> Iterator[Finding]:
        persona = self.copy.persona.strip()
        parts = prompt.estimate_prompt_parts(
            self.copy.settings, self.copy.routes[MAIN], persona, self._prompt_assets
        )
        estimated = sum(parts.values())
        measured = prompt.estimate_token_count(prompt.count_request_characters(request.body))
        # A smaller prompt is harmless, and `-z` omits a few of a chat's tools.
        if measured > max(estimated * _PROMPT_TOLERANCE, estimated + _MIN_EXCESS_TOKENS):
            message = (
                f"In the rehearsal, the first request had about {measured:,} tokens, not {estimated:,}, "
                "so the first answer will take longer than predicted."
            )
            fix = build_fix(Operation.ROUTE_SET, profile=self.copy.name, toolsets="lean")
            yield build_warning(FindingCode.REHEARSAL_DIFFERS, message, fix)

    def _find_key_leaks(self, request: RecordedRequest) -> Iterator[Finding]:
        """Yield an error for each secret in `request` that no route to its server should send."""
        server = urls.format_origin(request.url)
        allowed_values = [
            (route.api_key, route.headers, route.body, route.base_url)
            for route in self.copy.routes.values()
            if urls.format_origin(route.base_url) == server
        ]
        expected = repr(allowed_values)
        sent = json.dumps([request.headers, request.fields, request.path])
        for marker, source in self.markers.items():
            if marker in sent and marker not in expected:
                message = f"In the rehearsal, Hermes sent {source} to {self.servers[server]}."
                fix = "Set a separate API key for that model, or remove the leaked key."
                yield build_error(FindingCode.KEY_LEAK, message, fix).with_location(self.copy.name)

    def _format_mismatch(self, name: str, sent: object, expected: object) -> str:
        if sent is None:
            return (
                f"In the rehearsal, Hermes sent no {name}, "
                f"where {self._format_original_value(expected)} was expected."
            )
        sent_text = self._format_original_value(sent)
        expected_text = "none" if expected is None else self._format_original_value(expected)
        return f"In the rehearsal, Hermes sent {sent_text} as {name}, where {expected_text} was expected."

    def _format_original_value(self, value: object) -> str:
        """Return `value` as text, with markers and mock origins mapped back to the original's."""
        text = str(value)
        for placeholder, original in {**self.markers, **self.servers}.items():
            text = text.replace(placeholder, original)
        return text or "nothing"
