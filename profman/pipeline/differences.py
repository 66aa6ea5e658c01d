"""Compute the displayable differences between two snapshots of a profile."""

from collections.abc import Iterator
from itertools import zip_longest

from profman.formats import keypath
from profman.formats.keypath import MISSING
from profman.formats.text import format_count
from profman.hermes import layout, secrets
from profman.profile import Profile
from profman.store.plan import Change

_MAX_EXCERPT_LENGTH = 24
_MASKED_WORD_COUNT = 40
"""Words masked before an excerpt is truncated, so that truncation cannot expose a secret."""


def diff_profile_snapshots(old: Profile, new: Profile) -> Iterator[Change]:
    """Yield the changes from `old` to `new`, with secrets masked. Formatting is ignored."""
    yield from _diff_state(old, new)
    yield from _diff_config(old, new)
    yield from _diff_dotenv(old, new)
    yield from _diff_persona(old, new)
    if old.path == new.path:
        yield from _diff_file_repairs(old, new)


def _diff_state(old: Profile, new: Profile) -> Iterator[Change]:
    for field in ("runtime", "local_only", "preset", "delegate_to", "check_urls"):
        before = getattr(old.state, field) or None
        after = getattr(new.state, field) or None
        if before != after:
            yield Change(new.name, field, secrets.mask_secrets(before), secrets.mask_secrets(after))


def _diff_config(old: Profile, new: Profile) -> Iterator[Change]:
    for path, old_value, new_value in keypath.list_differences(old.config, new.config):
        known_secrets = {*old.stored_secrets, *new.stored_secrets}
        before = (
            None if old_value is MISSING else secrets.mask_secrets(old_value, path, known_secrets)
        )
        after = (
            None if new_value is MISSING else secrets.mask_secrets(new_value, path, known_secrets)
        )
        yield Change(new.name, keypath.format_key_path(path), before, after)


def _diff_dotenv(old: Profile, new: Profile) -> Iterator[Change]:
    for name in {**old.dotenv, **new.dotenv}:
        if old.dotenv.get(name) != new.dotenv.get(name):
            before = secrets.MASK if name in old.dotenv else None
            after = secrets.MASK if name in new.dotenv else None
            yield Change(new.name, f"{layout.DOTENV} {name}", before, after, variable=name)


def _diff_persona(old: Profile, new: Profile) -> Iterator[Change]:
    if _split_persona(old) == _split_persona(new):
        return
    before = _format_persona_label(old)
    after = _format_persona_label(new)
    if before == after:
        before, after = _format_first_difference(old, new)
    yield Change(new.name, layout.SOUL, before, after)


def _diff_file_repairs(old: Profile, new: Profile) -> Iterator[Change]:
    """Yield the changed file modes and the removed duplicate keys."""
    for file, mode in old.modes.items():
        if mode and new.modes[file] != mode:
            yield Change(new.name, f"mode of {file}", f"{mode:o}", f"{new.modes[file]:o}")
    old_duplicates = {path for path, *_ in old.duplicates}
    new_duplicates = {path for path, *_ in new.duplicates}
    for path in old_duplicates - new_duplicates:
        yield Change(new.name, f"duplicate of {keypath.format_key_path(path)}", "ignored", None)


def _decode_persona(profile: Profile) -> str:
    return (profile.contents.get(layout.SOUL) or b"").decode(errors="replace")


def _split_persona(profile: Profile) -> list[str]:
    return _decode_persona(profile).lstrip("\ufeff").split()


def _format_persona_label(profile: Profile) -> str | None:
    """Return the persona's word count with its name or an excerpt, or None if it is empty."""
    words = _split_persona(profile)
    if not words:
        return None
    excerpt = secrets.mask_secrets(" ".join(words[:_MASKED_WORD_COUNT]), (), profile.stored_secrets)
    if len(excerpt) > _MAX_EXCERPT_LENGTH:
        excerpt = excerpt[:_MAX_EXCERPT_LENGTH] + "…"
    return f"{format_count(len(words), 'word')}, {profile.state.persona or excerpt}"


def _format_first_difference(old: Profile, new: Profile) -> list[str]:
    """Return an excerpt of each persona, starting at the first word that differs."""
    known_secrets = {*old.stored_secrets, *new.stored_secrets}
    old_words = secrets.mask_secrets(_decode_persona(old), (), known_secrets).split()
    new_words = secrets.mask_secrets(_decode_persona(new), (), known_secrets).split()
    start = 0
    for index, (old_word, new_word) in enumerate(zip_longest(old_words, new_words)):
        if old_word != new_word:
            start = index
            break
    excerpts = [" ".join(words[start:]) for words in (old_words, new_words)]
    return [f"…{excerpt[:_MAX_EXCERPT_LENGTH]}…" for excerpt in excerpts]
