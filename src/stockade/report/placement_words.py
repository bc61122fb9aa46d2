"""The placement of honeypots and sensors in plain words and tables."""

from collections.abc import Iterator

from stockade.core.documents import to_csv
from stockade.pdrr.placement import Placements, Sites
from stockade.report.words import Table, count, figure, percent

BASELINES = {"value": "By value", "centrality": "By centrality", "random": "Rotated at random"}
MOST_TURNS = 12  # The rest are in the schedule and the JSON.
ASSUMPTIONS = (
    "A sensor watches a zone, and a honeypot stands beside a host. Each may catch an attack that comes there, which "
    "ends it. Attackers are taken to know how the devices are placed, but not this week's draw."
)


def summary(result: Placements) -> Iterator[str]:
    yield (
        f"With {count(result.devices, 'device')}, the risk that the work list leaves falls from "
        f"{figure(result.risk_unguarded)} to {figure(result.fixed.risk)}. Place {_sites(result.fixed)}."
    )
    if len(result.rotation) > 1:
        yield f"Moving them each week, among {len(result.rotation):,} placements, lowers it to {figure(result.risk)}."
    yield f"No way of placing them leaves less than {figure(result.risk_bound)}: a gap of {result.gap:.2%}."


def tables(result: Placements) -> Iterator[Table]:
    risks = [("The rotation", result.risk)] * (len(result.rotation) > 1) + [("Left in place", result.fixed.risk)]
    risks += [(label, result.baselines[name]) for name, label in BASELINES.items()]
    whole = result.risk_unguarded
    rows = [(label, figure(risk), percent(max(0.0, 1 - risk / whole) if whole else 0.0)) for label, risk in risks]
    yield Table("Ways to place the devices", ("Placement", "Risk left", "Removed"), rows)
    if len(result.rotation) > 1:
        turns = [
            (_sites(each), percent(each.share), str(result.schedule.count(number)))
            for number, each in enumerate(result.rotation[:MOST_TURNS])
        ]
        title = "The rotation" + f": the {MOST_TURNS} most used" * (len(result.rotation) > MOST_TURNS)
        yield Table(title, ("Devices", "Share", "Weeks a year"), turns)


def schedule_csv(result: Placements | None) -> str:
    turns = [result.rotation[number] for number in result.schedule] if result else []
    rows = [(week, ", ".join(each.sensors), ", ".join(each.honeypots)) for week, each in enumerate(turns, 1)]
    return to_csv(["week", "sensors in", "honeypots beside"], rows)


def _sites(sites: Sites) -> str:
    kinds = (("sensor", "in", sites.sensors), ("honeypot", "beside", sites.honeypots))
    parts = [
        f"{f'{kind}s' if names[1:] else f'a {kind}'} {at} {', '.join(names)}" for kind, at, names in kinds if names
    ]
    return "; and ".join(parts) or "none, since none can catch an attack"
