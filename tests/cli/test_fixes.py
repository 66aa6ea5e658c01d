"""Printed fixes are executable command lines."""

import shlex


def test_printed_fix_repairs_all_profiles_in_custom_root(cli, home, ollama, tmp_path):
    other = type(home)(tmp_path / "another root")
    for number in range(12):
        other.create_local_profile(f"p{number}", ollama.url, "roomy", context_length=8192)
    (fix,) = {
        line
        for line in cli("check", "--all", "--home", other.path).out.splitlines()
        if "fix:" in line
    }
    assert cli(*shlex.split(fix)[2:]).code == 0
    assert "no errors found" in cli("check", "--all", "--home", other.path).out
