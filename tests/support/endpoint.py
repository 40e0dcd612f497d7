"""A scripted OpenAI-compatible endpoint on loopback. It injects faults, and is no evidence of quality.

    with Endpoint(lambda request: {"facts": []}) as endpoint:
        settings = Settings(models=endpoint.settings())

A script is a reply, a list of replies (served in turn, the last one for ever), or a function from a
Request to a reply. A reply is a string, a dict (sent as JSON text) or a Reply. It speaks Chat
Completions and the Responses API, and streams a word at a time when asked to.
"""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    body: dict
    headers: dict
    target: str = ""  # a path, or a whole URL when the endpoint is used as a proxy

    @property
    def messages(self):
        given = self.body["messages"] if "messages" in self.body else self.body["input"]
        return [{"role": "user", "content": given}] if isinstance(given, str) else given

    @property
    def prompt(self):
        return "\n".join(str(message.get("content") or "") for message in self.messages)

    @property
    def last(self):
        return self.messages[-1]["content"]

    @property
    def schema(self):
        """The name of the reply model that was asked for."""
        return self.body.get("response_format", {}).get("json_schema", {}).get("name")


@dataclass
class Reply:
    content: str | dict | None = None
    finish_reason: str = "stop"
    message: dict = field(default_factory=dict)  # more fields, such as refusal or tool_calls
    usage: dict = field(default_factory=dict)  # in place of the counts of words
    status: int = 200
    body: dict | bytes | None = None  # sent in place of a completion
    headers: dict = field(default_factory=lambda: {"Retry-After-Ms": "1"})
    hold: threading.Event | None = None  # nothing is sent until it is set, or the endpoint closes
    breaks_after: int | None = None  # a stream ends in an error after this many events


def error(status, message="scripted failure", **more):
    return Reply(status=status, body={"error": {"message": message}}, **more)


def refusal():
    return Reply(message={"refusal": "I cannot help with that."})


def cut_short(content):
    text = content if isinstance(content, str) else json.dumps(content)
    return Reply(text[: len(text) * 2 // 3], finish_reason="length")


def hang():
    return Reply(hold=threading.Event())


def embeddings(vectors):
    return Reply(body={"data": [{"index": row, "embedding": vector} for row, vector in enumerate(vectors)]})


def tool_call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    calls = [{"id": f"call_{name}", "type": "function", "function": function}]
    return Reply(finish_reason="tool_calls", message={"tool_calls": calls})


class Endpoint:
    def __init__(self, script="ok"):
        self.script = script
        self.requests = []
        self.most_at_once = 0
        self._in_flight = 0
        self._changed = threading.Condition()
        self._closed = False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed = True
        self._server.shutdown()
        self._server.server_close()

    def settings(self, **more):
        """The `models` section that points every role here."""
        return {"model": "scripted", "base_url": self.url, "retries": 0, "cooldown_seconds": 0} | more

    def wait_for(self, count, timeout=60):
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.requests) >= count, timeout), "no request came"

    def answer(self, request):
        with self._changed:
            self.requests.append(request)
            self._in_flight += 1
            self.most_at_once = max(self.most_at_once, self._in_flight)
            self._changed.notify_all()
            reply = self.script
            if isinstance(reply, list):
                reply = reply.pop(0) if len(reply) > 1 else reply[0]
        try:
            reply = reply(request) if callable(reply) else reply
            reply = reply if isinstance(reply, Reply) else Reply(reply)
            while reply.hold and not reply.hold.wait(0.05) and not self._closed:
                pass
            return reply
        finally:
            with self._changed:
                self._in_flight -= 1


def _completion(request, reply):
    content = json.dumps(reply.content) if isinstance(reply.content, dict) else reply.content
    message = {"role": "assistant", "content": content} | reply.message
    prompt, completion = len(request.prompt.split()), len((content or "").split())
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
        }
        | reply.usage,
    }


def _chunks(completion):
    (choice,) = completion["choices"]
    deltas = [{"role": "assistant"}, *({"content": word} for word in _words(choice["message"]["content"]))]
    deltas += [{"tool_calls": [call | {"index": 0}]} for call in choice["message"].get("tool_calls", ())]
    frame = completion | {"object": "chat.completion.chunk", "usage": None}
    chunks = [frame | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    last = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    return [*chunks, frame | {"choices": [last]}, frame | {"choices": [], "usage": completion["usage"]}]


def _response(completion, number):
    """The same reply in the shape of the Responses API."""
    message = completion["choices"][0]["message"]
    output = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls", ())
    ]
    if message["content"]:
        content = [{"type": "output_text", "text": message["content"], "annotations": []}]
        said = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
        output.append(said | {"status": "completed"})
    fields = {"id": f"resp_{number}", "object": "response", "created_at": 0, "model": completion["model"]}
    return fields | {"status": "completed", "output": output, "tools": [], "tool_choice": "auto"}


def _response_events(response):
    events = [{"type": "response.created", "response": response | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(response["output"]):
        at = {"output_index": index, "content_index": 0, "item_id": item.get("id")}
        events.append(at | {"type": "response.output_item.added", "item": item | {"content": []}})
        for part in item.get("content", ()):
            events.append(at | {"type": "response.content_part.added", "part": part | {"text": ""}})
            delta = at | {"type": "response.output_text.delta", "logprobs": []}
            events += [delta | {"delta": word} for word in _words(part["text"])]
    events.append({"type": "response.completed", "response": response})
    return [event | {"sequence_number": number} for number, event in enumerate(events)]


def _words(text):
    return re.findall(r"\s*\S+", text or "")


def _encoded(request, reply, number):
    """The body of the reply, and its media type."""
    payload, as_events = reply.body, _chunks
    if payload is None:
        payload = _completion(request, reply)
        if request.target.endswith("/responses"):
            payload, as_events = _response(payload, number), _response_events
        if request.body.get("stream"):
            events = as_events(payload)
            if reply.breaks_after is not None:
                events = [*events[: reply.breaks_after], {"error": {"message": "scripted failure"}}]
            lines = [*map(json.dumps, events), "[DONE]"]
            return "".join(f"data: {line}\n\n" for line in lines).encode(), "text/event-stream"
    return payload if isinstance(payload, bytes) else json.dumps(payload).encode(), "application/json"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(body, {name.lower(): value for name, value in self.headers.items()}, self.path)
        reply = self.server.endpoint.answer(request)
        data, media_type = _encoded(request, reply, len(self.server.endpoint.requests))
        try:
            self.send_response(reply.status)
            self.send_header("Content-Type", media_type)
            self.send_header("Content-Length", str(len(data)))
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # the client gave up, as a test of timeouts means it to

    def log_message(self, *_):
        pass
