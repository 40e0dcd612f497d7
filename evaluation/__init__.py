"""Quality and speed benchmarks."""
