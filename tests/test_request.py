"""Tests of `profman.request`."""

import pytest

from profman.request import Persona, Request
from tests.support import assert_rejected


def test_from_options_strips_text_and_parses_settings():
    request = Request.from_options({"model": " m ", "context": "64k", "provider": None})
    assert (request.model, request.provider, request.settings) == ("m", "", {"context": 65536})


@pytest.mark.parametrize(
    "options", [{"model": " "}, {"api_key": "a\nb"}, {"runtime": "docker"}, {"temperature": "hot"}]
)
def test_from_options_rejects_invalid_value(options):
    with assert_rejected("value-invalid"):
        Request.from_options(options)


def test_from_options_rejects_unknown_option():
    with pytest.raises(TypeError, match="modle"):
        Request.from_options({"modle": "m"})


def test_is_empty_ignores_revalidate_but_not_zero_setting():
    assert Request(revalidate=False).is_empty
    assert not Request.from_options({"temperature": 0}).is_empty


def test_render_persona_normalizes_text_and_inserts_name():
    assert Persona("\ufeffI am {{name}}.\r\n").render("nemo") == "I am nemo.\n"
