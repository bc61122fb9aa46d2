"""Learners with default settings, over five seeds. Times are of whole commands, and cold ones start with no cache."""

import statistics
import time
from dataclasses import replace

import numpy as np

import stockade
from benchmarks.harness import Row, benchmark, command, long_benchmark, rate, scratch
from stockade.experiments.learners import import_jax, make_learner, rounds
from stockade.experiments.statistics import mean
from stockade.experiments.tasks import open_task
from stockade.learn.settings import make_settings
from stockade.solve.best_return import best_nasim_return

NASIM, ATTACK = "stockade/NASim-v0", "stockade/Attack-v0"
SEEDS = 5
GOAL = 0.98 * 184.889  # on `small`
PEER_SECONDS = 200


def spread(values, unit="", digits=1):
    return f"{statistics.median(values):,.{digits}f}{unit} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


@long_benchmark
def classic_control():
    for env, algo, solved in (("CartPole-v1", "ppo", 475), ("CartPole-v1", "dqn", 475), ("Pendulum-v1", "ddpg", -200)):
        with scratch() as (folder, _):
            seconds = [each.seconds for each in stockade.train(env, folder, algo=algo, seeds=SEEDS).seeds]
            returns = stockade.evaluate(folder).policies["learned"].by_seed
        yield Row(
            f"`{env}` return, {algo}", spread(returns), f"{statistics.median(seconds):.0f} s a seed", goal=str(solved)
        )


@long_benchmark
def nasim_scores():
    for scenario, seconds in (("small", 20), ("medium", 60)):
        for algo, fully_obs in (("ppo", True), ("ppo", False), ("dqn", False)):
            with scratch() as (folder, cold):
                arguments = ("--env-arg", f"scenario={scenario}", "--env-arg", f"fully_obs={fully_obs}", "--algo", algo)
                usage = command("train", NASIM, *arguments, "--seeds", SEEDS, "--out", folder / "run", **cold)
                result = stockade.evaluate(folder / "run", episodes=2000)
            shares = [100 * each / result.optimal.mean for each in result.policies["learned"].by_seed]
            measure = f"`{scenario}`, {'fully' if fully_obs else 'partially'} observed, {algo}: share of the optimum"
            yield Row(measure, spread(shares, "%"), f"all five, cold: {usage}", goal=f"98% in {seconds} s")


@long_benchmark
def pocp():
    with scratch() as (folder, cold):
        usage = command(
            "train", NASIM, "--env-arg", "scenario=pocp-2-gen", "--seeds", SEEDS, "--out", folder / "run", **cold
        )
        result = stockade.evaluate(folder / "run")
    # The best return also pays for small side prizes, so the cheapest plan is found without them.
    scenario = stockade.load_network("pocp-2-gen").scenario
    hosts = {
        address: replace(host, discovery_value=0.0, value=host.value * host.sensitive)
        for address, host in scenario.hosts.items()
    }
    cost, best = result.policies["learned"].cost, best_nasim_return(replace(scenario, hosts=hosts)).cost
    beside = f"cheapest plan {best:.1f}; all five, cold: {usage}"
    yield Row("`pocp-2-gen` cost", str(cost), beside, cost.value / best, "at most 2, in 10 min")


@long_benchmark
def size_free():
    with scratch() as (folder, _):
        seeds = stockade.train(ATTACK, folder, env_args={"network": "enterprise-10-40"}, seeds=SEEDS).seeds
        yield Row("size-free training, minutes a seed", spread([each.seconds / 60 for each in seeds]))
        yield from gaps_closed(folder)


def gaps_closed(run):
    for network, goal in (("enterprise-10-40", ""), ("enterprise-200", "0.5")):
        result = stockade.evaluate(run, env=ATTACK, env_args={"network": network}, episodes=256)
        learned, scripted, best = (
            result.policies["learned"].cost,
            result.policies["scripted"].cost.value,
            result.optimal.cost,
        )
        beside = f"scripted {scripted:.1f}, informed {best:.1f}"
        yield Row(
            f"cost on unseen `{network}`, and gap closed",
            str(learned),
            beside,
            (scripted - learned.value) / (scripted - best),
            goal,
        )


