"""Learn: a log of what was seen and advised, and the rates of false alerts that the stream has shown."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stockade.network.model import Network
from stockade.pdrr.advice.lines import Event
from stockade.sims.contest import picture, view
from stockade.sims.contest import tables as t

LOG_HEADER = {"type": "stockade-experience", "version": 1}
_PRIOR_TICKS = 100  # The file's own rate counts as this much watching.


class Experience:
    def __init__(self, network: Network, log: Callable[[dict[str, Any]], None] | None) -> None:
        self.network, self.log = network, log
        self.noisy_ticks, self.last_tick = [0] * len(network.hosts), [-1] * len(network.hosts)
        self.unchecked = [0] * len(network.hosts)  # of the noisy ticks, those since the host was last analysed

    def note(self, tick: int, event: Event, names: list[str]) -> None:
        """Alerts that an analysis then confirms were not false."""
        host = event.host
        if event.what == "alert" and self.last_tick[host] != tick:
            self.noisy_ticks[host] += 1
            self.unchecked[host] += 1
            self.last_tick[host] = tick
        elif event.what == "done" and event.kind == t.ANALYSE:
            self.noisy_ticks[host] -= self.unchecked[host] * bool(event.found)
            self.unchecked[host] = 0
        if self.log and event.what != "time":
            kind = (t.ALERTS if event.what == "alert" else t.ORDERS)[event.kind]
            source = None if event.source == t.NOBODY else names[event.source]
            self.log(
                {
                    "type": event.what,
                    "tick": tick,
                    "host": names[host],
                    "kind": kind,
                    "source": source,
                    "found": event.found,
                }
            )

    def decide(self, tick: int, advice: dict[str, Any], obs: Any, mask: Any) -> None:
        """With the size-free view that a learner would have had."""
        if self.log:
            seen = view.view_of(np.ascontiguousarray(obs), np.ascontiguousarray(mask), obs.shape[-1] // picture.WIDTH)
            rows = seen.obs[0, 0, : -view.HIDDEN].reshape(view.ROWS, -1).astype(np.float64).round(3)
            self.log(
                {"type": "decision", "tick": tick}
                | {key: advice[key] for key in ("id", "host", "action")}
                | {"view": rows.tolist(), "rows": seen.rows[0, 0].tolist(), "legal": np.flatnonzero(seen.mask).tolist()}
            )

    def calibrated(self, ticks: int) -> Network:
        usual, hosts = self.network.response.users.false_alerts, {}
        for (name, host), noisy in zip(self.network.hosts.items(), self.noisy_ticks, strict=True):
            prior = usual if host.false_alerts is None else host.false_alerts
            rate = (noisy + prior * _PRIOR_TICKS) / (ticks + 1 + _PRIOR_TICKS)
            hosts[name] = host.model_copy(update={"false_alerts": float(f"{max(rate, 1e-9) * bool(rate):.3g}")})
        return self.network.model_copy(update={"hosts": hosts})
