"""Field types that accept values as people type them, and validation errors in plain words."""

import functools
import math
import operator
import re
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from stockade.core.errors import quote, suggest
from stockade.network.yaml_tree import Document, Location, plain_key

LARGEST_NUMBER = 1e15  # Sums of cost / probability stay finite, and values fit a float32 observation.
SMALLEST_PROBABILITY = 1e-12

_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))")
_SEPARATOR = re.compile(r"[,;](?![^()]*\))")  # not the comma in a name such as (1, 0)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _number(value: Any) -> float:
    text = str(value).strip()
    percent = text.endswith("%")
    text = text.removesuffix("%")
    try:
        number = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        raise ValueError("is not a number. Write it like 1500 or 0.25, with no thousands separator") from None
    if not math.isfinite(number) or abs(number) > LARGEST_NUMBER:
        raise ValueError(f"must be a finite number, no larger than {LARGEST_NUMBER:g}")
    return number / 100 if percent else number


def plain_number(value: Any) -> float:
    if str(value).strip().endswith("%"):
        raise ValueError("is a percentage, which only a probability can be. Write a plain number")
    return _number(value)


def probability(value: Any) -> float:
    number = _number(value)
    if not 0 <= number <= 1:
        raise ValueError("is not a probability. Write a number from 0 to 1, such as 0.6, or a percentage, such as 60%")
    if 0 < number < SMALLEST_PROBABILITY:
        raise ValueError(f"is too small a probability. Write 0, or at least {SMALLEST_PROBABILITY:g}")
    return number


def whole(value: Any) -> int:
    number = plain_number(value)
    if not number.is_integer():
        raise ValueError("must be a whole number")
    return int(number)


def _name(value: Any) -> str:
    if not isinstance(value, str) or not (name := value.strip()):
        raise ValueError("must be a name")
    if len(name) > 200 or _CONTROL.search(name):
        raise ValueError("must be a name of at most 200 characters on one line")
    return name


def as_list(value: Any) -> list[Any]:
    """A list, where one item may stand alone and several may share a line."""
    if isinstance(value, str):
        return [item for item in _SEPARATOR.split(value) if item.strip()]
    if isinstance(value, dict):
        raise ValueError("must be a list of names, such as [a, b]")
    return list(value or ())


def _names(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_name(item) for item in as_list(value) if item is not None))


def _labels(value: Any) -> tuple[str, ...]:
    # Nothing declares a service, so `[ssh; http]` would otherwise pass as one service with an odd name.
    return tuple(dict.fromkeys(label.strip().lower() for name in _names(value) for label in as_list(name)))


def _label(value: Any) -> str:
    labels = _labels(_name(value))
    if len(labels) != 1:
        raise ValueError("must be a single name")
    return labels[0]


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Number = Annotated[float, BeforeValidator(plain_number)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(plain_number)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(plain_number)]
Score = Annotated[float, Field(ge=0, le=10), BeforeValidator(plain_number)]
Probability = Annotated[float, Field(ge=0, le=1), BeforeValidator(probability)]
Count = Annotated[int, Field(ge=1), BeforeValidator(whole)]
Name = Annotated[str, BeforeValidator(_name)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names, json_schema_input_type=list[str] | str)]
Label = Annotated[str, BeforeValidator(_label, json_schema_input_type=str | int)]
Labels = Annotated[tuple[str, ...], BeforeValidator(_labels, json_schema_input_type=list[str | int] | str | int)]


class Record(BaseModel):
    """A mapping in a file. Keys take any letter case, a blank value means the default, and a stray key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, use_attribute_docstrings=False)
    synonyms: ClassVar[dict[str, str]] = {}
    file_keys: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        cls.file_keys = tuple(field.alias or name for name, field in cls.model_fields.items())

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, entries: Any) -> Any:
        if not isinstance(entries, dict):
            return {} if entries is None else entries
        tidy: dict[str, Any] = {}
        for typed, value in entries.items():
            key = typed if typed in cls.file_keys else cls.synonyms.get(plain_key(typed), plain_key(typed))
            if key in tidy:
                raise _key_error(typed, f"{quote(key)} is given twice. Keep one.")
            if key not in cls.file_keys:
                remedy = suggest(typed, cls.file_keys)
                if value is None and (typed.isdigit() or ":" in typed):
                    remedy = "Inside { }, write a number like 1500 or 0.25, and put a space after each colon."
                raise _key_error(typed, f"unknown key {quote(typed)}. {remedy}")
            tidy[key] = value
        return {key: value for key, value in tidy.items() if value is not None}


def _key_error(key: str, cause: str) -> PydanticCustomError:
    return PydanticCustomError("key", "{cause}", {"key": key, "cause": cause})


RecordType = TypeVar("RecordType", bound=Record)

_CAUSES = {
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "dict_type": "must be a mapping of names to entries",
    "model_type": "must be a mapping of keys to values, such as {key: value}",
    "list_type": "must be a list",
    "tuple_type": "must be a list",
    "string_type": "must be text",
    "greater_than_equal": "must be at least {ge:g}",
    "greater_than": "must be more than {gt:g}",
    "less_than_equal": "must be at most {le:,g}",
    "literal_error": "must be {expected}",
    "value_error": "{error}",
}


def validate(model: type[RecordType], document: Document, location: Location = (), entry: Any = None) -> RecordType:
    """The entry at `location`, or `entry` in its place, as a `model`. Otherwise an error for its first fault."""
    if entry is None:
        entry = functools.reduce(operator.getitem, location, document.root)
    try:
        return model.model_validate(entry)
    except ValidationError as error:
        faults = error.errors(include_url=False)[:100]
    fault = min(faults, key=lambda each: document.line((*location, *each["loc"])) or 0)
    place = [*location, *(key for key in fault["loc"] if key != "[key]")]
    context, typed = fault.get("ctx", {}), fault["input"]
    if isinstance(typed, int | float) and isinstance(text := document.nearest(place)[0], str):
        typed = text  # Bounds are checked after the text has become a number.
    if fault["type"] == "key":
        document.fail([*place, context["key"]], context["cause"])
    if fault["type"] == "missing":
        document.fail(place, f"is missing or blank. Add `{place[-1]}:` with a value.")
    cause = _CAUSES[fault["type"]].format(**context) if fault["type"] in _CAUSES else f"is not valid: {fault['msg']}"
    document.fail(place, f"{cause}." if isinstance(typed, dict | list | None) else f"{quote(typed)} {cause}.")


class Directory:
    """Declared names. A reference may differ in letter case, unless that would match two of them."""

    def __init__(self, document: Document, kind: str, names: Iterable[str]) -> None:
        self.document, self.kind, self.names = document, kind, dict.fromkeys(names)
        self.by_case: dict[str, list[str]] = {}
        for name in self.names:
            self.by_case.setdefault(name.casefold(), []).append(name)

    def __contains__(self, typed: str) -> bool:
        return typed.casefold() in self.by_case

    def find(self, typed: str, location: Location) -> str:
        if typed in self.names:
            return typed
        matches = self.by_case.get(typed.casefold(), [])
        if len(matches) > 1:
            self.document.fail(location, f"{quote(typed)} could be {' or '.join(map(quote, matches))}. Match the case.")
        if not matches:
            self.document.fail(location, f"there is no {self.kind} named {quote(typed)}. {suggest(typed, self.names)}")
        return matches[0]

    def find_all(self, typed: Iterable[str], location: Location) -> tuple[str, ...]:
        found = (name if name in self.names else self.find(name, (*location, at)) for at, name in enumerate(typed))
        return tuple(dict.fromkeys(found))