@long_benchmark
def one_large_network():
    """Each run has its own network and its own seed."""
    ratios, seconds = [], []
    for seed in range(SEEDS):
        with scratch() as (folder, _):
            network = {"network": "enterprise-200", "seed": 9_100 + seed}
            seconds += [each.seconds for each in stockade.train(ATTACK, folder, env_args=network, seed=seed).seeds]
            policies = stockade.evaluate(folder, episodes=100).policies
        ratios.append(policies["learned"].cost.value / policies["scripted"].cost.value)
    beside = f"{spread(ratios, digits=2)}; {spread(seconds, ' s', 0)}"
    yield Row("PPO's cost over the script's, on 200 hosts", f"{mean(ratios):.2f}", beside)


def steps_to_score(seed, settings):
    """The fewest steps, in rounds of growing size, after which the frozen policy reaches the goal."""
    with scratch() as (folder, _):
        for steps in (np.geomspace(4000, 4e6, 31)).astype(int).tolist():
            options = {"env_args": {"scenario": "small", "fully_obs": True}, "settings": settings, "seed": seed}
            steps = stockade.train(NASIM, folder, steps=steps, resume=True, **options).steps
            if stockade.evaluate(folder).policies["learned"].mean.value >= GOAL:
                return steps
    return np.inf


@long_benchmark
def time_to_score():
    from benchmarks import peer_learners as peers

    steps = [steps_to_score(seed, {}) for seed in range(SEEDS)]
    yield Row("steps to 98% on `small`", spread(steps, digits=0))
    unmasked = [steps_to_score(seed, {"masks": False, "view": "raw"}) for seed in range(SEEDS)]
    reached = f"{np.isfinite(unmasked).sum()} of {SEEDS} reach it within 4M steps"
    yield Row("the same with no masks, on raw observations", spread(unmasked, digits=0), reached)
    times = {"cold": [], "warm": []}
    for seed, needed in enumerate(steps):
        with scratch() as (folder, cache):
            for name, seconds in times.items():
                arguments = (
                    "--env-arg",
                    "scenario=small",
                    "--env-arg",
                    "fully_obs=true",
                    "--seed",
                    seed,
                    "--steps",
                    needed,
                )
                seconds.append(command("train", NASIM, *arguments, "--out", folder / name, **cache).seconds)
    for name, seconds in times.items():
        yield Row(f"time to 98% on `small`, {name}", spread(seconds, " s"))
    for name, learner, seeds in (
        ("SB3 PPO", peers.sb3_ppo, SEEDS),
        ("SB3 PPO, tuned", peers.tuned_sb3_ppo, SEEDS),
        ("NASim DQN", peers.nasim_dqn, 2),  # It is the slower peer, and each seed runs out the clock.
    ):
        results = peers.race(learner, "small", GOAL, range(seeds), PEER_SECONDS)
        seconds, taken = ([getattr(each, field) for each in results] for field in ("seconds", "steps"))
        reached = f"{sum(each.reached for each in results)} of {seeds} reach it; {statistics.median(taken):,.0f} steps"
        cold, warm = (statistics.median(seconds) / statistics.median(each) for each in times.values())
        yield Row(f"{name} on NASim", spread(seconds, " s"), f"{reached}; {warm:.1f} times our warm", cold, "30")


@benchmark
def training_speed():
    """The wide rows have the shape of NASimJax's masked PPO on 16 hosts, and run only where JAX has a GPU."""
    import_jax()
    import jax

    wide = {"width": 512, "envs": 1024, "rollout": 128, "epochs": 4, "minibatches": 32, "rate": 3e-4}
    task = open_task(NASIM, {"scenario": "medium"})
    on_gpu = {"wide": wide, "wide, raw observations": wide | {"view": "raw"}} if jax.default_backend() == "gpu" else {}
    for name, chosen in ({"default": {}} | on_gpu).items():
        training = rounds(make_learner(task, make_settings("ppo", chosen, task.suggested("ppo", chosen)), 0), 0)
        next(training)
        start, steps = time.perf_counter(), 0
        while time.perf_counter() < start + 3:
            steps += next(training).steps
        yield Row(f"PPO steps on `medium`, {name}", rate(steps / (time.perf_counter() - start)))
