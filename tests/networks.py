"""Networks for tests, and a slow reading of the file format that shares no code with the package."""

import heapq
import itertools
import math
import random

import yaml

from stockade.network.resolve import resolve
from stockade.network.yaml_tree import Document

CLINIC = """\
version: 1
name: Clinic
zones:
  dmz: {cidr: 10.0.1.0/24}
  office: {}
  servers: {}
firewall:
  - {from: internet, to: dmz, allow: [https]}
  - {from: dmz, to: servers, allow: [postgres]}
  - {from: office, to: servers, allow: [ssh, postgres]}
hosts:
  web: {zone: dmz, os: linux, services: [https, ssh], weaknesses: [old-cms, sudo-flaw]}
  desk: {zone: office, os: windows, count: 40, weaknesses: [phishing, local-admin], stores: [dba]}
  db: {zone: servers, os: linux, services: [postgres, ssh], weaknesses: [weak-db-login, sudo-flaw], value: 100}
weaknesses:
  old-cms: {service: https, grants: user, probability: 0.6, cost: 2}
  weak-db-login: {service: postgres, grants: user, probability: 0.2, cost: 3}
  sudo-flaw: {local: true, grants: root, probability: 0.9, cost: 1}
  local-admin: {local: true, grants: root, probability: 0.8, cost: 1}
  phishing: {entry: true, grants: user, probability: 0.05, cost: 1}
credentials:
  dba: {service: ssh, opens: [db], grants: root, cost: 1}
"""


def build(file):
    return resolve(Document("test", yaml.safe_load(file) if isinstance(file, str) else file))


def random_file(seed, hosts=6):
    """A small network with every feature: several interfaces, host firewalls, credentials and honeypots."""
    chance = random.Random(seed)
    zones, services = [f"z{n}" for n in range(chance.randint(1, 4))], ["a", "b", "c"]
    names, keys = [f"h{n}" for n in range(hosts)], [f"k{n}" for n in range(chance.randint(0, 4))]

    def some(items, odds):
        return [item for item in items if chance.random() < odds]

    def attack(**kind):
        odds = chance.choice([0.1, 0.25, 0.5, 0.8, 1] * 3 + [0])
        return {"grants": chance.choice(["user", "root"]), "probability": odds, "cost": chance.randint(0, 6)} | kind

    weaknesses = {f"remote{n}": attack(service=chance.choice(services)) for n in range(4)}
    weaknesses |= {
        "local0": attack(local=True),
        "local1": attack(local=True, grants="root"),
        "entry": attack(entry=True),
    }
    file = {
        "zones": {zone: {} for zone in zones},
        "firewall": [
            {"from": start, "to": end, "allow": some(services, 0.6)}
            for start, end in some(itertools.product(["internet", *zones], zones), 0.5)
        ],
        "hosts": {
            name: {
                "zone": chance.sample(zones, min(len(zones), chance.choice([1, 1, 1, 2]))),
                "os": chance.choice(["linux", "windows"]),
                "services": services,
                "weaknesses": some(weaknesses, 0.3),
                "stores": some(keys, 0.3),
                "deny": [{"from": [origin], "services": some(services, 0.6)} for origin in some(names + zones, 0.08)],
                "value": chance.choice([0, 0, 0, 50, -20]),
            }
            for name in names
        },
        "weaknesses": weaknesses,
        "credentials": {
            key: attack(service=chance.choice(services), opens=some(names, 0.3), cost=chance.randint(0, 2))
            for key in keys
        },
    }
    file["hosts"][names[-1]]["value"] = 100
    return file


def gets_through(file, origin, target, service):
    """Whether `origin`, a host or None for the internet, can reach a service."""
    host = file["hosts"][target]
    for start in file["hosts"][origin]["zone"] if origin else ["internet"]:
        denied = any(service in rule["services"] and {origin, start} & set(rule["from"]) for rule in host["deny"])
        allowed = start in host["zone"] or any(
            rule["from"] == start and rule["to"] in host["zone"] and service in rule["allow"]
            for rule in file["firewall"]
        )
        if allowed and not denied:
            return True
    return False


def possible_steps(file, access):
    """(host, weakness or credential, level, expected cost) for each step that gains something."""
    footholds = [None, *(name for name, level in access.items() if level)]
    keys = {key for name, level in access.items() if level == 2 for key in file["hosts"][name]["stores"]}
    for name, host in file["hosts"].items():
        ways = {key: file["weaknesses"][key] for key in host["weaknesses"]}
        ways |= {key: file["credentials"][key] for key in keys if name in file["credentials"][key]["opens"]}
        for label, way in ways.items():
            level = 2 if way["grants"] == "root" else 1
            if "service" in way:
                possible = any(gets_through(file, origin, name, way["service"]) for origin in footholds)
            else:
                possible = way.get("entry") or access[name]
            if possible and way["probability"] and level > access[name]:
                yield name, label, level, way["cost"] / way["probability"]


def cheapest_states(file):
    """Every reachable assignment of access levels, with its least cost, cheapest first."""
    names = list(file["hosts"])
    frontier, seen = [(0.0, (0,) * len(names))], set()
    while frontier:
        cost, levels = heapq.heappop(frontier)
        if levels not in seen:
            seen.add(levels)
            access = dict(zip(names, levels, strict=True))
            yield cost, access
            for name, _, level, price in possible_steps(file, access):
                heapq.heappush(frontier, (cost + price, tuple((access | {name: level}).values())))


