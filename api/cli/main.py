"""`memstream`. Only the command that is run is imported, so that help comes at once."""

import importlib
import io
import os
import sys

# Each command's module and name under `memstream.cli`, and what it does.
COMMANDS = {
    "demo": ("demo.demo", "Remember a short conversation, and answer questions about it."),
    "ingest": ("ingest.ingest", "Remember chats, tables and documents from files."),
    "recall": ("query.recall", "Find the turns and facts that bear on a question."),
    "ask": ("query.ask", "Answer a question, with its evidence."),
    "chat": ("chat.chat", "Talk to a model that uses this memory."),
    "status": ("show.status", "Show counts, backlog and failures."),
    "spaces": ("show.spaces", "List a tenant's spaces, with counts and last activity."),
    "profile": ("show.profile", "Show each participant's traits, states and conflicts."),
    "profile-text": ("show.profile_text", "Print what holds now, as lines for a system prompt."),
    "memories": ("show.memories", "List facts, episodes, scenes or turns."),
    "history": ("show.history", "Show how a fact changed."),
    "explain": ("show.explain", "Follow a turn to what was made from it, or a fact to its turns."),
    "export": ("show.export", "Write a space as JSON that ingest reads back."),
    "add-fact": ("steer.add_fact", "Keep a text as one fact, word for word."),
    "pin": ("steer.pin", "Put a fact first in prompts."),
    "unpin": ("steer.unpin", "Take the pin off a fact."),
    "correct": ("steer.correct", "Replace a fact with your own words."),
    "retract": ("steer.retract", "Withdraw a fact."),
    "confirm-replacement": ("steer.confirm_replacement", "Say that a later fact does replace this one."),
    "reject-replacement": ("steer.reject_replacement", "Say that a later fact does not replace this one."),
    "forget": ("steer.forget", "Erase turns, a conversation, a space or a tenant."),
    "flush": ("steer.flush", "Close open episodes and wait for consolidation."),
    "serve": ("serve.serve", "Serve the HTTP API and the inspector."),
    "mcp": ("serve.mcp", "Offer one space as MCP tools."),
    "hooks": ("hooks.hooks", "Print the settings that give Claude Code this memory."),
    "hook": ("hooks.hook", "Answer one Claude Code event. Those settings run it."),
    "worker": ("worker.worker", "Run roles of a cluster on Kafka."),
    "doctor": ("operate.doctor", "Check services, models and indexes, and repair them."),
    "dead-letters": ("operate.dead_letters", "List or replay refused records."),
    "backup": ("operate.backup", "Write the record store to a file."),
    "restore": ("operate.restore", "Fill an empty store from a backup."),
    "reindex": ("reindex.reindex", "Rebuild the index with another embedder."),
    "eval": ("evaluate.evaluate", "Measure evidence, answers, or how well facts follow changes."),
    "bench": ("bench.bench", "Measure speed and memory."),
}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack the characters that were remembered
        sys.stdout.reconfigure(errors="backslashreplace")
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("--help", "-h"):
        print("Usage: memstream COMMAND [--help]\n\nLong-term memory for chat assistants.\n\nCommands:")
        print("\n".join(f"  {command:<21}{summary}" for command, (_, summary) in COMMANDS.items()))
    elif name == "--version":
        from importlib.metadata import version

        print(f"memstream {version('memstream')}")
    elif name in COMMANDS:
        _run(name, arguments)
    else:
        print(f"memstream: there is no command {name!r}: see `memstream --help`", file=sys.stderr)
        sys.exit(2)


def load(name: str) -> object:
    """A command's function, or its group of subcommands."""
    module, _, attribute = COMMANDS[name][0].partition(".")
    return getattr(importlib.import_module(f"memstream.cli.{module}"), attribute)


def _run(name: str, arguments: list[str]) -> None:
    from memstream.cli.options import as_app, plain
    from memstream.core.errors import MemstreamError

    try:
        as_app(load(name))(arguments, prog_name=f"memstream {name}")
    except MemstreamError as error:
        print(f"memstream: {' '.join(plain(str(error)).splitlines())}", file=sys.stderr)
        sys.exit(1)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
