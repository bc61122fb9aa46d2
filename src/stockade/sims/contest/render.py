"""A contest as text."""

from stockade.core.batch import Batch
from stockade.sims.contest import picture as p
from stockade.sims.contest.simulations import Contest
from stockade.sims.contest.state import IDLE
from stockade.sims.contest.tables import ORDERS

_ACCESS = ("", "held as user", "held as root")


def render_text(contest: Contest, batch: Batch, env: int) -> str:
    """The truth beside the defenders' beliefs, for each host that has either."""
    state = batch.state
    network, lines = state.tally["network"][env], []
    for host, name in enumerate(contest.networks[network].hosts):
        post, job = contest.tables.grounds.posts[network, host], state.notes["job"][env, host]
        row = batch.buffers.obs[env, post["seat"], post["row"] * p.WIDTH :]
        words = [_ACCESS[state.facts["access"][env, host]], f"believed {row[p.BELIEF]:.0%}" * bool(row[p.BELIEF] > 0.1)]
        words += [p.COLUMNS[column] for column in (p.ISOLATED, p.BLOCKED, p.DECOY) if row[column]]
        if said := ", ".join(filter(None, [*words, f"job: {ORDERS[job]}" * bool(job != IDLE)])):
            lines.append(f"{name}: {said}")
    return "\n".join([f"tick {state.clock['now'][env]}, damage so far {state.tally['damage'][env].sum():,.2f}", *lines])
