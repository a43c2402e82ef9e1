"""The errors that carry a reason for someone to read."""

import ssl
from typing import Literal

from sayso.domain.phrase import Phrase

# aiohttp reads the variable as it is imported, which is before .env is loaded.
UNTRUSTED_FIX = (
    "If a proxy or your own authority signed it, set SSL_CERT_FILE to a PEM bundle that includes that "
    "authority, in the real environment and not in .env. Otherwise check its host name and its dates."
)


Cause = Literal["down", "untrusted", "quota", "access", "bad_request", "too_long", "blocked"]


class ModelError(Exception):
    """The model gave no reply that can be used."""

    def __init__(self, cause: Cause, detail: str, retry_after: float | None = None) -> None:
        """`detail` holds a status and a code, never the provider's message, which may quote the prompt."""
        super().__init__(detail)
        self.cause = cause
        self.retry_after = retry_after


class ToolError(Exception):
    """Raised by a tool or its preview: nothing changed, and the message says why.

    The model reads the message, and a card may show it. No other exception's text gets that far.
    A `Phrase` reaches the person in their language.
    """


class Ambiguous(ToolError):
    """Something that was typed fits several things, so the asker gets a button for each."""

    def __init__(self, message: str | Phrase, typed: str, choices: dict[str, str]) -> None:
        """`choices` has the label of each by what to write in its place."""
        super().__init__(message)
        self.typed = typed
        self.choices = choices


class Refusal(Exception):
    """Sayso itself will not take a call."""

    def __init__(self, reason: Phrase) -> None:
        super().__init__(reason.key)
        self.reason = reason


class PolicyRefusal(Refusal):
    """A refusal by the policy or by a limit. The requester is told directly, whatever their origin says."""


class LookupFailed(Exception):
    """No answer was had. This never allows anything: the caller refuses, or tries later."""

    def __init__(
        self, cause: str, *, code: str | None = None, lasting: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(cause)
        self.code = code
        self.lasting = lasting
        self.retry_after = retry_after
        """Set if the look-up is only being throttled."""


class SetupError(Exception):
    """Something that the operator must mend. Commands print it without a traceback."""


def is_untrusted(error: BaseException) -> bool:
    """Whether a certificate is the cause. Libraries wrap that error in their own, even in a time-out."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return True
        seen.append(cause)
        cause = cause.__cause__ or cause.__context__
    return False
