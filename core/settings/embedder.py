from pydantic import Field

from memstream.core.settings.section import Section


class EmbedderSettings(Section):
    """The model that turns text into vectors."""

    model: str = Field("Xenova/all-MiniLM-L6-v2", description="A Hugging Face name or a folder.")
