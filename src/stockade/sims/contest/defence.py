"""What a finished job does to the attackers."""

from stockade.core.compile import rule
from stockade.core.loops import positions, signed
from stockade.core.streams import uniform
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.footholds import expel
from stockade.sims.contest.state import AS_ROOT, AS_USER, DEFENDERS_LUCK, KEY_STALE, OUT, ZONE_MOVED, Desk, Truth
from stockade.sims.contest.tables import Ground
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion.state import Attacker
from stockade.sims.intrusion.tables import Tables


@rule
def take_effect(net: Tables, ground: Ground, desk: Desk, truth: Truth, crew: Attacker, host: int, kind: int) -> bool:
    """Returns whether an intruder was found or removed. Only an analysis tells the defenders so."""
    if kind == t.ANALYSE:
        return _analyse(ground, desk, truth, host)
    if kind == t.REIMAGE or kind == t.PATCH:
        truth.facts[host].softened = False
    if kind == t.EVICT or kind == t.REIMAGE:
        return expel(truth, host, AS_USER if kind == t.EVICT else AS_ROOT)
    for attacker in range(len(truth.raiders)):
        if kind == t.SHUFFLE:
            crew.held[attacker, net.hosts[host].zone] |= ZONE_MOVED
        for position in positions(ground, ground.posts[host].keys if kind == t.RESET else 0):
            key = signed(ground.lists[position])
            if crew.held[attacker, key] & s.KEY_HELD and not _can_read(net, truth, attacker, key):
                crew.held[attacker, key] |= KEY_STALE
    return False


@rule
def _analyse(ground: Ground, desk: Desk, truth: Truth, host: int) -> bool:
    found = uniform(truth.luck, DEFENDERS_LUCK) < ground.terms.analysis
    access, way, origin = OUT, t.NOBODY, t.NOBODY
    for attacker in range(len(truth.raiders) if found else 0):
        grip = truth.grips[attacker, host]
        if grip.access > access:
            access, way, origin = signed(grip.access), signed(grip.way), signed(grip.origin)
    p.note_finding(ground, desk, host, access, way, origin)
    return access != OUT


@rule
def _can_read(net: Tables, truth: Truth, attacker: int, key: int) -> bool:
    """An attacker who still has root where a credential is stored gets the new one too."""
    for host in truth.footholds[attacker, : truth.raiders[attacker].footholds]:
        for position in positions(net, net.hosts[host].stores):
            if net.lists[position] == key and truth.grips[attacker, host].used == AS_ROOT:
                return True
    return False
