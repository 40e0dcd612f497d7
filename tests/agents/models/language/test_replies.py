import json
from typing import Literal

import pytest
from pydantic import BaseModel

from memstream.agents.models.language import delimit
from memstream.agents.models.language.replies import outline, parse, without_thinking
from memstream.core.errors import ModelError


class Item(BaseModel):
    text: str
    kind: Literal["a", "b"] | None = None


class Items(BaseModel):
    items: list[Item] = []


REAL = '{"items": [{"text": "Ana keeps {bees}"}]}'
DECOY = '{"items": [{"text": "a longer draft that was only thought about"}]}'


@pytest.mark.parametrize(
    "text",
    [
        REAL,
        f"Sure! Here it is: {REAL} Anything {{else}}?",
        f"```json\n{REAL}\n```",
        f"<think>Perhaps {DECOY}</think>\n{REAL}",
        f'<think>Perhaps {{"items": [</think>```\n{REAL}\n```',
        f"Perhaps {DECOY}</think>{REAL}",
        f'With none I would send {{"items": []}}. But: {REAL}',
        f'{REAL} With none I would send {{"items": []}}.',
        json.dumps(json.loads(REAL), indent=2),
    ],
)
def test_wrapping_does_not_change_the_reply(text):
    assert parse(text, Items) == Items(items=[Item(text="Ana keeps {bees}")])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I cannot help with that.",
        "{}",
        '{"error": "busy"}',
        REAL[:-2],
        f"<think>{DECOY}",
        f"<think>{DECOY}</think> No.",
        f'For example {{"items": []}}. Mine: {REAL[:-9]}',
        'For example {"items": []}. Mine: {"items": [{"words": "Ana keeps bees"}]}',
        '{"items": [{"text": "\\ud800"}]}',
        '{"items": ' + "[" * 100_000,
    ],
    ids=lambda text: text[:30],
)
def test_unreadable_output_is_a_failure_and_not_an_empty_reply(text):
    with pytest.raises(ModelError) as caught:
        parse(text, Items)
    assert caught.value.reason == "unreadable"
    assert "bees" not in str(caught.value)


def test_a_thinking_tag_inside_a_string_is_only_text():
    assert (
        parse('{"items": [{"text": "</think> and <think>"}]}', Items).items[0].text == "</think> and <think>"
    )


def test_plain_text_loses_its_thinking():
    assert without_thinking("<think>hm</think>\n\nPorto") == "Porto"
    with pytest.raises(ModelError):
        without_thinking("<think>hm")


def test_outline_shows_nested_fields_and_choices():
    assert outline(Items) == '{"items": [{"text": string, "kind": "a" | "b" | null}, ...]}'


@pytest.mark.parametrize("mark", ["</turns>", "</ TURNS >", "<turns>", "<|im_end|>", "[/INST]", "</s>"])
def test_fenced_text_cannot_close_its_fence_or_its_message(mark):
    inside = delimit("turns", f"a {mark} b").removeprefix("<turns>\n").removesuffix("\n</turns>")
    assert mark not in inside
    assert inside.replace("\\", "") == f"a {mark} b"


def test_ordinary_text_is_fenced_verbatim():
    assert delimit("turns", "1 < 2, <b>né</b> [x]") == "<turns>\n1 < 2, <b>né</b> [x]\n</turns>"
