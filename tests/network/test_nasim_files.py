"""Reading NASim's files and their dialects."""

import json
import re

import pytest

import stockade
from stockade import InputError
from stockade.network.nasim.file import NasimFile
from stockade.network.review import review
from stockade.pdrr.recovery import estate_of
from stockade.sims.contest.simulations import contest_simulation

FILE = """\
subnets: [1, 2]
topology: [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
sensitive_hosts:
  (2, 0): 100
os: [linux]
services: [ssh]
processes: [tomcat]
exploits:
  e_ssh: {service: ssh, os: linux, prob: 0.8, cost: 1, access: user}
privilege_escalation:
  pe: {process: tomcat, os: linux, prob: 0.5, cost: 1, access: root}
service_scan_cost: 1
os_scan_cost: 1
subnet_scan_cost: 1
process_scan_cost: 1
host_configurations:
  (1, 0):
    os: linux
    services: [ssh]
    processes: []
  (2, 0): {os: linux, services: [ssh], processes: [tomcat]}
  (2, 1): {os: linux, services: [], processes: []}
firewall:
  (0, 1): [ssh]
  (1, 0): []
  (1, 2): [ssh]
  (2, 1): [ssh]
step_limit: 1000
"""


@pytest.fixture
def edited(load):
    def scenario(clean, typed):
        assert clean in FILE
        return load(FILE.replace(clean, typed)).scenario

    return scenario


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("prob: 0.8", "prob: 8e-1"),
        ("os: linux", "os: Linux"),
        ("access: root", "access: Root"),
        ("access: root", "access: 2"),
        ("    processes: []", "    processes:"),
        ("(1, 0): []", "(1, 0):"),
        ("    services: [ssh]", "    services: ssh"),
        ("(1, 0)", "(1,0)"),
        ("step_limit: 1000", "step_limit: 1e3"),
        ("step_limit", "address_space_bounds: (3, 2)\nstep_limit"),
    ],
)
def test_ordinary_spellings_mean_the_same(edited, clean, typed):
    assert edited(clean, typed) == edited(clean, clean)


def test_ordinary_values_are_honoured(edited):
    for typed in ("1", "1.0"):
        assert edited("prob: 0.8", f"prob: {typed}").exploits["e_ssh"].probability == 1
    assert edited("ssh, os: linux", "ssh, os: null").exploits["e_ssh"].os is None
    assert edited("process: tomcat", "process: None").privescs["pe"].through is None
    assert edited("0.8, cost: 1", "0.8, cost: 0").exploits["e_ssh"].cost == 0
    assert edited("step_limit", "address_space_bounds: [5, 6]\nstep_limit").address_space_bounds == (5, 6)
    assert edited("(2, 1): {", "(2, 1): {discovery_value: 7, ").hosts[2, 1].discovery_value == 7
    honeypot = edited("(2, 0): 100", "(2, 0): 100\n  (2, 1): -50")
    assert (honeypot.hosts[2, 1].value, honeypot.network().targets) == (-50, ["(2, 0)"])


@pytest.mark.parametrize(
    ("clean", "typed", "line", "says"),
    [
        ("(2, 0): 100", "(2, 0): 100\n  (2, 0): 5", 5, "duplicate key"),
        ("(2, 0): 100", "(2, 0): 100\n  (2,0): 5", 5, "duplicate key"),
        ("(2, 0): 100", "(2, 7): 100", 4, "no such host"),
        ("(2, 0): 100", "print(1): 100", 4, "not a pair"),
        ("    processes: []", "    proceses: []", 20, "Did you mean 'processes'?"),
        ("(2, 0): {", "(2, 0): {value: 5, ", 21, "contradicts 100"),
        ("access: root", "access: yes", 11, "'yes' must be"),
        ("(2, 1): [ssh]", "(9, 1): [ssh]", 27, "no subnet '9'"),
        ("[0, 1, 1]]", "[0, 1]]", 2, "has 2 columns"),
        ("step_limit", "defender: {}\nalerts: 1\nstep_limit", 28, "'defender', 'alerts'"),
        ("[1, 2]", "[1, 2000000000]", 1, "limit"),
    ],
)
def test_what_nasim_would_misread_is_refused_by_name(edited, clean, typed, line, says):
    with pytest.raises(InputError, match=rf"line {line}: .*{re.escape(says)}"):
        edited(clean, typed)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [("(0, 1): [ssh]", "(0, 1): []"), ("(2, 0): {", "(2, 0): {firewall: {'(1, 0)': [ssh]}, ")],
)
def test_firewalls_that_nasim_ignores_hold_in_the_analysis(edited, clean, typed):
    result = stockade.pentest(edited(clean, typed), effort="quick")
    assert not result.targets[0].reachable
    assert result.best_nasim_return.value == pytest.approx(100 - 1 / 0.8 - 1 - 1 / 0.8 - 1 / 0.5)
    assert "NASim ignores" in " ".join(review(edited(clean, typed).network()).notes)


def test_a_nasimemu_file_is_drawn_from_its_seed(load):
    text = re.sub(
        r"host_configurations:.*step_limit",
        "host_configurations: _random\nfirewall: _subnets\nstep_limit",
        FILE,
        flags=re.S,
    )
    text = text.replace("[1, 2]", "[1, 2-6]").replace("(2, 0): 100", "2: 0.1")
    draws = [load(text, seed=seed) for seed in range(40)]
    assert {len(each.hosts) for each in draws} == {3, 4, 5, 6, 7}
    assert all(each.targets and each.dialect == "NASimEmu" for each in draws)
    assert load(text, seed=3).hosts == draws[3].hosts


def test_every_sample_is_assessed_or_refused_with_its_cause(samples, tmp_path, hasty, two_stages):
    outcomes = {}
    for entry in json.loads((samples / "nasim" / "index.json").read_text()):
        try:
            result = stockade.assess(samples / "nasim" / entry["file"], tmp_path, effort="quick")
        except InputError as error:
            assert not entry["nasim_loads"]
            assert "no target" in error.cause or all(
                key in error.cause for key in set(entry["extra_keys"]) - set(NasimFile.file_keys)
            )
            outcomes[entry["file"]] = "refused"
        else:
            network = stockade.load_network(samples / "nasim" / entry["file"])
            assert contest_simulation(network).words.hosts == len(network.hosts) < len(estate_of(network).assets.names)
            solvable = all(target.reachable for target in result.pentest.targets)
            assert solvable or "There is no modelled path to" in (tmp_path / "report.html").read_text()
            outcomes[entry["file"]] = "solvable" if solvable else "unsolvable"
    assert outcomes["qjatjr132__tiny-delta.yaml"] == "unsolvable"
    assert outcomes["qjatjr132__tiny_with_defender.yaml"] == "refused"
    assert outcomes["raphsimon__jax-small.yaml"] == "solvable"
    assert outcomes["jaromiru__corp.v2.yaml"] != "refused"
