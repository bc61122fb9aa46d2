"""Relearning and the papers' studies, with their files."""

from typing import Any

from stockade.core.documents import to_json
from stockade.core.errors import InputError, quote, suggest
from stockade.core.outputs import Folder, OutputFolder
from stockade.network.change_file import ChangeSource
from stockade.network.load import Source
from stockade.pdrr import relearn as stage
from stockade.report import relearn_words, risk_study_words, search_study_words
from stockade.reproduce.cfr_mcts import SearchStudy, reproduce_cfr_mcts
from stockade.reproduce.relearn import RelearnStudy, reproduce_relearn
from stockade.reproduce.risk import RiskStudy, reproduce_risk


def relearn(network: Source, changes: ChangeSource | None = None, out: Folder = None, **options: Any) -> stage.Relearn:
    """How long each change sets attackers back. With `out`, write `relearn.json` and the retraining curves there."""
    folder = None if out is None else OutputFolder(out, ["relearn.json"])
    result = stage.relearn(network, changes, **options)
    if folder:
        folder.write({"relearn.json": to_json(result)} | relearn_words.relearn_charts(result))
    return result


def reproduce_paper(study: str, out: Folder = None, **options: Any) -> RelearnStudy | RiskStudy | SearchStudy:
    """A paper's study. With `out`, write `study.json` and its figures there."""
    studies: dict[str, tuple[Any, Any]] = {
        "relearn": (reproduce_relearn, relearn_words.study_charts),
        "cfr-mcts": (reproduce_cfr_mcts, search_study_words.study_charts),
        "risk": (reproduce_risk, risk_study_words.study_charts),
    }
    if (name := str(study).lower()) not in studies:
        raise InputError(f"There is no study {quote(study)}. {suggest(name, studies)}")
    (run, charts), folder = studies[name], None if out is None else OutputFolder(out, ["study.json"])
    result = run(**options)
    if folder:
        folder.write({"study.json": to_json(result)} | charts(result))
    return result
