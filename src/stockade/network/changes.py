"""Changes to a network, as values. Each applies to a network whose names it has been checked against."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from stockade.core.errors import listing
from stockade.network.fields import Amount, Label, Name, Names, Number, Record, lower_case, whole
from stockade.network.model import ANY_SERVICE, Host, Link, Network, Rule, Traffic, Zone
from stockade.network.needs import Reliance
from stockade.network.reach import services_of
from stockade.network.write import entries, network_diff


class Change(Record):
    """`hosts`, where a change has it, names hosts or groups."""

    kind: ClassVar[str]
    effort: Amount | None = Field(None, description="In place of the effort that the network file gives.")

    def apply(self, network: Network) -> Network:
        # A NASim scenario would no longer describe the result.
        return network.model_copy(update=self._edits(network) | {"scenario": None})

    def effort_on(self, network: Network) -> float:
        return self._effort(network) if self.effort is None else self.effort

    def diff(self, network: Network) -> str:
        return network_diff(network, self.apply(network))

    def entry(self) -> dict[str, Any]:
        """As a file of changes holds it."""
        return {"change": self.kind} | _plain(self)

    def objections(self, reliance: Reliance) -> Iterator[str]:
        """Why it must not be proposed: the needs that it would cut, and what the file locks."""
        return iter(())

    def is_allowed(self, reliance: Reliance) -> bool:
        return next(self.objections(reliance), None) is None

    def _edits(self, network: Network) -> dict[str, Any]:
        raise NotImplementedError

    def _effort(self, network: Network) -> float:
        return getattr(network.change_efforts, self.kind.replace("-", "_"))


class Fix(Change):
    kind = "fix"
    weakness: Name
    hosts: Names = ()  # by default, all that have it

    def affected(self, network: Network) -> list[str]:
        return [name for name in expand(network, self.hosts) if self.weakness in network.hosts[name].weaknesses]

    def objections(self, reliance: Reliance) -> Iterator[str]:
        yield from _locked(reliance.network.weaknesses, [self.weakness])
        yield from _locked(reliance.network.hosts, self.affected(reliance.network))

    def _edits(self, network: Network) -> dict[str, Any]:
        return _without(network, self.affected(network), weaknesses={self.weakness})

    def _effort(self, network: Network) -> float:
        return network.weaknesses[self.weakness].fix_effort * len(self.affected(network))

    def __str__(self) -> str:
        return f"Fix {self.weakness} on {_where(self.hosts)}"


class CloseRule(Change):
    """Stop services from passing between zones."""

    kind = "close-rule"
    source: Names = Field(alias="from")
    to: Names
    services: Traffic = (ANY_SERVICE,)

    def objections(self, reliance: Reliance) -> Iterator[str]:
        for pair in itertools.product(self.source, self.to):
            needs = reliance.flows.get(pair, {}) if pair[0] != pair[1] else {}
            yield from (_cuts(need) for service, need in needs.items() if self._closes((service,)))
        if any(map(self.narrows, reliance.locked_rules)):
            yield "the rule is locked"

    def _closes(self, services: tuple[str, ...]) -> bool:
        return bool(services) and (
            ANY_SERVICE in services + self.services or not set(services).isdisjoint(self.services)
        )

    def narrows(self, rule: Rule) -> bool:
        meets = any(start in rule.source for start in self.source) and any(end in rule.to for end in self.to)
        return meets and self._closes(rule.allow)

    def _edits(self, network: Network) -> dict[str, Any]:
        rules = []
        for rule in network.firewall:
            if not self.narrows(rule):
                rules.append(rule)
                continue
            allowed = services_of(network) if rule.allow == (ANY_SERVICE,) else rule.allow
            left = tuple(service for service in allowed if not self._closes((service,)))
            (starts, other_starts), (ends, other_ends) = _parted(rule.source, self.source), _parted(rule.to, self.to)
            parts = ((other_starts, rule.to, rule.allow), (starts, other_ends, rule.allow), (starts, ends, left))
            fields = ("source", "to", "allow")
            rules += [rule.model_copy(update=dict(zip(fields, part, strict=True))) for part in parts if all(part)]
        return {"firewall": tuple(rules)}

    def __str__(self) -> str:
        what = "all traffic" if self.services == (ANY_SERVICE,) else listing(self.services, 6)
        return f"Block {what} from {listing(self.source)} to {listing(self.to)}"


class StopService(Change):
    """Its weaknesses go with it, and credentials no longer log in through it."""

    kind = "stop-service"
    service: Label
    hosts: Names = ()  # by default, all that run it

    def affected(self, network: Network) -> list[str]:
        return [name for name in expand(network, self.hosts) if self.service in network.hosts[name].services]

    def objections(self, reliance: Reliance) -> Iterator[str]:
        hosts = self.affected(reliance.network)
        yield from _locked(reliance.network.hosts, hosts)
        yield from _needed(reliance.services, ((host, self.service) for host in hosts))

    def _edits(self, network: Network) -> dict[str, Any]:
        hosts = self.affected(network)
        through = {name for name, weakness in network.weaknesses.items() if weakness.service == self.service}
        credentials = {
            name: _less(each, opens=set(hosts)) if each.service == self.service else each
            for name, each in network.credentials.items()
        }
        return _without(network, hosts, services={self.service}, weaknesses=through) | {"credentials": credentials}

    def _effort(self, network: Network) -> float:
        return super()._effort(network) * len(self.affected(network))

    def __str__(self) -> str:
        return f"Turn off {self.service} on {_where(self.hosts)}"


class RemoveCredential(Change):
    """Delete stored copies."""

    kind = "remove-credential"
    credential: Name
    hosts: Names = ()  # by default, all that store it

    def affected(self, network: Network) -> list[str]:
        return [name for name in expand(network, self.hosts) if self.credential in network.hosts[name].stores]

    def objections(self, reliance: Reliance) -> Iterator[str]:
        hosts = self.affected(reliance.network)
        yield from _locked(reliance.network.credentials, [self.credential])
        yield from _locked(reliance.network.hosts, hosts)
        yield from _needed(reliance.copies, ((host, self.credential) for host in hosts))

    def _edits(self, network: Network) -> dict[str, Any]:
        return _without(network, self.affected(network), stores={self.credential})

    def _effort(self, network: Network) -> float:
        return super()._effort(network) * len(self.affected(network))

    def __str__(self) -> str:
        return f"Remove the stored {self.credential} from {_where(self.hosts)}"


class RotateCredential(Change):
    """Change the secret, and store the new one only where a need uses it."""

    kind = "rotate-credential"
    credential: Name

    def objections(self, reliance: Reliance) -> Iterator[str]:
        yield from _locked(reliance.network.credentials, [self.credential])
        yield from _locked(reliance.network.hosts, reliance.network.credentials[self.credential].opens)
        yield from _locked(reliance.network.hosts, self._stale(reliance))

    def _stale(self, reliance: Reliance) -> list[str]:
        return [host for host in reliance.holders[self.credential] if (host, self.credential) not in reliance.copies]

    def _edits(self, network: Network) -> dict[str, Any]:
        return _without(network, self._stale(Reliance(network)), stores={self.credential})

    def _effort(self, network: Network) -> float:
        return super()._effort(network) * max(1, len(network.credentials[self.credential].opens))

    def __str__(self) -> str:
        return f"Rotate {self.credential}, and store the new secret only where a need uses it"


class SplitZone(Change):
    """Move hosts to a new zone that has the old one's rules. Only what the needs use passes between the two."""

    kind = "split-zone"
    zone: Name
    hosts: Names
    into: Name

    def objections(self, reliance: Reliance) -> Iterator[str]:
        yield from _locked(reliance.network.zones, [self.zone])
        yield from _locked(reliance.network.hosts, expand(reliance.network, self.hosts))

    def _edits(self, network: Network) -> dict[str, Any]:
        divided = move_hosts(network, [self])
        needed, rules = Reliance(divided).flows, list(divided.firewall)
        for start, end in itertools.permutations((self.zone, self.into)):
            if allow := tuple(sorted(needed.get((start, end), ()))):
                rules.append(Rule.model_construct(source=(start,), to=(end,), allow=allow))
        return dict(divided) | {"firewall": tuple(rules)}

    def __str__(self) -> str:
        return f"Split {self.zone}, moving {listing(self.hosts, 6)} to {self.into}"


