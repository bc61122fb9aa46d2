"""Hardening plans, and relearning."""

import contextlib
import functools
import itertools
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import yaml

import stockade
from benchmarks.harness import Row, benchmark, command, long_benchmark, rate
from stockade.core.progress import silent
from stockade.experiments.executors import executor
from stockade.experiments.learners import make_learner, rounds
from stockade.experiments.statistics import mean
from stockade.pdrr.confirm import confirm
from stockade.pdrr.effort import EFFORTS
from stockade.pdrr.pentest import survey
from stockade.pdrr.placement import place
from stockade.reproduce.nasim_dqn import SETTINGS, RawTask
from stockade.reproduce.relearn import small_scenario
from stockade.sims.intrusion.simulations import nasim_simulation

FIRST_SEED = 500  # No setting was tuned on these networks.


@benchmark
def design_quality():
    plans = [stockade.design("enterprise-300", effort="quick", seed=FIRST_SEED + n) for n in range(20)]
    methods = {"plan": lambda plan: plan, "only fixes": lambda plan: plan.fixes_only}
    methods |= {name: lambda plan, name=name: plan.baselines[name] for name in plans[0].baselines}
    removed = {
        name: [100 * (1 - pick(plan).risk_after / plan.risk_before) for plan in plans] for name, pick in methods.items()
    }
    for name, shares in removed.items():
        wins = sum(ours > theirs + 1e-7 for ours, theirs in zip(removed["plan"], shares, strict=True))
        beside = f"{min(shares):.1f} to {max(shares):.1f}; the plan is better on {wins} of {len(plans)}"
        yield Row(f"% of risk removed at 300 hosts, {name}", str(mean(shares)), beside, goal="25" * (name == "plan"))


@benchmark
def design_speed():
    with tempfile.TemporaryDirectory() as cache:
        for hosts, goal in ((500, "30 s, even cold"), (500, "30 s")):
            usage = command(
                "design", f"enterprise-{hosts}", "--seed", FIRST_SEED, "--effort", "quick", NUMBA_CACHE_DIR=cache
            )
            yield Row(f"`design --effort quick`, {hosts:,} hosts", str(usage), goal=goal)


@long_benchmark
def design_confirmed():
    """The size-free attacker practises afresh on each network, before the plan and after it."""
    effort = replace(
        EFFORTS["thorough"], neural_steps=60_000, neural_learners=4, learned_work=150_000_000, play_steps=4_000_000
    )
    for seed in range(FIRST_SEED, FIRST_SEED + 3):
        network = stockade.load_network("enterprise-300", seed=seed)
        plan = stockade.design(network, effort="quick", seed=seed)
        versions = (network, stockade.apply_changes(network, [each.change for each in plan.changes]))
        found = confirm([(each, survey(each, EFFORTS["quick"])) for each in versions], effort, seed, silent)[
            "practised"
        ]
        yield Row(f"loss to a trained attacker, seed {seed}", f"after {found.after}", f"before {found.before}")


@benchmark
def relearn_speed():
    import nasim
    import torch
    from nasim.agents import dqn_agent
    from nasim.scenarios.benchmark import AVAIL_STATIC_BENCHMARKS

    torch.set_num_threads(1)
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        file = yaml.safe_load(Path(AVAIL_STATIC_BENCHMARKS["small"]["file"]).read_text())
        del file["sensitive_hosts"]["(2, 0)"]
        Path("small.yaml").write_text(yaml.safe_dump(file, sort_keys=False))
        for seed in range(3):
            env = nasim.load("small.yaml", fully_obs=True)
            agent = dqn_agent.DQNAgent(env, seed, training_steps=4_000, exploration_steps=100_000, verbose=False)
            start = time.perf_counter()
            agent.train()
            theirs.append(agent.steps_done / (time.perf_counter() - start))
            with executor(1) as pool:
                ours += pool.start([functools.partial(_dqn_rate, seed)])(lambda done: None)
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    yield Row("the study's DQN, steps on one core", rate(ours), f"NASim's {theirs:,.0f}/s", ours / theirs, "10")


@long_benchmark
def relearn_commands():
    yield Row(
        "`reproduce relearn --learner tabular`",
        str(command("reproduce", "relearn", "--learner", "tabular")),
        goal="60 s",
    )
    for effort in ("quick", "standard"):
        yield Row(f"`relearn clinic --effort {effort}`", str(command("relearn", "clinic", "--effort", effort)))


def _dqn_rate(seed):
    """With NASim's own Huber loss, and after the first round has compiled."""
    task = RawTask(nasim_simulation(small_scenario(1), fully_obs=True))
    learner = make_learner(task, replace(SETTINGS, huber=True), seed, ({}, task.untrained(seed).weights))
    training = rounds(learner, seed)
    list(itertools.islice(training, 3))
    start = time.perf_counter()
    return sum(tally.steps for tally in itertools.islice(training, 300)) / (time.perf_counter() - start)


@benchmark
def placement():
    """Ten devices on generated networks that nothing was tuned on, as they are, and with no changes made."""
    work, found, seconds = EFFORTS["standard"], [], []
    place(stockade.load_network("clinic"), 2, work, 0, silent)  # Compiles, or loads the cache.
    for seed in range(8200, 8210):
        network, start = stockade.generate_network(1000, seed=seed), time.process_time()
        found.append(place(network, 10, work, seed, silent))
        seconds.append(time.process_time() - start)
    gap = max(each.gap for each in found)
    result = f"median {statistics.median(seconds):.1f} s, at most {max(seconds):.1f} s; gap at most {gap:.2%}"
    yield Row("10 devices on 1,000 hosts", result, goal="60 s, 1%")
    risks = [{"rotation": each.risk, "fixed": each.fixed.risk, **each.baselines} for each in found]
    for name in risks[0]:
        removed = [100 * (1 - risk[name] / each.risk_unguarded) for risk, each in zip(risks, found, strict=True)]
        yield Row(f"percent of risk removed: {name}", str(mean(removed)))
    yield Row(
        "design on 1,000 hosts, at quick", str(command("design", "enterprise-1000", "--effort", "quick")), goal="2 GB"
    )
