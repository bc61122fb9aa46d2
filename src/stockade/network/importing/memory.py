"""What an import leaves for the next one: the files that it read, and what it wrote before any edit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from stockade.core.errors import InputError, listing
from stockade.core.files import read_limited
from stockade.network.importing.evidence import Log, Source

MAX_BYTES = 1 << 30


@dataclass
class Memory:
    version: Literal[1]
    sources: list[Source] = field(default_factory=list)
    drafts: dict[str, list[dict[str, str]]] = field(default_factory=dict)  # of the workbook's sheets
    network: str = ""
    names: list[str] = field(default_factory=list)  # of every host so far, for tables that still name one

    @classmethod
    def read(cls, path: Path) -> "Memory":
        try:
            return TypeAdapter(cls).validate_json(read_limited(path, MAX_BYTES)) if path.exists() else cls(1)
        except ValidationError:
            cause = "is not the record of an import, or is from a later release. Restore it, or choose another --out."
            raise InputError(cause, file=str(path)) from None

    def content(self) -> bytes:
        return TypeAdapter(Memory).dump_json(self, exclude_defaults=True)

    def with_earlier(self, given: Sequence[Source], log: Log) -> list[Source]:
        """A file replaces the earlier one of its name or, if there is none, all of its kind. Scans are one kind."""
        known, again = ({(each.kind, each.name) for each in sources} for sources in (self.sources, given))
        renewed = {kind for kind, _ in again - known}
        others = [each for each in self.sources if (each.kind, each.name) not in again]
        earlier = [each for each in others if each.kind not in renewed]
        if earlier:
            log.kept.append(f"From earlier imports: {listing(each.name for each in earlier)}.")
        if replaced := [each.name for each in others if each.kind in renewed]:
            log.skipped.append(f"Earlier files that the new ones replace: {listing(replaced)}.")
        return [*given, *earlier]
