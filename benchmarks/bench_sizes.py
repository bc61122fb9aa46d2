"""Each environment through each interface, and a learner on it, as the network grows."""

import time

import gymnasium
import numpy as np

import stockade
from benchmarks.bench_commands import SIZES, UNSEEN
from benchmarks.bench_response import any_legal, replaying
from benchmarks.harness import Row, benchmark, long_benchmark, rate, rates, scratch
from stockade.adapters.sb3 import StockadeVecEnv
from stockade.experiments.runs import open_run

ENVIRONMENTS = ("Attack-v0", "Defence-v0", "Recovery-v0")


def width(hosts):
    """Environments in a vector, so that its observations take about the same room."""
    return min(256, max(2, 20_000 // hosts))


def alone(name, **options):
    env, chance = gymnasium.make(name, **options), np.random.default_rng(0)

    def step(action):
        *_, terminated, truncated, info = env.step(action)
        return env.reset()[1] if terminated or truncated else info

    return replaying(lambda: env.reset(seed=0)[1], step, lambda info: int(any_legal(chance, info["action_mask"])))


def vector(name, size, **options):
    envs, chance = gymnasium.make_vec(name, size, **options), np.random.default_rng(0)
    return replaying(lambda: envs.reset(seed=0), envs.step, lambda got: any_legal(chance, got[-1]["action_mask"]), size)


def for_sb3(name, size, **options):
    envs, chance = StockadeVecEnv(name, size, **options), np.random.default_rng(0)
    return replaying(
        lambda: (envs.seed(0), envs.reset()), envs.step, lambda _: any_legal(chance, envs.action_masks()), size
    )


def zoo(**options):
    env, chance = stockade.parallel_env("contest", defenders=5, side="defenders", **options), np.random.default_rng(0)
    return replaying(
        lambda: env.reset(0),
        env.step,
        lambda got: {name: int(any_legal(chance, seen["action_mask"])) for name, seen in got[0].items()},
    )


def by_size(label, make):
    """Making and first playing an environment is timed apart."""
    speeds, waits = [], []
    for hosts in SIZES:
        start = time.perf_counter()
        run = make(width(hosts), {"network": f"enterprise-{hosts}", "seed": UNSEEN})
        waits.append(time.perf_counter() - start)
        speeds += rates({label: run}, rounds=3).values()
    return Row(
        f"{label}, {SIZES} hosts", "; ".join(map(rate, speeds)), "set-up " + "; ".join(f"{s:.1f} s" for s in waits)
    )


@benchmark
def interfaces():
    for short in ENVIRONMENTS:
        name = f"stockade/{short}"
        yield by_size(f"`{short}`, `make`", lambda _, options, name=name: alone(name, **options))
        for label, make in (("`make_vec`", vector), ("SB3", for_sb3)):
            yield by_size(
                f"`{short}`, {label}", lambda size, options, name=name, make=make: make(name, size, **options)
            )
    yield by_size("PettingZoo, five defenders", lambda _, options: zoo(**options))


@long_benchmark
def learners(steps=40_000):
    """Steps a second with the default settings, after the first round, in which it compiles."""
    for env, algo in (("stockade/Attack-v0", "ppo"), ("stockade/Defence-v0", "ppo"), ("contest", "mappo")):
        speeds = []
        for hosts in SIZES[:3]:
            with scratch() as (folder, _):
                arguments = {"network": f"enterprise-{hosts}", "seed": UNSEEN}
                stockade.train(env, folder, algo=algo, env_args=arguments, steps=steps)
                first, *_, last = open_run(folder).metrics(0)
            speeds.append((last.steps - first.steps) / (last.seconds - first.seconds))
        yield Row(f"{algo} on `{env}`, {SIZES[:3]} hosts", "; ".join(map(rate, speeds)))
