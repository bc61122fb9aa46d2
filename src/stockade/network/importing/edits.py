"""Carrying a user's edits of the network file over to the next import: a three-way merge."""

import bisect
import itertools
import json
from collections.abc import Iterator
from typing import Any

import yaml

from stockade.core.errors import InputError
from stockade.network.fields import validate
from stockade.network.model import NetworkFile
from stockade.network.resolve import resolve
from stockade.network.write import entries, file_text
from stockade.network.yaml_tree import Document, parse_yaml, plain_key

Tree = dict[str, Any]
_ABSENT: Any = object()
_REFERENCES = {"zone": "zones", "weaknesses": "weaknesses", "other_findings": "other_findings", "stores": "credentials"}
_NAMED = ("zones", "hosts", "weaknesses", "other_findings", "credentials", "needs")
_WAYS = {"service", "local", "entry"}


def with_edits(last: str, edited: bytes, fresh: NetworkFile, file: str) -> tuple[str, str, list[str]]:
    """`fresh` with whatever turned `last` into `edited`; the same without the edits; and where the edits are."""
    document = parse_yaml(edited, file)
    if not isinstance(document.root, dict):
        raise InputError("is no longer a network file. Restore it, or delete it to start afresh.", file=file)
    base = _tree(validate(NetworkFile, parse_yaml(last.encode(), file)))
    mine, new = _tree(validate(NetworkFile, document)), _tree(fresh)
    places, unedited = list(_differences(base, mine)), dict(new)
    gone = {name: host for name, host in base["hosts"].items() if name not in new["hosts"]}
    _follow_renames(base, mine, new)
    merged = dict(_merged(base, mine, new))
    _restore_references(merged, mine, new)
    try:
        resolve(result := Document(file, merged))
    except InputError as error:
        resolve(document)  # If the fault is in the edited file itself, this gives its line.
        cause = f"an edit no longer fits the new files, so nothing was written. {error.cause}"
        raise InputError(cause, file=file) from None
    # When a host that was kept for its edits is scanned again, its old findings must not pass for edits.
    unedited["hosts"] = unedited["hosts"] | {name: host for name, host in gone.items() if name in merged["hosts"]}
    for section in ("weaknesses", "other_findings"):
        unedited[section] = {name: each for name, each in base[section].items() if name in merged[section]} | new[
            section
        ]
    model, plain = validate(NetworkFile, result), validate(NetworkFile, Document(file, unedited))
    comments = _comments(edited, document, mine, _tree(model))
    return file_text(entries(model, NetworkFile), comments), file_text(entries(plain, NetworkFile), {}), places


def _tree(model: NetworkFile) -> Tree:
    return {section: {} for section in _NAMED} | model.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def _merged(base: Any, mine: Any, new: Any) -> Any:
    if mine == base:
        return new
    if new == base:
        return mine
    if isinstance(mine, list) or isinstance(new, list):
        old, own, fresh = ({_identity(each): each for each in _or(side, [])} for side in (base, mine, new))
        kept = {key: each for key, each in fresh.items() if key in own or key not in old}
        return list((kept | {key: each for key, each in own.items() if key not in old}).values())
    if not isinstance(mine, dict) or not isinstance(new, dict):
        return mine
    old = _or(base, {})
    if _WAYS & mine.keys() != _WAYS & old.keys() and "grants" in mine:  # A weakness has one way only.
        new = {key: value for key, value in new.items() if key not in _WAYS}
    parts = {key: _merged(*(side.get(key, _ABSENT) for side in (old, mine, new))) for key in new | mine}
    return {key: value for key, value in parts.items() if value is not _ABSENT}


def _or(value: Any, default: Any) -> Any:
    return default if value is _ABSENT else value


def _identity(item: Any) -> str:
    """A rule is the same rule when only the note on where it came from differs."""
    return json.dumps(item | {"description": None} if isinstance(item, dict) else item, sort_keys=True)


def _follow_renames(base: Tree, mine: Tree, new: Tree) -> None:
    """A host or zone that has a new name on one side, and the same addresses, gets that name on the others."""
    for section, (renaming, other) in itertools.product(("hosts", "zones"), ((mine, new), (new, mine))):
        gone, come = _by_address(base[section], renaming[section]), _by_address(renaming[section], base[section])
        if names := {name: come[address] for address, name in gone.items() if address in come}:
            for tree in (base, other):
                tree |= _renamed(tree, names)
                tree[section] = {names.get(name, name): entry for name, entry in tree[section].items()}


def _by_address(section: Tree, but_not: Tree) -> dict[str, str]:
    firsts = ((each.get("addresses", [each.get("cidr")])[0], name) for name, each in section.items())
    return {address: name for address, name in firsts if address and name not in but_not}


def _renamed(node: Any, names: dict[str, str], refers: bool = False) -> Any:
    if isinstance(node, dict):
        return {
            key: _renamed(value, names, key in ("zone", "from", "to", "opens", "sees")) for key, value in node.items()
        }
    if isinstance(node, list):
        return [_renamed(each, names, refers) for each in node]
    return names.get(node, node) if refers and isinstance(node, str) else node


def _restore_references(merged: Tree, mine: Tree, new: Tree) -> None:
    """Whatever a host still names stays defined, though one side dropped it."""
    for host in merged["hosts"].values():
        for key, section in _REFERENCES.items():
            for name in host.get(key, ()):
                if (entry := new[section].get(name, mine[section].get(name))) is not None:
                    merged[section].setdefault(name, entry)


def _differences(base: Tree, mine: Tree) -> Iterator[str]:
    for key in base | mine:
        old, own = base.get(key, {}), mine.get(key, {})
        if isinstance(old, dict) and isinstance(own, dict):
            yield from (f"{key} > {name}" for name in old | own if old.get(name) != own.get(name))
        elif old != own:
            yield key


def _comments(edited: bytes, document: Document, mine: Tree, merged: Tree) -> dict[Any, list[str]]:
    """Each comment goes above the entry that it was in or above or, if that is gone, above its section."""
    text = yaml.reader.Reader(edited).prefix(len(edited)).rstrip("\0").lstrip("\ufeff") if b"#" in edited else ""
    lines = text.splitlines()
    ends = [0] * (len(lines) + 2)  # the column at which each line's last token ends
    for token in yaml.scan(text, yaml.CBaseLoader):
        assert token.start_mark and token.end_mark
        for line in range(token.start_mark.line, token.end_mark.line):
            ends[line] = len(text)
        if token.end_mark.index > token.start_mark.index:
            ends[token.end_mark.line] = token.end_mark.column
    starts: list[tuple[int, tuple[str | int, ...]]] = []
    for typed, line in document.root.lines.items():
        section, now = plain_key(typed), merged.get(plain_key(typed))
        starts.append((line, (section if now else "version",)))
        for name, line in getattr(document.root[typed], "lines", {}).items():
            if isinstance(now, list) and isinstance(name, int):
                entry = mine[section][name]
                starts.append((line, (section, now.index(entry)) if entry in now else (section,)))
            elif section in _NAMED and now:
                starts.append((line, (section, name) if name in now else (section,)))
    starts.sort(key=lambda each: each[0])
    comments: dict[Any, list[str]] = {}
    for number, line_text in enumerate(lines):
        if (at := line_text.find("#", ends[number])) >= 0:
            after = bisect.bisect_right(starts, number + 1, key=lambda each: each[0])
            place = starts[max(0, min(after - bool(ends[number]), len(starts) - 1))][1]
            comments.setdefault(place, []).append(line_text[at:].rstrip())
    return comments
