"""An HTTP client with hard limits on time and size. The only module that imports httpx."""

import json
import logging
import os
import queue
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.formats import urls
from profman.hermes import secrets

MAX_BODY_BYTES = 16 * 1024 * 1024
_MAX_REDIRECTS = 2
_MAX_QUEUED_CHUNKS = 32
_READ_POLL_SECONDS = 0.5
_WRITE_POLL_SECONDS = 0.1
_MIN_SECRET_LENGTH = 4
_MAX_SCANNED_CHARACTERS = 2000
_MAX_DISPLAYED_CHARACTERS = 300

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timeouts:
    """The fixed HTTP timeouts, in seconds. Chat requests use the route's timeout instead."""

    connect: float = 2
    response_headers: float = 4
    """Applies to a request that has no timeout of its own."""
    response_body: float = 10
    """Added to a request's own timeout, if any, to limit the complete response."""
    model_file_access: float = 30
    """For a request that reads or writes model files, which may be on a slow disk."""
    model_load: float = 600
    """For an explicit request to load or unload a model."""


TIMEOUTS = Timeouts()


@dataclass(frozen=True)
class ApiEndpoint:
    """The base URL of an API, with its credentials, TLS verification setting and proxy."""

    url: str
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    tls_verify: bool | str = True
    """Whether to verify the server's certificate, or the path of a CA bundle."""
    proxy: str = field(default="", repr=False)

    @property
    def root_url(self) -> str:
        """`url` without its `/v1` suffix."""
        return urls.get_server_root(self.url)

    @property
    def display_url(self) -> str:
        """`url` with its secrets masked."""
        return secrets.mask_text(self.url)

    def redact_text(self, text: str) -> str:
        """Return `text` from the server on one line, truncated, and with credentials masked."""
        for name, value in self.headers:
            if name != "anthropic-version" and len(value) >= _MIN_SECRET_LENGTH:
                text = text.replace(value.removeprefix("Bearer "), secrets.MASK)
        line = " ".join(text[:_MAX_SCANNED_CHARACTERS].split())
        return secrets.mask_text(line)[:_MAX_DISPLAYED_CHARACTERS]


@dataclass(frozen=True)
class Response:
    """A complete HTTP response."""

    status: int
    text: str
    data: Any = None
    """The parsed body, or None if it is not JSON."""
    auth_challenge: str = ""
    """The value of the `WWW-Authenticate` header."""
    date: str = ""
    """The value of the `Date` header, which is the server's clock."""


class DeadlineExceededError(Exception):
    """The deadline passed before the next part of a response arrived."""


class ResponseStream:
    """Sends one request from a thread, and reads its response with deadlines.

    A socket timeout would limit neither a DNS lookup nor a body that arrives a byte at a time.
    """

    def __init__(self, pool: httpx.Client, request: httpx.Request, endpoint: ApiEndpoint) -> None:
        self._endpoint = endpoint
        self._queue: queue.Queue[Any] = queue.Queue(maxsize=_MAX_QUEUED_CHUNKS)
        self._closed = threading.Event()
        threading.Thread(target=self._run_request, args=(pool, request), daemon=True).start()

    def read_head(self, deadline: float) -> httpx.Response:
        """Return the status and headers. Call this once, before reading the body."""
        head: httpx.Response = self._dequeue_item(deadline)
        return head

    def read_chunk(self, deadline: float) -> bytes | None:
        """Return the next chunk of the body, or None at its end."""
        chunk: bytes | None = self._dequeue_item(deadline)
        return chunk

    def read_response(self, head: httpx.Response, deadline: float) -> Response:
        """Read the complete body, and return it with the status of `head`."""
        body = bytearray()
        while (chunk := self.read_chunk(deadline)) is not None:
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise create_invalid_response_error(
                    self._endpoint, "sent a response of more than 16 MiB"
                )
        text = body.decode(errors="replace")
        data = None
        with suppress(ValueError, RecursionError):
            data = json.loads(text)
        auth_challenge = head.headers.get("www-authenticate", "")
        return Response(head.status_code, text, data, auth_challenge, head.headers.get("date", ""))

    def close(self) -> None:
        self._closed.set()

    def _run_request(self, pool: httpx.Client, request: httpx.Request) -> None:
        try:
            response = pool.send(request, stream=True)
            try:
                self._enqueue_response(response)
            finally:
                response.close()
        except Exception as cause:
            self._enqueue_item(cause)

    def _enqueue_response(self, response: httpx.Response) -> None:
        """Enqueue the head, each chunk of the body, and None. Stop if the stream is closed."""
        if not self._enqueue_item(response):
            return
        for chunk in response.iter_raw():
            if not self._enqueue_item(chunk):
                return
        self._enqueue_item(None)

    def _enqueue_item(self, item: Any) -> bool:
        """Block until `item` is enqueued. Return False if the stream is closed first."""
        while not self._closed.is_set():
            with suppress(queue.Full):
                self._queue.put(item, timeout=_WRITE_POLL_SECONDS)
                return True
        return False

    def _dequeue_item(self, deadline: float) -> Any:
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            with suppress(queue.Empty):
                item = self._queue.get(timeout=min(remaining_seconds, _READ_POLL_SECONDS))
                if isinstance(item, Exception):
                    raise _translate_error(item, self._endpoint) from None
                return item
        raise DeadlineExceededError


