"""CAGE Challenge 2, beside CybORG and MiniCAGE where they can be imported. Rates are for a second of CPU time."""

import importlib.util
import time

import gymnasium
import numpy as np
from scipy.stats import kstest

import stockade
from benchmarks.bench_simulator import batched, single
from benchmarks.harness import Row, benchmark, command, long_benchmark, python, rate, rates, scratch
from stockade.experiments.challenges import PROTOCOLS
from stockade.experiments.statistics import mean
from stockade.sims.cage2.simulations import LENGTHS
from tests.cage2 import HAS_CYBORG, Cyborg, Erratic, Moment, follow

CAGE2, ACTIVE = "stockade/Cage2-v0", ("b_line", "meander")
ABSENT = Row("CybORG", "not installed")
_MANY = f"""
import gymnasium, stockade
envs = gymnasium.make_vec("{CAGE2}", 4096)
envs.reset(seed=0)
for _ in range(200):
    envs.step(envs.action_space.sample())
"""


def cyborg_steps():
    env, actions = Cyborg("meander", 0).env, np.random.default_rng(0).integers(145, size=100).tolist()

    def run():
        env.reset()
        return len([env.step(action) for action in actions])

    return run


def mini_cage_steps(size):
    """Its attacker is a separate Python agent. To be generous, that agent's actions are worked out beforehand."""
    from mini_CAGE import Meander_minimal, SimplifiedCAGE

    env, red, blue = SimplifiedCAGE(size), Meander_minimal(), np.random.default_rng(0).integers(53, size=(30, size, 1))
    np.random.seed(0)
    state, attacks = env.reset()[0], []
    for defence in blue:
        attacks.append(red.get_action(state["Red"]))
        state = env.step(attacks[-1], defence)[0]

    def run():
        env.reset()
        return size * len([env.step(*actions) for actions in zip(attacks, blue, strict=True)])

    return run


def policy_steps(name):
    env, policy = gymnasium.make(CAGE2, red="meander"), stockade.load_policy(name)

    def run():
        obs, _ = env.reset()
        policy.reset()
        for _ in range(100):
            obs = env.step(policy.act(obs))[0]
        return 100

    return run


@benchmark
def cage2_steps():
    ours = {
        "`gymnasium.make`": single(gymnasium.make(CAGE2, red="meander"), 50_000),
        "`make_vec`, 1,024": batched(gymnasium.make_vec(CAGE2, 1024, red="meander"), 1024, 145, 1000),
        "`make_vec`, 4,096": batched(gymnasium.make_vec(CAGE2, 4096, red="meander"), 4096, 145, 300),
        "native batch, 1,024": batched(stockade.cage2_batch(1024, red="meander"), 1024, 145, 1000),
        "`gymnasium.make` with the shipped policy": policy_steps("cage2"),
    }
    peers = {"CybORG": cyborg_steps()} if HAS_CYBORG else {}
    if importlib.util.find_spec("mini_CAGE"):
        peers |= {f"MiniCAGE, {size:,}": mini_cage_steps(size) for size in (250, 1000, 4000)}
    speeds = rates(ours | peers, clock=time.process_time)
    for name in ours:
        rival, goal = ("CybORG", "200") if "gymnasium" in name else ("MiniCAGE", "25")
        best = max((each for each in peers if each.startswith(rival)), key=speeds.get, default=None)
        beside = (f"{best}: {speeds[best]:,.0f}/s", speeds[name] / speeds[best]) if best else (f"{rival} is absent",)
        yield Row(f"CAGE 2 steps, {name}", rate(speeds[name]), *beside, goal=goal * ("policy" not in name))


@benchmark
def cage2_commands():
    with scratch() as (_, caches):
        cold, warm = (python("-c", _MANY, **caches) for _ in range(2))
    yield Row("a process with 4,096 environments of CAGE 2", str(warm), f"cold {cold}", goal="200 MB")
    with scratch() as (_, caches):
        cold, warm = (command("evaluate", "--protocol", "cage2", **caches) for _ in range(2))
    yield Row("`evaluate --protocol cage2`", str(warm), f"cold {cold}")


@long_benchmark
def cage2_training():
    with scratch() as (folder, caches):
        usage = command("train", CAGE2, "--seeds", 3, "--workers", 1, "--out", folder / "run", **caches)
        totals = stockade.evaluate(folder / "run", protocol="cage2", episodes=20_000).policies
    yield Row("three seeds of the recipe, one after another", str(usage), goal="1,800 s each")
    for name, each in totals.items():
        by_seed = ", ".join(f"{total:.2f}" for total in each.by_seed)
        yield Row(f"CAGE 2 total, {name}", f"{each.total:.2f}", by_seed, goal=f"{PROTOCOLS['cage2'].winner:.2f}")


@long_benchmark
def cage2_in_cyborg():
    """No defender knows an episode's length, so the shorter episodes are the starts of the longest."""
    if not HAS_CYBORG:
        yield ABSENT
        return
    defenders = {"erratic": (Erratic(0), 500), "script": (stockade.load_policy("cage2-script"), 300)}
    for seed, (name, (defender, count)) in enumerate(
        (defenders | {"shipped": (stockade.load_policy("cage2"), 2000)}).items()
    ):
        totals = np.zeros(count)
        for number, red in enumerate(ACTIVE):
            cyborg = Cyborg(red, 2 * seed + number)
            episodes = np.array([cyborg.episode(defender, LENGTHS[-1]) for _ in range(count)])
            returns = -episodes[..., Moment._fields.index("tenths")].cumsum(axis=1)[:, np.subtract(LENGTHS, 1)] / 10
            totals, ranks = totals + returns.sum(axis=1), follow(red, episodes)
            agreement = (
                f"{count * LENGTHS[-1]:,} steps followed; odds agree with p = {kstest(ranks, 'uniform').pvalue:.2f}"
            )
            yield Row(
                f"{name} against {red} in CybORG", ", ".join(f"{mean(each):.2f}" for each in returns.T), agreement
            )
        yield Row(f"{name} in CybORG, total", f"{mean(totals):.2f}")
