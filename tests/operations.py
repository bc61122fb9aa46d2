"""A slow reading of Recovery's model that shares no code with the package."""

import functools
import heapq
import itertools
import math
import random

FAULTS = ("vulnerable", "down", "compromised", "isolated")


def random_estate(seed, hosts=9):
    """A small file with dependencies and redundancy. Odd seeds have a mesh of links, and even ones have gateways."""
    chance, zones = random.Random(seed), ["z0", "z1", "z2"]
    names = [f"h{n}" for n in range(hosts)]
    file = {
        "zones": {zone: {} for zone in zones},
        "firewall": [{"from": "internet", "to": "z0", "allow": "a"}, {"from": zones, "to": zones, "allow": "a"}],
        "hosts": {
            name: {
                "zone": chance.sample(zones, chance.choice([1, 1, 1, 2])),
                "services": ["a"],
                "repair_factor": chance.choice([0.5, 1, 3]),
            }
            for name in names
        },
        "needs": {
            f"n{n}": {
                "from": chance.sample(names, chance.randint(1, 3)),
                "to": chance.sample(names, chance.randint(1, 3)),
                "service": "a",
                "value": chance.randint(1, 9),
                "redundant": chance.random() < 0.5,
            }
            for n in range(3)
        },
        "dependencies": [
            {"from": names[n], "to": chance.sample(names[:n], chance.randint(1, 2))}
            for n in chance.sample(range(2, hosts), 3)
        ],
    }
    if seed % 2:
        pairs = [(name, chance.choice(names[:n])) for n, name in enumerate(names) if n]
        pairs += [chance.sample(names, 2) for _ in range(3)]
        file["links"] = [{"from": a, "to": b} for a, b in pairs]
        file["firewall"] = [file["firewall"][0], {"from": "z0", "to": "z1", "allow": "a"}]
    return file


