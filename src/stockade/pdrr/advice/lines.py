"""Sense: one line of the stream, native or Suricata EVE, as an event on the network."""

import ipaddress
import json
import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

from stockade.core.errors import InputError, quote
from stockade.network.model import INTERNET, Network
from stockade.sims.contest import tables as t

MAX_LINE_BYTES = 1 << 20
FOUND = {"nothing": 0, "none": 0, "clean": 0, "user": 1, "root": 2}

_LATEST = 253_402_214_400  # the last day of the year 9999
_MILLISECONDS = 10**11  # As seconds, this is in the year 5138.
_CVE = re.compile(r"CVE[-_ ](\d{4})[-_](\d{4,7})", re.IGNORECASE)
# By words of Suricata's category and signature. The first that fits decides, and anything else is an exploit.
_EVE_KINDS = (
    (t.LOCAL_ALERT, re.compile(r"trojan|malware|command and control|\bc2\b|\bcnc\b|mining|unwanted program")),
    (t.LOGIN_ALERT, re.compile(r"login|username|brute|credential theft")),
    (t.SCAN_ALERT, re.compile(r"\bscan|information leak")),
    (t.ENTRY_ALERT, re.compile(r"phish|social engineering")),
)


class Event(NamedTuple):
    what: str  # alert, done, declined, or time for a line that only moves the clock
    time: float | None  # seconds since 1970
    host: int = t.NOBODY
    source: int = t.NOBODY
    kind: int = t.NOBODY  # of alert or of order
    weakness: str | None = None
    service: str | None = None
    found: int | None = None  # the access that an analysis found
    number: int | None = None  # of the recommendation that a report answers


