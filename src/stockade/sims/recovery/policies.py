"""Policies that score each possible job by the same weights, and so fit a network of any size."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule, subroutine
from stockade.core.driver import Buffers
from stockade.core.loops import fill, positions, select, span
from stockade.core.records import record
from stockade.core.streams import Streams, below, uniform
from stockade.sims.recovery import rules
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.damage import is_exposed, is_open, is_spreading, risk_now, set_flags
from stockade.sims.recovery.tables import State, Tables

FEATURES = ("value", "restores", "unblocks", "secures", "contains", "latent", "open", "would_expose", "constant")
VALUE, RESTORES, UNBLOCKS, SECURES, CONTAINS, LATENT, OPEN, WOULD_EXPOSE, CONSTANT = range(len(FEATURES))

POLICY = record(
    weights=f"({t.KINDS},{len(FEATURES)})f8",
    per_hour="?",  # whether a job's benefit is divided by its hours
    reserve="f8",  # the score, in mean values, below which the last free worker waits for something better
    crowd="f8",  # the factor on that for each further free worker
    at_random="?",
    looks_ahead="?",  # whether to fill in `restores` and `unblocks`, which are costly to work out
)


class Effect(NamedTuple):
    """What finishing a job now would do, in units of risk."""

    value: float  # the asset's
    restores: float  # actual damage; for an isolation, roughly
    unblocks: float  # its share, by hours, of the damage that it takes several repairs to end
    secures: float  # potential damage on the asset
    contains: float  # its share of the potential damage on the hosts that it exposes
    latent: float  # potential damage on the asset, were it exposed
    open: float  # a mean value, if the job ends an exposed vulnerability
    would_expose: float  # then, the potential damage that its exploit would add
    constant: float  # a mean value


def policy(weights: dict[int, dict[int, float]], per_hour: bool = False, at_random: bool = False) -> NDArray[np.void]:
    made = np.zeros(1, POLICY)
    for kind, row in weights.items():
        made["weights"][0, kind, list(row)] = list(row.values())
    made["per_hour"], made["at_random"], made["looks_ahead"] = per_hour, at_random, made["weights"][..., RESTORES].any()
    return made


_REPAIRS = (t.FIX, t.PATCH, t.RECONNECT)
_BY_VALUE = {kind: {VALUE: 1.0, CONSTANT: 1e-9} for kind in _REPAIRS}  # Even what has no value is repaired in the end.
RULES = {
    "none": policy({}),
    "random": policy({kind: {CONSTANT: 1.0} for kind in _REPAIRS}, at_random=True),
    "highest-value": policy(_BY_VALUE),
    "value-per-hour": policy(_BY_VALUE, per_hour=True),
    "risk-per-hour": policy(
        {
            t.FIX: {VALUE: 0.05, RESTORES: 0.5, UNBLOCKS: 0.5, CONTAINS: 1, CONSTANT: 1e-3},
            t.PATCH: {SECURES: 1, LATENT: 0.2, OPEN: 0.1, WOULD_EXPOSE: 0.1, CONSTANT: 1e-3},
            t.RECONNECT: {VALUE: 0.05, RESTORES: 0.5, UNBLOCKS: 0.5, CONSTANT: 1e-3},
        },
        per_hour=True,
    ),
}


@rule
def effect(net: Tables, world: State, asset: int, kind: int, looks_ahead: bool) -> Effect:
    about, old, likelihood = net.assets[asset], world.assets[asset].flags, net.info.likelihood
    new, restores, unblocks = rules.after(old, rules.job_for(old, kind)), 0.0, 0.0
    if kind == t.ISOLATE:
        restores = -about.value * (world.assets[asset].part != t.CUT_OFF)
    elif looks_ahead and old & t.OUT_OF_ACTION and not new & t.OUT_OF_ACTION:
        damage, exposure = world.clock.damage, world.clock.exposure
        set_flags(net, world, asset, new)
        restores = damage - world.clock.damage
        set_flags(net, world, asset, old)
        world.clock.damage, world.clock.exposure = damage, exposure
        unblocks = _unblocks(net, world, asset)
    closes, exposed = int(is_open(old)) - int(is_open(new)), is_exposed(net, world, asset)
    site = world.sites[about.site]
    if site.as_of != world.clock.events:
        site.held, site.beckoning, site.as_of = 0.0, 0.0, world.clock.events
        for position in positions(net, net.sites[about.site].reaches):
            other = world.sites[net.lists[position]]
            site.held += other.dormant / max(1, other.threats)
            site.beckoning += other.dormant / (1 + other.threats)
    contains = site.held * (is_spreading(old) and not is_spreading(new))
    would_expose = site.beckoning * closes * exposed
    own, mean, secured = likelihood * about.value, net.info.mean_value, closes * exposed
    latent = own * (kind == t.PATCH and not secured)
    return Effect(
        about.value,
        restores,
        unblocks,
        own * secured,
        likelihood * contains,
        latent,
        likelihood * mean * secured,
        likelihood * would_expose,
        mean,
    )


@rule
def _unblocks(net: Tables, world: State, asset: int) -> float:
    if world.clock.owed_as_of != world.clock.events:
        world.clock.owed_as_of = world.clock.events
        fill(world.owed, 0.0)
        for place in span(0, world.clock.pending):
            other = world.pending[place]
            for position in range(net.assets[other].first_stake, net.assets[other].last_stake):
                world.owed[net.stakes[position].need] += net.stakes[position].share * _hours_owed(net, world, other)
    hours, total = _hours_owed(net, world, asset), 0.0
    for position in range(net.assets[asset].first_stake, net.assets[asset].last_stake):
        stake = net.stakes[position]
        total += stake.loss * hours / (world.owed[stake.need] + (1 - stake.share) * hours)
    return total


@rule
def _hours_owed(net: Tables, world: State, asset: int) -> float:
    flags, hours = world.assets[asset].flags, net.assets[asset].hours
    fixing = hours[rules.job_for(flags, t.FIX)] * rules.is_legal(flags, t.FIX)
    return fixing + hours[t.RECONNECT] * (flags & t.ISOLATED != 0)


@rule
def score(net: Tables, world: State, scorer: Any, asset: int, kind: int) -> float:
    found, benefit = effect(net, world, asset, kind, scorer.looks_ahead), 0.0
    for feature in range(len(found)):
        benefit += scorer.weights[kind, feature] * found[feature]
    hours = net.assets[asset].hours[rules.job_for(world.assets[asset].flags, kind)]
    return benefit / hours if scorer.per_hour else benefit


@subroutine
def choose(net: Tables, world: State, mask: rules.Mask, scorer: Any, dice: Streams, env: int) -> int:
    """The legal action of highest score, or the wait. Ties go to the first asset."""
    best, wait = len(mask) - t.KINDS, scorer.reserve * net.info.mean_value * scorer.crowd ** (world.clock.free - 1)
    highest, count, kinds = wait, 0, 0
    for kind in range(t.KINDS):
        for feature in range(len(FEATURES)):
            kinds |= (scorer.weights[kind, feature] > 0) << kind
    for _ in range(16 * scorer.at_random):  # In a long queue, a blind draw soon finds a legal job.
        kind = below(dice, env, t.KINDS)
        action = world.pending[below(dice, env, world.clock.pending)] * t.KINDS + kind
        if kinds >> kind & 1 and mask[action]:
            return action
    for place in span(0, world.clock.pending if kinds else 0):
        asset = world.pending[place]
        for kind in range(t.KINDS):
            action = asset * t.KINDS + kind
            if not (kinds >> kind & 1 and mask[action]):
                continue
            count += 1
            if scorer.at_random:
                best = action if uniform(dice, env) * count < 1 else best
                continue
            its = score(net, world, scorer, asset, kind)
            if its > highest or (its == highest > wait and action < best):
                best, highest = action, its
    return best


@kernel
def begin(net: Tables, state: State, io: Buffers) -> None:
    for env in span(0, len(io.steps)):
        rules.reset(net, state, io, env)


@kernel
def follow(net: Tables, state: State, io: Buffers, scorers: NDArray[np.void], first: int, last: int, most: int) -> None:
    """Environments `first` to `last` each follow a policy of their own, to the end or for `most` decisions.

    A first action that is not negative is played before that, and is replaced by the last action played.
    """
    for env in span(first, last):
        world, mask = select(state, env), io.mask[env, 0]
        given = io.actions[env, 0]
        for _ in range(most):
            if rules.is_over(net, world):
                break
            action = given if given >= 0 else choose(net, world, mask, scorers[env], io.dice, env)
            rules.act(net, world, mask, io.streams, env, action)
            io.actions[env, 0], given = action, -1
        io.terminated[env] = rules.is_over(net, world)


@kernel
def score_all(net: Tables, state: State, io: Buffers, scorer: Any, scores: NDArray[np.float64]) -> None:
    """Of the first environment's jobs. An illegal one scores minus infinity."""
    for action in range(len(scores)):
        asset, kind = action // t.KINDS, action % t.KINDS
        scores[action] = score(net, select(state, 0), scorer, asset, kind) if io.mask[0, 0, action] else -np.inf


@kernel
def probe(
    net: Tables, state: State, assets: NDArray[np.int64], flags: NDArray[np.int64], open_now: rules.Mask
) -> float:
    """Give the first environment's assets these flags. Returns the risk, and notes which could be exploited."""
    world = select(state, 0)
    for place in range(len(assets)):
        set_flags(net, world, assets[place], flags[place])
    for place in range(len(assets)):
        open_now[place] = is_open(flags[place]) and is_exposed(net, world, assets[place])
    return risk_now(net, world)


@kernel
def redraw_all(net: Tables, state: State, io: Buffers) -> None:
    for env in span(0, len(io.steps)):
        rules.redraw(net, state, io, env)
