"""Which files of a folder or a zip hold what was said. An export also holds account data and attachments."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePath

SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
SLACK_MEMBERS = ("users.json", "org_users.json")

_EXPORTED_CHATS = re.compile(r"conversations(-\d+)?\.(json|zip)")
_EXPORT_COMPANIONS = {"user.json", "users.json", "chat.html", "projects.json", "export_manifest.json"}
# Claude's export comes as a manifest and zips called conversations-000, memories-000 and so on.
_CLAUDE_PART = re.compile(r"([a-z_]+)-\d{3}( \(\d+\))?(\.zip)?|manifest\b.*\.json")
_SLACK_CHANNEL_LISTS = {"channels.json", "groups.json", "dms.json", "mpims.json"}
_TELEGRAM_FOLDERS = ("chats", "files", "lists")
_SESSION_LOG = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\.jsonl")


def with_chats(files: Collection[PurePath]) -> list[PurePath]:
    """All but hidden files, and what an export holds beside its conversations."""
    only: dict[PurePath, re.Pattern[str]] = dict.fromkeys(_slack_exports(files), SLACK_DAY)
    only |= dict.fromkeys(_chat_exports(files), _EXPORTED_CHATS)
    aside = {*_attachments(files), *other_claude_parts({path for file in files for path in _upwards(file)})}
    return [
        file
        for file in files
        if not any(part.startswith(".") or part == "__MACOSX" for part in file.parts)
        and aside.isdisjoint(_upwards(file))
        and all(only[folder].fullmatch(file.name) for folder in file.parents if folder in only)
    ]


def other_claude_parts(paths: Iterable[PurePath]) -> set[PurePath]:
    """The manifest, and the zips or folders of artifacts and account data, beside a part with chats."""
    parts = {path: found[1] for path in paths if (found := _CLAUDE_PART.fullmatch(path.name))}
    exports = {path.parent for path, category in parts.items() if category == "conversations"}
    return {
        path for path, category in parts.items() if path.parent in exports and category != "conversations"
    }


def slack_members(file: PurePath) -> list[PurePath]:
    """Where the list of members would be, if `file` is one day of a Slack channel."""
    return [file.parent.parent / name for name in SLACK_MEMBERS] if SLACK_DAY.fullmatch(file.name) else []


def _upwards(file: PurePath) -> list[PurePath]:
    return [file, *file.parents]


def _chat_exports(files: Collection[PurePath]) -> set[PurePath]:
    """The folders that hold an export of ChatGPT or Claude."""
    with_conversations = {file.parent for file in files if _EXPORTED_CHATS.fullmatch(file.name)}
    return with_conversations & {file.parent for file in files if file.name in _EXPORT_COMPANIONS}


def _slack_exports(files: Collection[PurePath]) -> set[PurePath]:
    with_days = {file.parent.parent for file in files if SLACK_DAY.fullmatch(file.name)}
    return with_days & {file.parent for file in files if file.name in (*SLACK_MEMBERS, *_SLACK_CHANNEL_LISTS)}


def _attachments(files: Collection[PurePath]) -> Iterator[PurePath]:
    for file in files:
        if file.name == "result.json":  # Telegram's
            yield from (file.parent / folder for folder in _TELEGRAM_FOLDERS)
        elif _SESSION_LOG.fullmatch(file.name):  # Claude Code keeps subagents' logs and long results there
            yield from (file.with_suffix(""), file.parent / "sessions-index.json")
