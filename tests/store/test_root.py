"""Tests of `profman.store.root`."""

import os
import sys
from pathlib import Path

import pytest

from profman.store.root import get_default_root, get_native_root


def test_default_root_depends_on_hermes_home_and_platform(monkeypatch, tmp_path):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "x/profiles/nemo"))
    assert get_default_root() == tmp_path / "x"
    monkeypatch.setenv("HERMES_HOME", str(get_native_root() / "inner"))
    assert get_default_root() == get_native_root()
    monkeypatch.delenv("HERMES_HOME")
    monkeypatch.setattr(sys, "platform", "win32")
    assert get_default_root() == Path(os.environ["LOCALAPPDATA"], "hermes")


@pytest.mark.parametrize("value", ["~/x", "$HOME/x", "~/x/profiles/p"])
@pytest.mark.usefixtures("later_hermes")
def test_default_root_expands_hermes_home(home, monkeypatch, value):
    monkeypatch.setenv("HERMES_HOME", value)
    assert get_default_root() == home.path.parent / "x"


@pytest.mark.usefixtures("later_hermes")
def test_default_root_appends_data_directory_suffix(home, monkeypatch):
    monkeypatch.setenv("HERMES_DATA_DIR_SUFFIX", "-canary")
    assert get_default_root() == home.path.with_name(home.path.name + "-canary")
