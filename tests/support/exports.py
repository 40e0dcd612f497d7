"""One made-up exchange, in each format that `ingest` reads."""

import io
import json
import zipfile
from datetime import UTC, datetime

TEXTS = ["I bought a kayak yesterday.", "Splendid! Where will you paddle?", "Near Tromsø, with my aunt Zoë."]
TIMES = ["2024-06-15T08:00:00Z", "2024-06-15T08:00:20Z", "2024-06-15T08:01:00Z"]
ROLES = ["user", "assistant", "user"]
_EPOCHS = [1718438400.0, 1718438420.0, 1718438460.0]
_ROWS = list(zip(["k0", "k1", "k2"], ["Ivo", "Assistant", "Ivo"], ROLES, TEXTS, TIMES, strict=True))


def node(parent, role, text, time=None, **more):
    content = {"content_type": "text", "parts": [text]}
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "create_time": time, "content": content} | more,
    }


def chatgpt():
    mapping = {
        "root": {"parent": None, "message": None},
        "prompt": node("root", "system", ""),
        "k0": node("prompt", "user", TEXTS[0], _EPOCHS[0]),
        "abandoned": node("k0", "assistant", "Enjoy the unicycle!", _EPOCHS[0] + 5),
        "call": node("k0", "assistant", "search('kayak')", _EPOCHS[0] + 6, recipient="browser"),
        "k1": node("call", "assistant", TEXTS[1], _EPOCHS[1]),
        "k2": node("k1", "user", TEXTS[2], _EPOCHS[2]),
    }
    return [{"id": "trip", "title": "Kayak", "current_node": "k2", "mapping": mapping}]


def claude():
    thinking = {"type": "thinking", "thinking": "A unicycle?"}
    messages = [
        {
            "uuid": id,
            "sender": "human" if role == "user" else role,
            "text": text,
            "content": [thinking] * (role == "assistant") + [{"type": "text", "text": text}],
            "created_at": time,
        }
        for id, _, role, text, time in _ROWS
    ]
    return [{"uuid": "trip", "name": "Kayak", "created_at": TIMES[0], "chat_messages": messages}]


def openai():
    picture = {"type": "image_url", "image_url": {"url": "data:,"}}
    call = {"id": "1", "type": "function", "function": {"name": "tides", "arguments": "{}"}}
    return {
        "messages": [
            {"role": "system", "content": "You sell unicycles."},
            {"role": "user", "content": [{"type": "text", "text": TEXTS[0]}, picture]},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "low tide"},
            {"role": "assistant", "content": TEXTS[1]},
            {"role": "user", "content": TEXTS[2]},
        ]
    }


def anthropic():
    return {
        "system": "You sell unicycles.",
        "messages": [
            {"role": "user", "content": TEXTS[0]},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "tides", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "low tide"}]},
            {"role": "assistant", "content": [{"type": "text", "text": TEXTS[1]}]},
            {"role": "user", "content": TEXTS[2]},
        ],
    }


def sharegpt():
    said = [{"from": who, "value": text} for who, text in zip(["human", "gpt", "human"], TEXTS, strict=True)]
    return [{"id": "trip", "conversations": [{"from": "system", "value": "You sell unicycles."}, *said]}]


def langchain():
    """As `messages_to_dict` writes them."""
    kinds = ["system", "human", "ai", "human"]
    return [
        {"type": kind, "data": {"content": text, "additional_kwargs": {}, "type": kind, "id": None}}
        for kind, text in zip(kinds, ["You sell unicycles.", *TEXTS], strict=True)
    ]


def gemini():
    return {
        "systemInstruction": {"parts": [{"text": "You sell unicycles."}]},
        "contents": [
            {"parts": [{"text": TEXTS[0]}, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]},
            {"role": "model", "parts": [{"functionCall": {"name": "tides", "args": {}}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "tides", "response": {"now": "low tide"}}}],
            },
            {"role": "model", "parts": [{"text": TEXTS[1]}]},
            {"role": "user", "parts": [{"text": TEXTS[2]}]},
        ],
    }


