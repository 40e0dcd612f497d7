"""Every route, called with another tenant's key and with all that the other tenant's replies hold."""

from base64 import b64encode

from tests.support.http import route_names


def calls(acme):
    turn = {
        "id": "t1",
        "conversation": "c",
        "speaker": "Ivo",
        "text": "I work at Clockwise, restoring clocks.",
    }
    receipt = acme("add", space="shared", turns=[turn, turn | {"conversation": "clocks"}])
    acme("add", space="clocks", turns=[{"id": "t2", "text": "More clocks."}])
    erasure = acme("forget", space="clocks", turn_ids=["t2"])
    acme("flush", space="shared")
    fact_id = acme("memories", space="shared")["items"][0]["id"]
    bodies = [
        ("recall", {"question": "Where does Ivo work?", "after": receipt, "signals": True}),
        ("ask", {"question": "Where does Ivo work?"}),
        ("chat", {"message": "Where does Ivo work?"}),
        ("wait", {"receipt": receipt}),
        ("wait", {"receipt": erasure | {"done": False, "turns": 0}, "timeout": 0.3}),
        ("status", {}),
        ("status", {"space": None}),
        ("turns", {"ids": ["t1"]}),
        ("profile", {}),
        ("profile_text", {}),
        *(("memories", {"kind": kind}) for kind in ("fact", "episode", "scene", "turn")),
        ("history", {"fact_id": fact_id}),
        ("explain", {"id": fact_id}),
        ("explain", {"id": "t1"}),
        ("export", {}),
        ("pin", {"fact_id": fact_id}),
        ("unpin", {"fact_id": fact_id}),
        ("confirm_replacement", {"fact_id": fact_id}),
        ("reject_replacement", {"fact_id": fact_id}),
        ("recall", {"question": "Where does Ivo work?", "space": ["shared", "other"]}),
        ("forget", {"where": {"speaker": "Ivo"}, "dry_run": True}),
        ("ingest", {"name": "a.jsonl", "content": b64encode(b'{"id": "t1", "text": "Hi."}').decode()}),
        ("correct", {"fact_id": fact_id, "text": "Ivo works at Hive."}),
        ("retract", {"fact_id": fact_id}),
        ("add", {"turns": [turn | {"text": "I keep bees."}]}),
        ("add_fact", {"text": "I keep hens.", "turn_id": "w1", "said_at": "2025-01-01", "pin": True}),
        ("flush", {}),
        ("forget", {"turn_ids": ["t1"]}),
        ("forget", {"conversation": "c"}),
        ("forget", {"everything": True}),
        ("forget", {"space": None, "everything": True}),
    ]
    in_no_space = [("spaces", {}), ("upload_options", {})]
    assert {route for route, _ in bodies + in_no_space} == set(route_names())
    return in_no_space + [(route, {"space": "shared"} | body) for route, body in bodies]


def test_no_route_shows_or_changes_another_tenants_memory(acme, rival):
    attempts = calls(acme)
    rival("add", space="shared", turns=[{"speaker": "Ivo", "text": "I work at Hive."}])
    before = acme("export", space="shared")

    for route, body in attempts:
        assert rival.refusal(route, tenant="acme", **body) == (403, "forbidden")
        response = rival.send_to(route, **body)
        assert "clock" not in response.text.lower(), route
        assert response.status_code != 500, route
        if route == "wait":
            assert response.status_code != 409 and not response.json().get("turns")

    assert acme("export", space="shared") == before
    assert "Clockwise" in str(before)