class Client:
    """Sends the requests of one command, with a connection pool for each TLS and proxy setting."""

    def __init__(self, transport: httpx.BaseTransport | None = None) -> None:
        self.timeouts = TIMEOUTS
        self._transport = transport
        self._pools: dict[tuple[bool | str, str], httpx.Client] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def send_request(
        self,
        endpoint: ApiEndpoint,
        url: str,
        body: Any = None,
        *,
        method: str = "",
        timeout: float = 0,
    ) -> Response:
        """Send `body` as JSON to `url`, and return the complete response.

        `timeout` limits the seconds until the headers arrive; 0 selects the default.
        Raises `server-unreachable` if it expires.
        """
        start_time = time.monotonic()
        header_timeout = timeout or self.timeouts.response_headers
        body_deadline = start_time + timeout + self.timeouts.response_body
        try:
            with self.open_stream(endpoint, url, body, header_timeout, method) as (head, stream):
                return stream.read_response(head, body_deadline)
        except DeadlineExceededError:
            elapsed = time.monotonic() - start_time
            raise create_error(
                FindingCode.SERVER_UNREACHABLE,
                f"Request to {endpoint.display_url} timed out after {elapsed:.0f} s.",
                "Check that the server is running and responsive.",
            ) from None

    @contextmanager
    def open_stream(
        self, endpoint: ApiEndpoint, url: str, body: Any, timeout: float, method: str = ""
    ) -> Iterator[tuple[httpx.Response, ResponseStream]]:
        """Send a request, and yield the response's head and the stream of its body.

        `method` defaults to GET if `body` is None, and to POST otherwise. Raises
        `DeadlineExceededError` if the headers take more than `timeout` seconds, and
        `server-redirect` for a redirect that changes the origin or the method.
        """
        deadline = time.monotonic() + timeout
        for _ in range(_MAX_REDIRECTS + 1):
            try:
                pool = self._get_pool(url, endpoint)
                request = pool.build_request(
                    method or ("GET" if body is None else "POST"),
                    url,
                    content=None if body is None else json.dumps(body, default=str).encode(),
                    headers=endpoint.headers,
                    timeout=httpx.Timeout(
                        timeout + self.timeouts.response_body, connect=self.timeouts.connect
                    ),
                )
            except (httpx.InvalidURL, ValueError, OSError, ImportError) as cause:
                raise _translate_error(cause, endpoint) from None
            start_time = time.perf_counter()
            status = None
            stream = ResponseStream(pool, request, endpoint)
            try:
                head = stream.read_head(deadline)
                status = head.status_code
                if head.next_request is None:
                    yield head, stream
                    return
            finally:
                stream.close()
                _log_request(request, status, time.perf_counter() - start_time)
            redirect_url = str(head.next_request.url)
            is_same_origin = urls.parse_origin(redirect_url) == urls.parse_origin(url)
            if not is_same_origin or head.next_request.method != request.method:
                break
            url = redirect_url
        raise create_error(
            FindingCode.SERVER_REDIRECT,
            f"{endpoint.display_url} redirects to {endpoint.redact_text(redirect_url)}. "
            "The API key is not sent to the redirect target.",
            "If the redirect target is the model server, pass its URL with --base-url.",
        )

    def _get_pool(self, url: str, endpoint: ApiEndpoint) -> httpx.Client:
        """Return the pool for `url`. Plain HTTP loads no certificates; loopback uses no proxy."""
        proxy = "" if urls.is_loopback(url) or self._transport else endpoint.proxy
        tls_verify = endpoint.tls_verify if url.startswith("https:") else False
        with self._lock:
            if (tls_verify, proxy) not in self._pools:
                self._pools[tls_verify, proxy] = httpx.Client(
                    transport=self._transport,
                    verify=_build_verify_option(tls_verify),
                    proxy=proxy or None,
                    trust_env=False,
                    # llama.cpp closes a connection after a stream, although it announced keep-alive.
                    # A request that reused the connection at that moment would fail.
                    limits=httpx.Limits(max_keepalive_connections=0),
                    # Without compression, the size limit applies to the bytes in memory.
                    headers={"Accept-Encoding": "identity", "Content-Type": "application/json"},
                )
            return self._pools[tls_verify, proxy]


