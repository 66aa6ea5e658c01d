"""The registry of the servers that one command uses, which caches what they report."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from profman.facts import Model, Observation, Reply
from profman.finding_codes import FindingCode
from profman.findings import UNREACHABLE_CODES, Finding, ProfmanError, Repair, build_error
from profman.formats import urls
from profman.hermes import keep_alive, providers
from profman.hermes.route import Route
from profman.hermes.rules import HermesRules
from profman.servers import discovery, efforts, probe, responses
from profman.servers.chat import StopCondition, send_chat_request
from profman.servers.client import ApiEndpoint, Client
from profman.servers.kinds import KINDS
from profman.servers.kinds.hosted import HostedProvider
from profman.servers.memo import ResultCache
from profman.servers.probe_cache import ProbeCache
from profman.servers.probe_session import PROBE_MESSAGES
from profman.servers.server import Server

_SMALL_MODEL_BYTES = 2**30
_CHAT_PATH = "/chat/completions"


class LoadResult(NamedTuple):
    """The reply to the one-token request that loads a model, and the model's state after it."""

    reply: Reply
    served_context_length: int | None
    gpu_share: float | None


class _ModelKey(NamedTuple):
    endpoint: ApiEndpoint
    model: str


def build_api_endpoint(route: Route) -> ApiEndpoint:
    """Return the URL and credentials of the OpenAI-compatible API of `route`.

    Raises `ProfmanError` if `route` has a credential that is scoped to another host. Every request
    uses this function, so the check cannot be bypassed.
    """
    if route.misdirected_credentials:
        raise ProfmanError(*map(route.build_key_leak_finding, route.misdirected_credentials))
    url = route.check_url
    api_key = route.api_key or providers.NO_KEY
    headers: dict[str, str] = {}
    if not any(name.lower() == "authorization" for name in route.headers):
        headers["Authorization"] = f"Bearer {api_key}"
    headers |= route.headers
    if urls.get_host(url) == "api.anthropic.com":
        url = urls.get_server_root(url) + "/v1"
        headers |= {"x-api-key": api_key, "anthropic-version": "2023-06-01"}
    elif urls.get_host(url) == "generativelanguage.googleapis.com":
        url = url.removesuffix("/openai") + "/openai"
    return ApiEndpoint(url, tuple(headers.items()), route.tls_verify, route.proxy)


