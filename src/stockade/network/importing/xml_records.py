"""An XML file as a stream of records, in constant memory and with no entities."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NoReturn, TypeVar
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers.expat import errors
from xml.sax import ContentHandler, SAXParseException

import defusedxml.sax
from defusedxml import DefusedXmlException
from defusedxml.expatreader import DefusedExpatParser

from stockade.core.errors import InputError, quote

MAX_DEPTH = 40
MAX_RECORD_BYTES = 64 << 20
MAX_RECORD_ELEMENTS = 1_000_000
_CHUNK = 1 << 18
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
        self.path, self._record = path, 0
        self.root, _ = self._element(1)

    def records(self, tags: Collection[str]) -> Iterator[tuple[Element, Element]]:
        """Each outermost element with one of the tags, after its parent. All else is dropped as it ends."""
        parser: Any = XMLPullParser(("start", "end"))
        above = [Element("")]
        started = depth = held = 0  # `depth` counts from the record, and `held` the bytes since the last one
        with self._faults(), self.path.open("rb") as file:
            for chunk in iter(functools.partial(file.read, _CHUNK), b""):
                parser.feed(chunk)
                held += len(chunk)
                for event, element in parser.read_events():
                    if event == "start":
                        started += 1
                        if depth:
                            depth += 1
                        elif element.tag in tags:
                            depth, self._record = 1, started
                        else:
                            above.append(element)
                        if depth + len(above) > MAX_DEPTH:
                            self._record = started
                            self.fail(f"its elements are nested more than {MAX_DEPTH} deep. Is it the right file?")
                    elif depth > 1:
                        depth -= 1
                    else:
                        if depth:
                            yield above[-1], element
                        else:
                            above.pop()
                        depth = held = 0
                        del above[-1][:]
                if held > MAX_RECORD_BYTES or (depth and started - self._record > MAX_RECORD_ELEMENTS):
                    limits = f"{MAX_RECORD_BYTES >> 20} MB or {MAX_RECORD_ELEMENTS:,} elements"
                    self.fail(f"one record passes the limit of {limits}. Is it the right file?")
            parser.close()

    def read(self, name: str, text: str | None, parse: Callable[[str], Value]) -> Value | None:
        """A value of the latest record, unless it is blank."""
        try:
            return parse(text.strip()) if text and text.strip() else None
        except ValueError as error:
            self.fail(f"{name}: {quote(text)} {error}.")

    def fail(self, cause: str) -> NoReturn:
        """The fast parser keeps no lines, so the file is read again as far as the record."""
        raise InputError(cause, file=str(self.path), line=self._element(max(1, self._record))[1])

    def _element(self, number: int) -> tuple[str, int | None]:
        """The tag and line of the nth element."""
        parser = defusedxml.sax.make_parser()
        parser.setContentHandler(_Counter(number))
        with self._faults(parser), self.path.open("rb") as file:
            try:
                for _ in range(1 if number == 1 else 1 << 30):
                    parser.feed(chunk := file.read(4 * _CHUNK))
                    if len(chunk) < 4 * _CHUNK:
                        parser.close()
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
    def __init__(self, number: int) -> None:
        super().__init__()
        self.left = number

    def startElement(self, name: str, attrs: object) -> None:
        self.left -= 1
        if not self.left:
            raise _Reached(name)


def _malformed(code: int, file: str, line: int | None) -> InputError:
    if code in _ENDS_EARLY:
        cause = "is truncated: it ends in the middle of its XML. Let the scan finish, and export or copy it again."
    else:
        cause = f"is not valid XML: {errors.messages[code]}. Export it again, and do not edit it or join two files."
    return InputError(cause, file=file, line=line)
