"""Long commands that are stopped, and a very long simulation."""

import os
import random
import signal
import subprocess
import time

import psutil

import stockade
from benchmarks.harness import Row, long_benchmark, scratch
from stockade.sims.intrusion.scripted import RANDOM
from tests.cli.test_endings import HEARING

COMMANDS = (
    "assess enterprise-300 --out out",
    "pentest enterprise-3000",
    "design enterprise-1000 --out out",
    "response clinic --out out",
    "recovery enterprise-500 --out out",
    "relearn clinic --out out",
    "train stockade/Attack-v0 --env-arg network=enterprise-10-40 --out out",
    "train contest --out out",
    "train cage4 --out out",
    "evaluate --protocol cage2 --episodes 100000",
    "solve leduc --iterations 100000000",
    "generate --hosts 100000 --out out/network.yaml",
    "reproduce relearn --out out",
    "reproduce risk --out out",
    "reproduce cfr-mcts --out out",
)


def stopped(line, sent, after):
    """What went wrong, and the seconds from the signal until every process had ended."""
    with scratch() as (folder, _):
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        run = subprocess.Popen(
            [*HEARING, *line.split()],
            cwd=folder,
            start_new_session=True,
            **streams,
        )
        time.sleep(after)
        if run.poll() is not None:
            return [f"{line} had ended with {run.returncode}"], 0.0
        start = time.perf_counter()
        (os.killpg if sent == signal.SIGINT else os.kill)(run.pid, sent)  # A terminal signals the whole group.
        errors = run.communicate()[1]  # The workers hold this pipe open too.
        faults = {"a traceback": "Traceback" in errors, "a wrong status": run.returncode not in (130, -sent)}
        return [f"{line}: {name}\n{errors}" for name, met in faults.items() if met], time.perf_counter() - start


@long_benchmark
def interruptions():
    chance = random.Random()
    for sent in (signal.SIGINT, signal.SIGKILL):
        faults, waits = zip(*(stopped(line, sent, chance.uniform(1.5, 7)) for line in COMMANDS), strict=True)
        slowest = f"slowest to end: {COMMANDS[waits.index(max(waits))]}, {max(waits):.1f} s"
        found = "; ".join(fault for each in faults for fault in each)
        yield Row(f"{sent.name} in {len(COMMANDS)} commands", found or "no traceback", slowest)


@long_benchmark
def billion_steps():
    batch, memory = stockade.attack_batch("enterprise-16", 100), []
    batch.seed(0)
    for _ in range(100):
        batch.play(RANDOM, None, 100_000)
        memory.append(psutil.Process().memory_info().rss / 2**20)
    yield Row("memory after 10M and 1,000M steps", f"{memory[0]:.1f} MB, {memory[-1]:.1f} MB")