def responses():
    return [
        {"role": "user", "content": [{"type": "input_text", "text": TEXTS[0]}]},
        {"type": "mcp_list_tools", "server_label": "sea", "tools": [{"name": "tides"}]},
        {"type": "reasoning", "summary": []},
        {"type": "mcp_call", "name": "tides", "server_label": "sea", "arguments": "{}", "output": "low tide"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": TEXTS[1]}]},
        {"role": "user", "content": TEXTS[2]},
    ]


def vercel():
    tool = {"type": "tool-tides", "toolCallId": "1", "state": "output-available", "output": "low tide"}
    before = {"user": [], "assistant": [{"type": "step-start"}, tool]}
    return [
        {
            "id": id,
            "role": role,
            "content": "",
            "parts": [*before[role], {"type": "text", "text": text}],
            "createdAt": time,
        }
        for id, _, role, text, time in _ROWS
    ]


def claude_code_line(role, content, uuid="u", time=TIMES[0], **more):
    line = {"parentUuid": None, "isSidechain": False, "cwd": "/src", "sessionId": "trip", "type": role}
    return line | {"message": {"role": role, "content": content}, "uuid": uuid, "timestamp": time} | more


def claude_code():
    said = [
        claude_code_line(role, [{"type": "text", "text": text}], id, time)
        for id, _, role, text, time in _ROWS
    ]
    call = {"type": "tool_use", "id": "1", "name": "tides", "input": {}}
    return [
        {"type": "summary", "summary": "Unicycles", "leafUuid": "k2"},
        {"type": "queue-operation", "operation": "enqueue", "sessionId": "trip", "content": TEXTS[0]},
        said[0],
        claude_code_line("assistant", [call], "call"),
        claude_code_line(
            "user", [{"type": "tool_result", "tool_use_id": "1", "content": "low tide"}], "result"
        ),
        *said[1:],
        {"type": "a-later-kind", "content": "Unicycles"},
    ]


def codex_item(role, *texts):
    kind = "output_text" if role == "assistant" else "input_text"
    return {"type": "message", "role": role, "content": [{"type": kind, "text": text} for text in texts]}


def codex():
    def line(kind, payload, time=TIMES[0]):
        return {"timestamp": time, "type": kind, "payload": payload}

    said = [line("response_item", codex_item(role, text), time) for _, _, role, text, time in _ROWS]
    context = "<environment_context>\n  <cwd>/src</cwd>\n</environment_context>"
    rules = "# AGENTS.md instructions for /src\n\n<INSTRUCTIONS>\nI sell unicycles.\n</INSTRUCTIONS>"
    return [
        line("session_meta", {"id": "trip", "timestamp": TIMES[0], "source": "cli"}),
        line("response_item", codex_item("developer", "You sell unicycles.")),
        line("response_item", codex_item("user", rules, context)),
        said[0],
        line("event_msg", {"type": "user_message", "message": TEXTS[0]}),
        line("response_item", {"type": "function_call", "name": "tides", "arguments": "{}", "call_id": "1"}),
        line("response_item", {"type": "function_call_output", "call_id": "1", "output": "low tide"}),
        line("response_item", {"type": "ghost_snapshot", "ghost_commit": {}}),
        *said[1:],
        line("compacted", {"message": "The user sells unicycles."}),
    ]


def telegram_message(id, text, sender="Ivo", epoch=_EPOCHS[0], **more):
    local = datetime.fromtimestamp(epoch + 7200, UTC).strftime("%Y-%m-%dT%H:%M:%S")
    message = {"id": id, "type": "message", "date": local, "date_unixtime": str(int(epoch))}
    return message | {"from": sender, "from_id": "user1" if sender == "Ivo" else "user7", "text": text} | more


def telegram():
    senders = ["Ivo", "Paddle Bot", "Ivo"]
    messages = [telegram_message(*row) for row in zip([1, 2, 3], TEXTS, senders, _EPOCHS, strict=True)]
    return {"name": "Paddle Bot", "type": "bot_chat", "id": 7, "messages": messages}


def slack():
    ivo = {"user": "U1", "user_profile": {"real_name": "Ivo"}}
    bot = {"subtype": "bot_message", "bot_id": "B1", "username": "Paddle Bot"}
    return [
        {"type": "message", "ts": f"{epoch:.6f}", "text": text} | sender
        for epoch, text, sender in zip(_EPOCHS, TEXTS, [ivo, bot, ivo], strict=True)
    ]


def native():
    return [
        {"id": id, "conversation": "trip", "speaker": who, "role": role, "text": text, "said_at": time}
        for id, who, role, text, time in _ROWS
    ]


def table(separator=","):
    rows = [
        ("id", "speaker", "text", "said_at"),
        *((id, who, f'"{text}"', time) for id, who, _, text, time in _ROWS),
    ]
    return "".join(separator.join(row) + "\n" for row in rows)


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return buffer.getvalue()


FILES = {
    **{
        f"{make.__name__}.json": json.dumps(make(), ensure_ascii=False, indent=1)
        for make in (chatgpt, claude, openai, anthropic, sharegpt, native)
    },
    "native.jsonl": lines(native()),
    "table.csv": table(),
    "table.tsv": table("\t"),
}
# These are only read by the tests: loading them too would show nothing more.
MORE_FILES = {
    **{
        f"{make.__name__}.json": json.dumps(make(), ensure_ascii=False, indent=1)
        for make in (langchain, gemini, responses, vercel, telegram, slack)
    },
    "claude_code.jsonl": lines(claude_code()),
    "codex.jsonl": lines(codex()),
}
UNTIMED = {f"{make.__name__}.json" for make in (openai, anthropic, sharegpt, langchain, gemini, responses)}


def mem0_memory(**more):
    memory = {"id": "1", "memory": "Keeps bees.", "hash": "0f", "metadata": {"source": "chat"}}
    return memory | {"created_at": TIMES[0], "updated_at": None, "user_id": "ivo"} | more


def zep_edge(**more):
    edge = {"uuid": "1", "name": "KEEPS", "fact": "Keeps bees.", "attributes": {"source": "chat"}}
    times = {
        "created_at": "2025-01-01T00:00:00Z",
        "valid_at": TIMES[0],
        "invalid_at": None,
        "expired_at": None,
    }
    return edge | times | more


def _hindsight_bank(user, text):
    memory = {"id": "1", "text": text, "fact_type": "world", "date": "2020-01-01", "mentioned_at": TIMES[0]}
    return {
        "items": [memory | {"state": "valid", "metadata": {"source": "chat"}}],
        "total": 1,
        "bank_id": user,
    }


def _langgraph_item(user, text):
    item = {"namespace": ["memories", user], "key": "1", "value": {"memory": text, "source": "chat"}}
    return item | {"created_at": "2020-01-01T00:00:00Z", "updated_at": TIMES[0], "score": None}


_MEMORIES = {"ivo": "Keeps bees.", "zoe": "Restores clocks."}
LISTINGS = {
    "mem0": {"results": [mem0_memory(user_id=user, memory=text) for user, text in _MEMORIES.items()]},
    "zep": [{"user_id": user, "edges": [zep_edge(fact=text)]} for user, text in _MEMORIES.items()],
    "hindsight": [_hindsight_bank(*pair) for pair in _MEMORIES.items()],
    "langgraph": {"items": [_langgraph_item(*pair) for pair in _MEMORIES.items()]},
}
