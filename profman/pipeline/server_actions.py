"""Create a derived model on a server, and roll the creation back if it is not needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
lazy import logging

from profman.facts import DerivedModelSpec
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, build_warning
from profman.fixes.fix import build_external_fix
lazy from profman.servers.registry import ServerRegistry


@contextmanager
def apply_server_action(
    servers: ServerRegistry, spec: DerivedModelSpec, is_kept: Callable[[], bool] = lambda: True
) -> Iterator[list[str]]:
    """Create the derived model of `spec`. Yield a list with its name if it is a new model.

    The model is deleted if the block raises, or if `is_kept()` is false after the block.
    """
    server = servers.get_server(spec.base)
    servers.invalidate_model(spec.name)
    logger = logging.getLogger(__name__)
    if server.has_model(spec.name):  # It was created after planning, and must not be overwritten.
        logger.debug("Skipping the creation of %s: it already exists", spec.name)
        yield []
        return
    try:
        servers.report_progress(f"Creating {spec.name}")
        logger.debug("Creating %s", spec.name)
        server.create_model(spec)
        if spec.is_new_model:
            yield [spec.name]
        else:
            yield []
    except BaseException as failure:
        logger.debug("Rolling back %s after %s", spec.name, type(failure).__name__)
        servers.invalidate_model(spec.name)
        try:
            server.delete_model(spec.name)
        except ProfmanError:
            if isinstance(failure, ProfmanError) and spec.is_new_model:
                message = f"The derived model {spec.name} could not be removed."
                fix = build_external_fix("ollama", "rm", spec.name)
                failure.findings.append(build_warning(FindingCode.MODEL_DERIVED, message, fix))
        raise
    if not is_kept():
        servers.invalidate_model(spec.name)
        server.delete_model(spec.name)
