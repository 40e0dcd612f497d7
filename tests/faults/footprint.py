"""Each role's memory as turns grow tenfold, its CPU time a turn, and what a second worker adds."""

import argparse
import tempfile
from pathlib import Path

import psutil
import psycopg

from memstream import Memory
from memstream.evaluation.speed.workload import conversations, spliced
from tests.support.rig import Rig, servers

SPACES, AT_ONCE = 50, 20
WRITING_ROLES = ("salience", "episodes", "consolidation")
FULL_CACHE = {"cache_bytes": 4 * 2**20}  # the first thousand turns fill it


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def usage(processes):
    """Resident MB of the process itself, and CPU seconds with its children's."""
    return {
        name: (family(one)[0].memory_info().rss / 1e6, sum(sum(p.cpu_times()[:4]) for p in family(one)))
        for name, one in processes.items()
    }


def feed(memory, turns, prefix="s"):
    for start in range(0, len(turns), SPACES * AT_ONCE):
        for number in range(SPACES):
            first = start + number * AT_ONCE
            memory.add(f"{prefix}{number}", turns[first : first + AT_ONCE])
        for number in range(SPACES):
            memory.flush(f"{prefix}{number}")
            assert memory.recall(f"{prefix}{number}", turns[start].text).evidence


def busiest(memory, turns, *teams):
    """The most CPU time that one worker of each role spends on these turns, which limits the throughput."""
    before = [usage(team) for team in teams]
    for start in range(0, len(turns), SPACES * AT_ONCE):
        feed(memory, turns[start : start + SPACES * AT_ONCE], f"new-{len(teams)}-{start}-")
    sides = list(zip(before, map(usage, teams), strict=True))
    return {role: max(now[role][1] - then[role][1] for then, now in sides) for role in WRITING_ROLES}


def gains_of_a_second_worker(rig, memory, first, turns):
    """One worker and then two are given the same turns, in new spaces."""
    alone = busiest(memory, turns, first)
    second = {role: rig.add(role) for role in WRITING_ROLES}
    rig.wait_until_ready()
    feed(memory, turns[:1000], "warm")  # the new workers are given partitions, and load their models
    return {role: alone[role] / cpu for role, cpu in busiest(memory, turns, first, second).items()}


def main(locomo):
    turns = list(spliced(conversations(locomo, 600, 1), 10_000))
    kafka = {"session_timeout": 30, "partitions": 16}
    with (
        tempfile.TemporaryDirectory() as folder,
        servers(Path(folder)) as (broker, postgres),
        Rig(broker, postgres, Path(folder), recall=FULL_CACHE, sweep_seconds=5, kafka=kafka) as rig,
    ):
        processes = {role: rig.add(role) for role in (*WRITING_ROLES, "master")}
        processes |= {"Kafka": broker, "PostgreSQL": postgres, "Milvus Lite": rig.milvus}
        rig.wait_until_ready()
        with Memory.connect(**rig.settings) as memory:
            feed(memory, turns[:1000])
            before = usage(processes)
            feed(memory, turns[1000:])
            after = usage(processes)
            with psycopg.connect(rig.settings["database_url"]) as connection:
                (size,) = connection.execute("SELECT pg_database_size(current_database())").fetchone()
            gains = gains_of_a_second_worker(rig, memory, processes, turns[:4000])
    print("| process | MB at 1,000 turns | MB at 10,000 | ratio | CPU ms a turn | two workers against one |")
    print("|---|---|---|---|---|---|")
    for name, (memory_then, cpu_then) in before.items():
        memory_now, cpu_now = after[name]
        ratio, cost = memory_now / memory_then, (cpu_now - cpu_then) / 9
        gain = f"{gains[name]:.2f}" if name in gains else ""
        print(f"| {name} | {memory_then:.0f} | {memory_now:.0f} | {ratio:.2f} | {cost:.1f} | {gain} |")
    print(f"PostgreSQL holds {size / len(turns) / 1000:.1f} kB a turn.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.faults.footprint", description=__doc__)
    parser.add_argument("--locomo", type=Path, help="take turns from a LoCoMo file; unset, made-up ones")
    main(parser.parse_args().locomo)
