"""CAGE Challenge 2, beside CybORG and MiniCAGE where they can be imported. Rates are for a second of CPU time."""

import importlib.util
import time

import gymnasium
import numpy as np
from scipy.stats import kstest, sem

import stockade
from benchmarks.bench_simulator import batched, single
from benchmarks.harness import Row, benchmark, command, long_benchmark, python, rate, rates, scratch
from stockade.experiments.challenges import PROTOCOLS
from stockade.experiments.statistics import mean
from stockade.sims.cage2.simulations import LENGTHS
from stockade.sims.cage2.tables import OBS_SIZE
from tests.cage2 import ACTIVE, HAS_CYBORG, Cyborg, Erratic, follow

CAGE2 = "stockade/Cage2-v0"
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


def play(env, defender):
    """The rewards and observations of an episode."""
    obs, rewards, observations = env.reset()[0], [], []
    defender.reset()
    for _ in range(LENGTHS[-1]):
        obs, reward, *_ = env.step(defender.act(obs))
        rewards.append(reward)
        observations.append(obs)
    return rewards, observations


def policy_steps(name):
    env, policy = gymnasium.make(CAGE2, red="meander"), stockade.load_policy(name)
    return lambda: len(play(env, policy)[0])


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
        totals = stockade.evaluate(folder / "run", protocol="cage2", episodes=10_000).policies
    yield Row("three seeds of the recipe, one after another", str(usage), goal="1,800 s each")
    for name, each in totals.items():
        by_seed = ", ".join(f"{total:.2f}" for total in each.by_seed)
        yield Row(f"CAGE 2 total, {name}", f"{each.total:.2f}", by_seed, goal=f"{PROTOCOLS['cage2'].winner:.2f}")


def measures(rewards, observations):
    """An episode's return at each length, and the mean of each bit.

    No defender knows the length, so the shorter episodes are the starts of the longest.
    """
    return [*np.cumsum(rewards)[np.subtract(LENGTHS, 1)], *np.mean(observations, axis=0)]


def measures_in_cyborg(episode):
    return measures([-each.tenths / 10 for each in episode], [each.obs >> np.arange(OBS_SIZE) & 1 for each in episode])


def side_by_side(name, defender, count, seed):
    totals = np.zeros((2, count))
    for number, red in enumerate(ACTIVE, 2 * seed):
        cyborg, env = Cyborg(red, number), gymnasium.make(CAGE2, red=red)
        env.reset(seed=number)
        episodes = [cyborg.episode(defender, LENGTHS[-1]) for _ in range(count)]
        both = np.array([[measures_in_cyborg(each), measures(*play(env, defender))] for each in episodes])
        theirs, ours = both.swapaxes(0, 1).round(9)
        totals += both[..., : len(LENGTHS)].sum(axis=2).T
        gaps = abs(theirs.mean(axis=0) - ours.mean(axis=0)) / np.hypot(sem(theirs), sem(ours)).clip(1e-9)
        returns, bits = np.split(gaps, [len(LENGTHS)])
        yield Row(
            f"{name} against {red}, in CybORG and here",
            *(", ".join(f"{mean(each):.2f}" for each in side.T[: len(LENGTHS)]) for side in (theirs, ours)),
        )
        yield Row("its widest gaps in standard errors", f"returns {returns.max():.1f}", f"bits {bits.max():.1f}")
        odds = kstest(follow(red, cyborg.comparable), "uniform").pvalue
        followed = sum(map(len, cyborg.comparable))
        yield Row("its steps followed one by one", f"{followed:,}", f"the odds agree with p = {odds:.2f}")
    yield Row(f"{name}, total in CybORG and here", *(f"{mean(each):.2f}" for each in totals))


@long_benchmark
def cage2_in_cyborg():
    if not HAS_CYBORG:
        yield Row("CybORG", "not installed")
        return
    with scratch() as (folder, _):
        stockade.train(CAGE2, folder, settings={"view": "raw", "horizon": 2_000_000})
        defenders = {
            "shipped": (stockade.load_policy("cage2"), 500),
            "script": (stockade.load_policy("cage2-script"), 100),
            "trained on the bare bits": (stockade.load_policy(folder), 100),
            "erratic": (Erratic(0), 100),
        }
    for seed, (name, (defender, count)) in enumerate(defenders.items()):
        yield from side_by_side(name, defender, count, seed)
