"""The contest through each interface, `advise`, and the quality of the defenders."""

import json
import tempfile
import time

import gymnasium
import numpy as np
import psutil

import stockade
from benchmarks.harness import Row, benchmark, long_benchmark, rate, rates
from stockade.experiments.contest_policy import find_defender, shipped_defender
from stockade.experiments.defenders import Playbook, Seats
from stockade.experiments.matches import Search, damage, play, tune_playbook
from stockade.experiments.statistics import mean
from stockade.pdrr.outcomes import score
from stockade.sims.contest.playbook import USUAL
from stockade.sims.contest.simulations import contest_simulation
from stockade.sims.contest.tables import ALERTS
from tests.contests import share_of_best_response

UNSEEN = 7_000  # the first seed of networks that nothing was trained or tuned on
CAGE_4 = 26  # steps/s, as published; it is not run here


def any_legal(chance, mask):
    return (chance.random(mask.shape, np.float32) * mask).argmax(axis=-1)


def replaying(reset, step, choose, per_step=1):
    """Chooses an episode's actions once, so that only the environment is timed."""
    seen, actions = reset(), []
    for _ in range(200):
        actions.append(choose(seen))
        seen = step(actions[-1])

    def run():
        reset()
        for action in actions:
            step(action)
        return 200 * per_step

    return run


def native(network, size, player=None, **options):
    batch, chance = stockade.contest_batch(network, size, seed=UNSEEN, defenders=5, **options), np.random.default_rng(0)
    player = player and player.player(Seats(size, 5, batch.simulation.rows), 0)
    return replaying(
        lambda: batch.reset(0),
        batch.step,
        lambda io: player(io.obs, io.mask) if player else any_legal(chance, io.mask),
        size,
    )


def zoo(**options):
    env, chance = (
        stockade.parallel_env("contest", network="enterprise-50", seed=UNSEEN, defenders=5, **options),
        np.random.default_rng(0),
    )
    return replaying(
        lambda: env.reset(0),
        env.step,
        lambda step: {name: int(any_legal(chance, seen["action_mask"])) for name, seen in step[0].items()},
    )


def taking_turns():
    env = stockade.aec_env("contest", network="enterprise-50", seed=UNSEEN, defenders=5)

    def run():
        env.reset(0)
        for agent in env.agent_iter():
            env.step(None if env.last()[3] else env.unwrapped.wait(agent))
        return 200

    return run


def defence(env, size=1):
    chance = np.random.default_rng(0)
    return replaying(lambda: env.reset(seed=0), env.step, lambda step: any_legal(chance, step[-1]["action_mask"]), size)


@benchmark
def contest():
    alone = {"network": "enterprise-50", "seed": UNSEEN}
    runs = {
        ("native, 5 defenders on 50 hosts, random orders", "1M/s"): native("enterprise-50", 128),
        ("native, the playbook's orders", "1M/s"): native("enterprise-50", 128, Playbook(USUAL)),
        ("native, with a seat for the attacker", ""): native("enterprise-50", 64, script=None),
        ("native, 500 hosts", ""): native("enterprise-500", 32),
        ("native, 5,000 hosts", ""): native("enterprise-5000", 4),
        ("PettingZoo, 5 defenders and an attacker", "20k/s"): zoo(),
        ("PettingZoo, 5 defenders against scripts", "20k/s"): zoo(side="defenders"),
        ("PettingZoo, taking turns", ""): taking_turns(),
        ("`Defence-v0`", ""): defence(gymnasium.make("stockade/Defence-v0", **alone)),
        ("`Defence-v0`, vector of 128", ""): defence(gymnasium.make_vec("stockade/Defence-v0", 128, **alone), 128),
    }
    for (name, goal), speed in rates(runs).items():
        yield Row(name, rate(speed), f"CAGE 4: {CAGE_4}/s" * bool(goal), speed / CAGE_4 if goal else None, goal)


@benchmark
def best_responses():
    shares = [share_of_best_response(seed) for seed in range(8)]
    within = sum(share > 0.95 for share in shares)
    yield Row(
        "trained over exact best response, 8 contests",
        f"mean {np.mean(shares):.3f}, least {min(shares):.3f}, {within} within 5%",
        goal="0.95",
    )


