"""A view of `Attack-v0`'s observation that is the same for any network size, host order and list of weaknesses.

Each distinct host that can be acted on gets a row, with its zone and that zone's neighbour as context. Like hosts share
a row. A row's actions are the four scans and the most promising attack of each sort.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.loops import copy, fill, signed, span
from stockade.core.streams import scramble
from stockade.sims.intrusion import observe_attack as o
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.briefing import Briefing

AS_USER, AS_ROOT, ESCALATE, PHISH, GUESS_REMOTE, GUESS_LOCAL, SLOTS = range(t.SCANS, t.SCANS + 7)
_ATTACKS = SLOTS - t.SCANS

# A row: the host's status, three numbers for each sort of attack, its traits, and then the context.
_VALUE, _PRIZED, _DEPTH, _STAFFED, _FIRST_ATTACK = range(o.SWEPT + 1, o.SWEPT + 6)
_FIRST_TRAIT = _FIRST_ATTACK + 3 * _ATTACKS
_CONTEXT = 23

# What is counted for each zone, before the traits of its scanned hosts.
_HOSTS, _STAFF, _SCANNED, _ENTERED, _ROOTED, _PRIZES, _SWEPT, _BLOCKED, _KEYED, _COUNTS = range(10)


class _Work(NamedTuple):
    """E environments, N rows, H hosts, M moves."""

    order: NDArray[np.int64]  # (E, H) so that ties do not follow the order of the file
    moves: NDArray[np.int64]  # (M, 4) the slot if proven, the slot if not, the service, and the kind
    traits: NDArray[np.int64]  # the column of each trait that the policy knows, or -1
    rows: NDArray[np.float32]  # (E, N + 1, features); the last is scratch space
    actions: NDArray[np.int64]  # (E, N + 1, SLOTS), or -1
    hashes: NDArray[np.uint64]  # (N + 1,)
    zones: NDArray[np.float32]  # (H + 2, counts and traits); the last is the total
    blocked: NDArray[np.float32]  # (H + 1, services)


class SizeFreeView:
    def __init__(self, briefing: Briefing, traits: Sequence[str], rows: int, size: int, *, grows: bool) -> None:
        """`traits` are those that the policy knows by name. Hosts beyond `rows` are left out, unless it `grows`."""
        self.rows, self.grows, self.features = rows, grows, _FIRST_TRAIT + 2 * len(traits) + _CONTEXT
        columns = {name: briefing.first_trait + number for number, name in enumerate(briefing.traits)}
        self.order = np.tile(np.arange(briefing.hosts), (size, 1))
        self.moves = np.array(
            [(*_slots(move.kind, move.gains), move.needs[0] + 1, move.kind) for move in briefing.moves]
        )
        self.traits = np.array([columns.get(name, -1) for name in traits], np.int64)
        self.zones = np.zeros((briefing.hosts + 2, _COUNTS + len(traits)), np.float32)
        self.blocked = np.zeros((briefing.hosts + 1, len(columns) + 1), np.float32)

    def shuffle(self, chance: np.random.Generator) -> None:
        chance.permuted(self.order, axis=1, out=self.order)

    def __call__(self, obs: NDArray[np.float32], mask: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[Any]]:
        """From (E, H, columns) and (E, actions): the rows, and for each of their slots an action or -1."""
        size = len(obs)
        while True:
            rows = np.zeros((size, self.rows + 1, self.features), np.float32)
            actions, hashes = np.full((size, self.rows + 1, SLOTS), -1), np.zeros(self.rows + 1, np.uint64)
            work = _Work(self.order, self.moves, self.traits, rows, actions, hashes, self.zones, self.blocked)
            if _build(obs, mask.reshape(*obs.shape[:2], -1), work) or not self.grows:
                return rows[:, :-1], actions[:, :-1].reshape(size, -1)
            self.rows *= 2


def _slots(kind: int, gains: int) -> tuple[int, int]:
    if kind < t.SCANS:
        return kind, kind
    if kind == t.LOCAL:
        return ESCALATE, GUESS_LOCAL
    return PHISH if kind == t.ENTRY else AS_ROOT if gains == t.ROOT else AS_USER, GUESS_REMOTE


@kernel
def _build(obs: NDArray[np.float32], mask: NDArray[np.bool_], work: _Work) -> bool:
    """Returns whether every row fitted."""
    fitted = True
    for env in range(len(obs)):
        _survey(obs[env], work)
        rows, actions, count = work.rows[env], work.actions[env], 0
        for host in work.order[env]:
            seen = obs[env, host]
            if not seen[o.KNOWN] or not _describe(seen, mask[env, host], host, work, rows[count], actions[count]):
                continue
            work.hashes[count] = _hash(rows[count, : _FIRST_TRAIT + len(work.traits)], seen[o.ZONE])
            twin = 0
            while work.hashes[twin] != work.hashes[count]:
                twin += 1
            if twin == count and count < len(rows) - 1:
                _add_context(seen, work, rows[count, _FIRST_TRAIT + len(work.traits) :])
                count += 1
            elif twin == count:
                fitted = False
        fill(rows[count], 0)
        fill(actions[count], -1)
    return fitted


@rule
def _survey(obs: NDArray[np.float32], work: _Work) -> None:
    """Count what each zone has shown. Zone 0 holds the hosts that can be phished but are not yet found."""
    attacks, total, last_zone = len(work.moves) - t.SCANS, work.zones[len(work.zones) - 1], -1
    works = obs.shape[1] - 2 * attacks - t.SCANS
    fill(total, 0)
    for host in range(len(obs)):
        seen = obs[host]
        if not seen[o.KNOWN]:
            continue
        number = int(seen[o.ZONE])
        while last_zone < max(number, int(seen[o.FOUND_FROM])):
            last_zone += 1
            fill(work.zones[last_zone], 0)
            fill(work.blocked[last_zone], 0)
        staffed, keyed, blocked = False, False, np.float32(0)
        for move in range(t.SCANS, len(work.moves)):
            staffed |= (work.moves[move, 0] == PHISH) & (seen[works + move] > 0)
            keyed |= (work.moves[move, 3] == t.LOGIN) & (seen[works + move] > 0)
            if seen[works + attacks + move]:
                service, blocked = work.moves[move, 2], max(blocked, seen[works + attacks + move])
                work.blocked[number, service] = max(work.blocked[number, service], seen[works + attacks + move])
        for zone in (work.zones[number], total):
            zone[_HOSTS] += 1
            zone[_STAFF] += staffed
            zone[_SCANNED] += seen[o.SERVICES]
            zone[_ENTERED] += seen[o.USER]
            zone[_ROOTED] += seen[o.ROOT]
            zone[_PRIZES] += seen[o.VALUE] > 0
            zone[_SWEPT] += seen[o.SWEPT]
            zone[_BLOCKED] += blocked
            zone[_KEYED] += keyed
        for trait in range(len(work.traits) if seen[o.SERVICES] else 0):
            work.zones[number, _COUNTS + trait] += seen[work.traits[trait]] if work.traits[trait] >= 0 else 0


@rule
def _describe(seen: Any, legal: Any, host: int, work: _Work, row: Any, actions: Any) -> bool:
    """Write the host's own part of a row, and return whether it has a legal move."""
    attacks, zone, any_legal = len(work.moves) - t.SCANS, int(seen[o.ZONE]), False
    works, held = len(seen) - 2 * attacks - t.SCANS, work.zones[zone, _ENTERED] > 0
    fill(row[:_FIRST_TRAIT], 0)
    fill(actions, -1)
    for move in range(len(work.moves)):
        ease = seen[works + move] if move >= t.SCANS else np.float32(1)
        if work.moves[move, 0] == PHISH and ease > 0:
            row[_STAFFED] = 1
        if not legal[move]:
            continue
        any_legal, slot = True, work.moves[move, 0 if ease > 0 else 1]
        if slot < t.SCANS:
            actions[slot] = host * len(work.moves) + move
            continue
        at, remote = _FIRST_ATTACK + 3 * (slot - t.SCANS), slot <= AS_ROOT or slot == GUESS_REMOTE
        doubt = max(seen[works + attacks + move], 0 if held or not remote else work.blocked[zone, work.moves[move, 2]])
        if actions[slot] < 0 or doubt < row[at + 2] or (doubt == row[at + 2] and ease > row[at + 1]):
            actions[slot], row[at + 1], row[at + 2] = host * len(work.moves) + move, ease, doubt
        row[at] += 1
    for at in range(_FIRST_ATTACK, _FIRST_TRAIT, 3):
        row[at] = 1 / row[at] if row[at] and at >= _FIRST_ATTACK + 3 * (GUESS_REMOTE - t.SCANS) else min(row[at], 1)
        row[at + 1] = -np.log(row[at + 1]) - 1.5 if row[at + 1] else 0  # the logarithm of the price, roughly centred
    copy(seen[:_VALUE], row)
    row[_VALUE], row[_PRIZED], row[_DEPTH] = seen[o.VALUE], seen[o.VALUE] > 0, min(seen[o.DEPTH], 6) / 3
    for trait in span(0, len(work.traits)):
        row[_FIRST_TRAIT + signed(trait)] = seen[work.traits[trait]] if work.traits[trait] >= 0 else 0
    return any_legal


