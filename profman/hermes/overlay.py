"""Merge administrator-pinned keys and variables over those of a profile."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_MODEL_KEY_ALIASES = {"model": "default", "name": "default", "api_base": "base_url"}
_TOP_LEVEL_MODEL_KEYS = ("provider", "base_url", "api_base", "context_length")


@dataclass(frozen=True)
class ManagedOverlay:
    """The config keys and variables that an administrator pins for every profile."""

    config: dict[Any, Any] = field(default_factory=dict)
    dotenv: Mapping[str, str] = field(default_factory=dict)

    def merge_config(self, config: dict[Any, Any]) -> dict[Any, Any]:
        if not self.config:
            return config
        if isinstance(config.get("model"), str):
            config = normalize_model_keys(config)
        return _merge_mappings(config, normalize_model_keys(self.config))

    def merge_dotenv(self, dotenv: Mapping[str, str]) -> Mapping[str, str]:
        return {**dotenv, **self.dotenv} if self.dotenv else dotenv


def normalize_model_keys(config: dict[Any, Any]) -> dict[Any, Any]:
    """Return `config` with each alias of a key of the `model` section under its standard name."""
    section = config.get("model") or {}
    if not isinstance(section, dict):
        section = {"default": section}
    values = {key: config[key] for key in _TOP_LEVEL_MODEL_KEYS if key in config} | section
    model = {key: value for key, value in values.items() if key not in _MODEL_KEY_ALIASES}
    for alias, key in _MODEL_KEY_ALIASES.items():
        if values.get(alias) and not model.get(key):
            model[key] = values[alias]
    others = {key: value for key, value in config.items() if key not in _TOP_LEVEL_MODEL_KEYS}
    return others | {"model": model}


def _merge_mappings(base: dict[Any, Any], pinned: dict[Any, Any]) -> dict[Any, Any]:
    merged = dict(base)
    for key, value in pinned.items():
        if isinstance(base.get(key), dict) and isinstance(value, dict | None):
            merged[key] = _merge_mappings(base[key], value or {})
        else:
            merged[key] = value
    return merged
