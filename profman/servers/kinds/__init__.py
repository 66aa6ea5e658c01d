"""The `Server` subclasses, in one module per kind of server."""

from profman.servers.kinds.litellm import LiteLlm
from profman.servers.kinds.llamacpp import LlamaCpp
from profman.servers.kinds.llamacpp_python import LlamaCppPython
from profman.servers.kinds.lmstudio import LmStudio
from profman.servers.kinds.mlx import Mlx
from profman.servers.kinds.ollama import Ollama
from profman.servers.kinds.proxied_ollama import ProxiedOllama
from profman.servers.kinds.sglang import Sglang
from profman.servers.kinds.vllm import Vllm

KINDS = (LlamaCpp, Vllm, Sglang, LlamaCppPython, Ollama, ProxiedOllama, LmStudio, LiteLlm, Mlx)
"""The kinds in detection order. Detecting the first four needs no request."""
