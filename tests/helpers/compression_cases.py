"""Configs with the threshold at which Hermes 1.0 and Hermes 0.19 compress."""

from typing import NamedTuple


class CompressionCase(NamedTuple):
    model_keys: dict
    compression_keys: dict
    threshold: int
    legacy_threshold: int

    def build_config(self, url):
        model = {"default": "qwen3:8b", "provider": "custom", "base_url": url, **self.model_keys}
        return {"model": model, "compression": self.compression_keys}


_128K = {"context_length": 131_072}
CASES = {
    "minimum context length": CompressionCase({"context_length": 64_000}, {}, 54_400, 54_400),
    "64k": CompressionCase({"context_length": 65_536}, {}, 55_705, 64_000),
    "floor": CompressionCase({"context_length": 80_000}, {}, 64_000, 64_000),
    "low ratio": CompressionCase(_128K, {"threshold": 0.3}, 98_304, 98_304),
    "high ratio": CompressionCase(_128K, {"threshold": 0.9}, 117_964, 117_964),
    "ratio of one": CompressionCase(_128K, {"threshold": 1}, 111_411, 111_411),
    "large context length": CompressionCase({"context_length": 1_048_576}, {}, 524_288, 524_288),
    "token limit": CompressionCase(_128K, {"threshold_tokens": 30_000}, 30_000, 98_304),
    "max_tokens": CompressionCase(
        {"context_length": 65_536, "max_tokens": 8192}, {}, 55_705, 48_742
    ),
    "num_ctx": CompressionCase(_128K | {"ollama_num_ctx": 100_000}, {}, 75_000, 98_304),
    "model ratios": CompressionCase(
        _128K,
        {"model_thresholds": {"qwen": 0.8, "custom:qwen3": 0.9, "qwen3:8b": 0.95}},
        117_964,
        98_304,
    ),
}
