"""What may be placed, and which steps of an attack each device can catch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.network.model import Weakness
from stockade.network.reach import numbered
from stockade.solve.attack_graph import AttackGraph, Way

Placement = tuple[int, ...]  # devices, in rising order


class Device(NamedTuple):
    kind: str  # sensor or honeypot
    at: str  # a zone or a host


class Devices:
    """Sensors come first, and then honeypots. The last row of `watching` and `missing` is for a free step."""

    def __init__(self, graph: AttackGraph) -> None:
        hosts, watch = graph.network.hosts, graph.network.response
        zones = numbered(host.zones[0] for host in hosts.values())
        self.all = [*(Device("sensor", zone) for zone in zones), *(Device("honeypot", host) for host in hosts)]
        self.zone = np.array([zones[host.zones[0]] for host in hosts.values()])
        self.honeypot = len(zones) + np.arange(len(hosts))
        usual = {"service": watch.noise.service, "entry": watch.noise.entry, "credential": watch.noise.login}

        def chances(way: Way) -> tuple[float, float]:
            if way.kind == "local":
                return 0.0, 0.0
            own, sensor = way.using.noise if isinstance(way.using, Weakness) else None, hosts[way.host].sensor
            heard = (usual[way.kind] if own is None else own) * (watch.sensor if sensor is None else sensor)
            return heard * watch.analysis, watch.deception * (way.kind != "entry")

        # Both of shape (ways + 1, 2): the sensor and the honeypot, and the chance that each misses the step.
        self.watching = np.stack([self.zone, self.honeypot], axis=1)[np.append(graph.way_host, 0)]
        self.missing: NDArray[np.float64] = 1 - np.array([*map(chances, graph.ways), (0.0, 0.0)])

    def flags(self, placements: list[Placement]) -> NDArray[np.bool_]:
        """Of shape (devices, placements)."""
        placed = np.zeros((len(self.all), len(placements)), np.bool_)
        for column, placement in enumerate(placements):
            placed[list(placement), column] = True
        return placed
