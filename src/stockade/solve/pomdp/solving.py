"""From what a user names to a solved POMDP."""

import os
from pathlib import Path

from stockade.core.errors import InputError
from stockade.core.progress import Progress, silent
from stockade.network.load import Source, load_network
from stockade.solve.pomdp.intruder import intruder_pomdp
from stockade.solve.pomdp.reader import read_pomdp
from stockade.solve.pomdp.search import DEFAULT_BACKUPS, DEFAULT_GAP, PomdpSolution, narrow_bounds


def solve_pomdp(
    source: Source,
    *,
    target: float | None = None,
    iterations: int | None = None,
    prior: float | None = None,
    discount: float | None = None,
    progress: Progress = silent,
) -> PomdpSolution:
    """A `.POMDP` file, or a small network as an unsure attacker meets it. `prior` and `discount` are for a network."""
    given = {name: value for name, value in (("prior", prior), ("discount", discount)) if value is not None}
    if not (isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".pomdp"):
        model = intruder_pomdp(load_network(source), **given)
    elif given:
        raise InputError(
            f"has its own start and discount, so leave out the {' and the '.join(given)}.", file=str(source)
        )
    else:
        model = read_pomdp(Path(source))
    gap, backups = DEFAULT_GAP if target is None else target, DEFAULT_BACKUPS if iterations is None else iterations
    return narrow_bounds(model, gap=gap, backups=backups, progress=progress)
