import inspect

import pytest
from fastapi.routing import APIRoute

from memstream import AsyncMemory
from memstream.http.routes import router
from tests.support import exports

MOVES = [
    {"id": "m1", "speaker": "Ivo", "text": "I live in Bergen.", "said_at": "2024-01-01T10:00:00+01:00"},
    {"id": "m2", "speaker": "Ivo", "text": "I have moved to Ghent.", "said_at": "2024-06-01T10:00:00+02:00"},
]


def test_every_method_of_the_api_is_a_route_with_the_same_arguments():
    methods = {name for name in dir(AsyncMemory) if not name.startswith("_")}
    methods -= {"open", "connect", "from_settings", "close", "settings"}
    routes = {route.name: route for route in router.routes if isinstance(route, APIRoute)}

    assert routes.keys() == methods
    for name, route in routes.items():
        arguments = set(inspect.signature(getattr(AsyncMemory, name)).parameters) - {"self", "options"}
        assert arguments <= route.endpoint.__annotations__["body"].model_fields.keys(), name


def test_write_is_read_back_with_its_receipt(acme):
    receipt = acme("add", space="a/b ü?", turns=exports.openai()["messages"])
    found = acme("recall", space="a/b ü?", question="What did I buy?", after=receipt, k=3)

    assert {hit["text"] for hit in found["evidence"]} <= set(exports.TEXTS)
    assert "kayak" in found["context"]
    assert acme("wait", space="a/b ü?", receipt=receipt) == {}
    turns = acme("turns", space="a/b ü?", ids=receipt["turn_ids"])["turns"]
    assert [turn["text"] for turn in turns] == exports.TEXTS


def test_fact_can_be_followed_corrected_retracted_and_erased(acme):
    acme("add", space="life", turns=MOVES)
    acme("flush", space="life")
    (home,) = acme("profile", space="life")["profiles"][0]["traits"]

    assert "Ghent" in acme("ask", space="life", question="Where has Ivo moved to?")["text"]
    assert len(acme("history", space="life", fact_id=home["id"])["facts"]) == 2
    assert acme("explain", space="life", id=home["id"])["turns"][0]["said_at"] == MOVES[1]["said_at"]
    corrected = acme("correct", space="life", fact_id=home["id"], text="Ivo lives in Bruges.")
    acme("retract", space="life", fact_id=corrected["id"])
    statuses = {fact["id"]: fact["status"] for fact in acme("memories", space="life")["items"]}
    assert statuses[corrected["id"]] == "retracted"

    erasure = acme("forget", space="life", turn_ids=["m1"], wait=False)
    assert acme("wait", space="life", receipt=erasure)["turns"] == 1
    assert [turn["turn_id"] for turn in acme("export", space="life")["turns"]] == ["m2"]


def test_fact_is_written_pinned_and_shown_as_text(acme):
    fact = acme("add_fact", space="pins", text="Answer briefly.", said_at="2024-01-01T10:00:00+01:00")
    assert acme("pin", space="pins", fact_id=fact["id"]) == fact | {"pinned": True}
    assert acme("profile_text", space="pins")["text"] == "[2024-01-01 10:00, fact] Answer briefly."
    assert acme("profile_text", space="pins", max_tokens=5)["left_out"] == 1
    assert acme("unpin", space="pins", fact_id=fact["id"]) == fact
    acme("retract", space="pins", fact_id=fact["id"])
    assert acme.send_to("pin", space="pins", fact_id=fact["id"]).status_code == 400


def test_refused_turn_is_named(acme):
    turns = [{"id": "x", "conversation": name, "text": f"Said in {name}."} for name in ("one", "two")]
    response = acme.send_to("wait", space="twice", receipt=acme("add", space="twice", turns=turns))

    assert response.status_code == 409
    assert list(response.json()["error"]["refused"]) == ["x"]


@pytest.mark.parametrize(
    ("route", "body", "status", "code", "named"),
    [
        ("recall", {"space": "s"}, 400, "invalid_input", "question"),
        ("recall", {"space": "s", "question": "q", "top_k": 3}, 400, "invalid_input", "top_k"),
        ("recall", {"space": "s", "question": "q", "k": 10**6}, 400, "limit_exceeded", "k"),
        ("add", {"space": "s", "turns": ["fine", {"text": ""}]}, 400, "invalid_input", "item 2"),
        ("forget", {"space": "s"}, 400, "invalid_input", "exactly one"),
        ("forget", {"everything": True}, 400, "invalid_input", "space"),
        ("history", {"space": "s", "fact_id": "none"}, 404, "not_found", "none"),
        ("remember", {}, 404, "not_found", "openapi.json"),
    ],
)
def test_refusal_has_a_stable_code_and_names_its_cause(acme, route, body, status, code, named):
    response = acme.send_to(route, **body)
    error = response.json()["error"]

    assert (response.status_code, error["code"]) == (status, code)
    assert named in error["message"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b'{"space": ',
        b'{"space": "\xe9"}',
        b'{"space": "\\ud83d", "turns": []}',
        b'{"\\ud83d": 1}',
        b'{"space": "s", "turns": [{"text": "a", "metadata": {"x": NaN}}]}',
        b"[" * 100_000,
    ],
    ids=lambda body: repr(body[:20]),
)
def test_broken_json_is_invalid_input(acme, body):
    response = acme.post("/v1/add", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.json()["error"]["code"]) == (400, "invalid_input")


def test_crash_shows_neither_its_message_nor_its_frames(acme, monkeypatch):
    async def crash(*_, **__):
        raise KeyError("Bergen")

    monkeypatch.setattr(AsyncMemory, "status", crash)
    response = acme.send_to("status")

    assert (response.status_code, response.json()["error"]["code"]) == (500, "internal")
    assert "Bergen" not in response.text
