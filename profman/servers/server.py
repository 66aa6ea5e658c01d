"""The base class for all kinds of server, which implements a generic OpenAI-compatible one."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from profman.facts import DerivedModelSpec, Model, ServerTraits
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_note
from profman.hermes import keep_alive
from profman.hermes.route import Route
from profman.servers import responses
from profman.servers.client import ApiEndpoint, Client, Response
from profman.servers.retention import Retention

FILLER_TOKEN = " word"
"""Text that every common tokenizer encodes as one token."""


class Server:
    """A generic OpenAI-compatible server. Subclasses override kind-specific behaviour."""

    traits = ServerTraits("The server", has_known_sampling_behavior=False)
    owned_by = ""
    """The `owned_by` value in the model list that identifies this kind, if there is one."""
    reports_context_length_after_load = False
    lists_every_model = False
    probe_fields: ClassVar[dict[str, Any]] = {}
    """Request fields that are added to probe requests only."""
    version_id = ""
    """The server's version, if it and a model's digest determine the model's behaviour.

    It is empty for a kind whose command-line flags also affect that behaviour.
    """

    def __init__(
        self, client: Client, endpoint: ApiEndpoint, listed_models: dict[str, Any] | None
    ) -> None:
        self.client = client
        self.endpoint = endpoint
        self.listed_models = listed_models
        """The entries of the server's model list, by name. None if it has no model list."""

    def detect_kind(self) -> bool:
        """Return whether the server is of this kind. An override may replace `listed_models`."""
        return any(entry.owned_by == self.owned_by for entry in self.list_entries())

    def describe_model(self, name: str) -> Model:
        """Return what the server reports about the model `name`, without loading it."""
        if self.listed_models is None:
            return Model(name, self.traits)
        entry = self.find_entry(name)
        if entry is None:
            return self.describe_unlisted_model(name)
        parent_entry = self.listed_models.get(entry.parent or "", entry)
        context_length = entry.served_context_length or parent_entry.served_context_length
        return Model(name, self.traits, served_context_length=context_length)

    def describe_unlisted_model(self, name: str) -> Model:
        """Return a model with `unlisted_error` set, since the model list may be incomplete.

        Raises `model-missing` if this kind lists every model.
        """
        error = responses.create_missing_model_error(self.endpoint, name, self.listed_models or ())
        if self.lists_every_model:
            raise error
        return Model(name, self.traits, unlisted_error=error.findings[0])

    def refresh_models(self) -> None:
        """Fetch the model list again, since loading a model can change its entry."""
        response = self.client.send_request(self.endpoint, f"{self.endpoint.url}/models")
        model_list = responses.require_response(responses.ModelList, self.endpoint, response)
        self.listed_models = model_list.index_by_id() or self.listed_models

    def list_entries(self) -> list[Any]:
        """Return the entries of the model list. Their type depends on the kind of server."""
        return list((self.listed_models or {}).values())

    def find_entry(self, name: str) -> responses.ModelListEntry | None:
        """Return the entry of the model list whose ID or alias is `name`, or None."""
        entries: list[responses.ModelListEntry] = self.list_entries()
        for entry in entries:
            if name == entry.id or name in (entry.aliases or ()):
                return entry
        return None

    def may_charge(self, route: Route, model: Model) -> bool:
        """Return whether a chat request to `model` through `route` may cost money."""
        if model.is_remote:
            return True
        is_unknown_paid_host = type(self) is Server and route.may_charge
        return (self.traits.may_charge or is_unknown_paid_host) and not model.is_free

    def is_loaded(self, model: Model) -> bool | None:
        """Return whether `model` is in memory, or None if the server does not report it."""
        return None

    def get_memory_bytes(self, model: Model) -> int | None:
        """Return the bytes that the loaded `model` uses with its KV cache, or None if unknown."""
        return None

    def fetch_retention(self, route: Route) -> Retention:
        """Return how long the server keeps the idle model of `route`. Call it after a request."""
        traits = self.traits
        duration = keep_alive.get_keep_alive(route).text or keep_alive.SUGGESTED_DURATION
        is_obeyed = traits.keep_alive_field not in ("", *traits.ignored_fields)
        return Retention(
            seconds=math.inf if traits.keeps_models_loaded else None,
            is_extendable_by_request=is_obeyed and route.supports_extra_body,
            advice=traits.format_retention_advice(duration),
        )

    def apply_keep_alive(self, route: Route) -> None:
        """Apply the keep-alive of `route` to its loaded model, if a chat request cannot."""

    def prepare_load(self, model: Model) -> None:
        """Free memory before a probe loads `model`."""

    def inspect_loaded_model(self, model: Model) -> tuple[int | None, float | None]:
        """Return the served context length of `model`, and the share of it in GPU memory."""
        return model.served_context_length, None

    def measure_context_length(
        self, model: Model, required_length: int, timeout: float
    ) -> int | None:
        """Return an unreported context length, or None if only a long prompt would reveal it."""
        return None

    def send_one_token_request(self, request: dict[str, Any], timeout: float) -> Response:
        """Send the chat `request` with `max_tokens` 1, and return the raw response."""
        url = f"{self.endpoint.url}/chat/completions"
        body = {**request, "max_tokens": 1}
        return self.client.send_request(self.endpoint, url, body, timeout=timeout)

    def get_hermes_fields(self, route: Route, model: Model) -> dict[str, Any]:
        """Return the fields that Hermes adds to a request once it has detected this server."""
        return {}

    def prepare_request(
        self, request: dict[str, Any], model: Model, timeout: float
    ) -> dict[str, Any]:
        """Return `request` adapted to this server. Raises `window-full` if it would be truncated."""
        return request

    def plan_derived_model(
        self, base: Route, context_length: int, sampling: Mapping[str, float]
    ) -> DerivedModelSpec:
        """Return the spec of a model like that of `base`, with `context_length` and `sampling`.

        This, `has_model`, `create_model` and `delete_model` require `can_extend_context_length`.
        """
        raise NotImplementedError

    def can_recreate_model(self, name: str) -> bool:
        """Return whether `name` is a derived model that can be recreated from its base model."""
        return False

    def has_model(self, name: str) -> bool:
        """Return whether the model `name` exists now, so that creating it would overwrite it."""
        raise NotImplementedError

    def create_model(self, spec: DerivedModelSpec) -> None:
        """Create the model that `spec` describes."""
        raise NotImplementedError

    def delete_model(self, name: str) -> None:
        """Revert the creation of the model `name`."""
        raise NotImplementedError

    def fetch_optional_json(self, path: str) -> Any:
        """Return the JSON at `path` below the root URL, or None if the request fails."""
        try:
            response = self.client.send_request(self.endpoint, self.endpoint.root_url + path)
        except ProfmanError:
            return None
        return response.data if response.status == 200 else None

    def create_name_ignored_note(self, name: str, entry: responses.ModelListEntry) -> Finding:
        """Return the note that a request for the model `name` is served by `entry`."""
        actual_name = self.endpoint.redact_text(entry.id)
        message = f"{self.traits.name} accepts any model name, and serves {actual_name} for {name}."
        return build_note(FindingCode.MODEL_NAME_IGNORED, message)


def build_long_conversation(token_count: int) -> list[dict[str, str]]:
    """Return messages of which the first has `token_count` tokens.

    If that message exceeds the context length, a server can drop it without processing it.
    """
    return [
        {"role": "user", "content": FILLER_TOKEN * token_count},
        {"role": "assistant", "content": "OK"},
        {"role": "user", "content": "Hello"},
    ]
