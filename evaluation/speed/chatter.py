"""An endless made-up conversation between two friends, for benchmarks that are given no file."""

import random
from collections.abc import Iterator

_WORDS = {
    "place": "Porto Turku Leeds Graz Quito Osaka Perth Cork Lyon Accra Tartu Bergen Split Ghent Pune",
    "name": "Odo Mira Tomas Ines Ravi Noor Petra Kofi Lena Yuki Bram Sofia Emeka Aino Luca",
    "kin": "sister brother cousin neighbour colleague aunt uncle friend teacher landlord",
    "thing": "bicycle kayak piano greenhouse telescope quilt camera bookshelf tent oven canoe mural loom",
    "hobby": "pottery climbing chess baking rowing sketching birdwatching fencing sailing knitting jazz",
    "did": "repaired bought painted borrowed sold finished photographed cleaned built found",
    "kind": "old wooden secondhand blue folding heavy tiny handmade broken rented",
    "when": "yesterday|last week|on Monday|two weeks ago|last month|this morning|in March|last weekend",
    "soon": "tomorrow|next week|on Friday|next month|in two weeks|this weekend",
}
_NEWS = (
    "I {did} a {kind} {thing} {when}, and it took far longer than I expected.",
    "My {kin} {name} {did} the {thing} with me {when}.",
    "I went to {place} {when} for a {hobby} workshop.",
    "I'm going to {place} {soon} to see {name} about a {thing}.",
    "I really enjoy {hobby} with my {kin}.",
)
_CHANGES = ("I moved to {place} {when}.", "I can't stand {hobby} any more.", "I work at {name} Labs now.")
_TALK = (
    "That sounds wonderful, and it must have been a lot of work!",
    "How did you first get into {hobby}, and what keeps you going?",
    "It is always good to have something like {hobby} to look forward to.",
    "Have you ever been to {place}, or is it still on your list?",
    "Thanks, that means a lot coming from you.",
    "Tell me how it goes with the {thing} when you have a moment.",
)
_NEWS_SHARE = 0.5  # of turns. About one fact in two turns is what LoCoMo's conversations give.
_CHANGE_SHARE = 0.02


def chatter(seed: int = 0) -> Iterator[tuple[str, str]]:
    """Each turn's speaker and text."""
    rng = random.Random(seed)
    choices = {kind: words.split("|" if "|" in words else None) for kind, words in _WORDS.items()}
    while True:
        for speaker in ("Ana", "Ben"):
            draw = rng.random()
            first = _CHANGES if draw < _CHANGE_SHARE else _NEWS if draw < _NEWS_SHARE else _TALK
            words = {kind: rng.choice(options) for kind, options in choices.items()}
            yield speaker, f"{rng.choice(first)} {rng.choice(_TALK)}".format(**words)
