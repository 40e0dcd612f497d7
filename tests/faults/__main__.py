"""The long run of the fault harness: `python -m tests.faults --seed 1`."""

import argparse
import logging
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from memstream import Memory
from tests.faults import harness, injected, network
from tests.faults.broker_faults import CUT_LINKS, LOST_BROKERS
from tests.faults.faults import EVERY_KIND, MORE_KILLS, add_partitions, kill_the_assistant
from tests.support.brokers import KafkaCluster
from tests.support.kafka import jars
from tests.support.postgres import PostgresServer
from tests.support.process import MissingPart

_MOST_SHOWN = 20


def download_everything():
    """Kafka's jars, and the models that a thorough ask loads."""
    jars()
    with (
        tempfile.TemporaryDirectory() as data,
        Memory.open(data, answering={"answerer": "evidence", "assistants": True}) as memory,
    ):
        memory.add("ana", "I moved to Porto.")
        memory.flush("ana")
        answer = memory.ask("ana", "Which cities have I moved to?", effort="thorough", timeout=3600)
    if not answer.blocks_read:
        raise MissingPart(f"the assistant's model could not be loaded: {'; '.join(answer.notes)}")


def main(options):
    cuts_links = options.brokers > 1 and not options.loopback
    faults = [*EVERY_KIND, *MORE_KILLS, add_partitions, kill_the_assistant]
    faults += [*(LOST_BROKERS if options.brokers > 1 else ()), *(CUT_LINKS if cuts_links else ())]
    if unknown := set(options.only or ()) - {fault.__name__ for fault in faults}:
        sys.exit(f"There is no fault {min(unknown)}: choose from {sorted({f.__name__ for f in faults})}.")
    if cuts_links and not network.is_private():
        download_everything()
        network.start_again_in_private()

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the servers are stopped
    folder, started = Path(tempfile.mkdtemp(prefix="memstream-faults-")), time.monotonic()
    print(f"Logs are in {folder}, which is kept after a failure.", flush=True)
    logging.basicConfig(filename=folder / "client.log", format="%(asctime)s %(name)s %(message)s")
    with ExitStack() as stack:
        links = stack.enter_context(network.Network(folder)) if cuts_links else None
        violations = harness.run(
            stack.enter_context(KafkaCluster(folder / "kafka", options.brokers, links)),
            stack.enter_context(PostgresServer()),
            folder,
            seed=options.seed,
            turns=options.turns,
            spaces=options.spaces or min(200, max(10, options.turns // 200)),
            faults=[fault for fault in faults if not options.only or fault.__name__ in options.only],
            assistant=True,
            poisoned=True,
            before=injected.ACKNOWLEDGE_EARLY if options.acknowledge_early else "",
            report=partial(print, flush=True),
        )
    summary = f"Seed {options.seed}: {len(violations):,} violations, in {time.monotonic() - started:.0f} s."
    print(*violations[:_MOST_SHOWN], summary, sep="\n")
    if violations:
        sys.exit(1)
    shutil.rmtree(folder)


parser = argparse.ArgumentParser("python -m tests.faults", description=harness.__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--turns", type=int, default=10_000)
parser.add_argument("--spaces", type=int, help="unset, one for each 200 turns, from 10 to 200")
parser.add_argument("--brokers", type=int, choices=(1, 3), default=1)
parser.add_argument(
    "--loopback", action="store_true", help="cut no links, so that three brokers need no root"
)
parser.add_argument("--only", nargs="+", metavar="FAULT", help="run these faults, such as freeze_one_broker")
parser.add_argument(
    "--acknowledge-early", action="store_true", help="break the workers, so that it must fail"
)
try:
    main(parser.parse_args())
except MissingPart as missing:
    sys.exit(str(missing))
