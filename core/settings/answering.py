from pydantic import Field

from memstream.core.settings.section import Section


class AnsweringSettings(Section):
    """Blocks, assistants and the master."""

    assistants: bool = Field(True, description="Wake assistants for a thorough ask.")
    block_tokens: int | None = Field(None, ge=64, description="Size of a block. Unset, the preset decides.")
