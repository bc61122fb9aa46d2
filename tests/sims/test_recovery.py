"""Asset values, damage and the event loop."""

import itertools
import math
import random
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import stockade
from stockade.core.batch import Batch
from stockade.network.incident import Incident
from stockade.pdrr.recovery import estate_of
from stockade.reproduce.risk import paper_estate
from stockade.sims.recovery.policies import RULES, probe
from stockade.sims.recovery.simulations import play
from tests.networks import build
from tests.operations import FAULTS, Plain, facts_of, random_estate


def agree(ours, expected, deviation=0.0):
    """Within four standard errors, which must be small enough to mean something."""
    error = math.hypot(np.std(ours) / math.sqrt(len(ours)), deviation)
    return abs(np.mean(ours) - expected) < 4 * error < 0.1 * expected


def test_table_1():
    values, _ = facts_of(paper_estate())
    routers = {"router-9": 1, "router-11": 0.88, "router-8": 0.72, "router-10": 0.72}
    expected = routers | dict.fromkeys(("server-1", "server-6", "email-2", "email-5"), 0.7)
    assert values == pytest.approx(expected | dict.fromkeys(("browser-3", "router-4", "dns-7"), 0.3), abs=1e-12)


@pytest.mark.parametrize("seed", range(1, 60, 2))
def test_values_are_shares_of_listed_paths(seed):
    file = random_estate(seed)
    file["dependencies"] = [each | {"to": each["to"][:1]} for each in file["dependencies"]]
    network = build(file)
    plain, expected = Plain(network), dict.fromkeys(network.hosts, 0.0)

    def legs(name):
        return [
            leg for each in network.dependencies if name in each.source for leg in [(name, *each.to), *legs(each.to[0])]
        ]

    for need in network.needs.values():
        for client, server in itertools.product(need.source, need.to):
            routes = [list(plain.paths(*leg)) for leg in [(client, server), *legs(client), *legs(server)]]
            for name in expected:
                share = max(np.mean([name in path for path in paths]) for paths in routes)
                expected[name] += need.value * share / len(need.source) / len(need.to)
    assert facts_of(estate_of(network))[0] == pytest.approx(expected)


@pytest.mark.parametrize("size", [8, 14, 40])
def test_a_full_mesh_is_estimated_where_it_cannot_be_counted(size):
    routers = [f"r-{n}" for n in range(1, size + 1)]
    file = {"zones": {"z": {}}, "hosts": {"r": {"zone": "z", "count": size}}, "links": [{"from": "r", "to": "r"}]}
    estate = estate_of(build(file | {"needs": {"n": {"from": routers[0], "to": routers[1], "service": "a"}}}))
    paths = [math.perm(size - 2, length) for length in range(size - 1)]
    share = sum(count * length / (size - 2) for length, count in enumerate(paths)) / sum(paths)
    assert estate.valuation.exact == (size == 8)
    assert estate.valuation.values[:size] == pytest.approx(
        [1, 1, *[share] * (size - 2)], abs=1e-12 if size == 8 else 0.02
    )


def test_values_without_links_or_needs():
    values, _ = facts_of(estate_of(stockade.load_network("clinic")))
    assert values["records"] == pytest.approx(3 + 10 + 4) and values["servers gateway"] == pytest.approx(3 + 10 + 2 + 4)
    assert values["doctor-1"] == pytest.approx(10 / 7 + 5 / 4 + 2 / 8) and values["vpn"] == 0
    values, _ = facts_of(estate_of(stockade.load_network("small")))
    assert {name for name in values if values[name] == 100} == {
        "(2, 0)",
        "(4, 0)",
        "subnet 2 gateway",
        "subnet 4 gateway",
    }


@pytest.mark.parametrize("seed", range(40))
def test_risk_equals_a_plain_count_whatever_happens(seed):
    network, chance = build(random_estate(seed)), random.Random(seed)
    estate, plain = estate_of(network), Plain(network)
    (values, _), simulation = facts_of(estate), estate.simulation(estate.after(Incident()))
    (batch := Batch(simulation)).reset(0)
    faults = {name: set() for name in FAULTS}
    for _ in range(150):
        asset, flags = chance.choice(plain.assets), chance.choice([0, 0, 0, 0, 1, 1, 1, 4, chance.randrange(16)])
        for bit, name in enumerate(FAULTS):
            (faults[name].add if flags >> bit & 1 else faults[name].discard)(asset)
        risk = probe(
            simulation.tables,
            batch.state,
            np.array([estate.assets.numbers[asset]]),
            np.array([flags]),
            np.zeros(1, bool),
        )
        assert risk == pytest.approx(plain.risk(faults, values, 0.0093), abs=1e-9)


@pytest.mark.parametrize("staff", [1, 2, 4])
def test_the_machine_repair_queue(staff):
    """M/M/c/K/K: K like hosts, each worth 1, fail at a rate of 0.05 and take a mean of 4 hours."""
    file = {
        "zones": {"z": {}},
        "hosts": {"h": {"zone": "z", "count": 10, "value": 1, "repair_factor": 1}},
        "links": [{"from": "h", "to": "h"}],
    }
    estate = estate_of(
        build(file | {"recovery": {"staff": staff, "variation": 1, "rates": {"vulnerability": 0, "outage": 0.05}}})
    )
    weights = np.cumprod([1, *((10 - down) * 0.05 * 4 / min(down + 1, staff) for down in range(10))])
    clocks = play(estate.simulation(estate.usual), RULES["random"], 60, 0)
    assert agree(clocks["risk"] / 8760, np.average(range(11), weights=weights))
    assert agree(clocks["worked"] / 8760, np.average(np.minimum(range(11), staff), weights=weights))


