"""A cluster at five turns a second, and then idle among many spaces: `python -m tests.faults.pace`."""

import argparse
import tempfile
import time
from pathlib import Path

import psycopg

from memstream import Memory
from memstream.evaluation.speed import crowd
from memstream.evaluation.speed.workload import conversations
from tests.faults.footprint import usage
from tests.support.rig import Rig, servers

ROLES = ("salience", "episodes", "consolidation", "master")
USERS, TURNS_A_SECOND, IDLE_SECONDS = 10, 5, 30


def statements(rig):
    """As PostgreSQL counts them, with each BEGIN, SET and COMMIT."""
    with psycopg.connect(rig.settings["database_url"], autocommit=True) as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
        return int(connection.execute("SELECT coalesce(sum(calls), 0) FROM pg_stat_statements").fetchone()[0])


def chat(memory, turns, questions, first_user):
    """Each message is sent alone, and with `questions` read back. At the end all are consolidated."""
    started, each = time.monotonic(), len(turns) // USERS
    for number in range(USERS * each):
        time.sleep(max(0, started + number / TURNS_A_SECOND - time.monotonic()))
        step, user = divmod(number, USERS)
        turn = {"text": turns[user * each + step].text, "role": ("user", "assistant")[step % 2]}
        space = crowd.user(first_user + user)
        receipt = memory.add(space, [turn])
        if questions:
            memory.recall(space, questions[number % len(questions)], after=receipt)
    for user in range(USERS):
        memory.flush(crowd.user(first_user + user))


def measure(rig, sources, count):
    """Gives each process's CPU ms a turn and the statements a turn, without a read-back and with one."""
    turns, questions = [turn for one in sources for turn in one.turns], sources[0].questions
    processes = {role: rig.add(role) for role in ROLES}
    processes |= {"Kafka": rig.broker, "PostgreSQL": rig.postgres, "Milvus Lite": rig.milvus}
    rig.wait_until_ready()
    with Memory.connect(**rig.settings) as memory:
        chat(memory, turns[: 3 * USERS], questions, 0)
        for number, (way, asked) in enumerate({"writing": [], "with read-back": questions}.items(), 1):
            before, ran = usage(processes), statements(rig)
            chat(memory, turns[-count:], asked, number * USERS)
            after, ran = usage(processes), statements(rig) - ran
            yield (
                way,
                {name: 1000 * (after[name][1] - before[name][1]) / count for name in processes},
                ran / count,
            )


def idle(rig, spaces):
    """Statements a second, and the CPU ms a second that PostgreSQL spends on them."""
    with rig.store() as store:
        crowd.multiply(store, 3 * USERS, spaces)
    with psycopg.connect(rig.settings["database_url"], autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
    before, ran = usage({"": rig.postgres})[""][1], statements(rig)
    time.sleep(IDLE_SECONDS)
    return (statements(rig) - ran) / IDLE_SECONDS, 1000 * (
        usage({"": rig.postgres})[""][1] - before
    ) / IDLE_SECONDS


def main(options):
    sources, sides = conversations(options.locomo, 600, 100), {}
    with tempfile.TemporaryDirectory() as scratch, servers(Path(scratch)) as (broker, postgres):
        for side, path in {"the release": options.release, "this code": ""}.items():
            if path is None:
                continue
            folder, before = (
                Path(scratch, side),
                f"import sys; sys.path.insert(0, {str(path)!r})" * bool(path),
            )
            settings = {"sweep_seconds": 5, "kafka": {"session_timeout": 30}}
            with Rig(broker, postgres, folder, before, **settings) as rig:
                for way, *figures in measure(rig, sources, options.turns):
                    sides[f"{side}, {way}"] = figures
                if not path:
                    a_second, cpu = idle(rig, options.spaces)
    print(f"| CPU ms a turn | {' | '.join(sides)} |\n|{'---|' * (len(sides) + 1)}")
    for name in sides["this code, writing"][0]:
        print(f"| {name} | {' | '.join(f'{costs[name]:.1f}' for costs, _ in sides.values())} |")
    print(f"| all | {' | '.join(f'{sum(costs.values()):.1f}' for costs, _ in sides.values())} |")
    print(f"| statements a turn | {' | '.join(f'{ran:.1f}' for _, ran in sides.values())} |")
    print(f"Idle, {options.spaces:,} spaces: {a_second:.1f} statements, {cpu:.1f} PostgreSQL CPU ms a second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.faults.pace", description=__doc__)
    parser.add_argument("--locomo", type=Path, help="take turns from a LoCoMo file; unset, made-up ones")
    parser.add_argument("--release", type=Path, help="a folder into which an earlier memstream is installed")
    parser.add_argument("--turns", type=int, default=300)
    parser.add_argument("--spaces", type=int, default=10_000)
    main(parser.parse_args())
