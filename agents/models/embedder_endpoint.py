"""An embedder behind an OpenAI-compatible endpoint."""

import re
from collections.abc import Sequence

import numpy as np
import openai

from memstream.core.errors import ConfigurationError, Unavailable
from memstream.core.records import Vectors
from memstream.core.settings.embedder import EmbedderSettings

_BATCH_TEXTS = 32  # the smallest default limit among common servers
_TIMEOUT_SECONDS = 60
_TOKEN = re.compile(r"[\x00-\x7f]{1,4}|.", re.DOTALL)  # the endpoint's own tokenizer is unknown


class EndpointEncoder:
    passage_tokens = 256

    def __init__(self, settings: EmbedderSettings) -> None:
        self.prompts: dict[str, str] = {}
        self._model = settings.model
        # Without a key the client would send OPENAI_API_KEY, which may be meant for another host.
        key = settings.api_key.get_secret_value() if settings.api_key else "none"
        self._client = openai.OpenAI(base_url=settings.base_url, api_key=key, timeout=_TIMEOUT_SECONDS)

    def token_starts(self, text: str) -> list[int]:
        return [token.start() for token in _TOKEN.finditer(text)]

    def encode(self, texts: Sequence[str]) -> Vectors:
        return np.vstack(
            [self._request(texts[i : i + _BATCH_TEXTS]) for i in range(0, len(texts), _BATCH_TEXTS)]
        )

    def _request(self, texts: Sequence[str]) -> Vectors:
        # A server's error message may repeat the text, so only its status is passed on.
        try:
            reply = self._client.embeddings.create(model=self._model, input=list(texts))
            rows = {item.index: item.embedding for item in reply.data}
            vectors = np.array([rows[row] for row in range(len(texts))], np.float32)
        except (openai.AuthenticationError, openai.PermissionDeniedError, openai.NotFoundError) as error:
            raise ConfigurationError(
                f"the embeddings endpoint answered {error.status_code} for {self._model!r}: "
                "check embedder.base_url, embedder.model and embedder.api_key"
            ) from None
        except openai.APIError as error:
            raise Unavailable(f"the embeddings endpoint failed: {type(error).__name__}") from None
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Unavailable("the embeddings endpoint did not return a vector for each text") from None
        if not np.isfinite(vectors).all():
            raise Unavailable("the embeddings endpoint returned a vector that is not finite")
        return vectors
