"""Long-term memory for chat assistants, built as an event stream."""
