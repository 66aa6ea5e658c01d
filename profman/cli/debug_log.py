"""`--debug`: print the records of the `profman` logger to stderr, with secrets masked.

This module is imported only if the flag is set.
"""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from profman.cli import output
from profman.findings import ProfmanError
from profman.hermes import secrets
from profman.store.root import Root
from profman.store.secret_index import SecretIndex, read_secret_index

_LOGGER = logging.getLogger("profman")


class _MaskingFormatter(logging.Formatter):
    """Masks secrets and escapes control characters in a record's message and traceback."""

    def __init__(self, indexes: list[SecretIndex]) -> None:
        super().__init__()
        self.indexes = indexes

    def format(self, record: logging.LogRecord) -> str:
        text = self._mask_indexed_secrets(super().format(record))
        text = output.escape_text(secrets.mask_text(text))
        # Continuation lines are indented, so that logged text cannot imitate another record.
        text = "\n    ".join(text.splitlines())
        return f"{record.levelname.lower()}: {record.relativeCreated:.0f} ms {record.name}: {text}"

    def _mask_indexed_secrets(self, text: str) -> str:
        content = text.encode(errors="backslashreplace")
        matches: set[bytes] = set()
        for index in self.indexes:
            matches.update(index.find_secrets(content))
        # The longest is replaced first because one secret may contain another.
        for match in sorted(matches, key=len, reverse=True):
            content = content.replace(match, secrets.MASK.encode())
        return content.decode(errors="replace")


class _DebugHandler(logging.StreamHandler[TextIO]):
    """Writes records to stderr, and never prints the arguments of a malformed record."""

    def handleError(self, record: logging.LogRecord) -> None:
        # The base method prints `record.msg` and `record.args` unmasked.
        with suppress(OSError):
            self.stream.write(
                f"debug: Cannot format the record at {record.name}:{record.lineno}.\n"
            )


@contextmanager
def enable_logging(root: Root) -> Iterator[None]:
    """Print debug records inside the block, masking the secrets of `root` and of the environment.

    If the secrets of `root` cannot be read, a warning is printed and logging stays disabled.
    """
    indexes = _read_indexes(root)
    if indexes is None:
        yield
        return
    handler = _DebugHandler(sys.stderr)
    handler.setFormatter(_MaskingFormatter(indexes))
    previous_level = _LOGGER.level
    previous_propagate = _LOGGER.propagate
    _LOGGER.addHandler(handler)
    _LOGGER.setLevel(logging.DEBUG)
    _LOGGER.propagate = False  # A handler of the root logger would not mask secrets.
    output.settings.debug = True
    try:
        _LOGGER.debug("Root directory is %s", root.path)
        yield
    finally:
        output.settings.debug = False
        _LOGGER.propagate = previous_propagate
        _LOGGER.setLevel(previous_level)
        _LOGGER.removeHandler(handler)
        handler.close()


def add_secret(secret: str) -> None:
    """Mask `secret` in the remaining records of the current `enable_logging` block."""
    secret = secret.strip()
    if not secret:
        return
    for handler in _LOGGER.handlers:
        if isinstance(handler.formatter, _MaskingFormatter):
            handler.formatter.indexes.append(SecretIndex([secret]))


def _read_indexes(root: Root) -> list[SecretIndex] | None:
    """Index the secrets of `root` and of the environment. On an error, warn and return None."""
    try:
        root_index = read_secret_index(root)
    except (ProfmanError, OSError) as cause:
        message = f"--debug is disabled: cannot read the secrets in {root.path}: {cause}"
        output.print_paragraph("warning: ", secrets.mask_text(message), "yellow", err=True)
        return None
    return [root_index, SecretIndex(secrets.list_dotenv_secrets(os.environ, {}))]
