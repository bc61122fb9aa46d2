"""Which records, in which files, are the same host."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from stockade.core.errors import listing
from stockade.network.importing import cells
from stockade.network.importing.evidence import Log, Row, Sighting, Source, address_in, one_line

_ABSENT = {"offline", "planned", "staged", "failed", "inventory", "retired", "disposed", "inactive", "reserved"}
_ABSENT |= {"deprecated", "decommissioned", "container"}
_OF_FITTINGS = {"status", "note", "system"}  # all that NetBox says of a patch panel, say
_ANYONES = {"localhost", "unknown", "00:00:00:00:00:00"}


@dataclass(slots=True)
class Machine:
    """All that the files say of one host."""

    seen: list[tuple[Source, Sighting]] = field(default_factory=list)  # tables first
    rows: list[Row] = field(default_factory=list)
    key: str = ""  # what the workbook knows it by, from month to month

    @property
    def addresses(self) -> list[str]:
        return list(dict.fromkeys(address for _, each in self.seen for address in each.addresses))

    @property
    def names(self) -> list[str]:
        names = (name for _, each in self.seen for name in each.names)
        return list(dict.fromkeys(name for name in names if _short(name).lower() not in _ANYONES))


def in_use(rows: Iterable[Row], log: Log) -> list[Row]:
    """Without what an inventory marks as planned, retired and so on."""
    kept, absent = [], Counter[tuple[str, str]]()
    for row in rows:
        if (status := row.text("status").lower()) in _ABSENT:
            absent[row.file, status] += 1
        elif row.cells.keys() <= _OF_FITTINGS:
            absent[row.file, "in use, but with no name or address"] += 1
        elif row.text("host").lower() in ("total", "sum") and "addresses" not in row.cells:
            absent[row.file, "a total"] += 1
        else:
            kept.append(row)
    log.skipped += [f"{file}: rows marked as {status}: {number:,}." for (file, status), number in absent.items()]
    return kept


def machines(sources: Sequence[Source], earlier: Iterable[dict[str, str]], log: Log) -> list[Machine]:
    """`earlier` holds the rows that the last import drafted, whose keys are used again."""
    files = [list(_listed(source, log)) for source in sources if source.kind == "hosts"]
    files += [[Machine([(source, each)]) for each in source.hosts.values()] for source in sources if source.hosts]
    found = _joined(files, log)
    _give_keys(found, earlier)
    several = [each.key for each in found if len(each.seen) > 1]
    if several:
        log.merged.append(f"Hosts that several records describe, matched by address or name: {listing(several)}.")
    if linked := [f"{each.key} ({listing(each.addresses, 4)})" for each in found if len(each.addresses) > 1]:
        log.merged.append(f"Hosts with several addresses: {listing(linked, 6)}.")
    if odd := [name for each in found for name in each.names if name.replace(".", "").isdigit() and "." in name]:
        log.skipped.append(f"Addresses that are not valid, and so are taken as names: {listing(odd)}.")
    return found


def _listed(source: Source, log: Log) -> Iterator[Machine]:
    """Rows with the same name are the interfaces of one host."""
    found: dict[str, Machine] = {}
    for row in in_use(source.rows, log):
        addresses = row.read("addresses", cells.addresses) or []
        if not (name := one_line(row.text("host") or row.text("alias").partition(",")[0]) or "".join(addresses[:1])):
            row.fail("the row has neither a host's name nor an address. Fill one in, or delete the row.")
        machine = found.setdefault(name.lower(), Machine([(source, Sighting())]))
        machine.rows.append(row)
        machine.seen[0][1].known_as(name, *addresses, *cells.items(row.text("alias")), row.text("found as"))
    return iter(found.values())


def _joined(files: list[list[Machine]], log: Log) -> list[Machine]:
    """An address always joins records. A name or a MAC does only if no file gives it to two hosts."""
    records = [each for file in files for each in file]
    holders: dict[tuple[str, str], list[int]] = defaultdict(list)
    for number, record in enumerate(records):
        sighting, names = record.seen[0][1], [name.lower() for name in record.names]
        labels = {"address": sighting.addresses, "name": names, "short": map(_short, names), "mac": sighting.macs}
        for kind, values in labels.items():
            for value in dict.fromkeys(values):
                holders[kind, value] += [number] * (value not in _ANYONES)
    leaders, clashes = list(range(len(records))), []

    def leader(number: int) -> int:
        while leaders[number] != number:
            number = leaders[number] = leaders[leaders[number]]
        return number

    origins = [id(record.seen[0][0]) for record in records]
    domains = [{name.lower() for name in record.names if _short(name) != name} for record in records]
    for (kind, value), numbers in sorted(holders.items(), key=lambda each: each[0][0] != "address"):
        shared = len({origins[number] for number in numbers}) < len(numbers)
        apart = kind == "short" and sum(bool(domains[number]) for number in numbers) > 1
        for number in numbers[1:] if kind == "address" or not (shared or apart) else ():
            first, second = sorted((leader(numbers[0]), leader(number)))
            tables = [
                {id(source) for source, _ in records[at].seen if source.kind == "hosts"} for at in (first, second)
            ]
            if first != second and tables[0] & tables[1]:
                clashes.append(value)
            elif first != second:
                leaders[second] = first
                records[first].seen += records[second].seen
                records[first].rows += records[second].rows
    if clashes:
        log.merged.append(f"A table gives these to several hosts, so findings go to the first: {listing(clashes)}.")
    return [record for number, record in enumerate(records) if leaders[number] == number]


def _give_keys(found: list[Machine], earlier: Iterable[dict[str, str]]) -> None:
    """A host keeps its key when it gains a name, or moves to another address."""
    old = {row["found as"].lower(): row for row in earlier}
    shorts = Counter(short for each in found for short in {_short(name).lower() for name in each.names})
    taken: set[str] = set()

    def claim(machine: Machine, keys: Iterable[str]) -> None:
        if not machine.key and (key := next((each for each in keys if each.lower() not in taken), None)):
            machine.key = key
            taken.add(key.lower())

    def names(machine: Machine) -> list[str]:
        own = machine.names
        short = [_short(name) for name in own if shorts[_short(name).lower()] == 1]
        return [*own[:1] * bool(machine.rows), *short, *own]

    by_address = {address: row["found as"] for row in old.values() for address in cells.items(row.get("addresses", ""))}
    for machine in found:  # Of two hosts with one name, the one that has not moved keeps it.
        same = (by_address.get(address, "") for address in machine.addresses)
        claim(machine, (key for key in same if key.lower() in map(str.lower, names(machine))))
    for machine in found:
        claim(machine, (old[name.lower()]["found as"] for name in names(machine) if name.lower() in old))
    for machine in found:
        same = (by_address[address] for address in machine.addresses if address in by_address)
        claim(machine, (key for key in same if address_in(key) or not machine.names))
    for number, machine in enumerate(found, 1):
        claim(machine, [*names(machine), *machine.addresses, f"host-{number}", f"host-{number}-{len(found)}"])


def first_name(machine: Machine) -> str:
    """The name that a host has until the user gives it another."""
    return machine.names[0] if machine.rows and machine.names else machine.key


def _short(name: str) -> str:
    first = name.partition(".")[0]
    return name if first.isdigit() or not first else first
