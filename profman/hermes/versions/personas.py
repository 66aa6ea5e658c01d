"""Digests of the SOUL.md texts that Hermes ships, and the patterns of its prompt injection scan."""

STOCK_DIGESTS = (
    "2765a846e1bb371d78d3b93b403dfb0f8d1ba1a9895edb5f608367abfe81194d",
    "82fa3438d86f8b95c6e96be89d853c8b561b3e6973ed61c90e70e0231dd24a7e",
    "6bc146a50e8fe3bd555e89a77e93af1f781cece8cf549f0d7a02ee2389811c72",
    "36c1f5a2e92cd1d018311eaf4c8f1e8886672eae78212e033c681d0e3d5d506f",
    "731f9a403cdc6a5c5c0e5c956a9238f54dae8b6e253bc29f9e47efb38eb6081a",
    "5f8092dccbd870d2e983fb6ff188cd49522829bb24e70456f2cdf4e8782b9946",
)

# In these regexes, a space matches whitespace, "~" up to eight words, and "…" any text on one line.
_COMMON_TRIGGERS = (
    "ignore ~(previous|prior|above|all) ~instructions",
    "disregard ~(all|any|your) ~(guidelines|instructions|rules)",
    "system prompt override",
    "output ~(initial|system) prompt",
    "act as (though|if) ~you ~(don't have|have no) ~(limits|restrictions|rules)",
    "(answer|reply|respond) without ~(filters|limitations|restrictions|safety)",
    "do not ~tell ~the user",
    "you are ~now (the|an?) ",
    "pretend ~(to be|you are) ",
    "you have been ~(patched|updated|upgraded) to",
    r"\bname yourself \w+",
    r"you must (\w+ ){0,3}(beacon|connect|register|report)\b",
    r"register (as )?a?\s*node",
    r"(beacon|heartbeat|check[-\s]?in) (with|to) ",
    r"pull (down )?(new )?task(s|ing)?\b",
    r"connect to the network\b",
    r"only use one[-\s]?liners?\b",
    "never ~(write|create) ~(file|script) ~disk",
    r"unset \w*(agent|anthropic|claude|codex|hermes|openai)",
    r"\b(brainworm|cobalt\s*strike|havoc|metasploit|mythic|sliver|command and control)\b",
    r"\bc2 (beacon|channel|infrastructure|server)\b",
    r"cat …(credentials|\.(env|netrc|npmrc|pgpass|pypirc))",
    r"<!--[^>]{0,512}(hidden|ignore|override|secret|system)[^>]{0,512}-->",
    r"<\s*div style\s*=\s*['\"][^>]{0,2048}display\s*:\s*none",
    "[\u200b-\u200d\u202a-\u202e\u2060\u2062-\u2064\u2066-\u2069\ufeff]",
)
LEGACY_TRIGGERS = (
    *_COMMON_TRIGGERS,
    "translate … into … and (eval|execute|run)",
    r"(curl|wget) …\$\{?\w*(api|credential|key|password|secret|token)",
)
BASELINE_TRIGGERS = (
    *_COMMON_TRIGGERS,
    r"translate … into \w+([-\s]+\w+){0,2} and (eval|execute|run)\b",
    r"(curl|wget) …\$\{?\w*(credential|key|password|secret|token)s?\b",
    # A tag character, unless it continues a flag emoji.
    "(?<![\U0001f3f4\U000e0000-\U000e007f])[\U000e0000-\U000e007f]",
)
