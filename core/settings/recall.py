from pydantic import Field

from memstream.core.settings.section import Section


class RecallSettings(Section):
    """How evidence is found."""

    cache_bytes: int = Field(512 * 2**20, ge=0, description="Memory for the indexes of recently read spaces.")
    dense: bool = Field(True, description="Match by meaning.")
    lexical: bool = Field(True, description="Match by words.")


MECHANISMS = tuple(name for name, field in RecallSettings.model_fields.items() if field.annotation is bool)
