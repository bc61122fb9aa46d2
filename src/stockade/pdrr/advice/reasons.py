"""Why an action is recommended, from the same picture that the policy saw."""

from typing import Any

from stockade.core.errors import listing
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t

_EFFECTS = {
    t.ANALYSE: "Analysis shows whether an intruder is there, and how they got in.",
    t.EVICT: "Ending user sessions removes an intruder who has no root, at little cost.",
    t.REIMAGE: "Only reimaging removes an intruder with root.",
    t.PATCH: "Patching closes {things} for good.",
    t.ISOLATE: "Isolation stops theft and onward movement at once.",
    t.RECONNECT: "Reconnecting restores its service.",
    t.BLOCK: "Blocking traffic from other zones keeps attackers out for now.",
    t.UNBLOCK: "Unblocking restores its service.",
    t.DECOY: "A decoy here catches attacks on it, and names where they come from.",
    t.RESET: "Resetting {things} makes stolen copies useless.",
    t.SHUFFLE: "New addresses in its zone make an intruder look again, which is noisy.",
}


def reason(kind: int, host: str, row: Any, last: str | None, things: list[str]) -> str:
    """`last` is the latest evidence about the host, and `things` the weaknesses or credentials of the action."""
    if row[p.CONFIRMED]:
        state = f"An intruder is confirmed on {host}" + " with root" * bool(row[p.CONFIRMED] == 1)
    else:
        state = (
            f"{host} is {row[p.BELIEF]:.0%} likely to be held" if row[p.BELIEF] >= 0.01 else f"{host} is probably clean"
        )
    if row[p.VALUE]:
        place = "It is a target."
    elif row[p.PATH] > 0.4:
        place = "It lies on one of the fastest paths to a target."
    else:
        place = "It is a step or two from a target." * bool(row[p.NEARNESS] > 0.45)
    said = (f"{state}.", last and f"Latest evidence: {last}.", place, _EFFECTS[kind].format(things=listing(things, 5)))
    return " ".join(filter(None, said))
