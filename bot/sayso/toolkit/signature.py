"""From a function's signature to the pydantic model of its arguments."""

import inspect
import json
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo

from sayso.toolkit.base import Arguments, InvalidArguments
from sayso.toolkit.context import Context
from sayso.toolkit.schema import Schema, compact, walk


class Signature:
    """Raises `TypeError` with every fault of the signature."""

    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            hints = get_type_hints(function, include_extras=True)
        except NameError as error:
            raise TypeError(f"a type annotation cannot be resolved: {error}") from None
        parameters = dict(inspect.signature(function).parameters)
        self.context = next((name for name in parameters if hints.get(name) is Context), None)
        parameters.pop(self.context or "", None)
        faults = [fault for parameter in parameters.values() if (fault := _fault(parameter, hints))]
        if faults:
            raise TypeError("; ".join(faults))

        self.names = list(parameters)
        only = hints[self.names[0]] if len(parameters) == 1 else None
        self.takes_model = get_origin(only) is None and inspect.isclass(only) and issubclass(only, BaseModel)
        try:
            self.model: type[BaseModel] = (
                hints[self.names[0]] if self.takes_model else _model_of(parameters, hints)
            )
            self.schema = _schema_of(self.model)
        except PydanticUserError as error:
            cause = error.message.split(". ")[0]
            raise TypeError(f"an argument's type has no JSON form ({cause})") from None

    def validate(self, given: dict[str, Any]) -> Arguments:
        try:
            # Unknown keys are refused at every depth, since dropping one would change the request unseen.
            model = self.model.model_validate(given, extra="forbid")
        except ValidationError as error:
            raise InvalidArguments(_by_argument(error.errors())) from None
        shown = model.model_dump(mode="json", by_alias=True, round_trip=True, warnings=False)
        values = list(vars(model).values())
        return Arguments(
            in_order(model, shown),
            dict(zip(self.names, [model] if self.takes_model else values, strict=True)),
        )


def in_order(value: Any, dumped: Any) -> Any:
    """`dumped`, the JSON form of `value`, with each set sorted: its order differs between processes."""
    if isinstance(value, set | frozenset) and isinstance(dumped, list):
        return sorted(dumped, key=json.dumps)
    value = vars(value) if isinstance(value, BaseModel) else value
    if isinstance(value, dict) and isinstance(dumped, dict) and len(value) == len(dumped):
        return dict(zip(dumped, map(in_order, value.values(), dumped.values()), strict=True))
    if isinstance(value, list | tuple) and isinstance(dumped, list) and len(value) == len(dumped):
        return list(map(in_order, value, dumped))
    return dumped


def _fault(parameter: inspect.Parameter, hints: dict[str, Any]) -> str | None:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        return f"`{parameter}` cannot be passed by name; give each argument a name of its own"
    if parameter.name not in hints:
        example = "Context" if parameter.name == "ctx" else "str"
        return f"`{parameter.name}` has no type; write, say, `{parameter.name}: {example}`"
    return None


def _model_of(parameters: dict[str, inspect.Parameter], hints: dict[str, Any]) -> type[BaseModel]:
    # Fields are numbered and aliased, so that an argument may be called `schema`, `json` or `copy`.
    fields: dict[str, Any] = {}
    for number, (name, parameter) in enumerate(parameters.items()):
        hint = hints[name]
        kind, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        default = parameter.default
        if default is not parameter.empty:
            notes.append(default if isinstance(default, FieldInfo) else Field(default=default))
        fields[f"argument_{number}"] = Annotated[kind, *notes, Field(alias=name)]
    return create_model("Arguments", __config__=ConfigDict(allow_inf_nan=False), **fields)


def _schema_of(model: type[BaseModel]) -> Schema:
    taken = model.model_json_schema()
    shown = model.model_json_schema(mode="serialization")
    if any(node.get("writeOnly") for node in walk(taken)) or _keys(taken) - _keys(shown):
        raise TypeError("a card could not show a secret or excluded argument; read secrets from os.environ")
    schema = compact(taken)
    schema.pop("description", None)
    for node in walk(schema):
        if "properties" in node:
            node["additionalProperties"] = False
    return schema


def _keys(schema: Schema) -> set[str]:
    return {name for node in walk(schema) for name in node.get("properties", {})}


def _by_argument(errors: list[Any]) -> dict[str, str]:
    faults: dict[str, str] = {}
    for error in errors:
        name, *inner = error["loc"] or ("",)
        message = error["msg"].removeprefix("Value error, ")
        faults.setdefault(str(name), f"{'.'.join(map(str, inner))}: {message}" if inner else message)
    return faults
