"""The type of the route and tuning options. Generated from the setting specs by `.ci/generate.py`."""

from typing import Literal, TypedDict


class Setup(TypedDict, total=False):
    """An option that is missing or None is left alone."""

    model: str | None
    base_url: str | None
    provider: str | None
    api_key_env: str | None
    api_key: str | None
    check_url: str | None
    runtime: Literal["hermes", "standalone"] | None
    derive: bool | None
    timeout: int | None
    context: int | str | None
    temperature: float | None
    top_p: float | None
    top_k: int | None
    min_p: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    repeat_penalty: float | None
    sampling: str | None
    max_turns: int | None
    max_tokens: int | str | None
    compress_at: int | str | None
    effort: str | None
    keep_alive: int | str | None
    toolsets: str | list[str] | None
    local_only: bool | None
