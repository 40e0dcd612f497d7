"""Runs a script against a cluster, with one fault in each round of it, and checks each round and the end."""

import random
import time
from contextlib import closing, contextmanager

from memstream import Memory
from tests.faults import checks, poison
from tests.faults.script import Script
from tests.faults.traffic import Traffic
from tests.faults.watch import Stalled, Watch
from tests.support.rig import Rig


def run(
    broker,
    postgres,
    folder,
    *,
    seed,
    turns,
    spaces,
    faults,
    assistant=False,
    poisoned=False,
    before="",
    report=print,
):
    """Returns the violations, as soon as a round has any.

    The seed fixes the script and the faults, not how processes interleave.
    """
    rng, script = random.Random(seed), Script(seed, turns, spaces)
    faults = rng.sample(faults, len(faults))
    size = -(-len(script.steps) // len(faults))
    bad_space = max(script.spaces, key=lambda space: len(space.live)) if poisoned else None
    before += poison.injection(bad_space) if bad_space else ""
    settings = {"kafka": {"partitions": 4}, "answering": {"answerer": "evidence", "assistants": assistant}}
    settings["recall"] = {"milvus_from_passages": 10}  # so that spaces enter Milvus in the middle of the run
    with Rig(broker, postgres, folder, before, sweep_seconds=2, **settings) as rig:
        for role in ("writer", "writer", "master", *["assistant"] * assistant):
            rig.add(role)
        with (
            Memory.connect(**rig.settings, write_timeout=30) as memory,
            closing(Traffic(memory, assistant)) as traffic,
        ):
            rig.wait_until_ready()
            watch = Watch(rig, report)
            try:
                for number, fault in enumerate(faults):
                    report(f"{number + 1} of {len(faults)}: {fault.__name__.replace('_', ' ')}")
                    started, steps = time.monotonic(), script.steps[number * size : (number + 1) * size]
                    with contextmanager(fault)(rig, rng):
                        writes = traffic.start_round(steps)
                    _recover(rig, traffic, watch, writes)
                    seconds = time.monotonic() - started
                    report(f"  it took {seconds:.0f} s, and its slowest add {traffic.slowest_add:.1f} s")
                    if traffic.violations:
                        return traffic.violations
                traffic.wait_for_queries()
                violations = traffic.violations + _final_checks(rig, traffic, watch, script, bad_space)
            except Stalled as stall:
                return [*traffic.violations, str(stall)]
    sent, kept = sum(s.count for s in script.spaces), sum(len(s.live) for s in script.spaces)
    report(f"{sent:,} turns sent and {sent - kept:,} erased. Queries: {dict(traffic.outcomes)}")
    if not traffic.outcomes["answered"]:
        violations.append("failed: no query was answered")
    return violations + list(checks.logs_hold_no_text(folder))


def _recover(rig, traffic, watch, writes):
    """So that the next fault meets a cluster at work, with its later stages still busy."""
    watch.revive()
    rig.wait_until_ready()
    watch.until_done(writes)
    watch.until_done(traffic.check_round())
    if not traffic.violations:
        watch.until_done(traffic.erasures)


def _final_checks(rig, traffic, watch, script, bad_space):
    memory, healthy = traffic.memory, [space for space in script.spaces if space is not bad_space]

    def watched(check, *arguments):
        job = traffic.in_background(lambda: list(check(*arguments)))
        return watch.until_done({job: f"stalled: the check {check.__name__} does not end"}, True)[0]

    flushes = {
        traffic.in_background(traffic.persist, memory.flush, **space.address): (
            f"stalled: the flush of space {space.number} does not end"
        )
        for space in healthy
    }
    watch.until_done(flushes, later_stages=True)
    violations = []
    if bad_space:
        violations += watched(poison.it_is_parked_and_says_so, traffic, bad_space)
        violations += watched(checks.recall_matches_the_store, traffic, bad_space)
        violations += watched(poison.it_can_be_erased, traffic, bad_space)
    if rig.settings["answering"]["assistants"]:
        violations += watched(checks.an_assistant_reads, traffic, max(healthy, key=lambda s: len(s.live)))
    with rig.store() as store:
        watched(checks.the_cluster_comes_to_rest, traffic, store, bad_space)
        for space in script.spaces:
            violations += watched(checks.turns_are_there_once, traffic, space)
            violations += watched(checks.recall_matches_the_store, traffic, space)
        violations += checks.nothing_erased_is_in_any_table(store, script)
        violations += checks.the_index_matches_the_store(store, rig.settings)
        violations += checks.status_counts_what_is_stored(store)
    return violations
