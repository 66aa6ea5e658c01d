"""Write user-defined presets and personas."""

import os
from pathlib import Path


def write_user_template(kind, name, content):
    path = Path(os.environ["PROFMAN_CONFIG_DIR"], kind, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())
    return path
