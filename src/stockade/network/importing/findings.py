"""The weaknesses of the network: the Mapping and Findings sheets, drafted and then read back."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

from stockade.core.errors import listing
from stockade.network.importing.cells import number_text
from stockade.network.importing.evidence import Check, Log, Port, Row, Source, rows_of
from stockade.network.importing.hosts import Asset
from stockade.network.importing.mapping import NONE, Mapper, Settings, Verdict, overridden, setting_name
from stockade.network.importing.services import Services, service_on
from stockade.network.importing.workbook import FOUND, Workbook

UNSEEN_ROOT = "unseen-local-flaw"
_SLUG = 40  # characters of a title
_FILLER = {"a", "an", "the", "for", "of", "in", "is", "vulnerability", "vulnerabilities", "multiple", "reporting"}

Instance = tuple[str, str, Port | None]  # a scanner, its check and the port


class Finding(NamedTuple):
    name: str
    check: Check
    verdict: Verdict
    port: Port | None  # where it is a flaw of a service


class Findings:
    """`weaknesses` and `others` are sections of the network file, and `on` gives each host's names in them."""

    def __init__(self, sources: Sequence[Source], assets: Sequence[Asset], workbook: Workbook) -> None:
        self.settings = _settle_settings(sources, workbook)
        self._checks: dict[tuple[str, str], Check] = {}
        self._files: dict[tuple[str, str], list[str]] = {}
        for source in sources:
            for check in source.checks.values():
                self._checks.setdefault((check.scanner, check.id), replace(check)).absorb(check)
                self._files.setdefault((check.scanner, check.id), []).append(source.name)
        counts = Counter(instance for asset in assets for instance in _instances(asset))
        self._found = self._settle(sources, counts, workbook)
        attacked = {each.port for each in self._found.values() if each.verdict.gives != NONE}
        self.services = Services({port for asset in assets for port in asset.ports}, attacked)
        self.weaknesses: dict[str, dict[str, Any]] = {}
        self.others: dict[str, dict[str, Any]] = {}
        self._twins: dict[str, None] = {}
        self._unentered: list[str] = []

    def on(self, asset: Asset, has_login: bool) -> tuple[list[str], list[str]]:
        """Its weaknesses, likeliest first, and its other findings. `has_login`: an account gives user access."""
        instances = _instances(asset)
        named = {each.name: each for each in map(self._found.get, instances) if each}
        weaknesses, others, firsts = [], [], dict[Any, Finding]()
        for each in sorted(named.values(), key=_strength):
            first = firsts.setdefault((each.check.cves or each.name, each.verdict.way, each.port), each)
            if first.check.scanner != each.check.scanner:
                self._twins[f"{each.name} into {first.name}"] = None
            elif each.verdict.gives == NONE:
                others.append(self._entered(each, self.others))
            else:
                weaknesses.append(self._entered(each, self.weaknesses))
        entered = any(self._checks[scanner, check].inside for scanner, check, _ in instances)
        entered |= any(each.verdict.way != "service" and each.verdict.gives != NONE for each in named.values())
        if (has_login or any(each.verdict.gives == "user" for each in named.values())) and not entered:
            weaknesses += self._unseen_root(asset)
        return weaknesses, others

    def report(self, log: Log) -> None:
        if self._twins:
            log.merged.append(f"Findings that two scanners report with the same CVEs: {listing(self._twins, 4)}.")
        if self._unentered:
            log.assumed.append(
                "No scanner logged in to these hosts, so a way from user to root is assumed on them: "
                f"{listing(self._unentered, 5)}."
            )
        log.assumed.append(
            "The odds of each attack are judged from the finding's CVSS data and known exploits. None was tried."
            if self.weaknesses
            else "The files hold no finding that gives access, so all the risk comes from flaws that nobody has found."
        )

    def _unseen_root(self, asset: Asset) -> list[str]:
        if not (chance := self.settings.chance_unseen_root):
            return []
        self._unentered.append(asset.name)
        self.weaknesses[UNSEEN_ROOT] = {
            "local": True,
            "grants": "root",
            "probability": chance,
            "cost": self.settings.cost_local,
            "locked": True,  # Nobody can be asked to fix what has not been found.
            "description": "An assumed way to root, since no scanner logged in",
        }
        return [UNSEEN_ROOT]

    def _entered(self, finding: Finding, section: dict[str, dict[str, Any]]) -> str:
        name, check, verdict, port = finding
        if name not in section:
            files = listing(dict.fromkeys(self._files[check.scanner, check.id]), 2)
            source = f"{check.scanner} {check.id} in {files}"
            section[name] = {
                "cvss": check.cvss,
                "cves": check.cves,
                "source": source,
                "description": check.title or None,
            }
            if verdict.gives != NONE:
                section[name] |= {"service": service_on(port)} if port else {verdict.way: True}
                section[name] |= {"grants": verdict.gives, "probability": verdict.probability}
                section[name] |= {
                    "cost": getattr(self.settings, f"cost_{verdict.way}"),
                    "fix_effort": verdict.fix_effort,
                }
        return name

    def _settle(
        self, sources: Sequence[Source], counts: Counter[Instance], workbook: Workbook
    ) -> dict[Instance, Finding]:
        feeds = (
            {cve: n for each in sources if each.kind == kind for cve, n in each.cves.items()}
            for kind in ("kev", "epss")
        )
        mapper, names = Mapper(self.settings, *feeds), _names(self._checks, workbook)
        verdicts = {
            (scanner, number, port): mapper.verdict(check, port)
            for scanner, number, port in sorted(counts, key=lambda each: (each[:2], each[2] or ("", 0)))
            if (check := self._checks[scanner, number]).rating or check.cves
        }
        cases: dict[tuple[str, str], dict[str, None]] = {}
        for (scanner, number, port), verdict in verdicts.items():
            cases.setdefault((scanner, number), {})[_in_words(verdict, port)] = None
        draft = {}
        for key in sorted(cases, key=lambda key: -(self._checks[key].cvss or 0)):
            check = self._checks[key]
            found = f"{check.title}. {'' if check.cvss is None else f'CVSS {check.cvss:g}. '}{listing(cases[key], 3)}."
            draft[names[key]] = Row(str(workbook.path), None, {"finding": names[key], FOUND: found})
        for row in rows_of(sources, "findings"):
            if ours := draft.get(row.text("finding").lower()):
                draft[ours.text("finding")] = row._replace(cells=row.cells | ours.cells)
        rows = {_finding(row): row for row in workbook.settle("findings", draft.values(), _finding)}
        found_at = {}
        for (scanner, number, port), verdict in verdicts.items():
            name = names[scanner, number]
            verdict = overridden(verdict, rows[name], port)
            through = port if verdict.way == "service" and verdict.gives != NONE else None
            # A name is stable from month to month only if it does not depend on what else was found.
            name += f"-{service_on(through)}" if through else f"-{verdict.way}" * (verdict.gives != NONE)
            found_at[scanner, number, port] = Finding(name, self._checks[scanner, number], verdict, through)
        return found_at


