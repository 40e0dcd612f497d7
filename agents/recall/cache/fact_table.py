"""A cached space's facts as columns, with a row for each row of their item index."""

from collections.abc import Sequence

import numpy as np

from memstream.agents.models.requests.model import AREAS
from memstream.agents.models.statements import labels, signature
from memstream.agents.models.statements.model import Floats
from memstream.agents.recall.cache.columns import Column
from memstream.core.records import Fact

# Times are in seconds. What never comes is infinite, and an event with no date has NaN.
_TIMES = ("said", "moment", "superseded", "expires", "event_start", "event_end")
_CHANCES = ("instruction", "taste", "change")
_COLUMNS = np.dtype(
    [
        *((name, np.float64) for name in (*_TIMES, "salience")),
        *((name, np.float32) for name in _CHANCES),
        *((name, np.bool_) for name in ("signed", "linked", "pinned", "personal")),
    ]
)
_PERSONAL = ("health", "diet", "likes", "home")


class FactTable:
    def __init__(self) -> None:
        self.columns = Column(_COLUMNS)
        self.signatures = Column(signature.LAYOUT)  # zeros where `signed` is false
        self.subjects = Column(np.float32, labels.TOPIC_SIZE + len(labels.ATTRIBUTES))
        self.areas = Column(np.float32, len(AREAS))  # those that each fact constrains
        self.area_roots = Column(np.float32, len(AREAS))  # their square roots
        self.highest_root = Column(np.float32)

    def extend(self, facts: Sequence[Fact], areas: Floats) -> None:
        signed = np.array(
            [bool(f.signature) and f.signature_version == signature.VERSION for f in facts], bool
        )
        signatures = np.zeros(len(facts), signature.LAYOUT)
        signatures[signed] = signature.unpacked(
            f.signature for f, own in zip(facts, signed, strict=True) if own
        )
        columns = np.zeros(len(facts), _COLUMNS)
        for name, values in zip(_TIMES, zip(*map(_times, facts), strict=True), strict=False):
            columns[name] = values
        columns["salience"] = [fact.salience for fact in facts]
        columns["instruction"] = signature.chance_of(signatures, "instruction")
        columns["taste"] = signature.chance_of(signatures, "likes")
        columns["change"] = signature.chance_of(signatures, "chg")
        columns["signed"] = signed
        columns["linked"] = [bool(fact.superseded_by or fact.ended_by or fact.doubted_by) for fact in facts]
        columns["pinned"] = [fact.pinned for fact in facts]
        columns["personal"] = [fact.attribute in _PERSONAL for fact in facts]
        self.columns.extend(columns)
        self.signatures.extend(signatures)
        self.subjects.extend(signature.subjects(signatures))
        self.areas.extend(areas)
        self.area_roots.extend(roots := np.sqrt(areas))
        self.highest_root.extend(roots.max(axis=1, initial=0))


def _times(fact: Fact) -> tuple[float, ...]:
    event = fact.event_time
    dated = event.precision != "mention"
    return (
        fact.said_at.timestamp(),
        fact.moment.timestamp(),
        fact.valid_until.timestamp() if fact.valid_until else np.inf,
        fact.expires_at.timestamp() if fact.expires_at else np.inf,
        event.start.timestamp() if dated else np.nan,
        event.end.timestamp() if dated else np.nan,
    )
