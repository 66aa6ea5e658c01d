"""Secrets for export tests."""

import json

SECRET = "marker/7f3k+unshared"
ENVELOPE = json.dumps({"session": {"encoding": "plain", "value": SECRET}})
