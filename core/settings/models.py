from pydantic import Field

from memstream.core.settings.section import Section


class ModelSettings(Section):
    """Generative models, by role."""

    concurrency: int = Field(4, ge=1, description="Model calls in flight in one process.")
