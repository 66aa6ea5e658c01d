"""Find every config section that specifies a URL, a provider or a model, under any key."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from profman.findings import KeyPath
from profman.formats import keypath
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.formats.secrettext import is_secret_name
from profman.formats.section_cache import cache_by_section
from profman.hermes.layout import DOTENV
from profman.hermes.rules import HermesRules
from profman.hermes.secrets import MANAGED_VARIABLE_PREFIX
from profman.hermes.settings import Settings, SourcedValue

MEDIA_SECTIONS = (
    *("browser", "image_gen", "memory", "stt", "tts", "video_gen", "voice", "wake_word"),
    *("web", "x_search"),
)
"""The top-level sections whose endpoints are not chat servers."""
_DETAIL_SECTION = re.compile(
    r"(?i)(^|_)(headers|o?auth|credentials?|env|extra|options|params|settings|config)$"
)
"""A mapping whose values belong to its parent section."""
_DATA_SECTIONS = ("extra_body", "request_overrides", "model_overrides", "personalities")
_MODEL_ALIASES = ("model", "aliases")
_URL_VALUE = re.compile(r"(?i)(--?[\w-]+=)?((https?|wss?)://\S+)")
_HOST_VALUE = re.compile(r"[\w-]+((\.[\w-]+)+(:\d+)?|:\d+)(/\S*)?")
_HOST_ROLES = ("base", "endpoint", "host", "uri", "url")
_ENDPOINT_ROLES = (*_HOST_ROLES, "model", "provider")
INHERITING_PROVIDERS = ("", "auto", "main")
"""The values of `provider` that select the main model's server."""
_LISTEN_ADDRESSES = ("0.0.0.0", "127.0.0.1")
_NOT_A_DESTINATION = re.compile(
    r"(?i)public|callback|redirect|referer|origin|homepage|docs?_|icon|avatar|logo"
    r"|(^|https?_|all_)proxy$|(description|prompt|title)$"
)
"""Names of URLs that identify this client or only relay its requests."""
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_GENERIC_WORDS = frozenset(
    "access address api app args auth authorization base bearer bot client default endpoint "  # noqa: SIM905
    "endpoints env host http key keys model name password provider secret server service token "
    "tokens uri url urls var x".split()
)


class SectionField(NamedTuple):
    """One value of a section."""

    name: str
    value: SourcedValue
    is_header: bool = False

    @property
    def qualifier(self) -> frozenset[str]:
        """The words of `name` that group related fields: `summary` in `summary_base_url`."""
        if self.is_header:
            return frozenset()
        return _get_qualifier(self.name)


class EndpointSection(NamedTuple):
    """An endpoint that a config section specifies, with the credentials of that section."""

    path: KeyPath
    url: SourcedValue
    provider: SourcedValue
    model: SourcedValue
    credentials: tuple[SectionField, ...]


class _VariableAccessError(Exception):
    pass


class _UnavailableVariables(Mapping[str, str]):
    """A mapping that raises `_VariableAccessError` on any read."""

    def __getitem__(self, name: str) -> str:
        raise _VariableAccessError

    def __iter__(self) -> Iterator[str]:
        raise _VariableAccessError

    def __len__(self) -> int:
        raise _VariableAccessError


def walk_endpoints(settings: Settings) -> Iterator[EndpointSection]:
    """Yield the endpoints of all sections in the order of the config, and then those of `.env`."""
    for path, endpoints in _find_candidate_sections(settings.config, settings.rules):
        yield from _list_endpoints(settings, path) if endpoints is None else endpoints
    yield from _list_dotenv_endpoints(settings)


@cache_by_section
def _find_candidate_sections(
    config: dict[Any, Any], rules: HermesRules
) -> Iterator[tuple[KeyPath, tuple[EndpointSection, ...] | None]]:
    """Yield the path of each section that may name an endpoint, with its endpoints.

    These are None if they depend on a variable, which is not part of the cache key.
    """
    variables = _UnavailableVariables()
    settings = Settings(rules, "", config, variables, variables, False, {}, {})
    for name, value in config.items():
        for path in walk_sections(value, (name,)):
            if path != _MODEL_ALIASES and not _may_name_endpoint(keypath.get_value(config, path)):
                continue
            try:
                endpoints = tuple(_list_endpoints(settings, path))
            except _VariableAccessError:
                endpoints = None
            yield path, endpoints


def walk_sections(data: Any, path: KeyPath) -> Iterator[KeyPath]:
    """Yield the path of each mapping in `data` that contains settings, including `data` itself."""
    if path[-1] in _DATA_SECTIONS or not isinstance(data, (dict, list)):
        return
    if isinstance(data, dict) and not _is_detail_section(path, data):
        yield path
    items = data.items() if isinstance(data, dict) else enumerate(data)
    for name, value in items:
        if isinstance(value, (dict, list)):
            yield from walk_sections(value, (*path, name))


