import asyncio
import copy
import threading
from datetime import timedelta

import openai
import pytest
from pydantic import BaseModel

from memstream import AsyncMemory, ConfigurationError, InvalidInput, Memory
from memstream.core.time import utc_now
from memstream.integrations import exchange
from memstream.integrations.openai import with_memory
from tests.support.endpoint import Reply, embeddings, error, tool_call

PATIENT = {"timeout": 120}
ALLERGY, QUESTION, REPLY = "I am allergic to sesame.", "Am I allergic to anything?", "Yes, to seeds."
EXCHANGE = [("user", ALLERGY), ("user", QUESTION), ("assistant", REPLY)]


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def plain(endpoint, kind=openai.OpenAI):
    return kind(base_url=endpoint.url, api_key="none", max_retries=0)


@pytest.fixture
def client(endpoint, memory, space):
    with plain(endpoint) as client:
        yield with_memory(client, memory, space, **PATIENT)


def send(client, messages, **more):
    return client.chat.completions.create(model="m", messages=messages, **more).choices[0].message.content


def streamed_chat(client):
    chunks = client.chat.completions.create(model="m", messages=[user(QUESTION)], stream=True)
    assert isinstance(chunks, openai.Stream)
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def chat_stream_helper(client):
    with client.chat.completions.stream(model="m", messages=[user(QUESTION)]) as stream:
        return stream.get_final_completion().choices[0].message.content


def responses_stream_helper(client):
    with client.responses.stream(model="m", input=QUESTION) as stream:
        return stream.get_final_response().output_text


def raw_chat(client):
    raw = client.chat.completions.with_raw_response.create(model="m", messages=[user(QUESTION)])
    return raw.parse().choices[0].message.content


def responses_in_parts(client):
    parts = [{"type": "input_text", "text": QUESTION}]
    return client.responses.create(model="m", input=[user(parts)]).output_text


