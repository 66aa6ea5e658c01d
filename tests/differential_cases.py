"""The configs of the differential test."""

CUSTOM = "model: {default: m, provider: custom, base_url: <A>%s}\n"
PLAIN = CUSTOM % ""
KEYED = CUSTOM % ", api_key: main-key"
TUNED = "providers: {t: {base_url: <A>, default_model: m, extra_body: {temperature: 0.3}}}\n"
LLAMACPP = "model: {default: m, provider: llamacpp}\nlocal_runtime: {detect_ports: [<A_PORT>]}\n"
NO_REASONING = "model_overrides: {custom: {m: {supports_reasoning: false}}}\n"
DEAD_MAIN = "model: {default: gone, provider: custom, base_url: <A>, api_key: main-key}\n"

# Each case is a config and a .env, in which <A> and <B> are placeholders for two servers.
MAIN = {
    "plain": (PLAIN, ""),
    "alias ollama": (
        "model: {default: m, provider: ollama, base_url: <A>/, api_key: main-key}",
        "",
    ),
    "alias vllm, cloud keys about": (
        "model: {default: m, provider: vLLM, base_url: <A>}",
        "OPENAI_API_KEY=sk-cloud\nOPENROUTER_API_KEY=sk-router",
    ),
    "bare string": ("model: m\nprovider: custom\nbase_url: <A>", ""),
    "bare string, detected provider": ("model: m", "GMI_API_KEY=gmi-key\nGMI_BASE_URL=<A>"),
    "model.model and api_base": ("model: {model: m, provider: custom, api_base: <A>}", ""),
    "model.name and model.api": (
        "model: {name: m, provider: custom, base_url: <A>, api: other-key}",
        "",
    ),
    "no provider": (
        "model: {default: m, base_url: <A>, api_key: main-key}\nagent: {reasoning_effort: low}\n"
        + TUNED,
        "",
    ),
    "variables": (
        "model: {default: '${M}', provider: custom, base_url: '${U}', api_key: 'k-${K}'}",
        "M=m\nexport U='<A>'\nK=\"from env\" # c",
    ),
    "unset variable": (CUSTOM % ", api_key: '${NOT_SET}'", ""),
    "placeholder key": (CUSTOM % ", api_key: none, key_env: K", "K=ignored-key"),
    "CUSTOM_BASE_URL": (KEYED, "CUSTOM_BASE_URL=<B>"),
    "named": (
        "model: {default: m, provider: lab, base_url: <A>, api_key: stale}\n"
        "providers: {lab: {api: <B>, key_env: K}}",
        "K=lab-key",
    ),
    "named, inline key wins": (
        "model: {default: m, provider: 'custom:lab'}\nproviders: {lab: {url: <B>, api_key: inline, key_env: K}}",
        "K=lab-key",
    ),
    "named, model from entry": (
        "model: {provider: lab}\nproviders: {lab: {base_url: <B>, default_model: c, extra_body: {seed: 4}}}",
        "",
    ),
    "legacy list": (
        "model: {default: m, provider: 'custom:my-lab'}\n"
        "custom_providers: [{name: My Lab, base_url: <B>, api_key: listed}]",
        "",
    ),
    "entry named like an alias": (
        "model: {default: m, provider: local, base_url: <A>}\nproviders: {local: {base_url: <B>, api_key: na}}",
        "",
    ),
    "providers.custom has an address": (KEYED + "providers: {custom: {base_url: <B>}}", ""),
    "key of a matching entry": (KEYED + "providers: {x: {base_url: <A>, api_key: entry-key}}", ""),
    "dead temperature": (
        CUSTOM % ", temperature: 0.1, max_tokens: 300" + "temperature: 0.1\nmax_tokens: 9",
        "",
    ),
    "custom_providers is not a list": (PLAIN + TUNED + "custom_providers: '[]'", ""),
    "entry": (PLAIN + TUNED, ""),
    "entry for another model": (PLAIN + TUNED.replace("model: m", "model: c"), ""),
    "named entry beats a general one": (
        PLAIN + "custom_providers: [{name: g, base_url: <A>, extra_body: {top_p: 0.5}}]\n" + TUNED,
        "",
    ),
    "extra_body beats the keys": (
        CUSTOM % ", max_tokens: 300"
        + "agent: {reasoning_effort: low}\n"
        + TUNED.replace("temperature: 0.3", "max_tokens: 77, reasoning_effort: high"),
        "",
    ),
    "effort off": (PLAIN + "agent: {reasoning_effort: off}", ""),
    "effort override": (
        PLAIN + "agent: {reasoning_effort: low, reasoning_overrides: {m: ultra}}",
        "",
    ),
    "budget variable": (
        CUSTOM % ", max_tokens: 300, ollama_num_ctx: 70000",
        "HERMES_MAX_TOKENS=123",
    ),
    "stale address redirects a vendor": (
        "model: {default: m, provider: gmi, base_url: <B>, max_tokens: 50}",
        "GMI_API_KEY=gmi-key",
    ),
    "lmstudio": (
        "model: {default: m, provider: lmstudio, base_url: <A>, lmstudio_load_mode: jit, context_length: 65536}",
        "",
    ),
    "openrouter at a proxy": (
        "model: {default: m, provider: openrouter, base_url: <B>}",
        "OPENROUTER_API_KEY=sk-or-router\nOPENROUTER_BASE_URL=<A>",
    ),
    "openai at a proxy": (
        "model: {default: m, provider: openai, base_url: <B>}",
        "OPENAI_API_KEY=sk-cloud\nOPENAI_BASE_URL=<A>",
    ),
    "alias llamacpp": ("model: {default: m, provider: llamacpp, base_url: <A>}", ""),
    "entry named llamacpp": (
        "model: {default: m, provider: llamacpp}\nproviders: {llamacpp: {base_url: <B>}}",
        "",
    ),
    "env prefix": (CUSTOM % ", api_key: '${env:K}'", "K=from-env"),
    "spaces in a reference": (CUSTOM % ", api_key: '${ K }'", "K=from-env"),
    "no braces": (CUSTOM % ", api_key: $K_OF_MINE", "K_OF_MINE=from-env"),
    "api_key beats key_env": (KEYED.replace("}", ", key_env: K}"), "K=from-env"),
    "named, inline key against key_env in the list": (
        "model: {default: m, provider: lab}\n"
        "custom_providers: [{name: lab, base_url: <B>, api_key: inline, key_env: K}]",
        "K=lab-key",
    ),
    "named entry beside one for the model": (
        "model: {default: m, provider: 'custom:mine'}\nproviders:\n"
        "  mine: {base_url: <A>, extra_body: {temperature: 0.7, seed: 1}}\n"
        "  t: {base_url: <A>, default_model: m, extra_body: {temperature: 0.2, top_p: 0.5}}",
        "",
    ),
    "named entry for another model": (
        "model: {default: m, provider: mine}\n"
        "providers: {mine: {base_url: <A>, default_model: c, extra_body: {seed: 1}}}",
        "",
    ),
    "effort as a mapping": (PLAIN + "agent: {reasoning_effort: {enabled: true, effort: low}}", ""),
    "effort disabled in a mapping": (PLAIN + "agent: {reasoning_effort: {enabled: false}}", ""),
    "effort misspelt": (PLAIN + "agent: {reasoning_effort: hgih}", ""),
    "effort minimal": (PLAIN + "agent: {reasoning_effort: minimal}", ""),
    "model as a mapping": ("model: {default: {model: m, provider: custom}, base_url: <A>}", ""),
    "api_mode openai": (CUSTOM % ", api_mode: openai", ""),
    "small context": (CUSTOM % ", context_length: 8192", ""),
    "small context, large num_ctx": (CUSTOM % ", context_length: 8192, ollama_num_ctx: 65536", ""),
    "no limit on turns": (PLAIN + "agent: {max_turns: none}", ""),
    "a later provider": (
        "model: {default: m, provider: ai-gateway, base_url: <B>}",
        "AI_GATEWAY_API_KEY=gateway-key",
    ),
    "a key twice": (PLAIN + "timezone: UTC\ntimezone: CET", ""),
    "entry with a trailing slash": (PLAIN + TUNED.replace("<A>", "<A>/"), ""),
    "ollama without an address": ("model: {default: m, provider: ollama}", ""),
    "llamacpp on a listed port": (LLAMACPP, ""),
    "llamacpp with an entry for its address": (LLAMACPP + TUNED, ""),
    "llamacpp with a stale key": (LLAMACPP.replace("llamacpp", "llama.cpp, api_key: stale"), ""),
    "llamacpp on a port that is not listed": ("model: {default: m, provider: llamacpp}", ""),
    "key beside a keyed entry for the model": (
        KEYED + TUNED.replace("default_model", "api_key: entry-key, default_model"),
        "",
    ),
    "no key beside a keyed entry": (
        PLAIN + "providers: {x: {base_url: <A>, api_key: entry-key}}",
        "",
    ),
    "no key beside an entry with key_env": (
        PLAIN + "providers: {x: {base_url: <A>, key_env: K}}",
        "K=entry-key",
    ),
    "key_env beside a keyed entry": (
        CUSTOM % ", key_env: K" + "providers: {x: {base_url: <A>, api_key: entry-key}}",
        "K=from-env",
    ),
    "alias and key beside a keyed entry": (
        KEYED.replace("custom", "ollama") + "providers: {x: {base_url: <A>, api_key: entry-key}}",
        "",
    ),
    "CUSTOM_BASE_URL at the same address": (KEYED, "CUSTOM_BASE_URL=<A>"),
    "named entry without a body beside one for the model": (
        "model: {default: m, provider: 'custom:mine'}\n"
        + TUNED.replace("{t:", "{mine: {base_url: <A>}, t:"),
        "",
    ),
    "efforts that a model takes": (
        PLAIN + "providers: {t: {base_url: <A>, models: {m: {reasoning_efforts: [low, high]}}}}",
        "",
    ),
    "effort below those that a model takes": (
        PLAIN
        + "agent: {reasoning_effort: minimal}\n"
        + "providers: {t: {base_url: <A>, models: {m: {reasoning_efforts: [medium, high]}}}}",
        "",
    ),
    "model without reasoning": (PLAIN + NO_REASONING, ""),
    "model without reasoning, effort set": (
        PLAIN + NO_REASONING + "agent: {reasoning_effort: low}",
        "",
    ),
    "unsupported parameters": (
        PLAIN
        + TUNED
        + "agent: {reasoning_effort: low}\n"
        + "model_overrides: {custom: {m: {unsupported_params: [reasoning_effort, temperature]}}}",
        "",
    ),
    "small context with lmstudio": (
        "model: {default: m, provider: lmstudio, base_url: <A>, lmstudio_load_mode: jit, context_length: 16384}",
        "",
    ),
    "small context, stale address": (
        "model: {default: m, provider: lab, base_url: <A>, context_length: 8192}\nproviders: {lab: {base_url: <B>}}",
        "",
    ),
    "small context on an entry": (
        PLAIN + "providers: {t: {base_url: <A>, context_length: 8192}}",
        "",
    ),
    "variable of the shell": (CUSTOM % ", api_key: '${SHELL_KEY}'", ""),
}
DELEGATE = {
    "inherits the key": (
        KEYED + "delegation: {model: c, base_url: <B>, reasoning_effort: high}",
        "",
    ),
    "own key": (
        KEYED + TUNED + "delegation: {model: c, base_url: <B>, api_key: '${K}'}",
        "K=child-key",
    ),
    "model only": (KEYED + TUNED + "delegation: {model: c}", ""),
    "by entry": (
        KEYED
        + "providers: {lab: {base_url: <B>, default_model: c, max_tokens: 55, extra_body: {seed: 1}}}\n"
        "delegation: {provider: lab, reasoning_effort: high}",
        "",
    ),
    "shared address with an entry": (
        KEYED + TUNED + "delegation: {model: c, base_url: <A>, api_key: unused}",
        "",
    ),
    "own entry": (
        KEYED
        + "providers: {d: {base_url: <B>, default_model: c, extra_body: {seed: 1}}}\n"
        + "delegation: {model: c, base_url: <B>, api_key: child-key, reasoning_effort: none}",
        "",
    ),
    "request overrides": (
        KEYED
        + "providers: {d: {base_url: <B>, default_model: c, extra_body: {seed: 1, top_p: 0.5}}}\n"
        + "delegation: {model: c, base_url: <B>, api_key: child-key, "
        + "request_overrides: {extra_body: {seed: 2}}}",
        "",
    ),
    "flat request overrides": (
        KEYED
        + "delegation: {model: c, base_url: <B>, api_key: child-key, "
        + "request_overrides: {temperature: 0.4, max_tokens: 99}}",
        "",
    ),
    "llamacpp": (
        KEYED
        + "delegation: {model: c, provider: llamacpp}\nlocal_runtime: {detect_ports: [<B_PORT>]}",
        "",
    ),
    "llamacpp with an entry for its address": (
        KEYED
        + "delegation: {model: c, provider: llamacpp, reasoning_effort: high}\n"
        + "local_runtime: {detect_ports: [<B_PORT>]}\n"
        + "providers: {d: {base_url: <B>, default_model: c, extra_body: {seed: 1}}}",
        "",
    ),
    "llamacpp beside a tuned parent": (
        LLAMACPP
        + TUNED
        + "delegation: {model: c, provider: llamacpp, request_overrides: {extra_body: {seed: 2}}}",
        "",
    ),
    "own key beside a keyed entry": (
        KEYED
        + "providers: {x: {base_url: <B>, api_key: entry-key}}\n"
        + "delegation: {model: c, base_url: <B>, api_key: child-key}",
        "",
    ),
    "parent's effort and budget": (
        CUSTOM % ", max_tokens: 300"
        + TUNED
        + "agent: {reasoning_effort: low}\ndelegation: {model: c, base_url: <B>, api_key: child-key}",
        "",
    ),
    "parent by entry": (
        "model: {default: m, provider: lab}\n"
        "providers: {lab: {base_url: <A>, api_key: lab-key, extra_body: {seed: 1}}}\n"
        "delegation: {model: c, base_url: <B>, api_key: child-key}",
        "",
    ),
}
FALLBACK = {
    "no key, after a named entry": (
        "model: {default: gone, provider: lab}\nproviders: {lab: {base_url: <A>, key_env: K}}\n"
        "fallback_providers: [{provider: custom, model: c, base_url: <B>}]",
        "K=lab-key",
    ),
    "no key, on the server of a named entry": (
        "model: {default: gone, provider: 'custom:lab'}\n"
        "custom_providers: [{name: lab, base_url: <A>, api_key: lab-key}]\n"
        "fallback_providers: [{provider: custom, model: c, base_url: <A>}]",
        "",
    ),
    "no key, after a built-in provider": (
        "model: {default: gone, provider: gmi}\n"
        "fallback_providers: [{provider: custom, model: c, base_url: <B>}]",
        "GMI_API_KEY=gmi-key\nGMI_BASE_URL=<A>",
    ),
    "own key": (
        DEAD_MAIN
        + TUNED.replace("model: m", "model: gone")
        + "fallback_providers: [{provider: custom, model: c, base_url: <B>, key_env: K}]",
        "K=second-key",
    ),
    "sends OPENAI_API_KEY": (
        DEAD_MAIN + "fallback_model: {provider: custom, model: c, base_url: <B>}",
        "OPENAI_API_KEY=sk-cloud",
    ),
    "own entry": (
        DEAD_MAIN
        + "providers: {f: {base_url: <B>, default_model: c, extra_body: {seed: 1}}}\n"
        + "fallback_providers: [{provider: custom, model: c, base_url: <B>, api_key: second-key}]",
        "",
    ),
    "by entry": (
        DEAD_MAIN
        + "providers: {spare: {base_url: <B>, api_key: spare-key, extra_body: {seed: 1}}}\n"
        + "agent: {reasoning_effort: low}\nfallback_providers: [{provider: spare, model: c}]",
        "",
    ),
    "llamacpp": (
        DEAD_MAIN
        + "fallback_providers: [{provider: llamacpp, model: c}]\nlocal_runtime: {detect_ports: [<B_PORT>]}",
        "",
    ),
    "same server": (
        DEAD_MAIN + "fallback_providers: [{provider: custom, model: c, base_url: <A>}]",
        "",
    ),
    "one mapping, no key": (
        DEAD_MAIN + "fallback_providers: {provider: custom, model: c, base_url: <B>}",
        "",
    ),
}
# Hermes 0.19 sends no request field to a fallback alone, and reads no chain of a delegate.
CURRENT_FALLBACK = {
    "by entry, with a prefix": (
        DEAD_MAIN
        + "providers: {spare: {base_url: <B>, api_key: spare-key, extra_body: {seed: 1}}}\n"
        + "fallback_providers: [{provider: 'custom:spare', model: c}]",
        "",
    ),
}
DELEGATE_FALLBACK = {
    "no key, on the delegate's server": (
        KEYED
        + "delegation: {model: gone, base_url: <B>, api_key: child-key, reasoning_effort: high,"
        " fallback_providers: [{provider: custom, model: c, base_url: <B>}]}",
        "",
    ),
    "no key, on the main server": (
        KEYED + "delegation: {model: gone, base_url: <B>, api_key: child-key,"
        " fallback_providers: [{provider: custom, model: c, base_url: <A>}]}",
        "",
    ),
    "request overrides": (
        KEYED + "providers: {d: {base_url: <A>, default_model: gone, extra_body: {top_k: 5}},"
        " f: {base_url: <B>, default_model: c, extra_body: {seed: 1, top_p: 0.1, temperature: 0.1}}}\n"
        "delegation: {model: gone, base_url: <A>, api_key: child-key,"
        " request_overrides: {temperature: 0.7, extra_body: {top_p: 0.7}},"
        " fallback_providers: [{provider: custom, model: c, base_url: <B>, api_key: second-key}]}",
        "",
    ),
}
TOOLS = {
    "usual": "",
    "lean": "platform_toolsets: {cli: [file, terminal]}",
    "all": "platform_toolsets: {cli: [all]}",
    "all beside a toolset": "platform_toolsets: {cli: [file, all]}",
    "a bundle beside a toolset": "platform_toolsets: {cli: [hermes-cli, video]}",
    "the old name hermes": "platform_toolsets: {cli: [hermes]}",
    "one misspelt": "platform_toolsets: {cli: [file, termnal]}",
    "disabled": "agent: {disabled_toolsets: [memory, delegation]}",
    "lists as text": 'platform_toolsets: {cli: \'["file", "memory"]\'}',
    "the wrong list": "toolsets: [file]",
    "kanban": "platform_toolsets: {cli: [memory, kanban]}",
}

