"""Formation by a generative model. Each prompt stands beside its reply model and its parser."""

from memstream.agents.formation.generative.edits import Decision
from memstream.agents.formation.generative.formation import Examination, GenerativeFormation
from memstream.agents.formation.generative.repairs import Repair

__all__ = ["Decision", "Examination", "GenerativeFormation", "Repair"]
