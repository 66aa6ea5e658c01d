"""The state that every feature receives: the root, the caller's options and the servers."""

import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial, wraps
from typing import Any, Concatenate

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.hermes.llamacpp import PortStatus
from profman.pipeline.executor import DryRunExecutor, Executor
from profman.store import files, probe_cache_file
from profman.store.root import Root
lazy from profman.servers.llamacpp_detection import probe_port
lazy from profman.servers.registry import ServerRegistry
lazy from profman.store.save import recover_root
lazy from profman.verification.verifier import HermesVerifier

PathLike = str | os.PathLike[str]
Names = str | Sequence[str]
"""A profile's name, a glob such as `"*"`, or several of either."""


@dataclass(frozen=True)
class Options:
    """The options that apply to every operation.

    Attributes:
        home: The Hermes root directory. By default, it is located as Hermes locates it.
        dry_run: Plan and check each change, but modify no file and no server.
        offline: Contact no model server. An operation that requires one raises `ProfmanError`.
        force: Save a change even if a check reports an error.
        rehearse: Before a save on an untested Hermes build, run that Hermes on a sanitized copy
            of the profile and compare its requests with the expected ones.
        wait: The timeout, in seconds, of a check's request to a model. By default, the
            profile's timeout.
        progress: A callback that receives a description of each stage as it starts.
        transport: The httpx transport through which requests are sent.
    """

    home: PathLike | None = None
    _: KW_ONLY
    dry_run: bool = False
    offline: bool = False
    force: bool = False
    rehearse: bool = True
    wait: float | None = None
    progress: Callable[[str], None] | None = None
    transport: Any = None


class Context:
    """The state of one operation. Its in-memory cache of server responses ends with it."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.root = Root.locate(options.home)
        if not options.offline:
            probe = partial(_probe_llamacpp, {}, options.transport)
            self.root = replace(self.root, probe_llamacpp=probe)
        self.executor = DryRunExecutor() if options.dry_run else Executor()
        self.offline = options.offline
        self.force = options.force
        self.rehearse = options.rehearse
        self.used_servers: ServerRegistry | None = None
        self._verifier: HermesVerifier | None = None
        self.progress = options.progress or (lambda stage: None)

    @property
    def dry_run(self) -> bool:
        """Whether this is a dry run. Use it only for output; side effects go through `executor`."""
        return self.executor.is_dry_run

    @property
    def servers(self) -> ServerRegistry:
        """The server registry, created on first use. Raises `ProfmanError` if `offline`."""
        if self.offline:
            message = "This operation requires a server, so it cannot run offline."
            raise create_error(FindingCode.USAGE, message, "Omit --offline.")
        if not self.used_servers:
            options = self._options
            self.used_servers = ServerRegistry(
                self.root.rules,
                options.transport,
                self.progress,
                options.wait,
                probe_cache_file.read_probe_cache(self.root),
            )
        return self.used_servers

    @property
    def verifier(self) -> HermesVerifier:
        """The verifier that traces the installed Hermes, created on first use."""
        if not self._verifier:
            self._verifier = HermesVerifier(self.root.hermes)
        return self._verifier

    @property
    def optional_servers(self) -> ServerRegistry | None:
        """`servers`, or None if `offline`."""
        return None if self.offline else self.servers

    def close(self) -> None:
        """Stop the scratch Hermes, close the connections and write the probe cache."""
        if self._verifier:
            self._verifier.close()
        if self.used_servers:
            self.used_servers.client.close()
            self.executor.run_write(
                probe_cache_file.write_probe_cache, self.root, self.used_servers.probe_cache.records
            )


def _probe_llamacpp(results: dict[str, PortStatus], transport: Any, url: str) -> PortStatus:
    """Probe `url`, cached per operation. Unlike a closure, this function can be pickled."""
    if url not in results:
        results[url] = probe_port(url, transport)
    return results[url]


def feature[**Arguments, Result](
    function: Callable[Concatenate[Context, Arguments], Result],
) -> Callable[Concatenate[Options, Arguments], Result]:
    """Decorate `function` to take `Options` in place of its `Context`, as a `Profman` method does.

    Each call creates a context, recovers an interrupted save if there is one, and closes the
    context. An `OSError` is raised as a `ProfmanError`.
    """

    @wraps(function)
    def run_with_context(
        options: Options, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        context = Context(options)
        try:
            if context.root.needs_recovery():
                recover_root(context.root)
            return function(context, *args, **kwargs)
        except OSError as cause:
            raise files.create_disk_error(cause) from cause
        finally:
            context.close()

    return run_with_context


def to_name_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
