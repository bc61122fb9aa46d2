"""YAML as plain dicts, lists and strings, with the line of every entry.

Scalars stay as they were typed: the model decides what is a number, so a host called `no` or `1.10` keeps its name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import yaml

from stockade.core.errors import InputError, quote

MAX_BYTES = 128 << 20
MAX_DEPTH = 20
MAX_VALUES = 5_000_000  # with every alias counted at its full size

Location = Sequence[str | int]

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_PLAIN_TAGS = {
    None,
    "!",
    *(f"tag:yaml.org,2002:{kind}" for kind in ("str", "int", "float", "bool", "null", "seq", "map")),
}
_REMEDIES = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace its no-break spaces with plain ones.",
    "```": "Remove the Markdown fence.",
    "": "Check the indentation, brackets and quotes.",
}


class _Mapping(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str, int]


class _Sequence(list[Any]):
    __slots__ = ("lines",)
    lines: dict[int, int]


def plain_key(key: str) -> str:
    """A key of the format as people may type it: `Fix-Effort` is `fix_effort`."""
    return key.strip().lower().replace("-", "_").replace(" ", "_")


@dataclass(frozen=True)
class Document:
    """A parsed file, or data built in Python, that can say where an entry is."""

    file: str
    root: Any

    def fail(self, location: Location, cause: str) -> NoReturn:
        place = " > ".join(str(key + 1) if isinstance(key, int) else key[:80] for key in location)
        raise InputError(f"{place}: {cause}" if place else cause, file=self.file, line=self.line(location))

    def line(self, location: Location) -> int | None:
        return self.nearest(location)[1]

    def nearest(self, location: Location) -> tuple[Any, int | None]:
        """The entry as it was typed and its line, or those of the nearest entry around it that exists."""
        node, line = self.root, 1 if hasattr(self.root, "lines") else None
        for key in location:
            lines = getattr(node, "lines", {})
            if key not in lines:
                wanted = plain_key(str(key))
                key = next((typed for typed in lines if plain_key(str(typed)) in (wanted, wanted + "s")), key)
            if key not in lines:
                break
            node, line = node[key], lines[key]
        return node, line


def parse_yaml(content: bytes, file: str) -> Document:
    try:
        return Document(file, _Builder(yaml.parse(content, yaml.CBaseLoader), file).document())
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, content, file) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(f"is not text ({error.reason}). Save it as UTF-8.", file=file, line=line) from None


def _syntax_error(error: yaml.MarkedYAMLError, content: bytes, file: str) -> InputError:
    line = error.problem_mark.line if error.problem_mark else 0
    typed = b"".join(content.splitlines()[line : line + 1]).decode(errors="replace")
    context = f" {error.context} that starts on line {error.context_mark.line + 1}" if error.context_mark else ""
    remedy = next(remedy for sign, remedy in _REMEDIES.items() if sign in typed)
    shown = f" in {quote(typed.strip())}" if typed.strip() else ""
    return InputError(f"not valid YAML{shown}: {error.problem}{context}. {remedy}", file=file, line=line + 1)


class _Builder:
    """Builds the tree from libyaml's events, which lets it stop the moment that a limit is passed."""

    def __init__(self, events: Iterator[Any], file: str) -> None:
        self.events, self.file = events, file
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def document(self) -> Any:
        root = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self.node(next(self.events), 0)
                if root is not None and node is not None:
                    self.fail(event, "a second YAML document starts here. Keep one network a file.")
                root = root if node is None else node
        return root

    def node(self, event: Any, depth: int) -> Any:
        kind, before = type(event), self.values
        if kind is yaml.AliasEvent:
            if event.anchor not in self.anchors:
                self.fail(event, f"the alias {quote('*' + event.anchor)} has no finished anchor above it.")
            value, size = self.anchors[event.anchor]
        else:
            size = 1
        self.values += size
        if self.values > MAX_VALUES:
            self.fail(event, f"the file holds more than {MAX_VALUES:,} values once its aliases are expanded.")
        if kind is yaml.AliasEvent:
            return value
        if event.tag not in _PLAIN_TAGS:
            self.fail(event, f"the YAML tag {quote(event.tag)} is not supported. Remove it, or put the text in quotes.")
        if kind is yaml.ScalarEvent:
            value = None if event.value in _NULLS and not event.style else event.value
        elif depth >= MAX_DEPTH:
            self.fail(event, f"lists and mappings are nested more than {MAX_DEPTH} deep.")
        else:
            value = self.mapping(depth + 1) if kind is yaml.MappingStartEvent else self.sequence(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.values - before)
        return value

    def sequence(self, depth: int) -> _Sequence:
        items = _Sequence()
        items.lines = {}
        while type(event := next(self.events)) is not yaml.SequenceEndEvent:
            items.lines[len(items)] = event.start_mark.line + 1
            items.append(self.node(event, depth))
        return items

    def mapping(self, depth: int) -> _Mapping:
        entries = _Mapping()
        entries.lines = {}
        merged: list[Any] = []
        while type(event := next(self.events)) is not yaml.MappingEndEvent:
            key = self.node(event, depth)
            if key is None:
                key = getattr(event, "value", None)
            if not isinstance(key, str):
                self.fail(event, "a key must be plain text, not a list or a mapping.")
            if key in entries:
                self.fail(event, f"duplicate key {quote(key)}, first given on line {entries.lines[key]}. Keep one.")
            value = self.node(next(self.events), depth)
            if key == "<<" and not getattr(event, "style", None):
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(source, dict) for source in merged):
                    self.fail(event, "'<<' merges mappings only.")
            else:
                entries[key], entries.lines[key] = value, event.start_mark.line + 1
        for source in merged:
            for key in source:
                if key not in entries:
                    entries[key], entries.lines[key] = source[key], source.lines[key]
        return entries

    def fail(self, event: Any, cause: str) -> NoReturn:
        raise InputError(cause, file=self.file, line=event.start_mark.line + 1)