def _is_detail_section(path: KeyPath, data: Any) -> bool:
    """Return whether the mapping `data` at `path` contains fields of its parent section.

    Entry and server names are user-defined, so one named `auth` that has a URL is still a section.
    """
    if len(path) < 2 or not isinstance(data, dict) or not _DETAIL_SECTION.search(str(path[-1])):
        return False
    return data.keys().isdisjoint(("url", "base_url", "provider", "model", "command"))


def _may_name_endpoint(section: dict[Any, Any]) -> bool:
    """Return whether `section` needs a closer look. This excludes most of a large config quickly."""
    for name, value in section.items():
        if isinstance(value, str):
            if _may_be_endpoint_field(str(name), value):
                return True
        elif isinstance(value, list):
            if any(isinstance(i, str) and _may_be_endpoint_field(str(name), i) for i in value):
                return True
        elif isinstance(value, dict) and value and _DETAIL_SECTION.search(str(name)):
            return True
    return False


def _may_be_endpoint_field(name: str, text: str) -> bool:
    if text in INHERITING_PROVIDERS:
        return False
    return "://" in text or "${" in text or _get_role(name) in _ENDPOINT_ROLES


def _list_short_aliases(settings: Settings) -> Iterator[EndpointSection]:
    """Yield the aliases of the form `NAME: PROVIDER/MODEL`."""
    for name in settings.get_value(*_MODEL_ALIASES).mapping:
        alias = settings.get_value(*_MODEL_ALIASES, name)
        provider, separator, model = alias.text.partition("/")
        if separator:
            yield EndpointSection(
                alias.source.path,
                SourcedValue(),
                alias._replace(value=provider),
                alias._replace(value=model),
                (),
            )
        elif alias.text:
            yield EndpointSection(alias.source.path, SourcedValue(), SourcedValue(), alias, ())


def _list_dotenv_endpoints(settings: Settings) -> Iterator[EndpointSection]:
    """Yield each URL variable that has an API key with its prefix: `X_API_URL` and `X_API_KEY`."""
    for name in settings.dotenv:
        url = _parse_url(SectionField(name, settings.get_variable(name)))
        if url is None:
            continue
        if keys := _list_implied_keys(settings, url.qualifier):
            yield EndpointSection(
                (DOTENV, name), url.value, SourcedValue(), SourcedValue(), tuple(keys)
            )


def _list_implied_keys(settings: Settings, service: frozenset[str]) -> list[SectionField]:
    """Return the secret variables of `.env` whose names contain every word in `service`."""
    fields = (SectionField(name, settings.get_variable(name)) for name in settings.dotenv)
    return [
        field
        for field in fields
        if service and service <= field.qualifier and is_secret_name(field.name)
        if not field.name.startswith(MANAGED_VARIABLE_PREFIX)
    ]


def _list_endpoints(settings: Settings, path: KeyPath) -> Iterator[EndpointSection]:
    if path == _MODEL_ALIASES:
        yield from _list_short_aliases(settings)
        return
    fields = list(_list_fields(settings, path))
    url_fields = list(filter(None, map(_parse_url, fields)))
    providers = [field for field in fields if _has_role(field, path, "provider")]
    providers.sort(key=lambda field: "model" not in field.name)  # `cron` has two
    models = [field for field in fields if _has_role(field, path, "model")]
    if not (url_fields or providers or models):
        return
    credentials = _list_credentials(settings, fields, url_fields)
    for url in url_fields:
        url_credentials = [
            credential
            for credential in credentials
            if url in _list_recipients(credential, url_fields)
        ]
        yield EndpointSection(
            path,
            url.value,
            _get_first_value([field for field in providers if _is_paired_with_url(field, [url])]),
            _get_first_value([field for field in models if _is_paired_with_url(field, [url])]),
            tuple(url_credentials or _list_inherited_credentials(settings, path)),
        )
    unpaired = [
        field for field in (*providers, *models) if not _is_paired_with_url(field, url_fields)
    ]
    for qualifier in dict.fromkeys(field.qualifier for field in unpaired):
        yield EndpointSection(
            path,
            SourcedValue(),
            _get_first_value([field for field in providers if field.qualifier == qualifier]),
            _get_first_value([field for field in models if field.qualifier == qualifier]),
            tuple(field for field in credentials if field.qualifier == qualifier),
        )


