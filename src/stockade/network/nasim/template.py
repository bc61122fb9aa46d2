"""A NASim file that may leave sizes, targets and hosts to chance, as NASimEmu's do."""

import random
from dataclasses import dataclass, replace

from stockade.network.nasim.scenario import Address, Machine, Scenario

SENSITIVE_VALUE = 100.0
FALSE_CLUE_CHANCE = 0.1  # that an ordinary host runs a service typical of sensitive ones


@dataclass(frozen=True)
class Template:
    fixed: Scenario  # with no hosts where they are to be drawn
    sizes: tuple[tuple[int, int], ...]
    sensitive_chances: dict[int, float]
    sensitive_values: dict[Address, float]
    sensitive_services: tuple[str, ...]

    @property
    def is_random(self) -> bool:
        return bool(self.sensitive_chances) or not self.fixed.hosts

    def draw(self, seed: int) -> Scenario:
        """One scenario, with NASimEmu's distribution, given that it has a target where the file allows one."""
        if not self.is_random:
            return self.fixed
        chance = random.Random(seed)
        subnets = tuple(chance.randint(low, high) for low, high in self.sizes)
        addresses = list(self.fixed.hosts) or [
            (subnet, host) for subnet, size in enumerate(subnets) if subnet for host in range(size)
        ]
        values = self._draw_sensitive(addresses, chance) | self.sensitive_values
        hosts = {}
        for address in addresses:
            hosts[address] = self.fixed.hosts.get(address) or self._draw_machine(address in values, chance)
            if address in values:
                hosts[address] = replace(hosts[address], value=values[address], sensitive=values[address] >= 0)
        note = f"The file leaves its hosts to chance. This is the draw for seed {seed}."
        return replace(
            self.fixed, subnets=subnets, hosts=hosts, most_subnets=self.fixed.subnets, notes=(*self.fixed.notes, note)
        )

    def _draw_sensitive(self, addresses: list[Address], chance: random.Random) -> dict[Address, float]:
        odds = [self.sensitive_chances.get(subnet, 0.0) for subnet, _ in addresses]
        first = -1
        if any(odds) and not any(value >= 0 for value in self.sensitive_values.values()):
            # Drawing where the first target lies gives at least one, with no retries.
            none_before, weights = 1.0, []
            for odd in odds:
                weights.append(none_before * odd)
                none_before *= 1 - odd
            [first] = chance.choices(range(len(odds)), weights)
        return {
            address: SENSITIVE_VALUE
            for position, (address, odd) in enumerate(zip(addresses, odds, strict=True))
            if position == first or (position > first and chance.random() < odd)
        }

    def _draw_machine(self, sensitive: bool, chance: random.Random) -> Machine:
        os = chance.choice(self.fixed.os)
        services = [name for name in self.fixed.services if self._runs_on(name, os)]
        clues = [name for name in services if name in self.sensitive_services]
        running = _draw_few([name for name in services if name not in clues], chance)
        if clues and (sensitive or chance.random() < FALSE_CLUE_CHANCE):
            running += (chance.choice(clues),)
        return Machine(
            os, running, _draw_few([name for name in self.fixed.processes if self._runs_on(name, os)], chance)
        )

    def _runs_on(self, name: str, os: str) -> bool:
        """NASimEmu puts the system second in a name, as in `80_linux_drupal`."""
        named = "".join(name.split("_")[1:2]).casefold()
        return named == os.casefold() or named not in map(str.casefold, self.fixed.os)


def _draw_few(names: list[str], chance: random.Random) -> tuple[str, ...]:
    """At least one, with each further one half as likely."""
    if not names:
        return ()
    counts = range(1, min(len(names), 64) + 1)
    [count] = chance.choices(counts, [0.5**count for count in counts])
    return tuple(chance.sample(names, count))
