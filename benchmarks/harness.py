"""Rows, and ways to time things."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BENCHMARKS, LONG = {}, set()


def benchmark(function):
    BENCHMARKS[function.__name__] = function
    return function


def long_benchmark(function):
    LONG.add(function.__name__)
    return benchmark(function)


class Row(NamedTuple):
    measure: str
    result: str
    beside: str = ""
    ratio: float | None = None
    goal: str = ""

    def __str__(self):
        ratio = "" if self.ratio is None else f"{self.ratio:,.{0 if self.ratio >= 20 else 2}f}"
        return f"| {self.measure} | {self.result} | {self.beside} | {ratio} | {self.goal} |"


def rate(per_second):
    return f"{per_second / 1e6:.1f}M/s" if per_second >= 1e6 else f"{per_second / 1e3:.1f}k/s"


def rates(runs, rounds=7, clock=time.perf_counter):
    """The median rate of each run, which returns how much it did. They take turns, so that drift hits all alike."""
    measured = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name, run in runs.items():
            start = clock()
            done = run()
            measured[name].append(done / (clock() - start))
    return {name: statistics.median(each[1:]) for name, each in measured.items()}


class Usage(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


# A child's peak memory starts from its parent's, so a small process stands between the command and this one.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


@contextlib.contextmanager
def scratch():
    """A folder, and variables that send both compilers' caches there."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name), {"NUMBA_CACHE_DIR": f"{name}/numba", "XDG_CACHE_HOME": name}


def command(*arguments, **environment):
    """The wall time and peak memory of `stockade ARGUMENTS` in a new process."""
    return python("-m", "stockade", *arguments, **environment)


def python(*arguments, **environment):
    line = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    done = subprocess.run(line, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Usage(*map(float, done.stdout.split()))
