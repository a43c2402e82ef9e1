"""Telling a certificate that is not trusted from a network that is down."""

import ssl

# aiohttp reads the variable as it is imported, which is before .env is loaded.
UNTRUSTED_FIX = (
    "If a proxy or your own authority signed it, set SSL_CERT_FILE to a PEM bundle that includes that "
    "authority, in the real environment and not in .env. Otherwise check its host name and its dates."
)


def is_untrusted(error: BaseException) -> bool:
    """Libraries wrap this error in their own, even in a time-out."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return True
        seen.append(cause)
        cause = cause.__cause__ or cause.__context__
    return False
