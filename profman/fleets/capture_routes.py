"""Convert a profile's main, delegate, fallback and auxiliary routes to fleet keys."""

import re

from profman.facts import parse_context_length_suffix
from profman.findings import KeyPath
from profman.fleets.profile_table import Table
from profman.formats import keypath, urls
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.hermes import auxiliary_tasks, delegation, fields, slots
from profman.hermes.effort import EFFORTS
from profman.hermes.providers import CUSTOM, MANAGED
from profman.hermes.route import (
    DELEGATE,
    FALLBACK_ENTRY_PREFIX,
    MAIN,
    Route,
    Slot,
    is_fallback_entry,
)
from profman.pipeline.context import Context
from profman.planning.delegate_slot import delegate_matches_request
from profman.planning.draft import Draft
from profman.profile import Profile
from profman.request import Request
from profman.setting_specs import BODY_FIELDS, FIELD_ALIASES, SETTING_SPECS
from profman.store import descriptions

_ROUTE_KEYS = ("model", "provider", "base_url", "api_key")


def capture_delegate(context: Context, profile: Profile) -> Table:
    """Return the fleet keys of a delegate that profman set and that is unedited.

    For any other delegate the table is empty, and its settings are captured as raw config keys.
    """
    source_name = profile.state.delegate_to
    flags = dict(profile.state.delegate.flags)
    if not flags.pop("model", None) or DELEGATE not in profile.routes:
        return {}
    draft = Draft(profile)
    if source_name and not _has_invalid_delegate_link(context, profile):
        table: Table = {"delegate_to": source_name}
        if flags:
            table["delegate"] = flags
        request = Request.from_options(flags, source_profile=context.root.read_profile(source_name))
        return table if delegate_matches_request(draft, request) else {}
    route_table = _capture_relative_route(profile, DELEGATE)
    is_unedited = route_table and delegate_matches_request(
        draft, Request.from_options(route_table | flags)
    )
    return {"delegate": route_table | flags} if is_unedited else {}


def capture_team(context: Context, profile: Profile) -> Table:
    """Return `delegate_to` for a team whose routes follow from the targets' descriptions.

    For any other team the table is empty, and its routes are captured as raw config keys.
    """
    root = context.root
    targets = delegation.list_target_profiles(profile.settings)
    if not targets or profile.name in targets or DELEGATE in profile.routes:
        return {}
    expected_entries = []
    for name in targets:
        if not root.has_profile(name):
            return {}
        entry = {"name": name}
        if description := descriptions.read_description(root.get_profile_directory(name)):
            entry["description"] = delegation.normalize_text(description)
        expected_entries.append(entry)
    entries = keypath.get_value(profile.config, delegation.TEAM_PROFILES)
    return {"delegate_to": targets} if entries == expected_entries else {}


def _has_invalid_delegate_link(context: Context, profile: Profile) -> bool:
    """Return whether `delegate_to` is dangling or cyclic. A fleet file allows neither."""
    visited = {profile.name}
    name = profile.state.delegate_to
    if not context.root.has_profile(name):
        return True
    while name not in visited and context.root.has_profile(name):
        visited.add(name)
        name = context.root.read_profile(name).state.delegate_to
    return name == profile.name


def capture_route(profile: Profile, slot: Slot) -> Table:
    """Return the fleet keys for the route of `slot`.

    If they cannot express the complete route, the table is empty and raw config keys are used.
    """
    route = profile.routes[slot]
    written = keypath.get_value(profile.config, route.get_source("model").path)
    if not route.model or route.resolution_errors or "${" in str(written):
        return {}
    table: Table = {"model": profile.state.derived_from.get(route.model, route.model)}
    if route.is_discovered:
        return table | {"provider": MANAGED}
    if (
        route.built_in_provider
        and route.is_hosted
        and route.base_url == route.built_in_provider.url
    ):
        return table | {"provider": route.provider}
    configured_urls = [route.url_reference]
    if route.check_url != route.base_url:
        configured_urls.append(route.check_url)
    is_plain_url = (
        urls.parse_origin(route.base_url)
        and not re.search("[?#@]", route.base_url)
        and not profile.contains_secret(configured_urls)
        and urls.normalize_base_url(route.base_url) == route.base_url
    )
    is_in_slot_section = route.get_source("base_url").path[:-1] in _list_sections(profile, slot)
    if route.provider != CUSTOM or not is_plain_url or not is_in_slot_section:
        return {}
    table["base_url"] = route.url_reference.rstrip("/")
    if route.check_url != route.base_url:
        table["check_url"] = route.check_url
    variable = VARIABLE_REFERENCE.fullmatch(route.key_reference)
    if variable and variable[1] in profile.dotenv:
        table["api_key_env"] = variable[1]
    return table


def capture_secondary_slots(profile: Profile) -> tuple[Table, list[KeyPath]]:
    """Return the fleet keys for fallbacks and auxiliary tasks, and the config paths they cover."""
    if profile.settings.standalone:
        return {}, []
    fallbacks, fallback_paths = _capture_fallbacks(profile, MAIN)
    delegate_fallbacks, delegate_paths = _capture_fallbacks(profile, DELEGATE)
    aux, aux_paths = _capture_auxiliary_tasks(profile)
    keys = {"fallbacks": fallbacks, "delegate_fallbacks": delegate_fallbacks, "aux": aux}
    covered = [*fallback_paths, *delegate_paths, *aux_paths]
    return {key: tables for key, tables in keys.items() if tables}, covered


