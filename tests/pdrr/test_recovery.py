"""Repair policies, plans for incidents, and the paper's learners."""

import csv
import functools
import itertools
import json
import random
from pathlib import Path

import numpy as np
import pytest

import stockade
from stockade.core.documents import to_json
from stockade.experiments.executors import executor
from stockade.experiments.repair_learners import PaperLearner, Planned
from stockade.network.incident import Incident
from stockade.network.load import EXAMPLES
from stockade.network.write import network_text
from stockade.pdrr.recovery import estate_of
from stockade.reproduce import risk as study
from stockade.sims.recovery.policies import RULES
from stockade.sims.recovery.simulations import play
from stockade.solve.best_repairs import best_repairs, play_best
from tests.networks import CLINIC, build
from tests.operations import Plain, facts_of, random_estate

ELEVEN = EXAMPLES["eleven-assets"].read_text()


@pytest.mark.parametrize("seed", range(12))
def test_the_optimum_is_the_best_of_all_orders(seed):
    network = build(random_estate(seed))
    estate, plain = estate_of(network), Plain(network)
    down, (_, factors) = random.Random(seed).sample(plain.assets, 5), facts_of(estate)
    least = min(
        sum(4 * factors[asset] * plain.damage(frozenset(order[at:])) for at, asset in enumerate(order))
        for order in itertools.permutations(down)
    )
    assert best_repairs(estate.simulation(estate.after(Incident(down=down, staff=1)))).risk == pytest.approx(
        least, rel=1e-6
    )
    incident = stockade.recovery(network, incident={"down": down}, staff=1).incident
    assert incident.optimal and incident.plan.risk == pytest.approx(least)


def test_the_optimum_with_exploits_and_two_workers_is_what_its_policy_gets():
    estate = estate_of(build(ELEVEN.replace("variation: 0.25", "variation: 1").replace("0.0093", "0.05")))
    scenario = estate.after(
        Incident(vulnerable=["server-1", "router-9"], compromised="dns-7", down="router-11", staff=2)
    )
    simulation = estate.simulation(scenario)
    best = best_repairs(simulation)
    risks = [play_best(best, simulation, seed) for seed in range(1500)]
    assert abs(np.mean(risks) - best.risk) < 4 * np.std(risks) / np.sqrt(1500) < 0.1 * best.risk
    rule = play(simulation, RULES["highest-value"], 1500, 0)["risk"]
    planned = [
        Planned(lambda: estate, scenario, RULES["highest-value"], seed, 64)()["risk"].item() for seed in range(150)
    ]
    assert best.risk < rule.mean() and np.mean(planned) < rule[:150].mean()
    assert best_repairs(study.paper_estate().simulation(scenario)) is None  # Its times are not exponential.


def test_the_paper_s_learners_reach_the_optimum_on_either_reward():
    estate, (four, *_) = study.paper_estate(), study.SCENARIOS.values()
    cases = [(four, False, "integral"), (four, True, "drop")]
    jobs = [
        PaperLearner(
            study.paper_estate,
            study.scenario_of(estate, each),
            neural,
            reward,
            each.neural_steps if neural else each.table_steps,
            0,
            100,
            9,
        )
        for each, neural, reward in cases
    ]
    with executor(len(jobs)) as pool:
        results = pool.start(jobs)(lambda done: None)
    for job, result in zip(jobs, results, strict=True):
        simulation = estate.simulation(job.scenario)
        best = functools.partial(play_best, best_repairs(simulation), simulation)
        assert result.clocks["risk"].mean() < 1.01 * np.mean([best(9 + each) for each in range(100)])
        assert result.clocks["risk"].mean() < 0.95 * play(simulation, RULES["highest-value"], 100, 9)["risk"].mean()


