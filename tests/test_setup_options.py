"""Tests of `profman.setup_options`."""

from typing import get_type_hints

from profman.request import OPTIONS, Request
from profman.setup_options import Setup


def test_setup_declares_every_request_option_as_optional():
    assert Setup.__optional_keys__ == set(OPTIONS)


def test_every_option_accepts_none_as_no_change():
    hints = get_type_hints(Setup)
    assert [name for name, hint in hints.items() if hint | None != hint] == []
    assert Request.from_options(dict.fromkeys(hints)).is_empty
