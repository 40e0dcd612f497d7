"""A token count that needs no tokenizer, so that cuts and budgets are the same under every model."""


def estimate_tokens(text: str) -> int:
    """About four ASCII characters a token, and about one token for each character of another script."""
    extra_bytes = len(text.encode()) - len(text)
    return (len(text) + 3 + 3 * extra_bytes // 2) // 4
