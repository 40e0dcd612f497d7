"""Reads blocks from persistent KV caches. It needs torch, transformers and safetensors, and nothing else.

`folder` needs none of them, so that an erasure never has to load a model.
"""
