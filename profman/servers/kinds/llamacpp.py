"""Adapter for llama-server, with a single model or in router mode."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Any
from urllib.parse import quote

from profman.facts import TEMPLATE_ARGUMENTS, Model, ServerTraits
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError
from profman.formats import keypath
from profman.hermes.effort import EFFORTS
from profman.hermes.route import Route
from profman.servers import efforts, responses
from profman.servers.retention import Retention
from profman.servers.server import Server

_FIRST_BUILD_WITH_EFFORT = 10434
_FIRST_BUILD_WITH_DISK_CACHE = 13372
_SLEEP_FLAG = "--sleep-idle-seconds"
_DISK_CACHE_ADVICE = (
    f"Start llama-server without {_SLEEP_FLAG}, and with --cache-disk DIR to keep its cache "
    "across restarts."
)
_SLOT_FILE_ADVICE = (
    f"Start llama-server without {_SLEEP_FLAG}, and with --slot-save-path DIR so that "
    "POST /slots/0 can save and restore its cache."
)
_UNKNOWN_EFFORT = "unknown"
_ROUTER_FIX = "Set ctx-size = {window} and parallel = 1 for this model in the router's preset file."


class PropsResponse(responses.ResponseModel):
    """The response of `/props`."""

    role: str = ""
    model_path: str = ""
    chat_template: str = ""
    default_generation_settings: dict[str, Any] | None = None
    chat_template_caps: dict[str, Any] | None = None
    build_info: str = ""
    is_sleeping: bool = False

    @property
    def build_number(self) -> int:
        """The number in `build_info`, or 0 if it has none."""
        build = re.match(r"b(\d{1,9})", self.build_info)
        return int(build[1]) if build else 0

    @property
    def retention_advice(self) -> str:
        has_disk_cache = self.build_number >= _FIRST_BUILD_WITH_DISK_CACHE
        return _DISK_CACHE_ADVICE if has_disk_cache else _SLOT_FILE_ADVICE

    @property
    def forwards_effort(self) -> bool:
        """Whether this build passes a request's `reasoning_effort` to the template."""
        if self.build_number >= _FIRST_BUILD_WITH_EFFORT:
            return True
        return any("reasoning_effort" in name for name in self.chat_template_caps or ())


