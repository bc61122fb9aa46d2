"""The measure of risk, and the plan."""

import csv
import itertools
import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest
import yaml

import stockade
from stockade.core.documents import to_json
from stockade.network import changes as c
from stockade.network.candidates import candidates
from stockade.pdrr.effort import EFFORTS
from stockade.pdrr.what_if import risk
from stockade.solve.cut_graph import CutGraph
from stockade.solve.hardening import Hardening
from tests.networks import CLINIC, brute_force_risk, build, random_file, with_needs

TWO_ROUTES = """\
zones: {dmz: {}, core: {}}
firewall:
  - {from: internet, to: dmz, allow: https}
  - {from: dmz, to: core, allow: sql}
hosts:
  a: {zone: dmz, weaknesses: [first]}
  b: {zone: dmz, weaknesses: [second]}
  idle: {zone: core, weaknesses: [loud]}
  db: {zone: core, weaknesses: [inner], value: 100}
weaknesses:
  first: {service: https, grants: user, probability: 0.5, cost: 2, cvss: 5}
  second: {service: https, grants: user, probability: 0.5, cost: 2, cvss: 4}
  inner: {service: sql, grants: root, probability: 0.5, locked: true}
  loud: {local: true, grants: root, probability: 0.9, cvss: 10, fix_effort: 2}
needs:
  site: {from: internet, to: [a, b], service: https}
  data: {from: [a, b], to: db, service: sql}
"""


def small_network(seed, hosts=5):
    return build(with_needs(random_file(seed, hosts), seed) | {"threat": {"unit": 1}})


def engine(network, offered):
    graph = CutGraph(network, offered)
    return Hardening(graph.cuts(), graph.mix)


def in_safe_order(changes):
    return sorted(changes, key=lambda each: (isinstance(each, c.RemoveHost), isinstance(each, c.SplitZone)))


def test_risk_is_what_the_manual_says():
    cost = 2 / 0.6 + 3 / 0.2 + 1 / 0.9
    expected = 100 * (0.6 * math.exp(-cost / 30) + 0.3 * math.exp(-cost / 100) + 0.1 * math.exp(-cost / 500))
    assert risk(build(CLINIC)) == pytest.approx(expected)
    own = "threat: {attackers: {a: {share: 3, effort: 10}, b: {share: 1, effort: 20}}}"
    assert risk(build(CLINIC + own)) == pytest.approx(75 * math.exp(-cost / 10) + 25 * math.exp(-cost / 20))


def test_risk_ignores_the_unit_of_cost():
    file = yaml.safe_load(CLINIC)
    for attack in (*file["weaknesses"].values(), *file["credentials"].values()):
        attack["cost"] *= 1000
    assert risk(build(file)) == pytest.approx(risk(build(CLINIC)))


@pytest.mark.parametrize("seed", range(60))
def test_deleting_steps_equals_changing_the_file(seed):
    network, chance = small_network(seed), random.Random(seed)
    offered = candidates(network)
    hardening = engine(network, offered)
    rare = [n for n, each in enumerate(offered) if isinstance(each, c.SplitZone | c.CloseRule | c.RotateCredential)]
    for share in (0, 0.1, 0.3):
        chosen = [n for n in range(len(offered)) if chance.random() < share * (3 if n in rare else 1)]
        expected = brute_force_risk(c.apply_all(network, in_safe_order(offered[n] for n in chosen)))
        assert hardening.estimate(chosen) <= expected * (1 + 1e-9)
        assert 0 < hardening.measure(chosen).risk == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(9))
