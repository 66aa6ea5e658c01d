"""The summary of a saved change."""


def test_route_set_lists_profile_wide_setting_once(cli, pm, liam):
    pm.set_delegate("liam", model="roomy")
    shown = cli("route", "set", "liam", "--local-only").out
    assert shown.count("local_only") == 1
