"""What reads a block: a local model with KV caches, an endpoint, or nothing."""

from concurrent.futures import Future

from memstream.agents.answering.pages import is_live
from memstream.agents.answering.reading import Reading
from memstream.agents.models.kv.folder import Folder, Key
from memstream.agents.models.language import Models
from memstream.core.errors import ConfigurationError, has_extra, require_extra
from memstream.core.settings import Settings
from memstream.storage.space import Space
from memstream.storage.store import RecordStore

KV_FOLDER = "kv"
CPU_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Assistant:
    """Reads nothing. It still sweeps, as caches may remain from a time when assistants were on."""

    enabled = False

    def __init__(self, settings: Settings) -> None:
        self._folder = Folder(settings.data / KV_FOLDER, settings.answering.kv_disk_bytes)

    def read(self, space: Space, block_id: str, question: str, timeout: float) -> Future[Reading]:
        """Returns at once. Cancel the future to give the read up."""
        raise ConfigurationError("assistants are off here: see answering.assistants")

    def prefill(self, space: Space, block_id: str) -> None:
        """Prepares a block for its first read, if that pays. Returns at once."""

    def sweep(self, store: RecordStore, key: str | None = None) -> None:
        """Removes every cache whose block is gone, in one space or in all."""
        for cached in self._cached(key):
            if not is_live(store.by_key(cached.space), cached.block):
                self._remove(cached)

    def close(self) -> None:
        pass

    def _cached(self, space: str | None) -> set[Key]:
        return self._folder.keys(space)

    def _remove(self, key: Key) -> None:
        self._folder.remove(key)


def load_assistant(settings: Settings, models: Models) -> Assistant:
    """Loads no model: the first read does."""
    from memstream.agents.answering.kv_assistant import KvAssistant
    from memstream.agents.answering.text_assistant import TextAssistant

    chosen, general = settings.answering.assistant_model, models.get("assistant")
    if not settings.answering.assistants:
        return Assistant(settings)
    if general and general.remote and not chosen:
        return TextAssistant(settings, general)
    if chosen:
        require_extra("local", f"The assistant {chosen}")
    elif not has_extra("local"):
        return Assistant(settings)
    return KvAssistant(settings, chosen or (general.name if general else CPU_MODEL))
