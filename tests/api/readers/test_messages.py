import subprocess
import sys

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict
from openai.types.chat import ChatCompletionMessage

from memstream.core import limits
from memstream.core.errors import InvalidInput
from memstream.core.inputs import NewTurn
from memstream.readers.messages import to_turns
from tests.support import exports


def texts(items):
    return [turn.text for turn in to_turns(items)[0]]


@pytest.mark.parametrize(
    "make",
    [
        exports.openai,
        exports.anthropic,
        exports.native,
        exports.langchain,
        exports.gemini,
        exports.responses,
        exports.vercel,
    ],
)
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


@pytest.mark.parametrize(
    ("speaker", "role"), [("Assistant", "assistant"), ("AI", "assistant"), ("ai", "assistant"), ("Ai", None)]
)
def test_speaker_that_names_a_machine_implies_its_role(speaker, role):
    assert to_turns({"sender": speaker, "text": "hello"})[0][0].role == role


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("", "text: is empty"),
        (None, "got NoneType"),
        (b"hello", "got bytes"),
        ({"role": "user", "content": None}, "text: is missing"),
        ({"role": "user", "content": [{"type": "text", "content": "hello"}]}, "has no `text`"),
        ({"text": "hello", "said_at": "03/04/2024"}, "use ISO 8601"),
        ({"text": "hello", "expires_at": "soon"}, "expires_at: 'soon' is not a date"),
    ],
)
def test_bad_message_is_refused_by_its_position(item, cause):
    with pytest.raises(InvalidInput, match=f"item 2: .*{cause}"):
        to_turns(["fine", item])


def reasons(items, **options):
    return [(left.item, left.reason) for left in to_turns(items, **options)[1]]


def vercel_4():
    invocation = {"state": "result", "toolCallId": "1", "toolName": "tides", "result": "low tide"}
    parts = [{"type": "tool-invocation", "toolInvocation": invocation}]
    return [{"role": "assistant", "content": "", "parts": parts, "toolInvocations": [invocation]}]


def vercel_model_messages():
    output = {"type": "text", "value": "low tide"}
    return [{"role": "tool", "content": [{"type": "tool-result", "toolName": "tides", "output": output}]}]


def langchain_objects():
    call = {"id": "1", "name": "tides", "args": {}}
    return [AIMessage("", tool_calls=[call]), ToolMessage("low tide", tool_call_id="1")]


def responses_with_a_function():
    return [
        {"type": "function_call", "id": "fc_1", "call_id": "1", "name": "tides", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": "low tide"},
    ]


@pytest.mark.parametrize(
    "make",
    [
        exports.openai,
        exports.anthropic,
        exports.gemini,
        exports.responses,
        exports.vercel,
        vercel_4,
        vercel_model_messages,
        responses_with_a_function,
        langchain_objects,
        lambda: messages_to_dict(langchain_objects()),
        lambda: dumpd(langchain_objects()),
    ],
)
def test_tool_result_is_kept_under_its_tools_name_by_choice_and_else_named_as_left_out(make):
    turns, left_out = to_turns(make(), keep_tools=True)
    (result,) = (turn for turn in turns if turn.role == "tool")

    assert result.speaker == "tides" and result.text in ("low tide", '{"now": "low tide"}')
    assert [turn.text for turn in turns if turn is not result] == texts(make())
    assert not any("tool result" in left.reason for left in left_out)
    assert any("keep_tools" in reason for _, reason in reasons(make()))


def test_results_and_words_of_one_message_get_ids_of_their_own():
    picture = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    results = [
        {"type": "tool_result", "content": [{"type": "text", "text": text}, picture]} for text in ("a", "b")
    ]
    message = {"id": "m", "role": "user", "content": [*results, {"type": "text", "text": "Thanks."}]}
    turns, (left,) = to_turns(message | {"conversation": "c"}, keep_tools=True)

    assert [(turn.id, turn.role, turn.text, turn.conversation) for turn in turns] == [
        ("m#tool1", "tool", "a", "c"),
        ("m#tool2", "tool", "b", "c"),
        ("m", "user", "Thanks.", "c"),
    ]
    assert left.reason == "a part that is not text (image)"


def test_tool_result_that_could_not_be_stored_is_made_to_fit_and_the_cut_is_told():
    (turn,), (left,) = to_turns({"role": "tool", "content": "\0\ud83d" + "é" * 300_000}, keep_tools=True)

    assert turn.text.startswith("\ufffd\ufffdé") and len(turn.text.encode()) <= limits.MAX_TEXT_BYTES
    assert left.reason.startswith("the end of a tool result")


def test_all_that_is_left_out_is_named_with_its_place():
    assert reasons(exports.openai()) == [
        (1, "a system prompt"),
        (2, "a part that is not text (image_url)"),
        (3, "a tool call"),
        (4, "a tool result, kept only with the keep_tools option"),
    ]
    assert reasons(exports.anthropic())[0] == reasons(exports.gemini())[0] == (0, "a system prompt")


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"priority": 0}, "priority"),
        ({"speaker": "Ivo", "user_id": "u1"}, "user_id"),
        ({"content": "Other words."}, "content"),
        ({"space": "ivo"}, "space"),
        ({"tags": ["a"], "metadata": {"tags": ["b"]}}, "tags"),
        ({"tags": object()}, "tags"),
    ],
)
def test_field_whose_data_is_not_kept_is_named(more, named):
    ((_, reason),) = reasons({"text": "hello"} | more)
    assert reason.startswith(f"the field {named!r}:")


@pytest.mark.parametrize("item", [ChatCompletionMessage(role="assistant", content="hi"), HumanMessage("hi")])
def test_empty_fields_of_a_message_object_are_not_worth_a_word(item):
    assert reasons(item) == []


def test_list_of_what_is_left_out_is_bounded_and_counts_the_rest():
    wide = {"text": "hello"} | {f"{number}{'x' * 1000}": 1 for number in range(100)}
    found = reasons([wide, *[{"role": "system", "content": "a"}] * 500])

    assert len(found) == 100 and len(found[0][1]) < 500
    assert found[-1] == (100, "402 more things, from this item on")


def test_tags_go_into_metadata_and_an_expiry_is_passed_on():
    item = {"text": "a", "tags": ("x", "y"), "metadata": {"k": 1}, "expiresAt": "2040-01-01T00:00:00Z"}
    (turn,), left_out = to_turns(item)

    assert (turn.metadata, turn.expires_at.year, left_out) == ({"k": 1, "tags": ["x", "y"]}, 2040, [])


def test_message_whose_type_only_sounds_like_a_tools_is_kept():
    assert texts({"type": "phone_call", "text": "hello"}) == ["hello"]


def test_reading_messages_loads_no_file_format():
    code = "import sys, memstream.readers.messages; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True)
    assert not {"memstream.readers.formats", "dateparser", "sqlite3"} & set(loaded.stdout.split())
