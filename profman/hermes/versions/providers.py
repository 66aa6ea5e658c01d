"""Hermes's built-in providers. Those of 0.19 are listed here, and later ones in the tables."""

from collections.abc import Sequence

from profman.hermes.providers import CUSTOM, Provider, ProviderRegistry
from profman.hermes.rules import Tables


def _build_provider(url: str, *variables: str, url_variable: str = "") -> Provider:
    """Return a provider with the API key `variables`. `url_variable` defaults to `X_BASE_URL`."""
    return Provider(url, variables, url_variable or variables[0].replace("API_KEY", "BASE_URL"))


# In the order in which Hermes looks for a key when no provider is named.
_LEGACY_PROVIDERS = {
    "openrouter": _build_provider(
        "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "OPENAI_API_KEY"
    ),
    "openai-api": _build_provider("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "lmstudio": _build_provider("http://127.0.0.1:1234/v1", "LM_API_KEY"),
    "gemini": _build_provider(
        "https://generativelanguage.googleapis.com/v1beta",
        *("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        url_variable="GEMINI_BASE_URL",
    ),
    "zai": _build_provider(
        "https://api.z.ai/api/paas/v4", "GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY"
    ),
    "kimi-coding": _build_provider(
        "https://api.moonshot.ai/v1", "KIMI_API_KEY", "KIMI_CODING_API_KEY"
    ),
    "kimi-coding-cn": Provider("https://api.moonshot.cn/v1", ("KIMI_CN_API_KEY",)),
    "stepfun": _build_provider("https://api.stepfun.ai/step_plan/v1", "STEPFUN_API_KEY"),
    "arcee": _build_provider(
        "https://api.arcee.ai/api/v1", "ARCEEAI_API_KEY", url_variable="ARCEE_BASE_URL"
    ),
    "gmi": _build_provider("https://api.gmi-serving.com/v1", "GMI_API_KEY"),
    "minimax": _build_provider("https://api.minimax.io/anthropic", "MINIMAX_API_KEY"),
    "anthropic": _build_provider("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "alibaba": _build_provider(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"
    ),
    "alibaba-coding-plan": _build_provider(
        "https://coding-intl.dashscope.aliyuncs.com/v1",
        *("ALIBABA_CODING_PLAN_API_KEY", "DASHSCOPE_API_KEY"),
    ),
    "minimax-cn": _build_provider("https://api.minimaxi.com/anthropic", "MINIMAX_CN_API_KEY"),
    "deepseek": _build_provider("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "xai": _build_provider("https://api.x.ai/v1", "XAI_API_KEY"),
    "nvidia": _build_provider("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
    "opencode-zen": _build_provider("https://opencode.ai/zen/v1", "OPENCODE_ZEN_API_KEY"),
    "opencode-go": _build_provider("https://opencode.ai/zen/go/v1", "OPENCODE_GO_API_KEY"),
    "kilocode": _build_provider("https://api.kilo.ai/api/gateway", "KILOCODE_API_KEY"),
    "huggingface": _build_provider(
        "https://router.huggingface.co/v1", "HF_TOKEN", url_variable="HF_BASE_URL"
    ),
    "xiaomi": _build_provider("https://api.xiaomimimo.com/v1", "XIAOMI_API_KEY"),
    "tencent-tokenhub": _build_provider("https://tokenhub.tencentmaas.com/v1", "TOKENHUB_API_KEY"),
    "ollama-cloud": _build_provider("https://ollama.com/v1", "OLLAMA_API_KEY"),
    "deepinfra": _build_provider("https://api.deepinfra.com/v1/openai", "DEEPINFRA_API_KEY"),
    "fireworks": Provider("https://api.fireworks.ai/inference/v1", ("FIREWORKS_API_KEY",)),
    "novita": _build_provider("https://api.novita.ai/openai/v1", "NOVITA_API_KEY"),
    "upstage": _build_provider("https://api.upstage.ai/v1", "UPSTAGE_API_KEY"),
    "nous": Provider("https://inference-api.nousresearch.com/v1"),
    "openai-codex": Provider("https://chatgpt.com/backend-api/codex"),
    "xai-oauth": Provider("https://api.x.ai/v1"),
    "qwen-oauth": Provider("https://portal.qwen.ai/v1"),
    "minimax-oauth": Provider("https://api.minimax.io/anthropic"),
    "copilot": Provider("https://api.githubcopilot.com"),
    **dict.fromkeys(("copilot-acp", "bedrock", "vertex", "azure-foundry", "moa"), Provider("")),
}

_LEGACY_ALIASES_BY_PROVIDER = {
    "alibaba": "alibaba-cloud dashscope qwen-dashscope",
    "alibaba-coding-plan": "alibaba-coding alibaba_coding alibaba_coding_plan dashscope-coding",
    "bedrock": "amazon amazon-bedrock aws aws-bedrock",
    "arcee": "arcee-ai arceeai",
    "azure-foundry": "azure azure-ai azure-ai-foundry",
    "anthropic": "claude claude-code claude-oauth",
    "openai-codex": "codex openai_codex",
    "copilot-acp": "copilot-acp-agent github-copilot-acp",
    "deepinfra": "deep-infra deepinfra-ai",
    "deepseek": "deepseek-chat",
    "fireworks": "fireworks-ai fw",
    "copilot": "github github-copilot github-model github-models",
    "zai": "glm z-ai z.ai zhipu",
    "gmi": "gmi-cloud gmicloud",
    "opencode-go": "go opencode-go-sub opencode_go",
    "gemini": "google google-ai-studio google-gemini",
    "xai": "grok x-ai x.ai",
    "xai-oauth": "grok-oauth x-ai-oauth xai-grok-oauth",
    "huggingface": "hf hugging-face huggingface-hub",
    "kilocode": "kilo kilo-code kilo-gateway",
    "kimi-coding": "kimi kimi-for-coding moonshot",
    "kimi-coding-cn": "kimi-cn moonshot-cn",
    CUSTOM: "llama-cpp llama.cpp llamacpp local ollama vllm",
    "lmstudio": "lm-studio lm_studio",
    "xiaomi": "mimo xiaomi-mimo",
    "minimax": "mini-max",
    "minimax-cn": "minimax-china minimax_cn",
    "minimax-oauth": "minimax-global minimax-oauth-io minimax-portal minimax_oauth",
    "nous": "nous-portal nousresearch",
    "novita": "novita-ai novitaai",
    "nvidia": "nvidia-nim",
    "ollama-cloud": "ollama_cloud",
    "opencode-zen": "opencode opencode_zen zen",
    "openrouter": "or",
    "qwen-oauth": "qwen qwen-cli qwen-portal",
    "upstage": "solar",
    "stepfun": "step stepfun-coding-plan",
    "tencent-tokenhub": "tencent tencent-cloud tencentmaas tokenhub",
}
_LEGACY_ALIASES = {
    alias: name
    for name, aliases in _LEGACY_ALIASES_BY_PROVIDER.items()
    for alias in aliases.split()
}


def create_providers(tables: Tables, *, is_legacy: bool) -> ProviderRegistry:
    """Return the providers in `tables`, in the order in which Hermes looks for a key."""
    # Hermes resolves these two in code, so its registry has no row for them.
    providers = {name: _LEGACY_PROVIDERS[name] for name in ("openrouter", "moa")}
    aliases = {**tables.get("plugin_aliases", {}), **tables.get("aliases", {})}
    if is_legacy:
        providers = dict(_LEGACY_PROVIDERS)
        aliases |= _LEGACY_ALIASES
    for table_name in ("providers", "plugin_providers"):
        for name, (url, key_variables, url_variable) in tables.get(table_name, {}).items():
            providers.setdefault(name, Provider(url, tuple(key_variables), url_variable))
    # Hermes installs the plugin of a former built-in provider when a profile uses it.
    for name in tables.get("moved_providers", {}):
        if name in _LEGACY_ALIASES:
            aliases.setdefault(name, _LEGACY_ALIASES[name])
        elif name not in aliases:
            providers.setdefault(name, _LEGACY_PROVIDERS.get(name, Provider("")))
    providers.pop(CUSTOM, None)
    return ProviderRegistry(providers, aliases)


def add_plugin_providers(
    providers: ProviderRegistry, plugins: Sequence[Tables]
) -> ProviderRegistry:
    """Return `providers` with those of a profile's `plugins`, which override built-in ones."""
    if not plugins:
        return providers
    result = ProviderRegistry(providers, dict(providers.aliases))
    for plugin in plugins:
        for name, (url, key_variables, url_variable) in plugin["plugin_providers"].items():
            built_in = providers.get(name, Provider(""))
            result[name] = Provider(
                url or built_in.url,
                tuple(key_variables) or built_in.key_variables,
                url_variable or built_in.url_variable,
            )
            result.aliases.pop(name, None)
        result.aliases |= plugin["plugin_aliases"]
    result.pop(CUSTOM, None)
    return result