def _instances(asset: Asset) -> set[Instance]:
    return {(source.checks[key].scanner, key, port) for source, each in asset.scans for key, port in each.findings}


def _strength(finding: Finding) -> tuple[bool, float, bool, str]:
    verdict = finding.verdict
    return verdict.gives == NONE, -verdict.probability, verdict.gives != "root", finding.name


def _finding(row: Row) -> str:
    return row.text("finding").lower()


def _in_words(verdict: Verdict, port: Port | None) -> str:
    if verdict.gives == NONE:
        return f"No access: {verdict.why}"
    way = f"over {service_on(port)}" if port and verdict.way == "service" else f"by the way {verdict.way}"
    return f"Gives {verdict.gives} {way}, with a chance of {verdict.probability:g}: {verdict.why}"


def _names(checks: dict[tuple[str, str], Check], workbook: Workbook) -> dict[tuple[str, str], str]:
    """The start of the title, and the scanner's number for it. Scanners reword titles, so an earlier name is kept."""
    earlier = [row["finding"] for row in workbook.last_drafts.get("findings", ())]
    tails = Counter(name.rpartition("-")[2] for name in earlier)
    by_tail = {tail: name for name in earlier if tails[tail := name.rpartition("-")[2]] == 1}
    names, taken = {}, set[str]()
    for key, check in sorted(checks.items()):
        numbered = re.fullmatch(r"(?:1\.3\.6\.1\.4\.1\.25623\.1\.[01]\.)?(\d[\d.]*)", check.id)
        slug = _slug(check.title if numbered else check.id)
        tail = numbered[1][-40:] if numbered else ""
        name = base = (
            (by_tail.get(tail) if len(tail) > 3 else None) or "-".join(filter(None, (slug, tail))) or "finding"
        )
        while name in taken:
            name = f"{base}-{len(taken)}" if name == base else name + "x"
        taken.add(name)
        names[key] = name
    return names


def _slug(title: str) -> str:
    words = re.findall(r"[^\W_]+(?:\.[^\W_]+)*", title.lower())
    text = "-".join(word for word in words if word not in _FILLER)
    return text if len(text) <= _SLUG else text[: _SLUG + 1].rpartition("-")[0]


def _settle_settings(sources: Sequence[Source], workbook: Workbook) -> Settings:
    stated = Settings.read(rows_of(sources, "mapping"))
    draft = []
    for each in fields(stated):
        text = value if isinstance(value := getattr(stated, each.name), str) else number_text(value)
        draft.append(
            Row(str(workbook.path), None, {"setting": each.name, "value": text, FOUND: each.metadata["meaning"]})
        )
    return Settings.read(workbook.settle("mapping", draft, lambda row: setting_name(row.text("setting"))))
