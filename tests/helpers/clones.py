"""Test data and file listing for clones."""

API_KEY_ENTRY = {"id": "1", "auth_type": "api_key", "access_token": "pooled-key-0001"}
AUTH_STORE = {
    "credential_pool": {
        "openrouter": [API_KEY_ENTRY],
        "anthropic": [{"id": "2", "auth_type": "oauth", "access_token": "grant-0002"}],
    },
    "providers": {"openai-codex": {"tokens": {"refresh_token": "grant-0003"}}},
}
SOURCE_CONFIG = """\
# mine
model: {default: m, provider: openrouter}
platforms:
  weixin: {enabled: true, token: x-token}
  api_server:
    enabled: true
    extra: {port: 8642, key: "${DOOR}"}
telegram:
  require_mention: true
"""
SOURCE_DOTENV = "# keys\nTELEGRAM_BOT_TOKEN=1:x\nTELEGRAM_ALLOWED_USERS=5\n"
SOURCE_DOTENV += "OPENAI_API_KEY=k-provider\nDOOR=opens\nWEBHOOK_PORT=8644\n"
SOURCE_FILES = dict.fromkeys(
    (
        *("SOUL.md", "skills/s/SKILL.md", "memories/MEMORY.md", "plugins/p.py", "cron/jobs.json"),
        *(
            "auth.json",
            "mcp-tokens/t.json",
            "state.db",
            "sessions/1.json",
            "gateway.pid",
            ".env.bak",
        ),
    ),
    "text",
)


def list_files(directory):
    return {
        path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()
    }
