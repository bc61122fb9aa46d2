"""The agent loop of Landolt et al.: sense, plan, execute, collaborate and learn. Executing is left to the operator."""

import os
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from stockade.core.errors import InputError, amount, quote, whole_number
from stockade.experiments.contest_policy import find_defender
from stockade.experiments.defenders import Seats
from stockade.network.load import Source, load_network
from stockade.network.model import MAX_STAFF, Network
from stockade.pdrr.advice.clock import GRACE_SECONDS, Clock, as_text
from stockade.pdrr.advice.experience import Experience
from stockade.pdrr.advice.lines import Event, LineReader
from stockade.pdrr.advice.reasons import reason
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.console import Console
from stockade.sims.contest.lowering import staff_of, territories
from stockade.sims.contest.simulations import contest_simulation

Record = dict[str, Any]

_QUEUE = 8  # open recommendations beyond one for each of the staff
_REMIND, _LAPSE = 2, 6  # times a job's length
_DECLINED_TICKS = 16  # for which a declined or lapsed action is not offered again
_TRACE, _DOUBT = 0.3, 0.03  # Below this much of an alert, and this belief, a host gets only precautions.
_URGENT = 0.3  # the belief that earns a place in the queue when all staff have work
_PRECAUTIONS = np.isin(np.arange(t.KINDS), [t.DECOY, t.PATCH, t.RESET, t.RECONNECT, t.UNBLOCK])


class _Open(NamedTuple):
    record: Record
    kind: int
    since: int  # the tick
    reminded: bool = False


