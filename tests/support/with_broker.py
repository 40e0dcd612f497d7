"""Runs a command with the tests' Kafka broker in its settings, as `make bench` does."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.kafka import KafkaBroker

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory(prefix="memstream-kafka-") as folder,
        KafkaBroker(Path(folder)) as broker,
    ):
        environment = os.environ | {"MEMSTREAM_KAFKA__BOOTSTRAP_SERVERS": broker.bootstrap_servers}
        sys.exit(subprocess.run(sys.argv[1:], env=environment).returncode)
