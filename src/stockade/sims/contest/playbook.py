"""The playbook: a scripted defender that reads only its own observation and mask."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.records import record
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t

# Each threshold, its usual value, and the spread from which tuning starts.
THRESHOLDS = {
    "suspicion": (0.05, 0.2),  # the least alerts times exposure that is worth an analysis
    "as_source": (2.0, 1.0),  # the weight of an alert that a host caused, against one raised on it
    "near_power": (1.5, 0.6),  # Exposure is how near a host is to a target,
    "reach_power": (0.4, 0.5),  # how easily it is reached,
    "path_power": (0.1, 0.2),  # and how nearly it lies on a best path.
    "reimage_near": (0.4, 0.3),  # Nearer to a target than this, even user access is met by reimaging.
    "isolate_near": (0.85, 0.3),  # Nearer than this, a confirmed host is isolated first.
    "isolate_suspicion": (4.0, 2.0),  # With this much, a host that near is isolated before it is analysed.
    "reset": (0.9, 0.3),  # the exposure of credentials at which they are reset
    "decoy_near": (0.3, 0.2),  # the least nearness that earns a decoy
    "decoy_reach": (0.5, 0.6),  # the power of reach, in ranking hosts for decoys
    "decoy_path": (0.2, 0.3),  # that of lying on a best path,
    "decoy_value": (0.9, 0.8),  # and the weight of value
    "decoy_first": (1.7, 0.7),  # the suspicion that goes before placing a decoy
}
PLAYBOOK = record(**dict.fromkeys(THRESHOLDS, "f8"))
USUAL = np.array([usual for usual, _ in THRESHOLDS.values()])
SPREAD = np.array([spread for _, spread in THRESHOLDS.values()])

# Each step of the playbook outranks all below it.
_CONTAIN, _CLEAN, _WARN, _RECONNECT, _RESET = 5e3, 4e3, 3e3, 2e3, 1e3


def playbooks(thresholds: NDArray[np.float64]) -> NDArray[np.void]:
    """From an array of shape (playbooks, thresholds)."""
    return np.ascontiguousarray(thresholds, np.float64).view(PLAYBOOK)[:, 0]


@kernel
def follow(books: NDArray[np.void], obs: Any, mask: Any, rows: int, actions: Any) -> None:
    """Choose for E environments of D defenders, each environment by its own playbook."""
    for env in range(len(obs)):
        for team in range(actions.shape[1]):
            best, most, seat = 0, 0.0, obs.shape[1] - actions.shape[1] + team
            for row in range(1, rows if obs[env, seat, p.FREE] > 0 else 0):
                seen = obs[env, seat, row * p.WIDTH : (row + 1) * p.WIDTH]
                kind, urgency = _next_step(books[env], seen, mask[env, seat, row * t.KINDS : (row + 1) * t.KINDS], most)
                if urgency > most:
                    best, most = row * t.KINDS + kind, urgency
            actions[env, team] = best


@rule
def _next_step(book: Any, seen: Any, legal: Any, to_beat: float) -> tuple[int, float]:
    near, alerts = seen[p.NEARNESS], seen[p.ALERTS] + max(book.as_source, 0.0) * seen[p.CAUSED]
    is_near = near > book.isolate_near and legal[t.ISOLATE]
    if seen[p.CONFIRMED]:
        if is_near:
            return t.ISOLATE, _CONTAIN + near
        kind = t.REIMAGE if seen[p.CONFIRMED] == 1 or near > book.reimage_near else t.EVICT
        if legal[kind]:
            return kind, _CLEAN + near
    if legal[t.WARN] and seen[p.LEAD] > 0.5:
        return t.WARN, _WARN + seen[p.LEAD]
    if legal[t.RECONNECT] and not seen[p.CONFIRMED]:
        return t.ANALYSE if alerts else t.RECONNECT, _RECONNECT + seen[p.DOWNTIME]
    if legal[t.RESET] and seen[p.KEYS] > max(book.reset, 0.01) and not seen[p.CONFIRMED]:
        return t.RESET, _RESET + seen[p.KEYS]
    kind, urgency = t.ANALYSE, 0.0
    if alerts > max(book.suspicion, to_beat, 0.01) and legal[t.ANALYSE]:  # Exposure is at most 1.
        suspicion = alerts * near ** max(book.near_power, 0.0) * seen[p.EXPOSURE] ** max(book.reach_power, 0.0)
        suspicion *= seen[p.PATH] ** max(book.path_power, 0.0)
        if is_near and suspicion > book.isolate_suspicion:
            return t.ISOLATE, _CONTAIN
        urgency = min(suspicion, _RESET) * (suspicion > book.suspicion)
    if legal[t.WARN]:
        kind, urgency = (t.WARN, book.suspicion + 1e-3) if urgency == 0 else (kind, urgency)
    if legal[t.DECOY] and near > book.decoy_near and seen[p.EASE] and max(urgency, to_beat) < book.decoy_first + 2e-2:
        rank = near * seen[p.EXPOSURE] ** max(book.decoy_reach, 0.0) * np.exp(book.decoy_value * seen[p.VALUE])
        rank *= seen[p.PATH] ** max(book.decoy_path, 0.0)
        return t.DECOY, max(book.decoy_first, 0.0) + 1e-2 * rank / (1 + rank)
    return kind, urgency
