"""Who holds each host, and the harm that it does. An attacker sees its own footholds come and go, and nothing else."""

from stockade.core.compile import rule, subroutine
from stockade.core.loops import fill, positions, select, signed
from stockade.sims.contest import tables as t
from stockade.sims.contest.state import AS_ROOT, AS_USER, KEY_STALE, OUT, Truth
from stockade.sims.contest.tables import Ground
from stockade.sims.intrusion import rules
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as i
from stockade.sims.intrusion.knowledge import learn
from stockade.sims.intrusion.state import Attacker
from stockade.sims.intrusion.tables import Tables


@subroutine
def settle(net: Tables, ground: Ground, truth: Truth, crew: Attacker, host: int, cut_off: bool, now: int) -> None:
    """Bring what the attackers can use of a host, and its harm, into line with their access."""
    fact, post, terms, highest = truth.facts[host], ground.posts[host], ground.terms, OUT
    for attacker in range(len(truth.raiders)):
        grip, raider, me = truth.grips[attacker, host], truth.raiders[attacker], select(crew, attacker)
        highest, usable = max(highest, grip.access), OUT if cut_off else grip.access
        if usable == grip.used:
            continue
        if ground.goals[attacker, host].wanted:
            raider.gain += terms.theft * post.value * (int(usable == AS_ROOT) - int(grip.used == AS_ROOT))
        if usable == OUT:
            _lose(net, truth, me, attacker, host)
            grip.burnt, raider.lost_at = min(grip.burnt + 1, 255), now
        else:
            if grip.used == OUT:
                truth.footholds[attacker, raider.footholds] = host
                raider.footholds += 1
            rules.take(net, me, host, i.ROOT if usable == AS_ROOT else i.USER)
            for position in positions(net, net.hosts[host].stores if usable == AS_ROOT else 0):
                me.held[net.lists[position]] &= ~KEY_STALE
        grip.used = usable
    fact.access, used = highest, OUT if cut_off else highest
    for part, harm in ((t.THEFT, terms.theft * post.value * (used == AS_ROOT)), (t.PRESENCE, terms.presence * used)):
        truth.harms[post.team].rates[part] += harm - fact.harm[part]
        fact.harm[part] = harm


@rule
def expel(truth: Truth, host: int, up_to: int) -> bool:
    """End all access up to a level, and return whether there was any."""
    found = False
    for attacker in range(len(truth.raiders)):
        grip = truth.grips[attacker, host]
        if AS_USER <= grip.access <= up_to:
            grip.access, found = OUT, True
    return found


@rule
def _lose(net: Tables, truth: Truth, me: Attacker, attacker: int, host: int) -> None:
    """Reach is worked out again from the footholds that are left."""
    footholds, raider, kept = truth.footholds[attacker], truth.raiders[attacker], 0
    learn(me, host, i.OUTSIDE, i.USER | i.ROOT | i.SWEPT)
    fill(me.open, 0)
    for place in range(1, len(me.held)):
        me.held[place] &= ~(s.SITE_HELD | s.SOURCE_HELD)
    me.held[i.INTERNET] &= ~s.SOURCE_HELD
    for place in range(-1, raider.footholds):
        if place < 0 or footholds[place] != host:
            rules.open_flows(net, me, i.INTERNET if place < 0 else signed(net.hosts[footholds[place]].source))
        if place >= 0 and footholds[place] != host:
            me.held[net.hosts[footholds[place]].site] |= s.SITE_HELD
            footholds[kept] = footholds[place]
            kept += 1
    raider.footholds = kept


@rule
def origin_of(net: Tables, truth: Truth, attacker: int, host: int, service: int, same_zone: bool) -> tuple[bool, int]:
    """Whether an attack gets through, and where from: the internet if it can, and else the newest foothold that can."""
    if not same_zone and _flows(net, i.INTERNET, host, service):
        return True, t.NOBODY
    for place in range(truth.raiders[attacker].footholds - 1, -1, -1):
        origin = signed(truth.footholds[attacker, place])
        near = not same_zone or net.hosts[origin].zone == net.hosts[host].zone
        if near and _flows(net, signed(net.hosts[origin].source), host, service):
            return True, origin
    return False, t.NOBODY


@rule
def _flows(net: Tables, source: int, host: int, service: int) -> bool:
    """A service of -1 is any."""
    start, words = signed(net.places[source].flows), signed(net.info.service_words)
    first = signed(net.hosts[host].destination) * words
    for position in range(start + 1, start + 1 + net.lists[start], 2):
        word = signed(net.lists[position]) - first
        if 0 <= word < words and (
            service < 0 or (word == service >> 5 and net.lists[position + 1] >> (service & 31) & 1)
        ):
            return True
    return False
