"""Tests of `profman.archives.redaction`."""

import json
import random
import string

import pytest

from tests.helpers.archives import read_archive
from tests.support import assert_rejected, get_finding_text


def test_export_redacts_credential_envelope_in_config(offline, home):
    home.create_profile("p", {"novel": {"login": {"encoding": "plain", "value": "hunter"}}})
    assert b"hunter" not in read_archive(offline.export("p").path)["p/config.yaml"]


def build_url_server(server_url):
    return {"url": server_url}


def build_argument_server(*arguments):
    return {"command": "npx", "args": ["-y", "some-server", *arguments]}


def build_env_server(**values):
    return {"command": "npx", "env": values}


def build_header_server(name, value):
    return {"url": "https://mcp.example.com/mcp", "headers": {name: value}}


# § is the placeholder for the secret. The forms come from the documentation of MCP servers.
SECRET_FORMS = {
    "camel-case query": build_url_server("https://mcp.tavily.com/mcp/?tavilyApiKey=§"),
    "second query": build_url_server("https://server.smithery.ai/x/mcp?profile=me&api_key=§"),
    "token query": build_url_server("https://mcp.brightdata.com/mcp?token=§&pro=1"),
    "unnamed query": build_url_server("https://fn.example.net/runtime/webhooks/mcp/sse?code=§"),
    "encoded query": build_url_server("https://server.example.com/mcp?config=§"),
    "path in the middle": build_url_server("https://mcp.zapier.com/api/mcp/s/§/mcp"),
    "path at the start": build_url_server("https://mcp.firecrawl.dev/§/v2/mcp"),
    "path at the end": build_url_server("https://ha.example.com/api/webhook/§"),
    "url password": build_url_server("https://me:§@mcp.example.com/mcp"),
    "url user": build_url_server("https://§@mcp.example.com/mcp"),
    "bearer header": build_header_server("Authorization", "Bearer §"),
    "basic header": build_header_server("Authorization", "Basic §"),
    "key header": build_header_server("CONTEXT7_API_KEY", "§"),
    "unnamed header": build_header_server("X-Workspace-Access", "§"),
    "cookie": build_header_server("Cookie", "theme=dark; session=§"),
    "header argument": build_argument_server("--header", "X-API-Key: §"),
    "basic argument": build_argument_server("--header", "Authorization: Basic §"),
    "header without a space": build_argument_server("--header", "Authorization:Bearer §"),
    "header in two arguments": build_argument_server("--headers", "X-Api-Key", "§"),
    "flag and value": build_argument_server("--access-token", "§"),
    "camel-case flag": build_argument_server("--figmaApiKey=§"),
    "dashed flag": build_argument_server("--figma-api-key=§", "--stdio"),
    "plain key flag": build_argument_server("--key", "§"),
    "short flag": build_argument_server("-p", "§"),
    "user flag": build_argument_server("-u", "me:§"),
    "positional": build_argument_server("§"),
    "docker variable": build_argument_server(
        "-e", "GITHUB_PERSONAL_ACCESS_TOKEN=§", "ghcr.io/github/server"
    ),
    "json argument": build_argument_server("--config", '{"region":"eu","apiKey":"§"}'),
    "escaped json": build_argument_server("--config", '"{\\"clientSecret\\":\\"§\\"}"'),
    "postgres url": build_argument_server("postgresql://me:§@localhost:5432/db"),
    "redis url": build_argument_server("redis://:§@localhost:6379/0"),
    "url argument": build_argument_server("mcp-remote", "https://mcp.exa.ai/mcp?exaApiKey=§"),
    "shell line": {"command": "sh", "args": ["-c", "PGPASSWORD=§ exec server"]},
    "named variable": build_env_server(BRAVE_API_KEY="§"),
    "unnamed variable": build_env_server(LOGIN="§"),
    "ado string": build_env_server(CONNECTION="Server=db;User Id=sa;Password=§;Encrypt=true"),
    "odbc string": build_env_server(ODBC="Driver={SQL};Uid=sa;Pwd=§;"),
    "azure string": build_env_server(
        STORAGE="AccountName=me;AccountKey=§==;EndpointSuffix=core.windows.net"
    ),
    "jdbc url": build_env_server(JDBC="jdbc:mysql://db:3306/app?user=me&password=§"),
    "go dsn": build_env_server(DATABASE="me:§@tcp(db:3306)/app"),
    "libpq string": build_env_server(PG="host=db user=me password=§ dbname=app"),
    "mongodb url": build_env_server(MDB="mongodb+srv://me:§@cluster0.example.net/db"),
    "json variable": build_env_server(
        OPENAPI_MCP_HEADERS='{"Authorization": "Bearer §", "Version": "2022"}'
    ),
}


