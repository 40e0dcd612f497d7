"""Runs the KV engine's tests and its benchmark on a CUDA device: `python tests/gpu/run.py`.

It needs torch, transformers, safetensors and pytest. It downloads nothing, and installs nothing.
"""

import json
import sys
import types
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
SUITES = ("tests/agents/models/kv", "tests/gpu")


def main() -> int:
    if not torch.cuda.is_available():
        sys.exit("no CUDA device was found")
    # The source folders under their installed names, without the package's own imports.
    sys.modules["memstream"] = package = types.ModuleType("memstream")
    package.__path__ = [str(ROOT)]
    sys.path.insert(0, str(ROOT))
    quiet = ("-q", "-W", "ignore::pytest.PytestConfigWarning")
    failures = [pytest.main([*quiet, f"--confcutdir={ROOT / suite}", str(ROOT / suite)]) for suite in SUITES]

    from memstream.evaluation.speed.kv_timing import on_cuda

    print(json.dumps(on_cuda(), indent=2))
    return max(failures)


if __name__ == "__main__":
    sys.exit(main())
