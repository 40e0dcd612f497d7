import pytest
from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    RunConfig,
    Runner,
    SQLiteSession,
    handoff,
)
from openai import AsyncOpenAI

from memstream.integrations.openai_agents import MemoryHooks, memory_tools
from tests.support.endpoint import tool_call

ALLERGY, QUESTION = "I am allergic to sesame.", "Am I allergic to anything?"


@pytest.fixture
async def client(endpoint):
    async with AsyncOpenAI(base_url=endpoint.url, api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture
def agent(client):
    return Agent("assistant", instructions="Be brief.", model=OpenAIChatCompletionsModel("m", client))


@pytest.fixture
def remembering(memory, space):
    """The arguments that give a run its memory. The space comes with the run's context."""
    hooks = MemoryHooks(memory, lambda context: context["space"], timeout=120)
    config = RunConfig(call_model_input_filter=hooks.recall, tracing_disabled=True)
    return {"hooks": hooks, "run_config": config, "context": {"space": space}}


async def test_runs_in_a_session_recall_and_keep_each_exchange_once(
    agent, remembering, endpoint, tell, stored
):
    tell(ALLERGY)
    session, said = SQLiteSession("one"), [QUESTION, "yes", "yes", "yes"]
    for text in said:
        await Runner.run(agent, text, session=session, **remembering)
    assert ALLERGY in endpoint.requests[0].last
    assert ALLERGY not in str(await session.get_items())
    assert stored()[1:] == [turn for text in said for turn in [("user", text), ("assistant", "ok")]]


async def test_a_streamed_run_on_history_that_the_server_holds_loses_no_repeat(client, remembering, stored):
    agent, last = Agent("assistant", model=OpenAIResponsesModel("m", client)), None
    for _ in range(2):
        run = Runner.run_streamed(agent, "yes", previous_response_id=last, **remembering)
        assert [event async for event in run.stream_events()]
        last = run.last_response_id
    assert stored() == [("user", "yes"), ("assistant", "ok")] * 2


async def test_a_handoff_that_drops_the_history_loses_no_message(agent, remembering, endpoint, stored):
    forgetful = handoff(agent.clone(name="cook"), input_filter=lambda data: data.clone(input_history=()))
    endpoint.script = [tool_call("transfer_to_cook"), "No tahini, then."]
    await Runner.run(agent.clone(handoffs=[forgetful]), ALLERGY, **remembering)
    assert stored() == [("user", ALLERGY), ("assistant", "No tahini, then.")]


async def test_a_run_goes_on_when_memory_fails(agent, remembering, memory, monkeypatch, caplog):
    monkeypatch.setattr(memory, "recall", lambda *args, **kwargs: 1 / 0)
    monkeypatch.setattr(memory, "add", lambda *args, **kwargs: 1 / 0)
    assert (await Runner.run(agent, ALLERGY, **remembering)).final_output == "ok"
    assert caplog.text.count("ZeroDivisionError") == 2


async def test_an_agent_remembers_and_recalls_through_its_tools(agent, endpoint, memory, space, stored):
    endpoint.script = [
        tool_call("remember", text=ALLERGY),
        tool_call("recall", question="allergies"),
        lambda request: request.last,
    ]
    agent.tools = memory_tools(memory, space)
    result = await Runner.run(agent, "Note my allergy.", run_config=RunConfig(tracing_disabled=True))
    assert result.final_output.startswith("<memory>") and ALLERGY in result.final_output
    offered = [tool["function"]["parameters"]["properties"] for tool in endpoint.requests[0].body["tools"]]
    assert [list(properties) for properties in offered] == [["question"], ["text"]]
    assert stored() == [("user", ALLERGY)]
