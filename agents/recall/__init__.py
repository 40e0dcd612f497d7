"""Finding the evidence for a question."""
