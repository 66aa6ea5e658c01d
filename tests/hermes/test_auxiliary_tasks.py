"""Tests of `profman.hermes.auxiliary_tasks`."""

import pytest

from profman.hermes import auxiliary_tasks, versions
from profman.simulator import SimulatedModel
from tests.helpers.local_configs import create_and_check_profile
from tests.support import assert_rejected


def test_show_resolves_separate_timeout_for_each_auxiliary_task(offline, home):
    tasks = {"title_generation": {"model": "t"}, "compression": {"model": "c", "timeout": 450}}
    create_and_check_profile(offline, home, {"auxiliary": tasks})
    assert [route.timeout for route in offline.show("p").routes.values()] == [900, 30, 450]


def test_bundled_baseline_has_auxiliary_tasks_of_1_0():
    tasks = set(auxiliary_tasks.list_task_names(versions.get_default_rules()))
    assert "group_router" in tasks
    assert not tasks & {"web_extract", "skills_hub"}


@pytest.mark.usefixtures("later_hermes")
def test_set_aux_requires_tools_only_for_agent_tasks(pm, home, liam, serve):
    server = serve(SimulatedModel("bare", num_ctx=65536, capabilities=("completion",)))
    with assert_rejected("tools-refused", home):
        pm.set_aux("liam", "review", model="bare", base_url=server.url)
    pm.set_aux("liam", model="bare", base_url=server.url)
    assert "review" not in home.read_config("liam")["auxiliary"]
