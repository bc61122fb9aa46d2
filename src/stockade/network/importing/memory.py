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
        """A file replaces all earlier ones of its kind, and every scan is of one kind."""
        kinds = {source.kind for source in given}
        if earlier := [source for source in self.sources if source.kind not in kinds]:
            log.kept.append(f"From earlier imports: {listing(Path(source.file).name for source in earlier)}.")
        return [*given, *earlier]
