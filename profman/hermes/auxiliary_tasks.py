"""List Hermes's auxiliary tasks, such as compression, and find those with no pinned provider."""

from profman.hermes.route import AGENT_TASKS, Slot
from profman.hermes.rules import HermesRules
from profman.hermes.settings import Settings

MAIN_PROVIDER = "main"
"""The `provider` value that pins a task to the main route and disables automatic selection."""
REMOVED_TASKS = ("skills_hub", "web_extract")
"""The tasks of Hermes 0.19 that 1.0 lacks. A stored fleet or preset may name them."""
_DEDICATED_MODEL_TASKS = ("vision", "moa_aggregator", "moa_reference")


def list_task_names(rules: HermesRules) -> list[str]:
    tasks = rules.keys.children["auxiliary"].children
    return [name for name, task in tasks.items() if "provider" in task.children]


def list_text_tasks(rules: HermesRules) -> list[str]:
    """Return the auxiliary tasks that require neither image input nor tool calls."""
    excluded = (*_DEDICATED_MODEL_TASKS, *AGENT_TASKS)
    return [name for name in list_task_names(rules) if name not in excluded]


def create_task_slot(task: str) -> Slot:
    return Slot.create(f"auxiliary.{task}", "auxiliary", ("auxiliary", task))


def list_unpinned_tasks(settings: Settings) -> list[str]:
    """Return the tasks for which Hermes may select any provider that it has an API key for."""
    tasks = list_task_names(settings.rules)
    is_main_named = settings.get_model_field("provider").text.lower() not in ("", "auto")
    if is_main_named and not settings.rules.is_legacy:
        tasks = ["vision"]  # for other tasks, Hermes 1.0 uses only the main route and its fallbacks
    return [
        task
        for task in tasks
        if settings.get_value("auxiliary", task, "provider").text.lower() in ("", "auto")
        and not settings.get_value("auxiliary", task, "base_url")
    ]
