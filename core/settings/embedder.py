from pydantic import Field, SecretStr

from memstream.core.settings.section import Section

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class EmbedderSettings(Section):
    """The model that turns text into vectors."""

    model: str = Field(DEFAULT_MODEL, description="A Hugging Face name, a folder, or an endpoint's model.")
    onnx_file: str | None = Field(
        None,
        description="The model's ONNX file. Unset, the default model runs in int8 and any other on torch.",
    )
    base_url: str | None = Field(None, description="An OpenAI-compatible embeddings endpoint.")
    api_key: SecretStr | None = Field(None, description="The endpoint's key.")
    query_prefix: str | None = Field(None, description="Put before a question. Unset, the model's own.")
    passage_prefix: str | None = Field(None, description="Put before stored text. Unset, the model's own.")
