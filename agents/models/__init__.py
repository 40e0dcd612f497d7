"""Embedders, rerankers, generative models and the KV engine."""
