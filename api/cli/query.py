"""`memstream recall` and `memstream ask`."""

from typing import Annotated, Any, Literal

import typer

from memstream.cli.display import describe, section, show, show_answer, show_notes
from memstream.cli.options import (
    Config,
    Data,
    Json,
    Space,
    Tenant,
    Where,
    open_memory,
    print_json,
    read_where,
)
from memstream.core.inputs import Effort

Question = Annotated[str, typer.Argument(metavar="QUESTION")]
K = Annotated[int, typer.Option("-k", "--k", help="The most turns to use.")]
HowHard = Annotated[Effort, typer.Option("--effort", help="Thorough adds a cross-encoder and second hops.")]
MaxTokens = Annotated[int | None, typer.Option(help="A budget for the context.")]
AsOf = Annotated[str | None, typer.Option(metavar="TIME", help="Use only what had been said by then.")]
Now = Annotated[
    str | None, typer.Option(metavar="TIME", help="When it is asked, for words like 'yesterday'.")
]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="TURN_ID", help="A turn to leave out. Repeatable.")
]
Floor = Annotated[float | None, typer.Option("--min-relevance", help="Drop hits under this, from 0 to 1.")]
Conditions = Annotated[Literal["rules", "model"], typer.Option(help="What reads the question's frame.")]
Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", help="Reply with what there is by then.")]


def recall(
    question: Question,
    space: Annotated[
        list[str] | None, typer.Option(help="Whose memory. Repeat it to search several.")
    ] = None,
    k: K = 10,
    effort: HowHard = "fast",
    max_tokens: MaxTokens = None,
    as_of: AsOf = None,
    now: Now = None,
    where: Where = None,
    exclude: Exclude = None,
    min_relevance: Floor = None,
    conditions: Conditions = "rules",
    standing: Annotated[bool, typer.Option(help="Add the facts that a reply must respect.")] = True,
    signals: Annotated[bool, typer.Option("--signals", help="Show what made each score.")] = False,
    timeout: Timeout = None,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Find the turns and facts that bear on a question."""
    arguments = _arguments(locals())
    arguments["space"] = space if space and len(space) > 1 else (space or ["default"])[0]
    with open_memory(data, config) as memory:
        found = memory.recall(**arguments)
    if json:
        print_json(found)
        return
    for item in found.evidence:
        show(f"{item.score:6.2f}  {f'({item.space}) ' if item.space else ''}{describe(item)}")
        if item.signals:
            show(" " * 8 + ", ".join(f"{name} {share:+.2f}" for name, share in item.signals.items()))
    section("Facts", map(describe, found.facts))
    show_notes(found.notes or ([] if found.evidence else ["nothing was found"]))


def ask(
    question: Question,
    space: Space = "default",
    k: K = 10,
    effort: HowHard = "thorough",
    max_tokens: MaxTokens = None,
    as_of: AsOf = None,
    now: Now = None,
    where: Where = None,
    exclude: Exclude = None,
    min_relevance: Floor = None,
    conditions: Conditions = "rules",
    timeout: Timeout = None,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Answer a question, and cite the turns that support the answer."""
    arguments = _arguments(locals())
    with open_memory(data, config) as memory:
        answer = memory.ask(**arguments)
    (print_json if json else show_answer)(answer)


def _arguments(options: dict[str, Any]) -> dict[str, Any]:
    arguments = {name: value for name, value in options.items() if name not in ("data", "config", "json")}
    return arguments | {"where": read_where(arguments["where"])}
