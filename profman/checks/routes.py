"""Checks of a profile's routes that need no server."""

from collections.abc import Iterator

from profman.finding_codes import FindingCode
from profman.findings import Finding, Repair, build_error, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix, build_repair_fix
from profman.formats import keypath, urls
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.hermes import network, ollama_launch, prompt, providers, secrets
from profman.hermes.route import DELEGATE, MAIN, Route
from profman.hermes.settings import Settings, Source
from profman.profile import Profile

REVALIDATE_REPAIR = Repair(options_to_set={})
"""The repair that sets up a slot again for its server, with no option changed."""


def check_routes(profile: Profile) -> Iterator[Finding]:
    for route in profile.routes.values():
        for finding in (
            *_check_model_and_url(route),
            *_check_api_key(route),
            *_check_context_length(route),
            *check_max_tokens(route, route.context),
            *_check_unused_url(profile, route),
            *_check_proxy(profile.settings, route),
        ):
            yield finding.with_location(profile.name, route.slot)
    for route in profile.endpoints.values():
        yield from map(route.build_key_leak_finding, route.misdirected_credentials)
    main = profile.routes[MAIN]
    for check in (
        _check_stale_model_keys,
        _check_moa_preset,
        _check_ollama_launch,
        _check_prompt_fits,
    ):
        for finding in check(profile.settings, main):
            yield finding.with_location(profile.name, MAIN)


def _check_model_and_url(route: Route) -> Iterator[Finding]:
    for route_error in route.resolution_errors:
        yield route.add_default_fix(route_error)
    if not route.model:
        fix = build_fix(Operation.ROUTE_SET, profile=route.profile, model="MODEL")
        yield build_warning(FindingCode.MODEL_UNSET, "No model is set yet.", fix)
    elif route.slot == MAIN and route.get_source("model").path[:1] in (
        ("providers",),
        ("custom_providers",),
    ):
        message = "model.default is not set, so hermes -z sends no model name."
        fix = build_fix(Operation.CONFIG_SET, "model.default", route.model, profile=route.profile)
        yield build_warning(FindingCode.MODEL_UNSET, message, fix)
    elif route.provider == "auto" and not route.base_url:
        message = "No provider is configured, and no provider's API key is in .env or the shell."
        yield build_warning(
            FindingCode.KEY_MISSING, message, route.build_fix(model="MODEL", base_url="URL")
        )
    if (
        route.base_url
        and not urls.parse_origin(route.base_url)
        and not VARIABLE_REFERENCE.search(route.base_url)
    ):
        masked_url = secrets.mask_text(route.base_url)
        message = f"{route.get_source('base_url')} is {masked_url!r}, which is not an http:// or https:// URL."
        yield build_error(FindingCode.URL_INVALID, message, route.build_fix(base_url="URL"))


def _check_unused_url(profile: Profile, route: Route) -> Iterator[Finding]:
    configured_url = profile.settings.get_value(*route.slot.section, "base_url")
    is_unused = configured_url and route.get_source("base_url") != configured_url.source
    if is_unused and route.slot.role == "auxiliary" and not route.resolution_errors:
        message = (
            f"Hermes ignores {configured_url.source} unless the task has a provider or an api_key."
        )
        url = secrets.mask_text(str(configured_url.raw_value))
        fix = route.build_fix(model=route.model or "MODEL", base_url=url)
        yield build_warning(FindingCode.KEY_INERT, message, fix)


def _check_proxy(settings: Settings, route: Route) -> Iterator[Finding]:
    if not route.proxy or route.standalone or not urls.is_loopback(route.base_url):
        return
    proxy = network.get_proxy(settings, route.base_url)
    exempt = network.get_no_proxy(settings)
    host = urls.get_host(route.base_url)
    names = [name.strip() for name in exempt.text.split(",") if name.strip()]
    variable = exempt.source.key or "NO_PROXY"
    value = ",".join([*names, host])
    message = f"Hermes sends its requests for {host} to the proxy in {proxy.source}."
    fix: str = build_fix(Operation.CONFIG_SET, variable, value, profile=route.profile)
    if not variable.isupper():  # `config set` treats only an uppercase name as a variable.
        fix = f"Add {host} to {exempt.source}."
    yield build_warning(FindingCode.PROXY_IN_THE_WAY, message, fix)


def _check_moa_preset(settings: Settings, route: Route) -> Iterator[Finding]:
    presets = ["default", *map(str, settings.get_value("moa", "presets").mapping)]
    if route.provider == "moa" and route.model and route.model not in presets:
        message = (
            f"This profile has no mixture-of-agents preset {route.model}, "
            "and Hermes does not search for one in the default profile."
        )
        command = build_fix(Operation.CONFIG_EDIT, profile=route.profile)
        fix = Fix(t"Copy the preset under moa.presets: {command}")
        yield build_error(FindingCode.MODEL_MISSING, message, fix)


def _check_ollama_launch(settings: Settings, route: Route) -> Iterator[Finding]:
    if path := ollama_launch.find_stale_model_key(settings):
        message = (
            f"{keypath.format_key_path(path)} is not {route.model}, "
            "so `ollama launch hermes` would replace the model."
        )
        repair = Repair(values_to_set={path: route.model})
        yield build_warning(
            FindingCode.ROUTE_LEFTOVER, message, build_repair_fix(settings.name), repair
        )


