"""Tells a model what shape to reply in, and finds that shape in what it sends back."""

import json
import re
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from memstream.agents.models.language.backend import ToolCall
from memstream.core.errors import ModelError

Reply = TypeVar("Reply", bound=BaseModel)

_LANDMARK = re.compile(r'</?think>|\{\s*"')
_TAGGED_CALL = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)  # models put raw line breaks in strings


@cache
def outline(reply: type[BaseModel]) -> str:
    """The reply's shape in a fraction of a JSON Schema's tokens. Some endpoints show the model no schema."""
    root = reply.model_json_schema()

    def sketch(node: dict[str, Any]) -> str:
        if "$ref" in node:
            return sketch(root["$defs"][node["$ref"].rpartition("/")[2]])
        if "anyOf" in node:
            return " | ".join(map(sketch, node["anyOf"]))
        if "enum" in node or "const" in node:
            return " | ".join(map(json.dumps, node.get("enum") or [node["const"]]))
        if "properties" in node:
            return "{" + ", ".join(f'"{k}": {sketch(v)}' for k, v in node["properties"].items()) + "}"
        if "items" in node:
            return f"[{sketch(node['items'])}, ...]"
        return str(node.get("type", "any"))

    return sketch(root)


def without_thinking(text: str) -> str:
    """Some templates open the thinking themselves, so that only its closing tag is in the reply."""
    _, closed, after = text.partition("</think>")
    if not closed and text.lstrip().startswith("<think>"):
        raise ModelError("the model's reply ended while it was still thinking", "truncated")
    return (after if closed else text).strip()


def tagged_calls(text: str) -> tuple[str, tuple[ToolCall, ...]]:
    """Splits off tool calls as Qwen's and Hermes's templates ask for them. A server does this itself."""
    calls = []
    for number, body in enumerate(_TAGGED_CALL.findall(text)):
        call = next(iter(_objects(body)), {})
        calls.append(ToolCall(f"call_{number}", str(call.get("name")), json.dumps(call.get("arguments", {}))))
    return _TAGGED_CALL.sub("", text), tuple(calls)


def parse(text: str, reply: type[Reply]) -> Reply:
    """The longest object that fits: prose may quote an empty example before or after the real one."""
    objects = [found for found in _objects(text) if found.keys() & reply.model_fields.keys()]
    if not objects:
        raise ModelError(f"the model's reply holds no JSON in the shape of {reply.__name__}", "unreadable")
    try:
        return reply.model_validate_json(max(map(json.dumps, objects), key=len))
    except ValidationError:
        # Pydantic's message quotes the input, which is user text.
        raise ModelError(f"the model's JSON does not fit {reply.__name__}", "unreadable") from None


def _objects(text: str) -> list[dict[str, Any]]:
    """Top-level JSON objects outside any thinking. A tag inside a JSON string is only text."""
    objects: list[dict[str, Any]] = []
    thinking = broken = False
    position = 0
    while mark := _LANDMARK.search(text, position):
        position = mark.end()
        if mark[0] == "<think>":
            thinking = True
        elif mark[0] == "</think>":
            if not thinking:
                objects, broken = [], False
            thinking = False
        elif not thinking:
            try:
                found, position = _DECODER.raw_decode(text, mark.start())
                objects.append(found)
            except RecursionError:
                return []
            except ValueError:
                broken = True
    # A whole object beside or inside a broken one is an example or a fragment, not the reply.
    return [] if broken else objects
