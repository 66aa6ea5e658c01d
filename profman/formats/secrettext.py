"""Find credentials inside text.

There are two thresholds. A setting that is displayed or exported is redacted if it may contain a
credential, since a false positive costs little. A user's file is excluded only on a certain match.
"""

import re
from collections.abc import Collection, Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple


class SecretEvidence(IntEnum):
    """The reason why a span is considered a credential, from weakest to strongest."""

    APPEARANCE = 1
    """The value looks random, or is in a position that is typical of API keys."""
    NAME = 2
    """The value is assigned to a name such as `password`."""
    FORM = 3
    """The value is the password of a URL, has a vendor's prefix, or equals a known secret."""


class SecretSpan(NamedTuple):
    """The offsets of a possible credential in a text."""

    start: int
    end: int
    evidence: SecretEvidence


_NON_SECRET_NAME = (
    r"(?i)(^|[-_.])(record|session|ssh|public|provider|sort|primary|partition|cache|host)[-_]?key$"
    r"|^(old)?pwd$"
)
_STRONG_NAME = (
    r"(?i)(password|passwd|passphrase|secret|token|authorization|cookie|credentials?"
    r"|(api|access|account|private|secret|license|subscription|auth|app|master)[-_]?keys?)$"
    r"|(^|[-_.])(pass|pwd|pw|pat|dsn|jwt|bearer|password_hash|secret_key_base)$"
)
_WEAK_NAME = r"(^|[-_.]|(?<=[a-z])(?=[A-Z]))(?i:key|auth|sig|signature)$|_SESSION$"

_VENDOR_PATTERNS = {
    **dict.fromkeys(("sk-", "xapp-", "glpat-", "tvly-"), r"(?=[\w-]{0,80}\d)[\w-]{12,}"),
    **dict.fromkeys(("nvapi-", "xai-", "pplx-"), r"(?=[\w-]{0,80}\d)[\w-]{20,}"),
    **dict.fromkeys(("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_"), r"\w{20,}"),
    **dict.fromkeys(("sk_live_", "rk_live_", "ntn_", "sbp_", "figd_"), r"[\w-]{20,}"),
    **dict.fromkeys(("hf_", "gsk_", "npm_", "lin_api_", "whsec_"), r"[A-Za-z0-9]{30,}"),
    **dict.fromkeys(("hooks.slack.com/services/", "discord.com/api/webhooks/"), r"[\w/-]{16,}"),
    "xox": r"[abpre]-\d[\w-]{12,}",
    "AKIA": r"[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{30,}",
    "eyJ": r"[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
    ":AA": r"(?<=\d{6}:AA)[\w-]{30,}",
    "-----BEGIN ": r"[A-Z ]*PRIVATE KEY[A-Z ]*-----[^-]{32,}(?:-[^-]+){0,4}-----END [A-Z ]*-----",
}
"""The pattern that follows each prefix. A substring test for the prefix is fast on a large file."""

_JSON_ENCODING = r'"encoding"\s*:\s*"[^"]*"'
_JSON_VALUE = r'"value"\s*:\s*"((?:[^"\\]|\\.)++)"'
_STORED_CREDENTIALS = (
    ('"encoding"', rf"\{{\s*{_JSON_ENCODING}\s*,\s*{_JSON_VALUE}\s*\}}"),
    ('"encoding"', rf"\{{\s*{_JSON_VALUE}\s*,\s*{_JSON_ENCODING}\s*\}}"),
    ("encoding: ", r"""encoding: (?:plain|safeStorage),?\s+value: ["']?([^\s"'}]+)"""),
    ('"auths"', r'"auth"\s*:\s*"([A-Za-z0-9+/]{8,}=*)"'),
    ("client-key-data", r"client-key-data: *([A-Za-z0-9+/]{16,}=*)"),
)
"""A marker and a pattern for Hermes's secret envelopes, a Docker login and a kubeconfig."""