class ServerRegistry:
    """Gives access to the server and model of each route, and caches results and errors.

    The probes and discovery are methods, so that callers need not import the HTTP stack.
    Unless documented otherwise, a method raises `ProfmanError` if a request fails.
    """

    def __init__(
        self,
        rules: HermesRules,
        transport: Any = None,
        progress: Callable[[str], None] = lambda stage: None,
        timeout_override: float | None = None,
        stored_probes: Any = None,
    ) -> None:
        """`timeout_override` replaces each route's timeout. `stored_probes` fills the probe cache."""
        self.rules = rules
        self.report_progress = progress
        self.client = Client(transport)
        self.probe_cache = ProbeCache(stored_probes)
        self.unloads_probed_models = True
        """Whether a model that a probe loaded is unloaded before the next probe loads another."""
        self._timeout_override = timeout_override
        self._servers: ResultCache[ApiEndpoint, Server] = ResultCache()
        self._models: ResultCache[_ModelKey, Model] = ResultCache()
        self._loads: ResultCache[_ModelKey, LoadResult] = ResultCache()
        self._observations: ResultCache[probe.ObservationKey, Observation] = ResultCache()
        self._listed_efforts: dict[_ModelKey, tuple[str, ...]] = {}

    def probe_route(
        self, route: Route, *, generate: bool, base_model: str = "", ignore_cost: bool = False
    ) -> Observation:
        """Probe `route`, and return the observation, which includes any failures.

        Without `generate`, only the model name and the API key are checked, and no model is loaded.
        `base_model` names the model that the route's model was derived from. With `ignore_cost`,
        chat requests are sent even if they may cost money or evict a loaded model.
        """
        if reason := route.probe_skip_reason:
            return Observation(skipped_checks=[f"The model was not checked: {reason}."])
        return self._observations.get_or_fetch(
            probe.build_observation_key(route, generate, base_model),
            lambda: probe.run_probes(
                self, route, generate=generate, base_model=base_model, ignore_cost=ignore_cost
            ),
        )

    def discover_servers(self) -> dict[str, Server]:
        """Return the servers that list their models at a default URL, by URL. Raises if none does."""
        return discovery.discover_servers(self)

    def find_api_key_errors(self, known_urls: Sequence[str] = ()) -> list[Finding]:
        """Return an error for each default URL outside `known_urls` that requires an API key."""
        return discovery.find_api_key_errors(self, known_urls)

    def find_model_route(self, model: str) -> Route:
        """Return a route to the first local server that lists `model`. Raises if none does."""
        return discovery.find_model_route(self, model)

    def build_route(self, url: str, model: str = "", api_key: str = "") -> Route:
        """Return a route to `model` at `url` that belongs to no profile."""
        return discovery.build_route(self.rules, url, model, api_key)

    def invalidate_model(self, model: str) -> None:
        """Remove the cached results for `model`, after it was created, deleted or unloaded."""
        self._models.remove_matching_keys(lambda key: key.model == model)
        self._loads.remove_matching_keys(lambda key: key.model == model)
        self._observations.remove_matching_keys(lambda key: key.model == model)

    def list_unreachable_errors(self) -> list[Finding]:
        """Return the distinct cached errors that report an unreachable server."""
        findings: list[Finding] = []
        for memo in (self._servers, self._models, self._loads, self._observations):
            findings += memo.list_error_findings()
        return list(
            dict.fromkeys(finding for finding in findings if finding.code in UNREACHABLE_CODES)
        )

    def get_server(self, route: Route) -> Server:
        """Return the server of `route`. Its kind is detected on first use."""
        endpoint = build_api_endpoint(route)
        return self._servers.get_or_fetch(
            endpoint, lambda: self._detect_server(endpoint, route.is_hosted)
        )

    def get_model(self, route: Route) -> Model:
        """Return the server's description of the model of `route`, without loading it."""
        server = self.get_server(route)
        key = _ModelKey(server.endpoint, route.model)
        model = self._models.get_or_fetch(key, lambda: server.describe_model(route.model))
        return model._replace(efforts=self._listed_efforts.get(key, model.efforts))

    def fetch_complete_model(self, route: Route) -> Model:
        """Return the model's description, after a load if it would otherwise be provisional."""
        if self.get_model(route).is_provisional:
            self.load_model(route)
        return self.get_model(route)

    def record_effort_rejection(self, route: Route, error_message: str) -> None:
        """Replace the model's effort levels with those that `error_message` lists, if any."""
        model = self.get_model(route)
        rejected = model.get_template_effort(route) or str(route.body.get("reasoning_effort"))
        levels = efforts.parse_listed_levels(error_message, rejected)
        if not levels or (model.efforts is not None and rejected not in model.efforts):
            return
        # A template's list omits `none` where the server itself disables thinking.
        can_disable = rejected != "none" and (model.efforts is None or "none" in model.efforts)
        if can_disable and "none" not in levels:
            levels.insert(0, "none")
        self._listed_efforts[_build_model_key(route)] = tuple(levels)

    def find_model(self, route: Route) -> Model | None:
        """Return the model of `route`, or None on any error, which the live check reports."""
        try:
            if route.model and not route.probe_skip_reason:
                return self.get_model(route)
        except ProfmanError:
            return None
        return None

    def is_model_listed(self, route: Route) -> bool:
        """Return whether the server lists the model of `route`, rather than accepting any name."""
        try:
            model = self.get_model(route)
        except ProfmanError as failure:
            if failure.code == FindingCode.MODEL_MISSING:
                return False
            raise
        if model.unlisted_error:
            return False
        return not any(note.code == FindingCode.MODEL_NAME_IGNORED for note in model.notes)

    def fetch_context_length_if_cheap(self, route: Route) -> int | None:
        """Return the served context length, but load the model for it only if the model is small."""
        model = self.get_model(route)
        was_loaded = _build_model_key(route) in self._loads
        if (
            was_loaded
            or model.size_bytes < _SMALL_MODEL_BYTES
            or self.get_server(route).is_loaded(model)
        ):
            return self.fetch_context_length(route)
        return model.served_context_length

    def fetch_context_length(self, route: Route) -> int | None:
        """Return the served context length. Load the model if only that makes the server report it."""
        model = self.fetch_complete_model(route)
        if model.served_context_length or model.non_chat_kind or model.is_remote:
            return model.served_context_length
        if self.get_server(route).reports_context_length_after_load:
            return self.load_model(route).served_context_length
        return model.served_context_length

    def load_model(self, route: Route) -> LoadResult:
        """Load the model of `route` with a minimal request, whose only route field is the keep-alive."""
        return self._loads.get_or_fetch(
            _build_model_key(route),
            lambda: self._send_load_request(route),
            self.get_probe_timeout(route),
        )

    def send_chat(
        self,
        route: Route,
        request: dict[str, Any],
        *,
        idle_timeout: float = 0,
        deadline: float = float("inf"),
        should_stop: StopCondition | None = None,
    ) -> Reply:
        """Send `request` to the model of `route`. `send_chat_request` documents the parameters.

        An `idle_timeout` of 0 selects the timeout override, or else the route's timeout.
        """
        return send_chat_request(
            self.client,
            build_api_endpoint(route),
            {**request, "model": route.model},
            idle_timeout=idle_timeout or self._timeout_override or route.timeout,
            deadline=deadline,
            should_stop=should_stop,
        )

    def get_probe_timeout(self, route: Route) -> float:
        """Return the timeout of one probe request to `route`, in seconds."""
        return self._timeout_override or route.probe_timeout

    def _detect_server(self, endpoint: ApiEndpoint, is_hosted: bool) -> Server:
        """Return an instance of the first kind that matches `endpoint`, or a generic `Server`."""
        self.report_progress(f"Querying {endpoint.display_url}")
        response = self.client.send_request(endpoint, f"{endpoint.url}/models")
        generic_server = Server(self.client, endpoint, None)
        if response.status in (404, 405):
            _check_base_url(generic_server)
        else:
            model_list = responses.require_response(responses.ModelList, endpoint, response)
            generic_server.listed_models = model_list.index_by_id()
        if is_hosted:
            return HostedProvider(self.client, endpoint, generic_server.listed_models)
        for kind in KINDS:
            server = kind(self.client, endpoint, generic_server.listed_models)
            if server.detect_kind():
                return server
        return generic_server

    def _send_load_request(self, route: Route) -> LoadResult:
        server = self.get_server(route)
        model = self.get_model(route)
        timeout = self.get_probe_timeout(route)
        if self.unloads_probed_models:
            server.prepare_load(model)
        self.report_progress(f"Loading {route.model}")
        request = {"messages": PROBE_MESSAGES, "max_tokens": 1, **server.probe_fields}
        request |= keep_alive.get_fields(route)
        deadline = time.monotonic() + timeout
        reply = self.send_chat(route, request, idle_timeout=timeout, deadline=deadline)
        if model.is_provisional:
            server.refresh_models()
            model = server.describe_model(route.model)
            self._models.put_value(_ModelKey(server.endpoint, route.model), model)
        context_length, gpu_share = server.inspect_loaded_model(model)
        return LoadResult(reply, context_length, gpu_share)


def _build_model_key(route: Route) -> _ModelKey:
    return _ModelKey(build_api_endpoint(route), route.model)


def _check_base_url(server: Server) -> None:
    """Raise `url-invalid` if the URL of `server` lacks `/v1` or ends in the chat path."""
    endpoint = server.endpoint
    if endpoint.root_url == endpoint.url and server.fetch_optional_json("/v1/models"):
        message = f"{endpoint.display_url} lacks the /v1 path of this server's API."
        fix = "Add /v1 to the URL."
        corrected_url = f"{endpoint.url}/v1"
    elif endpoint.url.endswith(_CHAT_PATH):
        message = f"{endpoint.display_url} ends in {_CHAT_PATH}, which Hermes appends to base_url."
        fix = f"Remove {_CHAT_PATH} from the URL."
        corrected_url = endpoint.url.removesuffix(_CHAT_PATH)
    else:
        return
    repair = Repair(options_to_set={"base_url": corrected_url})
    raise ProfmanError(build_error(FindingCode.URL_INVALID, message, fix, repair))