@pytest.mark.parametrize("variation", [0, 0.5, 1])
def test_the_pollaczek_khinchine_formula(variation):
    """M/G/1, with so many hosts that arrivals hardly slow down. Exposed vulnerabilities queue for patches."""
    host = {"zone": "z", "count": 2000, "value": 1, "repair_factor": 1, "exposed": True}
    recovery = {"staff": 1, "variation": variation, "burst": 0, "rates": {"vulnerability": 0.4, "outage": 0}}
    estate = estate_of(build({"zones": {"z": {}}, "hosts": {"h": host}, "recovery": recovery}))
    clocks = play(estate.simulation(replace(estate.usual, exploits=False)), RULES["random"], 100, 0)
    queue = 0.6 + 0.6**2 * (1 + variation**2) / (2 * 0.4)
    assert agree(clocks["risk"] / 8760, queue * (1 - math.exp(-24 * 0.0093)))


@pytest.mark.parametrize(("seed", "staff"), [(0, 1), (1, 2), (4, 3)])
def test_operation_agrees_with_an_event_by_event_reference(seed, staff):
    rates = {"vulnerability": 0.02, "exploit": 0.05, "outage": 0.003}
    network = build(random_estate(seed) | {"recovery": {"staff": staff, "rates": rates}})
    estate, plain = estate_of(network), Plain(network)
    slow = [plain.episode(*facts_of(estate), estate.usual.rates, staff, 8760, each) for each in range(40)]
    fast = play(estate.simulation(estate.usual), RULES["highest-value"], 400, 0)["risk"]
    assert agree(fast, np.mean(slow), np.std(slow) / math.sqrt(len(slow)))


@pytest.mark.parametrize("seed", range(30))
def test_an_incident_with_fixed_times_equals_the_reference(seed):
    network, chance = build(random_estate(seed) | {"recovery": {"variation": 0}}), random.Random(seed)
    estate, plain = estate_of(network), Plain(network)
    start, staff = {name: chance.sample(plain.assets, 3) for name in FAULTS}, chance.randint(1, 3)
    scenario = estate.after(Incident(**start, staff=staff), exploits=False)
    values, factors = facts_of(estate)
    expected = plain.episode(values, factors, scenario.rates, staff, 8760, 0, start)
    assert play(estate.simulation(scenario), RULES["highest-value"], 1, 0)["risk"].item() == pytest.approx(expected)


def test_policies_meet_the_same_luck_at_any_number_of_threads():
    estate = paper_estate()
    simulation, scorers = estate.simulation(estate.usual), np.concatenate([RULES["random"], RULES["highest-value"]])
    one, three = (play(simulation, scorers, 50, 7, threads) for threads in (1, 3))
    assert one.tolist() == three.tolist()
    assert (one["arrivals"][:50] == one["arrivals"][50:]).all() and np.corrcoef(one["risk"].reshape(2, -1))[0, 1] > 0.5
    idle = play(estate.simulation(replace(estate.usual, staff=30)), scorers, 20, 7)["risk"]
    assert idle[:20] == pytest.approx(idle[20:])  # With no queue, the order cannot matter.


@pytest.mark.parametrize("reward", ["integral", "drop"])
def test_the_environment_pays_what_it_says(reward):
    incident = {"down": ["router-9", "dns-7"], "vulnerable": "router-4"}
    env, chance = (
        gymnasium.make("stockade/Recovery-v0", network="eleven-assets", incident=incident, reward=reward),
        np.random.default_rng(0),
    )
    check_env(env.unwrapped, skip_render_check=True)
    (obs, info), total, hours, over = env.reset(seed=1), 0.0, 0.0, False
    first = obs[-1, 1] + obs[-1, 2]
    assert first == pytest.approx(1 + 0.3 * (1 - math.exp(-24 * 0.0093))) and info["action_mask"].sum() == 5
    while not over:
        obs, paid, over, _, info = env.step(chance.choice(np.flatnonzero(info["action_mask"])))
        total, hours = total + paid, hours + info["elapsed_hours"]
        assert env.observation_space.contains(obs)
    assert total == pytest.approx(first if reward == "drop" else -info["risk"]) and hours == pytest.approx(
        info["hours"]
    )
    assert not obs[:-1].any()


def test_the_vector_environment_is_the_single_one():
    single, vector = (
        gymnasium.make("stockade/Recovery-v0", hours=200),
        gymnasium.make_vec("stockade/Recovery-v0", 3, hours=200),
    )
    (obs, info), (many, _), over = single.reset(seed=6), vector.reset(seed=5), False
    while not over:
        assert (obs == many[1]).all()
        action = int(info["action_mask"].argmax())
        (obs, reward, over, _, info), (many, rewards, ends, _, infos) = single.step(action), vector.step([action] * 3)
        assert (reward, over, info["elapsed_hours"]) == (rewards[1], ends[1], infos["elapsed_hours"][1])
    with pytest.raises(stockade.InputError, match="out of range"):
        single.step(10**6)