def test_the_study_holds_every_part(run, monkeypatch):
    brief = {
        name: each._replace(episodes=48, table_steps=20_000, neural_steps=600) for name, each in study.SCENARIOS.items()
    }
    last = list(brief)[-1]
    monkeypatch.setattr(study, "SCENARIOS", brief | {last: brief[last]._replace(changes={"hours": 2000.0})})
    monkeypatch.setattr(study, "REWARDS", ("integral",))
    status, output, _ = run("reproduce", "risk", "--seeds", 2, "--out", "study")
    found = json.loads(Path("study/study.json").read_text())
    assert status == 0 and "31.73" in output and len(list(Path("study").glob("*.svg"))) == 5
    assert all(ours == pytest.approx(theirs) for theirs, ours in found["asset_values"].values())
    four = found["scenarios"]["fix 4 outages or wait"]
    assert four["optimum"] == pytest.approx(35.4) and four["policies"]["rollout"]["above_optimum"]["high"] < 0.01
    gaps = [
        theirs[1]["value"] - ours[1]["value"]
        for theirs, ours in zip(found["staffing"]["random"], found["staffing"]["size-free"], strict=True)
    ]
    assert gaps[0] == pytest.approx(0) and gaps[1] > gaps[4]


def test_the_default_comparison(run):
    status, output, _ = run("recovery", "enterprise-60", "--seed", 8, "--effort", "quick", "--json")
    result = json.loads(output)
    risks = {name: each["risk"] for name, each in result["policies"].items()}
    assert status == 0 and len(result["asset_values"]) == 60 and result["operation"]["hours"] == 8760
    assert (
        risks["learned"]
        < 0.9 * min(risks["highest-value"], risks["value-per-hour"])
        < 0.7 * risks["random"]
        < risks["none"]
    )
    assert 0.72 < np.mean([result["policies"][name]["busy"] for name in ("highest-value", "value-per-hour")]) < 0.88
    assert result["policies"]["highest-value"]["excess"]["low"] > 0
    curve = [risk["value"] for _, risk in result["staffing"]["highest-value"]]
    assert curve == sorted(curve, reverse=True)


def test_the_slower_policies_on_request(monkeypatch):
    monkeypatch.setattr("stockade.pdrr.recovery._MOST_EPISODES", 6)
    result = stockade.recovery("eleven-assets", policies=["q-table", "Rollout"], effort="quick")
    assert max(result.policies[name].risk for name in ("q-table", "rollout")) < result.policies["highest-value"].risk


def test_the_number_of_cores_does_not_matter(monkeypatch):
    results = []
    for cores in (1, 3):
        for module in ("pdrr.recovery", "experiments.job_scoring", "sims.recovery.simulations"):
            monkeypatch.setattr(f"stockade.{module}.usable_cores", lambda cores=cores: cores)
        results.append(to_json(stockade.recovery("tiny", effort="quick")))
    assert results[0] == results[1]


def test_a_root_cause_goes_before_a_more_valuable_asset_behind_it():
    text = """
    zones: {z: {}}
    hosts: {desk: {zone: z}, switch: {zone: z}, spare: {zone: z}, core: {zone: z}, db: {zone: z}, wiki: {zone: z}}
    links: [{from: [desk, core], to: [switch, spare]}, {from: core, to: db}, {from: desk, to: wiki}]
    needs: {data: {from: desk, to: db, service: sql, value: 10}, notes: {from: desk, to: wiki, service: web, value: 8}}
    """
    plan = stockade.recovery(build(text), incident={"down": ["switch", "spare", "db", "wiki"]}, staff=1).incident
    assert [job.asset for job in plan.highest_value.jobs][:2] == ["db", "wiki"]
    assert [(job.asset, job.damage_removed) for job in plan.plan.jobs] == [
        ("wiki", 8),
        ("switch", 0),
        ("db", 10),
        ("spare", 0),
    ]
    assert plan.plan.jobs[2].restores == ["data"] and plan.plan.risk == 2 * (18 + 10 + 10)


@pytest.mark.parametrize(("hosts", "faults", "staff"), [(60, 8, 2), (60, 20, 3), (500, 150, 5)])
def test_a_plan_is_feasible_and_never_worse_than_highest_value_first(hosts, faults, staff):
    network, chance = stockade.generate_network(hosts, seed=faults), random.Random(faults)
    start = {name: chance.sample(list(network.hosts), faults) for name in ("vulnerable", "down", "compromised")}
    incident = stockade.recovery(network, incident=start, staff=staff, effort="quick").incident
    assert incident.plan.risk < incident.highest_value.risk
    for schedule in (incident.plan, incident.highest_value):
        times, risks = np.array(schedule.curve).T
        assert np.diff(times) @ risks[:-1] == pytest.approx(schedule.risk) and risks[-1] == 0
        for key in ("worker", "asset"):
            last = {}
            for job in schedule.jobs:
                assert job.start >= last.get(getattr(job, key), 0) and 1 <= job.worker <= staff
                last[getattr(job, key)] = job.finish
        assert {job.asset for job in schedule.jobs if job.action == "patch"} == set(start["vulnerable"])
        assert {job.asset for job in schedule.jobs if job.action == "reimage"} == set(start["compromised"])


