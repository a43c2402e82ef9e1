"""Why there is no grant."""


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

    def __init__(self, message: str, state: str) -> None:
        super().__init__(message)
        self.state = state
