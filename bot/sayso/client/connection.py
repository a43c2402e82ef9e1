"""One call to the API, tried again for a while, and the ways it fails. Every route is safe to repeat."""

import json
import logging
import math
import os
import random
import re
import ssl
import threading
import time
import urllib.request
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError

log = logging.getLogger("sayso.client")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0
# For each answer, beyond what a long poll was asked to wait.
_SHORTEST_PATIENCE, _LONGEST_PATIENCE = 2.0, 15.0
# Some proxies give up after 15 s. Once a poll has been cut off, the rest stay under that.
_SAFE_WAIT = 10.0


class ApprovalError(Exception):
    """There is no grant, so the block has not run. The message says why."""


class Rejected(ApprovalError):
    """An approver said no."""


class Expired(ApprovalError):
    """The request expired, or the caller's own time limit passed."""


class Unreachable(ApprovalError):
    """Sayso gave no usable answer for as long as it was tried."""


class Conflict(ApprovalError):
    """The request is not in a state for this."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would take the token along to wherever it is sent."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class _TryAgain(Exception):
    def __init__(self, cause: str, after: float = 0) -> None:
        super().__init__(cause)
        self.after = after


class Connection:
    def __init__(self, url: str | None, token: str | None) -> None:
        self._url = (url or os.environ.get("SAYSO_URL", "")).strip().rstrip("/")
        self._token = (token or os.environ.get("SAYSO_TOKEN", "")).strip()
        if not re.fullmatch(
            r"https?://([\w-]+(\.[\w-]+)*\.?|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~%-]*)?", self._url, re.A
        ):
            raise ApprovalError("Set SAYSO_URL to Sayso's address, such as https://sayso.example.com.")
        if not re.fullmatch(r"[ -~]+", self._token):
            raise ApprovalError("Set SAYSO_TOKEN to this client's token, which is one line of ASCII.")
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._longest_wait = math.inf
        self.stop_retrying = threading.Event()
        self.may_have_arrived = False
        """Whether anything has got as far as a server."""

    def send(
        self, path: str, body: object, seconds: float, *, key: str | None = None, wait: float = 0
    ) -> dict[str, Any]:
        """A POST, or with no body a long poll. Failures that may pass are retried for `seconds`."""
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/json",
            "User-Agent": "sayso-client",
            **({"Idempotency-Key": key} if key else {}),
        }
        url, data = f"{self._url}/api/v1/requests{path}", None if body is None else json.dumps(body).encode()
        patience = min(max(seconds, _SHORTEST_PATIENCE), _LONGEST_PATIENCE)
        ends_at, pause = time.monotonic() + seconds, _FIRST_PAUSE
        while True:
            wait = min(wait, self._longest_wait)
            request = urllib.request.Request(url if data else f"{url}?wait={wait:.3f}", data, headers)
            began = time.monotonic()
            try:
                return self._try(request, wait + patience)
            except _TryAgain as fault:
                if wait and time.monotonic() - began > _SAFE_WAIT:
                    self._longest_wait = _SAFE_WAIT
                left = ends_at - time.monotonic()
                # Or the next try could overrun the caller's time limit.
                wait = max(0, min(wait, left))
                if left > 0 and pause == _FIRST_PAUSE:
                    log.warning("No answer from Sayso at %s (%s). Trying again.", self._url, fault)
                # At random, or every waiting client would come back at one moment after a restart.
                delay = min(max(fault.after, random.uniform(pause / 2, pause)), left)
                if left <= 0 or self.stop_retrying.wait(delay):
                    raise Unreachable(
                        f"No answer from Sayso at {self._url} ({fault}). "
                        "Check SAYSO_URL, and that Sayso is running."
                    ) from None
                pause = min(pause * 2, _LONGEST_PAUSE)

    def _try(self, request: urllib.request.Request, patience: float) -> dict[str, Any]:
        before, self.may_have_arrived = self.may_have_arrived, True
        try:
            try:
                response = self._opener.open(request, timeout=patience)
            except HTTPError as error:
                response = error
            with response:
                return self._read(response.status, response.headers.get("Retry-After", ""), response.read())
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ConnectionRefusedError | ssl.SSLCertVerificationError):
                self.may_have_arrived = before
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise Unreachable(
                    f"The certificate of {self._url} is not trusted ({cause.verify_message}). "
                    "For an authority of your own, set SSL_CERT_FILE."
                ) from None
            raise _TryAgain(str(cause) or type(cause).__name__) from None

    def _read(self, status: int, retry_after: str, content: bytes) -> dict[str, Any]:
        try:
            answer = dict(json.loads(content))
        except (ValueError, TypeError):
            answer = {}
        if status in (200, 201) and {"id", "state"} <= answer.keys():
            return answer
        if status == 429 or status >= 500:
            cause = f"HTTP {status} {answer.get('detail', '')}".strip(" .")
            raise _TryAgain(cause, int(retry_after) if retry_after.isdecimal() else 0)
        if 300 <= status < 400:
            raise ApprovalError(
                f"{self._url} redirects, and the token never follows. Set SAYSO_URL to the final address."
            )
        if status == 409 and {"detail", "state"} <= answer.keys():
            raise Conflict(answer["detail"])
        if status == 401:
            raise ApprovalError(f"{self._url} refused the token. Set SAYSO_TOKEN to this client's token.")
        raise ApprovalError(
            answer.get("detail")
            or f"{self._url} gave HTTP {status}, and not as Sayso's API does. "
            "Check SAYSO_URL, and that its sayso.toml has a client."
        )
