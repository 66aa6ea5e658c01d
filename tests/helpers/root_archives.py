"""Export a root with several profiles."""

SENDER_KEY = "sk-sender-0123456789abcdef"


def create_root_archive(pm, home, ollama):
    files = {"skills/s/SKILL.md": "x", "SOUL.md": "I am the default."}
    home.create_local_profile("default", ollama.url, "plain", files=files)
    pm.create("nemo", preset="reasoning", model="thinker:30b", temperature=0.4, api_key=SENDER_KEY)
    pm.add_fallback("nemo", model="roomy")
    pm.set_aux("nemo", "compression", model="thinker:30b")
    pm.create("liam", model="plain")
    pm.set_delegate("liam", to="nemo")
    pm.use("liam")
    return pm.export_all().path
