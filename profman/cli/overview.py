"""The module and summary of each top-level command, by section of the help.

This table avoids importing every command module, which would take a quarter of a quick command.
"""

COMMANDS_BY_SECTION = {
    "Set up a profile": {
        "models": ("models", "List your servers' models; also prune or replace them."),
        "create": ("create", "Create a profile, empty or as a clone."),
        "preset": ("presets", "Tune a profile with a preset; list and save presets."),
        "route": ("route", "Change a profile's model, server, sampling or tools."),
        "persona": ("personas", "Set, list, show and edit personas."),
        "delegate": ("delegate", "Choose the model that a profile delegates tasks to."),
        "fallback": ("secondary_slots", "Add fallback models for when the main model fails."),
        "aux": ("secondary_slots", "Choose the models for auxiliary tasks, such as compression."),
        "config": ("config", "Show, get, set, unset and edit any Hermes key."),
    },
    "See what you have": {
        "list": ("listing", "List the profiles."),
        "show": ("show", "Show the effective request fields, URL and API key."),
        "diff": ("diff", "Show how the settings of two profiles differ."),
    },
    "Try it, and repair it": {
        "check": ("check", "Check profiles against their servers; --fix repairs them."),
        "ask": ("ask", "Send a prompt to a profile's model."),
        "warm": ("warm", "Have a model read Hermes's prompt before you need it."),
        "stats": ("stats", "Count what went wrong in real use, and print the fixes."),
        "doctor": ("doctor", "Diagnose a slow or failing model."),
        "tune": ("tune", "Measure the max_tokens and timeout that a model requires."),
        "compare": ("compare", "Run a profile against other models on the same tasks."),
        "demo": ("demo", "Demonstrate profile setup in a temporary directory."),
    },
    "Manage profiles": {
        "use": ("use", "Make a profile the active one."),
        "history": ("undo", "List saved changes, newest first."),
        "undo": ("undo", "Revert the last change."),
        "rename": ("rename", "Rename a profile, its alias and the links to it."),
        "delete": ("trash", "Move a profile to the trash."),
        "trash": ("trash", "List, restore or remove deleted profiles."),
    },
    "Share and move": {
        "export": ("export", "Write one profile or all to an archive, without secrets."),
        "import": ("importing", "Create profiles from an archive."),
        "capture": ("fleet", "Describe your profiles in one file, a fleet."),
        "apply": ("fleet", "Make your profiles match a fleet file."),
    },
}
OVERVIEW = {
    name: entry for commands in COMMANDS_BY_SECTION.values() for name, entry in commands.items()
}