FAILURE_CODES = {
    "main: alias llamacpp": "url-missing",
    "main: llamacpp on a port that is not listed": "server-unreachable",
    "main: ollama without an address": "url-missing",
    "main: small context": "context-below-floor",
    "main: small context on an entry": "context-below-floor",
    "main: a key twice": "key-duplicate",
    "main: variable of the shell": "variable-unset",
}
"""What `check` must report for a case in which Hermes 1.0 sends no usable request."""

LEGACY_FAILURE_CODES = {
    "main: openai at a proxy": "provider-unknown",
    "main: a later provider": "provider-unknown",
    "main: effort as a mapping": "wrong-type",
    "main: effort disabled in a mapping": "wrong-type",
    "main: model as a mapping": "wrong-type",
    "main: api_mode openai": "wrong-type",
    "main: no limit on turns": "wrong-type",
    "main: small context": "context-below-floor",
    "main: small context, large num_ctx": "context-below-floor",
    "main: small context with lmstudio": "context-below-floor",
    "main: small context, stale address": "context-below-floor",
    "main: ollama without an address": "url-missing",
    "main: llamacpp on a listed port": "url-missing",
    "main: llamacpp with an entry for its address": "url-missing",
    "main: llamacpp with a stale key": "url-missing",
    "main: llamacpp on a port that is not listed": "url-missing",
    "delegate: llamacpp beside a tuned parent": "url-missing",
    "fallback 1: llamacpp": "slot-unused",
}
"""What `check` must report if Hermes 0.19 sends no request. Any other case must send one."""
