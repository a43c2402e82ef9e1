"""What the API takes and gives. The OpenAPI description is made from these."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from sayso import wording
from sayso.domain import limits
from sayso.domain.records import Call, CallState
from sayso.toolkit.action import ACTION

_ClaimId = Annotated[
    str,
    Field(min_length=32, max_length=200, description="Random, and never derived from the idempotency key."),
]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewRequest(_Body):
    action: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    arguments: dict[str, Any] = Field(default_factory=dict)
    on_behalf_of: Annotated[str, Field(pattern=r"^[!-?A-~]+@[!-?A-~]+$", max_length=254)] | None = Field(
        None, description="An email. That person may not vote, and gains nothing."
    )


class Claim(_Body):
    claim_id: _ClaimId


class Report(_Body):
    claim_id: _ClaimId
    state: Literal["done", "failed"]
    result: Any = Field(
        None, description=f"Text or any JSON. The first {limits.RESULT_CHARACTERS:,} characters are kept."
    )


class Request(BaseModel):
    id: str
    action: str
    state: CallState
    expires_at: float | None = Field(description="Seconds since the epoch.")
    reason: str | None = Field(description="Why it was rejected, refused or failed.")

    @classmethod
    def of(cls, call: Call, **more: Any) -> "Request":
        reason = wording.for_person()(call.reason) if call.reason else None
        action = call.tool.removeprefix(ACTION)
        return cls(
            id=call.id, action=action, state=call.state, expires_at=call.expires_at, reason=reason, **more
        )


class Grant(Request):
    arguments: dict[str, Any] = Field(description="As approved, which may be as someone has edited them.")


class Problem(BaseModel):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    state: CallState | None = Field(None, description="In a 409, the request's state.")
