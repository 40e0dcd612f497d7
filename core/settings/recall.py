from pydantic import Field

from memstream.core.settings.section import Section


class RecallSettings(Section):
    """How evidence is found."""

    cache_bytes: int = Field(512 * 2**20, ge=0, description="Memory for the indexes of recently read spaces.")
