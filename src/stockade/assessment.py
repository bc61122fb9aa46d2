"""The main job: analyse a network and write its report."""

import os
from pathlib import Path

from stockade.core.documents import to_json
from stockade.core.errors import InputError
from stockade.core.files import make_folder, read_start, write_atomically
from stockade.core.progress import Progress, silent
from stockade.network.load import Source, load_network
from stockade.pdrr.cycle import Assessment, run_cycle
from stockade.pdrr.effort import effort_named
from stockade.report.page import render_page

# How the start of each file shows that it is an earlier report.
_SIGNATURES = {"report.html": b'<meta name="generator" content="Stockade', "report.json": b'"stockade"'}


def assess(
    network: Source,
    out: str | os.PathLike[str] | None = None,
    *,
    effort: str = "standard",
    seed: int = 0,
    progress: Progress = silent,
) -> Assessment:
    """Run every stage. With `out`, write `report.html` and `report.json` there, replacing an earlier report."""
    effort_named(effort)
    network = load_network(network, seed=seed)
    network.require_targets()
    if out is not None:
        _claim(Path(out))
    assessment = run_cycle(network, effort, seed, progress)
    if out is not None:
        progress("Writing the report", 0, 1)
        page = render_page(network, assessment)
        write_atomically(Path(out) / "report.json", to_json(assessment))
        write_atomically(Path(out) / "report.html", page)
    return assessment


def _claim(folder: Path) -> None:
    """Fail before the work, not after it."""
    make_folder(folder)
    for name, signature in _SIGNATURES.items():
        if (folder / name).exists() and signature not in read_start(folder / name, 300):
            raise InputError("exists and is not a Stockade report. Choose another folder.", file=str(folder / name))
