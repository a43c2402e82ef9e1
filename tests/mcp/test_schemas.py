import json

import pytest
from mcp import types

from mcp_server import Tickets
from sayso.toolkit.foreign_schema import InputSchema, Unusable
from sayso.toolkit.mcp.tool import text_of
from sayso.toolkit.schema import acceptable

POINT = {"type": "object", "properties": {"x": {"type": "integer"}}}
UNKNOWN = "there is no such argument"


def taking(value, **more):
    return {"type": "object", "properties": {"a": value}, **more}


@pytest.mark.parametrize(
    ("schema", "given", "faults"),
    [
        (taking({}, required=["a"]), {}, {"a": "it is required"}),
        (taking({}), {"b": 1}, {"b": UNKNOWN}),
        (taking({}, additionalProperties=False), {"b": 1}, {"b": UNKNOWN}),
        ({"type": "object", "properties": {}}, {"b": 1}, {"b": UNKNOWN}),
        (taking({"items": POINT}), {"a": [{"x": 1}, {"y": 1}]}, {"a": f"1.y: {UNKNOWN}"}),
        (taking({"$ref": "#/$defs/p"}, **{"$defs": {"p": POINT}}), {"a": {"y": 1}}, {"a": f"y: {UNKNOWN}"}),
        (taking({"$ref": "#"}), {"a": {"a": {"y": 1}}}, {"a": f"a.y: {UNKNOWN}"}),
        (taking({"type": "integer"}), {"a": "1"}, {"a": "'1' is not of type 'integer'"}),
        (taking({"format": "date"}), {"a": "soon"}, {"a": "'soon' is not a 'date'"}),
        (taking({}, additionalProperties=True), {"b": 1}, {}),
        (taking({"type": "object", "properties": {}}), {"a": {"y": 1}}, {}),
        (taking({"anyOf": [POINT, {"type": "object"}]}), {"a": {"y": 1}}, {}),
        (taking({"allOf": [POINT, {"properties": {"y": {}}}]}), {"a": {"x": 1, "y": 1}}, {}),
    ],
)
def test_arguments_are_held_to_the_schema(schema, given, faults):
    assert InputSchema(schema).faults(given) == faults


@pytest.mark.parametrize(
    "schema",
    [
        taking({"type": "words"}),
        taking({"pattern": "("}),
        taking({"$ref": "#/$defs/absent"}),
        taking({"description": "long " * 10_000}),
        {"type": "object", "oneOf": [POINT]},
    ],
)
def test_a_schema_that_cannot_be_used_is_refused(schema):
    with pytest.raises(Unusable):
        InputSchema(schema)


def test_a_remote_reference_is_not_fetched():
    with Tickets() as tickets, pytest.raises(Unusable, match=r"\$ref"):
        InputSchema(taking({"$ref": tickets.url}))
    assert tickets.requests == 0


def test_the_model_gets_a_plainer_schema_than_calls_are_held_to():
    schema = InputSchema(taking({"type": "array", "title": "A"}, anyOf=[{"required": ["a"]}]))
    assert acceptable(schema.offered) == taking({"type": "array", "items": {}})
    assert list(schema.faults({})) == [""]


def test_definitions_that_refer_to_each_other_are_not_multiplied():
    kinds = ["list", "item", "quote", "table", "row", "cell"]
    block = {"anyOf": [{"$ref": f"#/$defs/{kind}"} for kind in kinds]}
    schema = taking(block, **{"$defs": {kind: taking(block) for kind in kinds}})
    assert len(json.dumps(InputSchema(schema).offered)) <= len(json.dumps(schema))
    plain = taking({"$ref": "#/$defs/p"}, **{"$defs": {"p": POINT}})
    assert InputSchema(plain).offered == taking(POINT)


def test_a_result_is_its_text():
    image = types.ImageContent(type="image", data="AAAA", mime_type="image/png")
    mixed = types.CallToolResult(content=[types.TextContent(type="text", text="A chart:"), image])
    assert text_of(mixed) == "A chart:\n[Left out: image content, which is not text.]"
    assert text_of(types.CallToolResult(content=[], structured_content={"n": 1})) == '{"n": 1}'
