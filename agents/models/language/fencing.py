"""Keeps remembered text from being read as part of the prompt around it."""

import re

# What chat templates use to open and close a message. A server tokenizes these wherever they stand.
_CONTROL = r"[|｜]|/?(?:s|think|start_of_turn|end_of_turn)>"
_INSTRUCTION_MARK = re.compile(r"\[(?=/?(?:INST|SYSTEM_PROMPT)\])")


def delimit(label: str, text: str) -> str:
    """Fences `text` in tags that it cannot close. `label` is ours, never a user's."""
    inert = re.sub(rf"<(?={_CONTROL}|\s*(?:/\s*)?{re.escape(label)}\b)", r"<\\", text, flags=re.IGNORECASE)
    inert = _INSTRUCTION_MARK.sub(r"[\\", inert)
    return f"<{label}>\n{inert}\n</{label}>"
