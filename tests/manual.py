"""Run the examples of a manual page, with test models and URLs substituted."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import PROJECT

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def read_code_blocks(page, url, models=()):
    """Return the language and body of each code block of `page`, using `url` and `models`."""
    text = page.read_text(encoding="utf-8")
    text = text.replace("localhost:11434", url.split("/")[2])
    for documented, available in dict(models).items():
        text = text.replace(documented, available)
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def write_files(code_blocks):
    """Write each TOML or YAML block to the file that its first line names."""
    for language, body in code_blocks:
        if language in ("toml", "yaml"):
            Path(body.partition("\n")[0].removeprefix("# ")).write_text(body, encoding="utf-8")


def run_shell_script(script, *directories):
    """Run `script` in bash with `directories` on the PATH. Assert success and return stdout."""
    path = os.pathsep.join([*map(str, directories), os.path.dirname(sys.executable), os.defpath])
    env = {**os.environ, "PATH": path, "EDITOR": "true", "LC_ALL": "C.UTF-8"}
    result = subprocess.run(
        ["bash", "-ec", script], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert result.returncode == 0, (script, result.stdout, result.stderr)
    return result.stdout
