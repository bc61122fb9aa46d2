"""The stages as whole jobs: read a network, analyse it, and write the results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stockade.core.documents import to_json
from stockade.core.errors import InputError, amount, one_of, whole_number
from stockade.core.outputs import Folder, OutputFolder
from stockade.core.progress import Progress, silent
from stockade.experiments.contest_policy import stored_mixture
from stockade.experiments.populations import METHODS
from stockade.experiments.runs import POLICY
from stockade.network.assets import Assets
from stockade.network.change_file import changes_text
from stockade.network.incident import IncidentSource, load_incident
from stockade.network.load import Source, load_network
from stockade.network.model import MAX_STAFF, Network
from stockade.network.register import Register, register
from stockade.network.write import network_text
from stockade.pdrr.comparison import Comparison, compare_reports
from stockade.pdrr.cycle import Assessment, run_cycle
from stockade.pdrr.design import DEFAULT_BUDGET, Design, find_plan
from stockade.pdrr.effort import effort_named
from stockade.pdrr.incident_plan import plan_incident
from stockade.pdrr.placement import MAX_DEVICES
from stockade.pdrr.recovery import Recovery, checked_extras, compare_policies, valued
from stockade.pdrr.response import MOST_PLANNED_HOSTS, Response, respond
from stockade.report.design_words import risk_chart, work_list_csv
from stockade.report.placement_words import schedule_csv
from stockade.report.recovery_words import plan_csv
from stockade.sims.recovery.simulations import Estate

_PLAN_FILES = ("work-list.csv", "changes.yaml", "hardened.yaml", "risk.svg", "schedule.csv")
_REPORT_FILES = (*_PLAN_FILES, "plan.csv", "report.json", "report.html")


@dataclass(frozen=True, kw_only=True)
class Report(Assessment):
    inventory: Register


def assess(
    network: Source,
    out: Folder = None,
    *,
    budget: float = DEFAULT_BUDGET,
    devices: int | None = None,
    effort: str = "standard",
    seed: int = 0,
    progress: Progress = silent,
) -> Report:
    """Run every stage. With `out`, write the report and the plan's files there, replacing earlier ones."""
    network, folder = _open(network, out, budget, effort, seed, _REPORT_FILES, devices)
    stages, hardened = run_cycle(network, budget, devices, effort, seed, progress)
    assessment = Report(**vars(stages), inventory=register(network))
    if folder:
        from stockade.report.page import render_page

        progress("Writing the report", 0, 1)
        page = render_page(network, hardened, assessment, assessment.inventory)
        repairs = plan_csv(assessment.recovery.incident if assessment.recovery else None)
        report = {"plan.csv": repairs, "report.json": to_json(assessment), "report.html": page}
        folder.write(_plan_files(hardened, assessment.design) | report)
    return assessment


def compare(before: str | os.PathLike[str], after: str | os.PathLike[str], out: Folder = None) -> Comparison:
    """What changed between two reports, each a folder or a `report.json`. With `out`, write `comparison.html` there."""
    result = compare_reports(*map(_report_file, map(Path, (before, after))))
    if out is not None:
        from stockade.report.page import render_comparison

        OutputFolder(out, []).write({"comparison.html": render_comparison(result)})
    return result


def design(
    network: Source,
    out: Folder = None,
    *,
    budget: float = DEFAULT_BUDGET,
    devices: int | None = None,
    effort: str = "standard",
    seed: int = 0,
    progress: Progress = silent,
) -> Design:
    """The changes, within a budget of effort, that remove most risk. With `out`, write the plan's files there."""
    network, folder = _open(network, out, budget, effort, seed, devices=devices)
    plan, hardened = find_plan(network, budget, devices, effort_named(effort), seed, progress)
    if folder:
        folder.write(_plan_files(hardened, plan))
    return plan


def response(
    network: Source,
    out: Folder = None,
    *,
    budget: float = DEFAULT_BUDGET,
    method: str = "psro",
    planner: bool = False,
    effort: str = "standard",
    seed: int = 0,
    progress: Progress = silent,
) -> Response:
    """Compare defenders, before and after the plan for a `budget`. With `out`, write the page and the policy there."""
    self_play, work = bool(one_of("method", str(method).lower(), METHODS)), effort_named(effort)
    network, folder = _open(network, out, budget, effort, seed, ("response.html", POLICY))
    if planner and len(network.hosts) > MOST_PLANNED_HOSTS:
        cause = f"has more than the {MOST_PLANNED_HOSTS:,} hosts that the planner takes. Leave the planner out."
        raise InputError(cause, file=network.file or network.name)
    hardened = None
    if budget:
        plan, changed = find_plan(network, budget, 0, replace(work, confirms=False, variations=1), seed, progress)
        hardened = changed if plan.changes else None
    result, learned = respond(network, hardened, work, seed, progress, self_play=self_play, planner=bool(planner))
    if folder:
        from stockade.report.page import render_stage

        policy = stored_mixture(learned, result.league.practice_steps if result.league else 0)
        folder.write({"response.html": render_stage("response", result), POLICY: policy.as_bytes()})
    return result


def recovery(
    network: Source,
    out: Folder = None,
    *,
    incident: IncidentSource | None = None,
    staff: int | None = None,
    policies: Sequence[str] = (),
    effort: str = "standard",
    seed: int = 0,
    progress: Progress = silent,
) -> Recovery:
    """Compare repair policies, or plan for an incident. With `out`, write `recovery.html` and any `plan.csv` there."""
    work, assets = effort_named(effort), Assets(load_network(network, seed=seed))
    staff, extras = (
        None if staff is None else whole_number("staff", staff, 1, MAX_STAFF),
        checked_extras(policies, assets),
    )
    faults = None if incident is None else load_incident(incident, assets)
    folder = None if out is None else OutputFolder(out, ["recovery.html", *["plan.csv"] * bool(faults)])
    progress("Valuing the assets", 0, 1)
    estate = Estate(assets)
    if faults:
        plan = plan_incident(estate, faults.model_copy(update={"staff": staff or faults.staff}), work, progress)
        result = replace(valued(estate, work, seed), incident=plan)
    else:
        result = compare_policies(
            estate, replace(estate.usual, staff=staff or estate.staff), extras, work, seed, progress
        )
    if folder:
        from stockade.report.page import render_stage

        plan_file = {"plan.csv": plan_csv(result.incident)} if result.incident else {}
        folder.write({"recovery.html": render_stage("recovery", result)} | plan_file)
    return result


def _open(
    source: Source,
    out: Folder,
    budget: float,
    effort: str,
    seed: int,
    files: Sequence[str] = _PLAN_FILES,
    devices: int | None = None,
) -> tuple[Network, OutputFolder | None]:
    amount("The budget", budget)
    whole_number("The number of devices", 0 if devices is None else devices, 0, MAX_DEVICES)
    effort_named(effort)
    network = load_network(source, seed=seed)
    network.require_targets()
    return network, None if out is None else OutputFolder(out, files, [network.file])


def _plan_files(hardened: Network, plan: Design) -> dict[str, str]:
    changes = changes_text(each.change for each in plan.changes)
    texts = work_list_csv(plan), changes, network_text(hardened), risk_chart(plan), schedule_csv(plan.placement)
    return dict(zip(_PLAN_FILES, texts, strict=True))


def _report_file(path: Path) -> Path:
    return path / "report.json" if path.is_dir() else path.with_suffix(".json") if path.suffix == ".html" else path
