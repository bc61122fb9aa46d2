"""Reading changes, and checking their names against the network that they are for."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from stockade.core.errors import quote, suggest
from stockade.core.files import read_limited
from stockade.network import changes as c
from stockade.network.fields import Directory, as_list, validate
from stockade.network.load import Source, load_network
from stockade.network.model import ANY_SERVICE, INTERNET, Network
from stockade.network.reach import services_of
from stockade.network.resolve import check_version, resolve_host
from stockade.network.write import flow
from stockade.network.yaml_tree import MAX_BYTES, Document, Location, parse_yaml, plain_key

CHANGES_VERSION = 1
MAX_CHANGES = 10_000
_ALL_BY_DEFAULT = ("hosts", "services", "weaknesses", "zones")

ChangeSource = str | os.PathLike[str] | Sequence[c.Change | Mapping[str, Any]]


def load_changes(source: ChangeSource, network: Network, *, in_turn: bool = True) -> list[c.Change]:
    """From a file, or from a list of changes or their entries.

    With `in_turn`, each is checked against the network as those before it leave it. Otherwise they are alternatives.
    """
    if isinstance(source, str | os.PathLike):
        document = parse_yaml(read_limited(Path(source), MAX_BYTES), str(source))
    else:
        document = Document("changes", [each.entry() if isinstance(each, c.Change) else each for each in source])
    entries, at = _list_of_changes(document)
    changes = []
    for position in range(len(entries)):
        change = _checked(_read(document, entries[position], (*at, position)), network, document, (*at, position))
        changed = change.apply(network)
        if not changed.hosts:
            document.fail((*at, position), "would leave no host.")
        if _is_same(network, changed) and not isinstance(change, c.ShuffleAddresses):
            document.fail(
                (*at, position), f"{quote(change)} changes nothing in {network.name}. Correct it, or leave it out."
            )
        changes.append(change)
        network = changed if in_turn else network
    return changes


def apply_changes(network: Source, changes: ChangeSource) -> Network:
    """The network after each of the changes in turn."""
    network = load_network(network)
    return c.apply_all(network, load_changes(changes, network))


def changes_text(changes: Iterable[Mapping[str, Any]]) -> str:
    """A file of these entries."""
    return f"version: {CHANGES_VERSION}\nchanges:\n" + "".join(f"  - {flow(entry)}\n" for entry in changes)


def _list_of_changes(document: Document) -> tuple[list[Any], Location]:
    entries, at = document.root, list[str]()
    if isinstance(entries, dict):
        check_version(document, CHANGES_VERSION)
        for key in entries:
            if plain_key(key) not in ("version", "changes"):
                document.fail([key], f"unknown key {quote(key)}. List the changes under `changes:`.")
        at = [key for key in entries if plain_key(key) == "changes"]
        entries = (entries[at[0]] or []) if len(at) == 1 else None
    if not isinstance(entries, list):
        document.fail(at, "must hold one list under `changes:`, with entries such as {change: fix, weakness: NAME}.")
    if len(entries) > MAX_CHANGES:
        document.fail(at, f"holds more than {MAX_CHANGES:,} changes, which is the limit.")
    return entries, at


def _read(document: Document, entry: Any, at: Location) -> c.Change:
    keys = [key for key in entry if plain_key(key) == "change"] if isinstance(entry, dict) else []
    if len(keys) != 1:
        document.fail(at, f"needs one `change:`, with its kind. {suggest('', c.KINDS)}")
    kind = plain_key(str(entry[keys[0]])).replace("_", "-")
    if kind not in c.KINDS:
        document.fail((*at, keys[0]), f"there is no change {quote(entry[keys[0]])}. {suggest(kind, c.KINDS)}")
    for key in entry:
        # A blank list would widen the change to everything.
        if _spelling(key, _ALL_BY_DEFAULT) in _ALL_BY_DEFAULT and _is_blank(entry[key]):
            document.fail((*at, key), "is blank. Give at least one name.")
    fields = c.KINDS[kind].file_keys
    spelt = {_spelling(key, fields): value for key, value in entry.items() if key != keys[0]}
    if len(spelt) < len(entry) - 1:
        document.fail(at, "gives a key twice, in two spellings. Keep one.")
    return validate(c.KINDS[kind], document, at, spelt)


def _is_blank(value: Any) -> bool:
    return not any(as_list(value)) if isinstance(value, str | list | tuple) else value is None


def _spelling(key: str, fields: tuple[str, ...]) -> str:
    """`host` for `hosts`, and so on."""
    plain = plain_key(key)
    return next((each for each in (plain, plain + "s", plain + "es") if each in fields), key)


def _checked(change: c.Change, network: Network, document: Document, at: Location) -> c.Change:
    zones = Directory(document, "zone", network.zones)
    weaknesses = Directory(document, "weakness", network.weaknesses)
    services = Directory(document, "service", [*services_of(network), ANY_SERVICE])
    hosts = Directory(document, "host", [*network.groups, *network.hosts])
    directories = dict.fromkeys(("source", "to", "zone", "zones"), zones) | {
        "weakness": weaknesses,
        "weaknesses": weaknesses,
        "service": services,
        "services": services,
        "hosts": hosts,
        "credential": Directory(document, "credential", network.credentials),
    }
    found: dict[str, Any] = {}
    for name, field in type(change).model_fields.items():
        typed, place = getattr(change, name), (*at, field.alias or name)
        if name in directories:
            names = directories[name]
            found[name] = names.find_all(typed, place) if isinstance(typed, tuple) else names.find(typed, place)
            if field.is_required() and not typed:
                document.fail(place, "is empty. Give at least one name.")
    change = change.model_copy(update=found)
    if isinstance(change, c.Fix | c.StopService | c.RemoveCredential):
        for name in change.hosts:
            if not (alone := change.model_copy(update={"hosts": (name,)})).affected(network):
                document.fail(
                    (*at, "hosts"), f"{quote(alone)} changes nothing, because {quote(name)} does not have it."
                )
    if isinstance(change, c.SplitZone | c.AddHost):
        key, name = ("into", change.into) if isinstance(change, c.SplitZone) else ("name", change.name)
        if name in zones or name in hosts:
            document.fail((*at, key), f"{quote(name)} is taken. Choose a new name.")
    if isinstance(change, c.SplitZone):
        if change.zone == INTERNET:
            document.fail((*at, "zone"), "the internet cannot be split.")
        for name in c.expand(network, change.hosts):
            if change.zone not in network.hosts[name].zones:
                document.fail((*at, "hosts"), f"{quote(name)} is not in the zone {quote(change.zone)}.")
    if isinstance(change, c.AddHost):
        if change.host.count:
            document.fail((*at, "host", "count"), "is not allowed here. Add one host at a time.")
        return change.model_copy(
            update={"host": resolve_host(change.name, change.host, network, document, (*at, "host"))}
        )
    return change


def _is_same(before: Network, after: Network) -> bool:
    return all(getattr(before, key) == getattr(after, key) for key in ("firewall", "weaknesses", "hosts"))