def test_the_plan_equals_exhaustive_search(seed):
    network, budget = small_network(seed, 6), (2, 2.5, 3)[seed % 3]
    offered = [each for each in candidates(network) if each.effort_on(network) <= budget]
    hardening = engine(network, offered)

    def affordable(start, left):
        yield ()
        for n in range(start, len(offered)):
            if (effort := hardening.effort([n])) <= left:
                yield from ((n, *rest) for rest in affordable(n + 1, left - effort))

    least = min(hardening.measure(chosen).risk for chosen in affordable(0, budget))
    plan = stockade.design(network, budget=budget, effort="quick")
    assert plan.optimal and plan.risk_after == pytest.approx(least) and plan.spent <= budget
    hardened = stockade.apply_changes(network, [each.change for each in plan.changes])
    assert brute_force_risk(hardened) == pytest.approx(plan.risk_after)
    assert all(each.risk_if_skipped > 0 for each in plan.changes)
    assert plan.risk_after <= min(each.risk_after for each in (*plan.baselines.values(), plan.fixes_only)) * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_the_proof_and_the_walk_each_find_the_best_unaided(seed):
    from stockade.solve.interdiction import prove

    network = stockade.generate_network(14, seed=seed)
    hardening = engine(network, candidates(network))
    proven, bound = prove(hardening, hardening.untouched, 5, 100_000)
    walked = engine(network, candidates(network)).annealed(hardening.untouched, 5, 60_000, 0)
    assert walked.risk == pytest.approx(bound) == proven.risk < hardening.untouched.risk


@pytest.mark.parametrize("seed", range(3))
def test_the_lazy_greedy_baseline_is_the_plain_one(seed):
    network = stockade.generate_network(40, seed=seed)
    hardening = engine(network, candidates(network))
    efforts, stages = hardening.cuts.efforts, [hardening.untouched, *hardening.greedy(6)]
    for now, taken in itertools.zip_longest(stages, stages[1:]):
        fitting = np.flatnonzero(now.effort + efforts <= 6).tolist()
        best = max(((now.risk - hardening.measure(now.chosen | {n}).risk) / efforts[n] for n in fitting), default=0)
        assert best == pytest.approx((now.risk - taken.risk) / (taken.effort - now.effort) if taken else 0, abs=1e-7)


def test_changes_that_help_only_together():
    plan = stockade.design(build(TWO_ROUTES), budget=2)
    assert {each.description for each in plan.changes} == {"Fix first on a", "Fix second on b"}
    assert [each.risk_removed > 0 for each in plan.changes] == [False, True]
    assert plan.baselines["greedy"].risk_after == plan.baselines["cvss"].risk_after == plan.risk_before
    assert plan.baselines["cvss"].changes == ["Fix loud on idle"]
    assert 0 < plan.risk_after < plan.risk_before / 5 and not plan.hardened.targets[0].reachable
    assert plan.confirmation["q-learning"].before.low > 50 and plan.confirmation["q-learning"].after.value == 0
    assert stockade.design(build(TWO_ROUTES), budget=1.9, effort="quick").changes == []


def test_stability_tells_a_sure_change_from_a_toss_up():
    text = """
    zones: {z: {}}
    hosts:
      a: {zone: z, weaknesses: x, value: 100}
      b: {zone: z, weaknesses: y, value: 99}
      c: {zone: z, weaknesses: w, value: 999}
    weaknesses: {x: &each {entry: true, grants: root, probability: 0.1, cost: 2}, y: *each, w: *each}
    """
    sure, close = stockade.design(build(text), budget=2).changes
    assert (sure.description, sure.kept, sure.helps) == ("Fix w on c", 1, 1)
    assert close.helps == 1 and 0.2 <= close.kept <= 0.85


