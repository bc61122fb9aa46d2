"""One episode of a contest, kept so that a page can play it back."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stockade.core.batch import Batch
from stockade.experiments.defenders import Defender
from stockade.experiments.matches import play
from stockade.network.model import Network
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.scripts import SCRIPTS
from stockade.sims.contest.simulations import Contest
from stockade.sims.contest.state import IDLE

MOST_HOSTS, MOST_TICKS = 120, 1_000
_ACCESS = ("cleared", "user", "root")
_MARKS = {p.ISOLATED: ("reconnected", "isolated"), p.BLOCKED: ("unblocked", "blocked"), p.DECOY: ("no decoy", "decoy")}


@dataclass(frozen=True)
class Replay:
    """Against the direct attacker. It is drawn at random, and not picked."""

    hosts: list[Any]  # name, zone and whether it is a target: those that were attacked or matter most
    events: list[tuple[int, int, str]]  # the tick, a place in `hosts`, and what happened
    damage: list[float]  # so far, at each tick

    def named(self, network: Network) -> "Replay":
        hosts = list(network.hosts.items())
        return replace(self, hosts=[(hosts[n][0], hosts[n][1].zones[0], hosts[n][1].is_target) for n in self.hosts])


def record_replay(contest: Contest, defender: Defender, seed: int) -> Replay:
    """For one central defender. Hosts are given by number."""
    events, damages, hosts = list[tuple[int, int, str]](), [0.0], contest.words.hosts
    before = np.zeros((2 + len(_MARKS), hosts), np.int64)
    words = [_ACCESS, ("done", *(f"order {name}" for name in t.ORDERS)), *_MARKS.values()]

    def watch(batch: Batch) -> None:
        state, rows, tick = batch.state, batch.buffers.obs.reshape(-1, p.WIDTH)[1:], len(damages)
        now = np.vstack([state.facts["access"][0], state.notes["job"][0] - IDLE, rows[:, list(_MARKS)].T]).astype(
            np.int64
        )
        events.extend((tick, host, words[kind][now[kind, host]]) for kind, host in np.argwhere(now != before).tolist())
        for alert in state.alerts[0, : state.tally["alerts"][0]]:
            events.append(
                (tick, int(alert["host"]), f"{'true' if alert['real'] else 'false'} {t.ALERTS[alert['kind']]} alert")
            )
        before[:] = now
        damages.append(round(float(state.tally["damage"].sum()), 6))

    play(replace(contest, step_limit=min(contest.step_limit, MOST_TICKS)), defender, SCRIPTS["direct"], 1, seed, watch)
    interest = Counter(dict.fromkeys(range(hosts), 0))
    interest.update(dict.fromkeys(np.flatnonzero(contest.tables.grounds.posts["value"][0]).tolist(), 10))
    for _, host, what in events:
        interest[host] += 1000 if what in _ACCESS else what.startswith("order")
    shown = {host: place for place, host in enumerate(sorted(host for host, _ in interest.most_common(MOST_HOSTS)))}
    return Replay(list(shown), [(tick, shown[host], what) for tick, host, what in events if host in shown], damages)
