"""Runs a model of the Flan-T5 family on ONNX Runtime, in int8: the small reader that writes answers on a CPU."""