def brute_force_costs(file):
    costs = {}
    for cost, access in cheapest_states(file):
        for name, level in access.items():
            if level == 2:
                costs.setdefault(name, cost)
    return costs


def random_nasim_file(seed):
    """The text of a file that NASim loads, with one-way links, hidden subnets, honeypots and shuffled hosts."""
    chance = random.Random(seed)
    sizes = [chance.randint(1, 3) for _ in range(chance.randint(1, 4))]
    subnets = range(len(sizes) + 1)
    systems, services, processes = ["linux", "windows"], ["ssh", "ftp", "http"], ["tomcat", "dacl"]
    addresses = [str((subnet, host)) for subnet, size in enumerate(sizes, 1) for host in range(size)]
    chance.shuffle(addresses)
    topology = [
        [int(chance.random() < (0.85 if a == b else 0.55 if a and b else 0.3)) for b in subnets] for a in subnets
    ]
    topology[1][0] = 1

    def some(items, odds=0.6):
        return [item for item in items if chance.random() < odds]

    def attack(**through):
        return through | {
            "os": chance.choice([*systems, "None"]),
            "prob": chance.choice([0.0, 0.3, 0.6, 0.9, 0.9]),
            "cost": chance.choice([1, 2, 2.5]),
            "access": chance.choice(["user", "root", 2]),
        }

    sensitive = {address: chance.choice([10, 100.5]) for address in addresses[:1] + some(addresses, 0.2)}
    hosts = {
        address: {"os": chance.choice(systems), "services": some(services), "processes": some(processes)}
        | ({} if address in sensitive else {"value": chance.choice([0, 0, 3, -7])})
        | {"firewall": {origin: some(services) for origin in some(addresses, 0.2)}}
        for address in addresses
    }
    file = {
        "subnets": sizes,
        "topology": topology,
        "sensitive_hosts": sensitive,
        "os": systems,
        "services": services,
        "processes": processes,
        "exploits": {f"e{n}": attack(service=chance.choice(services)) for n in range(chance.randint(2, 6))},
        "privilege_escalation": {f"p{n}": attack(process=chance.choice(processes)) for n in range(3)},
        **{f"{scan}_scan_cost": chance.choice([0, 1, 1.5]) for scan in ("service", "os", "subnet", "process")},
        "host_configurations": hosts,
        "firewall": {str(pair): some(services) for pair in itertools.permutations(subnets, 2)},
        "step_limit": chance.choice([60, 500]),
    }
    return yaml.safe_dump(file, sort_keys=False)


def with_needs(file, seed):
    chance, hosts = random.Random(seed), list(file["hosts"])
    origins = [*hosts, *file["zones"], "internet"]
    needs = {
        f"n{n}": {"from": chance.choice(origins), "to": chance.choice(hosts), "service": chance.choice("abc")}
        for n in range(3)
    }
    loop = {"from": list(file["zones"]), "to": chance.choice(list(file["zones"])), "allow": chance.choice(["any", "a"])}
    return file | {"needs": needs, "firewall": file["firewall"] + [loop] * (seed % 3 == 0)}


def plain_file(network):
    """A loaded network in the shape that `random_file` makes."""
    services = sorted({service for host in network.hosts.values() for service in host.services})

    def listed(names):
        return services if names == ("any",) else list(names)

    def attack(record):
        return {key: value for key, value in record if value is not None}

    return {
        "firewall": [
            {"from": start, "to": end, "allow": listed(rule.allow)}
            for rule in network.firewall
            for start, end in itertools.product(rule.source, rule.to)
        ],
        "hosts": {
            name: {key: getattr(host, key) for key in ("services", "weaknesses", "stores", "value")}
            | {
                "zone": host.zones,
                "deny": [{"from": each.source, "services": listed(each.services)} for each in host.deny],
            }
            for name, host in network.hosts.items()
        },
        "weaknesses": {name: attack(each) for name, each in network.weaknesses.items()},
        "credentials": {name: attack(each) for name, each in network.credentials.items()},
    }


def with_flaws(network, unit=1):
    """A plain file with the manual's default unknown flaws."""
    file = plain_file(network)

    def flaw(cost, grants="user", **kind):
        return {"probability": 1, "cost": unit * cost, "grants": grants} | kind

    for host in file["hosts"].values():
        unknown = {f"?{each}": flaw(200, service=each) for each in host["services"]}
        unknown |= {"?local": flaw(100, "root", local=True), "?entry": flaw(1000, entry=True)}
        host["weaknesses"] += tuple(unknown)
        file["weaknesses"] |= unknown
    return file


def willing(cost):
    return sum(share * math.exp(-cost / effort) for share, effort in ((0.6, 30), (0.3, 100), (0.1, 500)))


def brute_force_risk(network, unit=1):
    """The risk as the manual defines it, with its default attackers."""
    costs = brute_force_costs(with_flaws(network, unit))
    return sum(max(0, network.hosts[name].value) * willing(cost / unit) for name, cost in costs.items())
