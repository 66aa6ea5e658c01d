"""Values and encodings of `.env` round-trip."""

import random

import pytest
from dotenv import dotenv_values

from profman.formats import envfile
from tests.helpers.dotenv_values import SPECIAL_VALUES, generate_values
from tests.support import assert_rejected, get_finding_codes


def test_set_config_round_trips_values_with_special_characters(offline, home):
    home.create_profile("p")
    expected = {f"V{n}": value for n, value in enumerate(SPECIAL_VALUES + generate_values(1, 30))}
    for name, value in expected.items():
        offline.set_config("p", name, value)
    assert dotenv_values(home.get_directory("p") / ".env") == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        pytest.param("NOTES", "a #b\\", id="requires quoting and ends in a backslash"),
        pytest.param("LAB_KEY", "abc\u2013def", id="a typographic dash in a key"),
        pytest.param("XAI_API_KEY", "abcGLM_API_KEY=def", id="two lines pasted together"),
    ],
)
def test_set_config_rejects_value_that_hermes_would_misread(offline, home, name, value):
    home.create_profile("p")
    with assert_rejected("value-invalid", home):
        offline.set_config("p", name, value)


@pytest.mark.parametrize("line", ["A='open", "A='C:\\\\notes\\\\'"])
def test_set_config_rejects_dotenv_with_unterminated_quote(offline, home, line):
    home.create_profile("p", env=line + "\n")
    assert "env-unreadable" in get_finding_codes(offline.check("p"))
    with assert_rejected("env-unreadable", home):
        offline.set_config("p", "B", "two words")


@pytest.mark.usefixtures("later_hermes")
@pytest.mark.parametrize("encoding", ["utf-16", "latin-1", "utf-8-sig"])
def test_set_config_edits_dotenv_in_utf16_latin1_or_utf8_with_bom(offline, home, encoding):
    home.create_profile("p", env="# clé\r\nNAME=Zoë\r\n".encode(encoding))
    offline.set_config("p", "OTHER", "1")
    assert offline.load("p").dotenv == {"NAME": "Zoë", "OTHER": "1"}
    offline.undo()
    assert offline.load("p").contents[".env"] == "# clé\r\nNAME=Zoë\r\n".encode(encoding)


@pytest.mark.usefixtures("later_hermes")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_decode_dotenv_round_trips_random_text(encoding):
    rng = random.Random(18)
    for _ in range(200):
        text = "K=" + "".join(rng.choices("aZ9_=#éÃ©ß€ключ鍵🔑\x7f \n", k=rng.randrange(40)))
        assert envfile.decode_dotenv(text.encode(encoding), ".env") == text
