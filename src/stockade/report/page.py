"""`report.html`: one file that needs no network."""

import bisect
import functools
import re

import jinja2
from markupsafe import Markup

from stockade import __version__
from stockade.core.errors import listing
from stockade.network.model import Network
from stockade.network.register import Register
from stockade.pdrr.blind import Blind
from stockade.pdrr.comparison import Comparison
from stockade.pdrr.cycle import Assessment
from stockade.pdrr.pentest import Survey
from stockade.pdrr.recovery import Recovery
from stockade.pdrr.response import Response
from stockade.report import (
    comparison_words,
    design_words,
    placement_words,
    recovery_words,
    response_words,
    words,
    zone_map,
)
from stockade.report.charts import Line, line_chart

MOST_TARGETS = 1_000  # The rest are in report.json.
MOST_ROWS = 2_000
_FEW_ZONES = 12
_LONG_NAME = re.compile(r"[\w.-]{20,}\w")


def render_page(network: Network, hardened: Network, assessment: Assessment, inventory: Register) -> str:
    pentest, design = assessment.pentest, assessment.design
    before = Survey(pentest.targets, pentest.exposed_hosts)
    steps = [step for target in pentest.targets for step in target.path]
    return (
        _templates()
        .get_template("report.html")
        .render(
            release=assessment.stockade,
            summary=assessment.network,
            pentest=pentest,
            design=design,
            response=assessment.response,
            recovery=assessment.recovery,
            skipped=assessment.skipped,
            findings=inventory.findings,
            titled=functools.partial(_titled, {each.name: each.description for each in inventory.findings}),
            stake=sum(max(0.0, target.value) for target in pentest.targets),
            map=zone_map.ZoneMap(network, before),
            map_before=zone_map.ZoneMap(network, before, _FEW_ZONES),
            map_after=zone_map.ZoneMap(hardened, design.hardened, _FEW_ZONES),
            shown=list(enumerate(pentest.targets))[:MOST_TARGETS],
            assumed=list(dict.fromkeys(step.using for step in steps if not step.source)),
            honeypots={name for name, host in network.hosts.items() if host.value < 0},
            marks=_effort_marks(pentest.blind),
            effort_chart=_effort_chart(pentest.blind),
        )
    )


def render_stage(stage: str, result: Recovery | Response) -> str:
    page = _templates().get_template("stage_page.html")
    return page.render({stage: result}, release=__version__, stage=stage, result=result)


def render_comparison(result: Comparison) -> str:
    return _templates().get_template("comparison.html").render(release=__version__, result=result)


def _titled(titles: dict[str, str | None], sentence: str) -> str:
    """The long names that import gives to findings are for files. A manager gets the scanner's title."""
    return _LONG_NAME.sub(lambda name: f"“{title}”" if (title := titles.get(name[0])) else name[0], sentence)


def _effort_marks(blind: Blind) -> list[int]:
    """The efforts by which the learned attacker has a tenth, half and nine tenths of all that it takes."""
    curve = blind.attackers["learned"].value_taken if "learned" in blind.attackers else []
    return sorted({bisect.bisect_left(curve, share * curve[-1]) for share in (0.1, 0.5, 0.9) if curve})


def _effort_chart(blind: Blind) -> Markup:
    lines = [Line(words.ATTACKERS[name], blind.efforts, each.value_taken) for name, each in blind.attackers.items()]
    return Markup(line_chart(lines, "Cost spent", "Target value taken", log_x=True, shares=True) if lines else "")


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stockade.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": words.figure, "percent": words.percent, "listing": listing}
    environment.globals |= {
        "words": words,
        "comparison_words": comparison_words,
        "design_words": design_words,
        "placement_words": placement_words,
        "recovery_words": recovery_words,
        "response_words": response_words,
        "most_rows": MOST_ROWS,
        "sizes": zone_map,
    }
    return environment