class AddHost(Change):
    kind = "add-host"
    name: Name
    host: Host

    def _edits(self, network: Network) -> dict[str, Any]:
        return {"hosts": network.hosts | {self.name: self.host}}

    def __str__(self) -> str:
        return f"Add {self.name} to {listing(self.host.zones)}"


class RemoveHost(Change):
    kind = "remove-host"
    hosts: Names

    def objections(self, reliance: Reliance) -> Iterator[str]:
        hosts = expand(reliance.network, self.hosts)
        yield from _locked(reliance.network.hosts, hosts)
        yield from _needed(reliance.hosts, hosts)
        yield from (
            f"{name} has a value" for name in hosts if (host := reliance.network.hosts[name]).value or host.target
        )

    def _edits(self, network: Network) -> dict[str, Any]:
        gone, hosts = set(expand(network, self.hosts)), {}
        named = gone - network.zones.keys()  # among sources, where a zone may share a host's name
        for name, host in network.hosts.items():
            deny = tuple(left for denial in host.deny if (left := _less(denial, source=named)).source)
            if name not in gone:
                hosts[name] = host if deny == host.deny else host.model_copy(update={"deny": deny})
        needs = {name: _less(need, source=named, to=gone) for name, need in network.needs.items()}
        groups = {name: _parted(members, gone)[1] for name, members in network.groups.items()}
        return {
            "hosts": hosts,
            "credentials": {name: _less(each, opens=gone) for name, each in network.credentials.items()},
            "needs": {name: need for name, need in needs.items() if need.source and need.to},
            "links": _still_joining(network.links, named),
            "dependencies": _still_joining(network.dependencies, gone),
            "groups": {name: members for name, members in groups.items() if members},
        }

    def _effort(self, network: Network) -> float:
        return super()._effort(network) * len(expand(network, self.hosts))

    def __str__(self) -> str:
        return f"Retire {listing(self.hosts, 6)}"


