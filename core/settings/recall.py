from pydantic import Field

from memstream.core.settings.section import Section

_CACHED_PASSAGE_BYTES = 8192  # half of the cache may be one space's vectors, and a passage brings others


class RecallSettings(Section):
    """How evidence is found."""

    cache_bytes: int = Field(512 * 2**20, ge=0, description="Memory for the indexes of recently read spaces.")
    milvus_from_passages: int = Field(
        5000,
        ge=0,
        description="A space's vectors go to Milvus from this size, or once the cache is too small.",
    )
    reranker: str = Field(
        "cross-encoder/ms-marco-MiniLM-L6-v2", description="A cross-encoder's name or folder."
    )
    reranker_onnx_file: str | None = Field(None, description="Its ONNX file. A BERT model needs none.")
    shortlist: int = Field(16, ge=1, le=1000, description="Hits that the cross-encoder reads.")
    refine_rounds: int = Field(
        2, ge=1, le=10, description="The most further searches that a model may ask for."
    )
    standing_share: float = Field(
        0.35, ge=0, le=1, description="The most of `max_tokens` that standing facts may take from the hits."
    )

    dense: bool = Field(True, description="Match by meaning.")
    lexical: bool = Field(True, description="Match by words.")
    neighbours: bool = Field(True, description="Read a turn with the turns around it.")
    sessions: bool = Field(True, description="Favour turns of a session that matches.")
    facts: bool = Field(True, description="Let a matching fact lead to its turns.")
    episodes: bool = Field(True, description="Let a matching episode lead to its turns.")
    scenes: bool = Field(False, description="Let a matching scene lead to its turns.")
    blocks: bool = Field(False, description="Let a matching block lead to its turns.")
    conditions: bool = Field(True, description="Favour what fits the question's people, time and names.")
    salience: bool = Field(True, description="Favour turns that tell something.")
    validity: bool = Field(True, description="Put what holds now before what it replaced.")
    replies: bool = Field(True, description="Weigh an assistant's reply by whether it was asked about.")
    requests: bool = Field(True, description="Favour turns that constrain the reply to a request.")
    coverage: bool = Field(True, description="Reach other sessions on the subject, and each thing compared.")
    distinct: bool = Field(True, description="Leave out a hit that repeats a better one.")
    standing: bool = Field(True, description="Open the context with the facts that a reply must respect.")
    sentences: bool = Field(True, description="In the context, show only the key sentences of a long turn.")
    rerank: bool = Field(True, description="Thorough: read the shortlist with the cross-encoder.")
    hops: bool = Field(True, description="Thorough: follow the names in the best hits.")
    refine: bool = Field(True, description="Thorough: let models.router search again for what is missing.")

    @property
    def least_indexed_passages(self) -> int:
        return min(self.milvus_from_passages, self.cache_bytes // _CACHED_PASSAGE_BYTES)


MECHANISMS = tuple(name for name, field in RecallSettings.model_fields.items() if field.annotation is bool)