_URL_PASSWORD = r"""://[^\s/:@"']{0,200}:(?!\d+(?:[/?#]|$))([^\s"']{1,300})@"""
_DSN_PASSWORD = r"(?:(?<![\w/:.@-])|(?<=thin:))[\w.-]++[:/]([^\s@/:]++)@(?!sha256:)(?=[\w.-]+[:/(])"
_URL = r"""[A-Za-z]://(?:([^\s/@"']+)@)?[^\s/?#"']*([^\s"']*)"""
_ASSIGNMENT = r"""(?<![\w.-])([\w.-]++)\\?["']?\]?[ \t]*(=>?|:(?!//))[ \t]*(\\?["'])?"""
_FLAG = r"""(?<!\S)(--?[A-Za-z][\w-]*+)[ \t]+(["'])?(?!-)"""
_SCHEME = r"(?i:bearer|basic|token|bot|api-?key) +"
_USER_FLAGS = ("-u", "-a", "--user", "--auth", "--basic-auth", "--proxy-user")
_SHORT_FLAGS = ("-p", "-P", "-k", "-t", "-a", "-w")
_PLACEHOLDER = (
    r"(?i)^[$<{%*\[(]|x{4}|\.\.\.|\*\*|your|example|changeme|placeholder|redacted|dummy|random"
    r"|^0x[0-9a-f]{40}$"
)

_MIN_SECRET_LENGTH = 4
_MIN_PLAUSIBLE_LENGTH = 6
_MIN_DISTINCTIVE_LENGTH = 8
_MIN_SCANNED_LENGTH = 8
_MIN_SCANNED_ALPHABETIC_LENGTH = 20
_MIN_RANDOM_LENGTH = 12
_MIN_RANDOM_SEGMENT_LENGTH = 10
_MAX_NUMBERED_NAME_LENGTH = 15
_MAX_SCHEME_LENGTH = 20
_MAX_NAME_PREFIX_LENGTH = 40
_PLACEHOLDER_SEQUENTIAL_RATIO = 0.75
_IDENTIFIER_WORD_RATIO = 0.65


@lru_cache(maxsize=4096)
def is_secret_name(name: object) -> bool:
    """Return whether a key, variable or flag called `name` may contain a secret."""
    if not isinstance(name, str) or re.search(_NON_SECRET_NAME, name):
        return name in ("Pwd", "pwd")
    return is_strong_secret_name(name) or bool(re.search(_WEAK_NAME, name))


def is_strong_secret_name(name: str) -> bool:
    """Return whether `name` unambiguously denotes a secret, as `password` does and `key` does not."""
    return bool(re.search(_STRONG_NAME, name))


def is_placeholder(value: str) -> bool:
    """Return whether `value` is an example of an API key, such as `your-key` or `sk-abcdef123456`."""
    body = re.sub(r"^sk-(proj-|ant-)?", "", value)
    sequential_count = sum(ord(right) - ord(left) == 1 for left, right in pairwise(body))
    is_sequence = body != value and sequential_count > _PLACEHOLDER_SEQUENTIAL_RATIO * len(body)
    return is_sequence or bool(re.search(_PLACEHOLDER, value))


def is_file_path(value: str) -> bool:
    return bool(re.fullmatch(r"~/\S*|\.{0,2}/[\w./ -]*\.\w{2,5}", value))


def is_plausible_secret(value: str) -> bool:
    """Return whether `value` is not a word, an identifier or a placeholder."""
    if len(value) < _MIN_PLAUSIBLE_LENGTH or is_placeholder(value):
        return False
    return is_random_token(value) or not re.fullmatch(r"[A-Za-z_.-]+", value)


def is_distinctive(value: str) -> bool:
    """Return whether `value` is unlikely to occur in other text by chance, unlike `postgres`."""
    is_word = re.fullmatch(r"[A-Z]?[a-z]{,15}|[A-Z]{,15}|\d{,11}", value)
    return len(value) >= _MIN_DISTINCTIVE_LENGTH and not is_word


