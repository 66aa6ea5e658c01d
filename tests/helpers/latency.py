"""Control the prompt read rate that profman measures."""

import json
import time

from profman.servers import read_rate_probe
from profman.simulator import Simulator


class SlowOllama(Simulator):
    """Reads uncached prompt tokens at `read_rate` per second, and caches only the last prompt."""

    read_rate, chunk_delay_seconds, cached_prompt = 2000, 0, ""

    def build_chat_response(self, model, body, turn):
        text = json.dumps([body.get("tools"), body["messages"]])
        cached_length = next(
            (n for n, c in enumerate(text) if self.cached_prompt[n : n + 1] != c), len(text)
        )
        self.cached_prompt = text
        time.sleep((len(text) - cached_length) / 4 / self.read_rate)
        response = super().build_chat_response(model, body, turn)
        if self.chunk_delay_seconds:
            response.body = (
                time.sleep(self.chunk_delay_seconds) or chunk for chunk in response.body
            )
        return response


def set_read_rate(monkeypatch, tokens_per_second):
    """Replace the measured read rate, so that results do not depend on the machine's speed."""
    monkeypatch.setattr(read_rate_probe, "_compute_read_rate", lambda *_: tokens_per_second)
