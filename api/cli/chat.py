"""`memstream chat`: a conversation in the terminal."""

import contextlib
import sys
from collections import deque
from collections.abc import Iterator
from typing import Annotated

import typer

from memstream.cli.options import Config, Data, Json, Space, Tenant, open_memory, plain, print_json

_HISTORY = 20  # messages that the model sees again. Older ones reach it through memory


def chat(
    message: Annotated[
        str | None, typer.Argument(help="One message. Unset, each line of standard input, until it ends.")
    ] = None,
    speaker: Annotated[str | None, typer.Option(help="The name to file your messages under.")] = None,
    conversation: Annotated[str | None, typer.Option(help="Unset, a new one.")] = None,
    auto_save: Annotated[
        bool, typer.Option(help="Save every message. Without it, only those that the model chooses.")
    ] = True,
    space: Space = "default",
    data: Data = None,
    config: Config = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Talk to a model that stores and queries memory."""
    from memstream import InvalidInput, ModelError
    from memstream.core.ids import new_id

    interactive = message is None and sys.stdin.isatty()
    conversation = conversation or f"chat-{new_id()[:12]}"
    history: deque[dict[str, str]] = deque(maxlen=_HISTORY)
    noted: set[str] = set()
    with open_memory(data, config) as memory:
        for line in _lines(interactive) if message is None else [message]:
            try:
                reply = memory.chat(
                    space,
                    line,
                    history=list(history),
                    conversation=conversation,
                    speaker=speaker,
                    auto_save=auto_save,
                    tenant=tenant,
                )
            except (ModelError, InvalidInput) as error:
                if not interactive:
                    raise
                print(plain(str(error)), file=sys.stderr)
                continue
            history += [{"role": "user", "content": line}, {"role": "assistant", "content": reply.text}]
            if as_json:
                print_json(reply)
                continue
            print(plain(reply.text), flush=True)
            for note in set(reply.notes) - noted:
                print(f"note: {note}", file=sys.stderr)
            noted.update(reply.notes)


def _lines(interactive: bool) -> Iterator[str]:
    if interactive:
        with contextlib.suppress(ImportError):  # Windows has no readline
            import readline  # noqa: F401  (gives `input` line editing)
        print("Ctrl-D ends the conversation.", file=sys.stderr)
    while True:
        try:
            line = input("> " if interactive else "").strip()
        except EOFError:
            return
        if line:
            yield line
