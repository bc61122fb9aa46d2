"""Which format a file is in, by its content, and the tables that scanners and feeds write."""

import json
import re
from pathlib import Path

from stockade.core.errors import InputError, listing, quote
from stockade.core.files import read_limited, read_start
from stockade.network.fields import probability
from stockade.network.importing import cells, layouts
from stockade.network.importing.evidence import Check, Row, Source, cves_in, one_line
from stockade.network.importing.tables import Table, csv_table, sheets
from stockade.network.importing.xml_scans import read_xml

MAX_JSON = 64 << 20
MAX_ROWS = 500_000  # of a table that describes the network

_KNOWN = (
    "Import reads Nmap XML, .nessus, Tenable CSV, OpenVAS XML and CSV, EPSS, CISA KEV, and CSV or XLSX tables whose "
    "header has, say, Host and IP address; Zone and Range; From, To and Port; or Account and Opens."
)
_OF_HOST = {"host", "alias", "mac", "system", "protocol", "port", "state"}
_OTHER_FORMATS = {
    b"\x1f\x8b": "is compressed with gzip. Unpack it first.",
    b"\xd0\xcf\x11\xe0": "is an old or an encrypted Office file. Save it as XLSX, with no password.",
    b"%PDF": "is a PDF. Export the scan as XML or CSV.",
    b"# Nmap": "is Nmap's text output. Import reads the XML that `nmap -oX` writes.",
}


def read_file(path: Path) -> list[Source]:
    start = read_start(path, 4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    if not start:
        raise InputError("is empty. Export it again.", file=str(path))
    for sign, cause in _OTHER_FORMATS.items():
        if start.startswith(sign):
            raise InputError(cause, file=str(path))
    if start.startswith((b"<", b"\xff\xfe<", b"\xfe\xff\0<")):
        return [read_xml(path)]
    if start.startswith(b"{"):
        return [_kev_json(path)]
    if start.startswith(b"PK\x03\x04"):
        found = [
            _source(table) if table else Source(f"{path}, sheet {name}", "Unknown", "unknown")
            for name, table in sheets(path)
        ]
        if any(source.kind != "unknown" for source in found):
            return found
    elif table := csv_table(path):
        return [_source(table)]
    raise InputError(f"is in an unknown format: no row near its top is a known header. {_KNOWN}", file=str(path))


def _source(table: Table) -> Source:
    layout = table.layout
    source = Source(table.file, layout.title, layout.kind)
    if layout.kind == "scan":
        _scan(table, source)
        return source
    for row in table:
        source.records += 1
        if layout in (layouts.KEV, layouts.EPSS):
            source.cves[row.need("cve", _cve)] = 1.0 if layout is layouts.KEV else row.need("epss", probability)
        elif source.records > MAX_ROWS:
            row.fail(f"the table has more than {MAX_ROWS:,} rows, which is the limit.")
        else:
            source.rows.append(row)
    if source.rows and table.unused:
        source.skipped[f"columns ({listing(one_line(table.header[at], 30) for at in table.unused)})"] = len(
            table.unused
        )
    return source


def _cve(text: str) -> str:
    if cves_in([text]) != (text.upper(),):
        raise ValueError("is not the name of a CVE. Write it like CVE-2024-4577")
    return text.upper()


def _kev_json(path: Path) -> Source:
    try:
        document = json.loads(read_limited(path, MAX_JSON))
        cves = [_cve(entry["cveID"]) for entry in document["vulnerabilities"]]
    except json.JSONDecodeError as error:
        cut = error.pos >= len(error.doc.rstrip()) - 5 or error.msg.startswith("Unterminated")
        cause = "is truncated: it ends in the middle of its JSON" if cut else f"is not valid JSON: {error.msg}"
        raise InputError(f"{cause}. Download it again.", file=str(path), line=error.lineno) from None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"is JSON of an unknown format, and not CISA's KEV. {_KNOWN}", file=str(path)) from None
    return Source(str(path), layouts.KEV.title, "kev", len(cves), cves=dict.fromkeys(cves, 1.0))


def _scan(table: Table, source: Source) -> None:
    scanner = "OpenVAS test" if table.layout is layouts.OPENVAS else "Nessus plugin"
    seen: dict[tuple[tuple[str, str], ...], Check] = {}
    for row in table:
        if row.text("state").lower() in ("fixed", "mitigated"):
            source.skip("findings that are marked as fixed")
            continue
        if not row.cells.keys() & {"host", "port", "rating", "cvss", "cvss2"}:
            source.skip("rows that hold no finding")
            continue
        if not (label := one_line(row.text("host").partition(",")[0])):
            row.fail(f"the finding {quote(row.text('title'))} names no host. Fill it in, or export the scan again.")
        host = source.host(label.lower())
        host.known_as(*cells.items(row.text("host")), *cells.items(row.text("alias")))
        host.has_macs(row.text("mac"))
        host.system = host.system or one_line(row.text("system"))
        signature = tuple(cell for cell in row.cells.items() if cell[0] not in _OF_HOST)
        if signature not in seen:
            source.learn(seen.setdefault(signature, _check(scanner, row)))
        source.add(host, seen[signature], cells.port(row.text("protocol"), row.read("port", cells.port_number)))


def _check_id(text: str) -> str:
    """A spreadsheet may write plugin 42873 as 42,873 or 42873.0."""
    number = re.fullmatch(r"(\d{1,3}[., ]\d{3}|\d+)(?:[.,]00?)?", text)
    return re.sub(r"\D", "", number[1]) if number else one_line(text)


def _check(scanner: str, row: Row) -> Check:
    rating = cells.rating(row.text("rating"))
    score, old_score = (row.read(column, lambda text: cells.cvss_score(text, rating)) for column in ("cvss", "cvss2"))
    # Once its point is lost, as in 3833, an EPSS cannot be told from one ten times as small.
    epss = row.read("epss", probability) if re.match(r"0[.,]\d", row.text("epss")) else None
    return Check(
        scanner,
        row.need("id", _check_id),
        one_line(row.text("title")),
        one_line(row.text("synopsis"), 300),
        rating if "rating" in row.cells else cells.rating_of(score or old_score),
        score,
        old_score,
        one_line(row.text("vector")),
        one_line(row.text("vector2")),
        cves_in([row.text("cves")]),
        cells.found_inside(row.text("type"), row.text("family")),
        cells.is_set(row.text("exploit")),
        any(map(cells.is_set, cells.items(row.text("exploited"))))
        or "tools" in row.cells
        or "CISA-KNOWN-EXPLOITED" in row.text("references").upper(),
        epss or 0.0,
    )