def is_random_token(word: str) -> bool:
    """Return whether `word` looks randomly generated, unlike a name with a version or a date."""
    if len(word) < _MIN_RANDOM_LENGTH or (word.islower() and not any(map(str.isdigit, word))):
        return False
    if re.search(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", word):
        return True
    is_numbered = len(word) <= _MAX_NUMBERED_NAME_LENGTH and re.fullmatch(
        r"([A-Z]?[a-z]{2,}+){1,4}\d{1,4}", word
    )
    if is_numbered or re.fullmatch(r"[A-Z]{,6}\d{,3}([A-Z][a-z]{2,}+){2,}", word):
        return False
    undated = re.sub(r"(?<!\d)20\d\d-?\d\d-?\d\d(?!\d)", "", word)
    longest_segment = max(re.split(r"[-_+/]", undated), key=len)
    is_alphanumeric = re.search(r"[A-Za-z]", undated) and re.search(r"\d", longest_segment)
    if is_alphanumeric and len(longest_segment) >= _MIN_RANDOM_SEGMENT_LENGTH:
        return True
    case_change_count = len(re.findall(r"[a-z][A-Z]", longest_segment))
    return case_change_count > max(4, len(longest_segment) / 5)


def find_possible_secrets(text: str, known_secrets: Collection[str] = ()) -> list[SecretSpan]:
    """Return the sorted, disjoint spans of the setting `text` that may be credentials."""
    return merge_spans([*_find_candidate_spans(text), *_find_known_secrets(text, known_secrets)])


def merge_spans(spans: list[SecretSpan]) -> list[SecretSpan]:
    """Return `spans` sorted, with overlapping ones merged under their strongest evidence."""
    merged_spans: list[SecretSpan] = []
    for span in sorted(spans):
        if merged_spans and span.start < merged_spans[-1].end:
            last = merged_spans.pop()
            span = SecretSpan(
                last.start, max(last.end, span.end), max(last.evidence, span.evidence)
            )
        merged_spans.append(span)
    return merged_spans


def find_definite_secrets(text: str, known_secrets: Collection[str] = ()) -> Iterator[SecretSpan]:
    """Yield the definite secrets in the prose or code `text`, excluding placeholders."""
    yield from _find_known_secrets(text, known_secrets)
    for span in _find_vendor_keys(text):
        key = text[span.start : span.end]
        if key.startswith("-----") or (re.search(r"\d", key) and not is_placeholder(key)):
            yield span
    for match in re.finditer(_URL_PASSWORD, text):
        if is_plausible_secret(match[1]) and re.search(r"\d", match[1]) and "/" not in match[1]:
            yield SecretSpan(*match.span(1), SecretEvidence.FORM)
    yield from _find_secret_literals(text)
    yield from _find_stored_credentials(text)


def find_named_secrets(text: str) -> Iterator[SecretSpan]:
    """Yield the plausible secrets, of any length, that `text` assigns to a name like `password`."""
    for span in find_possible_secrets(text):
        if span.evidence > SecretEvidence.APPEARANCE and is_plausible_secret(
            text[span.start : span.end]
        ):
            yield span


def _find_stored_credentials(text: str) -> Iterator[SecretSpan]:
    for marker, pattern in _STORED_CREDENTIALS:
        if marker not in text:
            continue
        for match in re.finditer(pattern, text):
            if not is_placeholder(match[1]):
                yield SecretSpan(*match.span(1), SecretEvidence.NAME)


def find_credential_start(text: str) -> int:
    """Return the offset in `text` after any authorization scheme, such as `Bearer `."""
    scheme = re.match(rf"\s*({_SCHEME})?", text)
    return scheme.end() if scheme else 0


@lru_cache(maxsize=4096)
def _find_candidate_spans(text: str) -> tuple[SecretSpan, ...]:
    if len(text) < _MIN_SCANNED_LENGTH or (
        text.isalpha() and len(text) < _MIN_SCANNED_ALPHABETIC_LENGTH
    ):
        return ()
    # A pattern is compiled only if its trigger matches, since most configs need few of them.
    triggers = {
        _find_url_passwords: "@",
        _find_url_tokens: "://",
        _find_assigned_values: r"=|:(?!//)|Bearer |Basic ",
        _find_flag_values: r"(^|\s)-",
        _find_random_tokens: r"[\w+/-]{12}",
    }
    spans = list(_find_vendor_keys(text))
    for find_spans, trigger in triggers.items():
        if re.search(trigger, text):
            spans.extend(find_spans(text))
    return tuple(span for span in spans if _could_be_secret(text[span.start : span.end]))


def _could_be_secret(value: str) -> bool:
    is_reference = re.match(r"\$\{|\$[A-Z_][A-Z0-9_]*$|\$\(|\{\{|<.*>$|%\w+%$|\*+$", value)
    is_setting = (
        value.lower() in ("true", "false", "null", "none") or len(value) < _MIN_SECRET_LENGTH
    )
    return not (is_reference or is_file_path(value) or is_setting)


def _find_known_secrets(text: str, known_secrets: Collection[str]) -> Iterator[SecretSpan]:
    for secret in known_secrets:
        start = text.find(secret)
        while start >= 0:
            yield SecretSpan(start, start + len(secret), SecretEvidence.FORM)
            start = text.find(secret, start + len(secret))


def _find_vendor_keys(text: str) -> Iterator[SecretSpan]:
    for prefix, pattern in _VENDOR_PATTERNS.items():
        if prefix not in text:
            continue
        for match in re.finditer(re.escape(prefix) + pattern, text, re.ASCII):
            previous_character = text[match.start() - 1 : match.start()]
            is_inside_word = prefix[0].isalpha() and previous_character.isalnum()
            if not is_inside_word:
                yield SecretSpan(*match.span(), SecretEvidence.FORM)


def _find_url_passwords(text: str) -> Iterator[SecretSpan]:
    for pattern in (_URL_PASSWORD, _DSN_PASSWORD):
        for match in re.finditer(pattern, text):
            yield SecretSpan(*match.span(1), SecretEvidence.FORM)


def _find_url_tokens(text: str) -> Iterator[SecretSpan]:
    for url in re.finditer(_URL, text):
        if url[1] and ":" not in url[1] and len(url[1]) >= _MIN_RANDOM_LENGTH:
            yield SecretSpan(*url.span(1), SecretEvidence.APPEARANCE)
        for part in re.compile(r"[\w%+~-]{12,}").finditer(text, *url.span(2)):
            is_words = re.fullmatch(r"([A-Z]?[a-z]+\d?|v?\d{1,4}[a-z]?|[-_])++", part[0])
            if not is_words and not text.startswith(("=", "}"), part.end()):
                yield SecretSpan(*part.span(), SecretEvidence.APPEARANCE)


def _find_assigned_values(text: str) -> Iterator[SecretSpan]:
    """Yield the secret values of `name=value`, `name: value` and `"name": "value"` in `text`."""
    for match in re.finditer(_ASSIGNMENT, text):
        name, operator, quote = match.groups()
        in_query = text[match.start() - 1 : match.start()] in ("?", "&")
        if not is_secret_name(name) and not (in_query and name == "code"):
            continue
        if quote:
            value_pattern = rf"(?:(?!{re.escape(quote)})(?:\\.|.))+"
        elif in_query:
            value_pattern = r"""[^\s&#"']+"""
        elif operator == ":":
            value_pattern = r"""[^\r\n"']+"""
        elif re.search(r";\s*[\w ]+=", text):
            value_pattern = r"""\{[^}]*\}|[^;\r\n"']+"""
        else:
            value_pattern = r"""[^\s"']+"""
        yield from _match_named_value(
            name, text, match.end(), value_pattern, accept_any_value=in_query
        )
    for match in re.finditer(r"\b(?:Bearer|Basic) +([\w.~+/=-]{8,})", text):
        if is_distinctive(match[1]):
            yield SecretSpan(*match.span(1), SecretEvidence.NAME)


def _find_flag_values(text: str) -> Iterator[SecretSpan]:
    for match in re.finditer(_FLAG, text):
        flag, quote = match.groups()
        value_pattern = f"[^{quote}]+" if quote else r"\S+"
        login = re.compile(r"""[^\s:"']+:(?!//|\d{1,5}\b)([^\s"']+)""").match(text, match.end())
        if flag in _USER_FLAGS and login:
            yield SecretSpan(*login.span(1), SecretEvidence.NAME)
        elif is_secret_name(flag) or (
            flag in _SHORT_FLAGS and not text.endswith("mkdir ", 0, match.start())
        ):
            yield from _match_named_value(
                flag, text, match.end(), value_pattern, accept_any_value=False
            )
    piped_password = r"""\becho ["']?([^\s"'|]+)["']? *\| *(?:sudo -S|[^|]*--password-stdin)"""
    for match in re.finditer(piped_password, text):
        yield SecretSpan(*match.span(1), SecretEvidence.NAME)
    for match in re.finditer(r"(?<!\S)-p(\S+)", text):
        if is_plausible_secret(match[1]):
            yield SecretSpan(*match.span(1), SecretEvidence.APPEARANCE)


def _match_named_value(
    name: str, text: str, start: int, value_pattern: str, *, accept_any_value: bool
) -> Iterator[SecretSpan]:
    """Yield the span of the value of `name` at offset `start`, if it may be a secret.

    If `name` is ambiguous, such as `key`, the value must look like a secret unless
    `accept_any_value` is set.
    """
    start += find_credential_start(text[start : start + _MAX_SCHEME_LENGTH])
    if value := re.compile(value_pattern).match(text, start):
        if accept_any_value or is_strong_secret_name(name):
            yield SecretSpan(*value.span(), SecretEvidence.NAME)
        elif is_plausible_secret(value[0]) and not re.match(
            r"id_|[\d.:]+$|[a-z0-9.@:/-]*/", value[0]
        ):
            yield SecretSpan(*value.span(), SecretEvidence.APPEARANCE)


def _find_random_tokens(text: str) -> Iterator[SecretSpan]:
    for word in re.finditer(r"(?<![\w+-])(?<!sha256:)(?<!\$\{)[\w+-]{12,}+=*", text):
        is_name = word[0].endswith("=") and re.match(r"""[^\s;&"']""", text[word.end() :][:1])
        if is_random_token(word[0]) and not is_name:
            yield SecretSpan(*word.span(), SecretEvidence.APPEARANCE)
    for word in re.finditer(r"(?<![\w+/.:~-])[A-Za-z0-9+][A-Za-z0-9+/]{31,}+=*(?![\w.-])", text):
        if all(re.search(pattern, word[0]) for pattern in (r"\d", "[a-z][A-Z]")):
            yield SecretSpan(*word.span(), SecretEvidence.APPEARANCE)


def _find_secret_literals(text: str) -> Iterator[SecretSpan]:
    """Yield the random literals that `text` assigns to a secret name: `API_KEY = "3f9a…"`."""
    lowered = text.encode("latin-1", "replace").lower()  # one byte for each character
    # Between a name and its value, in any language: quotes, a type, an operator, a comma or a tag.
    separator = rb"""(?:: ?[&\w]{1,10} ?=)?[\s\\"'\]:=>,(]{1,40}+"""
    value_pattern = rb"([\w+/!@#%^&*~-]{8,200}+=*)(?![.(\[])"
    for keyword in (b"key", b"token", b"secret", b"password", b"bearer"):
        for match in re.finditer(keyword + separator + value_pattern, lowered):
            line = text[
                max(0, match.start() - _MAX_NAME_PREFIX_LENGTH) : match.start() + len(keyword)
            ]
            name = re.split(r"[^\w-]", line)[-1]
            value_text = text[match.start(1) : match.end(1)]
            is_quoted = text[match.start(1) - 1] in "\"'"
            is_assigned = keyword == b"bearer" or re.search(rb"[=:>]", match[0])
            is_password = keyword == b"password" and is_assigned and re.search(r"\d", value_text)
            is_literal = is_quoted or (is_assigned and not _is_identifier(value_text))
            is_generated = is_literal and is_random_token(value_text)
            if (
                is_strong_secret_name(name)
                and (is_generated or is_password)
                and is_plausible_secret(value_text)
            ):
                yield SecretSpan(*match.span(1), SecretEvidence.NAME)


def _is_identifier(word: str) -> bool:
    word_character_count = sum(map(len, re.findall(r"[A-Z]?[a-z]{2,}", word)))
    return (
        word_character_count > _IDENTIFIER_WORD_RATIO * len(word)
        and len(re.findall(r"[A-Z][a-z]{2,}", word)) >= 2
    )
