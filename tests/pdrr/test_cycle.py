"""The stages agree with one another, and with their own commands."""

import csv
import json
import random

import gymnasium
import numpy as np
import pytest

import stockade
from stockade.core.documents import to_json
from stockade.experiments.defenders import Nobody
from stockade.network.assets import Assets
from stockade.network.candidates import candidates
from stockade.network.incident import CONDITIONS
from stockade.pdrr.cycle import _without_blocked_needs
from stockade.pdrr.effort import EFFORTS
from stockade.pdrr.incidents import leftovers
from stockade.pdrr.pentest import survey
from stockade.pdrr.what_if import risk
from stockade.sims.contest.simulations import contest_simulation
from stockade.sims.recovery.valuation import value_assets
from stockade.solve.best_return import best_return
from tests.networks import CLINIC, build, random_file, with_needs

QUICK = EFFORTS["quick"]


def costs(network):
    return {each.host: each.expected_cost if each.reachable else np.inf for each in survey(network, QUICK).targets}


def plain(record):
    return json.loads(to_json(record))


@pytest.fixture(scope="module")
def small():
    return build(CLINIC.replace("count: 40", "count: 4") + "needs: {care: {from: desk, to: db, service: postgres}}")


def test_each_stage_of_an_assessment_is_what_its_own_function_gives(small, tmp_path, hasty):
    options = {"effort": "quick", "seed": 3}
    stockade.assess(small, tmp_path, budget=2, **options)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["pentest"] == plain(stockade.pentest(small, **options))
    assert report["design"] == plain(stockade.design(small, budget=2, **options))
    assert report["response"] == plain(stockade.response(small, budget=2, **options))
    recovery, [worst, *others] = report["recovery"], report["response"]["incidents"]
    assert recovery | {"incident": None, "other_incidents": []} == plain(stockade.recovery(small, **options))

    faults = {name: worst[name] for name in CONDITIONS}
    assert recovery["incident"]["plan"] == plain(stockade.recovery(small, incident=faults, **options).incident.plan)
    for left, planned in zip([worst, *others], [recovery["incident"], *recovery["other_incidents"]], strict=True):
        assert {job["asset"] for job in planned["plan"]["jobs"]} == {each for name in CONDITIONS for each in left[name]}

    jobs = recovery["incident"]["plan"]["jobs"]
    with (tmp_path / "plan.csv").open(encoding="utf-8-sig") as file:
        assert [row["asset"] for row in csv.DictReader(file)] == [job["asset"] for job in jobs]

    hardened = stockade.load_network(tmp_path / "hardened.yaml")
    assert (risk(small), risk(hardened)) == pytest.approx([report["design"][f"risk_{n}"] for n in ("before", "after")])


@pytest.mark.parametrize("name", ["Attack", "Defence", "Recovery"])
def test_two_networks_in_one_process_leave_each_other_alone(name, small):
    def rewards(network):
        env, chance = gymnasium.make(f"stockade/{name}-v0", network=network), np.random.default_rng(0)
        _, info = env.reset(seed=0)
        for _ in range(60):
            _, reward, terminated, truncated, info = env.step(chance.choice(np.flatnonzero(info["action_mask"])))
            info = env.reset()[1] if terminated or truncated else info
            yield reward

    alone = [list(rewards(each)) for each in (small, "enterprise-12")]
    assert list(zip(rewards(small), rewards("enterprise-12"), strict=True)) == list(zip(*alone, strict=True))
    assert alone[0] != alone[1]


def test_with_no_defender_the_target_is_left_compromised_and_still_open(small):
    left = leftovers(contest_simulation(small), list(small.hosts), Nobody(), 0)
    assert len(left) == 9 and [each.damage for each in left] == sorted((each.damage for each in left), reverse=True)
    assert "db" in left[0].compromised and left[0].vulnerable
    assert not any(each.isolated or each.down for each in left)


@pytest.mark.parametrize("seed", range(25))
def test_no_change_on_offer_helps_the_informed_attacker(seed):
    network = build(with_needs(random_file(seed, 5), seed))
    before, risk_before = costs(network), risk(network)
    for change in (offered := candidates(network))[:: 1 + len(offered) // 12]:
        after = costs(changed := change.apply(network))
        assert all(after[host] >= before[host] * (1 - 1e-9) for host in after), change
        assert risk(changed) <= risk_before * (1 + 1e-9), change


@pytest.mark.parametrize("seed", range(6))
def test_renaming_and_reordering_hosts_changes_no_exact_answer(seed):
    file, chance = with_needs(random_file(seed, 5), seed), random.Random(seed)
    names = dict(zip(file["hosts"], chance.sample(["a", "Z", "m-1", "m-10", "x"], 5), strict=True))
    text = json.dumps(file | {"hosts": dict(chance.sample(list(file["hosts"].items()), 5))})
    for old, new in names.items():
        text = text.replace(f'"{old}"', f'"host {new}"')

    def answers(network, name):
        assets, best = Assets(_without_blocked_needs(network)), best_return(network)
        plan = stockade.design(network, budget=3, effort="quick")
        values = dict(zip(assets.names, value_assets(assets).values.tolist(), strict=False))
        by_host = [(costs(network).get(name(host), 0), values[name(host)]) for host in names]
        assert plan.optimal
        return [*np.ravel(by_host), plan.risk_before, plan.risk_after, best.value if best else 0]

    assert answers(build(json.loads(text)), lambda host: f"host {names[host]}") == pytest.approx(
        answers(build(file), str)
    )
