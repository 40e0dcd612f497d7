"""A model's own chat template, cut in two where the block ends and the question starts."""

import hashlib
from collections.abc import Sequence
from typing import Any

_MARK = "MEMSTREAM_CONTENT"
_MAX_QUESTION_TOKENS = 256


class Template:
    def __init__(self, tokenizer: Any) -> None:
        prompt = f"{_MARK}\nAnswer:"
        if tokenizer.chat_template:
            prompt = tokenizer.apply_chat_template(
                [{"role": "user", "content": _MARK}],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
                date_string="1 January 2025",  # some templates print today's, which would expire every cache
            )
        opening, closing = prompt.split(_MARK)
        self._opening = tokenizer.encode(opening, add_special_tokens=not tokenizer.chat_template)
        self._closing = tokenizer.encode(closing, add_special_tokens=False)
        # A copy that only ever reads text: a control token that someone typed is spelt out.
        serialised = tokenizer.backend_tokenizer.to_str()
        self._text = type(tokenizer.backend_tokenizer).from_str(serialised)
        self._text.encode_special_tokens = True
        self._text.no_truncation()
        self._text.no_padding()
        self.stop = frozenset(tokenizer.all_special_ids)
        self.fingerprint = hashlib.sha256(serialised.encode()).hexdigest()

    def prefix(self, pieces: Sequence[str]) -> tuple[tuple[int, ...], list[range]]:
        """The prompt's start, and each piece's place in it.

        Pieces are tokenised one by one, so adding one leaves the earlier tokens and their cache alone.
        """
        tokens, places = list(self._opening), []
        for piece in pieces:
            start = len(tokens)
            tokens += self._encode(piece)
            places.append(range(start, len(tokens)))
        return tuple(tokens), places

    def question(self, lead: str, question: str) -> tuple[list[int], slice]:
        """The prompt's end, and the place in it of the question, or of the end of a very long one."""
        before, asked = self._encode(lead), self._encode(question)[-_MAX_QUESTION_TOKENS:]
        return before + asked + self._closing, slice(len(before), len(before) + len(asked))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._text.decode(list(tokens))).strip()

    def _encode(self, text: str) -> list[int]:
        return list(self._text.encode(text, add_special_tokens=False).ids)
