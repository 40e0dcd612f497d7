import pytest
from openai.types.chat import ChatCompletionMessage

from memstream.core.errors import InvalidInput
from memstream.core.inputs import NewTurn
from memstream.readers.messages import to_turns
from tests.support import exports


def texts(items):
    return [turn.text for turn in to_turns(items)[0]]


@pytest.mark.parametrize("make", [exports.openai, exports.anthropic, exports.native])
def test_prompts_and_tool_use_are_left_out(make):
    assert texts(make()) == exports.TEXTS


@pytest.mark.parametrize(
    "item",
    [
        "hello",
        {"text": "hello"},
        NewTurn(text="hello"),
        ChatCompletionMessage(role="assistant", content="hello"),
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "hello"}]},
        {"role": "model", "parts": [{"text": "hmm", "thought": True}, {"text": "hello"}]},
        {"role": "user", "content": [{"type": "voice_note", "text": "hello"}]},
        {"role": "assistant", "content": [{"type": "reasoning_text", "text": "hmm"}, "hello"]},
        {"type": "human", "content": "hello"},
    ],
)
def test_one_message_of_any_shape_needs_no_list(item):
    assert texts(item) == texts([item]) == texts(iter([item])) == ["hello"]


def test_text_is_kept_verbatim():
    assert texts("  Zoe\u0308\r\n") == ["  Zoe\u0308\r\n"]


@pytest.mark.parametrize(("speaker", "role"), [("Assistant", "assistant"), ("AI", "assistant"), ("Ai", None)])
def test_speaker_that_names_a_machine_implies_its_role(speaker, role):
    assert to_turns({"speaker": speaker, "text": "hello"})[0][0].role == role


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("", "text: is empty"),
        (None, "got NoneType"),
        (b"hello", "got bytes"),
        ({"role": "user", "content": None}, "text: is missing"),
        ({"role": "user", "content": [{"type": "text", "content": "hello"}]}, "has no `text`"),
        ({"text": "hello", "said_at": "03/04/2024"}, "use ISO 8601"),
    ],
)
def test_bad_message_is_refused_by_its_position(item, cause):
    with pytest.raises(InvalidInput, match=f"item 2: .*{cause}"):
        to_turns(["fine", item])
