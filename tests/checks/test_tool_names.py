"""Tests of `profman.checks.tool_names`."""

import pytest

from tests.mock_ollama import MockOllama, OllamaModel
from tests.support import PROJECT, get_finding_codes

TAGGED_TEMPLATE = (PROJECT / "tests/real/smollm3.Modelfile").read_text()


@pytest.fixture
def create_profile(home, serve):
    def create_with_template(template, **show_fields):
        model = OllamaModel("m", num_ctx=65536, show_fields={"template": template, **show_fields})
        home.create_local_profile("p", serve(model, make=MockOllama).url, "m")

    return create_with_template


@pytest.mark.parametrize("toolsets", ["all", "lean", "on-demand"])
def test_fix_ends_warning_for_tag_that_names_hermes_tool(cli, pm, create_profile, toolsets):
    create_profile(TAGGED_TEMPLATE)
    findings = pm.set_route("p", toolsets=toolsets).findings + pm.check("p").findings
    (fix,) = {finding.fix for finding in findings if finding.code == "tools-misnamed"}
    assert cli(*fix.split()[1:]).code == 0
    assert "tools-misnamed" not in get_finding_codes(pm.check("p"))


@pytest.mark.parametrize(
    ("template", "show_fields"),
    [
        ("{{ if .ToolCalls }}[TOOL_CALLS] [{{ range .ToolCalls }}{{ end }}]{{ end }}", {}),
        (TAGGED_TEMPLATE, {"modelfile": "FROM m\nPARSER qwen3\n"}),
        (TAGGED_TEMPLATE, {"template_source": "gguf_chat_template"}),
    ],
)
def test_other_tag_or_parser_is_accepted(pm, create_profile, template, show_fields):
    create_profile(template, **show_fields)
    assert "tools-misnamed" not in get_finding_codes(pm.check("p"))


def test_profile_without_deferred_tools_is_accepted(pm, create_profile):
    create_profile(TAGGED_TEMPLATE)
    pm.set_route("p", toolsets="file")
    assert "tools-misnamed" not in get_finding_codes(pm.check("p"))
