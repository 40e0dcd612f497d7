"""`memstream demo`."""

import json as json_module
import sys
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel

from memstream.cli.display import describe, section, show, show_notes
from memstream.cli.options import Config, Json, print_json
from memstream.core.results import Answer, Erasure

_QUESTIONS = (
    "Where does Ana live?",
    "When did Ana buy the cello?",
    "What is Ana's cat called?",
    "Which car does Ana's sister drive?",
    "What is Ana allergic to?",
)
_TO_FORGET = "t5"  # it answers the last question
_DOWNLOADS = (
    "With the default settings, the first run downloads these from Hugging Face:\n"
    "  all-MiniLM-L6-v2, the embedder (23 MB)\n"
    "  ms-marco-MiniLM-L6-v2, the reranker (91 MB)\n"
    "  flan-t5-base, the reader (990 MB)"
)
_FIRST_RUN_SECONDS = 3600  # a question may wait for those downloads


class Transcript(BaseModel):
    answers: dict[str, Answer]
    erasure: Erasure
    after_erasure: Answer


def demo(
    space: Annotated[str, typer.Option(help="The space to fill.")] = "demo",
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the memory here. Unset, a temporary folder.")
    ] = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Remember a short conversation, answer questions about it, and erase one turn."""
    from memstream import Memory

    def say(*lines: str) -> None:
        if not json:
            show(*lines)
            sys.stdout.flush()

    def ask(question: str) -> Answer:
        answer = memory.ask(space, question, timeout=_FIRST_RUN_SECONDS)
        say("", f"Q: {question}", f"A: {answer.text}", *(f"   {describe(e)}" for e in answer.evidence))
        return answer

    print(_DOWNLOADS, "", sep="\n", file=sys.stderr)
    lines = files("memstream.cli").joinpath("demo.jsonl").read_text("utf-8").splitlines()
    turns = [json_module.loads(line) for line in lines]
    with (
        tempfile.TemporaryDirectory(prefix="memstream-demo-") as scratch,
        Memory.open(data or scratch, config=config, share=data is not None) as memory,
    ):
        say(*(f"[{t['id']}] {t['said_at'][:10]} {t['speaker']}: {t['text']}" for t in turns))
        memory.add(space, turns)
        memory.flush(space)
        answers = {question: ask(question) for question in _QUESTIONS}
        erasure = memory.forget(space, turn_ids=[_TO_FORGET])
        say("", f"Erased {_TO_FORGET}, and everything that was made from it.")
        after_erasure = ask(_QUESTIONS[-1])
        profiles = memory.profile(space)
    if json:
        print_json(Transcript(answers=answers, erasure=erasure, after_erasure=after_erasure))
        return
    say("")
    for profile in profiles:
        for conflict in profile.conflicts:
            section(
                f"How {profile.participant}'s {conflict.attribute} changed", map(describe, conflict.facts)
            )
    show_notes(dict.fromkeys(note for answer in answers.values() for note in answer.notes))
