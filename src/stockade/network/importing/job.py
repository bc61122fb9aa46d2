"""`stockade import` as a whole job: read, merge, apply the user's edits, and only then write."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stockade.core.errors import InputError, listing
from stockade.core.files import read_limited, write_together
from stockade.core.progress import Progress, silent
from stockade.network.importing.build import build
from stockade.network.importing.edits import with_edits
from stockade.network.importing.evidence import Log, Source, one_line
from stockade.network.importing.hosts import Asset
from stockade.network.importing.memory import Memory
from stockade.network.importing.reading import read_file
from stockade.network.importing.workbook import Workbook
from stockade.network.model import INTERNET, NetworkFile
from stockade.network.write import entries, file_text
from stockade.network.yaml_tree import MAX_BYTES

File = str | os.PathLike[str]


@dataclass(frozen=True)
class FileRead:
    file: str
    format: str
    records: int  # results, or rows
    hosts: int


@dataclass(frozen=True)
class Imported:
    """The counts are of the files and the workbook, before any edits of the network file."""

    file: str
    workbook: str
    hosts: int
    open_ports: int
    findings: int  # every result of every scan
    findings_above_info: int
    cves: int  # distinct
    cves_in_kev: int
    attack_steps: int  # weaknesses, counted once for each host that has them
    zones: int
    targets: int
    files: list[FileRead]
    merged: list[str]
    skipped: list[str]
    assumed: list[str]
    kept: list[str]


def import_network(
    files: File | Sequence[File], out: File, *, force: bool = False, progress: Progress = silent
) -> Imported:
    """Write a network file and its workbook from scans and tables. Edits of either outlast the next import."""
    out, log = Path(out), Log()
    book_path, memory_path = (out.parent / f"{out.stem}{ending}" for ending in ("-workbook.xlsx", "-import.json"))
    paths = _inputs(files, out, book_path, memory_path)
    memory = Memory.read(memory_path)
    current = read_limited(out, MAX_BYTES) if out.exists() else b""
    if current and not memory.network and not force:
        cause = f"exists, but not {memory_path.name}, by which import tells your edits from its own work."
        raise InputError(f"{cause} Choose another name, or add --force to replace it.", file=str(out))
    workbook, given = Workbook(book_path, memory.drafts), list[Source]()
    for path in paths:
        progress(f"Reading {path.name}", 0, 1)
        given += read_file(path)
    for source in given:
        log.skipped += [f"{source.file}: {what}: {number:,}." for what, number in source.skipped.items()]
        log.skipped += [f"{source.file}: no row near its top is a known header."] * (source.kind == "unknown")
    given = [source for source in given if source.kind != "unknown"]
    sources = memory.with_earlier(given, log) if current or not given else given

    progress("Building the network", 0, 1)
    assets, network = build(one_line(out.stem), sources, workbook, former := set(memory.names), log)
    _note_changes(memory, workbook, log)
    text = fresh = file_text(entries(network, NetworkFile), {})
    if current and not force and current != memory.network.encode():
        text, fresh, places = with_edits(memory.network, current, network, str(out))
        log.kept += [f"Your edits of {out.name}: {listing(places, 6)}."] * bool(places)
    result = _result(out, book_path, sources, assets, network, log)
    if len(text) > MAX_BYTES:
        raise InputError(f"would be larger than the limit of {MAX_BYTES >> 20} MB. Import fewer hosts.", file=str(out))
    del assets, network, memory  # A large workbook needs the room.

    progress("Writing the workbook", 0, 1)
    remembered = Memory(1, sources, workbook.drafts, fresh, sorted(former)).content()
    book = {book_path: content} if (content := workbook.content()) else {}  # first: a spreadsheet may hold it open
    write_together({**book, out: text, memory_path: remembered})
    return result


def _inputs(files: File | Sequence[File], out: Path, book: Path, memory: Path) -> list[Path]:
    """Each file once. The workbook beside `out` is always read, so naming it changes nothing."""
    given = [files] if isinstance(files, str | os.PathLike) else files
    paths = {os.path.realpath(each): Path(each) for each in given}
    if os.path.realpath(out) in paths:
        raise InputError("is an input, and would be replaced. Choose another --out.", file=str(out))
    if out.suffix.lower() in (".xlsx", ".csv", ".xml", ".nessus"):
        raise InputError("cannot be the network file. Give --out a name such as network.yaml.", file=str(out))
    return [path for real, path in paths.items() if real not in map(os.path.realpath, (book, memory))]


def _note_changes(memory: Memory, workbook: Workbook, log: Log) -> None:
    if workbook.edits:
        log.kept.append(f"Your edits of {workbook.path.name}, in this many rows: {workbook.edits:,}.")
    now = {row["found as"] for row in workbook.drafts["hosts"]}
    if gone := [row["host"] for row in memory.drafts.get("hosts", ()) if row["found as"] not in now]:
        log.skipped.append(f"Hosts that no file names any more: {listing(gone)}.")


def _result(
    out: Path, book: Path, sources: list[Source], assets: list[Asset], network: NetworkFile, log: Log
) -> Imported:
    scans = [source for source in sources if source.kind == "scan"]
    cves = {cve for source in scans for check in source.checks.values() for cve in check.cves}
    return Imported(
        file=str(out),
        workbook=str(book),
        hosts=len(assets),
        open_ports=sum(len(asset.ports) for asset in assets),
        findings=sum(source.records for source in scans),
        findings_above_info=sum(source.above_info for source in scans),
        cves=len(cves),
        cves_in_kev=len({cve for source in sources if source.kind == "kev" for cve in cves & source.cves.keys()}),
        attack_steps=sum(len(host.weaknesses) for host in network.hosts.values()),
        zones=len({zone for asset in assets for zone in asset.zones} - {INTERNET}),
        targets=sum(host.is_target for host in network.hosts.values()),
        files=[FileRead(each.file, each.format, each.records, len(each.hosts)) for each in sources],
        **vars(log),
    )