class Advisor:
    """Give `feed` each line of a stream. Its memory depends on the network, and not on the length of the stream."""

    def __init__(
        self,
        network: Source,
        policy: str | os.PathLike[str] | None = None,
        *,
        defenders: int | str = 1,
        grace: float = GRACE_SECONDS,
        seed: int = 0,
        log: Callable[[Record], None] | None = None,
    ) -> None:
        self.network = network = load_network(network, seed=whole_number("seed", seed, 0))
        self.staff = min(staff_of(network), MAX_STAFF - _QUEUE - 1)
        roomy = network.response.model_copy(update={"staff": self.staff + _QUEUE + 1})  # One is for unasked reports.
        self.contest = contest = contest_simulation(network.model_copy(update={"response": roomy}), defenders=defenders)
        usual = "defender" if contest.defenders == 1 else "zone-defenders"
        defender = find_defender(usual if policy is None else policy, contest.defenders)
        self.names, self.zones = list(network.hosts), [host.zones[0] for host in network.hosts.values()]
        self.reader, self.console = LineReader(network), Console(contest)
        self.clock = Clock(60 * network.response.tick_minutes, amount("The grace", grace))
        self.experience, self.teams = Experience(network, log), territories(network, contest.defenders)
        self.open: dict[int, _Open] = {}  # by host
        self.counts: Counter[str] = Counter()
        self._latest: dict[int, str] = {}
        self._refused = np.zeros(self.console.mask.shape, np.int64)  # the tick until which each action is left out
        self._player = defender.player(Seats(1, contest.defenders, contest.rows), seed)
        self._player(self.console.obs, self.console.mask)  # Compile now, and not on the first alert.

    def feed(self, line: str | bytes) -> list[Record]:
        """What to say after this line. One that cannot be used gives a `skipped` record, and changes no belief."""
        self.counts["lines"] += 1
        try:
            if not line.strip() or (event := self.reader.read(line)) is None:
                self.counts["ignored"] += 1
                return []
            event = self._resolved(event)
            ticks = self.clock.advance(event.time)
        except InputError as error:
            self.counts["skipped"] += 1
            return [{"type": "skipped", "line": self.counts["lines"], "reason": error.cause}]
        if ticks:
            self.console.pass_time(ticks)
        said = [] if event.what == "time" else self._alert(event) if event.what == "alert" else self._report(event)
        self.experience.note(self.clock.ticks, event, self.names)
        return said + (self._follow_up() if ticks else []) + self._plan()

    def beliefs(self) -> dict[str, float]:
        """The chance that each host is held."""
        return {name: float(row[p.BELIEF]) for name, row in zip(self.names, self.console.rows, strict=True)}

    def summary(self) -> Record:
        suspects = sorted(self.beliefs().items(), key=lambda each: -each[1])[:10]
        counts = {
            name: self.counts[name] for name in ("lines", "alerts", "reports", "ignored", "skipped", "recommendations")
        }
        still_open = [each.record for each in self.open.values()]
        return {
            "type": "summary",
            **counts,
            "suspects": {name: round(b, 4) for name, b in suspects},
            "open": still_open,
        }

    def learned_network(self) -> Network:
        """The network with the rates of false alerts that this stream has shown, to train on."""
        return self.experience.calibrated(self.clock.ticks)

    def _resolved(self, event: Event) -> Event:
        if event.number is not None:
            host = next((host for host, each in self.open.items() if each.record["id"] == event.number), None)
            if host is None:
                raise InputError(f"No recommendation {event.number} is open. Report the action by name, with its host.")
            event = event._replace(host=host, kind=self.open[host].kind)
        if event.what == "done" and event.kind == t.PATCH and event.weakness and self._way(event) == t.NOBODY:
            raise InputError(
                f"{self.names[event.host]} has no weakness {quote(event.weakness)} that an attack could use."
            )
        if event.what == "done" and event.kind == t.ANALYSE and event.found is None:
            raise InputError("A finished analysis needs `found`: nothing, user or root.")
        return event

    def _alert(self, event: Event) -> list[Record]:
        self.counts["alerts"] += 1
        host, source, name = event.host, event.source, t.ALERTS[event.kind]
        if source == host or event.kind in (t.LOCAL_ALERT, t.ENTRY_ALERT):
            source = t.NOBODY
        self.console.alert(host, source, event.kind, self._way(event))
        self._latest[host] = f"{'an' if name[0] == 'e' else 'a'} {name} alert on it"
        if source != t.NOBODY:
            self._latest[source] = self._latest[host].removesuffix("it") + f"{self.names[host]} that came from it"
            self._latest[host] += f" from {self.names[source]}"
        return self._share(host, source, event.kind == t.DECOY_ALERT)

    def _way(self, event: Event) -> int:
        """The weakness that the line names, or else the host's likeliest of that kind and service."""
        ground, host = self.console.ground, self.network.hosts[self.names[event.host]]
        post, moves, best, odds = ground.posts[event.host], self.contest.words.moves, t.NOBODY, 0.0
        first = int(post["first_way"])
        for way, (move, kind, chance) in enumerate(
            ground.ways[first : post["last_way"]][["move", "kind", "probability"]].tolist(), first
        ):
            if event.weakness or event.what != "alert":
                fits = moves[move] == event.weakness
            else:
                service = getattr(self.network.weaknesses.get(moves[move]), "service", None)
                fits = t.ALERT_OF[kind] == event.kind and (
                    event.service not in host.services or service in (None, event.service)
                )
            if fits and chance > odds:
                best, odds = way, chance
        return best

    def _report(self, event: Event) -> list[Record]:
        """The operator may also report what was never recommended."""
        self.counts["reports"] += 1
        host, kind, console, said = event.host, event.kind, self.console, list[Record]()
        if event.what == "declined":
            self._refuse(host, kind)
        if (pending := self.open.get(host)) and (pending.kind == kind or event.what == "done"):
            console.close(host, done=False)
            del self.open[host]
            said += [self._about("withdrawn", pending)] * (pending.kind != kind)
        if event.what == "declined" or (kind == t.DECOY and console.rows[host][p.DECOY]):
            return said
        if kind == t.PATCH and event.weakness:
            console.state.notes["flaw"][0, host] = self._way(event)
        console.start(host, kind)
        source = t.NOBODY if event.source == host or not event.found else event.source
        if kind == t.ANALYSE:
            console.finding(host, source, event.found or 0, self._way(event))
        console.close(host, done=True)
        found = f", and found {('nothing', 'user access', 'root')[event.found or 0]}" * (kind == t.ANALYSE)
        self._latest[host] = f"`{t.ORDERS[kind]}` was done{found}"
        if kind != t.ANALYSE or source == t.NOBODY:
            return said
        self._latest[source] = f"the intruder on {self.names[host]} came from it"
        return said + self._share(host, source, True)

    def _share(self, host: int, source: int, is_finding: bool) -> list[Record]:
        """Here a lead goes to the other zone's defender at once. Only a finding is worth telling the operator."""
        if self.console.rows[host][p.LEAD]:
            self.console.start(host, t.WARN)
        if source == t.NOBODY or not is_finding or self.zones[source] == self.zones[host]:
            return []
        ends = {"from_zone": self.zones[host], "to_zone": self.zones[source], "host": self.names[source]}
        return [{"type": "shared", "time": self._now(), **ends, "reason": f"{self._latest[source]}".capitalize() + "."}]

    def _follow_up(self) -> list[Record]:
        said = []
        for host, each in list(self.open.items()):
            lengths = (self.clock.ticks - each.since) / self.console.length(host)
            if lengths >= _LAPSE:
                self.console.close(host, done=False)
                self._refuse(host, each.kind)
                said.append(self._about("lapsed", self.open.pop(host)))
            elif lengths >= _REMIND and not each.reminded:
                self.open[host] = each._replace(reminded=True)
                said.append(self._about("reminder", each))
        return said

    def _plan(self) -> list[Record]:
        """At most one action for each defender."""
        if len(self.open) >= self.staff + _QUEUE:
            return []
        obs, mask = self.console.obs, self.console.mask & (self._refused <= self.clock.ticks)
        rows = obs.reshape(self.contest.defenders, -1, p.WIDTH)[:, 1:]
        orders = mask.reshape(self.contest.defenders, -1, t.KINDS)[:, 1:]
        free, belief = self.staff - len(self.open), rows[..., p.BELIEF]
        if free > 0:
            suspect = (rows[..., p.ALERTS] + rows[..., p.CAUSED] + rows[..., p.ISOLATED] > _TRACE) | (belief > _DOUBT)
            orders &= suspect[..., None] | _PRECAUTIONS
        else:
            orders &= (belief > _URGENT)[..., None] & ~_PRECAUTIONS
            if not orders.any():
                return []
        # A stream has no end for the policy to count down to, and the queue is not staff.
        obs[..., p.TIME], obs[..., p.FREE] = 0.5, max(free, 1) / self.staff
        said = []
        for team, action in enumerate(self._player(obs, mask)[0].tolist()):
            row, kind = divmod(action, t.KINDS)
            in_stock = kind != t.DECOY or self.console.state.clock["decoys"][0] > 0
            if row and kind != t.WARN and in_stock and len(self.open) < self.staff + _QUEUE:
                said.append(self._recommend(self.teams[team][row - 1], kind))
                self.experience.decide(self.clock.ticks, said[-1], obs[:, team : team + 1], mask[:, team : team + 1])
        for record in said:
            host = self.reader.exact[record["host"]]
            self.console.start(host, self.open[host].kind)
        return said

    def _recommend(self, host: int, kind: int) -> Record:
        self.counts["recommendations"] += 1
        ground, row, things = self.console.ground, self.console.rows[host], {}
        post = ground.posts[host]
        if kind == t.PATCH:
            things["weaknesses"] = [
                self.contest.words.moves[ground.ways["move"][self.console.state.notes["flaw"][0, host]]]
            ]
        elif kind == t.RESET:
            keys = list(self.network.credentials)
            things["credentials"] = [
                keys[key] for key in ground.lists[post["keys"] + 1 :][: ground.lists[post["keys"]]]
            ]
        record = {
            "type": "recommendation",
            "id": self.counts["recommendations"],
            "time": self._now(),
            "action": t.ORDERS[kind],
            "host": self.names[host],
            "zone": self.zones[host],
            **things,
            "belief": round(float(row[p.BELIEF]), 4),
            "reason": reason(kind, self.names[host], row, self._latest.get(host), next(iter(things.values()), [])),
        }
        self.open[host] = _Open(record, kind, self.clock.ticks)
        return record

    def _refuse(self, host: int, kind: int) -> None:
        post = self.console.ground.posts[host]
        self._refused[0, post["team"], post["row"] * t.KINDS + kind] = self.clock.ticks + _DECLINED_TICKS

    def _about(self, what: str, pending: _Open) -> Record:
        return {"type": what, "time": self._now()} | {key: pending.record[key] for key in ("id", "action", "host")}

    def _now(self) -> str | None:
        return None if self.clock.now is None else as_text(self.clock.now)
