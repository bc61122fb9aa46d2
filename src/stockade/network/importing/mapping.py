"""The one mapping from a finding to a weakness. `docs/import.md` gives it in words."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from cvss import CVSS2, CVSS3, CVSS4, CVSSError

from stockade.core.errors import quote, suggest
from stockade.network.fields import probability
from stockade.network.importing import cells
from stockade.network.importing.evidence import Check, Port, Row
from stockade.network.importing.services import PROTOCOLS

NONE = "none"
WAYS, ACCESSES = ("service", "local", "entry"), (NONE, "user", "root")
_LOGIN_PORTS = {
    139: "smb",
    445: "smb",
    22: "ssh",
}  # A scanner lists what it finds inside under the port that let it in.
_LEAST_SCORES = (0.0, 0.1, 4.0, 7.0, 9.0)  # of each rating
_ONE_IMPACT = 7.5  # the CVSS 3 score of a remote flaw that only leaks data, or only stops a service


def _setting(default: Any, parse: Any, meaning: str) -> Any:
    return field(default=default, metadata={"parse": parse, "meaning": meaning})


def _chance(default: float, meaning: str) -> Any:
    return _setting(default, probability, meaning)


def _amount(default: float, meaning: str) -> Any:
    return _setting(default, cells.amount, meaning)


def _words(default: str, meaning: str) -> Any:
    return _setting(default, str, meaning)


@dataclass(frozen=True)
class Settings:
    """The workbook's Mapping sheet. The defaults are judgements, not measurements."""

    chance_default_login: float = _chance(0.9, "That one attempt works, with a default password or a back door.")
    chance_exploited: float = _chance(0.8, "The same, if a CVE is in KEV, or malware or a common tool exploits it.")
    chance_exploit: float = _chance(0.5, "The same, if an exploit is public or the EPSS reaches likely_epss.")
    chance_other: float = _chance(0.2, "The same, for any other weakness.")
    likely_epss: float = _chance(0.1, "The EPSS from which an exploit is taken to exist.")
    factor_complex: float = _chance(0.5, "Multiplies the chance if the attack's complexity is high.")
    factor_login: float = _chance(0.3, "Multiplies it if an attack on a service needs an account.")
    factor_entry: float = _chance(0.1, "Multiplies it if someone must open a file or a page.")
    chance_unseen_root: float = _chance(0.1, "Of going from user to root on a host that no scanner logged in to.")
    cost_service: float = _amount(2, "The attacker's effort for one attempt on a service.")
    cost_local: float = _amount(1, "The same, for a local flaw.")
    cost_entry: float = _amount(2, "The same, for a file or a page.")
    fix_effort: float = _amount(1, "Your effort to fix one finding on one host.")
    score_user: float = _amount(7, "With no CVSS vector, the least score that gives access.")
    score_root: float = _amount(9, "With no vector that says how much, the least score that gives root.")
    words_login: str = _words(
        "default credentials, default password, default account, default login, brute force, backdoor, weak password, "
        "blank password, no password, unpassworded, common administrative credentials",
        "In a title, these mean a default password or a back door.",
    )
    words_access: str = _words(
        "code execution, command execution, rce, execute arbitrary, execute code, command injection, remote shell, "
        "authentication bypass, privilege escalation, elevation of privilege",
        "In a title or synopsis, these mean access, whatever the score.",
    )
    words_no_access: str = _words(
        "denial of service, dos, disclosure, cross-site, xss, csrf, cipher, certificate, man in the middle, mitm, "
        "spoofing, signing, cleartext, unencrypted, protocol detection, phpinfo, clickjacking, compliance",
        "In a title, these mean no access, unless one of the words above is there too.",
    )
    words_client: str = _words(
        "office, word, excel, powerpoint, outlook, flash, acrobat, reader, chrome, firefox, edge, internet explorer, "
        "safari, thunderbird, libreoffice, winrar, 7-zip, vlc, zoom",
        "In the title of a flaw found inside a host, these mean that someone must open a file or a page.",
    )
    words_smb: str = _words(
        "smb, samba, cifs, netbios, share, server service, rpc, eternalblue, uncredentialed",
        "On port 139 or 445, only a title with one of these is a flaw of the service.",
    )
    words_ssh: str = _words("ssh, openssh, dropbear", "Likewise on port 22, for a flaw found inside a host.")

    @classmethod
    def read(cls, rows: Iterable[Row]) -> "Settings":
        known, given = {each.name: each.metadata["parse"] for each in fields(cls)}, {}
        for row in rows:
            if (name := setting_name(row.text("setting"))) not in known:
                row.fail(f"there is no setting named {quote(row.text('setting'))}. {suggest(name, known)}")
            given[name] = row.read("value", known[name])
        return cls(**{name: value for name, value in given.items() if value is not None})


def setting_name(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.lower())


class Verdict(NamedTuple):
    gives: str  # one of ACCESSES
    way: str  # one of WAYS
    probability: float
    fix_effort: float
    why: str


class Traits(NamedTuple):
    """What a check's CVSS vectors say. Version 3 knows of users and accounts, and version 2 of root."""

    control: bool  # whether an attacker can change what the host does
    whole: bool | None  # whether of all of the host
    remote: bool
    needs_user: bool
    needs_login: bool
    is_complex: bool


