"""Turning turns into episodes, facts, scenes and profiles."""
