"""Keeps a space's blocks in step with its turns."""

from collections.abc import Sequence
from dataclasses import replace

from memstream.agents.answering import blocks
from memstream.core.ids import digest
from memstream.core.records import Block, Embedding, Turn
from memstream.storage.space import Session
from memstream.storage.vectors import centroid


def append(session: Session, turns: Sequence[Turn], size: int) -> list[str]:
    """Packs the turns that no block holds. Returns the ids of the blocks that this sealed."""
    edited = [turn.id for turn in turns if turn.seq != turn.position]
    held = {span.turn_id for block in session.blocks.holding(edited) for span in block.spans}
    if not (turns := [turn for turn in turns if turn.id not in held]):
        return []
    last = session.blocks.last()
    open_block = last if last and not last.sealed else None
    packed = _described(session, blocks.pack(open_block, last.number + 1 if last else 0, turns, size))
    session.blocks.put((block for block in packed if last and block.id == last.id), "updated", "grown")
    session.blocks.put(block for block in packed if not last or block.id != last.id)
    return [block.id for block in packed if block.sealed]


def leave_out(session: Session, turn_ids: set[str], cause: str) -> None:
    """What is left of each block gets a new id, so that no cache of the old one can be used."""
    old = session.blocks.holding(turn_ids)
    session.blocks.delete((block.id for block in old), "erased" if cause == "forget" else "withdrawn", cause)
    session.vectors.remove("block", (block.id for block in old))
    rest = []
    for block in old:
        if spans := tuple(span for span in block.spans if span.turn_id not in turn_ids):
            share = sum(s.end - s.start for s in spans) / sum(s.end - s.start for s in block.spans)
            new_id = digest(block.id, session.state.version)
            rest.append(
                replace(block, id=new_id, spans=spans, tokens=round(block.tokens * share), summary="")
            )
    session.blocks.put(_described(session, rest), "added", cause)


def _described(session: Session, packed: Sequence[Block]) -> list[Block]:
    """Gives each sealed block its summary, and stores its vector."""
    sealed = [block for block in packed if block.sealed]
    turns = session.turns.get(span.turn_id for block in sealed for span in block.spans)
    passages: dict[str, list[Embedding]] = {}
    for passage in session.vectors.get("turn", turns):
        passages.setdefault(passage.item_id, []).append(passage)
    summaries, embeddings = {}, []
    for block in sealed:
        parts = [replace(turns[s.turn_id], text=turns[s.turn_id].text[s.start : s.end]) for s in block.spans]
        summaries[block.id] = blocks.summarise(parts)
        rows = [
            p.vector for s in block.spans for p in passages[s.turn_id] if p.start < s.end and s.start < p.end
        ]
        embeddings.append(Embedding(kind="block", item_id=block.id, vector=centroid(rows)))
    session.vectors.put(embeddings)
    return [replace(block, summary=summaries.get(block.id, "")) for block in packed]