def _list_inherited_credentials(settings: Settings, path: KeyPath) -> list[SectionField]:
    """Return the service's or the parent's credentials, for a section that sets none."""
    if path[0] in MEDIA_SECTIONS and len(path) == 2:
        return _list_implied_keys(settings, frozenset(_split_words(str(path[1]))))
    parent_path = path[:-2] if type(path[-1]) is int else path[:-1]
    if not parent_path or not isinstance(keypath.get_value(settings.config, parent_path), dict):
        return []
    fields = list(_list_fields(settings, parent_path))
    if any(_parse_url(field) or _has_role(field, parent_path, "provider") for field in fields):
        return []  # the parent's credentials are for the parent's server
    return _list_credentials(settings, fields, [])


def _list_fields(settings: Settings, path: KeyPath) -> Iterator[SectionField]:
    """Yield the strings of the section at `path`, of its lists, and of its detail sections."""
    for name, raw_value in keypath.get_value(settings.config, path).items():
        if isinstance(raw_value, str):
            if raw_value:
                yield SectionField(str(name), settings.get_value(*path, name))
        elif isinstance(raw_value, list):
            for index, item in enumerate(raw_value):
                if isinstance(item, str):
                    yield SectionField(str(name), settings.get_value(*path, name, index))
        elif _is_detail_section((*path, name), raw_value):
            is_header = str(name).lower().endswith("headers")
            for inner_name in raw_value:
                value = settings.get_value(*path, name, inner_name)
                if value.text:
                    yield SectionField(str(inner_name), value, is_header)


def _parse_url(field: SectionField) -> SectionField | None:
    """Return `field` with a complete URL as its value, or None if it names no destination."""
    text = field.value.text
    if match := _URL_VALUE.fullmatch(text):
        url = match[2]
    elif _get_role(field.name) in _HOST_ROLES and _HOST_VALUE.fullmatch(text):
        url = f"https://{text}"
    else:
        return None
    if field.is_header or text in _LISTEN_ADDRESSES or _NOT_A_DESTINATION.search(field.name):
        return None
    return field._replace(value=field.value._replace(value=url))


def _has_role(field: SectionField, path: KeyPath, role: str) -> bool:
    """Return whether `field` is a key of the section at `path` with a name such as `x_model`."""
    if _get_role(field.name) != role:
        return False
    return field.value.source.path[:-1] == path and not _parse_url(field)


def _list_credentials(
    settings: Settings, fields: list[SectionField], url_fields: list[SectionField]
) -> list[SectionField]:
    """Return the `fields` that are credentials, and the secret variables that others refer to."""
    credentials = []
    for field in fields:
        words = _split_words(field.name)
        references = VARIABLE_REFERENCE.findall(str(field.value.raw_value))
        if words[-1:] == ("env",) or words[-2:] == ("env", "var"):
            if is_secret_name(field.value.text) or is_secret_name(words[-2:][0]):
                credentials.append(field._replace(value=settings.get_variable(field.value.text)))
        elif is_secret_name(field.name) or (field.is_header and references):
            credentials.append(field)
        elif references and not _parse_url(field):
            for name in filter(is_secret_name, references):
                credentials.append(field._replace(value=settings.get_variable(name)))
    provider_variables = settings.rules.providers.key_variables
    # A program sends a variable such as OPENAI_API_KEY to its provider, unless a URL redirects that.
    return [
        field
        for field in credentials
        if field.name not in provider_variables or _list_matching_urls(field, url_fields)
    ]


def _list_recipients(
    credential: SectionField, url_fields: list[SectionField]
) -> list[SectionField]:
    """Return the URLs that share a qualifier with `credential`, or else all of `url_fields`."""
    return _list_matching_urls(credential, url_fields) or url_fields


def _list_matching_urls(field: SectionField, url_fields: list[SectionField]) -> list[SectionField]:
    return [url for url in url_fields if url.qualifier & field.qualifier]


def _is_paired_with_url(field: SectionField, url_fields: list[SectionField]) -> bool:
    """Return whether the provider or model `field` may belong to a URL in `url_fields`."""
    return any(
        url.qualifier & field.qualifier or not (url.qualifier and field.qualifier)
        for url in url_fields
    )


def _get_first_value(fields: list[SectionField]) -> SourcedValue:
    return fields[0].value if fields else SourcedValue()


@lru_cache(maxsize=4096)
def _split_words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=4096)
def _get_qualifier(name: str) -> frozenset[str]:
    return frozenset(_split_words(name)) - _GENERIC_WORDS


@lru_cache(maxsize=4096)
def _get_role(name: str) -> str:
    words = _split_words(name)
    if words[-1:] in (("name",), ("id",)):
        words = words[:-1]
    return words[-1] if words else ""
