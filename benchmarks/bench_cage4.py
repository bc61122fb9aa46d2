"""CAGE Challenge 4, beside its CybORG where that can be imported. Rates are for a second of CPU time."""

import time

import numpy as np

import stockade
from benchmarks.bench_learners import scratch
from benchmarks.harness import Row, benchmark, command, long_benchmark, python, rate, rates
from stockade.experiments.statistics import mean
from stockade.sims.cage4 import tables as t
from tests import cage4

SMALL_BUDGET, SEEDS, EPISODES = 300_000, 3, 300
_MANY = """
import numpy as np, stockade
batch, chance = stockade.cage4_batch(4096), np.random.default_rng(0)
batch.reset(0)
for _ in range(510):
    batch.step(chance.integers(82, size=(4096, 5)))
"""


def _drawn(*shape):
    return np.random.default_rng(0).integers(t.ACTION_COUNTS, size=(t.STEPS - 1, *shape, t.DEFENDERS))


def episodes(env, count, team=None):
    drawn = [dict(zip(t.AGENT_NAMES, joint, strict=True)) for joint in _drawn().tolist()]

    def run():
        for _ in range(count):
            obs, _ = env.reset()
            for actions in drawn:
                obs = env.step(team.act(obs) if team else actions)[0]
        return count * len(drawn)

    return run


def native(size):
    batch, drawn = stockade.cage4_batch(size), _drawn(size)
    batch.reset(0)
    return lambda: size * len([batch.step(joint) for joint in drawn])


@benchmark
def cage4_steps():
    ours = {
        "native batch, 256": (native(256), "2,000"),
        "PettingZoo": (episodes(stockade.parallel_env("cage4"), 10), "300"),
        "PettingZoo with the shipped team": (
            episodes(stockade.parallel_env("cage4"), 1, stockade.load_policy("cage4")),
            "",
        ),
    }
    speeds, real = rates({name: run for name, (run, _) in ours.items()}, clock=time.process_time), None
    if cage4.HAS_CYBORG:
        run, start = episodes(cage4.cyborg(0, pad_spaces=False), 1), time.process_time()
        real = run() / (time.process_time() - start)
    for name, (_, goal) in ours.items():
        beside = (f"CybORG: {real:.1f}/s", speeds[name] / real) if real else ("CybORG is absent",)
        yield Row(f"CAGE 4 steps, {name}", rate(speeds[name]), *beside, goal=goal)
    yield Row("a process with 4,096 environments of CAGE 4", str(python("-c", _MANY)), goal="1,000 MB")


def _scored(measure, *options):
    with scratch() as (folder, _):
        usage = command("train", "cage4", "--seeds", SEEDS, "--workers", 1, "--out", folder / "run", *options)
        total = stockade.evaluate(folder / "run", protocol="cage4", episodes=EPISODES).policies["learned"]
    return Row(measure, f"{total.total}", f"{', '.join(f'{each:.1f}' for each in total.by_seed)}; {usage}")


@long_benchmark
def cage4_training():
    for analyses in (False, True):
        yield _scored(f"CAGE 4 score, the recipe with analyses={analyses}", "--env-arg", f"analyses={analyses}")


@long_benchmark
def cage4_learners():
    for algo in ("ippo", "mappo", "vdn", "qmix"):
        yield _scored(
            f"CAGE 4 score, {algo}, {SMALL_BUDGET:,} steps", "--algo", algo, "--set", f"horizon={SMALL_BUDGET}"
        )


@long_benchmark
def cage4_in_cyborg():
    """It plays as many new episodes as are on record, which takes about two hours."""
    if not cage4.HAS_CYBORG:
        yield Row("CybORG", "not installed")
        return
    for name, team in cage4.TEAMS.items():
        real = np.array([cage4.measure_cyborg(team(seed), seed) for seed in range(cage4.recorded(name)["episodes"])])
        yield agreement(name, real, cage4.measure(team(0), 1000, 0))


def agreement(name, real, ours):
    apart = cage4.standard_errors_apart(cage4.summary(real), cage4.summary(ours))
    scores = [mean(cage4.scores(each).sum(1)) for each in (real, ours)]
    errors = (
        f"{np.sqrt(np.square(apart[apart != 0]).mean()):.2f} standard errors apart, at most {np.abs(apart).max():.1f}"
    )
    return Row(f"{name}, {len(real)} episodes in CybORG", f"{scores[0]}", f"here {scores[1]}; {errors}")
