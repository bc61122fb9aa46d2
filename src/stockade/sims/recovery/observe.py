"""What `stockade/Recovery-v0` shows: a row for each asset, and a last one for the whole."""

from stockade.core.compile import rule
from stockade.core.driver import Buffers, Rules
from stockade.core.loops import select
from stockade.sims.recovery import rules
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.damage import is_exposed, risk_now
from stockade.sims.recovery.tables import State, Tables

COLUMNS = ("vulnerable", "down", "compromised", "isolated", "in hand", "exposed", "cut off", "value")


@rule
def _observe(net: Tables, state: State, io: Buffers, env: int) -> None:
    """Values and damage are shares of the needs' total. A sound asset's row is all zeros, but for `cut off`."""
    world, obs, width = select(state, env), io.obs[env, 0], len(COLUMNS)
    for asset in range(len(net.assets) - 1):
        status, row = world.assets[asset], asset * width
        for bit in range(4):
            obs[row + bit] = status.flags >> bit & 1
        obs[row + 4], obs[row + 5] = status.busy, status.flags & t.VULNERABLE != 0 and is_exposed(net, world, asset)
        obs[row + 6] = status.part == t.CUT_OFF and not status.flags & t.OUT_OF_ACTION
        obs[row + 7] = net.assets[asset].value / net.info.worth if status.flags else 0.0
    row, damage = (len(net.assets) - 1) * width, max(0.0, world.clock.damage)
    obs[row] = world.clock.free / max(1, len(world.workers))
    obs[row + 1], obs[row + 2] = damage / net.info.worth, max(0.0, risk_now(net, world) - damage) / net.info.worth


@rule
def _reset(net: Tables, state: State, io: Buffers, env: int) -> None:
    rules.reset(net, state, io, env)
    _observe(net, state, io, env)


@rule
def _step(net: Tables, state: State, io: Buffers, env: int) -> bool:
    over = rules.step(net, state, io, env)
    _observe(net, state, io, env)
    return over


OBSERVED = Rules("recovery", _reset, _step, rules.REWARD_PARTS, rules.redraw)
