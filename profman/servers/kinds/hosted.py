"""Hosted providers. The API key and the model name are checked without a chat request."""

import re
from dataclasses import replace
from urllib.parse import quote

from profman.facts import Model, ServerTraits
from profman.finding_codes import FindingCode
from profman.findings import Finding, build_note, create_error
from profman.formats import urls
from profman.servers import responses
from profman.servers.server import Server

_ROUTING_SUFFIX = re.compile(r":(nitro|floor|exacto|online)\b|@preset/.*")
_MISSING_MODEL_FIX = "Check the provider's model list."


class HostedProvider(Server):
    """A hosted provider, which may charge for each chat request."""

    traits = ServerTraits(
        "The provider",
        context_length_fix="Choose a model with a context length of {window} tokens.",
        may_charge=True,
    )

    def describe_model(self, name: str) -> Model:
        if urls.get_host(self.endpoint.url) == "api.anthropic.com":
            return self._describe_anthropic_model(name)
        model = Model(name, self.traits, notes=self._check_api_key())
        model_id = _ROUTING_SUFFIX.sub("", name)
        if self.listed_models is None or not model_id:
            return model
        entry: responses.ModelListEntry | None = self.listed_models.get(model_id)
        entry = entry or self._find_equivalent_entry(model_id)
        if entry is None:
            raise responses.create_missing_model_error(
                self.endpoint, name, self.listed_models, _MISSING_MODEL_FIX
            )
        parameters = entry.supported_parameters
        if parameters is not None:
            model = model._replace(
                supports_tools="tools" in parameters, supports_thinking="reasoning" in parameters
            )
        return model._replace(served_context_length=entry.served_context_length)

    def _check_api_key(self) -> tuple[Finding, ...]:
        """Return a note if the API key cannot be verified. Raises if OpenRouter rejects it."""
        if urls.is_in_domain(self.endpoint.url, "openrouter.ai"):
            response = self.client.send_request(self.endpoint, f"{self.endpoint.url}/key")
            responses.raise_for_error(self.endpoint, response)
            return ()
        anonymous_endpoint = replace(self.endpoint, headers=())
        response = self.client.send_request(anonymous_endpoint, f"{self.endpoint.url}/models")
        if response.status in (400, 401, 403):
            return ()
        message = (
            f"{self.endpoint.display_url} lists its models without an API key, "
            "so the API key was not checked."
        )
        return (build_note(FindingCode.NOT_CHECKED, message),)

    def _find_equivalent_entry(self, model_id: str) -> responses.ModelListEntry | None:
        entries: list[responses.ModelListEntry] = self.list_entries()
        for entry in entries:
            if _normalize_model_id(entry.id) == _normalize_model_id(model_id):
                return entry
        return None

    def _describe_anthropic_model(self, name: str) -> Model:
        # The model is requested by name, because the list is paginated and omits aliases.
        response = self.client.send_request(
            self.endpoint, f"{self.endpoint.url}/models/{quote(_normalize_model_id(name), safe='')}"
        )
        if response.status == 404:
            raise responses.create_missing_model_error(
                self.endpoint, name, self.listed_models or (), _MISSING_MODEL_FIX
            )
        entry = responses.require_response(responses.ModelListEntry, self.endpoint, response)
        if entry.lifecycle == "retired":
            raise create_error(
                FindingCode.MODEL_MISSING,
                f"Anthropic has retired {name}.",
                "Choose a current model.",
            )
        return Model(name, self.traits, served_context_length=entry.served_context_length)


def _normalize_model_id(name: str) -> str:
    """Return `name` without the differences that Hermes adapts: vendor prefix, case and dots."""
    return name.rpartition("/")[2].lower().replace(".", "-")
