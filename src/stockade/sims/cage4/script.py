"""A scripted team. It reads the same view as the learners."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.sims.cage4 import view as v

P = dict(worth=0.5, stake=1.0, origin=1, internal=0, sweep=0, decoy=0, block=1, scanned=0, late=0.95)


def scripted(obs: NDArray[Any], mask: NDArray[np.bool_], first: NDArray[np.bool_]) -> NDArray[Any]:
    rows = obs[..., : v.ROWS * v.FEATURES].reshape(*first.shape, v.ROWS, v.FEATURES)
    urgency = np.zeros((*first.shape, v.ROWS, v.OPTIONS), np.float32)
    header, hosts = np.moveaxis(rows[..., 0, :], -1, 0), np.moveaxis(rows[..., 1:, :], -1, 0)
    firewall, work = urgency[..., 0, :], urgency[..., 1:, :]
    firewall[..., v.SLEEP] = 0.1
    firewall[..., v.ALLOW] = 9 * (header[v.BLOCKED_LINK + v.FORBIDDEN] + P["internal"]*header[v.BLOCKED_LINK + v.INTERNAL] == 0)
    firewall[..., v.BLOCK] = P["block"] * (header[v.OPEN_LINK + v.FORBIDDEN] + P["internal"]*header[v.OPEN_LINK + v.INTERNAL] > 0)
    stake = 1 + P["stake"] * np.maximum(hosts[v.STAKE], hosts[v.NEXT_STAKE])
    risk = np.maximum(hosts[v.OUTLASTS], hosts[v.FIRST]) * stake * (hosts[v.TIME] < P["late"])
    work[..., v.RESTORE] = np.maximum((risk > P["worth"]) * (4 + hosts[v.BREACH] * 2 + risk/10), 3 * P["origin"] * (hosts[v.ORIGIN] > 0.5) * (hosts[v.SCANNED] >= P["scanned"]))
    work[..., v.REMOVE] = (hosts[v.BREACH] > 0) * (2 + 3.5 * hosts[v.BREACH])
    work[..., v.REMOVE] += P["sweep"] * hosts[v.SINCE_REMOVAL]*(1-hosts[v.SERVER])
    work[..., v.DECOY] = P["decoy"] * (hosts[v.DECOYS] == 0) * hosts[v.TESTED]
    return np.where(mask, urgency.reshape(mask.shape), -1).argmax(-1)
