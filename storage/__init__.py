"""The record store, and the indexes derived from it."""
