"""Runs a Flan-T5 model on ONNX Runtime, in int8: the small reader that writes answers on a CPU."""
