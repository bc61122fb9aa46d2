"""The intrusion simulator beside NASim. Every run resets its episodes, and choosing actions is never timed."""

import gymnasium
import numpy as np

import stockade
from benchmarks.harness import Row, benchmark, rate, rates
from stockade.core.driver import Autoreset
from stockade.sims.intrusion.scripted import RANDOM


def single(env, steps):
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()
    env.reset(seed=0)

    def run():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps

    return run


def batched(env, size, count, steps):
    actions = np.random.default_rng(0).integers(count, size=(steps, size))
    env.reset(seed=0)

    def run():
        for joint in actions:
            env.step(joint)
        return actions.size

    return run


def legal(batch, steps):
    """Replays episodes of uniformly drawn legal actions."""
    batch.reset(0)
    actions = [batch.step(batch.choose(RANDOM, None)).actions.copy() for _ in range(steps)]

    def run():
        batch.reset(0)
        for joint in actions:
            batch.step(joint)
        return steps * batch.size

    return run


@benchmark
def nasim_steps():
    import nasim

    from stockade.adapters.sb3 import StockadeVecEnv

    for scenario, goals in (("small", ("5", "200", "500")), ("pocp-2-gen", ("", "", ""))):
        real = nasim.make_benchmark(scenario, seed=0)
        count, size = real.action_space.n, 1024 if scenario == "small" else 64
        for_sb3 = StockadeVecEnv("stockade/NASim-v0", size, scenario=scenario)
        for_sb3.reset = lambda seed, reset=for_sb3.reset: reset()
        vector = gymnasium.make_vec("stockade/NASim-v0", size, scenario=scenario)
        runs = {
            "`gymnasium.make`": single(gymnasium.make("stockade/NASim-v0", scenario=scenario), 50_000),
            f"`make_vec`, {size:,} environments": batched(vector, size, count, 2000),
            "native batch": batched(stockade.nasim_batch(scenario, size), size, count, 2000),
            "native batch, legal actions": legal(stockade.nasim_batch(scenario, size), 2000),
            "SB3 `VecEnv`": batched(for_sb3, size, count, 500),
        }
        speeds = rates(runs | {"NASim": single(real, 10_000)})
        for name, goal in zip(runs, (*goals, "", ""), strict=True):
            peer = speeds["NASim"]
            yield Row(
                f"`{scenario}` steps, {name}", rate(speeds[name]), f"NASim {rate(peer)}", speeds[name] / peer, goal
            )


@benchmark
def threads():
    for size in (256, 1024, 4096, 32768):
        runs = {
            count: batched(stockade.nasim_batch("small", size, threads=count), size, 72, 8_000_000 // size)
            for count in (1, 2)
        }
        one, two = rates(runs).values()
        yield Row(f"`small` steps, {size:,} environments, two threads", rate(two), f"one {rate(one)}", two / one, "1.7")


@benchmark
def network_size():
    runs = {
        hosts: legal(stockade.attack_batch(f"enterprise-{hosts}", 32, seed=71, autoreset=Autoreset.SAME_STEP), 50_000)
        for hosts in (100, 1000, 10_000)
    }
    speeds = rates(runs, rounds=3)
    for hosts in (1000, 10_000):
        cost, base = 1e9 / speeds[hosts], 1e9 / speeds[100]
        goal = "at most 3" if hosts == 10_000 else ""
        yield Row(f"native step on {hosts:,} hosts", f"{cost:.0f} ns", f"100 hosts {base:.0f} ns", cost / base, goal)
