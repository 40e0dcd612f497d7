"""`memstream mcp` as a child process, through the official client."""

import asyncio

from tests.support.mcp import call, on_stdio, refusal


async def test_model_remembers_recalls_asks_and_forgets_and_is_told_why_a_call_is_refused(tmp_path):
    async with on_stdio(tmp_path, "--space", "ivo") as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools.keys() == set(
            "remember recall ask forget profile add_fact pin unpin correct retract".split()
        )
        assert not any(
            {"space", "tenant"} & tool.input_schema["properties"].keys() for tool in tools.values()
        )
        assert [name for name, tool in tools.items() if tool.annotations.destructive_hint] == ["forget"]

        kept = await call(client, "remember", text="My boat is called Skarv.", said_at="2024-06-15T08:00:00Z")
        await call(client, "remember", text="I cannot eat walnuts.", speaker="Ivo")
        found = await call(client, "recall", question="What is the boat called?", k=1)
        assert found["turns"] == [
            {
                "turn_id": kept["turn_id"],
                "role": "user",
                "kind": "turn",
                "speaker": None,
                "said_at": "2024-06-15T08:00:00Z",
                "text": "My boat is called Skarv.",
                "marks": [],
            }
        ]
        assert "Skarv" in (await call(client, "ask", question="What is my boat called?"))["answer"]

        assert (await call(client, "forget", turn_ids=[kept["turn_id"]]))["turns"] == 1
        assert "Skarv" not in str(await call(client, "recall", question="What is the boat called?"))

        fact = await call(client, "add_fact", text="Answer in Norwegian.", pin=True)
        profile = await call(client, "profile")
        assert profile["text"].splitlines()[0].endswith("Answer in Norwegian.")
        assert profile["fact_ids"][:1] == profile["pinned_ids"] == [fact["fact_id"]]
        found = await call(client, "recall", question="Which language should answers be in?")
        assert found["facts"][found["fact_ids"].index(fact["fact_id"])] == fact["text"]
        assert await call(client, "unpin", fact_id=fact["fact_id"]) == fact | {"pinned": False}
        assert await call(client, "pin", fact_id=fact["fact_id"]) == fact

        for tool, arguments, cause in [
            ("pin", {"fact_id": "nope"}, "no fact 'nope'"),
            ("correct", {"fact_id": "nope", "text": "I row."}, "no fact 'nope'"),
            ("remember", {"text": " "}, "text: is empty"),
            ("remember", {"text": "Hello.", "said_at": "soon"}, "ISO 8601"),
            ("recall", {"question": "boat", "k": 0}, "k: "),
            ("forget", {"turn_ids": []}, "turn_ids"),
        ]:
            assert cause in await refusal(client, tool, **arguments)


async def test_clients_share_a_folder_and_one_goes_on_when_its_owner_ends(tmp_path):
    opened, done = asyncio.Event(), asyncio.Event()

    async def first_window():
        async with on_stdio(tmp_path) as client:
            opened.set()
            await call(client, "add_fact", text="My boat is called Skarv.", pin=True)
            await done.wait()
            return await call(client, "recall", question="Who keeps bees?")

    async with asyncio.TaskGroup() as windows:
        first = windows.create_task(first_window())
        await opened.wait()
        async with on_stdio(tmp_path) as second:
            await call(second, "remember", text="My neighbour Odo keeps bees.")
            done.set()
            assert "Odo" in (await first)["turns"][0]["text"]
            assert "Skarv" in (await call(second, "profile"))["instructions"][0]