class ScaleOdds(Change):
    """A probability p becomes `factor` x p + `shift`, kept between 0 and 1. One of 0 stays 0."""

    kind = "scale-odds"
    weaknesses: Names = ()  # by default, all of the kind `only`
    only: Annotated[Literal["service", "local", "entry"], BeforeValidator(lower_case)] | None = None
    factor: Amount = 1
    shift: Annotated[Number, Field(ge=-1, le=1)] = 0

    def affected(self, network: Network) -> list[str]:
        names = self.weaknesses or network.weaknesses
        return [name for name in names if self.only in (None, network.weaknesses[name].kind)]

    def objections(self, reliance: Reliance) -> Iterator[str]:
        return _locked(reliance.network.weaknesses, self.affected(reliance.network))

    def _edits(self, network: Network) -> dict[str, Any]:
        weaknesses = dict(network.weaknesses)
        for name in self.affected(network):
            if odds := weaknesses[name].probability:
                odds = round(min(1.0, max(0.0, self.factor * odds + self.shift)), 12)
                weaknesses[name] = weaknesses[name].model_copy(update={"probability": odds})
        return {"weaknesses": weaknesses}

    def __str__(self) -> str:
        what = listing(self.weaknesses, 6) or f"every {self.only + ' ' if self.only else ''}weakness"
        how = [f"x {self.factor:g}"] * (self.factor != 1) + [f"{self.shift:+g}"] * bool(self.shift)
        return f"Scale the odds of {what} ({', '.join(how) or 'x 1'})"


class ShuffleAddresses(Change):
    """Hosts of the same zones trade places in the file, which is where a simulated attacker knows them by."""

    kind = "shuffle-addresses"
    zones: Names = ()  # by default, all
    seed: Annotated[int, Field(ge=0), BeforeValidator(whole)] = 0

    def _edits(self, network: Network) -> dict[str, Any]:
        peers: dict[frozenset[str], list[str]] = {}
        for name, host in network.hosts.items():
            if not host.locked and (not self.zones or not set(self.zones).isdisjoint(host.zones)):
                peers.setdefault(frozenset(host.zones), []).append(name)
        chance, heirs = random.Random(self.seed), dict[str, str]()
        for names in peers.values():
            ring = chance.sample(names, len(names))  # A ring moves every host that can move.
            heirs |= zip(ring, ring[1:] + ring[:1], strict=True)
        return {"hosts": {(heir := heirs.get(name, name)): network.hosts[heir] for name in network.hosts}}

    def __str__(self) -> str:
        return f"Shuffle the addresses in {listing(self.zones) or 'every zone'}"


