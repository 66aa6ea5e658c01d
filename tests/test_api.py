"""Tests of `profman.api`."""

import inspect
import re

import pytest

from profman.api import Profman

METHOD_NAMES = [
    name for name, _ in inspect.getmembers(Profman, inspect.isfunction) if not name.startswith("_")
]


def test_method_discovery_finds_feature_methods():
    assert {"create", "profiles", "doctor"} <= set(METHOD_NAMES)


@pytest.mark.parametrize("method_name", METHOD_NAMES)
def test_method_docstring_documents_parameters_and_result(method_name):
    method = getattr(Profman(), method_name)
    docstring = inspect.getdoc(method) or ""
    arguments_section = docstring.partition("Args:\n")[2].partition("Returns:\n")[0]

    documented = re.findall(r"^    \*{0,2}(\w+):", arguments_section, re.MULTILINE)

    assert sorted(documented) == sorted(inspect.signature(method).parameters)
    assert "Returns:\n" in docstring
