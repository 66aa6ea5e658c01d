"""The `models`, `models prune` and `models replace` commands."""

import os
from dataclasses import replace
from itertools import groupby
from typing import Annotated

from typer import Argument, Option

from profman.cli import output, render
from profman.cli.options import TIMEOUT_FLAGS, WRITE_FLAGS, ProfileNames, Yes, declare_option
from profman.cli.output import print_line, style_text
from profman.cli.registry import Invocation, register_command
from profman.features import models, prune
from profman.features.models import ModelRow, Models
from profman.features.prune import Pruned
from profman.features.replace import replace_model
from profman.finding_codes import FindingCode
from profman.findings import Report, create_error
from profman.formats.text import format_count, format_list

_COLUMN_TITLES = ("MODEL", "SIZE", "THINKS", "TOOLS", "TRAINED", "FOR HERMES", "IN USE")
_YES_NO = {True: "yes", False: "no", None: "?"}


def _format_cells(model: ModelRow) -> tuple[str, ...]:
    users = [format_list(model.used_by)] if model.used_by else []
    return (
        model.name,
        f"{model.size / 1e9:.1f} GB" if model.size else "?",
        _YES_NO[model.thinks],
        _YES_NO[model.tools],
        f"{model.trained:,}" if model.trained else "?",
        ", ".join(filter(None, (_YES_NO[model.hermes], model.reason))),
        "; ".join(["loaded", *users] if model.loaded else users),
    )


def _render_models(result: Models) -> None:
    for (server, url), rows in groupby(result.models, lambda model: (model.server, model.base_url)):
        print_line(style_text(f"{server} at {url}", bold=True))
        columns: dict[str, list[str]] = {title: [] for title in _COLUMN_TITLES}
        for row in rows:
            for title, cell in zip(_COLUMN_TITLES, _format_cells(row), strict=True):
                columns[title].append(cell)
        output.print_adaptive_table(columns, ("TRAINED", "SIZE", "TOOLS", "IN USE"), indent="  ")
    if result.models:
        print_line(
            "These values are reported by the server. A model is tested when you assign it to a profile."
        )
    else:
        print_line("The server has no models yet. With Ollama: ollama pull MODEL")
    render.print_findings_to_stderr(result)


@register_command("models", _render_models, "models")
def run_models(
    invocation: Invocation,
    base_url: str | None = declare_option("URL", "Query only this server."),
    api_key_env: Annotated[
        str,
        Option(
            metavar="VARIABLE", help="The variable that contains its API key.", show_default=False
        ),
    ] = "",
) -> Report:
    """List the local servers' models and their capabilities.

    See also `profman models prune` and `profman models replace`.
    """
    api_key = os.environ.get(api_key_env, "").strip()
    if api_key_env and not api_key:
        message = "The variable named by --api-key-env is not set."
        raise create_error(FindingCode.VARIABLE_UNSET, message, "Export the variable.")
    return models.list_models(invocation.options, base_url, api_key)


def _render_pruned(result: Pruned) -> None:
    for model in result.models:
        print_line(f"{'Removed' if result.removed else 'Unused:'} {model.name} at {model.base_url}")
    if not result.models:
        print_line("There is no derived model to remove.")


@register_command(
    "models prune", _render_pruned, "models prune --yes", {"dry_run": WRITE_FLAGS["dry_run"]}
)
def run_models_prune(
    invocation: Invocation,
    base_url: str | None = declare_option("URL", "Query only this server."),
    yes: Yes = False,
) -> Report:
    """Remove the derived models that profman created, and that no profile uses."""
    unused = prune.prune_models(replace(invocation.options, dry_run=True), base_url)
    if invocation.options.dry_run or not unused.models:
        return unused
    if not yes:
        invocation.spinner.stop()
        for model in unused.models:
            print_line(f"{model.name} at {model.base_url}", err=True)
        print_line(prune.SCOPE_NOTICE, err=True)
        invocation.require_confirmation(
            f"Remove {format_count(len(unused.models), 'derived model')}?"
        )
    return prune.prune_models(invocation.options, base_url, only=unused.models)


@register_command(
    "models replace",
    render.render_changed,
    "models replace qwen3:8b llama3.1:8b",
    WRITE_FLAGS,
    TIMEOUT_FLAGS,
)
def run_models_replace(
    invocation: Invocation,
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
    profiles: ProfileNames = None,
) -> Report:
    """Replace a model in every slot, as one change. Default: every profile."""
    return replace_model(
        invocation.options, old, new, profiles or invocation.selector.option_value or "*"
    )
