"""One made-up exchange, in each format that `ingest` reads."""

import json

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


FILES = {
    **{
        f"{make.__name__}.json": json.dumps(make(), ensure_ascii=False, indent=1)
        for make in (chatgpt, claude, openai, anthropic, sharegpt, native)
    },
    "native.jsonl": lines(native()),
    "table.csv": table(),
    "table.tsv": table("\t"),
}
UNTIMED = {"openai.json", "anthropic.json", "sharegpt.json"}
