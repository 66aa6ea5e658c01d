"""The exported names, their signatures, and the members that are documented or reach JSON."""

import dataclasses
import inspect

import pytest

import profman
from tests.scenarios.golden import assert_matches_golden

# The fields of these types are documented or reach JSON.
RESULT_TYPE_NAMES = """
    Answer Calibration Candidate Change Changed Checked Comparison ConfigValue Diagnosis Difference
    Earlier Exported Finding History Item Items Measurement ModelRow Models PersonaView PresetView
    ProfileRow Profiles Pruned Record Report RequestSettings RouteView Shown Speed Split Step Unused
    Written
"""
TYPES_WITH_SECRET_FIELDS = {"RequestSettings"}
DOCUMENTED_MEMBERS = {
    "Profile": ["config", "get", "persona", "routes"],
    "ProfmanError": ["code", "findings"],
    "Interrupted": ["partial"],
    "Route": ["context"],
}


def describe_signature(function):
    """Return one line for each parameter, with its kind and its default."""
    lines = []
    for parameter in inspect.signature(function).parameters.values():
        line = parameter.kind.name.lower()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            line += f" {parameter.name}"
        if parameter.default is not parameter.empty:
            line += f" = {parameter.default!r}"
        lines.append(line)
    return lines


def list_public_members(type_name):
    """Return the public fields. An internal field is declared with `repr=False`."""
    result_type = getattr(profman, type_name)
    fields = dataclasses.fields(result_type)
    if type_name not in TYPES_WITH_SECRET_FIELDS:
        fields = [field for field in fields if field.repr]
    names = [field.name for field in fields]
    if hasattr(result_type, "ok"):
        names.append("ok")
    return sorted(names)


def test_exported_names_match_golden_file():
    assert [name for name in profman.__all__ if not hasattr(profman, name)] == []
    assert_matches_golden({"api/exports": sorted(profman.__all__)})


def test_signatures_match_golden_file():
    functions = {
        "Profman": profman.Profman,
        "split_reply": profman.split_reply,
    }
    for name, method in inspect.getmembers(profman.Profman(), inspect.ismethod):
        if not name.startswith("_"):
            functions[f"Profman.{name}"] = method
    signatures = {name: describe_signature(function) for name, function in functions.items()}
    signatures["Setup"] = sorted(profman.Setup.__optional_keys__)
    assert_matches_golden({"api/signatures": signatures})


def test_result_fields_match_golden_file():
    members = {name: list_public_members(name) for name in RESULT_TYPE_NAMES.split()}
    assert_matches_golden({"api/fields": members})


@pytest.mark.parametrize("type_name", DOCUMENTED_MEMBERS)
def test_documented_members_exist(type_name, tmp_path):
    (tmp_path / "config.yaml").write_text("model: {default: m}\n")
    profile = profman.Profman(tmp_path, offline=True).load("default")
    instances = {
        "Profile": profile,
        "ProfmanError": profman.ProfmanError(profman.Finding("usage", "error", "Invalid.")),
        "Interrupted": profman.Interrupted(profman.Report()),
        "Route": profile.routes["main"],
    }
    instance = instances[type_name]
    assert isinstance(instance, getattr(profman, type_name))
    assert [name for name in DOCUMENTED_MEMBERS[type_name] if not hasattr(instance, name)] == []
