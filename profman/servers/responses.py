"""Parse the responses that all kinds of server share: errors and the model list."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from profman.facts import PROJECTOR, ServerTraits
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import API_KEY_FIX, Fix, build_fix
from profman.formats.text import find_close_matches, format_list, format_suggestion
from profman.hermes.providers import NO_KEY
from profman.servers.client import ApiEndpoint, Response, create_invalid_response_error

_KEY_REJECTED_ERROR = (
    FindingCode.KEY_REJECTED,
    "rejects the API key",
    API_KEY_FIX,
)
_EFFORT_LEVEL = r"\b(?:none|minimal|low|medium|x?high|max)\b"
_EFFORT_LEVEL_LIST = rf"{_EFFORT_LEVEL}['\"]?(?:, ?|,? or |,? and |/|\|)['\"]?{_EFFORT_LEVEL}"
"""Matches a chat template's error that lists the levels without naming the setting."""
_ERRORS_BY_PATTERN = {
    # LiteLLM looks up any API key but its master key in a database, which may not be configured.
    r"api[ _]?(key|token)|no connected db": _KEY_REJECTED_ERROR,
    r"out[ _-]?of[ _-]?(device[ _])?memory|(more system|insufficient|not enough) memory"
    r"|(unable|failed) to allocate|allocation failed|(cuda|hip|metal::)malloc"
    r"|failed to reserve graph|requires .* but only .* available": (
        FindingCode.OUT_OF_MEMORY,
        "has insufficient memory for this model at this context length",
        ServerTraits("").memory_fix,
    ),
    r"clip cannot be used as main model|model architecture: .?clip\b": (
        FindingCode.MODEL_EMBEDDING,
        f"does not support chat requests to a {PROJECTOR}",
        "Select the language model that this projector file belongs to.",
    ),
    "unexpected fields": (
        FindingCode.REQUEST_REJECTED,
        "accepts only the standard request fields",
        Fix(
            t"Unset the settings that add the rejected fields; `{build_fix(Operation.SHOW)}` lists them."
        ),
    ),
    "does not support chat": (
        FindingCode.MODEL_EMBEDDING,
        "does not support chat for this model",
        "Choose a chat model.",
    ),
    r"support tool|tool[-_ ](choice|call-parser)|--jinja|tools? (is|are) not": (
        FindingCode.TOOLS_REFUSED,
        "rejects tools for this model",
        "",
    ),
    # The lookarounds exclude these words within a model name.
    rf"support thinking|{_EFFORT_LEVEL_LIST}"
    r"|(?<![\w/-])(reasoning(_\w+)?|think(ing_effort)?|(?<!best )efforts?)(?![\w/-]|:\w)": (
        FindingCode.EFFORT_REJECTED,
        "rejects the reasoning setting",
        "",
    ),
    r"max_(completion_)?tokens|requested token count": (
        FindingCode.BUDGET_TOO_LARGE,
        "rejects max_tokens",
        "",
    ),
    r"context (size|length|window)|maximum allowed length": (
        FindingCode.WINDOW_FULL,
        "rejects a prompt that exceeds the context length",
        "Shorten the prompt, or raise --context.",
    ),
    r"model\b.*(not found|not exist)|model_not_found"
    r"|(invalid|unknown|valid) model|no healthy deployments|is pinned to": (
        FindingCode.MODEL_MISSING,
        "does not have the model",
        build_fix(Operation.MODELS),
    ),
}


class ResponseModel(BaseModel):
    """The base class of the schemas for JSON responses."""

    model_config = ConfigDict(defer_build=True, protected_namespaces=(), allow_inf_nan=False)