def test_the_files_of_a_plan(run):
    Path("net.yaml").write_text(CLINIC.replace("db:", "'=db':").replace("[db]", "['=db']"))
    Path("now.yaml").write_text("Down: ['=DB', Servers gateway]\nvulnerable: desk\nstaff: 2\n")
    status, output, _ = run("recovery", "net.yaml", "--incident", "now.yaml", "--out", "plan")
    with Path("plan/plan.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert status == 0 and "Restores 100 an hour of =db" in output and len(rows) == 42
    assert {row["asset"] for row in rows[:2]} == {"'=db", "servers gateway"}
    assert Path("plan/recovery.html").read_text().count("<svg") == 2
    Path("now.yaml").write_text("down:\n")
    assert "nothing to repair" in run("recovery", "net.yaml", "--incident", "now.yaml", "--out", "plan")[1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("  - {from: browser-3, to: dns-7}", "  - {from: server-1, to: email-2}", "closes a dependency cycle: "),
        ("  - {from: browser-3, to: dns-7}", "  - {from: dns-7, to: dns-7}", "dns-7 → dns-7"),
        ("outage: 0.00036", "outage: -0.1", "'-0.1' must be at least 0"),
        ("fix: 8", "fix: 0", "must be at least 0.001"),
        ("to: [email-5, server-6]", "to: [email-5, server-7]", "no zone or host named 'server-7'"),
        ("from: browser-3, to: router-4", "from: internet, to: router-4", "no links join internet to router-4"),
    ],
)
def test_a_bad_file_is_named_with_its_line(run, old, new, cause):
    Path("net.yaml").write_text(ELEVEN.replace(old, new))
    status, _, error = run("recovery", "net.yaml")
    assert run("check", "net.yaml") == (status, "", error)
    assert (
        status == 2 and cause in error and f"net.yaml, line {ELEVEN[: ELEVEN.index(old)].count(chr(10)) + 1}:" in error
    )


def test_other_bad_requests(run, hasty):
    Path("now.yaml").write_text("down: [records]\nvulnerable: [doctor, nurse]")
    Path("blocked.yaml").write_text(CLINIC + "needs: {n: {from: web, to: db, service: ssh}}")
    Path("dull.yaml").write_text(CLINIC.replace(", value: 100", ""))
    for arguments, cause in {
        ("clinic", "--incident", "now.yaml"): "now.yaml, line 2: vulnerable > 2: there is no asset named 'nurse'",
        ("blocked.yaml",): "line 23: the need 'n' has no path: web cannot reach ssh on db",
        ("dull.yaml",): "nothing has a value",
        ("clinic", "--staff", 0): "staff must be",
        ("clinic", "--policy", "best"): "no policy 'best'",
    }.items():
        status, _, error = run("recovery", *arguments)
        assert status == 2 and cause in error
    assert stockade.assess("blocked.yaml", effort="quick").recovery.asset_values["db"] == 100


def test_hardening_keeps_what_recovery_relies_on(load):
    file = random_estate(3) | {"weaknesses": {"w": {"service": "a", "grants": "root", "probability": 0.5}}}
    for number, host in enumerate(file["hosts"].values()):
        host |= {"weaknesses": "w", "value": 10 * (number % 2)}
    plan = stockade.design(build(file), budget=100, effort="quick")
    hardened = load(network_text(stockade.apply_changes(build(file), [each.change for each in plan.changes])))
    before, after = (facts_of(estate_of(each))[0] for each in (build(file), hardened))
    assert plan.changes and {name: after.get(name, 0) for name in before} == pytest.approx(before)