@long_benchmark
def advice(alerts=1_000_000):
    """An operator answers one recommendation after each alert, so that the policy is asked on every line."""
    advisor, chance = stockade.Advisor("enterprise-500", seed=UNSEEN), np.random.default_rng(0)
    seconds, memory, process = np.ones(alerts), [], psutil.Process()
    for number in range(alerts):
        host, source = chance.integers(500, size=2)
        fields = {"host": advisor.names[host], "source": advisor.names[source], "kind": ALERTS[number % 5]}
        line, start = json.dumps(fields | {"time": 10 * number}), time.perf_counter()
        advisor.feed(line)
        seconds[number] = time.perf_counter() - start
        if len(advisor.open) > 4:
            advisor.feed(json.dumps({"done": next(iter(advisor.open.values())).record["id"], "found": "nothing"}))
        if number in (alerts // 100, alerts - 1):
            memory.append(process.memory_info().rss / 2**20)
    median, tail = 1e3 * np.quantile(seconds, [0.5, 0.99])
    yield Row("`advise` on 500 hosts: median, 99th percentile", f"{median:.2f} ms, {tail:.2f} ms", goal="10 ms")
    yield Row(f"its memory after {alerts // 100:,} and {alerts:,} alerts", "{:.0f} MB, {:.0f} MB".format(*memory))


def ratios(pairs):
    ours, theirs = np.array(pairs).T
    each, (least, *_, most) = mean(ours / theirs), sorted(ours / theirs)
    return f"{each.value:.2f} ({each.low:.2f} to {each.high:.2f}); {least:.2f} to {most:.2f} by network"


def beside_playbook(contest, defender, search, episodes):
    playbook = tune_playbook(contest, contest.tables.repertoire, search, 0)
    ours, theirs = (score(contest, each, episodes, search, 0) for each in (defender, playbook))
    return (ours.damage, theirs.damage), (ours.damage_best_response, theirs.damage_best_response)


@long_benchmark
def shipped_defenders():
    """Damage over the tuned playbook's, with no practice."""
    for hosts, teams, networks, search in (
        (40, 1, 12, Search(10, 15)),
        (40, 5, 6, Search(10, 15)),
        (500, 1, 4, Search(10, 6)),
    ):
        contests = [
            contest_simulation(f"enterprise-{hosts}", seed=UNSEEN + n, defenders=teams) for n in range(networks)
        ]
        found = [beside_playbook(each, shipped_defender(teams), search, 12_000 // hosts + 60) for each in contests]
        for attacker, pairs in zip(("scripts", "best responses"), zip(*found, strict=True), strict=True):
            yield Row(f"{teams} shipped on {networks} networks of {hosts} hosts, against {attacker}", ratios(pairs))
    pairs = []
    for number in range(12):
        network = stockade.load_network("enterprise-40", seed=UNSEEN + number)
        locked = {name: each.model_copy(update={"locked": True}) for name, each in network.weaknesses.items()}
        contest = contest_simulation(network.model_copy(update={"weaknesses": locked}))
        scripts = contest.tables.repertoire
        rivals = shipped_defender(1), tune_playbook(contest, scripts, Search(10, 15), 0)
        pairs.append([damage(play(contest, each, scripts, 300, 1)).mean() for each in rivals])
    yield Row("the first of these where nothing may be patched", ratios(pairs))


@long_benchmark
def thorough_response(networks=3):
    """Each run's defender is then played on a network of 500 hosts."""
    found = []
    for number in range(networks):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            result = stockade.response("enterprise-40", folder, effort="thorough", seed=UNSEEN + 100 + number)
            seconds, defender = time.perf_counter() - start, find_defender(folder)
        large = contest_simulation("enterprise-500", seed=UNSEEN + 100 + number)
        pairs = [
            (getattr(table["learned"], name), getattr(table["playbook"], name))
            for table in (result.policies, result.distributed)
            for name in ("damage", "damage_best_response")
        ]
        found.append([*pairs, beside_playbook(large, defender, Search(10, 6), 100)[0]])
        yield Row(
            f"network {number}",
            f"{seconds:.0f} s",
            " ".join(f"{ours:.0f}/{theirs:.0f}" for ours, theirs in found[-1]),
            goal="600 s",
        )
    names = ("scripts", "best responses", "scripts, by zone", "best responses, by zone", "scripts, on 500 hosts")
    for name, pairs, goal in zip(names, zip(*found, strict=True), ("0.5", "1", "", "", "1"), strict=True):
        yield Row(f"learned over playbook, against {name}", ratios(pairs), goal=goal)