class Plain:
    """Links, where the network has any, must all join hosts."""

    def __init__(self, network):
        self.network, self.hosts = network, network.hosts
        zones = [] if network.links else sorted({zone for host in self.hosts.values() for zone in host.zones})
        self.assets = [*self.hosts, *(f"{zone} gateway" for zone in zones)]
        self.joined = {name: set() for name in self.hosts}
        for link in network.links:
            for a, b in itertools.product(link.source, link.to):
                self.joined[a].add(b)
                self.joined[b].add(a)
        self.onward = {
            zone: {zone}.union(*(rule.to for rule in network.firewall if zone in rule.source)) for zone in network.zones
        }
        self.damage = functools.cache(self._damage)
        self.faces_out = {name for name in self.hosts if self._faces_out(name)}

    def paths(self, start, end, without=frozenset()):
        """Even to serve itself, a host with one link needs the host at its other end."""
        own = self.joined[start] if start == end and len(self.joined[start]) == 1 else set()
        return (path | own for path in self._paths(start, end, without) if not own & without)

    def _paths(self, start, end, without):
        if start == end:
            yield {end}
            return
        for other in self.joined[start] - without - {start}:
            yield from (path | {start} for path in self._paths(other, end, without | {start}))

    def clients(self, need):
        inside = [
            name for name, host in self.hosts.items() if name in need.source or set(host.zones) & set(need.source)
        ]
        return inside + ["internet"] * ("internet" in need.source)

    def reaches(self, a, b, broken):
        if self.network.links:
            return a not in broken and next(self.paths(a, b, broken), None) is not None
        return all(
            each == "internet"
            or (each not in broken and any(f"{zone} gateway" not in broken for zone in self.hosts[each].zones))
            for each in (a, b)
        )

    def works(self, name, broken):
        return all(
            any(self.reaches(name, other, broken) and self.works(other, broken) for other in each.to)
            for each in self.network.dependencies
            if name in each.source
        )

    def _damage(self, broken):
        total = 0.0
        for need in self.network.needs.values():
            for client in (clients := self.clients(need)):
                served = [
                    self.reaches(client, server, broken) and self.works(client, broken) and self.works(server, broken)
                    for server in need.to
                ]
                total += (
                    need.value / len(clients) * (1 - (any(served) if need.redundant else sum(served) / len(served)))
                )
        return total

    def _faces_out(self, name):
        host = self.hosts[name]
        served = any(
            "internet" in rule.source and set(rule.to) & set(host.zones) and set(rule.allow) & set(host.services)
            for rule in self.network.firewall
        )
        phished = any(self.network.weaknesses[each].entry for each in host.weaknesses)
        return served or phished if host.exposed is None else host.exposed

    def zones(self, asset):
        return self.hosts[asset].zones if asset in self.hosts else (asset.removesuffix(" gateway"),)

    def open_to_exploit(self, faults):
        """`faults` holds a set of assets for each of FAULTS."""
        intruders = faults["compromised"] - faults["down"] - faults["isolated"]
        threatened = {end for asset in intruders for zone in self.zones(asset) for end in self.onward[zone]}
        running = faults["vulnerable"] - faults["down"] - faults["compromised"] - faults["isolated"]
        return sorted(
            asset for asset in running if asset in self.faces_out or threatened.intersection(self.zones(asset))
        )

    def risk(self, faults, values, exploit_rate):
        broken = frozenset(faults["down"] | faults["compromised"] | faults["isolated"])
        return self.damage(broken) + (1 - math.exp(-24 * exploit_rate)) * sum(
            values[each] for each in self.open_to_exploit(faults)
        )

    def burst(self, chance):
        first = chance.choice(list(self.hosts))
        traits = [("os", self.hosts[first].os)] * bool(self.hosts[first].os) + list(self.hosts[first].services)
        trait = chance.choice(traits) if traits else None
        like = [name for name, host in self.hosts.items() if trait == ("os", host.os) or trait in host.services]
        return {first, *(name for name in like if chance.random() < self.network.recovery.burst)}

    def next_job(self, faults, busy, values):
        """Highest value first: the asset, its job, and the faults that the job clears."""
        waiting = set().union(*faults.values()) - busy
        if not waiting:
            return None
        asset = max((each for each in self.assets if each in waiting), key=values.__getitem__)
        if asset in faults["compromised"]:
            return asset, "reimage", ("down", "compromised")
        fault = next(each for each in ("down", "vulnerable", "isolated") if asset in faults[each])
        return asset, {"down": "fix", "vulnerable": "patch", "isolated": "reconnect"}[fault], (fault,)

    def job_hours(self, asset, job, factors, chance):
        mean, variation = getattr(self.network.recovery.hours, job) * factors[asset], self.network.recovery.variation
        return chance.gammavariate(variation**-2, mean * variation**2) if variation else mean

    def episode(self, values, factors, rates, staff, hours, seed, start=None):
        """The integrated risk under highest value first, event by event."""
        chance, faults = random.Random(seed), {name: set((start or {}).get(name, ())) for name in FAULTS}
        now, total, jobs = 0.0, 0.0, []
        while now < hours:
            while (
                len(jobs) < staff
                and not (jobs and jobs[0][0] == now)
                and (job := self.next_job(faults, {each[1] for each in jobs}, values))
            ):
                heapq.heappush(jobs, (now + self.job_hours(*job[:2], factors, chance), job[0], job[2]))
            exposed = self.open_to_exploit(faults)
            weights = [
                rates.vulnerability,
                rates.outage * len(self.assets),
                rates.exploit * len(exposed) * (start is None),
            ]
            arrival = now + chance.expovariate(sum(weights)) if sum(weights) else math.inf
            then = min(arrival, jobs[0][0] if jobs else math.inf, hours)
            total, now = total + (then - now) * self.risk(faults, values, rates.exploit), then
            if then == arrival:
                [fault] = chance.choices(FAULTS[:3], weights)
                faults[fault] |= (
                    self.burst(chance)
                    if fault == "vulnerable"
                    else {chance.choice(self.assets if fault == "down" else exposed)}
                )
            elif then < hours:
                _, asset, cleared = heapq.heappop(jobs)
                for fault in cleared:
                    faults[fault].discard(asset)
        return total


def facts_of(estate):
    """Each asset's value and repair factor, which have tests of their own."""
    names, fix = estate.assets.names, estate.assets.network.recovery.hours.fix
    return dict(zip(names, estate.valuation.values.tolist(), strict=False)), dict(
        zip(names, (estate.tables.assets["hours"][:, 0] / fix).tolist(), strict=False)
    )
