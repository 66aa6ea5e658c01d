"""The `export` command."""

from profman.archives import export
from profman.archives.export import Exported
from profman.cli import output
from profman.cli.options import WRITE_FLAGS, AllProfiles, OutputPath, ProfileOrActive, declare_flag
from profman.cli.output import print_line
from profman.cli.registry import Invocation, register_command
from profman.findings import Report
from profman.formats.text import format_count, format_list

_MAX_LISTED_VARIABLES = 100


def _render_export_result(result: Exported) -> None:
    output.print_findings(result.findings, err=False, name_profiles=len(result.profiles) > 1)
    verb = "Would write" if result.dry_run else "Wrote"
    print_line(
        f"{verb} {result.path}: {format_list(result.profiles)}, in {format_count(result.files, 'file')}."
    )
    if result.variables:
        output.print_paragraph(
            "The receiver must set: ", format_list(result.variables, _MAX_LISTED_VARIABLES)
        )


@register_command("export", _render_export_result, "export nemo --output nemo.tar.gz", WRITE_FLAGS)
def run_export(
    invocation: Invocation,
    profile: ProfileOrActive = None,
    all_profiles: AllProfiles = False,
    output: OutputPath = None,
    memories: bool = declare_flag("--memories", help="Include the memories."),
) -> Report:
    """Write one profile, or all with --all, to an archive without secrets."""
    if not all_profiles:
        return export.export_profile(
            invocation.options, invocation.selector.select_one(profile), output, memories=memories
        )
    # This raises a usage error if a profile is named together with --all.
    invocation.selector.select_many([profile] if profile else None, all_profiles)
    return export.export_all_profiles(invocation.options, output, memories=memories)
