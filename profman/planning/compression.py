"""Write `compress_at` as the keys that make Hermes compress at that prompt size."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from profman.checks.compression import report_ineffective_threshold
from profman.finding_codes import FindingCode
from profman.formats import keypath
from profman.formats.keypath import MISSING
from profman.hermes import compression
from profman.hermes.route import MAIN, Route
from profman.planning import managed_keys
from profman.planning.desired_settings import SettingAssignment
from profman.planning.draft import Draft
from profman.state import from_toml, to_toml

_RATIO_DIGITS = range(2, 10)


def write_compression_threshold(draft: Draft, setting: SettingAssignment) -> None:
    """Write the token limit of the main or delegate slot, and the ratio if that would come first.

    Hermes 0.19 has only the ratio, and nothing is written if no ratio gives the threshold.
    """
    route = setting.route
    if route.standalone:
        message = "The compress_at was not set: only Hermes compresses a conversation."
        draft.add_note(FindingCode.INTENT_NOT_CARRIED, message)
        return
    served_length = setting.model.served_context_length if setting.model else None
    if not draft.rules.is_legacy:
        path = compression.TOKEN_LIMIT if route.slot == MAIN else compression.DELEGATE_TOKEN_LIMIT
        managed_keys.write_key(draft, path, setting.value)
    if route.slot == MAIN:
        _write_ratio(draft, route, setting.value, served_length)
    threshold = compression.compute_threshold(draft.settings, route, served_length)
    # On Hermes 1.0 the value is stored, so the checks report it if it is ineffective.
    if draft.rules.is_legacy and threshold.value != setting.value:
        finding = report_ineffective_threshold(route, setting.value, threshold)
        is_copied = route.slot != MAIN and not setting.is_flag
        draft.findings.append(replace(finding, level="note") if is_copied else finding)


def _write_ratio(draft: Draft, route: Route, tokens: int, served_length: int | None) -> None:
    """Write the first ratio that gives a threshold of `tokens`: the original, or else a new one."""
    original = _get_original_ratio(draft)
    input_length = compression.get_input_length(draft.settings, route, served_length)
    trial = draft.copy()
    for ratio in (original, *_generate_ratios(tokens, input_length)):
        managed_keys.assign_key(trial, compression.RATIO, ratio)
        if compression.compute_threshold(trial.settings, route, served_length).value == tokens:
            managed_keys.write_key(draft, compression.RATIO, ratio)
            _record_ratio(draft, ratio, original)
            return


def _generate_ratios(tokens: int, input_length: int) -> Iterator[float]:
    """Yield `tokens / input_length`, rounded up to ever more digits, if it is below 1."""
    if not input_length:
        return
    for digits in _RATIO_DIGITS:
        ratio = math.ceil(tokens * 10**digits / input_length) / 10**digits
        if ratio < 1:
            yield ratio


def _get_original_ratio(draft: Draft) -> Any:
    """Return the ratio from before `compress_at` changed it, or the current one if it is edited."""
    current = keypath.get_value(draft.config, compression.RATIO, MISSING)
    record = draft.state.compression_ratio
    if "written" not in record or record["written"] != current:
        return current
    return from_toml(record["replaced"]) if "replaced" in record else MISSING


def _record_ratio(draft: Draft, ratio: Any, original: Any) -> None:
    if ratio is original:
        draft.state.compression_ratio = {}
    elif original is MISSING:
        draft.state.compression_ratio = {"written": ratio}
    else:
        draft.state.compression_ratio = {"written": ratio, "replaced": to_toml(original)}