WAYS = {
    "chat": lambda client: send(client, iter([{"role": "system", "content": "Be brief."}, user(QUESTION)])),
    "parts": lambda client: send(client, [user([{"type": "text", "text": QUESTION}])]),
    "with options": lambda client: send(client.with_options(timeout=60), [user(QUESTION)]),
    "streamed": streamed_chat,
    "stream helper": chat_stream_helper,
    "raw": raw_chat,
    "responses": lambda client: client.responses.create(model="m", input=QUESTION).output_text,
    "responses in parts": responses_in_parts,
    "responses stream": responses_stream_helper,
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_call_a_model_recalls_before_and_keeps_after(client, endpoint, tell, stored, way):
    tell(ALLERGY)
    endpoint.script = REPLY
    assert WAYS[way](client) == REPLY
    assert ALLERGY in str(endpoint.requests[0].last)
    assert stored() == EXCHANGE


def test_parse_gives_its_object_and_keeps_the_json(client, endpoint, tell, stored):
    class Allergy(BaseModel):
        to: str

    tell(ALLERGY)
    endpoint.script = {"to": "seeds"}
    chat = client.chat.completions.parse(model="m", messages=[user(QUESTION)], response_format=Allergy)
    response = client.responses.parse(model="m", input="Is it an allergy to nuts?", text_format=Allergy)
    assert chat.choices[0].message.parsed == response.output_parsed == Allergy(to="seeds")
    assert all(ALLERGY in request.prompt for request in endpoint.requests)
    assert [text for role, text in stored() if role == "assistant"] == ['{"to": "seeds"}'] * 2


async def test_the_async_client_streams_with_a_blocking_memory(endpoint, memory, space, tell, stored):
    tell(ALLERGY)
    endpoint.script = REPLY
    async with with_memory(plain(endpoint, openai.AsyncOpenAI), memory, space, **PATIENT) as client:
        async for chunk in await client.chat.completions.create(
            model="m", messages=[user(QUESTION)], stream=True
        ):
            if chunk.choices[0].finish_reason:
                break
    assert ALLERGY in endpoint.requests[0].prompt
    assert stored() == EXCHANGE


async def test_an_async_memory_serves_async_clients_and_blocking_ones_on_other_threads(endpoint, tmp_path):
    async with AsyncMemory.open(tmp_path) as memory, plain(endpoint, openai.AsyncOpenAI) as bare:
        client = with_memory(bare, memory, "ana", **PATIENT)
        await client.chat.completions.create(model="m", messages=[user(ALLERGY)])
        endpoint.script = REPLY
        streaming = client.responses.with_streaming_response
        async with streaming.create(model="m", input=QUESTION, stream=True) as raw:
            assert [event async for event in await raw.parse()][-1].response.output_text == REPLY
        blocking = with_memory(plain(endpoint), memory, "ana", **PATIENT)
        await asyncio.to_thread(send, blocking, [user("Which allergy do I have?")])
        with pytest.raises(ConfigurationError, match="make the async call, or pass a `Memory`"):
            send(blocking, [user("This would block the memory's own loop.")])
        await memory.flush("ana")
        assert (await memory.status("ana")).turns == 6
    assert all(ALLERGY in request.prompt for request in endpoint.requests)


@pytest.mark.parametrize("window", [100, 7, 3])
def test_a_growing_list_stores_each_message_once_and_loses_no_repeated_yes(client, endpoint, stored, window):
    endpoint.script = "Shall I go on?"
    texts = ["Tell me of bees.", "yes", "Now of wasps.", "yes", *(["yes", "yes"] if window > 3 else [])]
    history = []
    for text in texts:
        history.append(user(text))
        before = copy.deepcopy(history)
        send(client, history[-window:])
        history.append(assistant(send(client, history[-window:])))  # regenerated
        assert history[:-1] == before
    assert stored() == [(message["role"], message["content"]) for message in history]


def test_another_process_that_regenerates_from_a_shorter_list_adds_only_its_reply(
    client, endpoint, memory, space, stored, monkeypatch
):
    history = [user("Hello."), assistant("Hi."), user("A word?"), assistant("Bee."), user("Another?")]
    endpoint.script = ["Wasp.", "Ant."]
    send(client, history)
    monkeypatch.setattr(exchange, "_writes", {})
    send(with_memory(client, memory, space, **PATIENT), history[2:])
    assert stored() == [("user", "Another?"), ("assistant", "Wasp."), ("assistant", "Ant.")]


def test_a_tool_loop_keeps_the_question_and_the_answer_and_no_result(client, endpoint, tell, stored):
    tell(ALLERGY)
    endpoint.script = [tool_call("look_up"), tool_call("look_up"), REPLY]
    history = [user("Hello."), assistant("Hi."), user(QUESTION)]
    while (said := client.chat.completions.create(model="m", messages=history).choices[0].message).tool_calls:
        history = [*history[1:], said, {"role": "tool", "tool_call_id": "call_look_up", "content": "Found."}]
    assert stored() == EXCHANGE
    assert [request.prompt.count(ALLERGY) for request in endpoint.requests] == [1, 1, 1]


def test_the_same_words_are_kept_in_another_conversation_and_on_another_day(
    client, memory, space, stored, monkeypatch
):
    for name in ("first", "second"):
        send(with_memory(client, memory, space, conversation=name, **PATIENT), [user("I ran today.")])
    send(client, [user("I ran today.")])
    monkeypatch.setattr(exchange, "utc_now", lambda: utc_now() + timedelta(days=1))
    send(client, [user("I ran today.")])
    assert stored().count(("user", "I ran today.")) == 4
    assert memory.forget(space, conversation="second").turns == 2


def test_a_conversation_that_the_server_holds_loses_no_repeated_yes(client, stored):
    first = client.responses.create(model="m", input="yes")
    for _ in range(2):  # the second is a retry
        client.responses.create(model="m", input="yes", previous_response_id=first.id)
    assert stored().count(("user", "yes")) == 2
    for _ in range(2):
        client.responses.create(model="m", input="yes", conversation="conv_1")
    assert stored().count(("user", "yes")) == 4


def test_forgotten_turns_do_not_come_back_with_their_list(client, memory, space, stored):
    history = [user(ALLERGY), assistant("ok"), user("I live in Turku.")]
    send(client, history[:1])
    send(client, history)
    memory.forget(space, everything=True)
    send(client, history)
    send(client, [*history, assistant("ok"), user("Thanks.")])
    assert stored() == [("user", "Thanks."), ("assistant", "ok")]
    send(client, history[:1])  # a new conversation may open with the same words
    assert ("user", ALLERGY) in stored()


def test_what_was_injected_is_never_stored_even_if_it_comes_back(client, endpoint, tell, stored):
    tell(ALLERGY)
    endpoint.script = [lambda request: request.last, "ok"]
    echo = send(client, [user(QUESTION)])
    assert ALLERGY in echo
    send(client, [user(f"{echo} Answer again.")])
    texts = [text for _, text in stored()]
    assert texts == [ALLERGY, QUESTION, QUESTION, f"{QUESTION} Answer again.", "ok"]


def test_turns_in_the_prompt_are_not_recalled_whatever_their_ids(client, endpoint, tell):
    tell(ALLERGY, "I am allergic to penicillin.")
    history = [user(ALLERGY), assistant("ok"), user("I am allergic to cats.")]
    send(client, history)
    send(client, [*history, assistant("ok"), user(QUESTION)])
    assert "penicillin" in endpoint.requests[-1].last
    assert not any(word in endpoint.requests[-1].last for word in ("sesame", "cats"))


def test_the_space_is_chosen_for_each_call(client, endpoint, memory, space, stored):
    shared = with_memory(client, memory, lambda request: f"{space}-{request.get('user')}", **PATIENT)
    send(shared, [user(ALLERGY)], user="ana")
    send(shared, [user(QUESTION)], user="ben")
    send(with_memory(shared, memory, f"{space}-ana", **PATIENT), [user(QUESTION)])
    assert [ALLERGY in request.prompt for request in endpoint.requests[1:]] == [False, True]
    assert [len(stored(name)) for name in (space, f"{space}-ana", f"{space}-ben")] == [0, 4, 2]


def test_a_stream_that_is_abandoned_or_fails_keeps_the_message_and_no_half_reply(client, endpoint, stored):
    endpoint.script = ["One two three.", Reply("One two three.", breaks_after=2), error(500), "Done."]
    history = [user("First."), user("Second."), user("Third."), user("Fourth.")]
    with client.chat.completions.create(model="m", messages=history[:1], stream=True) as stream:
        next(stream), next(stream)
    assert stream.response.is_closed
    with pytest.raises(openai.APIError, match="scripted failure"):
        list(client.chat.completions.create(model="m", messages=history[:2], stream=True))
    with pytest.raises(openai.InternalServerError):
        send(client, history[:3])
    assert stored() == [("user", "First."), ("user", "Second.")]
    send(client, history[1:])
    assert stored() == [*(("user", message["content"]) for message in history), ("assistant", "Done.")]


def test_a_slow_memory_holds_up_no_chat_and_its_write_still_arrives(
    client, endpoint, memory, space, stored, monkeypatch, caplog
):
    released, written = threading.Event(), threading.Event()

    def late_add(*args, **kwargs):
        released.wait()
        receipt = Memory.add(memory, *args, **kwargs)
        written.set()
        return receipt

    monkeypatch.setattr(memory, "recall", lambda *args, **kwargs: released.wait())
    monkeypatch.setattr(memory, "add", late_add)
    assert send(with_memory(client, memory, space, timeout=0.05), [user(ALLERGY)]) == "ok"
    assert endpoint.requests[0].messages == [user(ALLERGY)]
    assert caplog.text.count("in time") == 2
    released.set()
    assert written.wait(60)
    assert stored() == [("user", ALLERGY), ("assistant", "ok")]


async def test_a_failing_memory_is_logged_without_the_users_words(endpoint, memory, monkeypatch, caplog):
    def fail(space, words, *args, **kwargs):
        raise RuntimeError(f"could not handle {words}")

    monkeypatch.setattr(memory, "recall", fail)
    monkeypatch.setattr(memory, "add", fail)
    async with with_memory(plain(endpoint, openai.AsyncOpenAI), memory, "ana", **PATIENT) as client:
        assert (await client.responses.create(model="m", input=ALLERGY)).output_text == "ok"
    assert [record.getMessage() for record in caplog.records if record.name.startswith("memstream")] == [
        "the chat goes on without memory: RuntimeError",
        "an exchange was not remembered: RuntimeError",
    ]


def test_odd_messages_cost_only_themselves(client, stored, caplog):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    send(client, [user("a\0b"), user([picture]), user("x" * 500_001), user("Short.")])
    assert stored() == [("user", "a b"), ("user", "Short."), ("assistant", "ok")]
    assert "a message was not remembered: LimitExceeded" in caplog.text


def test_other_calls_and_the_original_client_are_left_alone(endpoint, memory, space, stored):
    original = plain(endpoint)
    client = with_memory(original, memory, space)
    endpoint.script = [embeddings([[1.0]]), "ok"]
    assert client.embeddings.create(model="m", input=ALLERGY).data[0].embedding == [1.0]
    send(original, [user(ALLERGY)])
    assert type(client) is openai.OpenAI and stored() == []


@pytest.mark.parametrize("bad", [{"space": ""}, {"timeout": 0}, {"client": "key"}, {"memory": "./data"}])
def test_a_bad_argument_is_refused_by_name_at_the_start(endpoint, memory, bad):
    with pytest.raises(InvalidInput, match=f"^{next(iter(bad))}: "):
        with_memory(**{"client": plain(endpoint), "memory": memory, "space": "ana"} | bad)
