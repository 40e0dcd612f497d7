"""A user's verdict on whether a later fact replaces an earlier one. It outranks the judge's."""

from dataclasses import replace

from memstream.agents.consolidation.ledger import Ledger, Reason, log_entry
from memstream.agents.vectors import StepVectors
from memstream.core.records import Fact
from memstream.core.settings.formation import FormationSettings
from memstream.storage.space import Session


def settle_replacement(
    session: Session, fact: Fact, confirmed: bool, vectors: StepVectors, settings: FormationSettings
) -> None:
    """Confirms or rejects the later fact that ends this one, or may. With no such fact it does nothing."""
    original = fact.repeats or fact.id
    alike = [one for one in session.facts.having("slot", [fact.slot]) if original in (one.id, one.repeats)]
    links = (one.ended_by or one.doubted_by for one in (fact, *alike))
    later = session.facts.one(next(filter(None, links), ""))
    if later is None:
        return
    if confirmed:
        put = [replace(one, confirmed_end=later.id) for one in alike]
    else:
        # By slot, so that the later fact's repeats do not raise the same doubt again.
        put = [
            replace(one, confirmed_end=None, rejected_ends=(*one.rejected_ends, later.slot)) for one in alike
        ]
    if all(one in alike for one in put):
        return
    why = Reason(f"the user said that a later fact {'replaces' if confirmed else 'does not replace'} it")
    session.edits.put([log_entry(fact.id, "NONE", why, later.id)])
    Ledger(session, vectors, settings).change(put=put)
