"""HTTP for the sources, with each failure sorted by whether the request may have taken effect."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from sayso.config import is_loopback
from sayso.domain.certificates import UNTRUSTED_FIX, is_untrusted
from sayso.hr.sources.base import NotSent, SourceError

# It logs each address, and a report's address is often its only secret.
logging.getLogger("httpx2").setLevel(logging.WARNING)


def client(url: str, **options: Any) -> httpx2.Client:
    """It repeats no request."""
    return httpx2.Client(trust_env=not is_loopback(url), timeout=httpx2.Timeout(120, connect=10), **options)


@contextmanager
def reaching(what: str) -> Iterator[None]:
    """`what` names the other side for a person. The library's own messages can quote the address."""
    try:
        yield
    except (
        httpx2.ConnectError,
        httpx2.ConnectTimeout,
        httpx2.UnsupportedProtocol,
        httpx2.InvalidURL,
    ) as error:
        fix = UNTRUSTED_FIX if is_untrusted(error) else "Check its address and the network."
        raise NotSent(f"{what} cannot be reached. {fix}") from None
    except httpx2.HTTPError as error:
        raise SourceError(
            f"The answer from {what} was cut off, or never came ({type(error).__name__})."
        ) from None
