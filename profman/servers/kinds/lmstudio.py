"""Adapter for LM Studio. Metadata is read from its native model list, without loading a model."""

from collections.abc import Mapping
from typing import Any

from profman.facts import DerivedModelSpec, Model, ServerTraits
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.formats import keypath
from profman.formats.durations import parse_duration
from profman.hermes import keep_alive
from profman.hermes.route import Route
from profman.servers import responses
from profman.servers.retention import Retention
from profman.servers.server import Server

_NON_CHAT_TYPES = ("embedding", "decision", "speech")


class InstanceConfig(responses.ResponseModel):
    """The settings that an instance reports and that `load` accepts."""

    context_length: int | None = None
    eval_batch_size: int | None = None
    flash_attention: bool | None = None
    num_experts: int | None = None
    offload_kv_cache_to_gpu: bool | None = None


class ModelInstance(responses.ResponseModel):
    """A loaded instance of a model."""

    id: str
    config: InstanceConfig


class DownloadedModel(responses.ResponseModel):
    """One model in the response of `/api/v1/models`."""

    key: str
    type: str
    loaded_instances: list[ModelInstance]
    max_context_length: int | None = None
    capabilities: dict[str, Any] | None = None
    variants: list[str] | None = None
    selected_variant: str | None = None

    def list_instances(self, name: str) -> list[ModelInstance]:
        """Return the loaded instances that can answer a request for `name`."""
        if matches := [instance for instance in self.loaded_instances if instance.id == name]:
            return matches
        if name not in (self.variants or ()):
            return self.loaded_instances
        if name != self.selected_variant:
            return []
        return [instance for instance in self.loaded_instances if "@" not in instance.id]


class DownloadedModelList(responses.ResponseModel):
    """The response of `/api/v1/models`."""

    models: list[DownloadedModel]


class LmStudio(Server):
    """An LM Studio server, which changes a context length by reloading the model."""

    traits = ServerTraits(
        "LM Studio",
        context_length_fix="Load the model again: lms load MODEL --context-length {window}",
        thinking_tags_fix="In LM Studio's App Settings, under Developer, separate reasoning_content.",
        keep_alive_field=keep_alive.LM_STUDIO_FIELD,
        keep_alive_caveat="LM Studio applies ttl only if the request loads the model",
        retention_advice="A model that `lms load MODEL` loads stays until it is unloaded.",
    )

    def detect_kind(self) -> bool:
        self._previous_instances: dict[str, ModelInstance] = {}
        if (models := self._fetch_downloaded_models()) is not None:
            self.listed_models = models
        return models is not None

    def describe_model(self, name: str) -> Model:
        model = self._get_downloaded_model(name)
        instances = model.list_instances(name)
        # A reload is transparent only for a model's sole instance, if it has the default ID.
        is_only_instance = len(instances) == len(model.loaded_instances) == 1
        default_ids = (model.key, *(model.variants or ()))
        is_replaceable = is_only_instance and instances[0].id in default_ids
        has_tool_training = keypath.get_value(model.capabilities, ("trained_for_tool_use",)) is True
        return Model(
            name,
            self.traits._replace(supports_reload=is_replaceable),
            max_context_length=model.max_context_length,
            served_context_length=instances[0].config.context_length if instances else None,
            supports_thinking=True
            if keypath.get_value(model.capabilities, ("reasoning",))
            else None,
            # Models without tool training get tools too, so only a probe can return False.
            supports_tools=True if has_tool_training else None,
            non_chat_kind=f"{model.type} model" if model.type in _NON_CHAT_TYPES else "",
            is_unloaded=not instances,
        )

    def fetch_retention(self, route: Route) -> Retention:
        """Return the retention, which is known only if a request with a `ttl` loaded the model."""
        retention = super().fetch_retention(route)
        ttl = keep_alive.get_fields(route).get(keep_alive.LM_STUDIO_FIELD)
        # The model list was fetched before the request.
        if ttl and self.describe_model(route.model).is_unloaded:
            return retention._replace(seconds=parse_duration(ttl))
        return retention

    def plan_derived_model(
        self, base: Route, context_length: int, sampling: Mapping[str, float]
    ) -> DerivedModelSpec:
        return DerivedModelSpec(base, base.model, context_length)

    def has_model(self, name: str) -> bool:
        return False

    def create_model(self, spec: DerivedModelSpec) -> None:
        instance = self._get_downloaded_model(spec.name).list_instances(spec.name)[0]
        self._previous_instances.setdefault(spec.name, instance)
        config = instance.config.model_copy(update={"context_length": spec.context_length})
        try:
            self._reload_instance(ModelInstance(id=instance.id, config=config))
        except ProfmanError as failure:
            if failure.code == FindingCode.OUT_OF_MEMORY:
                raise
            message = (
                f"LM Studio failed to reload {spec.name} with a larger context length: {failure}"
            )
            fix = self.traits.context_length_fix.format(window=spec.context_length)
            raise create_error(FindingCode.WINDOW_TOO_SMALL, message, fix) from None

    def delete_model(self, name: str) -> None:
        """Reload the model `name` with the configuration that it had before `create_model`."""
        self._reload_instance(self._previous_instances[name])

    def _reload_instance(self, desired: ModelInstance) -> None:
        """Unload the current instance, and load `desired`.

        A second instance would get another ID, which Hermes would not use.
        """
        for instance in self._get_downloaded_model(desired.id).loaded_instances[:1]:
            self._post_action("unload", {"instance_id": instance.id})
        try:
            self._post_action(
                "load", {"model": desired.id, **desired.config.model_dump(exclude_none=True)}
            )
        finally:
            self.listed_models = self._fetch_downloaded_models() or self.listed_models

    def _get_downloaded_model(self, name: str) -> DownloadedModel:
        models: dict[str, DownloadedModel] = self.listed_models or {}
        for model in models.values():
            instances = (instance.id for instance in model.loaded_instances)
            short_key = model.key.rpartition("/")[2]
            if name in (model.key, short_key, *instances, *(model.variants or ())):
                return model
        raise responses.create_missing_model_error(self.endpoint, name, self.listed_models or ())

    def _fetch_downloaded_models(self) -> dict[str, DownloadedModel] | None:
        model_list = responses.parse_response(
            DownloadedModelList, self.fetch_optional_json("/api/v1/models")
        )
        return {model.key: model for model in model_list.models} if model_list else None

    def _post_action(self, action: str, body: dict[str, Any]) -> None:
        url = f"{self.endpoint.root_url}/api/v1/models/{action}"
        timeout = self.client.timeouts.model_load
        response = self.client.send_request(self.endpoint, url, body, timeout=timeout)
        responses.raise_for_error(self.endpoint, response)
