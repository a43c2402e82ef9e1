"""A JSON Schema that someone else wrote: whether it can be used, and what it makes of some arguments."""

import copy
import hashlib
import json
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from sayso.toolkit.schema import Schema, compact

_SCHEMA_CHARACTERS = 30_000
_FAULT_CHARACTERS = 300
_BRANCHES = ("allOf", "anyOf", "oneOf")
_OPENERS = ("additionalProperties", "unevaluatedProperties", "patternProperties")

_Path = tuple[str | int, ...]


class Unusable(Exception):
    """Why a tool cannot be offered. It never quotes the server."""


class InputSchema:
    def __init__(self, schema: Schema) -> None:
        """Raises `Unusable`."""
        text = json.dumps(schema, sort_keys=True)
        if len(text) > _SCHEMA_CHARACTERS:
            raise Unusable(f"its schema has over {_SCHEMA_CHARACTERS:,} characters")
        self.digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        self._schema = schema
        # An empty registry, since the default one would download what a $ref names.
        registry: Registry[Any] = Registry()
        try:
            dialect = validator_for(schema, default=Draft202012Validator)
            dialect.check_schema(schema)
            self._resolver = registry.resolver_with_root(DRAFT202012.create_resource(schema))
            for reference in _references(schema):
                self._resolver.lookup(reference)
            self.offered = _for_the_model(schema)
        except Unresolvable:
            raise Unusable("its schema has a $ref to something that it does not contain") from None
        except (SchemaError, TypeError, AttributeError, ValueError, RecursionError):
            raise Unusable("its schema is not valid JSON Schema") from None
        # Servers differ on the other formats, but the Edit dialog's date picker needs a real date.
        self._validator = dialect(schema, registry=registry, format_checker=FormatChecker(["date"]))

    def faults(self, given: dict[str, Any]) -> dict[str, str]:
        """What is wrong with each argument, or under "" with the call as a whole."""
        found: list[tuple[_Path, str]] = [
            (path, "there is no such argument") for path in self._unknown(given, [self._schema], ())
        ]
        for error in self._validator.iter_errors(given):
            path: _Path = tuple(error.absolute_path)
            names, value = error.validator_value, error.instance
            if error.validator == "required" and isinstance(names, list) and isinstance(value, dict):
                found += [((*path, name), "it is required") for name in names if name not in value]
            elif error.validator != "additionalProperties" or not found:
                # The message starts with the value, which may be long. Its end says what is wrong.
                found.append((path, error.message[-_FAULT_CHARACTERS:]))
        faults: dict[str, str] = {}
        for path, message in found:
            name, *inner = map(str, path or ("",))
            faults.setdefault(name, f"{'.'.join(inner)}: {message}" if inner else message)
        return faults

    def _unknown(self, value: Any, schemas: list[Any], path: _Path) -> Iterator[_Path]:
        """Keys that no schema names. A server would drop one, and so do other than the card said."""
        nodes = self._applying(schemas)
        if isinstance(value, list):
            for number, item in enumerate(value):
                yield from self._unknown(item, [node.get("items") for node in nodes], (*path, number))
        if not isinstance(value, dict):
            return
        named = [node["properties"] for node in nodes if "properties" in node]
        # Empty properties mean "no arguments" at the top, and "any object" further in.
        is_closed = any(named) or (bool(named) and not path)
        is_closed = is_closed and not any(map(_takes_any_key, nodes))
        for key, inner in value.items():
            own = [properties[key] for properties in named if key in properties]
            if is_closed and not own:
                yield (*path, key)
            else:
                others = [node.get("additionalProperties") for node in nodes]
                yield from self._unknown(inner, own or others, (*path, key))

    def _applying(self, schemas: list[Any]) -> list[Schema]:
        """These schemas, and all that they refer to or branch into."""
        nodes: dict[int, Schema] = {}
        waiting = list(schemas)
        while waiting:
            node = waiting.pop()
            if isinstance(node, dict) and id(node) not in nodes:
                nodes[id(node)] = node
                waiting += [child for key in _BRANCHES for child in node.get(key, [])]
                waiting += [node.get("then"), node.get("else"), *node.get("dependentSchemas", {}).values()]
                if "$ref" in node:
                    waiting.append(self._resolver.lookup(node["$ref"]).contents)
        return list(nodes.values())


def _takes_any_key(node: Schema) -> bool:
    is_bare = node.get("type") == "object" and not node.keys() & {"properties", "$ref", *_BRANCHES}
    return is_bare or any(node.get(key, False) is not False for key in _OPENERS)


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in ("$ref", "$dynamicRef") if isinstance(node.get(key), str))
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _references(child)


def _multiplies(schema: Schema) -> bool:
    """Whether a copy of each definition wherever it is used would be too much. A dozen can make millions."""
    definitions, size = schema.get("$defs", {}), 0
    waiting: list[tuple[Any, tuple[str, ...]]] = [({**schema, "$defs": {}}, ())]
    while waiting and size <= _SCHEMA_CHARACTERS:
        node, inside = waiting.pop()
        size += len(json.dumps(node)) if inside else 0
        names = (reference.removeprefix("#/$defs/") for reference in _references(node))
        waiting += [(definitions[n], (*inside, n)) for n in names if n in definitions and n not in inside]
    return size > _SCHEMA_CHARACTERS


def _for_the_model(schema: Schema) -> Schema:
    """Without what would make a provider refuse the whole request. Calls are held to the original."""
    source = copy.deepcopy(schema)
    if _multiplies(schema):
        # With no definitions to put in their place, the references stay.
        del source["$defs"]
    offered = compact(source)
    composed = [offered.pop(key) for key in (*_BRANCHES, "not", "enum", "$ref") if key in offered]
    if offered["type"] != "object" or (composed and not offered["properties"]):
        raise Unusable("its schema does not describe one object with named arguments")
    if "$defs" in schema and any(_references(offered)):
        offered["$defs"] = schema["$defs"]
    return offered
