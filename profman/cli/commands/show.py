"""The `show` command."""

from dataclasses import replace

from profman.cli import output, render
from profman.cli.options import ProfileOrActive, Reveal
from profman.cli.output import print_line, print_table, style_text
from profman.cli.registry import Invocation, register_command
from profman.features import show
from profman.features.show import RouteView, Shown
from profman.findings import Report
from profman.formats import keypath
from profman.hermes import compression
from profman.hermes.route import MAIN

_MAX_VALUE_WIDTH = 25
_TASK_PREFIX = "auxiliary."


def _render_profile(result: Shown) -> None:
    facts = {"runtime": result.runtime, "preset": result.preset, "persona": result.persona}
    if result.runtime == "hermes":
        facts |= {"checked for": result.hermes, "prompt": f"about {result.prompt_tokens:,} tokens"}
    facts["delegates to"] = ", ".join(target.name for target in result.delegation_targets)
    facts["directory"] = result.path
    print_line(style_text(result.name, bold=True))
    print_table([row for row in facts.items() if row[1]], header=False, indent="  ")
    for group in _group_equal_tasks(result.routes):
        if len(group) > 1:
            _render_task_group(group)
            continue
        [(slot, route)] = group.items()
        title = "main model" if slot == MAIN else slot
        if slot == "delegate" and result.delegate_to:
            title += f", copied from {result.delegate_to}"
        print_line("\n", style_text(title, bold=True))
        render_route(route)
    if result.runtime == "hermes":
        _render_toolsets(result.toolsets)
    render.print_findings_to_stderr(result)


def _group_equal_tasks(routes: dict[str, RouteView]) -> list[dict[str, RouteView]]:
    """Return `routes` in groups. Auxiliary tasks that differ at most in their timeouts share one."""
    groups: dict[str, dict[str, RouteView]] = {}
    for slot, route in routes.items():
        is_task = slot.startswith(_TASK_PREFIX) and slot.count(".") == 1
        group_key = repr(_generalize_task(slot, route)) if is_task else slot
        groups.setdefault(group_key, {})[slot] = route
    return list(groups.values())


def _generalize_task(slot: str, route: RouteView) -> RouteView:
    """Return the `route` of the auxiliary task `slot`, without its timeout and the task's name."""
    sources = {
        name: source.replace(f"{slot}.", f"{_TASK_PREFIX}TASK.")
        for name, source in route.sources.items()
        if name != "timeout"
    }
    return replace(route, timeout=0, sources=sources)


def _render_task_group(routes: dict[str, RouteView]) -> None:
    """Print the tasks in `routes` with their timeouts, and then the route that they share."""
    title = f"{len(routes)} auxiliary tasks, with the idle timeout of each attempt"
    print_line("\n", style_text(title, bold=True))
    tasks = [
        f"{slot.removeprefix(_TASK_PREFIX)} {route.timeout:g} s" for slot, route in routes.items()
    ]
    output.print_paragraph("  ", ", ".join(tasks))
    render_route(_generalize_task(*next(iter(routes.items()))))


def _render_toolsets(tokens_by_toolset: dict[str, int | None]) -> None:
    print_line("\n", style_text("toolsets, with the tokens that each adds to a request", bold=True))
    entries = []
    inactive_names = []
    for name, token_count in sorted(tokens_by_toolset.items(), key=lambda item: -(item[1] or 0)):
        if token_count is None:
            entries.append(f"{name} ?")
        elif token_count == 0:
            inactive_names.append(name)
        else:
            entries.append(f"{name} {token_count:,}")
    output.print_paragraph("  ", ", ".join(entries) or "none")
    if inactive_names:
        output.print_paragraph(
            "  ", f"Inactive without their API key or executable: {', '.join(inactive_names)}"
        )


def render_route(route: RouteView) -> None:
    """Print each value of `route` with its source, on a second line if the terminal is narrow."""
    texts = {name: render.format_value(value) for name, value in _get_route_values(route).items()}
    name_width = max(map(len, texts))
    value_width = min(max(map(len, texts.values())), _MAX_VALUE_WIDTH)
    for name, text in texts.items():
        line = f"  {name:{name_width}}  {text:{value_width}}  "
        source = route.sources.get(name, "")
        if not source:
            print_line(line.rstrip())
            continue
        if not output.fits_terminal(len(line + source)):
            line = f"{line.rstrip()}\n  {'':{name_width}}  "
        print_line(line, style_text(source, dim=True))


def _get_route_values(route: RouteView) -> dict[str, object]:
    values: dict[str, object] = {
        "model": route.model or None,
        "provider": route.provider,
        "base_url": route.base_url or None,
    }
    if route.check_url != route.base_url:
        values["check_url"] = route.check_url
    values["api_key"] = route.api_key or None
    if route.api_mode != "chat_completions":
        values["api_mode"] = route.api_mode
    values["context"] = route.context
    if "compress_at" in route.sources:
        values["compress_at"] = route.compress_at or _describe_missing_threshold(route)
    values.update(route.request)
    if route.timeout:
        values["timeout"] = f"{route.timeout:g} s idle, per attempt"
    values["max_turns"] = route.max_turns or "no limit"
    for name in route.request | route.one_shot_request:
        if route.request.get(name) != route.one_shot_request.get(name):
            values[f"{name} in hermes -z"] = route.one_shot_request.get(name, "not sent")
    return values


def _describe_missing_threshold(route: RouteView) -> str:
    is_disabled = route.sources["compress_at"] == keypath.format_key_path(compression.ENABLED)
    return "never" if is_disabled else "unknown"


@register_command("show", _render_profile, "show nemo")
def run_show(
    invocation: Invocation, profile: ProfileOrActive = None, reveal: Reveal = False
) -> Report:
    """Show the effective request fields, URL and API key."""
    return show.show_profile(
        invocation.options, invocation.selector.select_one(profile), reveal=reveal
    )