class LlamaCpp(Server):
    """llama.cpp's llama-server."""

    owned_by = "llamacpp"
    reports_context_length_after_load = True
    traits = ServerTraits(
        "llama.cpp",
        context_length_fix="Restart llama-server with -c {window} -np 1 (or add -kvu to share -c among slots).",
        tools_fix="Restart llama-server with --jinja and a --chat-template-file that renders tools.",
        thinking_tags_fix="Restart llama-server with --reasoning-format deepseek.",
        disables_thinking_by_template=True,
        counts_tool_tokens=True,
        replay_field="reasoning_content",
        keeps_models_loaded=True,
        retention_advice=_SLOT_FILE_ADVICE,
    )

    def describe_model(self, name: str) -> Model:
        listed: dict[str, responses.ModelListEntry] = self.listed_models or {}
        entry = self.find_entry(name)
        props = self._fetch_props("")
        remarks = []
        traits = self.traits._replace(retention_advice=props.retention_advice)
        is_router = props.role == "router"
        if is_router:
            if entry is None:
                raise responses.create_missing_model_error(self.endpoint, name, listed)
            traits = traits._replace(context_length_fix=_ROUTER_FIX)
            props = self._fetch_props(f"?model={quote(name, safe='')}&autoload=false")
        elif entry is None:
            entry = next(iter(listed.values()))
            remarks.append(self.create_name_ignored_note(name, entry))
        served = _parse_token_count(
            keypath.get_value(props.default_generation_settings, ("n_ctx",))
        )
        tools = keypath.get_value(props.chat_template_caps, ("supports_tools",))
        model = Model(
            name,
            traits,
            max_context_length=_parse_token_count(keypath.get_value(entry.meta, ("n_ctx_train",))),
            served_context_length=served or _get_listed_context_length(entry),
            is_provisional=is_router and not served,
            supports_thinking=True if "<think>" in props.chat_template else None,
            supports_tools=tools if isinstance(tools, bool) else None,
            template=props.chat_template,
            digest=props.model_path,
            notes=tuple(remarks),
        )
        return model if model.is_provisional else self._add_efforts(model, props)

    def fetch_retention(self, route: Route) -> Retention:
        """Return the retention. Only a router reports a model's `--sleep-idle-seconds`."""
        retention = super().fetch_retention(route)
        with suppress(ProfmanError):
            retention = retention._replace(advice=self._fetch_props("").retention_advice)
        entry = self.find_entry(route.model)
        arguments = _list_router_arguments(entry) if entry else []
        idle_seconds = dict(pairwise(arguments)).get(_SLEEP_FLAG, "")
        if idle_seconds.isdecimal():
            return retention._replace(seconds=float(idle_seconds))
        return retention

    def prepare_request(
        self, request: dict[str, Any], model: Model, timeout: float
    ) -> dict[str, Any]:
        # Otherwise truncated thinking has no tag, and would be parsed as the answer.
        return {"reasoning_format": "auto", **request}

    def _add_efforts(self, model: Model, props: PropsResponse) -> Model:
        """Return `model` with the levels of its template, and the field that selects one."""
        template = props.chat_template
        caps = props.chat_template_caps or {}
        listed = caps.get("reasoning_effort_levels")
        names = (name for name in efforts.TEMPLATE_VARIABLES if re.search(rf"\b{name}\b", template))
        variable = next(names, "")
        if listed or caps.get("supports_reasoning_effort"):
            variable = efforts.TEMPLATE_VARIABLES[0]
        if not variable:
            return model._replace(efforts=())
        rejected = caps.get("reasoning_effort_rejected")
        if not listed and not props.is_sleeping:  # a request would load a sleeping model
            listed = self._fetch_listed_levels(model.name, variable)
            rejected = [level for level in EFFORTS if listed and level not in listed]
        levels = efforts.parse_template_levels(template, listed, rejected)
        is_forwarded = props.forwards_effort and variable in efforts.TEMPLATE_VARIABLES[:2]
        return model._replace(
            supports_thinking=True,
            efforts=levels.supported,
            default_effort=levels.default,
            effort_variable="" if is_forwarded else variable,
        )

    def _fetch_listed_levels(self, name: str, variable: str) -> list[str]:
        """Render a prompt with an invalid effort, and return the levels that the error lists."""
        body = {
            "model": name,
            "messages": [{"role": "user", "content": "Hello"}],
            TEMPLATE_ARGUMENTS: {variable: _UNKNOWN_EFFORT},
        }
        try:
            response = self.client.send_request(
                self.endpoint, f"{self.endpoint.root_url}/apply-template", body
            )
            responses.raise_for_error(self.endpoint, response)
        except ProfmanError as failure:
            if failure.code == FindingCode.EFFORT_REJECTED:
                return efforts.parse_listed_levels(str(failure), _UNKNOWN_EFFORT)
        return []

    def _fetch_props(self, query: str) -> PropsResponse:
        response = self.client.send_request(self.endpoint, f"{self.endpoint.root_url}/props{query}")
        # `/v1/models` is public even with --api-key, so an invalid API key first fails here.
        if response.status in (401, 503):
            responses.raise_for_error(self.endpoint, response)
        return responses.parse_response(PropsResponse, response.data) or PropsResponse()


def _parse_token_count(value: Any) -> int | None:
    return value if type(value) is int and value > 0 else None


def _get_listed_context_length(entry: responses.ModelListEntry) -> int | None:
    return (
        _parse_token_count(keypath.get_value(entry.meta, ("n_ctx",)))
        or _parse_token_count(entry.context_length)
        or _get_preset_context_length(entry)
    )


def _list_router_arguments(entry: responses.ModelListEntry) -> list[str]:
    """Return the command-line arguments with which a router starts the model of `entry`."""
    return [str(argument) for argument in keypath.get_value(entry.status, ("args",)) or ()]


def _get_preset_context_length(entry: responses.ModelListEntry) -> int | None:
    """Return the context length per slot in the router's arguments for `entry`, or None."""
    args = _list_router_arguments(entry)
    flags = dict(pairwise(args))
    total_length = flags.get("--ctx-size", "")
    slot_count = flags.get("--parallel", "1")
    if not (total_length.isdecimal() and slot_count.isdecimal() and int(slot_count)):
        return None
    if "--kv-unified" in args:
        return _parse_token_count(int(total_length))
    return _parse_token_count(int(total_length) // int(slot_count))
