"""The `import` command."""

from profman.archives import importing
from profman.cli import render
from profman.cli.options import ROUTE_FLAGS, WRITE_FLAGS, InputFile, NoAlias, declare_option
from profman.cli.registry import Invocation, register_command
from profman.findings import Report


@register_command(
    "import", render.render_changed, "import nemo.tar.gz --name guest", ROUTE_FLAGS, WRITE_FLAGS
)
def run_import(
    invocation: Invocation,
    file: InputFile,
    name: str | None = declare_option(
        "NEW", "The imported profile's name. In an archive of all profiles, renames `default`."
    ),
    no_alias: NoAlias = False,
) -> Report:
    """Create profiles from a profman or Hermes archive.

    Use --model or --base-url to override the archived model or server.
    """
    return importing.import_archive(
        invocation.options, file, name, alias=not no_alias, **invocation.setup
    )
