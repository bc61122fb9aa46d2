"""Repair policies, and the simulator beside a SimPy model."""

import json
import random
import tempfile
from dataclasses import replace
from pathlib import Path

import simpy

import stockade
from benchmarks.harness import Row, benchmark, command, long_benchmark, rate, rates
from stockade.core.progress import silent
from stockade.experiments.statistics import mean
from stockade.pdrr.effort import EFFORTS
from stockade.pdrr.recovery import compare_policies, estate_of
from stockade.sims.recovery.policies import RULES
from stockade.sims.recovery.simulations import play
from tests.operations import FAULTS, Plain, facts_of

FIRST_SEED = 500  # No setting was tuned on these networks.


class SimpyModel:
    """Highest value first, with a process for each worker and each kind of arrival. Damage is memoised."""

    def __init__(self, plain, estate, seed):
        self.plain, self.scenario, (self.values, self.factors) = plain, estate.usual, facts_of(estate)
        self.env, self.chance = simpy.Environment(), random.Random(seed)
        self.faults, self.busy, self.news = {name: set() for name in FAULTS}, set(), self.env.event()
        self.risk = self.total = self.since = self.events = 0

    def run(self):
        given, hosts, assets = self.scenario.rates, list(self.plain.hosts), self.plain.assets
        self.exposed = ()
        self.env.process(self.arrivals(given.vulnerability, "vulnerable", lambda: self.plain.burst(self.chance)))
        self.env.process(self.arrivals(given.outage * len(assets), "down", lambda: {self.chance.choice(assets)}))
        self.env.process(
            self.arrivals(
                given.exploit * len(hosts),
                "compromised",
                lambda: {self.chance.choice(hosts)}.intersection(self.exposed),
            )
        )
        for _ in range(self.scenario.staff):
            self.env.process(self.worker())
        self.env.run(self.scenario.hours)
        self.changed(0)
        return self

    def arrivals(self, rate, fault, victims):
        while True:
            yield self.env.timeout(self.chance.expovariate(rate))
            if fresh := victims() - self.faults[fault]:
                self.faults[fault] |= fresh
                self.changed(len(fresh))

    def worker(self):
        while True:
            if not (job := self.plain.next_job(self.faults, self.busy, self.values)):
                yield self.news
                continue
            asset, kind, cleared = job
            self.busy.add(asset)
            yield self.env.timeout(self.plain.job_hours(asset, kind, self.factors, self.chance))
            self.busy.remove(asset)
            for fault in cleared:
                self.faults[fault].discard(asset)
            self.changed(1)

    def changed(self, events):
        self.total, self.since, self.events = (
            self.total + self.risk * (self.env.now - self.since),
            self.env.now,
            self.events + events,
        )
        self.risk = self.plain.risk(self.faults, self.values, self.scenario.rates.exploit)
        self.exposed = set(self.plain.open_to_exploit(self.faults))
        news, self.news = self.news, self.env.event()
        news.succeed()


@benchmark
def recovery_events():
    for name, years in (("eleven-assets", 30), ("enterprise-60", 10)):
        network = stockade.load_network(name, seed=FIRST_SEED)
        estate, plain, seeds, theirs = estate_of(network), Plain(network), iter(range(10**6)), []
        simulation = estate.simulation(estate.usual)

        def peer(estate=estate, plain=plain, seeds=seeds, theirs=theirs, years=years):
            models = [SimpyModel(plain, estate, next(seeds)).run() for _ in range(years)]
            theirs += [model.total for model in models]
            return sum(model.events for model in models)

        def own(simulation=simulation, years=years):
            return play(simulation, RULES["highest-value"], 40 * years, 0)

        speeds = rates({"simpy": peer, "stockade": lambda own=own: own()["events"].sum()}, rounds=3)
        yield Row(
            f"events, {name}",
            rate(speeds["stockade"]),
            f"SimPy {rate(speeds['simpy'])}",
            speeds["stockade"] / speeds["simpy"],
            "50",
        )
        yield Row(f"a year's risk, {name}", str(mean(own()["risk"])), f"SimPy {mean(theirs)}")


@long_benchmark
def recovery_quality():
    for hosts, count in ((60, 8), (500, 4)):
        estates = [estate_of(stockade.generate_network(hosts, seed=FIRST_SEED + n)) for n in range(count)]
        for label, actions in (("", None), (", with no isolating", ("fix", "patch", "wait"))):
            results = [
                compare_policies(
                    each,
                    replace(each.usual, actions=actions or each.usual.actions),
                    (),
                    EFFORTS["standard"],
                    seed,
                    silent,
                ).policies
                for seed, each in enumerate(estates)
            ]
            for rival, goal in (("highest-value", "10"), ("value-per-hour", "10"), ("random", "30")):
                saved = [100 * (1 - each["learned"].risk / each[rival].risk) for each in results]
                beside = (
                    f"least {min(saved):.0f}; its staff {sum(each[rival].busy for each in results) / count:.0%} busy"
                )
                yield Row(f"% less risk than {rival}, {hosts} hosts{label}", str(mean(saved)), beside, goal=goal)


@benchmark
def recovery_speed():
    with tempfile.TemporaryDirectory() as name:
        folder, cache = Path(name), {"NUMBA_CACHE_DIR": f"{name}/cache"}
        hosts, chance = list(stockade.generate_network(500, seed=FIRST_SEED).hosts), random.Random(0)
        for label, size in (("cold", 30), ("warm", 30), ("warm", 250)):
            faults = {key: chance.sample(hosts, size) for key in ("vulnerable", "down", "compromised")}
            (folder / "incident.yaml").write_text(json.dumps(faults))
            usage = command(
                "recovery",
                "enterprise-500",
                "--seed",
                FIRST_SEED,
                "--incident",
                folder / "incident.yaml",
                "--out",
                folder / "plan",
                **cache,
            )
            yield Row(f"a plan for {3 * size} faults on 500 hosts, {label}", str(usage), goal="10 s, 1 GB")
        for size in (60, 500):
            usage = command("recovery", f"enterprise-{size}", "--seed", FIRST_SEED, **cache)
            yield Row(f"`recovery`, {size:,} hosts", str(usage))
