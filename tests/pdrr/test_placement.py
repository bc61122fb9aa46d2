"""The placement game, against a linear program over every placement and every plan."""

import csv
import itertools
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

import stockade
from stockade.core.progress import silent
from stockade.pdrr.effort import EFFORTS
from stockade.pdrr.placement import place
from stockade.solve.placement.covering import Covering
from stockade.solve.placement.evasion import Plan
from tests.networks import brute_force_risk, build, possible_steps, random_file, willing, with_flaws

EXACT = replace(EFFORTS["quick"], placement_gap=1e-7)

TWO_DOORS = """\
zones: {east: {}, west: {}, core: {}}
firewall: [{from: internet, to: [east, west], allow: https}, {from: [east, west], to: core, allow: sql}]
hosts:
  a: {zone: east, weaknesses: [door]}
  b: {zone: west, weaknesses: [door]}
  db: {zone: core, weaknesses: [silent], value: 100}
weaknesses:
  door: {service: https, grants: user, probability: 1, cost: 0, noise: 1}
  silent: {service: sql, grants: root, probability: 1, cost: 0, noise: 0}
response: {deception: 0, sensor: 1, analysis: 0.8}
threat: {unit: 1, unknown_remote: 1000000, unknown_entry: 1000000}
"""


def every_plan(network):
    """The devices, and for each target the rows of (minus the cost, the chance of passing each device)."""
    file = with_flaws(network)
    hosts, names = file["hosts"], list(file["hosts"])
    devices = [*{("sensor", host["zone"][0]): 0 for host in hosts.values()}, *(("honeypot", name) for name in names)]
    reached, plans = {(0,) * len(names): [[0.0] + [1.0] * len(devices)]}, {name: [] for name in network.targets}
    for levels in sorted(itertools.product(range(3), repeat=len(names)), key=sum):
        rows = np.unique(reached.get(levels, np.empty((0, 1 + len(devices)))), axis=0)
        rows = rows[(rows[:, None] >= rows).all(axis=2).sum(axis=0) == 1]
        access = dict(zip(names, levels, strict=True))
        for name in plans:
            plans[name] += list(rows) * (access[name] == 2)
        for name, label, level, price in possible_steps(file, access):
            after, way = rows.copy(), file["credentials"].get(label) or file["weaknesses"][label]
            after[:, 0] -= price
            noise = 0.2 if label in file["credentials"] else 0.6 if "service" in way else 0.25 * bool(way.get("entry"))
            after[:, 1 + devices.index(("sensor", hosts[name]["zone"][0]))] *= 1 - noise * 0.9 * 0.9
            after[:, 1 + devices.index(("honeypot", name))] *= 1 - 0.6 * ("service" in way)
            reached.setdefault(tuple((access | {name: level}).values()), []).extend(after)
    return devices, {name: np.array(rows) for name, rows in plans.items()}


def takings(network, rows, name, placements):
    gains = network.hosts[name].value * np.array([willing(-cost) for cost in rows[:, 0]])
    return np.stack([gains * rows[:, 1:][:, list(each)].prod(axis=1) for each in placements], axis=1)


@pytest.mark.parametrize("seed", range(40))
def test_it_matches_the_full_linear_program(seed):
    network, count = build(random_file(seed, 4) | {"threat": {"unit": 1}}), 1 + seed % 3
    devices, plans = every_plan(network)
    placements = list(itertools.combinations(range(len(devices)), count))
    blocks = [takings(network, rows, name, placements) for name, rows in plans.items()]
    owners = np.repeat(np.eye(len(blocks)), [len(each) for each in blocks], axis=0)
    is_share = np.arange(len(placements) + len(blocks)) < len(placements)
    best = linprog(1.0 - is_share, np.hstack([np.vstack(blocks), -owners]), np.zeros(len(owners)), [is_share], [1]).fun

    def risk_of(turns, shares):
        chosen = [
            [devices.index((kind, at)) for kind in ("sensor", "honeypot") for at in getattr(turn, f"{kind}s")]
            for turn in turns
        ]
        assert all(len(each) <= count for each in chosen)
        return sum((takings(network, rows, name, chosen) @ shares).max() for name, rows in plans.items())

    found = place(network, count, EXACT, seed, silent)
    assert (found.risk, found.risk_bound) == pytest.approx((best, best), rel=1e-5)
    assert found.risk == pytest.approx(risk_of(found.rotation, [each.share for each in found.rotation]), rel=1e-6)
    assert found.fixed.risk == pytest.approx(risk_of([found.fixed], [1]))
    assert found.risk_unguarded == pytest.approx(brute_force_risk(network))
    assert found.risk <= found.fixed.risk <= min(found.baselines["value"], found.baselines["centrality"])

    # With almost no work the bounds are loose, but still bounds.
    hasty = place(network, count, replace(EXACT, placement_work=1), seed, silent)
    assert hasty.risk_bound <= best * (1 + 1e-6)
    assert hasty.risk >= risk_of(hasty.rotation, [each.share for each in hasty.rotation]) * (1 - 1e-9)


@pytest.mark.parametrize("seed", range(15))
def test_the_defenders_oracle_finds_the_best_of_all_placements(seed):
    chance = np.random.default_rng(seed)
    misses, weights = (
        np.where(chance.random((14, 9)) < 0.4, chance.choice([0, 0.3, 0.8], (14, 9)), 1),
        chance.random(14),
    )
    plans = [Plan(0, 1.0, tuple((at, miss) for at, miss in enumerate(row) if miss < 1)) for row in misses.tolist()]
    least = min(weights @ misses[:, each].prod(axis=1) for each in itertools.combinations(range(9), 3))
    chosen, bound = Covering(plans, weights, 3).prove(0)
    assert (weights @ misses[:, chosen].prod(axis=1), bound) == pytest.approx((least, least), abs=1e-5)


def test_one_sensor_for_two_doors_is_worth_nothing_unless_it_moves():
    found = place(build(TWO_DOORS), 1, EXACT, 0, silent)
    assert (found.risk_unguarded, found.fixed.risk, found.risk) == pytest.approx((100, 100, 60))
    assert sorted((each.sensors, each.share) for each in found.rotation) == [(["east"], 0.5), (["west"], 0.5)]
    assert found.schedule.count(0) == found.schedule.count(1) == 26
    assert found.schedule != place(build(TWO_DOORS), 1, EXACT, 1, silent).schedule


def test_a_large_network_reaches_the_gap_and_beats_the_baselines():
    found = place(stockade.generate_network(300, seed=4), None, EFFORTS["quick"], 0, silent)
    assert found.devices == 10 and found.gap <= 0.01
    assert found.gap == pytest.approx(1 - found.risk_bound / found.risk)
    assert found.risk < 0.95 * min(found.baselines.values())
    assert math.fsum(each.share for each in found.rotation) == pytest.approx(1)


def test_design_places_devices_on_the_hardened_network(run, tmp_path):
    status, output, _ = run("design", "clinic", "--devices", 3, "--effort", "quick", "--out", "plan", "--json")
    plan = json.loads(output)
    found = plan["placement"]
    assert status == 0 and found["gap"] <= 0.01 and found["devices"] == 3
    assert found["risk_unguarded"] == pytest.approx(plan["risk_after"])
    with (tmp_path / "plan" / "schedule.csv").open(encoding="utf-8-sig") as file:
        sensors = [row["sensors in"] for row in csv.DictReader(file)]
    assert sensors == [", ".join(found["rotation"][each]["sensors"]) for each in found["schedule"]]
    status, _, error = run("design", "clinic", "--devices", -1)
    assert status == 2 and "from 0 to 100" in error
