"""Normal users: they cause false alerts, restart hosts and install software."""

import numpy as np

from stockade.core.compile import rule
from stockade.core.loops import signed
from stockade.core.streams import Streams, below, uniform
from stockade.sims.contest import tables as t
from stockade.sims.contest.state import USERS_LUCK, Truth
from stockade.sims.contest.tables import Ground

NOTHING, FALSE_ALERT, RESTART, INSTALL = range(4)


@rule
def wait_for_event(ground: Ground, truth: Truth) -> None:
    """Events are one Poisson process over all hosts, so a tick costs only what happens in it."""
    rate = ground.terms.events * ground.terms.hosts
    truth.tally.next_event += -np.log1p(-uniform(truth.luck, USERS_LUCK)) / rate if rate else np.inf


@rule
def next_event(ground: Ground, truth: Truth) -> tuple[int, int]:
    """What happens, and on which host."""
    terms, host = ground.terms, below(truth.luck, USERS_LUCK, ground.terms.hosts)
    roll = uniform(truth.luck, USERS_LUCK) * terms.events
    wait_for_event(ground, truth)
    if roll < terms.restarts + terms.installs:
        return RESTART if roll < terms.restarts else INSTALL, host
    return FALSE_ALERT if roll < terms.restarts + terms.installs + ground.posts[host].false_alerts else NOTHING, host


@rule
def false_alert(ground: Ground, host: int, streams: Streams, stream: int) -> tuple[int, int, int]:
    """The kind, source and way of an alert that a real attack on this host could have raised."""
    post, roll = ground.posts[host], uniform(streams, stream)
    kind, way, callers = t.SCAN_ALERT, t.NOBODY, signed(post.callers)
    if roll < t.FALSE_LOCAL:
        return t.LOCAL_ALERT, t.NOBODY, t.NOBODY
    if roll >= t.FALSE_LOCAL + t.FALSE_SCAN and post.last_way > post.first_way:
        way = post.first_way + below(streams, stream, post.last_way - post.first_way)
        kind, callers = t.ALERT_OF[ground.ways[way].kind], signed(ground.ways[way].callers)
    if not ground.lists[callers]:
        return kind, t.NOBODY, way
    members = signed(_any_of(ground, callers, streams, stream))
    return kind, signed(_any_of(ground, members, streams, stream)) if ground.lists[members] else t.NOBODY, way


@rule
def _any_of(ground: Ground, start: int, streams: Streams, stream: int) -> int:
    return ground.lists[start + 1 + below(streams, stream, ground.lists[start])]
