"""The API's description."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from sayso.api import bodies
from sayso.domain import limits

_PROBLEMS = {
    400: "The body, the query or the idempotency key cannot be read.",
    401: "The token is missing or wrong.",
    403: "This client may not ask for this action.",
    404: "This client has no such request.",
    409: "The request is not in a state for this.",
    413: "The body is too large.",
    422: "The body is not valid, the key was used for another body, or nobody could approve.",
    429: "A limit on rate or on open requests was reached. See Retry-After.",
    503: "Slack or the database is not answering. Nothing has changed, so try again.",
}


def describe() -> dict[str, Any]:
    models = (bodies.NewRequest, bodies.Claim, bodies.Report, bodies.Request, bodies.Grant, bodies.Problem)
    _, schemas = models_json_schema(
        [(m, "validation") for m in models], ref_template="#/components/schemas/{model}"
    )
    key = _parameter("Idempotency-Key", "header", {"type": "string", "pattern": "^[!-~][ -~]{0,254}$"})
    wait = _parameter("wait", "query", {"type": "number", "minimum": 0}, is_required=False)
    wait["description"] = (
        f"Seconds to wait while it is pending. More than {limits.LONGEST_POLL} count as that."
    )
    own = [_parameter("id", "path", {"type": "string"})]
    submit = _operation(
        "submit", "Ask for approval. The same key gives the same request.", [key], bodies.NewRequest
    )
    submit["responses"]["201"] = submit["responses"].pop("200") | {
        "links": {
            name: {"operationId": name, "parameters": {"id": "$response.body#/id"}}
            for name in ("get", "claim", "outcome", "withdraw")
        }
    }
    claim = _operation("claim", "Take the one grant of an approved request.", own, bodies.Claim, bodies.Grant)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Sayso approvals", "version": "1"},
        "security": [{"token": []}],
        "paths": {
            "/api/v1/requests": {"post": submit},
            "/api/v1/requests/{id}": {"get": _operation("get", "Look at a request.", [*own, wait])},
            "/api/v1/requests/{id}/claim": {"post": claim},
            "/api/v1/requests/{id}/outcome": {
                "post": _operation("outcome", "Say how it ended.", own, bodies.Report)
            },
            "/api/v1/requests/{id}/withdraw": {
                "post": _operation("withdraw", "End it, unless it is claimed.", own)
            },
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(
    name: str,
    summary: str,
    parameters: list[dict[str, Any]],
    takes: type[BaseModel] | None = None,
    gives: type[BaseModel] = bodies.Request,
) -> dict[str, Any]:
    responses = {"200": {"description": "The request.", **_content(gives)}} | {
        str(status): {"description": meaning, **_content(bodies.Problem, "application/problem+json")}
        for status, meaning in _PROBLEMS.items()
    }
    body = {"requestBody": {"required": True, **_content(takes)}} if takes else {}
    return {"operationId": name, "summary": summary, "parameters": parameters, **body, "responses": responses}


def _parameter(name: str, place: str, schema: dict[str, Any], *, is_required: bool = True) -> dict[str, Any]:
    return {"name": name, "in": place, "required": is_required, "schema": schema}


def _content(model: type[BaseModel], kind: str = "application/json") -> dict[str, Any]:
    return {"content": {kind: {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}}