class Mapper:
    def __init__(self, settings: Settings, kev: Mapping[str, float], epss: Mapping[str, float]) -> None:
        self.settings, self.kev, self.epss = settings, kev, epss

    def verdict(self, check: Check, port: Port | None) -> Verdict:
        traits, settings = _traits(check), self.settings
        (gives, why), way = self._access(check, traits), self._way(check, port, traits)
        chance, reason = self._chance(check)
        if traits and traits.is_complex:
            chance *= settings.factor_complex
        if way == "entry":
            chance *= settings.factor_entry
        elif way == "service" and traits and traits.needs_login:
            chance *= settings.factor_login
        if gives != NONE:
            gives, why = {"local": "root", "entry": "user"}.get(way, gives), f"{why}; {reason}"
        return Verdict(gives, way, round(chance, 6), settings.fix_effort, why)

    def _access(self, check: Check, traits: Traits | None) -> tuple[str, str]:
        settings = self.settings
        score = _LEAST_SCORES[check.rating] if check.cvss is None else check.cvss
        whole = score >= settings.score_root if not traits or traits.whole is None else traits.whole
        level = "root" if whole else "user"
        if not check.rating:
            return NONE, "the scanner rates it as information"
        if word := _said(settings.words_login, check.title) or _said(
            settings.words_access, check.title, check.synopsis
        ):
            return level, f"it speaks of {word}"
        if word := _said(settings.words_no_access, check.title):
            return NONE, f"its title speaks of {word}"
        if traits:
            return (
                (level, "its CVSS vector shows control")
                if traits.control
                else (NONE, "its CVSS vector shows no control")
            )
        if check.score == _ONE_IMPACT and check.old_score is not None:
            score = check.old_score
        basis = "rating" if check.cvss is None else "score"
        return (level, f"its {basis} is high") if score >= settings.score_user else (NONE, f"its {basis} is too low")

    def _way(self, check: Check, port: Port | None, traits: Traits | None) -> str:
        settings = self.settings
        in_service = port is not None and port[0] in PROTOCOLS
        login = _LOGIN_PORTS.get(port[1]) if port else None
        if login and (check.inside or (check.inside is None and login == "smb")):
            in_service = bool(_said(getattr(settings, f"words_{login}"), check.title))
        if (traits and traits.needs_user) or (not in_service and _said(settings.words_client, check.title)):
            return "entry"
        return "service" if in_service and (not traits or traits.remote) else "local"

    def _chance(self, check: Check) -> tuple[float, str]:
        """EPSS is the chance that anyone is attacked within a month. It only shows that an exploit exists."""
        settings = self.settings
        if _said(settings.words_login, check.title):
            return settings.chance_default_login, "it needs no exploit"
        if listed := next((cve for cve in check.cves if cve in self.kev), None):
            return settings.chance_exploited, f"{listed} is in KEV"
        if check.exploited:
            return settings.chance_exploited, "malware or a common tool exploits it"
        if check.exploit:
            return settings.chance_exploit, "an exploit is public"
        epss = max((self.epss[cve] for cve in check.cves if cve in self.epss), default=check.epss)
        if epss and epss >= settings.likely_epss:
            return settings.chance_exploit, f"its EPSS is {epss:.2g}"
        return settings.chance_other, "no exploit is known"


def overridden(verdict: Verdict, row: Row, port: Port | None) -> Verdict:
    """With what the user says of it on the Findings sheet."""
    given: dict[str, Any] = {
        "gives": row.read("gives", functools.partial(_choice, ACCESSES)),
        "way": row.read("way", functools.partial(_choice, WAYS)),
        "probability": row.read("probability", probability),
        "fix_effort": row.read("fix effort", cells.amount),
    }
    if given["way"] == "service" and not (port and port[0] in PROTOCOLS):
        row.fail(f"way: {quote(row.text('way'))} needs a port, and the scan names none. Write local or entry.")
    given = {name: value for name, value in given.items() if value is not None}
    return verdict._replace(**given, why="as you set it") if given else verdict


def _choice(choices: tuple[str, ...], text: str) -> str:
    if text.lower() not in choices:
        raise ValueError(f"is not one of {', '.join(choices)}. Write one of them, or leave it blank")
    return text.lower()


def _said(words: str, *texts: str) -> str | None:
    match = _pattern(words).search(" ".join(texts).replace("-", " ").lower())
    return match[1] if match else None


@functools.cache
def _pattern(words: str) -> re.Pattern[str]:
    choices = "|".join(re.escape(word.replace("-", " ").lower()) for word in cells.items(words)) or "(?!)"
    return re.compile(rf"\b({choices})(?:s|v?\d)?\b")


def _traits(check: Check) -> Traits | None:
    new, old = _metrics(check.vector, old=False), _metrics(check.old_vector, old=True)
    if not (best := new or old):
        return None
    confidentiality, integrity, availability = (best.get(name) or best[f"V{name}"] for name in "CIA")
    return Traits(
        control=integrity in "HC" or "N" not in (confidentiality, integrity, availability),
        whole=old["C"] == old["I"] == "C" if old else None,
        remote=best["AV"] in "NA",
        needs_user=best.get("UI", "N") != "N",
        needs_login=(best.get("PR") or best["Au"]) != "N",
        is_complex=best["AC"] == "H",
    )


@functools.lru_cache(1 << 12)
def _metrics(vector: str, *, old: bool) -> dict[str, str] | None:
    """None for a vector that is absent or broken, which leaves the score to decide."""
    text = vector.upper().replace("AU:", "Au:").removeprefix("CVSS2#").removeprefix("CVSS4#").strip("() ")
    version = CVSS2 if old else CVSS4 if "/VC:" in text else CVSS3
    prefix = "" if old or text.startswith("CVSS:") else "CVSS:4.0/" if version is CVSS4 else "CVSS:3.0/"
    try:
        return version(prefix + text).metrics
    except CVSSError:
        return None
