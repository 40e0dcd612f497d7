"""Adds memory to an existing chat service, without letting it hold a reply up.

python examples/chat_service.py ana "I moved to Porto last week."
"""

import argparse
import asyncio
import os

from openai import AsyncOpenAI

from memstream import AsyncMemory, Settings
from memstream.integrations.openai import with_memory


async def main(user: str, message: str, budget: float) -> None:
    async with AsyncMemory.from_settings(Settings.load()) as memory, AsyncOpenAI() as openai:
        await memory.recall(user, "warm up")  # loads the embedder, as a service would at its start

        # A service does this for each request, with that request's user.
        client = with_memory(openai, memory, user, timeout=budget)
        stream = await client.chat.completions.create(
            model=os.environ["OPENAI_MODEL"], messages=[{"role": "user", "content": message}], stream=True
        )
        async for chunk in stream:
            for choice in chunk.choices:
                print(choice.delta.content or "", end="", flush=True)
        print()

        await memory.flush(user)  # a service that keeps running has no need of this


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("user")
    parser.add_argument("message")
    parser.add_argument("--budget", type=float, default=0.5, help="seconds that a reply may wait for memory")
    asyncio.run(main(**vars(parser.parse_args())))
