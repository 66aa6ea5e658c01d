"""Tests of `profman.store.managed_files`."""

from profman.hermes.overlay import ManagedOverlay
from profman.store.managed_files import get_managed_directory, read_overlay
from tests.fake_checkout import write_files
from tests.support import LEGACY_RULES


def test_read_overlay_loads_config_and_dotenv():
    write_files(get_managed_directory(), {"config.yaml": "timezone: UTC\n", ".env": "A=1\n"})
    assert read_overlay(LEGACY_RULES) == ManagedOverlay({"timezone": "UTC"}, {"A": "1"})


def test_read_overlay_keeps_dotenv_if_config_is_invalid():
    write_files(get_managed_directory(), {"config.yaml": "a: [", ".env": "A=1\n"})
    assert read_overlay(LEGACY_RULES) == ManagedOverlay({}, {"A": "1"})


def test_read_overlay_is_empty_without_directory():
    assert read_overlay(LEGACY_RULES) == ManagedOverlay()