def _check_prompt_fits(settings: Settings, route: Route) -> Iterator[Finding]:
    """Yield an error if Hermes accepts a small context length that its own prompt exceeds."""
    if not route.allows_small_context or not route.context or route.standalone:
        return
    prompt_tokens = sum(
        prompt.estimate_prompt_parts(settings, route, "", prompt.PromptAssets()).values()
    )
    if route.context <= prompt_tokens:
        message = (
            f"Hermes's prompt of about {prompt_tokens:,} tokens "
            f"does not fit in a context length of {route.context:,}."
        )
        yield build_error(
            FindingCode.WINDOW_TOO_SMALL, message, route.build_fix(toolsets="lean", context="16k")
        )


def _check_api_key(route: Route) -> Iterator[Finding]:
    provider = route.built_in_provider
    is_supplied = route.api_key or route.secret_source
    if provider and provider.key_variables and not is_supplied and not route.resolution_errors:
        variable = provider.key_variables[0]
        message = f"{route.provider} requires {variable}, which is not in .env or the shell."
        yield build_warning(
            FindingCode.KEY_MISSING,
            message,
            build_fix(Operation.CONFIG_SET, variable, profile=route.profile),
        )


def _check_context_length(route: Route) -> Iterator[Finding]:
    effects = {MAIN: "Hermes will not start", DELEGATE: "every delegation will fail"}
    context_lengths: dict[Source, int | None] = {}
    if route.rules.is_legacy or not route.has_sufficient_num_ctx:
        context_lengths[route.get_source("context")] = route.context
    if route.get_source("options").path == ("model", "ollama_num_ctx") and route.slot == MAIN:
        context_lengths[route.get_source("options")] = route.num_ctx
    for source, context_length in context_lengths.items():
        if context_length and context_length < route.min_context_length and not route.is_inactive:
            yield build_error(
                FindingCode.CONTEXT_BELOW_FLOOR,
                f"{source} is {context_length:,}, and Hermes requires {route.rules.min_context_length:,}, "
                f"so {effects.get(route.slot, 'it cannot use this model')}. "
                "A smaller context length requires --runtime standalone.",
                build_repair_fix(route.profile),
                REVALIDATE_REPAIR,
            )


def check_max_tokens(route: Route, context_length: int | None) -> Iterator[Finding]:
    """Yield a warning if the configured `max_tokens` of `route` exceeds `context_length`."""
    if not context_length or context_length < route.min_context_length:
        return
    if route.is_explicit("max_tokens") and (route.max_tokens or 0) > context_length:
        message = (
            f"max_tokens {route.max_tokens:,} exceeds the context length of {context_length:,}."
        )
        fix = route.build_fix(
            max_tokens=min(context_length, route.rules.default_context_length) // 2
        )
        yield build_warning(FindingCode.BUDGET_TOO_LARGE, message, fix)


def _check_stale_model_keys(settings: Settings, route: Route) -> Iterator[Finding]:
    """Yield a warning for each key of `model` that seems to remain from a previous provider."""
    if route.resolution_errors:
        return
    yield from _check_stale_base_url(settings, route)
    api_key = settings.get_model_field("api_key")
    if api_key and secrets.is_plaintext(api_key.text) and api_key.text != route.api_key:
        yield _report_stale_key(settings, "api_key", "is not used with this provider")
    yield from _check_stale_api_mode(settings, route)


def _check_stale_base_url(settings: Settings, route: Route) -> Iterator[Finding]:
    url = settings.get_model_field("base_url")
    built_in = route.built_in_provider
    is_unused = (
        route.get_source("base_url") != url.source and url.text.rstrip("/") != route.base_url
    )
    if route.is_discovered and urls.is_same_server(url.text, route.base_url):
        is_unused = False
    if url and is_unused and route.provider != "auto":
        if not built_in or built_in.key_variables:
            source = route.sources.get("base_url")
            yield _report_stale_key(settings, "base_url", f"is not used: the URL is from {source}")
    elif url and built_in and route.has_key and route.provider != "lmstudio":
        provider_domain = ".".join(urls.get_host(built_in.url).split(".")[-2:])
        if not urls.is_in_domain(url.text, provider_domain):
            effect = f"sends the API key for {route.provider} to {urls.get_host(url.text)}"
            yield _report_stale_key(settings, "base_url", effect)


def _check_stale_api_mode(settings: Settings, route: Route) -> Iterator[Finding]:
    mode = settings.get_model_field("api_mode").text
    if not route.rules.is_legacy:
        mode = providers.API_MODE_ALIASES.get(mode, mode)
    if mode in ("", "chat_completions") or not urls.is_private(route.base_url):
        return
    if mode != route.api_mode:
        yield _report_stale_key(settings, "api_mode", "is ignored here", can_remove=True)
    else:
        effect = f"makes Hermes use the API mode {mode} with a local server"
        yield _report_stale_key(settings, "api_mode", effect)


def _report_stale_key(
    settings: Settings, field: str, effect: str, *, can_remove: bool = False
) -> Finding:
    path = settings.get_model_field(field).source.path
    message = f"{keypath.format_key_path(path)} {effect}."
    fix = build_fix(Operation.CONFIG_UNSET, keypath.format_key_path(path), profile=settings.name)
    repair = Repair(paths_to_remove=(path,)) if can_remove else None
    return build_warning(FindingCode.ROUTE_LEFTOVER, message, fix, repair)
