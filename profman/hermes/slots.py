"""List the config sections that select a model: fallbacks, auxiliary tasks and alternatives."""

from collections.abc import Iterator
from typing import Any

from profman.findings import KeyPath
from profman.formats import keypath
from profman.formats.section_cache import cache_by_section
from profman.hermes import auxiliary_tasks, delegation
from profman.hermes.endpoint_walk import walk_sections
from profman.hermes.route import DELEGATE, MAIN, Slot
from profman.hermes.settings import Settings

FALLBACK_CHAINS: dict[str, KeyPath] = {
    MAIN: ("fallback_providers",),
    DELEGATE: ("delegation", "fallback_providers"),
}
"""The list of fallbacks of each slot that has one."""
LEGACY_FALLBACK: KeyPath = ("fallback_model",)
"""An older key for fallbacks of the main slot, which Hermes tries last."""


def list_slots(settings: Settings) -> list[Slot]:
    """Return the slots that `settings` may configure. The main slot is first."""
    return [
        MAIN,
        DELEGATE,
        *_list_fallback_slots(settings, DELEGATE),
        *_list_fallback_slots(settings, MAIN),
        *_list_task_slots(settings),
        *_list_alternatives(settings),
    ]


def list_fallback_sections(settings: Settings, owner: Slot) -> list[KeyPath]:
    """Return the paths at which Hermes looks for a fallback of `owner`, in order. Some may be unset."""
    chain_paths = [FALLBACK_CHAINS[owner]]
    if owner == MAIN:
        chain_paths.append(LEGACY_FALLBACK)
    elif settings.standalone or settings.rules.is_legacy:
        return []
    sections: list[KeyPath] = []
    for path in chain_paths:
        value = keypath.get_value(settings.config, path)
        if isinstance(value, list):
            sections += [(*path, index) for index in range(len(value))]
        else:
            sections.append(path)
    return sections


def create_fallback_slot(section: KeyPath, number: int) -> Slot:
    """Return the slot of the fallback at `section`, which is tried at the position `number`."""
    is_for_delegate = section[0] == DELEGATE.section[0]
    name = keypath.format_key_path(section) if is_for_delegate else f"fallback {number}"
    return Slot.create(name, "fallback", section)


def is_complete_fallback(settings: Settings, section: KeyPath) -> bool:
    """Return whether the fallback at `section` sets both `provider` and `model`."""
    return bool(settings.get_value(*section, "provider") and settings.get_value(*section, "model"))


def _list_fallback_slots(settings: Settings, owner: Slot) -> list[Slot]:
    sections = list_fallback_sections(settings, owner)
    complete_sections = [path for path in sections if is_complete_fallback(settings, path)]
    return [
        create_fallback_slot(section, number) for number, section in enumerate(complete_sections, 1)
    ]


def _list_task_slots(settings: Settings) -> list[Slot]:
    tasks = settings.config.get("auxiliary")
    if not isinstance(tasks, dict):
        return []
    return [auxiliary_tasks.create_task_slot(task) for task in tasks]


def _list_alternatives(settings: Settings) -> list[Slot]:
    """Return the slots in `model_aliases`, and the alternatives in `delegation` and `auxiliary`."""
    if settings.standalone:
        return []
    sections: list[KeyPath] = []
    parent_keys = ["auxiliary"]
    if not settings.rules.is_legacy:
        sections += [
            ("model_aliases", name) for name in settings.get_value("model_aliases").mapping
        ]
        parent_keys.insert(0, "delegation")
    for parent_key in parent_keys:
        sections += _find_alternative_paths({parent_key: settings.config.get(parent_key)})
    return [
        Slot.create(keypath.format_key_path(section), "alternative", section)
        for section in sections
    ]


@cache_by_section
def _find_alternative_paths(config: dict[Any, Any]) -> Iterator[KeyPath]:
    for name, value in config.items():
        yield from filter(_is_alternative_slot, walk_sections(value, (name,)))


def _is_alternative_slot(path: KeyPath) -> bool:
    if type(path[-1]) is not int or path[:-1] == FALLBACK_CHAINS[DELEGATE]:
        return False
    if path[0] == "auxiliary":
        return path[2:-1] == ("fallback_chain",)
    return path[-2] == "fallback_providers" or path[:-1] == delegation.MODEL_MAP_OPTIONS