@rule
def _add_context(seen: Any, work: _Work, row: Any) -> None:
    """Mostly shares, and whether there is any, so that a larger network looks like a smaller one."""
    zone, before = work.zones[int(seen[o.ZONE])], work.zones[int(seen[o.FOUND_FROM])]
    total, inner = work.zones[len(work.zones) - 1], seen[o.FOUND_FROM] > 0
    for count in range(_STAFF, _COUNTS):
        row[count - _STAFF] = min(zone[count], 1)
    row[8], row[9], row[10] = zone[_STAFF] / zone[_HOSTS], zone[_SCANNED] / zone[_HOSTS], zone[_ENTERED] / zone[_HOSTS]
    row[11], row[12] = zone[_BLOCKED] / max(zone[_SCANNED], 1), zone[_KEYED] / zone[_HOSTS]
    row[13], row[14] = inner, inner * before[_STAFF] / max(before[_HOSTS], 1)
    row[15], row[16] = inner * min(before[_PRIZES], 1), inner * min(before[_BLOCKED], 1)
    servers = max(total[_HOSTS] - total[_STAFF], 1)
    row[17], row[18] = min(total[_ENTERED], 1), min(total[_PRIZES], 1)
    row[19], row[20] = min(total[_SCANNED] / servers, 1), min(total[_KEYED] / servers, 1)
    row[21], row[22] = _several(total[_HOSTS], 40), _several(servers - total[_SCANNED], 12)
    for trait in range(len(work.traits)):
        row[_CONTEXT + trait] = zone[_COUNTS + trait] / max(zone[_SCANNED], 1)


@rule
def _several(count: float, many: float) -> float:
    return min(max(count, 0) / many, 1.0)


@rule
def _hash(features: NDArray[np.float32], zone: float) -> np.uint64:
    word = np.uint64(zone)
    for feature in features:
        word = word * np.uint64(0x100000001B3) + np.uint64(np.int64(feature * 65536))
    return scramble(word)
