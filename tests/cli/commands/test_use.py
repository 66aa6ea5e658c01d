"""Tests of `profman.cli.commands.use`."""


def test_use_accepts_profile_option(cli, home):
    home.create_profile("p")
    assert cli("-p", "p", "use").code == 0
    assert (home.path / "active_profile").read_text() == "p\n"


def test_use_requires_profile_name(cli, home):
    home.create_profile("default")
    result = cli("use")
    assert result.code == 2
    assert "requires a profile name" in result.err