def generate_keys(seed):
    rng = random.Random(seed)
    return [
        "".join(rng.choices(string.ascii_letters + string.digits, k=32)),
        rng.randbytes(16).hex(),
        "-".join(rng.randbytes(size).hex() for size in (4, 2, 2, 2, 6)),
    ]


@pytest.mark.parametrize("form", SECRET_FORMS)
def test_export_capture_diff_and_config_get_redact_inline_secret(cli, home, form):
    keys = generate_keys(form)
    written = json.dumps(SECRET_FORMS[form], ensure_ascii=False)
    servers = {f"s{n}": json.loads(written.replace("§", key)) for n, key in enumerate(keys)}
    home.create_profile("p", {"mcp_servers": servers})
    home.create_profile("empty")
    for command in ("export p", "capture p", "diff empty p", "config get p mcp_servers"):
        outcome = cli(*command.split())
        assert [key for key in keys if key in outcome.text] == [], command
        assert "mcp_servers.s0" in outcome.text, command
    exported_config = read_archive("p.tar.gz")["p/config.yaml"].decode()
    assert [key for key in keys if key in exported_config] == []


def test_export_keeps_non_secret_settings_unchanged(offline, home):
    servers = {
        "files": build_argument_server(
            "@modelcontextprotocol/server-filesystem@2025.8.21", "/home/me/Projects2024"
        ),
        "docker": build_argument_server(
            "-p", "8080:80", "-e", "GITHUB_TOKEN", "ghcr.io/github/github-mcp-server"
        ),
        "ssh": build_argument_server(
            "--key", "id_ed25519", "--token-file", "/run/secrets/token", "-u", "1000:1000"
        ),
        "remote": build_url_server(
            "https://api.example.com/v1beta/mcp-streamable-http?transport=sse"
        ),
        "model": build_env_server(
            MODEL="claude-sonnet-4-20250514", GOOGLE_CREDENTIALS="/etc/keys/sa.json"
        ),
    }
    home.create_profile(
        "p", {"model": "Qwen3Coder30BA3BInstruct", "mcp_servers": servers, "x": "mkdir -p out2024"}
    )
    assert offline.export("p").findings == []
    assert read_archive("p.tar.gz")["p/config.yaml"].decode() == home.read_file("p")


def test_set_config_restores_redacted_secret_after_import(offline, home):
    server_url = "https://mcp.example.com/mcp?exaApiKey=made-up-1&v=2"
    home.create_profile("p", {"mcp_servers": {"x": build_url_server(server_url)}})
    exported = offline.export("p")
    offline.import_archive(exported.path, "guest")
    offline.set_config("guest", *exported.variables, "made-up-1")
    assert offline.get_config("guest", "mcp_servers.x.url", reveal=True).value == server_url


PROSE_AND_COMMANDS = {
    "agent.system_prompt": "Always pass the --token argument",
    "agent.personalities.ops": "The password: policy is strict. Use sort_key=name.",
    "quick_commands.dump.command": "PGPASSWORD=abc12345 backup",
    "quick_commands.get.command": "curl -H 'Authorization: Bearer abc12345' example.com",
}


@pytest.mark.parametrize(("key", "text"), PROSE_AND_COMMANDS.items())
def test_set_config_and_fix_leave_prose_and_commands_unchanged(offline, home, key, text):
    home.create_profile("p")
    offline.set_config("p", key, text)
    offline.check("p", fix=True)
    assert offline.load("p").get(key) == text


def test_export_keeps_prose_and_omits_command_with_secret(offline, home):
    home.create_profile("p")
    for key, text in PROSE_AND_COMMANDS.items():
        offline.set_config("p", key, text)
    result = offline.export("p")
    offline.import_archive(result.path, "guest")
    assert home.read_config("guest") == {"agent": home.read_config("p")["agent"]}
    assert "quick_commands.dump (config.yaml, line 6)" in get_finding_text(
        result, "export-withheld"
    )


def test_export_rejects_secret_in_key_name(offline, home):
    home.create_profile("p", {"quick_commands": {"stored-4f9a1c77": {}}}, "A_KEY=stored-4f9a1c77\n")
    with assert_rejected("secret-in-config"):
        offline.export("p")