def _capture_fallbacks(profile: Profile, owner: Slot) -> tuple[list[Table], list[KeyPath]]:
    """Return a table for each fallback of `owner`, and the config paths that the tables cover.

    The chain is captured completely or not at all, since its order matters.
    """
    routes = [route for route in profile.routes.values() if route.slot.is_fallback_of(owner)]
    tables = [_capture_secondary_route(profile, route) for route in routes]
    sections = [
        section
        for section in slots.list_fallback_sections(profile.settings, owner)
        if profile.settings.get_value(*section)
    ]
    has_only_route_keys = all(
        keypath.get_value(profile.config, route.slot.section).keys() <= {*_ROUTE_KEYS}
        for route in routes
    )
    if len(sections) != len(routes) or not all(tables) or not has_only_route_keys:
        return [], []
    managed_entries = [
        section for route in routes for section in _list_sections(profile, route.slot)[1:]
    ]
    chain_depth = len(slots.FALLBACK_CHAINS[owner])
    covered = [*(route.slot.section[:chain_depth] for route in routes), *managed_entries]
    for route, table in zip(routes, tables, strict=True):
        request_fields, entry_paths = _capture_fallback_fields(profile, route)
        table |= request_fields
        covered += entry_paths
        override = fields.find_effort_override_path(profile.settings, route.model)
        is_from_override = override and override == route.get_source("reasoning_effort").path
        if (
            override
            and is_from_override
            and route.model != profile.routes[MAIN].model
            and route.effort in EFFORTS
        ):
            table["effort"] = route.effort
            covered.append(override)
    return tables, covered


def _capture_fallback_fields(profile: Profile, route: Route) -> tuple[Table, list[KeyPath]]:
    """Return the settings in the entry that profman wrote for the fallback `route`, and its path.

    An entry that the settings alone would not reproduce is left to the raw config keys.
    """
    entry = profile.settings.find_extra_body_entry(route.base_url, route.model)
    if not entry or not is_fallback_entry(entry.path):
        return {}, []
    section = keypath.get_value(profile.config, entry.path)
    body = section["extra_body"]
    has_only_settings = all(
        name in (*BODY_FIELDS, "max_tokens") and SETTING_SPECS[name].parse_value(value) == value
        for name, value in body.items()
        if name not in FIELD_ALIASES.values()
    )
    is_sent = all(route.get_source(name).path[:2] == entry.path for name in body)
    if (
        has_only_settings
        and is_sent
        and section.keys() == {"base_url", "default_model", "extra_body"}
    ):
        return {name: value for name, value in body.items() if name in SETTING_SPECS}, [entry.path]
    return {}, []


def _capture_auxiliary_tasks(profile: Profile) -> tuple[list[Table], list[KeyPath]]:
    """Return a table for each group of tasks with equal settings, and the covered config paths."""
    groups: dict[str, Table] = {}
    covered: list[KeyPath] = []
    known_slots = set(
        map(auxiliary_tasks.create_task_slot, auxiliary_tasks.list_task_names(profile.rules))
    )
    for route in profile.routes.values():
        if route.slot not in known_slots:
            continue
        table = _capture_secondary_route(profile, route)
        if not table:
            continue
        section = route.slot.section
        extra_body = profile.settings.get_value(*section, "extra_body").mapping
        sampling = {
            name: value
            for name, value in extra_body.items()
            if name in BODY_FIELDS and BODY_FIELDS[name].parse_value(value) == value
        }
        table |= sampling
        group = groups.setdefault(repr(table), {"tasks": []} | table)
        group["tasks"].append(section[-1])
        covered += [(*section, key) for key in _ROUTE_KEYS]
        covered += [(*section, "extra_body", name) for name in sampling]
    for table in groups.values():
        if sorted(table["tasks"]) == sorted(auxiliary_tasks.list_text_tasks(profile.rules)):
            del table["tasks"]
    if profile.state.local_only:
        for task in auxiliary_tasks.list_task_names(profile.rules):
            path = ("auxiliary", task, "provider")
            if profile.settings.get_value(*path).text == auxiliary_tasks.MAIN_PROVIDER:
                covered.append(path)
    return list(groups.values()), covered


def _capture_secondary_route(profile: Profile, route: Route) -> Table:
    """Return the fleet keys of `route`, with a derived model's non-default context length."""
    table = _capture_relative_route(profile, route.slot)
    if table and route.model in profile.state.derived_from:
        context_length = parse_context_length_suffix(route.model)
        if context_length and context_length != profile.rules.default_context_length:
            table["context"] = context_length
    return table


def _capture_relative_route(profile: Profile, slot: Slot) -> Table:
    """Return the fleet keys of `slot`, or only its model if it uses the main route's server.

    One edit of the fleet file then changes the server of both.
    """
    table = capture_route(profile, slot)
    main_table = capture_route(profile, MAIN)
    has_same_auth = profile.routes[slot].has_key == profile.routes[MAIN].has_key
    differs_only_in_model = table | {"model": ""} == main_table | {"model": ""}
    if "base_url" in table and has_same_auth and differs_only_in_model:
        return {"model": table["model"]}
    return table


def _list_sections(profile: Profile, slot: Slot) -> list[KeyPath]:
    """Return the config section of `slot`, and the provider entry that profman created for it."""
    provider = profile.settings.get_value(*slot.section, "provider").text
    if provider.startswith(FALLBACK_ENTRY_PREFIX):
        return [slot.section, ("providers", provider)]
    return [slot.section]
