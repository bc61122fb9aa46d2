"""What the readers take from files. It holds no plugin output, and no column that has no use."""

import contextlib
import functools
import ipaddress
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, NoReturn, TypeVar

from stockade.core.errors import InputError, quote
from stockade.network.model import MAX_HOSTS

Value = TypeVar("Value")
Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Port = tuple[str, int]  # a protocol and a number

_CVE = re.compile(r"CVE-\d{4}-\d{4,}", re.IGNORECASE | re.ASCII)
_PADDED = re.compile(r"\b0+(?=\d)")
_LONGEST_NAME = 150


class Row(NamedTuple):
    """A row of a table: its cells that are not blank, by Stockade's names for the columns."""

    file: str
    line: int | None
    cells: dict[str, str]

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def read(self, column: str, parse: Callable[[str], Value]) -> Value | None:
        """`parse` raises a `ValueError` that gives the cause and the remedy."""
        try:
            return parse(self.cells[column]) if column in self.cells else None
        except ValueError as error:
            self.fail(f"{column}: {quote(self.cells[column])} {error}.")

    def need(self, column: str, parse: Callable[[str], Value]) -> Value:
        if (value := self.read(column, parse)) is None:
            self.fail(f"{column}: is blank. Fill it in, or delete the row.")
        return value

    def fail(self, cause: str) -> NoReturn:
        raise InputError(cause, file=self.file, line=self.line)


@dataclass(slots=True)
class Check:
    """What a scanner says of one kind of finding, on whatever host."""

    scanner: str
    id: str
    title: str
    synopsis: str = ""
    rating: int = 0  # from 0 for information to 4 for critical
    score: float | None = None  # CVSS 3 or later, where the file tells the versions apart
    old_score: float | None = None
    vector: str = ""
    old_vector: str = ""
    cves: tuple[str, ...] = ()
    inside: bool | None = None  # whether the scanner logged in to find it
    exploit: bool = False  # One is public.
    exploited: bool = False  # in the wild, or by a common attack tool
    epss: float = 0

    @property
    def cvss(self) -> float | None:
        return self.old_score if self.score is None else self.score

    def absorb(self, other: "Check") -> None:
        """Exports repeat a check, often with one CVE a row."""
        self.cves = tuple(sorted({*self.cves, *other.cves}))
        for name in ("rating", "score", "old_score", "exploit", "exploited", "epss"):
            if (getattr(other, name) or 0) > (getattr(self, name) or 0):
                setattr(self, name, getattr(other, name))


@dataclass(slots=True)
class Sighting:
    """One host, as one file knows it."""

    addresses: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    macs: list[str] = field(default_factory=list)
    system: str = ""
    ports: set[Port] = field(default_factory=set)
    findings: set[tuple[str, Port | None]] = field(default_factory=set)  # by the key of the check

    def known_as(self, *labels: str | None) -> None:
        for label in filter(None, labels):
            address, name = address_in(label), one_line(label.rpartition("\\")[2]).rstrip(".")
            known, new = (self.addresses, str(address)) if address else (self.names, name)
            if new and new not in known:
                known.append(new)

    def has_macs(self, text: str) -> None:
        self.macs = sorted({*self.macs, *re.findall(r"(?:[0-9a-f]{2}:){5}[0-9a-f]{2}", text.lower())})


@dataclass
class Source:
    """A file, or a sheet of one. Which fields it fills depends on its `kind`."""

    file: str
    format: str
    kind: str  # scan, kev, epss, or the name of a layout
    records: int = 0  # results, or rows
    above_info: int = 0
    hosts: dict[str, Sighting] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)
    cves: dict[str, float] = field(default_factory=dict)  # with their EPSS, or with 1 in the KEV catalogue
    rows: list[Row] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)  # how many, by what they are

    @property
    def name(self) -> str:
        return Path(self.file).name

    def host(self, key: str) -> Sighting:
        if key not in self.hosts:
            if len(self.hosts) == MAX_HOSTS:
                raise InputError(f"names more than {MAX_HOSTS:,} hosts, which is the limit. Split it.", file=self.file)
            self.hosts[key] = Sighting()
        return self.hosts[key]

    def learn(self, check: Check) -> Check:
        if (known := self.checks.setdefault(check.id, check)) is not check:
            known.absorb(check)
        return known

    def add(self, host: Sighting, check: Check, port: Port | None, results: int = 1) -> None:
        self.records += results
        self.above_info += results * bool(check.rating)
        if port:
            host.ports.add(port)
        if check.rating or check.cves or check.inside:
            host.findings.add(_shared(check.id, port))

    def skip(self, what: str) -> None:
        self.skipped[what] = self.skipped.get(what, 0) + 1


@dataclass
class Log:
    """What import tells the user. `assumed` also goes into the network file, and so to the top of the report."""

    merged: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def rows_of(sources: Iterable[Source], kind: str) -> list[Row]:
    return [row for source in sources if source.kind == kind for row in source.rows]


@functools.lru_cache(1 << 16)
def _shared(check: str, port: Port | None) -> tuple[str, Port | None]:
    """One tuple for all the hosts that have a finding."""
    return check, port


@functools.lru_cache(1 << 10)
def address_in(text: str) -> Address | None:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(_PADDED.sub("", text.strip().partition("%")[0]))
    return None


def evened(text: str) -> str:
    """With single spaces, and one spelling of each accent and letter, so that the same name matches itself."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def one_line(text: str | None, most: int = _LONGEST_NAME) -> str:
    words = evened(text or "")[:most]
    return (words if words.isprintable() else "".join(filter(str.isprintable, words))).strip()


def cves_in(texts: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted({cve.upper() for text in texts for cve in _CVE.findall(text or "")}))
