"""Sample `config.yaml` text."""

COMMENTED_CONFIG = (
    "# 1\nmodel:  # 2\n  # 3\n  default: m  # 4\n# 5\n\n"
    "# 6\nagent:  # 7\n  max_turns: 9  # 8\n  # 9\n# 10"
)