KINDS: dict[str, type[Change]] = {each.kind: each for each in Change.__subclasses__()}


def apply_all(network: Network, changes: Iterable[Change]) -> Network:
    for change in changes:
        network = change.apply(network)
    return network


def move_hosts(network: Network, splits: Sequence[SplitZone]) -> Network:
    """Make the new zones, with no traffic yet between the halves of one. Whatever named a zone names both."""
    halves = {split.zone: split.into for split in splits}

    def widened(record: Any, *fields: str) -> Any:
        names = {field: getattr(record, field) or () for field in fields}
        wider = {field: (*old, *(halves[name] for name in old if name in halves)) for field, old in names.items()}
        return record if wider == names else record.model_copy(update=wider)

    hosts = {
        name: host.model_copy(update={"deny": tuple(widened(each, "source") for each in host.deny)})
        if host.deny
        else host
        for name, host in network.hosts.items()
    }
    for split in splits:
        for name in expand(network, split.hosts):
            moved = tuple(split.into if zone == split.zone else zone for zone in hosts[name].zones)
            hosts[name] = hosts[name].model_copy(update={"zones": moved})
    rules = []
    for rule in network.firewall:
        # A rule from a zone to itself must not join its halves.
        looped = [zone for zone in rule.source if zone in halves and zone in rule.to]
        parts = [_less(rule, source=set(looped))]
        parts += [_less(rule, to={zone}).model_copy(update={"source": (zone,)}) for zone in looped]
        rules += [widened(part, "source", "to") for part in parts if part.source and part.to]
    linked = [old for old in halves if any(old in link.source + link.to for link in network.links)]
    zones = network.zones | {new: Zone.model_construct(sees=network.zones[old].sees) for old, new in halves.items()}
    return network.model_copy(
        update={
            "hosts": hosts,
            "firewall": tuple(rules),
            "links": (*network.links, *(Link.model_construct(source=(old,), to=(halves[old],)) for old in linked)),
            "zones": {name: widened(zone, "sees") for name, zone in zones.items()},
            "needs": {name: widened(need, "source") for name, need in network.needs.items()},
        }
    )


def expand(network: Network, names: tuple[str, ...]) -> list[str]:
    """Hosts, from the names of hosts and groups. No name stands for all."""
    return network.members(names) or list(network.hosts)


def _less(record: Any, **unwanted: set[str]) -> Any:
    kept = {field: _parted(getattr(record, field), items)[1] for field, items in unwanted.items()}
    return record if all(getattr(record, field) == kept[field] for field in kept) else record.model_copy(update=kept)


def _still_joining(records: Iterable[Any], gone: set[str]) -> tuple[Any, ...]:
    return tuple(left for each in records if (left := _less(each, source=gone, to=gone)).source and left.to)


def _without(network: Network, hosts: Iterable[str], **unwanted: set[str]) -> dict[str, Any]:
    return {"hosts": network.hosts | {name: _less(network.hosts[name], **unwanted) for name in hosts}}


def _parted(names: tuple[str, ...], chosen: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return tuple(name for name in names if name in chosen), tuple(name for name in names if name not in chosen)


def _locked(records: dict[str, Any], names: Iterable[str]) -> Iterator[str]:
    return (f"{name} is locked" for name in names if records[name].locked)


def _needed(reliance: dict[Any, str], keys: Iterable[Any]) -> Iterator[str]:
    return (_cuts(reliance[key]) for key in keys if key in reliance)


def _cuts(need: str) -> str:
    return f"it cuts {need}"


def _where(hosts: tuple[str, ...]) -> str:
    return listing(hosts, 6) or "every host"


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return {key: _plain(item) for key, item in entries(value, type(value)).items()}
    return list(map(_plain, value)) if isinstance(value, tuple) else value
