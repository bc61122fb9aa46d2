import os
import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import stockade
from stockade.network.review import review
from stockade.network.write import network_text
from stockade.solve.attack_graph import AttackGraph


@given(st.integers(5, 60) | st.integers(240, 600), st.integers(0, 10**6))
def test_every_target_can_be_reached(hosts, seed):
    network = stockade.generate_network(hosts, seed=seed)
    graph = AttackGraph(network)
    targets = np.array([host.is_target for host in network.hosts.values()])
    solver = graph.to_each(targets).solver
    assert len(network.hosts) == hosts
    assert targets.any() and all(map(solver.reaches, graph.root[targets]))
    assert all(note.startswith("No host has these weaknesses") for note in review(network).notes)


def test_a_seed_fixes_the_network_in_any_process():
    code = (
        "import stockade; from stockade.network.write import network_text as text\n"
        "for name in ('enterprise-300', 'medium-gen'): print(text(stockade.load_network(name, seed=5)), end='')"
    )
    expected = "".join(network_text(stockade.load_network(name, seed=5)) for name in ("enterprise-300", "medium-gen"))
    for hash_seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == expected
    assert network_text(stockade.generate_network(300, seed=6)) not in expected


def test_severity_says_nothing_about_place():
    scores = {}
    for seed in range(150):
        network = stockade.generate_network(80, seed=seed)
        for host in network.hosts.values():
            found = [network.weaknesses[name].cvss for name in host.weaknesses]
            scores.setdefault(host.zones[0].split("-")[0], []).extend(found)
    means = [np.mean(each) for each in scores.values()]
    assert len(means) == 5 and np.ptp(means) < 0.3


def test_networks_have_variety_credentials_and_other_routes():
    network = stockade.generate_network(200, seed=11)
    assert len({(host.os, host.services, host.weaknesses) for host in network.hosts.values()}) > 100
    assert any(len(each.opens) > 1 for each in network.credentials.values())
    assert any(each.entry for each in network.weaknesses.values())
    assert all(target.alternatives for target in stockade.pentest(network, effort="quick").targets)