class LineReader:
    def __init__(self, network: Network) -> None:
        self.exact = {name: number for number, name in enumerate(network.hosts)}
        self.weaknesses = {name.casefold(): name for name in network.weaknesses}
        self.by_cve: dict[str, list[str]] = {}
        for name, weakness in network.weaknesses.items():
            for cve in weakness.cves:
                self.by_cve.setdefault(cve.upper(), []).append(name)
        self.hosts, self.aliases = list(network.hosts.values()), dict[str, int | None]()
        for number, (name, host) in enumerate(network.hosts.items()):
            for alias in map(_plain, (name, *host.addresses)):
                self.aliases[alias] = number if self.aliases.get(alias, number) == number else None

    def read(self, line: str | bytes) -> Event | None:
        """None for an EVE record that is not an alert. Raises `InputError` for a line that cannot be used."""
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"The line is longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"The line is not JSON: {getattr(error, 'msg', 'it is not UTF-8, or nests too deeply')}."
            ) from None
        if not isinstance(record, dict):
            raise InputError('The line must be one JSON object, such as {"host": "web", "kind": "scan"}.')
        fields = {key.strip().lower(): value for key, value in record.items() if value is not None and value != ""}
        time = _time(fields.get("time", fields.get("timestamp")))
        if "event_type" in fields:
            return self._eve(fields, time) if fields["event_type"] == "alert" else None
        for what in ("done", "declined"):
            if what in fields:
                return self._report(what, fields, time)
        if time is not None and len(fields) == 1:
            return Event("time", time)
        host, source = self._host(fields), self._source(fields.get("source"))
        kind = _choice("kind", fields.get("kind", "local" if "source" not in fields else "exploit"), t.ALERTS)
        return Event("alert", time, host, source, kind, self._weakness(fields, host), _text(fields.get("service")))

    def _report(self, what: str, fields: dict[str, Any], time: float | None) -> Event:
        found = list(FOUND.values())[_choice("found", fields["found"], tuple(FOUND))] if "found" in fields else None
        source, weakness = self._source(fields.get("source")), self._named(fields.get("weakness"))
        if type(fields[what]) is int or (isinstance(fields[what], str) and re.fullmatch("[0-9]{1,18}", fields[what])):
            return Event(what, time, source=source, weakness=weakness, found=found, number=int(fields[what]))
        kind = _choice(what, "analyse" if _text(fields[what]) == "analyze" else fields[what], t.ORDERS[: t.WARN])
        return Event(what, time, self._host(fields), source, kind, weakness, found=found)

    def _eve(self, fields: dict[str, Any], time: float | None) -> Event:
        if not isinstance(alert := fields.get("alert"), dict):
            raise InputError("An EVE alert needs an `alert` object.")
        target, source = (self._find(fields.get(key)) for key in ("dest_ip", "src_ip"))
        if isinstance(named := alert.get("target"), dict) and named.get("ip") == fields.get("src_ip"):
            target, source = source, target  # The rule matched the victim's reply.
        if target is None and source is None:
            ends = " nor ".join(quote(fields.get(key)) for key in ("src_ip", "dest_ip"))
            raise InputError(f"Neither {ends} is a known host. List each host's `addresses` in the network file.")
        words = f"{alert.get('category')} {alert.get('signature')}".lower()
        kind = next((kind for kind, pattern in _EVE_KINDS if pattern.search(words)), t.EXPLOIT_ALERT)
        if target is None or kind == t.LOCAL_ALERT:  # A host of ours is calling out.
            return Event("alert", time, (target if source is None else source) or 0, kind=t.LOCAL_ALERT)
        weakness = self._by_cve(f"{alert.get('signature')} {alert.get('metadata')}", target)
        origin = t.NOBODY if source is None else source
        return Event("alert", time, target, origin, kind, weakness, _text(fields.get("app_proto")))

    def _host(self, fields: dict[str, Any]) -> int:
        if "host" not in fields:
            raise InputError("The line names no `host`.")
        if (host := self._find(fields["host"])) is None:
            raise InputError(f"There is no host with the name or address {quote(fields['host'])}.")
        return host

    def _source(self, typed: Any) -> int:
        """An address that is not ours is outside. A name that is not ours is a mistake."""
        if typed is None or (source := self._find(typed)) is not None:
            return t.NOBODY if typed is None else source or 0
        if _text(typed) == INTERNET or _address(str(typed)):
            return t.NOBODY
        raise InputError(f"The source {quote(typed)} is no known host, address or `internet`.")

    def _find(self, typed: Any) -> int | None:
        if not isinstance(typed, str | int):
            return None
        if (host := self.exact.get(str(typed), self.aliases.get(str(typed)))) is not None:
            return host
        if (alias := _plain(str(typed))) in self.aliases and self.aliases[alias] is None:
            raise InputError(f"{quote(typed)} could be several hosts. Give each its own name or address.")
        return self.aliases.get(alias)

    def _weakness(self, fields: dict[str, Any], host: int) -> str | None:
        typed = _text(fields.get("weakness", fields.get("cve")))
        return typed and (self.weaknesses.get(typed) or self._by_cve(typed, host) or typed)

    def _named(self, typed: Any) -> str | None:
        return self.weaknesses.get(_text(typed) or "", _text(typed))

    def _by_cve(self, text: str, host: int) -> str | None:
        named = (name for year, number in _CVE.findall(text) for name in self.by_cve.get(f"CVE-{year}-{number}", ()))
        return next((name for name in named if name in self.hosts[host].weaknesses), None)


def _text(value: Any) -> str | None:
    return None if value is None else str(value).strip().casefold()


def _address(text: str) -> str | None:
    try:
        return str(ipaddress.ip_address(text.strip()))
    except ValueError:
        return None


def _plain(name: str) -> str:
    """Suricata writes an IPv6 address in full."""
    return (":" in name and _address(name)) or name.strip().casefold()


def _choice(key: str, typed: Any, names: tuple[str, ...]) -> int:
    if (name := _text(typed)) not in names:
        raise InputError(f"`{key}` cannot be {quote(typed)}. Choose from: {', '.join(names)}.")
    return names.index(name)


def _time(typed: Any) -> float | None:
    if typed is None:
        return None
    try:
        if isinstance(typed, str) and not re.fullmatch(r"\s*\d{9,}(\.\d+)?\s*|\s*\d{1,7}(\.\d+)?\s*", typed):
            moment = datetime.fromisoformat(typed.strip().upper())
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        else:
            seconds = float(typed) / (1000 if float(typed) >= _MILLISECONDS else 1)
    except (ValueError, TypeError, OverflowError):
        seconds = -1
    if isinstance(typed, bool) or not 0 <= seconds <= _LATEST:
        raise InputError(f"The time {quote(typed)} must be like 2027-01-31T09:30:00Z, or seconds since 1970.")
    return seconds
