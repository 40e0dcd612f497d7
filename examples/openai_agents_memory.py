"""An agent of the OpenAI Agents SDK that recalls before each run, and keeps each exchange.

python examples/openai_agents_memory.py ana "I am allergic to sesame."
"""

import asyncio
import os
import sys

from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner
from openai import AsyncOpenAI

from memstream import AsyncMemory, Settings
from memstream.integrations.openai_agents import MemoryHooks


async def main(space: str, message: str) -> None:
    async with AsyncMemory.from_settings(Settings.load()) as memory, AsyncOpenAI() as openai:
        await memory.recall(space, "warm up")  # loads the embedder, as a service would at its start
        agent = Agent("assistant", model=OpenAIChatCompletionsModel(os.environ["OPENAI_MODEL"], openai))
        hooks = MemoryHooks(memory, space)
        # A trace would carry remembered text to OpenAI.
        config = RunConfig(call_model_input_filter=hooks.recall, tracing_disabled=True)
        result = await Runner.run(agent, message, hooks=hooks, run_config=config)
        print(result.final_output)
        await memory.flush(space)  # a service that keeps running has no need of this


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
