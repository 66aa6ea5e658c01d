"""Tests of `profman.hermes.versions.config_keys`."""

import pytest

from profman.hermes.versions.config_keys import create_key_tree


def create_tree(is_legacy=False, **tables):
    return create_key_tree({"platforms": [], "defaults": {}} | tables, is_legacy=is_legacy)


@pytest.mark.parametrize(
    ("name", "default", "kind"),
    [
        ("count", 5, "integer"),
        ("timeout", 5, "number"),
        ("on", True, "boolean"),
        ("x", None, "any"),
    ],
)
def test_lookup_key_infers_value_type_from_default(name, default, kind):
    key = create_tree(defaults={f"mine.{name}": default}).lookup_key(("mine", name))
    assert (key.kind, key.default, key.is_inferred) == (kind, default, True)


def test_lookup_key_prefers_declared_value_type_to_inferred_type():
    key = create_tree(defaults={"compression.threshold": 1}).lookup_key(
        ("compression", "threshold")
    )
    assert (key.kind, key.maximum, key.default) == ("number", 1, 1)


def test_auxiliary_keys_exist_only_for_known_tasks():
    tree = create_tree(plugin_tasks={"mine": {}}, documented={"auxiliary.removed.model": ["m"]})
    assert tree.lookup_key(("auxiliary", "mine", "timeout")).kind == "number"
    assert tree.lookup_key(("auxiliary", "removed", "model")) is None


def test_key_command_is_unknown_to_legacy_hermes():
    path = ("providers", "lab", "key_cmd")
    assert create_tree().lookup_key(path).kind == "text"
    assert create_tree(is_legacy=True).lookup_key(path) is None
