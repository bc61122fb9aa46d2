"""An XML file as a stream of records, in constant memory and with no entities."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NoReturn, TypeVar
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers.expat import errors
from xml.sax import ContentHandler, SAXParseException

import defusedxml.sax
from defusedxml import DefusedXmlException
from defusedxml.expatreader import DefusedExpatParser

from stockade.core.errors import InputError, quote

MAX_DEPTH = 40
MAX_GAP_BYTES = 64 << 20
MAX_GAP_TAGS = 2_000_000
_CHUNK, _MOST_PROLOG = 1 << 16, 1 << 20
_ENDS_EARLY = {
    errors.codes[message]
    for message in (
        errors.XML_ERROR_NO_ELEMENTS,
        errors.XML_ERROR_UNCLOSED_TOKEN,
        errors.XML_ERROR_PARTIAL_CHAR,
        errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}

Value = TypeVar("Value")


class XmlFile:
    """Entities can be declared only before the root, so defusedxml reads that far and the fast parser reads all."""

    def __init__(self, path: Path) -> None:
        self.path, self._count = path, 0  # of the records so far
        self._tags: Collection[str] = ()
        self.root, _ = self._locate()

    def records(self, tags: Collection[str]) -> Iterator[tuple[Element, Element]]:
        """Each outermost element with one of the tags, after its parent.

        Python is not called for each element: after each chunk, what is complete is taken out of the growing tree.
        """
        self._tags, builder = tags, TreeBuilder()
        top, parser = builder.start("", {}), XMLParser(target=builder)
        size = elements = 0  # since the last record
        with self._faults(), self.path.open("rb") as file:
            while chunk := file.read(_CHUNK + size // 4):  # Expat reads an unfinished token again with each chunk.
                parser.feed(chunk)
                before = self._count
                yield from self._complete(top, 0, growing=True)
                size, elements = (size + len(chunk), elements + chunk.count(b"<")) if self._count == before else (0, 0)
                if size > MAX_GAP_BYTES or elements > MAX_GAP_TAGS:
                    limits = f"{MAX_GAP_BYTES >> 20} MB or {MAX_GAP_TAGS:,} tags"
                    self.fail(
                        f"has more than {limits} in or between records, which is the limit. Is it the right file?"
                    )
            parser.close()
        yield from self._complete(top, 0, growing=False)

    def _complete(self, parent: Element, depth: int, *, growing: bool) -> Iterator[tuple[Element, Element]]:
        """While a parent is growing, so may its last child be."""
        if depth > MAX_DEPTH:
            self.fail(
                f"has elements that are nested more than {MAX_DEPTH} deep, which is the limit. Is it the right file?"
            )
        children = parent[:]
        del parent[:-1]
        for child in children:
            unfinished = growing and child is children[-1]
            if child.tag not in self._tags:
                yield from self._complete(child, depth + 1, growing=unfinished) if len(child) else ()
            elif not unfinished:
                self._count += 1
                yield parent, child

    def read(self, name: str, text: str | None, parse: Callable[[str], Value]) -> Value | None:
        """A value of the latest record, unless it is blank."""
        try:
            return parse(text.strip()) if text and text.strip() else None
        except ValueError as error:
            self.fail(f"{name}: {quote(text)} {error}.")

    def fail(self, cause: str) -> NoReturn:
        """The fast parser keeps no lines, so the file is read again as far as the latest record."""
        raise InputError(cause, file=str(self.path), line=self._locate()[1])

    def _locate(self) -> tuple[str, int | None]:
        """The tag and line of the latest record or, before any, of the root."""
        parser = defusedxml.sax.make_parser()
        parser.setContentHandler(_Counter(self._tags, self._count))
        with self._faults(parser), self.path.open("rb") as file:
            try:
                while self._count or file.tell() < _MOST_PROLOG:
                    parser.feed(chunk := file.read(_CHUNK))
                    if not chunk:
                        parser.close()
                        break
            except _Reached as reached:
                return reached.args[0], parser.getLineNumber()
        raise InputError("has no XML element in its first megabyte. Is it the right file?", file=str(self.path))

    @contextlib.contextmanager
    def _faults(self, parser: DefusedExpatParser | None = None) -> Iterator[None]:
        file = str(self.path)
        try:
            yield
        except DefusedXmlException:
            cause = "declares XML entities or an outside DTD, which are refused. Export the scan again."
            raise InputError(cause, file=file, line=parser.getLineNumber() if parser else None) from None
        except ParseError as error:
            raise _malformed(error.code, file, error.position[0]) from None
        except SAXParseException as error:
            raise _malformed(errors.codes[error.getMessage()], file, error.getLineNumber()) from None
        except InputError:
            raise
        except (LookupError, ValueError) as error:
            raise InputError(f"cannot be decoded ({error}). Save it as UTF-8.", file=file, line=1) from None


class _Reached(Exception):
    pass


class _Counter(ContentHandler):
    def __init__(self, tags: Collection[str], count: int) -> None:
        super().__init__()
        self.tags, self.left, self.inside = tags, count, 0

    def startElement(self, name: str, attrs: object) -> None:
        self.left -= name in self.tags and not self.inside
        self.inside += name in self.tags
        if self.left <= 0:
            raise _Reached(name)

    def endElement(self, name: str) -> None:
        self.inside -= name in self.tags


def _malformed(code: int, file: str, line: int | None) -> InputError:
    if code in _ENDS_EARLY:
        cause = "is truncated: it ends in the middle of its XML. Let the scan finish, and export or copy it again."
    else:
        cause = f"is not valid XML: {errors.messages[code]}. Export it again, and do not edit it or join two files."
    return InputError(cause, file=file, line=line)
