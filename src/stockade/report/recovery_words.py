"""The Recovery stage in plain words, as tables and as charts."""

from collections.abc import Iterator

from stockade.core.documents import to_csv
from stockade.core.errors import listing
from stockade.experiments.statistics import Estimate
from stockade.pdrr.incident_plan import IncidentPlan, Job
from stockade.pdrr.recovery import Recovery
from stockade.report.words import Table, count, figure, interval, percent, saving

POLICIES = {
    "none": "Do nothing",
    "random": "Random",
    "highest-value": "Highest value first",
    "value-per-hour": "Highest value an hour",
    "risk-per-hour": "Most risk removed an hour",
    "size-free": "Learned, size-free",
    "q-table": "Q table",
    "neural": "Neural",
    "rollout": "Rollout planning",
}
MOST_JOBS = 40  # on a screen


def summary(result: Recovery) -> Iterator[str]:
    assert result.operation and result.recommended
    operation, best = result.operation, result.policies["learned"].risk
    usual, random = (saving(result.policies[name].risk, best) for name in ("highest-value", "random"))
    yield (
        f"Over {figure(operation.hours)} hours with a staff of {operation.staff:,}, the recommended policy "
        f"({POLICIES[result.recommended].lower()}) has {usual} than highest value first, and {random} than random."
    )


def assumptions(result: Recovery) -> str:
    operation = result.operation
    assert operation
    rates = ", ".join(f"{name} {rate:.3g}" for name, rate in operation.rates.items())
    hours = ", ".join(f"{name} {figure(each)}" for name, each in operation.repair_hours.items())
    scaled = f" Rates and staff were chosen to keep the staff about {percent(operation.aim_busy)} busy."
    estimated = " Paths were too many to count, so asset values are estimates." * (not result.values_exact)
    return f"Rates an hour: {rates}. Hours for a usual host: {hours}.{scaled * operation.scaled}{estimated}"


def policy_table(result: Recovery) -> Table:
    assert result.operation
    rows = [
        (
            POLICIES[name] + " (recommended)" * (name == result.recommended),
            interval(Estimate(each.risk, each.low, each.high)),
            interval(each.excess) if name != result.recommended else "",
            percent(each.busy),
            figure(each.exploits),
        )
        for name, each in result.policies.items()
        if name != "learned"
    ]
    title = f"Risk integrated over an episode: means of {result.operation.episodes}, with 95% intervals"
    return Table(title, ("Policy", "Risk", "More than recommended", "Staff busy", "Exploits"), rows)


def staff_table(staffing: dict[str, list[tuple[int, Estimate]]]) -> Table:
    rows = [
        (str(points[0][0]), *(interval(risk) for _, risk in points)) for points in zip(*staffing.values(), strict=True)
    ]
    return Table("Risk against the number of staff", ("Staff", *map(POLICIES.__getitem__, staffing)), rows)


def value_table(result: Recovery) -> Table:
    values = sorted((result.asset_values | result.gateway_values).items(), key=lambda each: -each[1])[:10]
    rows = [(name, figure(value), percent(min(1.0, value / result.needs_value))) for name, value in values if value]
    return Table("The assets that the business relies on most", ("Asset", "Value", "Share of all needs"), rows)


def staff_chart(staffing: dict[str, list[tuple[int, Estimate]]]) -> str:
    from stockade.report.charts import Line, line_chart  # Matplotlib is slow to load, and a terminal needs none.

    lines = []
    for name, points in staffing.items():
        staff, risks = zip(*points, strict=True)
        band = [max(each.low, each.value / 10) for each in risks], [each.high for each in risks]
        lines.append(Line(POLICIES[name], staff, [each.value for each in risks], band))
    return line_chart(
        lines, "Staff", "Risk over an episode", whole_x=True, log_y=all(min(each.y) > 0 for each in lines)
    )


def incident_summary(incident: IncidentPlan) -> str:
    plan, rival = incident.plan, incident.highest_value
    if not plan.jobs:
        return "The incident lists nothing to repair."
    return (
        f"A staff of {incident.staff:,} clears the incident in {count(len(plan.jobs), 'job')} "
        f"and {figure(plan.hours)} hours, "
        f"at a risk of {figure(plan.risk)}. That is {saving(rival.risk, plan.risk)} than highest value first"
        + (", and the least possible." if incident.optimal else ".")
    )


def others_summary(others: list[IncidentPlan]) -> str:
    ours, theirs = (sum(getattr(each, name).risk for each in others) for name in ("plan", "highest_value"))
    return (
        f"That was the most damaging episode. Plans for {count(len(others), 'other')} have "
        f"{saving(theirs, ours)} than highest value first."
    )


def why(job: Job) -> str:
    reasons = []
    if job.damage_removed > 0:
        reasons.append(f"restores {figure(job.damage_removed)} an hour of {listing(job.restores, 3)}")
    if job.potential_removed > 0:
        how = "closes an exposed vulnerability" if job.action == "patch" else "shields vulnerable hosts"
        reasons.append(f"{how}, worth {figure(job.potential_removed)} an hour")
    if reasons:
        return reasons[0][0].upper() + "; ".join(reasons)[1:]
    if not job.asset_value:
        return "No stated need relies on it"
    return (
        "Not exposed at the time"
        if job.action == "patch"
        else "Restores nothing yet: it has a stand-in, or awaits other repairs"
    )


def job_table(incident: IncidentPlan, most: int = MOST_JOBS) -> Table:
    jobs = incident.plan.jobs
    rows = [
        (str(job.worker), figure(job.start), figure(job.finish), f"{job.action.capitalize()} {job.asset}", why(job))
        for job in jobs[:most]
    ]
    title = "Who does what" + f": the first {most} of {len(jobs):,} jobs" * (len(jobs) > most)
    return Table(title, ("Worker", "From hour", "To", "Job", "Why"), rows)


def plan_csv(incident: IncidentPlan | None) -> str:
    header = (
        "worker",
        "start",
        "finish",
        "action",
        "asset",
        "asset value",
        "damage removed",
        "potential removed",
        "why",
    )
    rows = (
        (
            job.worker,
            job.start,
            job.finish,
            job.action,
            job.asset,
            job.asset_value,
            job.damage_removed,
            job.potential_removed,
            why(job),
        )
        for job in (incident.plan.jobs if incident else ())
    )
    return to_csv(header, rows)


def incident_chart(incident: IncidentPlan) -> str:
    from stockade.report.charts import Line, line_chart

    schedules = {"This plan": incident.plan, POLICIES["highest-value"]: incident.highest_value}
    lines = [Line(label, *zip(*each.curve, strict=True)) for label, each in schedules.items()]
    return line_chart(lines, "Hours", "Risk an hour", steps=True, floor=0)


def gantt(incident: IncidentPlan) -> str:
    """A row for each of the first jobs."""
    from stockade.report.charts import Bar, gantt_chart

    return gantt_chart(
        [
            Bar(f"{job.action} {job.asset}", job.start, job.finish, job.action, f"worker {job.worker}")
            for job in incident.plan.jobs[:MOST_JOBS]
        ],
        "Hours",
    )
