"""Input files with a byte order mark, CRLF line endings or no final newline."""

import pytest

from tests.helpers.templates import write_user_template


@pytest.mark.parametrize(
    "transform_text",
    [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.rstrip],
    ids=["clean", "Windows", "no final newline"],
)
def test_apply_accepts_bom_crlf_and_missing_final_newline(
    pm, home, ollama, transform_text, tmp_path
):
    write_user_template(
        "personas", "zoë.md", transform_text("Tu es {{name}}, à {l'écoute} de $HOME.\n\nMerci.\n")
    )
    write_user_template(
        "presets",
        "mine.toml",
        transform_text('# réglé\npersona = "zoë"\ncontext = "64K"\ntemperature = 1\n'),
    )
    home.create_profile(
        "p",
        transform_text(
            "# café\nmodel:\n  default: roomy\n  provider: custom\n  base_url: ${URL}\n"
        ),
        transform_text(f"URL={ollama.url}\n"),
    )
    (tmp_path / "fleet.toml").write_bytes(
        transform_text('[profiles.p]\npreset = "mine"\n').encode()
    )
    pm.apply(tmp_path / "fleet.toml")
    route = pm.load("p").routes["main"]
    assert (route.context, route.body["temperature"], route.base_url) == (65536, 1.0, ollama.url)
    assert home.read_file("p", "SOUL.md") == "Tu es p, à {l'écoute} de $HOME.\n\nMerci.\n"
    assert pm.apply(tmp_path / "fleet.toml", check=True).ok
