from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A group of settings. A misspelt name is refused."""

    model_config = ConfigDict(extra="forbid", frozen=True)