def create_invalid_response_error(endpoint: ApiEndpoint, problem: str) -> ProfmanError:
    """Return a `server-invalid` error whose message is the URL of `endpoint` and `problem`."""
    message = f"{endpoint.display_url} {problem}."
    fix = "Check that this URL is the model server's API, and check the server's log."
    return create_error(FindingCode.SERVER_INVALID, message, fix)


def _log_request(request: httpx.Request, status: int | None, seconds: float) -> None:
    """Log `request` without the user info and query of its URL, which may contain credentials."""
    path = request.url.raw_path.decode().partition("?")[0]
    url = secrets.mask_text(f"{request.url.scheme}://{request.url.netloc.decode()}{path}")
    _logger.debug("%s %s -> %s (%.3f s)", request.method, url, status or "no response", seconds)


def _build_verify_option(tls_verify: bool | str) -> ssl.SSLContext | bool:
    if isinstance(tls_verify, bool):
        return tls_verify
    path = os.path.expanduser(tls_verify)
    if not os.path.isfile(path):
        return True  # Hermes also falls back to the default certificate authorities.
    return ssl.create_default_context(cafile=path)


def _translate_error(cause: Exception, endpoint: ApiEndpoint) -> ProfmanError:
    """Convert `cause`, an exception from a request to `endpoint`, to a `ProfmanError`."""
    url = endpoint.display_url
    if isinstance(cause, httpx.LocalProtocolError | UnicodeEncodeError):
        return create_error(
            FindingCode.VALUE_INVALID,
            f"The API key or a header for {url} contains a character that HTTP does not allow.",
            "Copy the API key again, without quotes or line breaks.",
        )
    reason = endpoint.redact_text(str(cause)) or type(cause).__name__
    if isinstance(cause, httpx.ReadError | httpx.RemoteProtocolError | httpx.WriteError):
        return create_invalid_response_error(endpoint, f"sent an incomplete response ({reason})")
    reason = reason.rpartition("] ")[2]  # removes a prefix such as `[Errno 111] `
    if "CERTIFICATE" in str(cause) or isinstance(cause, ssl.SSLError):
        reason = reason.partition(" (_ssl")[0].rstrip(".")
        message = f"TLS verification of {url} failed: {reason}."
        fix = (
            "For a private certificate authority, set SSL_CERT_FILE to its PEM file, "
            "or ssl_ca_cert on the provider entry."
        )
        return create_error(FindingCode.CERTIFICATE_UNTRUSTED, message, fix)
    message = f"Cannot reach {url}: {reason.rstrip('.')}."
    return create_error(FindingCode.SERVER_UNREACHABLE, message, _build_unreachable_fix(endpoint))


def _build_unreachable_fix(endpoint: ApiEndpoint) -> str:
    fix = "Start the server, or correct the URL."
    if urls.is_loopback(endpoint.url):
        return fix
    if endpoint.proxy:
        return f"Check the proxy {urls.format_origin(endpoint.proxy)}, or add the host to NO_PROXY."
    if urls.is_private(endpoint.url):
        return f"{fix} If only the runtime can resolve this host name, add --check-url."
    return fix
