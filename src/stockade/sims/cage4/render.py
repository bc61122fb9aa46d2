"""What the defenders see, as text."""

import numpy as np

from stockade.core.driver import Buffers
from stockade.sims.cage4 import tables as t


def render_text(io: Buffers, env: int) -> str:
    lines = [f"step {io.steps[env]}, phase {io.obs[env, 0, 0]:.0f}, return {io.returns[env, 0]:z.0f}"]
    for zone, subnets in enumerate(t.ZONES):
        for index, subnet in enumerate(subnets):
            block = io.obs[env, zone, 1 + index * t.BLOCK_SIZE :]
            if blocked := [t.SUBNET_NAMES[n] for n in np.flatnonzero(block[t.AT_BLOCKED : t.AT_FORBIDDEN])]:
                lines.append(f"{t.SUBNET_NAMES[subnet]}: blocks {', '.join(blocked)}")
            for kind, start in (("process", t.AT_PROCESSES), ("connection", t.AT_CONNECTIONS)):
                places = np.flatnonzero(block[start : start + t.PLACES])
                lines += [f"{t.HOST_NAMES[subnet * t.PLACES + place]}: {kind} alert" for place in places]
    return "\n".join(lines)