def test_300_hosts_and_the_files_that_are_written(run, monkeypatch):
    monkeypatch.setitem(EFFORTS, "standard", replace(EFFORTS["quick"], confirms=True, variations=2))
    status, output, _ = run("design", "enterprise-300", "--seed", 11, "--devices", 0, "--out", "plan", "--json")
    plan = json.loads(output)
    removed = {
        name: plan["risk_before"] - each["risk_after"] for name, each in (plan["baselines"] | {"plan": plan}).items()
    }
    assert status == 0 and removed["plan"] > max(0.25 * plan["risk_before"], 2 * removed["cvss"], removed["greedy"])
    assert sum(each["effort"] for each in plan["changes"]) <= 10
    assert plan["curve"][-1] == [plan["spent"], pytest.approx(plan["risk_after"])]
    assert plan["confirmation"]["scripted"]["after"]["high"] < plan["confirmation"]["scripted"]["before"]["low"]
    assert risk(stockade.load_network("plan/hardened.yaml")) == pytest.approx(plan["risk_after"])
    again = json.loads(run("change", "enterprise-300", "plan/changes.yaml", "--seed", 11, "--json")[1])
    assert again["risk_after"] == pytest.approx(plan["risk_after"])
    assert not any(each["objections"] for each in again["changes"])


def test_the_number_of_cores_does_not_matter(monkeypatch):
    plans = []
    for cores in (1, 3):
        monkeypatch.setattr("stockade.pdrr.plan_search.usable_cores", lambda cores=cores: cores)
        plans.append(to_json(stockade.design("enterprise-40", effort="quick", seed=2)))
    assert plans[0] == plans[1]


def test_names_stay_text_in_the_work_list(tmp_path):
    text = TWO_ROUTES.replace("first", '"=1+1"').replace("second", '"@é;x"').replace("cvss: 4", "source: '-2'")
    stockade.design(build(text), tmp_path, budget=2, effort="quick")
    with (tmp_path / "work-list.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {(row["subject"], row["where"], row["evidence"]) for row in rows} == {
        ("'=1+1", "a", ""),
        ("'@é;x", "b", "'-2"),
    }
    assert [float(row["effort"]) for row in rows] == [1, 1]


def test_nothing_of_the_user_s_is_replaced(run, tmp_path):
    quick = ("--effort", "quick", "--out", "plan")
    assert run("design", "tiny", *quick)[0] == run("design", "tiny", "--budget", 1, *quick)[0] == 0
    assert "is an input" in run("design", "plan/hardened.yaml", *quick)[2]
    (tmp_path / "plan" / "work-list.csv").write_text("my notes")
    assert "has been edited" in run("assess", "tiny", *quick)[2]
    assert (tmp_path / "plan" / "work-list.csv").read_text() == "my notes"


def test_bad_requests(run, tmp_path):
    (tmp_path / "dull.yaml").write_text(CLINIC.replace(", value: 100", ""))
    (tmp_path / "changes.yaml").write_text("- {change: remove-host, hosts: nobody}")
    for arguments, cause in {
        ("design", "clinic", "--budget", -1): "The budget must be a finite number of at least 0, not -1",
        ("design", "clinic", "--budget", "nan"): "The budget must be",
        ("design", "dull.yaml"): "no target",
        ("relearn", "dull.yaml"): "no target",
        ("change", "clinic", "changes.yaml"): "line 1: 1 > hosts > 1: there is no host named 'nobody'",
        ("relearn", "clinic", "--changes", "changes.yaml"): "no host named 'nobody'",
        ("relearn", "clinic", "--attacker", "dqm"): "no attacker 'dqm'",
        ("relearn", "clinic", "--retrain", "hot"): "no way of retraining",
        ("relearn", "clinic", "--seeds", 1): "seeds must be",
    }.items():
        status, output, error = run(*arguments)
        assert (status, output) == (2, "") and cause in error


def test_budgets_of_nothing_and_of_plenty():
    nothing, plenty = (stockade.design("clinic", budget=budget, effort="quick") for budget in (0, 1e9))
    assert nothing.changes == [] and nothing.risk_after == nothing.risk_before and nothing.optimal
    network = stockade.load_network("clinic")
    offered = candidates(network)
    assert plenty.risk_after == pytest.approx(engine(network, offered).measure(range(len(offered))).risk)
    assert plenty.risk_after > 0 and len(plenty.changes) < len(offered) / 2