class ModelListEntry(ResponseModel):
    """One model in the response of `/v1/models`."""

    id: str
    owned_by: str | None = None
    parent: str | None = None
    aliases: list[str] | None = None
    max_model_len: int | None = None
    context_length: int | None = None
    context_window: int | None = None
    max_input_tokens: int | None = None
    supported_parameters: list[str] | None = None
    meta: dict[str, Any] | None = None
    status: dict[str, Any] | None = None
    lifecycle: str | None = None

    @field_validator("*", mode="wrap")
    @classmethod
    def _ignore_invalid_field(
        cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        """Replace an invalid optional field with None, so that the model list stays usable."""
        try:
            return validate(value)
        except ValidationError:
            if info.field_name == "id":
                raise
            return None

    @property
    def served_context_length(self) -> int | None:
        return (
            self.max_model_len
            or self.context_length
            or self.context_window
            or self.max_input_tokens
            or None
        )


class ModelList(ResponseModel):
    """The response of `/v1/models`."""

    data: list[ModelListEntry] | None

    @model_validator(mode="before")
    @classmethod
    def _wrap_bare_list(cls, body: Any) -> Any:
        return {"data": body} if body and isinstance(body, list) else body

    def index_by_id(self) -> dict[str, ModelListEntry]:
        return {entry.id: entry for entry in self.data or ()}


def parse_response[Parsed: ResponseModel](model_type: type[Parsed], data: Any) -> Parsed | None:
    """Return `data` as an instance of `model_type`, or None if it is invalid."""
    try:
        return model_type.model_validate(data)
    except ValidationError:
        return None


def require_response[Parsed: ResponseModel](
    model_type: type[Parsed], endpoint: ApiEndpoint, response: Response
) -> Parsed:
    """Return the body of `response` as a `model_type`. Raises for an error or an invalid body."""
    raise_for_error(endpoint, response)
    if parsed := parse_response(model_type, response.data):
        return parsed
    content = "an HTML page" if _is_html(response) else "an invalid body"
    raise create_invalid_response_error(
        endpoint, f"returned {content} instead of the JSON of a model server"
    )


def raise_for_error(endpoint: ApiEndpoint, response: Response) -> None:
    """Raise a `ProfmanError` if `response` has an error status, or an error in its body."""
    body = response.data if isinstance(response.data, dict) else {}
    error = body.get("error")
    if not error and body.get("object") == "error":
        error = body
    if response.status < 300 and not error:
        return
    status = response.status
    detail = error or body.get("detail") or body.get("message")
    if error and isinstance(error, dict):
        detail = error.get("message") or error
        if status < 300 and type(error.get("code")) is int:
            status = error["code"]
    error_text = _format_error_text(endpoint, response, detail)
    classification = _classify_proxy_error(endpoint, response)
    code, problem, fix = classification or _classify_api_error(status, error_text.lower())
    if fix == API_KEY_FIX and ("Authorization", f"Bearer {NO_KEY}") in endpoint.headers:
        problem = "requires an API key"
    elif response.status == 404 and "?" in endpoint.url:
        fix = "Remove the query from the URL, and pass any API key with --api-key-env."
    message = f"{endpoint.display_url} {problem} (HTTP {response.status}: {error_text})."
    raise create_error(code, message, fix)


def _is_html(response: Response) -> bool:
    return response.text.lstrip().startswith("<")


def _format_error_text(endpoint: ApiEndpoint, response: Response, detail: Any) -> str:
    """Return `detail`, or else the body of `response`, redacted for use in a message."""
    if _is_html(response):
        return "an HTML page"
    # The parsed body is preferred, so that an API key with JSON escapes is redacted too.
    text = str(detail or response.data or response.text)
    text = text.rpartition("Jinja Exception: ")[2]  # llama.cpp first quotes the template
    return endpoint.redact_text(text) or "no reason"


def _classify_proxy_error(endpoint: ApiEndpoint, response: Response) -> tuple[str, str, str] | None:
    """Return the finding code, problem and fix if a reverse proxy sent the error, or None."""
    if response.status == 401 and response.auth_challenge.lower().startswith("basic"):
        command = build_fix(
            Operation.CONFIG_SET, "model.default_headers.Authorization", profile="PROFILE"
        )
        fix: str = Fix(
            t"Run `{command}`, and type `Basic ` and the base64 of USER:PASSWORD. "
            t"For a new profile, first create it with --offline."
        )
        return FindingCode.KEY_REJECTED, "requires a user name and a password", fix
    if response.status == 400 and re.search(r"(?i)http request .*https", response.text):
        return (
            FindingCode.URL_INVALID,
            "accepts only HTTPS",
            f"Use https{endpoint.display_url.removeprefix('http')}.",
        )
    if response.status in (502, 504) and response.data is None:
        fix = "Start the model server behind the proxy."
        return FindingCode.SERVER_UNREACHABLE, "is a proxy that cannot reach its server", fix
    if response.status == 403 and (_is_html(response) or not response.text.strip()):
        fix = (
            "Configure the proxy to forward this request. Ollama rejects a foreign Host header, "
            "so the proxy must send `Host: localhost`."
        )
        return FindingCode.REQUEST_FORBIDDEN, "forbids the request", fix
    return None


def _classify_api_error(status: int, error_text: str) -> tuple[str, str, str]:
    """Return the finding code, problem and fix for `status` and the lowercase `error_text`."""
    if status in (429, 503):
        state = "is still loading its model" if "loading" in error_text else "is busy"
        return FindingCode.SERVER_BUSY, state, "Retry the request later."
    if status == 401 or (status == 403 and "cloud" not in error_text):
        return _KEY_REJECTED_ERROR
    for pattern, classification in _ERRORS_BY_PATTERN.items():
        if re.search(pattern, error_text):
            return classification
    if status == 404:
        return (
            FindingCode.URL_INVALID,
            "has no API at this path",
            "Check the URL path, which usually ends in /v1.",
        )
    if 400 <= status < 500:
        return (
            FindingCode.REQUEST_REJECTED,
            "rejects the request",
            Fix(t"Inspect the request fields with `{build_fix(Operation.SHOW)}`."),
        )
    return FindingCode.SERVER_ERROR, "failed to process the request", "Check the server's log."


def create_missing_model_error(
    endpoint: ApiEndpoint, name: str, known_names: Iterable[str], fix: str = ""
) -> ProfmanError:
    """Return a `model-missing` error for `name` that suggests or lists `known_names`."""
    names = [endpoint.redact_text(other).removesuffix(":latest") for other in known_names]
    hint = format_suggestion(name, names) or f" Available models: {format_list(names) or 'none'}."
    if fix and (similar_names := find_close_matches(name, names)):
        fix = Fix(t"Use {similar_names[0]}, or else: {fix}")
    message = f"{endpoint.display_url} has no model {name}.{hint}"
    return create_error(FindingCode.MODEL_MISSING, message, fix or build_fix(Operation.MODELS))
