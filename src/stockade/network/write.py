"""A `Network` as a Stockade file, one entry a line."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from stockade.network.fields import Record
from stockade.network.model import FORMAT_VERSION, INTERNET, Host, Need, Network, NetworkFile, Zone

_BARE = re.compile(r"[A-Za-z][\w./-]*( [\w./-]+)*", re.ASCII)
_RESERVED = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")

Comments = Mapping[tuple[str | int, ...], list[str]]
"""The lines to put above a section, or above an entry of one."""


def network_text(network: Network) -> str:
    """The text of a file that loads as this network."""
    return file_text(_sections(network), {})


def file_text(sections: Mapping[str, Any], comments: Comments) -> str:
    lines: list[str] = []
    for key, section in {"version": FORMAT_VERSION, **sections}.items():
        lines += comments.get((key,), ())
        if not isinstance(section, dict | tuple):
            lines.append(f"{key}: {flow(section)}")
        elif section:
            lines.append(f"{key}:")
            for name, entry in _items(section):
                lines += [*(f"  {comment}" for comment in comments.get((key, name), ())), _line(name, entry)]
    return "\n".join(lines) + "\n"


def network_diff(before: Network, after: Network) -> str:
    """The lines of the file that differ, under the names of their sections."""
    old, new, lines = _sections(before), _sections(after), []
    for key in NetworkFile.file_keys:
        gone, come = (dict(_items(each.get(key, ()))) for each in (old, new))
        if key == "firewall":
            gone, come = ({rule: rule for rule in rules.values()} for rules in (gone, come))
        moved = gone.keys() == come.keys() and key == "hosts"
        names = [
            name
            for name, place in zip(gone | come, [*come, *gone], strict=False)
            if (gone.get(name) is not come.get(name) and gone.get(name) != come.get(name)) or (moved and name != place)
        ]
        lines += [f" {key}:"] * bool(names)
        lines += ["-" + _line(name, gone[name]) for name in names if name in gone]
        later = set(names)
        lines += ["+" + _line(name, entry) for name, entry in come.items() if name in later]
    return "".join(line + "\n" for line in lines)


def _sections(network: Network) -> dict[str, Any]:
    sections = entries(network, NetworkFile)
    if network.zones[INTERNET] == Zone():
        sections["zones"] = {name: zone for name, zone in network.zones.items() if name != INTERNET}
    groups = _whole_groups(network)
    if groups:
        first = {members[0]: name for name, members in groups.items()}
        grouped = {member for members in groups.values() for member in members}
        sections["hosts"] = {
            first.get(name, name): _as_group(network, groups[first[name]]) if name in first else host
            for name, host in network.hosts.items()
            if name in first or name not in grouped
        }
        for key in {"credentials", "needs"}.intersection(sections):
            sections[key] = {name: _shortened(record, groups) for name, record in sections[key].items()}
    return sections


def _whole_groups(network: Network) -> dict[str, tuple[str, ...]]:
    """Those that `count` would make again: numbered from 1, side by side, and alike."""
    names, hosts = list(network.hosts), network.hosts
    places = {name: place for place, name in enumerate(names)} if network.groups else {}
    return {
        group: members
        for group, members in network.groups.items()
        if tuple(names[places[members[0]] :][: len(members)]) == members
        and all(name == f"{group}-{n}" and _alike(hosts[name], hosts[members[0]]) for n, name in enumerate(members, 1))
    }


def _alike(host: Host, first: Host) -> bool:
    """Members of a group may differ in their one address."""
    if len(host.addresses) != len(first.addresses) or len(host.addresses) > 1:
        return False
    return (host.model_copy(update={"addresses": first.addresses}) if host.addresses else host) == first


def _as_group(network: Network, members: tuple[str, ...]) -> Host:
    addresses = tuple(address for name in members for address in network.hosts[name].addresses)
    return network.hosts[members[0]].model_copy(update={"count": len(members), "addresses": addresses})


def _shortened(record: Record, groups: dict[str, tuple[str, ...]]) -> Record:
    """With each run of a group's members replaced by its name."""
    starts, lists = {members[0]: group for group, members in groups.items()}, dict[str, Any]()
    for field in {"opens", "source", "to"}.intersection(type(record).model_fields):
        if isinstance(names := getattr(record, field), tuple):
            short, at = [], 0
            while at < len(names):
                members = groups.get(starts.get(names[at], ""), ())
                whole = bool(members) and names[at : at + len(members)] == members
                short.append(starts[names[at]] if whole else names[at])
                at += len(members) if whole else 1
            lists[field] = tuple(short)
    if isinstance(record, Need) and len(lists["to"]) == 1 < len(record.to):
        lists["redundant"] = bool(record.redundant)  # A lone group would be read as redundant.
    return record.model_copy(update=lists)


def _items(section: Any) -> Iterable[tuple[Any, Any]]:
    return section.items() if isinstance(section, dict) else enumerate(section) if isinstance(section, tuple) else ()


def _line(name: Any, entry: Record) -> str:
    return f"  {flow(name)}: {flow(entry)}" if isinstance(name, str) else f"  - {flow(entry)}"


def entries(record: Record, model: type[Record]) -> dict[str, Any]:
    """The fields that differ from their defaults, by their keys in a file."""
    given = {}
    for name, field in model.model_fields.items():
        value = getattr(record, name)
        if value != (field.get_default(call_default_factory=True) if field.default_factory else field.default):
            alone = field.alias in ("zone", "from") and len(value) == 1 and not {",", ";"} & set(value[0])
            given[field.alias or name] = value[0] if alone else value
    return given


def flow(value: Any) -> str:
    """A value as YAML on one line."""
    if isinstance(value, Record):
        return "{" + ", ".join(f"{key}: {flow(item)}" for key, item in entries(value, type(value)).items()) + "}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, str) and _BARE.fullmatch(value) and value.lower() not in _RESERVED:
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))
