"""A chat service as people write one, for uvicorn to run in several workers on one data folder."""

import os
from contextlib import asynccontextmanager

from fastapi import FastAPI

from memstream import AsyncMemory


@asynccontextmanager
async def lifespan(app):
    async with AsyncMemory.open(share=True) as app.state.memory:
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/say/{number}")
async def say(number: int):
    memory = app.state.memory
    receipt = await memory.add("ana", [f"Note number {number}."])
    stored = await memory.turns("ana", receipt.turn_ids, after=receipt)
    return {"worker": os.getpid(), "texts": [turn.text for turn in stored]}
