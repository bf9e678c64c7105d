import json
from typing import Literal

import pytest

from treevec import TreevecError, loads
from treevec.learning.calls.shape import calls_in, calls_of_short, short_tree
from treevec.learning.calls.tools import Tools, checked_tools

pytest.importorskip("jsonschema")
pydantic = pytest.importorskip("pydantic")


class Place(pydantic.BaseModel):
    city: str
    floor: int = pydantic.Field(0, ge=0, le=9)


class Order(pydantic.BaseModel):
    size: Literal["small", "extra_large"]
    to: Place | None = None
    toppings: list[Literal["ham", "egg"]] = pydantic.Field(default_factory=list)
    tip: float | None = pydantic.Field(None, multiple_of=0.1, lt=5)
    at: tuple[int, int] | None = None
    code: str = pydantic.Field("", pattern="^[A-Z]+$")


ORDER = {"name": "order", "parameters": Order.model_json_schema()}
TOOLS = Tools(checked_tools([ORDER]))


@pytest.mark.parametrize(
    ("written", "kept", "reason"),
    [
        ({"tip": 0.3, "to": {"city": "Graz"}}, {"tip": 0.3, "to": {"city": "Graz"}}, None),
        ({"size": "Extra large"}, {"size": "extra_large"}, None),
        ({"tip": 7}, {}, "'7' is left out, as 'tip' must be under 5"),
        ({"code": "ab"}, {}, "'ab' is left out"),
        ({"toppings": ["ham", "tar", "egg"]}, {"toppings": ["ham", "egg"]}, "one of ham, egg"),
        ({"toppings": ["tar"]}, {}, "'tar' is left out"),
        ({"at": [1.5, 2]}, {}, "of the type integer"),
        ({"to": {"city": "Graz", "floor": 12}}, {"to": {"city": "Graz"}}, "'to.floor' must be at"),
        ({"to": {"floor": 2}}, {"to": {"floor": 2}}, "'to.city' is needed"),
    ],
)
def test_what_the_schema_forbids_is_left_out_and_named(written, kept, reason):
    calls, reasons = TOOLS.conformed([{"name": "order", "arguments": {"size": "small"} | written}])
    assert calls == [{"name": "order", "arguments": {"size": "small"} | kept}]
    assert [reason in each for each in reasons] == [True] * bool(reason)


def test_a_required_value_outside_its_enum_is_not_swapped():
    calls, reasons = TOOLS.conformed([{"name": "order", "arguments": {"size": "huge"}}])
    assert calls[0]["arguments"] == {}
    assert reasons[1] == "'size' is needed, and is missing"


def test_a_copy_of_a_part_of_an_enum_s_value_gets_the_rest_if_that_was_said():
    for request, kept in ("an extra large one", {"size": "extra_large"}), ("a large one", {}):
        [call], _ = TOOLS.conformed([{"name": "order", "arguments": {"size": "large"}}], request)
        assert call["arguments"] == kept


def test_tools_in_every_usual_form(tmp_path):
    mcp = {"name": "order", "inputSchema": ORDER["parameters"] | {"$schema": "http://a.test/7"}}
    forms = [[{"type": "function", "function": ORDER}], [ORDER], {"result": {"tools": [mcp]}}]
    (tmp_path / "tools.json").write_text(json.dumps({"tools": [mcp]}), encoding="utf-8-sig")
    for form in [*forms, tmp_path / "tools.json"]:
        assert Tools(checked_tools(form)).schemas == TOOLS.schemas


def tool(**schema):
    return [{"name": "f", "parameters": {"properties": {"not": schema}}}]


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        (tool(items={"not": {"const": 1}}), "at '#/properties/not/items': the keyword 'not'"),
        (tool(patternProperties={}), "the keyword 'patternProperties'"),
        (tool(**{"$ref": "other.json"}), "'other.json' is not in the schema"),
        (tool(type="whole"), "the tool 'f'"),
        (tool(pattern="("), "the tool 'f'"),
        (tool(type="string") + tool(type="number"), "two tools are named 'f'"),
        (["f"], "is not a tool"),
        ([], "is empty"),
        ("no-such.json", "cannot read the tools in no-such.json"),
    ],
)
def test_tools_that_are_refused(tools, message):
    with pytest.raises(TreevecError, match=message):
        checked_tools(tools)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("order", {"size": "huge"}, r"at \$.size"),
        ("order", {"sise": "small"}, "'sise' was unexpected"),
        ("pay", {}, "no tool 'pay'"),
    ],
)
def test_calls_that_training_refuses(name, arguments, message):
    with pytest.raises(TreevecError, match=message):
        TOOLS.check({"name": name, "arguments": arguments})


def test_the_short_shape_holds_any_arguments():
    arguments = {"": [[], {}], ":a": {"()": [None, True, -1.5, '"', "[]", ""]}}
    calls = [{"name": "f", "arguments": arguments}, {"name": "g", "arguments": {}}]
    assert calls_of_short(short_tree(calls_in(loads(json.dumps(calls))[0]))) == calls
